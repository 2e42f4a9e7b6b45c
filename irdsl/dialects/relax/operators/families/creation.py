"""Operators that make a tensor from a shape or from numbers."""

from __future__ import annotations

from functools import partial
from math import ceil, isfinite

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes import prim
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, FloatImm, Op, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import Type

from ..meaning import Array, CallInfo, np
from ..operator import Parts
from ..parameters import COUNT, DTYPE, INT, SCALAR, SHAPE, TENSOR
from ..shapes import (
    ONE,
    ZERO,
    axis_of,
    dim,
    holds,
    rank_plus,
    require_float,
    require_integer,
    require_rank,
    simplified,
    tensor,
)
from ..table import row
from .elementwise import retyped


def _filled(shape: Expr, dtype: str | None) -> Type:
    if dtype is None:
        raise IRError("it needs a dtype")
    return tensor(shape, dtype)


def _full(shape: Expr, value: TensorType, dtype: str | None) -> Type:
    require_rank(value, "the fill_value", 0, known=True)
    return tensor(shape, dtype or value.dtype, value.vdevice)


def _full_like(x: TensorType, value: TensorType, dtype: str | None) -> Type:
    require_rank(value, "the fill_value", 0, known=True)
    return retyped(x, dtype=dtype)


def _eye(n: PrimExpr, m: PrimExpr, k: PrimExpr, dtype: str | None) -> Type:
    return _filled(ShapeExpr((n, m)), dtype)


def _eye_like(x: TensorType, k: PrimExpr, dtype: str | None) -> Type:
    require_rank(x, "the tensor", 2)
    return retyped(x, dtype=dtype)


def _arange(start: PrimExpr, end: PrimExpr, step: PrimExpr = ONE, *, dtype: str | None) -> Type:
    length = fold.sub(end, start)
    if _integers(start, end, step):
        return tensor([simplified(fold.ceildiv(length, step), sizes=False)], dtype)
    steps = fold.div(fold.cast("float32", length), step)
    if isinstance(steps, FloatImm) and isfinite(steps.value):
        return tensor([dim(ceil(steps.value))], dtype)
    return tensor([fold.cast("int64", prim.Call(steps.ty, Op("tirx.ceil"), (steps,)))], dtype)


def _integers(*values: Expr) -> bool:
    return all(data_type(value.dtype or "void").kind == "int" for value in values)


def _finish_arange(parts: Parts) -> None:
    if len(parts.args) == 2:
        parts.args.insert(0, ZERO)
    parts.attrs["dtype"] = parts.attrs["dtype"] or (
        "int64" if _integers(*parts.args) else "float32"
    )


def _window(size: PrimExpr, *_: PrimExpr, dtype: str | None) -> Type:
    result = tensor([simplified(size)], dtype)
    require_float(result, "the window")
    if holds(fold.lt(size, 1)):
        raise IRError("the window_size must be at least 1")
    return result


def _triangle(x: TensorType, k: PrimExpr) -> Type:
    if x.ndim in (0, 1):
        raise IRError(f"the tensor must have at least 2 axes, but has {x.ndim}")
    return x


def _one_hot(indices: TensorType, on: PrimExpr, off: PrimExpr, depth: int, axis: int) -> Type:
    require_integer(indices)
    if on.dtype != off.dtype:
        raise IRError(f"the dtypes of on_value and off_value differ: {on.dtype} and {off.dtype}")
    if (dims := indices.dims) is not None:
        axis = axis_of(axis, len(dims) + 1)
        dims = (*dims[:axis], dim(depth), *dims[axis:])
    return tensor(dims, on.dtype, indices.vdevice, rank_plus(indices, 1))


def _zeros(_: object, call: CallInfo) -> object:
    return np.zeros(call.shape, call.dtype)


def _ones(_: object, call: CallInfo) -> object:
    return np.ones(call.shape, call.dtype)


def _fill(_: object, value: Array, call: CallInfo) -> object:
    return np.broadcast_to(value, call.shape)


def _diagonal(*operands: int, call: CallInfo) -> object:
    rows, columns = call.shape
    return np.eye(rows, columns, operands[-1], bool)


def _count(start: float, end: float, step: float, call: CallInfo) -> object:
    """Like NumPy's, the step of an integer range is the distance between its first two elements."""
    count = call.shape[0] if step > 0 else ceil((end - start) / step)  # TVM's type overcounts
    if "float" not in call.dtype.name:
        start, step = int(start), int(start + step) - int(start)
    return start + step * np.arange(count)


def _hamming(size: int, periodic: bool, alpha: float, beta: float) -> object:
    if size == 1:
        return [1]
    return alpha - beta * np.cos(2 * np.pi * np.arange(size) / (size if periodic else size - 1))


def _mark_classes(indices: Array, on: float, off: float, depth: int, axis: int) -> object:
    return np.moveaxis(np.where(indices[..., None] == np.arange(depth), on, off), -1, axis)


row("zeros", "A tensor of zeros.", _filled, _zeros, shape=SHAPE, dtype=DTYPE)
row("ones", "A tensor of ones.", _filled, _ones, shape=SHAPE, dtype=DTYPE)
row("zeros_like", "Zeros, in the shape of a tensor.", retyped, _zeros, x=TENSOR, dtype=DTYPE())
row("ones_like", "Ones, in the shape of a tensor.", retyped, _ones, x=TENSOR, dtype=DTYPE())
row(
    "full",
    "A tensor that holds one value throughout.",
    _full,
    _fill,
    shape=SHAPE,
    fill_value=TENSOR,
    dtype=DTYPE(),
)
row(
    "full_like",
    "One value, in the shape of a tensor.",
    _full_like,
    _fill,
    x=TENSOR,
    fill_value=TENSOR,
    dtype=DTYPE(),
)
row(
    "eye",
    "An n by m matrix with ones on the k-th diagonal and zeros elsewhere.",
    _eye,
    _diagonal,
    n=SCALAR,
    m=SCALAR(like="n"),
    k=SCALAR(0),
    dtype=DTYPE("float32"),
)
row(
    "eye_like",
    "Ones on the k-th diagonal and zeros elsewhere, in the shape of a matrix.",
    _eye_like,
    _diagonal,
    x=TENSOR,
    k=SCALAR(0),
    dtype=DTYPE(),
)
row(
    "arange",
    "Evenly spaced numbers from start up to, but not including, end.",
    _arange,
    _count,
    start=SCALAR,
    end=SCALAR(),
    step=SCALAR(1),
    dtype=DTYPE(),
    finish=_finish_arange,
)
row(
    "hamming_window",
    "The window alpha - beta * cos(2 * pi * i / period).",
    _window,
    _hamming,
    window_size=SCALAR,
    periodic=SCALAR,
    alpha=SCALAR,
    beta=SCALAR,
    dtype=DTYPE,
)
_triangular = partial(row, x=TENSOR, k=SCALAR(0))
_triangular(
    "tril", "Zeroes what is above the k-th diagonal.", _triangle, lambda x, k: np.tril(x, k)
)
_triangular(
    "triu", "Zeroes what is below the k-th diagonal.", _triangle, lambda x, k: np.triu(x, k)
)
row(
    "one_hot",
    "A new axis that has on_value at each index and off_value elsewhere.",
    _one_hot,
    _mark_classes,
    indices=TENSOR,
    on_value=SCALAR,
    off_value=SCALAR,
    depth=COUNT,
    axis=INT(-1),
)
