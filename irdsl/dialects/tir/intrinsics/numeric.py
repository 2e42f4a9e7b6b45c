"""Mathematical functions, and the constants that they fold."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import reduce

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes.prim import Call, Select
from irdsl.ir.dtype import LARGEST_FLOAT, DataType, data_type, integer_range
from irdsl.ir.expr import Expr, FloatImm, IntImm, PrimExpr, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.types import PrimType

from .intrinsic import PURE, Function, Intrinsic, Retypable, call_of, to_type
from .meanings import calls, elementwise, numbers, vectors

# Each function, with NumPy's name for it or a definition in NumPy's terms.
UNARY: dict[str, str | Callable[..., object]] = {
    **{name: name for name in ("cosh", "sinh", "tanh", "sqrt", "exp", "exp2")},
    **{name: name for name in ("log", "log1p", "log2", "log10")},
    **{name: f"arc{name[1:]}" for name in ("acos", "acosh", "asin", "asinh", "atan", "atanh")},
    "erf": numbers.erf,
    "exp10": lambda np, x: np.power(10.0, x),
    "popcount": numbers.popcount,
    "rsqrt": lambda np, x: 1 / np.sqrt(x),
    "sigmoid": lambda np, x: 1 / (1 + np.exp(-x)),
}
BINARY: dict[str, str | Callable[..., object]] = {
    **{name: name for name in ("copysign", "hypot")},
    "atan2": "arctan2",
    "ldexp": lambda np, x, n: np.ldexp(x, n.astype(np.int32)),
}
# How each folds a constant, and NumPy's name for it. Halves go to the even neighbour.
ROUNDINGS: dict[str, tuple[Callable[[float], int], str]] = {
    "floor": (math.floor, "floor"),
    "ceil": (math.ceil, "ceil"),
    "trunc": (math.trunc, "trunc"),
    "round": (round, "rint"),
    "nearbyint": (round, "rint"),
}
LARGEST = LARGEST_FLOAT | {"float64": sys.float_info.max, "bfloat16": LARGEST_FLOAT["float32"]}


def _require_float(x: PrimExpr) -> DataType:
    if not (dtype := data_type(x.dtype)).is_float:
        raise IRError(f"expected a float, not {x.dtype}")
    return dtype


def _not_on_floats(call: Call) -> str | None:
    return None if data_type(call.dtype).is_float else f"expected a float, not {call.dtype}"


def _power(x: fold.Operand, y: fold.Operand) -> Call:
    base, exponent = fold.match_dtypes(x, y)
    return call_of(base.ty, "pow", base, exponent)


def _rounding(name: str, function: Callable[[float], int], in_numpy: str) -> Intrinsic:
    def build(value: object) -> PrimExpr:
        x = as_prim(value)
        if isinstance(x, FloatImm):
            rounded = function(x.value) if math.isfinite(x.value) else x.value
            return FloatImm(x.dtype, math.copysign(rounded, x.value))
        return x if data_type(x.dtype).kind in ("int", "uint", "bool") else call_of(x.ty, name, x)

    return Intrinsic(name, "x", 0, PURE, build=build, meaning=elementwise(in_numpy))


def _absolute(value: object) -> PrimExpr:
    x = as_prim(value)
    kind = data_type(x.dtype).kind
    if isinstance(x, IntImm | FloatImm):
        return fold.const(abs(x.value), x.dtype)
    if kind == "int":
        zero = fold.const(0, x.dtype)
        return Select(fold.ge(x, zero), x, fold.sub(zero, x))
    if kind == "uint":
        return x
    _require_float(x)
    return call_of(x.ty, "fabs", x)


def _is_nan(value: object) -> PrimExpr:
    x = as_prim(value)
    dtype = data_type(x.dtype)
    if dtype.is_integer or isinstance(x, FloatImm):
        return fold.const(isinstance(x, FloatImm) and math.isnan(x.value), dtype.shaped("bool"))
    if _require_float(x).element == "float16":
        x = fold.cast(dtype.shaped("float32"), x)
    return call_of(dtype.shaped("bool"), "isnan", x)


def _is_infinite(value: object) -> PrimExpr:
    x = as_prim(value)
    if data_type(x.dtype).is_integer:
        return _is_nan(x)
    return fold.logical_and(fold.eq(_absolute(x), _infinity(x.dtype)), fold.logical_not(_is_nan(x)))


def _is_finite(x: object) -> PrimExpr:
    return fold.logical_and(fold.logical_not(_is_infinite(x)), fold.logical_not(_is_nan(x)))


def _infinity(dtype: str) -> PrimExpr:
    return FloatImm(dtype, math.inf)


def _limits(name: object) -> tuple[PrimExpr, PrimExpr]:
    dtype = getattr(to_type(name), "dtype", "handle")
    if dtype in LARGEST:
        unsigned = dtype.endswith(("fnuz", "fnu"))  # as TVM has it
        least = 0.0 if unsigned else -LARGEST[dtype]
        return FloatImm(dtype, least), FloatImm(dtype, LARGEST[dtype])
    if not data_type(dtype).is_integer:
        raise IRError(f"{dtype} has no limits")
    return IntImm(dtype, integer_range(dtype)[0]), IntImm(dtype, integer_range(dtype)[-1])


def _likely(value: object) -> PrimExpr:
    condition = as_prim(value)
    return (
        condition if isinstance(condition, IntImm) else call_of(condition.ty, "likely", condition)
    )


def _reinterpret(dtype: object, value: object) -> Expr:
    ty, x = to_type(dtype), as_prim(value)
    unchanged = isinstance(ty, PrimType) and ty.dtype == x.dtype
    return x if unchanged else call_of(ty, "reinterpret", x)


def _other_size(call: Call) -> str | None:
    if getattr(call.ty, "storage_scope", None) == "tmem":  # its addresses have 32 bits
        return None
    source, target = data_type(call.args[0].dtype or "void"), data_type(call.dtype)
    sizes = [it.bits * it.lanes for it in (source, target)]
    if "float4_e2m1fn" in (source.element, target.element):
        sizes = [(size + 7) // 8 for size in sizes]
    kinds = {source.kind, target.kind}
    if "handle" in kinds and not kinds <= {"handle", "int", "uint"}:
        return "only an integer and a pointer can be taken for each other"
    if sizes[0] != sizes[1] and not (source.scalable or target.scalable):
        return f"{source} and {target} differ in size"
    return None


ROWS = [
    *(Intrinsic(name, "x", 0, PURE, meaning=elementwise(it)) for name, it in UNARY.items()),
    *(Intrinsic(name, "x1, x2", 0, PURE, meaning=elementwise(it)) for name, it in BINARY.items()),
    Intrinsic("nextafter", "x1, x2", 0, PURE, meaning=numbers.next_after),
    *(
        Intrinsic(name, "x", 0, PURE, fault=_not_on_floats, meaning=elementwise(name))
        for name in ("sin", "cos", "tan")
    ),
    *(_rounding(name, *it) for name, it in ROUNDINGS.items()),
    Intrinsic(
        "pow", "x, y", 0, PURE, build=_power, fault=_not_on_floats, meaning=elementwise("power")
    ),
    Intrinsic("fmod", "x, y", 0, PURE, meaning=elementwise("fmod")),
    Intrinsic("fma", "x, y, z", 0, PURE, meaning=elementwise(numbers.multiply_add)),
    Intrinsic("clz", "x", "int32", PURE, meaning=numbers.leading_zeros),
    Intrinsic("fabs", "x", 0, PURE, build=_absolute, meaning=elementwise("abs")),
    Intrinsic("isnan", "x", "bool", PURE, build=_is_nan, meaning=elementwise("isnan")),
    Intrinsic("likely", "cond", 0, PURE, build=_likely, meaning=calls.first_operand),
    Intrinsic(
        "if_then_else", "cond, t, f", 1, PURE, build=fold.if_then_else, meaning=numbers.if_then_else
    ),
    Intrinsic(
        "reinterpret",
        "dtype, value",
        None,
        PURE,
        build=_reinterpret,
        fault=_other_size,
        meaning=numbers.reinterpret,
    ),
    Intrinsic(
        "q_multiply_shift",
        "x, y, q, s",
        "int32",
        PURE,
        meaning=elementwise(numbers.q_multiply_shift),
    ),
    Intrinsic(
        "q_multiply_shift_per_axis",
        "x, y, ls, rs, q, is_lshift_required, is_rshift_required",
        "int32",
        PURE,
        meaning=elementwise(numbers.q_multiply_shift_per_axis),
    ),
    Retypable("dp4a", "vec1, vec2, acc=0", "int32", PURE, meaning=vectors.dot_product),
    Function("abs", "x", _absolute),
    Function("isinf", "x", _is_infinite),
    Function("isfinite", "x", _is_finite),
    Function("infinity", "dtype", _infinity),
    Function("min_value", "dtype", lambda dtype: _limits(dtype)[0]),
    Function("max_value", "dtype", lambda dtype: _limits(dtype)[1]),
    Function("floordiv", "a, b", fold.floordiv),
    Function("floormod", "a, b", fold.floormod),
    Function("truncdiv", "a, b", fold.truncdiv),
    Function("truncmod", "a, b", fold.truncmod),
    Function("ceildiv", "lhs, rhs", fold.ceildiv),
    Function("div", "a, b", fold.div),
    Function("indexdiv", "a, b", fold.floordiv),
    Function("indexmod", "a, b", fold.floormod),
    Function("all", "first, *args", lambda *args: reduce(fold.logical_and, map(as_prim, args))),
    Function("any", "first, *args", lambda *args: reduce(fold.logical_or, map(as_prim, args))),
    Function("bitwise_not", "x", fold.bitwise_not),
    Function("bitwise_and", "x, y", fold.bitwise_and),
    Function("bitwise_or", "x, y", fold.bitwise_or),
    Function("bitwise_xor", "x, y", fold.bitwise_xor),
    Function("shift_left", "x, y", fold.shift_left),
    Function("shift_right", "x, y", fold.shift_right),
]
