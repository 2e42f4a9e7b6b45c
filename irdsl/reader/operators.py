"""Python's operators, on compile-time values and on scalar expressions."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.operators import _logical, _unfolded
from irdsl.dialects.tir.nodes import prim
from irdsl.ir.expr import Expr, PrimExpr, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.types import scalar_dtype

from .context import Frame, Reader
from .limits import MAX_BITS, Refusal

Binary = Callable[[Any, Any], Any]

NUMBERS = (int, float, bool)
SEQUENCES = (str, tuple, list)
PLAIN = {*NUMBERS, *SEQUENCES, dict, range, type(None)}


# For each operator, what it does to scalar expressions and what to Python's values.
BINARY: dict[str, tuple[Binary | None, Binary]] = {
    "+": (fold.add, operator.add),
    "-": (fold.sub, operator.sub),
    "*": (fold.mul, operator.mul),
    "/": (fold.true_divide, operator.truediv),
    "//": (fold.floordiv, operator.floordiv),
    "%": (fold.floormod, operator.mod),
    "**": (None, operator.pow),
    "@": (None, operator.matmul),
    "&": (fold.bitwise_and, operator.and_),
    "|": (fold.bitwise_or, operator.or_),
    "^": (fold.bitwise_xor, operator.xor),
    "<<": (fold.shift_left, operator.lshift),
    ">>": (fold.shift_right, operator.rshift),
    "==": (_unfolded(prim.EQ), operator.eq),
    "!=": (_unfolded(prim.NE), operator.ne),
    "<": (fold.lt, operator.lt),
    "<=": (fold.le, operator.le),
    ">": (fold.gt, operator.gt),
    ">=": (fold.ge, operator.ge),
    "and": (_logical(prim.And, fold.bitwise_and), lambda a, b: a and b),
    "or": (_logical(prim.Or, fold.bitwise_or), lambda a, b: a or b),
}
IDENTITY: dict[str, Binary] = {
    "is": operator.is_,
    "is not": operator.is_not,
    "in": lambda a, b: a in b,
    "not in": lambda a, b: a not in b,
}
UNARY: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "-": (fold.neg, operator.neg),
    "+": (as_prim, operator.pos),
    "~": (fold.bitwise_not, operator.invert),
    "not": (lambda a: prim.Not(as_prim(a)), operator.not_),
}


def binary(reader: Reader, op: str, a: Any, b: Any) -> Any:
    """A value of some other class can answer with an `operate(op, a, b)` method."""
    if op in IDENTITY:
        reader.spend(len(b) if type(b) in (*SEQUENCES, range) else 0)
        return IDENTITY[op](a, b)
    symbolic, plain = BINARY[op]
    if symbolic and isinstance(a, PrimExpr) and isinstance(b, PrimExpr):
        return symbolic(a, b)
    if type(a) in PLAIN and type(b) in PLAIN:
        return _computed(reader, op, plain, a, b)
    if symbolic and _is_scalar(a) and _is_scalar(b):
        return symbolic(a, b)
    for operand in (a, b):
        if hasattr(operand, "operate") and not isinstance(operand, Frame):
            return operand.operate(op, a, b)
    return reader.frame.operate(reader, op, a, b)


def unary(reader: Reader, op: str, value: Any) -> Any:
    symbolic, plain = UNARY[op]
    if type(value) in NUMBERS or (op == "not" and type(value) in PLAIN):
        return plain(value)
    return symbolic(value) if _is_scalar(value) else reader.frame.operate(reader, op, value)


def _is_scalar(value: object) -> bool:
    if type(value) in NUMBERS or isinstance(value, PrimExpr) or hasattr(value, "as_operand"):
        return True
    return isinstance(value, Expr) and scalar_dtype(value.ty) is not None


def _computed(reader: Reader, op: str, function: Binary, a: Any, b: Any) -> Any:
    """Python's own result, refused beforehand where it would be huge."""
    if isinstance(a, int) and isinstance(b, int):
        growth = {"**": (abs(a).bit_length() - 1) * b, "<<": b * (a != 0)}.get(op, 0)
        result = None if growth > MAX_BITS else function(a, b)
        if result is None or (isinstance(result, int) and result.bit_length() > MAX_BITS):
            raise Refusal(f"this number is too large (over {MAX_BITS} bits)")
        return result
    if op == "%" and isinstance(a, str):
        raise IRError("use an f-string to format text")
    for items, other in ((a, b), (b, a)):
        if type(items) in SEQUENCES:
            repeated = max(other, 0) if op == "*" and isinstance(other, int) else 1
            reader.spend(len(items) * repeated)
            reader.weigh(items, repeated)
    try:
        result = function(a, b)
    except TypeError:
        return reader.frame.operate(reader, op, a, b)
    if isinstance(result, complex):
        raise IRError("this number is not real")
    return result
