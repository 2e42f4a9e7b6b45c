"""Python's operators, on compile-time values and on nodes."""

from __future__ import annotations

import operator
from collections.abc import Callable

from irdsl.ir.expr import PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.operators import OPERATORS, builder_for

from .context import Reader
from .limits import MAX_BITS, Refusal
from .values import Value

Binary = Callable[..., object]

NUMBERS = (int, float, bool)
PLAIN = {*NUMBERS, str, tuple, list, dict, range, type(None)}

BINARY: dict[str, Binary] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"//": operator.floordiv, "%": operator.mod, "**": operator.pow, "@": operator.matmul},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": operator.lshift, ">>": operator.rshift, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"and": lambda a, b: a and b, "or": lambda a, b: a or b},
}
IDENTITY: dict[str, Binary] = {
    "is": operator.is_,
    "is not": operator.is_not,
    "in": lambda a, b: a in b,
    "not in": lambda a, b: a not in b,
}
# For each sign, its name in OPERATORS and what it does to Python's values.
UNARY: dict[str, tuple[str, Callable[..., object]]] = {
    "-": ("-x", operator.neg),
    "+": ("+x", operator.pos),
    "~": ("~x", operator.invert),
    "not": ("not x", operator.not_),
}


def binary(reader: Reader, op: str, a: object, b: object) -> object:
    if op in IDENTITY:
        reader.spend(len(b) if isinstance(b, str | tuple | list | range) else 0)
        return IDENTITY[op](a, b)
    are_scalars = isinstance(a, PrimExpr) and (type(b) is int or isinstance(b, PrimExpr))
    if are_scalars and (build := OPERATORS[op][PrimExpr]):
        return build(a, b)
    if type(a) in PLAIN and type(b) in PLAIN:
        return _computed(reader, op, BINARY[op], a, b)
    for operand in (a, b):
        if isinstance(operand, Value) and (made := operand.operate(op, a, b)) is not NotImplemented:
            return made
    build = builder_for(op, a, b)
    return build(a, b) if build else reader.frame.operate(reader, op, a, b)


def unary(reader: Reader, op: str, value: object) -> object:
    name, compute = UNARY[op]
    if type(value) in NUMBERS or (op == "not" and type(value) in PLAIN):
        return compute(value)
    build = builder_for(name, value)
    return build(value) if build else reader.frame.operate(reader, op, value)


def _computed(reader: Reader, op: str, function: Binary, a: object, b: object) -> object:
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
        if isinstance(items, str | tuple | list):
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
