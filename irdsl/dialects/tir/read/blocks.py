"""Blocks: their axes, regions and other parts."""

from __future__ import annotations

from functools import partial

from irdsl.dialects import TIR
from irdsl.dialects.tir.arith.casts import Operand
from irdsl.dialects.tir.arith.ranges import range_of
from irdsl.dialects.tir.nodes.buffer import BufferRegion
from irdsl.dialects.tir.nodes.prim import IterVar, require_boolean
from irdsl.dialects.tir.nodes.stmt import SBlock, SBlockRealize, Stmt
from irdsl.ir.attrs import Attrs
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import IntImm, PrimExpr, Range, Var, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.span import Span
from irdsl.ir.types import prim_type
from irdsl.reader.bodies import Header
from irdsl.reader.context import Reader
from irdsl.reader.values import Contextual

from .access import as_region, operand
from .builder import BlockParts, Builder, builder_of, header

AXIS_KINDS = {
    **{"spatial": "DataPar", "S": "DataPar", "reduce": "CommReduce", "R": "CommReduce"},
    **{"scan": "Ordered", "opaque": "Opaque"},
}
TRUE = IntImm("bool", 1)
# Outside s_tir, TVM infers no regions and leaves this note of which are missing.
UNDETECTED = "tirx.script_parsing_detect_access"


@TIR.contextual("sblock")
def _block(reader: Reader, name: str = "", no_realize: bool = False) -> Header:
    builder, span = builder_of(reader), reader.span(reader.at)
    outer, parts = builder.block, BlockParts(builder.depth + 1)

    def start() -> None:
        builder.block, builder.has_blocks = parts, builder.has_blocks or not no_realize

    def wrap(body: Stmt) -> Stmt:
        builder.block = outer
        builder.visible.difference_update(parts.allocated, (m.buffer for m in parts.matched))
        written = build_block(parts, name, body, span)
        has_failed = reader.failures > reader.earlier_failures
        block = written if has_failed else _completed(builder, parts, written)
        if no_realize:
            return block
        made = SBlockRealize(tuple(parts.values), parts.predicate or TRUE, block)
        if builder.s_tir and block is not written and outer is None:
            builder.as_root[made] = made.replace(block=written, span=span)
        return made

    return header(wrap, None, start)


def build_block(parts: BlockParts, name: str, body: Stmt, span: Span | None) -> SBlock:
    return SBlock(
        *(tuple(parts.axes), parts.reads or (), parts.writes or (), name, body, parts.init),
        *(tuple(parts.allocated), tuple(parts.matched), Attrs(parts.annotations)),
        span=span,
    )


def _completed(builder: Builder, parts: BlockParts, block: SBlock) -> SBlock:
    """The block, with the regions that were left out."""
    missing = (parts.reads is None) + 2 * (parts.writes is None)
    if not missing:
        return block
    if not builder.s_tir:
        return block.replace(annotations=block.annotations | {UNDETECTED: IntImm("int64", missing)})
    from irdsl.dialects.tir.arith.regions import infer_regions

    reads, writes = infer_regions(block, builder.visible)
    return block.replace(
        reads=reads if parts.reads is None else parts.reads,
        writes=writes if parts.writes is None else parts.writes,
    )


def _parts(reader: Reader, what: str) -> BlockParts:
    builder = builder_of(reader)
    if builder.block is None or builder.block.depth != builder.depth:
        raise IRError(f"{what} belongs directly inside a `with T.sblock(...)`")
    return builder.block


def _unset(reader: Reader, what: str, field: str) -> BlockParts:
    parts = _parts(reader, what)
    if getattr(parts, field) is not None:
        raise IRError(f"the block has its {what} already")
    return parts


def _regions(reader: Reader, items: tuple[object, ...]) -> tuple[BufferRegion, ...]:
    if len(items) == 1 and isinstance(items[0], (tuple, list)):
        items = tuple(items[0])
    return tuple([as_region(reader, item) for item in items])


@TIR.contextual("reads")
def _reads(reader: Reader, *regions: object) -> None:
    _unset(reader, "T.reads", "reads").reads = _regions(reader, regions)


@TIR.contextual("writes")
def _writes(reader: Reader, *regions: object) -> None:
    _unset(reader, "T.writes", "writes").writes = _regions(reader, regions)


@TIR.contextual("where")
def _where(reader: Reader, predicate: object) -> None:
    condition = IntImm("bool", predicate) if isinstance(predicate, int) else as_prim(predicate)
    require_boolean(condition, "a block's predicate")
    _unset(reader, "T.where", "predicate").predicate = condition


@TIR.contextual("init")
def _init(reader: Reader) -> Header:
    parts = _unset(reader, "T.init", "init")
    return header(partial(setattr, parts, "init"))


@TIR.contextual("sblock_attr")
def _block_attr(reader: Reader, attrs: dict[str, object]) -> None:
    block = builder_of(reader).block or _parts(reader, "T.sblock_attr")
    block.annotations = _merged(block.annotations, Attrs.convert(attrs))


def _merged(old: dict[str, object], new: dict[str, object]) -> Attrs:
    merged = old | new
    for key in old.keys() & new.keys():
        before, after = old[key], new[key]
        if isinstance(before, dict) and isinstance(after, dict):
            merged[key] = _merged(before, after)
        elif before != after:
            raise IRError(f"the block has another value for '{key}' already")
    return Attrs(merged)


def _axis(kind: str, reader: Reader, dom: object, binding: Operand, dtype: str = "int32") -> Var:
    parts, domain, value = _parts(reader, "T.axis"), _domain(reader, dom), operand(reader, binding)
    if not (dtype == domain.min.dtype == domain.extent.dtype):
        bits = max(data_type(each).bits for each in (dtype, domain.min.dtype, domain.extent.dtype))
        dtype = f"{data_type(dtype).kind}{bits}"
    if value.dtype != dtype and not data_type(value.dtype).is_integer:
        raise IRError(f"an axis is bound to an integer, not to a {value.dtype}")
    return _add_axis(parts, IterVar(domain, Var("", prim_type(dtype)), kind), value)


def _domain(reader: Reader, dom: object) -> Range:
    """The axes of one constant extent share their range."""
    return reader.shared(range_of, dom) if type(dom) is IntImm else range_of(dom)


def _add_axis(parts: BlockParts, axis: IterVar, value: PrimExpr) -> Var:
    parts.axes.append(axis)
    parts.values.append(value)
    return axis.var


@TIR.contextual("axis.remap")
def _remap(reader: Reader, kinds: str, bindings: list[object], dtype: str = "int32") -> object:
    parts, loops = _parts(reader, "T.axis"), builder_of(reader).loops
    if not (isinstance(kinds, str) and isinstance(bindings, (list, tuple))):
        raise IRError('T.axis.remap takes a string and a list, as in T.axis.remap("SR", [i, k])')
    if len(kinds) != len(bindings) or kinds.strip("SR"):
        raise IRError("T.axis.remap takes a letter, S or R, for each loop variable")
    variables = []
    for kind, loop in zip(kinds, bindings, strict=True):
        if loop not in loops:
            raise IRError("T.axis.remap takes the variables of enclosing loops")
        axis = IterVar(loops[loop], Var("", loop.ty), AXIS_KINDS[kind])
        variables.append(_add_axis(parts, axis, loop))
    return variables[0] if len(variables) == 1 else variables


TIR.define({f"axis.{name}": Contextual(partial(_axis, kind)) for name, kind in AXIS_KINDS.items()})
