"""Reductions, scans, sorting and searching."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import compress
from math import prod

from irdsl.ir.expr import IntImm, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import TupleType, Type

from ..meaning import (
    Array,
    Axes,
    CallInfo,
    Meaning,
    along,
    highest,
    in_range,
    lowest,
    mean,
    np,
    summed,
    variance,
    widened,
)
from ..parameters import BOOL, DTYPE, INT, INTS, SCALAR, TENSOR, attribute, choice
from ..shapes import (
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
    tensor,
    with_dtype,
    without_shape_variable,
)
from ..sharding import same_axes, unreduced_axes
from ..table import row
from ..values import as_bool, as_ints
from .elementwise import retyped, unchanged


def _reduced(x: TensorType, axis: Sequence[int] | None, keepdims: bool) -> TensorType:
    if x.ndim == UNKNOWN:
        return shaped(x, () if axis is None and not keepdims else None)
    gone = set(range(x.ndim) if axis is None else axes_of(axis, x.ndim))
    ndim = x.ndim if keepdims else x.ndim - len(gone)
    if x.dims is None:
        return shaped(x, [ONE] * ndim if axis is None or ndim == 0 else None, ndim)
    kept = enumerate(x.dims)
    return shaped(x, [ONE if i in gone else d for i, d in kept if keepdims or i not in gone])


def _position(x: TensorType, axis: int | None, keepdims: bool) -> Type:
    return with_dtype(_reduced(x, None if axis is None else [axis], keepdims), "int64")


def _median(x: TensorType, axis: Sequence[int] | None, keepdims: bool) -> Type:
    """Along one axis, it also tells where the median is."""
    values = _reduced(x, axis, keepdims)
    alone = values.dims is not None if x.dims is None else axis is None or len(axis) > 1
    return values if alone else TupleType((values, with_dtype(values, "int64")))


def _scan(x: TensorType, axis: int | None, dtype: str | None, exclusive: bool) -> Type:
    if axis is None:
        x = without_shape_variable(x) if x.dims is None else shaped(x, [product(x.dims)])
    return with_dtype(x, dtype or x.dtype)


def _topk(
    x: TensorType, k: int, axis: int, ret_type: str, largest: bool, dtype: str | None
) -> Type:
    values = without_shape_variable(x)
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
    return with_dtype(without_shape_variable(x), "int32" if out_int32 else "int64")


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


def _prod(x: Array, axis: Axes, keepdims: bool) -> object:
    return np.prod(x, axis, x.dtype, keepdims=keepdims)


def _after_last_nan(x: Array, axis: Axes | int, fill: float) -> Array:
    """TVM's running maximum or minimum starts anew after a NaN, so only a final NaN survives."""
    x = widened(x)
    if not (x.dtype.kind == "f" and np.isnan(x).any()):
        return x
    axes = sorted(axes_of(range(x.ndim) if axis is None else as_ints(axis), x.ndim))
    shape = [x.shape[at] for at in axes]
    position = along(np.arange(prod(shape)).reshape(shape), axes, x.ndim)
    last = np.max(np.where(np.isnan(x), position, -1), tuple(axes), keepdims=True)
    return np.where((position > last) | (position == prod(shape) - 1), x, fill)


def _argmax(x: Array, axis: int | None, keepdims: bool) -> object:
    return np.argmax(_after_last_nan(x, axis, -np.inf), axis, keepdims=keepdims)


def _argmin(x: Array, axis: int | None, keepdims: bool) -> object:
    return np.argmin(_after_last_nan(x, axis, np.inf), axis, keepdims=keepdims)


def _max(x: Array, axis: Axes, keepdims: bool) -> object:
    return np.max(_after_last_nan(x, axis, -np.inf), axis, keepdims=keepdims, initial=lowest(x))


def _min(x: Array, axis: Axes, keepdims: bool) -> object:
    return np.min(_after_last_nan(x, axis, np.inf), axis, keepdims=keepdims, initial=highest(x))


def _standard_deviation(x: Array, axis: Axes, keepdims: bool) -> object:
    return np.sqrt(variance(x, axis, keepdims))


def _middle(x: Array, axis: Axes, call: CallInfo) -> object:
    """Of two middle elements it takes the lower."""
    if axis is not None and len(axis) != 1:
        raise NotImplementedError("only a median along one axis, or of all elements, is defined")
    x, at = (x.ravel(), 0) if axis is None else (x, axis[0])
    position = sort_order(x, at).take([(x.shape[at] - 1) // 2], at)
    found = np.take_along_axis(x, position, at).reshape(call.shape)
    return found if axis is None else (found, position.reshape(call.shape))


def _scanning(ufunc: str) -> Meaning:
    def scan(x: Array, axis: int | None, exclusive: bool, call: CallInfo) -> object:
        combine = getattr(np, ufunc)
        lines = np.moveaxis(x.ravel() if axis is None else x, axis or 0, 0).astype(call.dtype)
        if exclusive:
            lines = np.concatenate([np.full_like(lines[:1], combine.identity), lines[:-1]])
        return np.moveaxis(combine.accumulate(lines, 0, call.dtype), 0, axis or 0)

    return scan


def sort_order(x: Array, axis: int, descending: bool = False) -> Array:
    """Equal elements keep their order, in either direction."""
    if not descending:
        return np.argsort(widened(x), axis, kind="stable")
    backwards = np.flip(sort_order(np.flip(x, axis), axis), axis)
    return np.asarray(x.shape[axis] - 1 - backwards)


def _sort(x: Array, axis: int, descending: bool) -> object:
    return np.take_along_axis(x, sort_order(x, axis, descending), axis)


def _select_top(x: Array, axis: int, ret_type: str, largest: bool, call: CallInfo) -> object:
    indices = sort_order(x, axis, largest).take(np.arange(call.shape[axis]), axis)
    values = np.take_along_axis(x, indices, axis)
    return {"values": values, "indices": indices}.get(ret_type, (values, indices))


def _distinct(
    x: Array, ordered: bool, index: bool, inverse: bool, counts: bool, axis: int | None = None
) -> object:
    values, first, groups, sizes = np.unique(widened(x), True, True, True, axis)
    order = np.arange(len(first)) if ordered else np.argsort(first)
    groups = groups.reshape(x.shape if axis is None else -1)  # as in TVM with NumPy 2
    extras = (first[order], np.argsort(order)[groups], sizes[order])
    wanted = list(compress(extras, (index, inverse, counts)))
    values = values.take(order, axis)
    return (values, *wanted) if wanted else values


def _find_buckets(x: Array, boundaries: Array, right: bool) -> object:
    return np.searchsorted(widened(boundaries), widened(x), "right" if right else "left")


def _sample(prob: Array, uniform: Array, rows: Array) -> object:
    cumulative = np.cumsum(prob, 1)[in_range(rows[:, 0], len(prob))]
    return (cumulative[:, :-1] <= uniform).sum(1, keepdims=True)


_reduction = partial(row, shards=unreduced_axes, x=TENSOR, axis=INTS(), keepdims=BOOL(False))
_reduction("sum", "The sum over some axes, or over all.", _reduced, summed)
_reduction("mean", "The mean over some axes, or over all.", _reduced, mean)
_reduction("prod", "The product over some axes, or over all.", _reduced, _prod)
_reduction("max", "The maximum over some axes, or over all.", _reduced, _max)
_reduction("min", "The minimum over some axes, or over all.", _reduced, _min)
_reduction("variance", "The population variance over some axes, or over all.", _reduced, variance)
_reduction("std", "The square root of R.variance.", _reduced, _standard_deviation)
_reduction(
    "median", "The lower median, with its index along an axis.", _median, _middle, shards=None
)

_search = partial(row, x=TENSOR, axis=INT(), keepdims=BOOL(False))
_search(
    "argmax",
    "The index of the first maximum along an axis, or in the flattened tensor.",
    _position,
    _argmax,
)
_search(
    "argmin",
    "The index of the first minimum along an axis, or in the flattened tensor.",
    _position,
    _argmin,
)

_running = partial(
    row,
    data=TENSOR,
    axis=INT(),
    dtype=DTYPE(),
    exclusive=attribute(lambda value: as_bool(value or False))(False),
)
_running("cumsum", "The running sum along an axis.", _scan, _scanning("add"))
_running("cumprod", "The running product along an axis.", _scan, _scanning("multiply"))

row(
    "sort",
    "Sorts along an axis.",
    unchanged,
    _sort,
    shards=same_axes,
    x=TENSOR,
    axis=INT(-1),
    descending=BOOL(False),
)
row(
    "argsort",
    "The indices that sort a tensor along an axis.",
    retyped,
    sort_order,
    data=TENSOR,
    axis=INT(-1),
    descending=BOOL(False),
    dtype=DTYPE("int32"),
)
row(
    "topk",
    "The k largest or smallest elements along an axis, and their indices.",
    _topk,
    _select_top,
    data=TENSOR,
    k=INT(1),
    axis=INT(-1),
    ret_type=choice("both", "values", "indices"),
    largest=BOOL(True),
    dtype=DTYPE("int32"),
)
row(
    "unique",
    "The distinct elements, and on request their first indices, the inverse and their counts.",
    _unique,
    _distinct,
    x=TENSOR,
    sorted=SCALAR(True),
    return_index=SCALAR(False),
    return_inverse=SCALAR(False),
    return_counts=SCALAR(False),
    axis=SCALAR(),
)
row(
    "nonzero",
    "The indices of the elements that are not zero, with a row for each axis.",
    lambda x: tensor(None, "int64", x.vdevice, 2),
    lambda x: np.stack(np.nonzero(np.atleast_1d(x))),
    x=TENSOR,
)
row(
    "bucketize",
    "For each element, its place among the sorted boundaries.",
    _bucketize,
    _find_buckets,
    input_tensor=TENSOR,
    boundaries=TENSOR,
    out_int32=BOOL(False),
    right=BOOL(False),
)
row(
    "multinomial_from_uniform",
    "Draws an index from the chosen rows of probabilities, given uniform samples.",
    _multinomial,
    _sample,
    prob=TENSOR,
    uniform_sample=TENSOR,
    sample_indices=TENSOR,
    dtype=DTYPE("int64"),
)
