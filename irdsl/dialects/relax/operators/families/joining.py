"""Operators that join, split, repeat and pad tensors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Literal

from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.expr import PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import TupleType, Type

from ..meaning import Array, np
from ..parameters import FLOAT, INT, INTS, TENSOR, TENSORS, TEXT, attribute, optional
from ..shapes import (
    ONE,
    UNKNOWN,
    ZERO,
    agree,
    alike,
    axis_of,
    check_axis,
    dim,
    known_dims,
    product,
    replaced,
    require_rank,
    shaped,
    shared_device,
    shared_dtype,
    shared_rank,
    simplified,
    tensor,
    without_shape_variable,
)
from ..table import row
from ..values import as_count, as_int, as_ints, as_text

MOST_SECTIONS = 1_000_000
Mode = Literal["reflect", "edge", "wrap"]
# NumPy's names for the modes of padding. Any other mode pads with a constant.
PAD_MODES: dict[str, Mode] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def _concat(tensors: Sequence[TensorType], axis: int | None) -> Type:
    dtype, device, ndim = shared_dtype(*tensors), shared_device(*tensors), shared_rank(*tensors)
    if axis is None:
        if ndim not in (1, UNKNOWN):
            raise IRError("without an axis, the tensors must have rank 1")
        axis, ndim = 0, 1
    if ndim != UNKNOWN:
        axis = axis_of(axis, ndim)
    if len(tensors) == 1:
        return tensors[0]
    shapes = [dims for x in tensors if (dims := known_dims(x))]
    agreed = agree([replaced(dims, axis) for dims in shapes], f"apart from axis {axis}, the shapes")
    if not agreed or any(x.dims is None for x in tensors):
        return tensor(None, dtype, device, ndim)
    parts = [dims[axis] for dims in shapes]
    repeated = all(alike(parts[0], part) for part in parts)
    total = fold.mul(parts[0], len(parts)) if repeated else reduce(fold.add, parts)
    return tensor(replaced(shapes[0], axis, total), dtype, device)


def _stack(tensors: Sequence[TensorType], axis: int | None) -> Type:
    dtype, device, ndim = shared_dtype(*tensors), shared_device(*tensors), shared_rank(*tensors)
    if ndim == UNKNOWN:
        return tensor(None, dtype, device)
    axis = axis_of(axis or 0, ndim + 1)
    shapes = [dims for x in tensors if (dims := known_dims(x)) is not None]
    spelled_out = all(x.dims is not None for x in tensors) or len(shapes) == len(tensors) == 1
    if not (agree(shapes, "the shapes") and spelled_out):
        return tensor(None, dtype, device, ndim + 1)
    return tensor((*shapes[0][:axis], dim(len(tensors)), *shapes[0][axis:]), dtype, device)


def _split(
    x: TensorType, indices_or_sections: int | Sequence[int], axis: int, sizes: bool = True
) -> Type:
    """The reader of an older version calls this with `sizes=False`."""
    check_axis(x, axis)
    cuts = indices_or_sections
    count = cuts if isinstance(cuts, int) else len(cuts) + 1
    if count > MOST_SECTIONS:
        raise IRError(f"a tensor splits into at most {MOST_SECTIONS} sections")
    if count == 1:
        return x
    if (dims := x.dims) is None:
        return TupleType((without_shape_variable(x),) * count)

    def part(length: PrimExpr) -> Type:
        return shaped(x, replaced(dims, axis, simplified(length, sizes=sizes)))

    whole = dims[axis]
    if isinstance(cuts, int):
        each = simplified(fold.ceildiv(whole, count))
        last = fold.sub(whole, fold.mul(each, count - 1))
        return TupleType((part(each),) * (count - 1) + (part(last),))
    edges = [fold.minimum(fold.maximum(e, 0), whole) for e in (ZERO, *map(dim, cuts), whole)]
    return TupleType(tuple(part(fold.maximum(fold.sub(b, a), 0)) for a, b in pairwise(edges)))


def _as_cuts(value: object) -> int | tuple[int, ...]:
    return as_ints(value) if isinstance(value, tuple | list | range) else as_count(value)


def _repeat(x: TensorType, repeats: int, axis: int | None) -> Type:
    dims = x.dims
    if axis is None:
        return shaped(x, None if dims is None else [_times(product(dims), repeats)], 1)
    check_axis(x, axis)
    if dims is None:
        return x if repeats == 1 else without_shape_variable(x)
    return shaped(x, replaced(dims, axis, _times(dims[axis], repeats)))


def _tile(x: TensorType, repeats: Sequence[int]) -> Type:
    ndim = UNKNOWN if x.ndim == UNKNOWN else max(x.ndim, len(repeats))
    if x.dims is None:
        return x if ndim == x.ndim != UNKNOWN and set(repeats) <= {1} else shaped(x, None, ndim)
    dims = [ONE] * (ndim - x.ndim) + list(x.dims)
    kept = ndim - len(repeats)
    return shaped(x, [*dims[:kept], *map(_times, dims[kept:], repeats)])


def _times(extent: PrimExpr, factor: int) -> PrimExpr:
    return simplified(fold.mul(extent, factor))


def _meshgrid(tensors: Sequence[TensorType], **_: object) -> Type:
    for x in tensors:
        require_rank(x, "each tensor", 1, known=True)
    typed = [x for x in tensors if x.dtype]
    dims = [x.dims[0] for x in typed if x.dims]
    dtype, count = shared_dtype(*typed) if typed else None, len(tensors)
    grid = tensor(dims if len(dims) == count else None, dtype, shared_device(*typed), count)
    return TupleType((grid,) * count)


def _pad(x: TensorType, pad_width: Sequence[int], **_: object) -> Type:
    if len(pad_width) != 2 * x.ndim:
        raise IRError(f"pad_width needs two numbers for each axis of {show(x)}")
    added = map(int.__add__, pad_width[::2], pad_width[1::2])
    dims = x.dims and [fold.add(d, dim(more)) for d, more in zip(x.dims, added, strict=True)]
    return tensor(dims, x.dtype, None, x.ndim)


def _sections(x: Array, indices_or_sections: int | Sequence[int], axis: int) -> object:
    cuts, extent = indices_or_sections, x.shape[axis]
    if isinstance(cuts, int):
        cuts = [-(-extent // cuts) * part for part in range(1, cuts)]
    parts = np.split(x, [max(cut, 0) for cut in cuts], axis)
    return tuple(parts) if cuts else x


def _coordinate_grids(vectors: Sequence[Array], indexing: str | None) -> object:
    return tuple(np.meshgrid(*vectors, indexing="xy" if indexing == "xy" else "ij"))


def _padded(x: Array, pad_width: Sequence[int], pad_mode: str, pad_value: float) -> object:
    """A negative width crops."""
    pairs = list(zip(pad_width[::2], pad_width[1::2], strict=True))
    widths, mode = np.maximum(pairs, 0), PAD_MODES.get(pad_mode)
    x = np.pad(x, widths, mode) if mode else np.pad(x, widths, constant_values=pad_value)
    return x[tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in pairs)]


row(
    "concat",
    "Joins tensors along an existing axis.",
    _concat,
    lambda tensors, axis: np.concatenate(tensors, axis),
    tensors=TENSORS,
    axis=optional(as_int)(0),
)
row(
    "stack",
    "Joins tensors of one shape along a new axis.",
    _stack,
    lambda tensors, axis: np.stack(tensors, axis or 0),
    tensors=TENSORS,
    axis=optional(as_int)(0),
)
row(
    "split",
    "Cuts an axis into a number of sections, or at given indices.",
    _split,
    _sections,
    x=TENSOR,
    indices_or_sections=attribute(_as_cuts),
    axis=INT(0),
)
row(
    "repeat",
    "Repeats each element along an axis.",
    _repeat,
    lambda x, repeats, axis: np.repeat(x, repeats, axis),
    data=TENSOR,
    repeats=INT,
    axis=INT(),
)
row(
    "tile",
    "Repeats the whole tensor along each axis.",
    _tile,
    lambda x, repeats: np.tile(x, repeats),
    data=TENSOR,
    repeats=INTS,
)
row(
    "meshgrid",
    "A grid of coordinates for each of some vectors.",
    _meshgrid,
    _coordinate_grids,
    tensors=TENSORS,
    indexing=optional(as_text)("ij"),
)
row(
    "nn.pad",
    "Pads each axis with a constant, or by reflecting, replicating or wrapping around.",
    _pad,
    _padded,
    data=TENSOR,
    pad_width=INTS,
    pad_mode=TEXT("constant"),
    pad_value=FLOAT(0.0),
    order=["data", "pad_width", "pad_value"],
)
