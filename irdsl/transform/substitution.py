"""Putting values in the place of variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar, overload

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.refold import refolded
from irdsl.ir.attrs import describe
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, FloatImm, IntImm, PrimExpr, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.scope import ScopeRewriter, outliving_variables

N = TypeVar("N", bound=Node)
V = TypeVar("V", bound=Variable)


class _Substitution(ScopeRewriter):
    def __init__(self, values: Mapping[Variable, Expr], root: Node) -> None:
        super().__init__()
        self.values = values
        self.has_replaced = False
        self.copies: dict[Variable, Variable] = {}
        self.outliving = outliving_variables(root)

    def free(self, var: Variable) -> Node:
        self.has_replaced |= var in self.values
        return self.values.get(var, var)

    def renewed(self, var: Variable) -> Variable:
        new = super().renewed(var)
        if var in self.outliving:  # what follows the node may use it
            return new
        return self.copies.setdefault(var, var.replace() if new is var else new)

    def leave(self, node: Node, changes: dict[str, object]) -> Node:
        return refolded(node, changes)


@overload
def substitute(node: PrimExpr, values: Mapping[V, Expr | float]) -> PrimExpr: ...
@overload
def substitute(node: N, values: Mapping[V, Expr | float]) -> N: ...
def substitute(node: Node, values: Mapping[V, Expr | float]) -> Node:
    """A node with values in the place of its free variables, folded as a script would be.

    A symbolic dimension is replaced even in the signature that introduces it. A number takes its
    variable's dtype. The result has new variables for those that the node defines, so they capture
    nothing, and several results can stand side by side. With nothing to replace, it is the node.
    """
    return substitute_in_sequence(node, values)[0]


def substitute_in_sequence(
    node: Node, values: Mapping[V, Expr | float]
) -> tuple[Node, dict[Variable, Expr]]:
    """Also gives what became of the variables that the node defines for the statements after it."""
    typed: dict[Variable, Expr] = {var: _value_for(var, it) for var, it in values.items()}
    substitution = _Substitution(typed, node)
    result = substitution.rewritten(node)
    lasting = {old: new for old, new in substitution.current.items() if isinstance(new, Expr)}
    return result if substitution.has_replaced else node, lasting


def _value_for(var: object, value: object) -> Expr:
    if not isinstance(var, Variable):
        raise TypeError(f"only a variable can be substituted, not {describe(var)}")
    number = value.value if isinstance(value, IntImm | FloatImm) else value
    if isinstance(var, PrimExpr) and isinstance(number, int | float):
        if isinstance(number, float) and not data_type(var.dtype).is_float:
            raise IRError(f"{describe(var)} is {var.dtype}, so it cannot be {number}")
        return fold.const(number, var.dtype)
    made = value if isinstance(value, Expr) else type(var).convert(value)
    assert isinstance(made, Expr)
    return made
