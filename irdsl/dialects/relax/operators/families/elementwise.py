"""Operators that work element by element, with broadcasting. Activations are among them."""

from __future__ import annotations

from functools import partial
from math import pi

from irdsl.dialects.relax.nodes import Call
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, IntImm
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import PrimType, Type, prim_type

from ..meaning import (
    ALIAS,
    Array,
    Meaning,
    arrays,
    divide,
    holds_floats,
    identity,
    nonzero,
    np,
    require_all,
    widened,
)
from ..operator import Parts, Rule, Spelling, abbreviation
from ..parameters import DTYPE, FLOAT, SCALAR, TENSOR, operand
from ..shapes import (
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
from ..sharding import broadcast_axes, same_axes
from ..table import build, row
from ..values import as_int, as_tensor


def _as_operand(value: object) -> object:
    """A bare integer waits for the other operand."""
    return as_int(value) if type(value) is int else as_tensor(value)


OPERAND = operand(_as_operand)


def _is_int64(value: object) -> bool:
    ty = value.ty if isinstance(value, Expr) else None
    return isinstance(ty, TensorType | PrimType) and ty.dtype == "int64"


def _type_bare_integers(parts: Parts) -> None:
    """TVM reads a bare integer as an int32, but prints an int64 as one too."""
    given: list[Expr | int] = [*parts.args]
    for n, value in enumerate(given):
        if isinstance(value, int):
            wide = _is_int64(given[1 - n]) or not -(2**31) <= value < 2**31
            parts.args[n] = IntImm("int64" if wide else "int32", value)


def _keep_integers(call: Call, spelling: Spelling) -> Spelling:
    for n, value in enumerate(call.args):
        other = call.args[1 - n]
        stays = _is_int64(other) and not isinstance(other, IntImm)
        if isinstance(value, IntImm) and value.dtype == "int64" and not stays:
            spelling.args[n] = Spelling("prim_value", [value.value], {})
    return spelling


def unchanged(x: TensorType, *_: object, **__: object) -> Type:
    return x


def retyped(x: TensorType, *_: object, dtype: str | None, **__: object) -> Type:
    """With no dtype given, the tensor keeps its own."""
    return with_dtype(x, dtype or x.dtype)


def _floating(x: TensorType, **_: object) -> Type:
    require_float(x)
    return x


def _boolean(x: TensorType) -> Type:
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
    dims = broadcast(known_dims(a), known_dims(b))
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
        shape = broadcast(condition.dims, broadcast(x1.dims, x2.dims))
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


def _floor_divide(a: Array, b: Array) -> object:
    return np.floor(a / b) if holds_floats(a) else a // nonzero(b)


def _floor_mod(a: Array, b: Array) -> object:
    return a - np.floor(a / b) * b if holds_floats(a) else a % nonzero(b)


def _mod(a: Array, b: Array) -> object:
    return np.fmod(a, b if holds_floats(a) else nonzero(b))


def _maximum(a: Array, b: Array | float) -> Array:
    """Where either is NaN, TVM's CPU code gives `b`."""
    return np.where(a > b, a, b)


def _minimum(a: Array, b: Array | float) -> Array:
    return np.where(a < b, a, b)


def _shift(a: Array, count: Array) -> Array:
    problem = f"{a.dtype} cannot be shifted by {{}} bits"
    require_all((count >= 0) & (count < 8 * a.itemsize), count, problem, "bad-shift")
    return count


def _clip(x: Array, low: float, high: float) -> object:
    bounds = np.asarray([low, high]).astype(x.dtype)
    return _maximum(_minimum(x, bounds[1]), bounds[0])


def _sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-widened(x))))


def _gelu(x: Array) -> object:
    return x * (0.5 + 0.5 * arrays.erf(widened(x) * 0.5**0.5))


def _gelu_tanh(x: Array) -> object:
    x = widened(x)
    return 0.5 * x * (1 + np.tanh((2 / pi) ** 0.5 * x * (1 + 0.044715 * x * x)))


def _selu(x: Array) -> object:
    return 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(widened(x)))


def leaky_relu(x: Array, alpha: Array | float) -> object:
    return np.where(x > 0, x, x * alpha)


def _softplus(x: Array, beta: float, threshold: float) -> object:
    return np.where(beta * x > threshold, x, np.log1p(np.exp(beta * widened(x))) / beta)


def _rounding(function: str) -> Meaning:
    """Integers stay as they are, since a detour through floats would lose digits."""
    return lambda x: getattr(np, function)(x) if holds_floats(x) else x


def _binary(name: str, summary: str, meaning: Meaning, rule: Rule = _arithmetic) -> None:
    row(
        name,
        f"{summary}, with broadcasting.",
        rule,
        lambda a, b: meaning(np.asarray(a), np.asarray(b)),
        finish=_type_bare_integers,
        respell=_keep_integers,
        shards=broadcast_axes,
        x1=OPERAND,
        x2=OPERAND,
    )


def _unary(name: str, summary: str, meaning: Meaning, rule: Rule = _floating) -> None:
    row(name, f"{summary} of each element.", rule, meaning, shards=same_axes, x=TENSOR)


_binary("add", "The sum", lambda a, b: a + b)
_binary("subtract", "The difference", lambda a, b: a - b)
_binary("multiply", "The product of each pair of elements", lambda a, b: a * b)
_binary("divide", "The quotient, which for integers is rounded toward zero", divide)
_binary("floor_divide", "The quotient rounded down", _floor_divide)
_binary("mod", "The remainder that has the sign of x1", _mod)
_binary("floor_mod", "The remainder that has the sign of x2", _floor_mod)
_binary("power", "x1 to the power x2", lambda a, b: np.power(a, b))
_binary("atan2", "The angle of the point (x2, x1)", lambda a, b: np.arctan2(a, b))
_binary("log_add_exp", "log(exp(x1) + exp(x2))", lambda a, b: np.logaddexp(a, b))
_binary("maximum", "The larger of each pair of elements", _maximum)
_binary("minimum", "The smaller of each pair of elements", _minimum)
_binary("logical_and", "Whether both are true", lambda a, b: np.logical_and(a, b))
_binary("logical_or", "Whether either is true", lambda a, b: np.logical_or(a, b))
_binary("logical_xor", "Whether exactly one is true", lambda a, b: a ^ b)
_binary("bitwise_and", "The bits that are set in both", lambda a, b: a & b)
_binary("bitwise_or", "The bits that are set in either", lambda a, b: a | b)
_binary("bitwise_xor", "The bits that are set in exactly one", lambda a, b: a ^ b)
_binary("left_shift", "x1 shifted left by x2 bits", lambda a, b: a << _shift(a, b))
_binary("right_shift", "x1 shifted right by x2 bits", lambda a, b: a >> _shift(a, b))
_binary("equal", "Whether x1 == x2", lambda a, b: a == b, _comparison)
_binary("not_equal", "Whether x1 < x2 or x1 > x2", lambda a, b: (a < b) | (a > b), _comparison)
_binary("greater", "Whether x1 > x2", lambda a, b: a > b, _comparison)
_binary("greater_equal", "Whether x1 >= x2", lambda a, b: a >= b, _comparison)
_binary("less", "Whether x1 < x2", lambda a, b: a < b, _comparison)
_binary("less_equal", "Whether x1 <= x2", lambda a, b: a <= b, _comparison)

_unary("abs", "The absolute value", abs, unchanged)
_unary("negative", "The negative", lambda x: -x, unchanged)
_unary("square", "The square", lambda x: x * x, unchanged)
_unary("sign", "The sign (-1, 0 or 1)", lambda x: (x > 0) * 1 - (x < 0), unchanged)
_unary("bitwise_not", "The inverted bits", lambda x: ~x, unchanged)
_unary("logical_not", "The logical opposite", lambda x: x == 0, unchanged)
_unary("ceil", "The ceiling", _rounding("ceil"), unchanged)
_unary("floor", "The floor", _rounding("floor"), unchanged)
_unary("trunc", "The integer part", _rounding("trunc"), unchanged)
_unary("round", "The nearest integer (even, in a tie)", _rounding("rint"), unchanged)
_unary("acos", "The inverse cosine", lambda x: np.arccos(x))
_unary("acosh", "The inverse hyperbolic cosine", lambda x: np.arccosh(x))
_unary("asin", "The inverse sine", lambda x: np.arcsin(x))
_unary("asinh", "The inverse hyperbolic sine", lambda x: np.arcsinh(x))
_unary("atan", "The inverse tangent", lambda x: np.arctan(x))
_unary("atanh", "The inverse hyperbolic tangent", lambda x: np.arctanh(x))
_unary("cos", "The cosine", lambda x: np.cos(x))
_unary("cosh", "The hyperbolic cosine", lambda x: np.cosh(x))
_unary("erf", "The error function", lambda x: arrays.erf(x))
_unary("exp", "The exponential", lambda x: np.exp(x))
_unary("log", "The natural logarithm", lambda x: np.log(x))
_unary("rsqrt", "The reciprocal square root", lambda x: 1 / np.sqrt(x))
_unary("sigmoid", "The logistic function 1 / (1 + exp(-x))", _sigmoid)
_unary("sin", "The sine", lambda x: np.sin(x))
_unary("sinh", "The hyperbolic sine", lambda x: np.sinh(x))
_unary("sqrt", "The square root", lambda x: np.sqrt(x))
_unary("tan", "The tangent", lambda x: np.tan(x))
_unary("tanh", "The hyperbolic tangent", lambda x: np.tanh(x))

_predicate = partial(row, shards=same_axes, x=TENSOR)
_predicate("isfinite", "Whether each element is finite.", _boolean, lambda x: np.isfinite(x))
_predicate("isinf", "Whether each element is infinite.", _boolean, lambda x: np.isinf(x))
_predicate("isnan", "Whether each element is NaN.", _boolean, lambda x: np.isnan(x))

_activation = partial(row, shards=same_axes, data=TENSOR)
_activation("nn.relu", "max(x, 0).", unchanged, lambda x: _maximum(x, np.zeros((), x.dtype)))
row(
    "nn.relu6",
    "Short for R.clip(data, 0, 6).",
    abbreviation,
    None,
    data=TENSOR,
    finish=lambda p: p.become(build("clip", *p.args, 0, 6)),
)
_activation("nn.gelu", "x times the standard normal distribution function at x.", _floating, _gelu)
_activation("nn.gelu_tanh", "GELU, approximated with tanh.", _floating, _gelu_tanh)
_activation("nn.selu", "The scaled exponential linear unit.", _floating, _selu)
_activation("nn.silu", "x * sigmoid(x).", _floating, lambda x: x * _sigmoid(x))
_activation(
    "nn.leakyrelu",
    "x if it is positive, and else alpha * x.",
    _floating,
    leaky_relu,
    alpha=FLOAT(0.01),
)
_activation(
    "nn.softplus",
    "log(1 + exp(beta * x)) / beta, or x where beta * x is above the threshold.",
    _floating,
    _softplus,
    beta=FLOAT(1.0),
    threshold=FLOAT(20.0),
)

row(
    "clip",
    "Each element, limited to the range from min to max.",
    unchanged,
    _clip,
    shards=same_axes,
    x=TENSOR,
    min=SCALAR,
    max=SCALAR,
)
row("astype", "Converts to another dtype.", with_dtype, identity, x=TENSOR, dtype=DTYPE)
row(
    "wrap_param",
    "Converts a parameter to another dtype.",
    with_dtype,
    identity,
    data=TENSOR,
    dtype=DTYPE("float32"),
)
row(
    "where",
    "x1 where the condition holds and x2 elsewhere, with broadcasting.",
    _where,
    lambda condition, a, b: np.where(condition, a, b),
    condition=TENSOR,
    x1=TENSOR,
    x2=TENSOR,
)
row(
    "ewise_fma",
    "x1 * x2 + x3, for tensors of one shape.",
    _multiply_add,
    lambda a, b, c: a * b + c,
    x1=TENSOR,
    x2=TENSOR,
    x3=TENSOR,
)
row(
    "builtin.stop_lift_params",
    "The tensor itself. Its uses are not lifted into the transform of the parameters.",
    unchanged,
    ALIAS,
    shards=same_axes,
    x=TENSOR,
)
