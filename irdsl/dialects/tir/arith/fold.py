"""TVM's operator functions: they match dtypes and fold constants, where constructors do not."""

from __future__ import annotations

import operator
from collections.abc import Callable
from math import copysign, inf
from struct import pack, unpack
from typing import TypeVar

from irdsl.dialects.tir.nodes import prim
from irdsl.ir.dtype import data_type, integer_range
from irdsl.ir.expr import FloatImm, IntImm, Op, PrimExpr, as_prim
from irdsl.ir.fields import IRError

from .casts import Operand as Operand
from .casts import cast as cast
from .casts import const as const
from .casts import match_dtypes as match_dtypes

Binary = Callable[[Operand, Operand], PrimExpr]
# A rule sees operands of one dtype, at least one of them constant. None means no folding.
Rule = Callable[[PrimExpr, PrimExpr], PrimExpr | None]
Arithmetic = Callable[..., float]  # on two integers it gives an integer
Number = TypeVar("Number", int, float)

INDEX_DTYPES = ("int32", "int64")
_CONSTANTS = frozenset((IntImm, FloatImm))


def _binary(build: type[prim.BinaryOp], rule: Rule) -> Binary:
    def apply(a: Operand, b: Operand) -> PrimExpr:
        if not (isinstance(a, PrimExpr) and isinstance(b, PrimExpr) and a.dtype == b.dtype):
            a, b = match_dtypes(a, b)
        # Beside a variable, only a constant of 0 or 1 folds.
        if type(a) in _CONSTANTS or (isinstance(b, (IntImm, FloatImm)) and b.value in (0, 1)):
            return rule(a, b) or build(a, b)
        return build(a, b)

    return apply


def _value(expr: PrimExpr) -> float | None:
    """The number that a constant holds, else None."""
    return expr.value if isinstance(expr, (IntImm, FloatImm)) else None


def _computed(function: Arithmetic, a: PrimExpr, b: PrimExpr) -> PrimExpr | None:
    """The result on two constants. Integers wrap around, and narrow floats are left alone."""
    if isinstance(a, IntImm) and isinstance(b, IntImm):
        result, values = int(function(a.value, b.value)), integer_range(a.dtype)
        if result not in values and a.dtype != "bool":
            result = (result - values.start) % (values.stop - values.start) + values.start
        return IntImm(a.dtype, result)
    if isinstance(a, FloatImm) and isinstance(b, FloatImm):
        if a.dtype == "float64":
            return FloatImm(a.dtype, function(a.value, b.value))
        if a.dtype == "float32":
            return FloatImm(a.dtype, _single(function(_single(a.value), _single(b.value))))
    return None


def _single(value: float) -> float:
    try:
        return float(unpack("<f", pack("<f", value))[0])
    except OverflowError:
        return copysign(inf, value)


def _sum(a: PrimExpr, b: PrimExpr) -> PrimExpr | None:
    x, y = _value(a), _value(b)
    if x is not None and y is not None and (result := _computed(operator.add, a, b)):
        return result
    return b if x == 0 else a if y == 0 else None


def _difference(a: PrimExpr, b: PrimExpr) -> PrimExpr | None:
    x, y = _value(a), _value(b)
    if x == 0 and y and a.dtype.startswith("uint"):
        raise IRError(f"0 - {y} does not fit in {a.dtype}")
    return _computed(operator.sub, a, b) or (a if y == 0 else None)


def _product(a: PrimExpr, b: PrimExpr) -> PrimExpr | None:
    x, y = _value(a), _value(b)
    if x is not None and y is not None and (result := _computed(operator.mul, a, b)):
        return result
    return b if x == 1 else a if x == 0 or y == 1 else b if y == 0 else None


def _quotient(function: Arithmetic) -> Rule:
    def rule(a: PrimExpr, b: PrimExpr) -> PrimExpr | None:
        x, y = _value(a), _divisor(b)
        if x is not None and y is not None and (result := _computed(function, a, b)):
            return result
        return a if x == 0 or y == 1 else None

    return rule


def _remainder(function: Callable[[int, int], int], unsigned: str) -> Rule:
    """Outside int32 and int64, only two constants fold, and only in the `unsigned` dtypes."""

    def rule(a: PrimExpr, b: PrimExpr) -> PrimExpr | None:
        x = _value(a)
        if a.dtype in INDEX_DTYPES:
            y = _divisor(b)
            return IntImm(a.dtype, 0) if x == 0 or y == 1 else _computed(function, a, b)
        if a.dtype.startswith(unsigned) and x is not None and _divisor(b):
            return _computed(function, a, b)
        return None

    return rule


def _divisor(b: PrimExpr) -> float | None:
    value = _value(b)
    if value == 0 or (b.dtype == "float32" and value and _single(value) == 0):
        raise IRError("division by zero")
    return value


def truncated(x: Number, y: Number) -> Number:
    """C's division, which rounds integers towards zero."""
    if isinstance(x, float):
        return x / y  # type: ignore[return-value, unused-ignore]
    return x // y if (x < 0) == (y < 0) else -(-x // y)


def truncated_remainder(x: int, y: int) -> int:
    return x - y * truncated(x, y)


def _extremum(build: type[prim.BinaryOp], choose: Arithmetic) -> Binary:
    def apply(a: Operand, b: Operand) -> PrimExpr:
        a, b = match_dtypes(a, b)
        if type(a) in _CONSTANTS and type(b) in _CONSTANTS:
            return const(choose(_value(a), _value(b)), a.dtype)
        return a if a is b else build(a, b)

    return apply


def _comparison(build: type[prim.BinaryOp], holds: Callable[..., bool]) -> Binary:
    def rule(a: PrimExpr, b: PrimExpr) -> PrimExpr | None:
        return IntImm("bool", holds(_value(a), _value(b))) if type(a) is type(b) else None

    return _binary(build, rule)


def _require(kinds: tuple[str, ...], symbol: str, *operands: Operand) -> None:
    for operand in operands:
        if type(operand) is int or (dtype := as_prim(operand).dtype) in INDEX_DTYPES:
            continue
        if data_type(dtype).kind not in kinds:
            raise IRError(f"{symbol} takes integers, not {dtype}")


def _on_integers(symbol: str, function: Binary) -> Binary:
    def apply(a: Operand, b: Operand) -> PrimExpr:
        dtype = a.dtype if isinstance(a, PrimExpr) else None
        is_literal = type(b) is int or (type(b) is IntImm and b.dtype == dtype)
        if not (dtype in INDEX_DTYPES and is_literal):
            _require(("int", "uint"), symbol, a, b)
        return function(a, b)

    return apply


def _bits(build: type[prim.BinaryOp], symbol: str, function: Callable[[int, int], int]) -> Binary:
    shift = symbol in ("<<", ">>")

    def apply(a: Operand, b: Operand) -> PrimExpr:
        _require(("int", "uint") if shift else ("int", "uint", "bool"), symbol, a, b)
        if type(a) is int:  # unlike in arithmetic, a literal takes the other operand's dtype
            a = const(a, as_prim(b).dtype)
        elif type(b) is int:
            b = const(b, as_prim(a).dtype)
        a, b = match_dtypes(a, b)
        if isinstance(b, IntImm) and b.dtype in INDEX_DTYPES:
            if shift and not 0 <= b.value < data_type(b.dtype).bits:
                raise IRError(f"cannot shift an {b.dtype} by {b.value} bits")
            if isinstance(a, IntImm):
                if a.dtype == "int64":
                    return _computed(function, a, b) or build(a, b)
                return IntImm(a.dtype, function(a.value, b.value))
            if shift and b.value == 0:
                return a
        return build(a, b)

    return apply


def _logical(build: type[prim.BinaryOp], word: str, decisive: int) -> Binary:
    def apply(a: Operand, b: Operand) -> PrimExpr:
        a, b = as_prim(a), as_prim(b)
        prim.require_boolean(a, f"an operand of `{word}`")
        prim.require_boolean(b, f"an operand of `{word}`")
        if isinstance(a, IntImm):
            return a if a.value == decisive else b
        if isinstance(b, IntImm):
            return b if b.value == decisive else a
        return build(a, b)

    return apply


add = _binary(prim.Add, _sum)
sub = _binary(prim.Sub, _difference)
mul = _binary(prim.Mul, _product)
div = _binary(prim.Div, _quotient(truncated))
truncdiv = _on_integers("truncdiv", div)
truncmod = _binary(prim.Mod, _remainder(truncated_remainder, "uint64"))
floordiv = _on_integers("//", _binary(prim.FloorDiv, _quotient(operator.floordiv)))
floormod = _on_integers("%", _binary(prim.FloorMod, _remainder(operator.mod, "uint")))
minimum = _extremum(prim.Min, min)
maximum = _extremum(prim.Max, max)
_equal = _comparison(prim.EQ, operator.eq)
ne = _comparison(prim.NE, operator.ne)
lt = _comparison(prim.LT, operator.lt)
le = _comparison(prim.LE, operator.le)
gt = _comparison(prim.GT, operator.gt)
ge = _comparison(prim.GE, operator.ge)
logical_and = _logical(prim.And, "and", decisive=0)
logical_or = _logical(prim.Or, "or", decisive=1)
bitwise_and = _bits(prim.BitwiseAnd, "&", operator.and_)
bitwise_or = _bits(prim.BitwiseOr, "|", operator.or_)
bitwise_xor = _bits(prim.BitwiseXor, "^", operator.xor)
shift_left = _bits(prim.LShift, "<<", operator.lshift)
shift_right = _bits(prim.RShift, ">>", operator.rshift)


def eq(a: Operand, b: Operand) -> PrimExpr:
    if prim.is_call(a, "tirx.vscale") and prim.is_call(b, "tirx.vscale"):
        return IntImm("bool", True)
    return _equal(a, b)


def true_divide(a: Operand, b: Operand) -> PrimExpr:
    """Python's `/`, which does not say how integers would round."""
    a, b = as_prim(a), as_prim(b)
    if a.dtype.startswith("int") and b.dtype.startswith("int"):
        raise IRError("`/` is ambiguous for integers; use `//` or T.truncdiv")
    return div(a, b)


def ceildiv(a: Operand, b: Operand) -> PrimExpr:
    _require(("int", "uint"), "ceildiv", a, b)
    a, b = match_dtypes(a, b)
    return floordiv(sub(add(a, b), const(1, a.dtype)), b)


def neg(a: Operand) -> PrimExpr:
    """Python's `-a`, which TVM reads as `a * -1`."""
    a = as_prim(a)
    return mul(a, const(-1, a.dtype))


def logical_not(a: Operand) -> PrimExpr:
    a = as_prim(a)
    prim.require_boolean(a, "the operand of `not`")
    return IntImm("bool", not a.value) if isinstance(a, IntImm) else prim.Not(a)


def bitwise_not(a: Operand) -> PrimExpr:
    _require(("int", "uint", "bool"), "~", a)
    return prim.BitwiseNot(as_prim(a))


def if_then_else(condition: Operand, true_value: Operand, false_value: Operand) -> PrimExpr:
    condition = as_prim(condition)
    prim.require_boolean(condition, "the condition of if_then_else")
    chosen, other = match_dtypes(true_value, false_value)
    if isinstance(condition, IntImm):
        return chosen if condition.value else other
    return prim.Call(chosen.ty, Op("tirx.if_then_else"), (condition, chosen, other))


# The function that builds each class of node, for whoever rebuilds one from new operands.
BUILDERS: dict[type[PrimExpr], Binary] = {
    **{prim.Add: add, prim.Sub: sub, prim.Mul: mul, prim.Div: div, prim.Mod: truncmod},
    **{prim.FloorDiv: floordiv, prim.FloorMod: floormod, prim.Min: minimum, prim.Max: maximum},
    **{prim.EQ: eq, prim.NE: ne, prim.LT: lt, prim.LE: le, prim.GT: gt, prim.GE: ge},
    **{prim.And: logical_and, prim.Or: logical_or},
    **{prim.BitwiseAnd: bitwise_and, prim.BitwiseOr: bitwise_or, prim.BitwiseXor: bitwise_xor},
    **{prim.LShift: shift_left, prim.RShift: shift_right},
}
