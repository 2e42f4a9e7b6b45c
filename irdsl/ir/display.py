"""Nodes as they stand in messages."""

from __future__ import annotations

from collections.abc import Sequence

from .expr import IntImm, PrimExpr, Variable
from .node import Node
from .tensor_types import ShapeExpr


def show(value: Node | Sequence[PrimExpr]) -> str:
    """A type, a dimension or a shape, for a message."""
    if not isinstance(value, Node):
        return f"({', '.join(map(show, value))}{',' * (len(value) == 1)})"
    if isinstance(value, IntImm | Variable):
        return str(value.value) if isinstance(value, IntImm) else value.name
    if isinstance(value, PrimExpr) and value.dtype == "int64":  # in a shape, numbers print bare
        return show(ShapeExpr((value,))).removeprefix("R.shape([").removesuffix("])")
    return value.script().strip().splitlines()[-1]
