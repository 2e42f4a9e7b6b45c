"""Slicing, gathering and scattering."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irdsl.dialects.relax.operators.parameters import (
    BOOL,
    INT,
    SCALAR,
    TENSOR,
    TENSOR_OR_SCALAR,
    TENSORS,
    TEXT,
    VALUE,
    tensor_type,
)
from irdsl.dialects.relax.operators.shapes import (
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
    spelled,
)
from irdsl.dialects.relax.operators.table import row
from irdsl.dialects.relax.operators.values import as_ints
from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, IntImm, PrimExpr, Tuple, Variable, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import AnyType, TupleType, Type, prim_type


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
        if index is extent and isinstance(index, Variable):
            return index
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
        common = None if common is None else broadcast(common, index.dims or ())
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
    each = TENSORS.view(indices) if isinstance(indices.ty, TupleType) else [tensor_type(indices)]
    if x.ndim != UNKNOWN:
        if len(each) != x.ndim or any(index.ndim == 0 for index in each):
            raise IRError(f"it needs {x.ndim} index tensors, each with at least one axis")
        for index in each:
            require_integer(index)
        shared_dtype(x, values)
    return spelled(x)


def _scatter_elements(x: TensorType, indices: TensorType, updates: TensorType, **_: object) -> Type:
    if x.ndim != UNKNOWN:
        if UNKNOWN not in (indices.ndim, updates.ndim):
            shared_rank(x, indices, updates)
        shared_dtype(x, updates)
        require_integer(indices)
        require_same_dims(indices.dims, updates.dims, "the shapes of the indices and the updates")
    return spelled(x)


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
    return spelled(x)


def _slice_scatter(x: TensorType, source: TensorType, *bounds: PrimExpr, axis: int) -> Type:
    if x.ndim == UNKNOWN:
        return spelled(x)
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


SCATTER: dict[str, Any] = {"data": TENSOR, "indices": TENSOR, "updates": TENSOR}

row("take", _take, x=TENSOR, indices=TENSOR_OR_SCALAR, axis=INT(), mode=TEXT("fast"))
row(
    "strided_slice",
    _strided_slice,
    x=TENSOR,
    axes=VALUE,
    begin=VALUE,
    end=VALUE,
    strides=VALUE(),
    assume_inbound=BOOL(False),
)
row("dynamic_strided_slice", _dynamic_slice, x=TENSOR, begin=TENSOR, end=TENSOR, strides=TENSOR)
row("index_tensor", _index_tensor, data=TENSOR, indices=TENSORS)
row("gather_elements", _gather_elements, data=TENSOR, indices=TENSOR, axis=INT(0))
row("gather_nd", _gather_nd, data=TENSOR, indices=TENSOR, batch_dims=INT(0))
row("index_put", _index_put, data=TENSOR, indices=VALUE, values=TENSOR, accumulate=BOOL(False))
row("scatter_elements", _scatter_elements, **SCATTER, axis=INT(0), reduction=TEXT("update"))
row("scatter_nd", _scatter_nd, **SCATTER, reduction=TEXT("update"))
row(
    "slice_scatter",
    _slice_scatter,
    input_tensor=TENSOR,
    src=TENSOR,
    start=SCALAR,
    end=SCALAR,
    step=SCALAR,
    axis=INT(0),
)
