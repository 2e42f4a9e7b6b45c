"""The spellings of TIR's nodes that patterns match, where there are more than the printed one."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from itertools import groupby

from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import (
    Cast,
    FloatImm,
    GlobalVar,
    IntImm,
    Op,
    PrimExpr,
    Range,
    StringImm,
    Tuple,
    Var,
)
from irdsl.ir.fields import REQUIRED
from irdsl.toolkit.spellings import (
    CALL,
    PART,
    SIGNATURES,
    SPELLINGS,
    Spelling,
    as_printed,
    spelling,
)

from .arith import fold
from .intrinsics.intrinsic import Function
from .nodes import prim, stmt
from .nodes.buffer import BufferLoad
from .print.blocks import REMAP_LETTERS
from .print.expressions import SPELLINGS as SIGNS
from .print.loops import counts_from_zero
from .print.ranges import range_end

Spellings = Iterator[object]

FUNCTIONS: dict[type, tuple[str, ...]] = {
    **{prim.Div: ("T.div", "T.truncdiv"), prim.Min: ("min",), prim.Max: ("max",)},
    **{prim.FloorDiv: ("T.floordiv", "T.indexdiv"), prim.FloorMod: ("T.floormod", "T.indexmod")},
    **{prim.LShift: ("T.shift_left",), prim.RShift: ("T.shift_right",)},
    **{prim.BitwiseAnd: ("T.bitwise_and",), prim.BitwiseOr: ("T.bitwise_or",)},
    prim.BitwiseXor: ("T.bitwise_xor",),
}


@SPELLINGS.register(*SIGNS)
def _binary(node: prim.BinaryOp) -> Spellings:
    cls = type(node)
    for head in (SIGNS[cls], f"T.{cls.__name__}", *FUNCTIONS.get(cls, ())):
        yield Spelling(head, (node.a, node.b))
    if cls is prim.Mul and isinstance(node.b, IntImm | FloatImm) and node.b.value == -1:
        yield spelling("-", node.a)


@SPELLINGS.register(IntImm, FloatImm)
def _number(number: IntImm | FloatImm) -> Spellings:
    yield bool(number.value) if number.dtype == "bool" else number.value
    yield spelling(f"T.{number.dtype}", number)


@SPELLINGS.register(Cast)
def _cast(node: Cast) -> Spellings:
    yield spelling("T.Cast", node.dtype, node.value)
    yield spelling("T.cast", node.value, node.dtype)
    yield Spelling(CALL, (node.dtype,), callee=spelling(".astype", node.value))


@SPELLINGS.register(prim.Call)
def _call(call: prim.Call) -> Spellings:
    if not isinstance(call.op, Op):
        yield Spelling(CALL, call.args, callee=call.op)
        return
    yield from as_printed(call)
    if call.op.name == "tirx.if_then_else" and len(call.args) == 3:
        yield spelling("if else", call.args[1], call.args[0], call.args[2])
    if call.op.name in ("tirx.break_loop", "tirx.continue_loop"):
        yield spelling(call.op.name.removeprefix("tirx.").removesuffix("_loop"))


@SPELLINGS.register(stmt.BufferStore)
def _store(store: stmt.BufferStore) -> Spellings:
    target, value = BufferLoad(store.buffer, store.indices), store.value
    yield spelling("=", target, value)
    if isinstance(value, prim.BinaryOp) and structural_equal(value.a, target):
        yield spelling(f"{SIGNS.get(type(value))}=", target, value.b)


@SPELLINGS.register(stmt.Bind)
def _bind(bind: stmt.Bind) -> Spellings:
    yield spelling("=", bind.var, bind.value)
    yield spelling(": =", bind.var, spelling("name", "T.let"), bind.value)
    yield from as_printed(bind)


@SPELLINGS.register(stmt.AllocBuffer)
def _allocation(node: stmt.AllocBuffer) -> Spellings:
    ty = node.buffer.ty
    options = {"scope": ty.storage_scope, "strides": ty.strides, "align": ty.data_alignment}
    yield spelling("=", node.buffer, Spelling("T.alloc_buffer", (ty.shape, ty.dtype), options))
    yield from as_printed(node)


@SPELLINGS.register(stmt.For)
def _loop(loop: stmt.For) -> Spellings:
    for header in _headers(loop):
        yield spelling("for", loop.loop_var, header, loop.body)
    nest: list[stmt.For] = []
    inner: stmt.Stmt = loop
    while type(inner) is stmt.For and inner.kind == "serial" and counts_from_zero(inner):
        nest.append(inner)
        names = tuple(it.loop_var for it in nest) if len(nest) > 1 else loop.loop_var
        yield spelling("for", names, spelling("T.grid", *(it.extent for it in nest)), inner.body)
        inner = inner.body


def _headers(loop: stmt.For) -> Iterator[Spelling]:
    bounds: list[tuple[PrimExpr, ...]] = [(loop.extent,), (loop.min, loop.extent)]
    if not counts_from_zero(loop):
        stop = range_end(Range(loop.min, loop.extent)) or fold.add(loop.min, loop.extent)
        bounds = [(loop.min, stop)]
    options = {"annotations": loop.annotations, "step": loop.step}
    for ends in bounds:
        if loop.kind == "serial":
            yield Spelling("range", (*ends, loop.step) if loop.step else ends)
        if loop.thread_binding:
            yield spelling("T.thread_binding", *ends, thread=loop.thread_binding, **options)
            yield spelling("T.thread_binding", *ends, loop.thread_binding, **options)
        else:
            yield Spelling(f"T.{loop.kind}", ends, options)


@SPELLINGS.register(stmt.SBlockRealize)
def _block(realize: stmt.SBlockRealize) -> Spellings:
    """A pattern may leave out all the lines that describe a block, as it may any attribute."""
    yield spelling("with", spelling("T.sblock", realize.block.name_hint), realize.block.body)
    yield from as_printed(realize)
    axes = zip(realize.block.iter_vars, realize.iter_values, strict=True)
    for follows_loops, group in groupby(axes, _is_remapped):
        if follows_loops:
            remapped, loops = zip(*group, strict=True)
            kinds = "".join(REMAP_LETTERS[it.iter_type] for it in remapped)
            names = tuple(it.var for it in remapped) if len(loops) > 1 else remapped[0].var
            yield spelling(PART, spelling("=", names, spelling("T.axis.remap", kinds, loops)))


def _is_remapped(binding: tuple[prim.IterVar, PrimExpr]) -> bool:
    axis, value = binding
    return isinstance(value, Var) and axis.iter_type in REMAP_LETTERS


@SPELLINGS.register(prim.Ramp)
def _ramp(ramp: prim.Ramp) -> Spellings:
    yield from as_printed(ramp)
    is_index = ramp.base.dtype in fold.INDEX_DTYPES
    if is_index and isinstance(ramp.stride, IntImm) and isinstance(ramp.lanes, IntImm):
        step = ramp.stride.value
        stop = range_end(Range(ramp.base, IntImm(ramp.base.dtype, ramp.lanes.value * step)))
        yield spelling(":", ramp.base, stop, None if step == 1 else step)


@SPELLINGS.register(stmt.AttrStmt)
def _attribute(node: stmt.AttrStmt) -> Spellings:
    """The printer would merge the attributes in its body with it."""
    for printed in as_printed(node.replace(body=stmt.sequence([]))):
        assert isinstance(printed, Spelling)
        header, target = printed.args[0], printed.options.get("as")
        yield Spelling("with", (header, node.body), printed.options)
        yield spelling(PART, spelling("=", target, header))


SPELLINGS.add(
    {
        BufferLoad: lambda it: [spelling("[]", it.buffer, it.indices)],
        prim.Select: lambda it: [spelling("T.Select", it.condition, it.true_value, it.false_value)],
        StringImm: lambda it: [it.value, spelling("R.str", it.value)],
        Tuple: lambda it: [it.fields, Spelling("R.tuple", it.fields)],
        GlobalVar: lambda it: [spelling("function", it.name)],
        stmt.PrimFunc: lambda it: [spelling(PART, spelling("T.func_attr", it.attrs))],
        stmt.SeqStmt: lambda it: [it.seq],
        stmt.Evaluate: lambda it: [spelling("T.evaluate", it.value), it.value],
        stmt.IfThenElse: lambda it: [
            spelling("if", it.condition, it.then_case, it.else_case or ())
        ],
        stmt.While: lambda it: [spelling("while", it.condition, it.body)],
    }
)


@SIGNATURES.register(Function)
def _signature(function: Function) -> inspect.Signature:
    def parameter(name: str, default: object, is_keyword: bool) -> inspect.Parameter:
        kind = Parameter.KEYWORD_ONLY if is_keyword else Parameter.POSITIONAL_OR_KEYWORD
        return Parameter(name, kind, default=Parameter.empty if default is REQUIRED else default)

    Parameter, own = inspect.Parameter, function.signature
    rest = [Parameter("rest", Parameter.VAR_POSITIONAL)] * own.variadic
    positional = [parameter(*it, is_keyword=False) for it in own.positional.items()]
    keywords = [parameter(*it, is_keyword=True) for it in own.keywords.items()]
    return inspect.Signature([*positional, *rest, *keywords], __validate_parameters__=False)
