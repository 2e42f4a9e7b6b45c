"""What Python's operators build from scalar expressions."""

from __future__ import annotations

from irdsl.dialects import TIR
from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.fold import Binary, Operand
from irdsl.dialects.tir.intrinsics import is_known
from irdsl.dialects.tir.nodes import prim
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import FloatImm, IntImm, Op, PrimExpr, as_prim


def _unfolded(build: type[prim.Comparison]) -> Binary:
    """`==` and `!=` neither fold nor cast. Only a literal adapts, and a scalar spreads."""

    def compare(left: Operand, right: Operand) -> PrimExpr:
        a, b = _adapted(left, right), _adapted(right, left)
        return build(a, b) if a.dtype == b.dtype else build(_spread(a, b), _spread(b, a))

    return compare


def _ordering(build: type[prim.Comparison]) -> Binary:
    """As in TVM, `<` and the like behave as `==` does when a literal stands on their left."""
    folded, unfolded = fold.BUILDERS[build], _unfolded(build)
    return lambda a, b: unfolded(a, b) if isinstance(a, (int, float)) else folded(a, b)


def _adapted(value: Operand, other: Operand) -> PrimExpr:
    if not isinstance(value, (int, float)):
        return as_prim(value)
    like = data_type(as_prim(other).dtype)
    if like.is_float:
        return FloatImm(like.element, value)
    return as_prim(value) if isinstance(value, float) else IntImm(like.element, value)


def _spread(value: PrimExpr, other: PrimExpr) -> PrimExpr:
    lanes = data_type(other.dtype).lanes
    alone = data_type(value.dtype).is_scalar and lanes > 1
    return prim.Broadcast(value, IntImm("int32", lanes)) if alone else value


def _condition(value: Operand) -> PrimExpr:
    """The type of an unknown operator's call was only a guess, and here it must be a bool."""
    operand = as_prim(value)
    if isinstance(operand, prim.Call) and operand.dtype != "bool" and isinstance(operand.op, Op):
        is_guess = not is_known(operand.op.name) and data_type(operand.dtype).is_scalar
        return operand.replace(ty="bool") if is_guess else operand
    return operand


def _logical(build: type[prim.LogicalOp], on_vectors: Binary) -> Binary:
    def join(left: Operand, right: Operand) -> PrimExpr:
        a, b = _condition(left), _condition(right)
        scalars = data_type(a.dtype).is_scalar and data_type(b.dtype).is_scalar
        return build(a, b) if scalars else on_vectors(a, b)

    return join


TIR.operators(
    PrimExpr,
    {
        **{"+": fold.add, "-": fold.sub, "*": fold.mul, "/": fold.true_divide},
        **{"//": fold.floordiv, "%": fold.floormod, "min": fold.minimum, "max": fold.maximum},
        **{"&": fold.bitwise_and, "|": fold.bitwise_or, "^": fold.bitwise_xor},
        **{"<<": fold.shift_left, ">>": fold.shift_right},
        **{"==": _unfolded(prim.EQ), "!=": _unfolded(prim.NE)},
        **{"<": _ordering(prim.LT), "<=": _ordering(prim.LE)},
        **{">": _ordering(prim.GT), ">=": _ordering(prim.GE)},
        "and": _logical(prim.And, fold.bitwise_and),
        "or": _logical(prim.Or, fold.bitwise_or),
        **{"-x": fold.neg, "+x": as_prim, "~x": fold.bitwise_not, "if": fold.if_then_else},
        "not x": lambda a: prim.Not(_condition(a)),
    },
)
