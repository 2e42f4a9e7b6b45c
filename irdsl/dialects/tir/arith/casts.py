"""Constants, casts, and the dtype that two operands agree on."""

from __future__ import annotations

from math import isfinite

from irdsl.dialects.tir.nodes.prim import Broadcast, Call, Mul, Ramp
from irdsl.ir.dtype import DataType, as_dtype, data_type
from irdsl.ir.expr import Cast, FloatImm, IntImm, Op, PrimExpr, as_prim
from irdsl.ir.fields import IRError

Operand = PrimExpr | int | float


def const(value: int | float, dtype: str) -> PrimExpr:
    """A number as a constant of any dtype. A vector holds it in each lane."""
    found = data_type(dtype)
    if not found.is_scalar:
        return _spread(const(value, found.element), found)
    if found.is_integer or found.kind == "bool":
        if isinstance(value, float) and not isfinite(value):
            raise IRError(f"{value} does not fit in {dtype}")
        return IntImm(dtype, int(value))
    try:
        return FloatImm(dtype, float(value))
    except OverflowError:
        raise IRError(f"this number does not fit in {dtype}") from None


def cast(dtype: str, value: Operand) -> PrimExpr:
    """A value in another dtype. Constants, broadcasts and ramps are cast from within."""
    value, dtype = as_prim(value), as_dtype(dtype)
    if value.dtype == dtype:
        return value
    if isinstance(value, (IntImm, FloatImm)):
        return const(value.value, dtype)
    source, target = data_type(value.dtype), data_type(dtype)
    if source.kind == "void":
        raise IRError(f"a call that returns nothing cannot be cast to {dtype}")
    if source.is_scalar and not target.is_scalar:
        return _spread(cast(target.element, value), target)
    if source.shaped(target.element) != dtype:
        raise IRError(f"a cast keeps the lanes: cannot cast {value.dtype} to {dtype}")
    if isinstance(value, Broadcast):
        return Broadcast(cast(target.element, value.value), value.lanes)
    if isinstance(value, Ramp) and target.is_integer:
        base, stride = cast(target.element, value.base), cast(target.element, value.stride)
        return Ramp(base, stride, value.lanes)
    return Cast(dtype, value)


def match_dtypes(a: Operand, b: Operand) -> tuple[PrimExpr, PrimExpr]:
    """Both operands in one dtype: a scalar takes a vector's lanes, and the narrower is cast."""
    if type(b) is int and isinstance(a, PrimExpr) and a.dtype == "int64":
        return a, IntImm("int64", b)
    a, b = as_prim(a), as_prim(b)
    if a.dtype == b.dtype:
        return a, b
    left, right = data_type(a.dtype), data_type(b.dtype)
    element = _promoted(left, right)
    if left.is_scalar and not right.is_scalar:
        a = _spread(a, right)
    elif right.is_scalar and not left.is_scalar:
        b = _spread(b, left)
    elif (left.lanes, left.scalable) != (right.lanes, right.scalable):
        raise IRError(f"mismatched lanes: {left} and {right}")
    dtype = data_type(a.dtype).shaped(element)
    return cast(dtype, a), cast(dtype, b)


def _spread(scalar: PrimExpr, like: DataType) -> Broadcast:
    lanes: PrimExpr = IntImm("int32", like.lanes)
    if like.scalable:
        lanes = Mul(lanes, Call(lanes.ty, Op("tirx.vscale")))
    return Broadcast(scalar, lanes)


def _promoted(left: DataType, right: DataType) -> str:
    """The element type that wins. Between integers of one width, the unsigned one does."""
    if left.element == right.element:
        return left.element
    ours, theirs = _rank(left), _rank(right)
    if ours == theirs or not (ours and theirs):
        raise IRError(f"mismatched dtypes: {left} and {right}")
    return left.element if ours > theirs else right.element


def _rank(dtype: DataType) -> tuple[int, ...]:
    if dtype.is_float:
        small = "_" in dtype.element
        return (2 if small else 3 if dtype.kind == "bfloat" else 4, dtype.bits)
    if dtype.is_integer:
        return (1, dtype.bits, dtype.kind == "uint")
    return (0,) if dtype.kind == "bool" else ()
