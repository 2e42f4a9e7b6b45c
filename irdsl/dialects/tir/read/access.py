"""`buffer[...]`: a load, or with slices a region."""

from __future__ import annotations

from collections.abc import Sequence

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.simplify import extent, simplify
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferLoad, BufferRegion
from irdsl.dialects.tir.nodes.prim import Ramp
from irdsl.ir.attrs import describe
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import IntImm, PrimExpr, Range, as_prim, literal
from irdsl.ir.fields import IRError
from irdsl.reader.context import Reader
from irdsl.reader.values import SUBSCRIPTS


def access(reader: Reader, buffer: Buffer, index: object) -> BufferLoad | BufferRegion:
    parts = index if type(index) is tuple or type(index) is list else (index,)
    for part in parts:
        if not isinstance(part, PrimExpr):
            break
    else:
        return BufferLoad(buffer, tuple(parts))
    ranges = [part for part in parts if isinstance(part, (slice, Range))]
    if not ranges or any(isinstance(part, slice) and not _is_dense(part) for part in ranges):
        return BufferLoad(buffer, vector_indices(reader, parts))
    return _region(reader, buffer, parts)


def _is_dense(part: slice) -> bool:
    return (
        part.step is None or (part.step.value if isinstance(part.step, IntImm) else part.step) == 1
    )


def operand(reader: Reader, value: object) -> PrimExpr:
    """`as_prim`, with one node for each small literal of a reading."""
    return reader.shared(literal, value) if type(value) is int else as_prim(value)


def vector_indices(reader: Reader, parts: Sequence[object]) -> tuple[PrimExpr, ...]:
    """Indices in which a slice stands for a ramp."""
    return tuple([_ramp(p) if type(p) is slice else operand(reader, p) for p in parts])


def _ramp(part: slice) -> PrimExpr:
    if part.start is None or part.stop is None:
        raise IRError("a vector access needs both ends of its slice")
    start, step = as_prim(part.start), as_prim(1 if part.step is None else part.step)
    lanes = extent(start, part.stop)
    if not _is_dense(part):
        lanes = simplify(fold.ceildiv(lanes, step))
    return start if isinstance(lanes, IntImm) and lanes.value == 1 else Ramp(start, step, lanes)


def as_region(reader: Reader, value: object) -> BufferRegion:
    """The region that a load, a region or a whole buffer names."""
    if isinstance(value, BufferLoad):
        return _region(reader, value.buffer, value.indices, value)
    if isinstance(value, BufferRegion):
        return value
    if isinstance(value, Buffer):
        return _region(reader, value, ())
    raise IRError(f"expected a part of a buffer, got {describe(value)}")


def _region(
    reader: Reader, buffer: Buffer, parts: Sequence[object], like: BufferLoad | None = None
) -> BufferRegion:
    shape, ranges = buffer.ty.shape, []
    for axis, part in enumerate(parts):
        if type(part) is slice:
            ranges.append(_range(reader, part, shape[axis] if axis < len(shape) else None))
        else:
            ranges.append(part if type(part) is Range else _point(reader, operand(reader, part)))
    for size in shape[len(parts) :]:
        ranges.append(_range(reader, slice(None), size))
    return BufferRegion(buffer, tuple(ranges), span=like.span if like else None)


def _point(reader: Reader, index: PrimExpr) -> Range:
    return reader.shared(Range, index, reader.shared(_one, index.dtype))


def _one(dtype: str) -> IntImm:
    return IntImm(data_type(dtype).element, 1)


def _range(reader: Reader, part: slice, size: PrimExpr | None) -> Range:
    start, stop = part.start, part.stop
    if start is None or stop is None:
        if size is None:
            raise IRError("the buffer has no such axis")
        start = IntImm(size.dtype, 0) if start is None else start
        stop = size if stop is None else stop
    first = operand(reader, start)
    return Range(first, extent(first, stop))


SUBSCRIPTS.add({Buffer: access})
