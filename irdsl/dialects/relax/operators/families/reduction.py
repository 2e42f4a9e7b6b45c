"""Reductions, scans, sorting and searching."""

from __future__ import annotations

from collections.abc import Sequence

from irdsl.dialects.relax.operators.parameters import (
    BOOL,
    DTYPE,
    INT,
    INTS,
    SCALAR,
    TENSOR,
    attribute,
    choice,
)
from irdsl.dialects.relax.operators.shapes import (
    ONE,
    UNKNOWN,
    axes_of,
    axis_of,
    check_axis,
    dim,
    number,
    product,
    replaced,
    require_float,
    require_integer,
    require_rank,
    same_dims,
    shaped,
    spelled,
    tensor,
    with_dtype,
)
from irdsl.dialects.relax.operators.sharding import same_axes, unreduced_axes
from irdsl.dialects.relax.operators.table import row
from irdsl.dialects.relax.operators.values import as_bool
from irdsl.ir.expr import IntImm, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import TupleType, Type

from .elementwise import unchanged


def reduced(x: TensorType, axis: Sequence[int] | None, keepdims: bool) -> TensorType:
    if x.ndim == UNKNOWN:
        return shaped(x, () if axis is None and not keepdims else None)
    gone = set(range(x.ndim) if axis is None else axes_of(axis, x.ndim))
    ndim = x.ndim if keepdims else x.ndim - len(gone)
    if x.dims is None:
        return shaped(x, [ONE] * ndim if axis is None or ndim == 0 else None, ndim)
    kept = enumerate(x.dims)
    return shaped(x, [ONE if i in gone else d for i, d in kept if keepdims or i not in gone])


def _position(x: TensorType, axis: int | None, keepdims: bool) -> Type:
    return with_dtype(reduced(x, None if axis is None else [axis], keepdims), "int64")


def _median(x: TensorType, axis: Sequence[int] | None, keepdims: bool) -> Type:
    """Along one axis, it also tells where the median is."""
    values = reduced(x, axis, keepdims)
    alone = values.dims is not None if x.dims is None else axis is None or len(axis) > 1
    return values if alone else TupleType((values, with_dtype(values, "int64")))


def _scan(x: TensorType, axis: int | None, dtype: str | None, exclusive: bool) -> Type:
    if axis is None:
        x = spelled(x) if x.dims is None else shaped(x, [product(x.dims)])
    return with_dtype(x, dtype or x.dtype)


def _argsort(x: TensorType, dtype: str | None, **_: object) -> Type:
    return with_dtype(x, dtype or x.dtype)


def _topk(
    x: TensorType, k: int, axis: int, ret_type: str, largest: bool, dtype: str | None
) -> Type:
    values = spelled(x)
    if x.dims is not None:
        length = number(x.dims[axis_of(axis, x.ndim)])
        if k > 0 and (length is None or k < length):
            values = shaped(x, replaced(x.dims, axis, dim(k)))
    indices = with_dtype(values, dtype or x.dtype)
    return {"values": values, "indices": indices}.get(ret_type) or TupleType((values, indices))


def _unique(x: TensorType, ordered: PrimExpr, *rest: PrimExpr) -> Type:
    wanted, axis = rest[:3], rest[3:]
    if axis and isinstance(axis[0], IntImm):
        check_axis(x, axis[0].value)
    single = [ONE] if x.ndim == 0 else None
    values = shaped(x, single, x.ndim if axis else 1)
    extras = [tensor(single, "int64", x.vdevice, 1) for flag in wanted if as_bool(flag)]
    return TupleType((values, *extras)) if extras else values


def _bucketize(x: TensorType, boundaries: TensorType, out_int32: bool, right: bool) -> Type:
    require_rank(boundaries, "the boundaries", 1)
    return with_dtype(spelled(x), "int32" if out_int32 else "int64")


def _multinomial(prob: TensorType, uniform: TensorType, indices: TensorType, dtype: str) -> Type:
    require_float(prob, "prob")
    require_float(uniform, "uniform_sample")
    require_integer(indices, "sample_indices")
    if UNKNOWN in (prob.ndim, uniform.ndim, indices.ndim):
        return tensor(None, dtype, prob.vdevice)
    for x in (prob, uniform, indices):
        require_rank(x, "each operand", 2)
    if not (prob.dims and uniform.dims and indices.dims):
        return tensor(None, dtype, prob.vdevice, 2)
    if not (same_dims(uniform.dims, indices.dims) and number(uniform.dims[1]) == 1):
        raise IRError("uniform_sample and sample_indices must both have the shape (n, 1)")
    return tensor(uniform.dims, dtype, prob.vdevice)


row(
    "sum mean prod max min std variance",
    reduced,
    shards=unreduced_axes,
    x=TENSOR,
    axis=INTS(),
    keepdims=BOOL(False),
)
row("median", _median, x=TENSOR, axis=INTS(), keepdims=BOOL(False))
row("argmax argmin", _position, x=TENSOR, axis=INT(), keepdims=BOOL(False))
row(
    "cumsum cumprod",
    _scan,
    data=TENSOR,
    axis=INT(),
    dtype=DTYPE(),
    exclusive=attribute(lambda value: as_bool(value or False))(False),
)
row("sort", unchanged, shards=same_axes, x=TENSOR, axis=INT(-1), descending=BOOL(False))
row(
    "argsort",
    _argsort,
    data=TENSOR,
    axis=INT(-1),
    descending=BOOL(False),
    dtype=DTYPE("int32"),
)
row(
    "topk",
    _topk,
    data=TENSOR,
    k=INT(1),
    axis=INT(-1),
    ret_type=choice("both", "values", "indices"),
    largest=BOOL(True),
    dtype=DTYPE("int32"),
)
row(
    "unique",
    _unique,
    x=TENSOR,
    sorted=SCALAR(True),
    return_index=SCALAR(False),
    return_inverse=SCALAR(False),
    return_counts=SCALAR(False),
    axis=SCALAR(),
)
row("nonzero", lambda x: tensor(None, "int64", x.vdevice, 2), x=TENSOR)
row(
    "bucketize",
    _bucketize,
    input_tensor=TENSOR,
    boundaries=TENSOR,
    out_int32=BOOL(False),
    right=BOOL(False),
)
row(
    "multinomial_from_uniform",
    _multinomial,
    prob=TENSOR,
    uniform_sample=TENSOR,
    sample_indices=TENSOR,
    dtype=DTYPE("int64"),
)
