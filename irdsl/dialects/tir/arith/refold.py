"""Rebuilding expressions around new operands, with the folding that TVM's operators do."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress

from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.prim import BinaryOp, Max, Min, Not, Select, is_call
from irdsl.ir.expr import Cast, Expr, PrimExpr, Var, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node, stamp
from irdsl.ir.traverse import bottom_up, children

from . import fold


def operands(expr: Node) -> list[Node]:
    """The scalar expressions directly inside one. A buffer's shape is not among them."""
    if isinstance(expr, BinaryOp):
        return [expr.a, expr.b]
    if isinstance(expr, Variable):
        return []
    return [child for child in children(expr) if isinstance(child, PrimExpr)]


def refold(expr: PrimExpr, function: Callable[[PrimExpr], PrimExpr]) -> PrimExpr:
    """An expression with `function` applied to each of its operands, and folded."""

    def each(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(each, value))
        return function(value) if isinstance(value, PrimExpr) else value

    if isinstance(expr, BinaryOp):
        return fold.BUILDERS[type(expr)](function(expr.a), function(expr.b))
    if isinstance(expr, BufferLoad):
        return BufferLoad(expr.buffer, tuple(map(function, expr.indices)))
    if not operands(expr):
        return expr
    fields = {name: each(getattr(expr, name)) for name in expr.positional}
    return _folded(expr, fields) or expr.replace(**fields)


def refolded(node: Node, changes: Mapping[str, object]) -> Node:
    """As `node.replace(**changes)`, but an expression is folded and cast as in a script."""
    if not changes:
        return node
    fields = {name: changes.get(name, getattr(node, name)) for name in node.positional}
    with suppress(IRError):  # such as a division by zero, in a branch that is never taken
        if new := _folded(node, fields):
            if new.span is None and type(new) is type(node):
                stamp(new, node.span)
            return new
    return node.replace(**changes)


def _folded(node: Node, fields: Mapping[str, object]) -> PrimExpr | None:
    """A node like this one with other fields, or None if TVM has no function that folds it."""
    if is_call(node, "tirx.if_then_else") and isinstance(args := fields["args"], tuple):
        return fold.if_then_else(*args) if len(args) == 3 else None
    build = _FOLDING.get(type(node))
    return build(*fields.values()) if build else None


def _select(condition: PrimExpr, true_value: PrimExpr, false_value: PrimExpr) -> Select:
    return Select(condition, *fold.match_dtypes(true_value, false_value))


_FOLDING: dict[type, Callable[..., PrimExpr]] = {
    Cast: fold.cast,
    Not: fold.logical_not,
    Select: _select,
}
_FOLDING |= fold.BUILDERS.items()


def substitute(expr: PrimExpr, mapping: Mapping[Var, Expr], folding: bool = True) -> PrimExpr:
    """An expression with values for some variables. Only what that changes is folded anew."""
    if not mapping:
        return expr
    changed: dict[Node, PrimExpr] = {}

    def new(part: PrimExpr) -> PrimExpr:
        return changed.get(part, part)

    for node in [expr] if isinstance(expr, Var) else bottom_up(expr, operands):
        if isinstance(node, Var):
            if isinstance(value := mapping.get(node), PrimExpr):
                changed[node] = value
        elif changed and isinstance(node, PrimExpr) and any(o in changed for o in operands(node)):
            if folding or not isinstance(node, BinaryOp) or isinstance(node, Min | Max):
                changed[node] = refold(node, new)
            else:
                changed[node] = type(node)(*fold.match_dtypes(new(node.a), new(node.b)))
    return new(expr)
