"""Slicing, gathering and scattering."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from math import prod

from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, IntImm, PrimExpr, Tuple, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import AnyType, TupleType, Type, prim_type

from ..meaning import Array, CallInfo, OperandError, along, divide, in_range, nonzero, np
from ..parameters import (
    BOOL,
    INT,
    SCALAR,
    TENSOR,
    TENSOR_OR_SCALAR,
    TENSORS,
    TEXT,
    VALUE,
    tensor_type,
    tensor_types,
)
from ..shapes import (
    ONE,
    UNKNOWN,
    ZERO,
    Dims,
    alike,
    axes_of,
    axis_of,
    broadcast,
    dim,
    holds,
    known_dims,
    number,
    rank_plus,
    replaced,
    require_dtype,
    require_integer,
    require_rank,
    require_same_dims,
    same_dims,
    shaped,
    shared_dtype,
    shared_rank,
    simplified,
    without_shape_variable,
)
from ..table import row
from ..values import as_ints


def _take(x: TensorType, indices: TensorType, axis: int | None, mode: str) -> Type:
    require_integer(indices)
    if axis is None:
        require_rank(x, "without an axis, the data", 1, known=True)
    if UNKNOWN in (x.ndim, indices.ndim):
        return shaped(x, None)
    axis = axis_of(axis or 0, x.ndim)
    if x.dims is None or indices.dims is None:
        return shaped(x, None, x.ndim + indices.ndim - 1)
    return shaped(x, replaced(x.dims, axis, *indices.dims))


def _strided_slice(x: TensorType, *bounds: Expr, assume_inbound: bool) -> Type:
    found = [_scalars(bound) for bound in bounds]
    lists = [scalars for scalars in found if scalars is not None]
    if len({len(scalars) for scalars in lists}) > 1:
        raise IRError("axes, begin, end and strides must have one length")
    if len(lists) < len(found) or (old := known_dims(x)) is None:
        return x if found[0] == [] else shaped(x, None, x.ndim)
    axes, begins, ends = lists[:3]
    strides: Dims = lists[3] if len(lists) > 3 else [ONE] * len(axes)
    dims = list(old)
    named = axes_of(as_ints(axes), x.ndim)
    for axis, begin, end, stride in zip(named, begins, ends, strides, strict=True):
        if assume_inbound:
            dims[axis] = simplified(fold.ceildiv(fold.sub(end, begin), stride))
        else:
            dims[axis] = simplified(_clipped_length(begin, end, stride, dims[axis]))
    return shaped(x, dims)


def _scalars(value: Expr) -> list[PrimExpr] | None:
    """The fields of a tuple of int64, if they are written out."""
    ty = value.ty
    if isinstance(ty, AnyType):
        return None
    if not isinstance(ty, TupleType) or not all(alike(f, prim_type("int64")) for f in ty.fields):
        raise IRError(f"axes, begin, end and strides are tuples of int64, not {show(ty)}")
    return [as_prim(field) for field in value.fields] if isinstance(value, Tuple) else None


def _clipped_length(begin: PrimExpr, end: PrimExpr, stride: PrimExpr, extent: PrimExpr) -> PrimExpr:
    backward = fold.lt(stride, 0)
    low = fold.if_then_else(backward, dim(-1), ZERO)
    high = fold.if_then_else(backward, fold.sub(extent, 1), extent)

    def clipped(index: PrimExpr) -> PrimExpr:
        if not isinstance(index, IntImm):
            index = fold.if_then_else(fold.lt(index, 0), fold.add(index, extent), index)
        elif index.value < 0:
            index = fold.add(index, extent)
        return fold.minimum(fold.maximum(index, low), high)

    begin, end = clipped(begin), clipped(end)
    down = fold.ceildiv(fold.sub(begin, end), fold.neg(stride))
    return fold.if_then_else(backward, down, fold.ceildiv(fold.sub(end, begin), stride))


def _dynamic_slice(x: TensorType, *bounds: TensorType) -> Type:
    for bound in bounds if x.ndim != UNKNOWN else ():
        require_dtype(bound.dtype, "begin, end and strides", "int64")
        if not same_dims(bound.dims, [dim(x.ndim)]):
            raise IRError(f"begin, end and strides must have the shape ({x.ndim},)")
    return shaped(x, None, x.ndim)


def _index_tensor(x: TensorType, indices: Sequence[TensorType]) -> Type:
    if 0 <= x.ndim < len(indices):
        raise IRError(f"{len(indices)} indices are too many for a tensor of rank {x.ndim}")
    for index in indices:
        require_integer(index)
    common: Dims | None = () if all(index.dims is not None for index in indices) else None
    for index in indices:
        common = broadcast(common, index.dims)
    if common is None:
        return shaped(x, None)
    dims = x.dims and (*common, *x.dims[len(indices) :])
    return shaped(x, dims, rank_plus(x, len(common) - len(indices)))


def _gather_elements(x: TensorType, indices: TensorType, axis: int) -> Type:
    require_integer(indices)
    if UNKNOWN in (x.ndim, indices.ndim):
        return shaped(x, None)
    axis_of(axis, shared_rank(x, indices))
    return shaped(x, indices.shape, x.ndim)


def _gather_nd(x: TensorType, indices: TensorType, batch_dims: int) -> Type:
    require_dtype(indices.dtype, "the indices", "int64")
    if batch_dims < 0:
        raise IRError("batch_dims cannot be negative")
    if UNKNOWN in (x.ndim, indices.ndim):
        return shaped(x, None)
    if batch_dims > min(x.ndim, indices.ndim - 1):
        raise IRError(f"{batch_dims} batch_dims are too many for these operands")
    if not indices.dims or (depth := number(indices.dims[-1])) is None:
        return shaped(x, None)
    used = batch_dims + depth
    if not 0 <= used <= x.ndim:
        raise IRError(f"the indices pick along {used} axes, but the data has {x.ndim}")
    dims = None if x.dims is None else (*indices.dims[:-1], *x.dims[used:])
    return shaped(x, dims, indices.ndim - 1 + x.ndim - used)


def _index_put(x: TensorType, indices: Expr, values: TensorType, accumulate: bool) -> Type:
    each = tensor_types(indices) if isinstance(indices.ty, TupleType) else [tensor_type(indices)]
    if x.ndim != UNKNOWN:
        if len(each) != x.ndim or any(index.ndim == 0 for index in each):
            raise IRError(f"it needs {x.ndim} index tensors, each with at least one axis")
        for index in each:
            require_integer(index)
        shared_dtype(x, values)
    return without_shape_variable(x)


def _scatter_elements(x: TensorType, indices: TensorType, updates: TensorType, **_: object) -> Type:
    if x.ndim != UNKNOWN:
        if UNKNOWN not in (indices.ndim, updates.ndim):
            shared_rank(x, indices, updates)
        shared_dtype(x, updates)
        require_integer(indices)
        require_same_dims(indices.dims, updates.dims, "the shapes of the indices and the updates")
    return without_shape_variable(x)


def _scatter_nd(x: TensorType, indices: TensorType, updates: TensorType, reduction: str) -> Type:
    if shared_dtype(x, updates) is None:
        raise IRError("the dtypes of the data and the updates must be known")
    require_integer(indices)
    if x.dims is not None and indices.dims is not None and updates.dims is not None:
        depth = number(indices.dims[-1]) if indices.dims else None
        if depth is None or not 0 <= depth <= x.ndim:
            raise IRError(f"the last dimension of the indices must be a number up to {x.ndim}")
        wanted = (*indices.dims[:-1], *x.dims[depth:])
        if not same_dims(wanted, updates.dims):
            raise IRError(f"the updates must be {show(wanted)}, but are {show(updates.dims)}")
    return without_shape_variable(x)


def _slice_scatter(x: TensorType, source: TensorType, *bounds: PrimExpr, axis: int) -> Type:
    if x.ndim == UNKNOWN:
        return without_shape_variable(x)
    axis_of(axis, shared_rank(x, source))
    shared_dtype(x, source)
    start, end, step = bounds
    integers = all(data_type(bound.dtype).is_integer for bound in bounds)
    if not integers or holds(fold.lt(step, 1)) or holds(fold.lt(end, start)):
        raise IRError("start, end and step must be integers that count upwards")
    if x.dims is not None:
        wanted = replaced(x.dims, axis, fold.ceildiv(fold.sub(end, start), step))
        require_same_dims(wanted, source.dims, "the shapes of the slice and of src")
    return x


Places = tuple[Array, ...]  # an array of indices for each axis


def _taken(x: Array, indices: Array | int, axis: int | None, mode: str) -> object:
    axis = axis or 0
    wide, extent = np.asarray(indices).astype("int64"), x.shape[axis]
    if mode == "fast":
        return x.take(in_range(wide, extent), axis)
    if mode == "wrap":
        return x.take(wide % nonzero(np.asarray(extent)), axis)
    clipped = np.asarray(x.take(wide, axis, mode="clip"))
    if mode != "nan":
        return clipped
    inside = along((wide >= 0) & (wide < extent), range(axis % x.ndim, clipped.ndim), clipped.ndim)
    return np.where(inside, clipped, np.nan)


def _sliced(
    x: Array,
    axes: Sequence[int],
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int] | None = None,
) -> Array:
    window = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, begin, end, strides or [1] * len(axes), strict=True):
        if bounds[2] == 0:
            raise OperandError("a stride is 0", "bad-operand")
        window[axis] = slice(*bounds)
    return x[tuple(window)]


def _sliced_statically(
    x: Array, axes: Sequence[int], *bounds: Sequence[int], assume_inbound: bool, call: CallInfo
) -> object:
    part = _sliced(x, axes, *bounds)
    if assume_inbound and part.shape != call.shape:
        message = f"a slice of {call.shape} that is assumed in bounds leaves {x.shape}"
        raise OperandError(message, "out-of-bounds")
    return part


def _sliced_dynamically(x: Array, *bounds: Array) -> object:
    return _sliced(x, range(x.ndim), *(bound.tolist() for bound in bounds))


def _checked(indices: Iterable[Array], shape: Sequence[int], from_end: bool = False) -> Places:
    return tuple(in_range(index, n, from_end) for index, n in zip(indices, shape, strict=False))


def _along_axis(x: Array, indices: Array, axis: int, from_end: bool = False) -> Places:
    """Each element of `indices` names a place that differs from its own only along the axis."""
    places: list[Array] = list(np.indices(indices.shape, sparse=True))
    places[axis] = indices
    return _checked(places, x.shape, from_end)


def _gathered_slices(x: Array, indices: Array, batch_dims: int) -> object:
    batch = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    return x[_checked((*batch, *np.moveaxis(indices, -1, 0)), x.shape)]


def _scattered(x: Array, places: Places, updates: Array, reduction: str) -> object:
    """Updates of one place take effect in order."""
    result = x.copy()
    ufuncs = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
    if reduction == "update":
        result[places] = updates
    elif reduction == "mean" and len(places) == x.ndim:
        for *place, update in np.broadcast(*places, updates):
            result[*place] = divide(np.asarray(result[*place] + update), 2)
    elif reduction in ufuncs:
        ufuncs[reduction].at(result, places, updates)
    else:
        raise NotImplementedError(f"the reduction {reduction!r} is not known")
    return result


def _put(x: Array, indices: Array | Places, values: Array, accumulate: bool) -> object:
    places = _checked(indices if isinstance(indices, tuple) else [indices], x.shape, True)
    shape = np.broadcast(*places).shape
    updates = values.reshape(shape) if values.size == prod(shape) else values
    return _scattered(x, places, updates, "add" if accumulate else "update")


def _put_elements(x: Array, indices: Array, updates: Array, axis: int, reduction: str) -> object:
    return _scattered(x, _along_axis(x, indices, axis, True), updates, reduction)


def _put_slices(x: Array, indices: Array, updates: Array, reduction: str) -> object:
    return _scattered(x, _checked(np.moveaxis(indices, -1, 0), x.shape), updates, reduction)


def _put_slice(x: Array, source: Array, start: int, end: int, step: int, axis: int) -> object:
    result = x.copy()
    places = in_range(np.arange(start, end, step), x.shape[axis])
    np.moveaxis(result, axis, 0)[places] = np.moveaxis(source, axis, 0)
    return result


_scatter = partial(row, data=TENSOR, indices=TENSOR, updates=TENSOR)

row(
    "take",
    "The slices at some indices of an axis.",
    _take,
    _taken,
    x=TENSOR,
    indices=TENSOR_OR_SCALAR,
    axis=INT(),
    mode=TEXT("fast"),
)
row(
    "strided_slice",
    "The slice begin:end:strides of each named axis.",
    _strided_slice,
    _sliced_statically,
    x=TENSOR,
    axes=VALUE,
    begin=VALUE,
    end=VALUE,
    strides=VALUE(),
    assume_inbound=BOOL(False),
)
row(
    "dynamic_strided_slice",
    "The slice begin:end:strides of each axis, with the bounds in tensors.",
    _dynamic_slice,
    _sliced_dynamically,
    x=TENSOR,
    begin=TENSOR,
    end=TENSOR,
    strides=TENSOR,
)
row(
    "index_tensor",
    "data[indices], with a tensor of indices for each leading axis.",
    _index_tensor,
    lambda x, indices: x[_checked(indices, x.shape)],
    data=TENSOR,
    indices=TENSORS,
)
row(
    "gather_elements",
    "For each index, the element at that position along an axis.",
    _gather_elements,
    lambda x, indices, axis: x[_along_axis(x, indices, axis)],
    data=TENSOR,
    indices=TENSOR,
    axis=INT(0),
)
row(
    "gather_nd",
    "The slices at the coordinates that the last axis of indices holds.",
    _gather_nd,
    _gathered_slices,
    data=TENSOR,
    indices=TENSOR,
    batch_dims=INT(0),
)
row(
    "index_put",
    "A copy of data with values stored at, or added to, data[indices].",
    _index_put,
    _put,
    data=TENSOR,
    indices=VALUE,
    values=TENSOR,
    accumulate=BOOL(False),
)
_scatter(
    "scatter_elements",
    "A copy of data with each update applied at its index along an axis.",
    _scatter_elements,
    _put_elements,
    axis=INT(0),
    reduction=TEXT("update"),
)
_scatter(
    "scatter_nd",
    "A copy of data with updates applied at the coordinates in the last axis of indices.",
    _scatter_nd,
    _put_slices,
    reduction=TEXT("update"),
)
row(
    "slice_scatter",
    "A copy of the tensor with src in place of the slice start:end:step of an axis.",
    _slice_scatter,
    _put_slice,
    input_tensor=TENSOR,
    src=TENSOR,
    start=SCALAR,
    end=SCALAR,
    step=SCALAR,
    axis=INT(0),
)
