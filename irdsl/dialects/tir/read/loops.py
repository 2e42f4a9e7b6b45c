"""Loops: `range`, `T.grid` and the other loop kinds."""

from functools import partial
from typing import Any, NamedTuple

from irdsl.dialects import TIR
from irdsl.dialects.tir.arith.casts import Operand
from irdsl.dialects.tir.arith.simplify import extent
from irdsl.dialects.tir.nodes.stmt import For
from irdsl.ir.attrs import EMPTY, Attrs
from irdsl.ir.dtype import data_type
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import Cast, IntImm, PrimExpr, Range, Var, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.types import prim_type
from irdsl.reader.bodies import Header
from irdsl.reader.context import Reader
from irdsl.reader.evaluate import Evaluated, guarded, name_value, unpack
from irdsl.reader.library import unexpected
from irdsl.reader.scope import BROKEN
from irdsl.reader.statements import attempt, recover
from irdsl.reader.values import Contextual
from irdsl.syntax import tree
from irdsl.syntax.walk import target_names

from .access import operand
from .builder import builder_of
from .unknown import unknown_header


class Loop(NamedTuple):
    """A loop without its variable and its body."""

    domain: Range
    kind: str = "serial"
    thread: str | None = None
    annotations: Attrs = EMPTY
    step: PrimExpr | None = None


class Grid(tuple[Loop, ...]):
    pass


def _loop(
    kind: str,
    reader: Reader,
    start: Operand,
    stop: Operand | None = None,
    *,
    annotations: object = None,
    step: Operand | None = None,
    unroll: int | None = None,
    dtype: str | None = None,
) -> Loop:
    notes = Attrs.convert(annotations)
    if unroll is not None:
        key, value = ("disable_unroll", True) if unroll is False else ("pragma_unroll", unroll)
        notes = Attrs(notes | {key: value})
    domain = _domain(reader, start, stop, dtype)
    stride = None if step is None else _bound(as_prim(step), domain.min.dtype)
    trivial = isinstance(stride, IntImm) and stride.value == 1
    return Loop(domain, kind, None, notes, None if trivial else stride)


def _domain(reader: Reader, start: Operand, stop: Operand | None, dtype: str | None) -> Range:
    if isinstance(start, Range) and stop is None:
        return start
    if type(start) is float or type(stop) is float:
        start, stop = _whole(start), stop and _whole(stop)
    if stop is None:
        last = operand(reader, start)
        first = reader.shared(_zero, last.dtype)
    else:
        first, last = operand(reader, start), operand(reader, stop)
    if dtype or first.dtype != last.dtype:
        dtype = dtype or _common_dtype(first, last)
        first, last = _bound(first, dtype), _bound(last, dtype)
    return Range(first, extent(first, last))


def _whole(bound: Operand) -> Operand:
    """TVM takes `range(N / 2)`."""
    return int(bound) if type(bound) is float and bound.is_integer() else bound


def _zero(dtype: str) -> PrimExpr:
    if not data_type(dtype).is_integer:
        raise IRError(f"a loop counts in integers, not in {dtype}")
    return IntImm(dtype, 0)


def _common_dtype(first: PrimExpr, last: PrimExpr) -> str:
    a, b = data_type(first.dtype), data_type(last.dtype)
    return f"{'uint' if 'uint' in (a.kind, b.kind) else 'int'}{max(a.bits, b.bits)}"


def _bound(value: PrimExpr, dtype: str) -> PrimExpr:
    if value.dtype == dtype:
        return value
    return IntImm(dtype, value.value) if isinstance(value, IntImm) else Cast(dtype, value)


@TIR.contextual("thread_binding")
def _thread_binding(
    reader: Reader,
    start: Operand,
    stop: Operand | None = None,
    thread: str | None = None,
    *,
    annotations: object = None,
) -> Loop:
    if thread is None:
        stop, thread = None, stop
    if not isinstance(thread, str):
        raise IRError('T.thread_binding needs a thread, such as "threadIdx.x"')
    domain = _domain(reader, start, stop, None)
    return Loop(domain, "thread_binding", thread, Attrs.convert(annotations))


@TIR.contextual("grid")
def _grid(reader: Reader, *extents: object, dtype: str | None = None) -> Grid:
    """An extent, or a pair of a start and an extent, for each loop. They are not simplified."""
    if not extents:
        raise IRError("T.grid needs at least one extent")
    loops = []
    for size in extents:
        start, size = size if type(size) is tuple else (None, size)
        size = operand(reader, size)
        if start is None:
            first = reader.shared(_zero, dtype or size.dtype)
        else:
            first = operand(reader, start)
        counts_in = dtype or first.dtype
        loops.append(Loop(Range(_bound(first, counts_in), _bound(size, counts_in))))
    return Grid(loops)


def _range(
    reader: Reader,
    start: Operand,
    stop: Operand | None = None,
    step: Operand | None = None,
    **options: Any,
) -> Loop:
    return _loop("serial", reader, start, stop, step=step, **options)


# In a loop's header, unlike elsewhere, `range` builds IR.
_RANGE = Evaluated(Contextual(_range))


def _loops(reader: Reader, part: tree.For) -> tuple[Loop, ...] | Header:
    """The loops that a header opens, or none after an error in it."""
    builder, source = builder_of(reader), part.source
    if isinstance(source, tree.Call) and getattr(source.func, "id", "") == "range":
        source = tree.Call(_RANGE, source.args, source.keywords, source.start, source.end)
    builder.header = part  # TVM declares a free variable of the header inside the loop
    header = attempt(reader, source)
    builder.header = None
    try:
        header = guarded(reader, source, unknown_header, reader, header, "for") or header
    except ParseError as typo:  # the body is still read
        recover(reader, tree.Blank(), typo)
        return ()
    if isinstance(header, (Loop, Grid, Header)):
        return (header,) if isinstance(header, Loop) else header
    if header is not BROKEN:
        problem = unexpected("a loop such as range, T.grid or T.parallel", header)
        raise reader.error(part.source, problem)
    return ()


def read_for(reader: Reader, part: tree.For) -> None:
    builder, loops = builder_of(reader), _loops(reader, part)
    if isinstance(loops, Header):  # another dialect's loop
        return builder.read_block(reader, loops, part.target, part.body, part)
    variables = [Var("", prim_type(loop.domain.min.dtype)) for loop in loops]
    with reader.scope.enter():
        _bind_variables(reader, part.target, variables)
        for variable, loop in zip(variables, loops, strict=True):
            builder.loops[variable] = loop.domain
        body = builder.body(reader, part.body)
    span = reader.span(part)
    for variable, loop in zip(reversed(variables), reversed(loops), strict=True):
        domain, kind, thread, notes, step = loop
        del builder.loops[variable]
        body = For(variable, domain.min, domain.extent, kind, body, thread, notes, step, span=span)
    builder.stmts.append(body)


def _bind_variables(reader: Reader, target: tree.Expr, variables: list[Var]) -> None:
    if not variables:
        for name in target_names([target]):
            reader.scope.define(name, BROKEN)
    elif isinstance(target, tree.Name) and len(variables) > 1:  # `for index in T.grid(...)`
        for n, variable in enumerate(variables):
            reader.define(f"{target.id}_{n}", variable, target)
        name_value(reader, target, variables)
    else:
        unpack(
            reader, target, variables[0] if isinstance(target, tree.Name) else variables, name_value
        )


TIR.define(
    {
        kind: Contextual(partial(_loop, kind))
        for kind in ("serial", "parallel", "vectorized", "unroll")
    }
)
