"""What Python's operators build from nodes. Each dialect registers those of its own classes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from .expr import Expr, PrimExpr
from .node import Node
from .registry import Table
from .types import scalar_dtype

Build = Callable[..., object]

# By operator, and by an operand's class. Beside the binary ones, such as "+", there are "-x",
# "+x", "~x", "not x", "min", "max" and "if". Those for PrimExpr take all scalars.
OPERATORS: defaultdict[str, Table[Build | None]] = defaultdict(lambda: Table("read", None))


def builder_for(op: str, *operands: object) -> Build | None:
    table = OPERATORS[op]
    for operand in operands:
        is_other_node = isinstance(operand, Node) and not isinstance(operand, PrimExpr)
        if is_other_node and (build := table[type(operand)]):
            return build
    return table[PrimExpr] if all(map(_is_scalar, operands)) else None


def _is_scalar(value: object) -> bool:
    if isinstance(value, int | float | PrimExpr):
        return True
    if isinstance(value, Expr) and scalar_dtype(value.ty):
        return True
    return isinstance(value, Node) and value.as_operand() is not None
