"""Operators that work element by element, with broadcasting."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.relax.operators.operator import Parts, Spelling
from irdsl.dialects.relax.operators.parameters import DTYPE, SCALAR, TENSOR, operand
from irdsl.dialects.relax.operators.shapes import (
    ONE,
    UNKNOWN,
    Dims,
    broadcast,
    common_device,
    common_dtype,
    known_dims,
    require_dtype,
    require_float,
    same_shape,
    shared_device,
    shared_dtype,
    shared_rank,
    tensor,
    with_dtype,
)
from irdsl.dialects.relax.operators.sharding import broadcast_axes, same_axes
from irdsl.dialects.relax.operators.table import row
from irdsl.dialects.relax.operators.values import as_int, as_tensor
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, IntImm
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import PrimType, Type, prim_type


def _as_operand(value: object) -> object:
    """A bare integer waits for the other operand."""
    return as_int(value) if type(value) is int else as_tensor(value)


OPERAND = operand(_as_operand)


def _is_wide(value: object) -> bool:
    ty = getattr(value, "ty", None)
    return getattr(ty, "dtype", None) == "int64"


def _settle_integers(parts: Parts) -> None:
    """TVM reads a bare integer as an int32, but prints an int64 as one too."""
    given: list[Expr | int] = [*parts.args]
    for n, value in enumerate(given):
        if isinstance(value, int):
            wide = _is_wide(given[1 - n]) or not -(2**31) <= value < 2**31
            parts.args[n] = IntImm("int64" if wide else "int32", value)


def _keep_integers(call: Call, spelling: Spelling) -> Spelling:
    for n, value in enumerate(call.args):
        other = call.args[1 - n]
        stays = _is_wide(other) and not isinstance(other, IntImm)
        if isinstance(value, IntImm) and value.dtype == "int64" and not stays:
            spelling.args[n] = Spelling("prim_value", [value.value], {})
    return spelling


def unchanged(x: TensorType, *_: object, **__: object) -> Type:
    return x


def floating(x: TensorType, **_: object) -> Type:
    require_float(x)
    return x


def _test(x: TensorType) -> Type:
    return with_dtype(x, "bool")


def _arithmetic(x1: Expr, x2: Expr) -> Type:
    a, b = x1.ty, x2.ty
    if a is b and isinstance(a, TensorType):
        return a
    return _broadcast(a, b, common_dtype(_as_tensor(a).dtype, _as_tensor(b).dtype))


def _comparison(x1: Expr, x2: Expr) -> Type:
    return _broadcast(x1.ty, x2.ty, "bool")


def _broadcast(left: Type, right: Type, dtype: str | None) -> Type:
    if isinstance(left, PrimType) and isinstance(right, PrimType):
        return prim_type(dtype or left.dtype)
    a, b = _as_tensor(left), _as_tensor(right)
    device = common_device(a.vdevice, b.vdevice)
    one, other = known_dims(a), known_dims(b)
    dims = None if one is None or other is None else broadcast(one, other)
    if dims is None and a.shape is not None and a.shape is b.shape:
        return tensor(a.shape, dtype, device)
    return tensor(dims, dtype, device, _widest(a, b))


def _as_tensor(ty: Type) -> TensorType:
    """TVM broadcasts a scalar as a tensor of shape (1,)."""
    if isinstance(ty, TensorType):
        return ty
    if isinstance(ty, PrimType):
        return tensor((ONE,), ty.dtype)
    raise IRError(f"expected a tensor or a scalar, got {show(ty)}")


def _where(condition: TensorType, x1: TensorType, x2: TensorType) -> Type:
    require_dtype(condition.dtype, "the condition", "bool")
    dtype, device = common_dtype(x1.dtype, x2.dtype), shared_device(condition, x1, x2)
    shape: Dims | Expr | None = x1.shape if condition.shape is x1.shape is x2.shape else None
    if condition.dims is not None and x1.dims is not None and x2.dims is not None:
        values = broadcast(x1.dims, x2.dims)
        shape = None if values is None else broadcast(condition.dims, values)
    return tensor(shape, dtype, device, _widest(condition, x1, x2))


def _multiply_add(*xs: TensorType) -> Type:
    ndim, shape = shared_rank(*xs), xs[0].shape
    if not all(same_shape(shape, x.shape) for x in xs):
        if all(x.dims is not None for x in xs):
            raise IRError(f"the shapes differ: {', '.join(show(x.dims or ()) for x in xs)}")
        shape = None
    return tensor(shape, shared_dtype(*xs), shared_device(*xs), ndim)


def _widest(*tensors: TensorType) -> int:
    ranks = [x.ndim for x in tensors]
    return UNKNOWN if UNKNOWN in ranks else max(ranks)


row(
    "add subtract multiply divide floor_divide mod floor_mod power atan2 log_add_exp maximum"
    " minimum logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor left_shift"
    " right_shift",
    _arithmetic,
    finish=_settle_integers,
    respell=_keep_integers,
    shards=broadcast_axes,
    x1=OPERAND,
    x2=OPERAND,
)
row(
    "equal not_equal greater greater_equal less less_equal",
    _comparison,
    finish=_settle_integers,
    respell=_keep_integers,
    shards=broadcast_axes,
    x1=OPERAND,
    x2=OPERAND,
)
row(
    "abs bitwise_not ceil floor logical_not negative round sign square trunc",
    unchanged,
    shards=same_axes,
    x=TENSOR,
)
row(
    "acos acosh asin asinh atan atanh cos cosh erf exp log rsqrt sigmoid sin sinh sqrt tan tanh",
    floating,
    shards=same_axes,
    x=TENSOR,
)
row("isfinite isinf isnan", _test, shards=same_axes, x=TENSOR)
row("clip", unchanged, shards=same_axes, x=TENSOR, min=SCALAR, max=SCALAR)
row("astype", with_dtype, x=TENSOR, dtype=DTYPE)
row("wrap_param", with_dtype, data=TENSOR, dtype=DTYPE("float32"))
row("where", _where, condition=TENSOR, x1=TENSOR, x2=TENSOR)
row("ewise_fma", _multiply_add, x1=TENSOR, x2=TENSOR, x3=TENSOR)
row("builtin.stop_lift_params", unchanged, shards=same_axes, x=TENSOR)
