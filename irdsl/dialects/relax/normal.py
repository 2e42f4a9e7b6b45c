"""Relax's normal form, in which every operand is a leaf or a tuple of leaves."""

from __future__ import annotations

from collections.abc import Sequence

from irdsl.dialects.tir.nodes import prim
from irdsl.ir.expr import Expr, Tuple, TupleGetItem
from irdsl.ir.types import TupleType, is_void_type

from .nodes import Call, DataflowVar, Function, If, SeqExpr, Var

NOTHING = Tuple(())
COMPOUND = frozenset({Call, prim.Call, TupleGetItem, If, SeqExpr, Function})


def operands(value: Expr) -> Sequence[Expr]:
    if isinstance(value, (Call, prim.Call)):
        return (value.op, *value.args)
    if isinstance(value, Tuple):
        return value.fields
    if isinstance(value, TupleGetItem):
        return (value.tuple_value,)
    return (value.cond,) if isinstance(value, If) else ()


def is_leaf(value: Expr) -> bool:
    """Whether a value can be an operand, given that its own operands are normal."""
    return value.__class__ not in COMPOUND


def is_void(value: Expr) -> bool:
    """Whether a value is a variable that holds nothing. In normal form, `()` takes its place."""
    return value.__class__ is Var and is_void_type(value.ty)


def is_untyped_field(value: Expr) -> bool:
    """Whether a value is a field of what is not known to be a tuple. Its annotation types it."""
    return isinstance(value, TupleGetItem) and not isinstance(value.tuple_value.ty, TupleType)


def is_normal(value: Expr) -> bool:
    """Whether a value can be bound as it is."""
    if value.__class__ is Var:
        return not is_void(value)
    pending = list(operands(value))
    for operand in pending:
        kind = operand.__class__
        if kind is DataflowVar:
            continue
        if kind in COMPOUND or is_void(operand):
            return False
        if kind is Tuple:
            pending += operands(operand)
    return True
