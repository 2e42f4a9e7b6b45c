"""Simplifying all the arithmetic in a node, with the ranges of the loops around it."""

from __future__ import annotations

from typing import TypeVar, overload

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.algebra.bounds import INFINITE, Bounds
from irdsl.dialects.tir.arith.refold import operands, refolded
from irdsl.dialects.tir.arith.simplify import MAX_NODES, bounds_of
from irdsl.dialects.tir.arith.simplify import simplify as simplify_expression
from irdsl.dialects.tir.intrinsics import is_pure
from irdsl.dialects.tir.nodes.prim import Call, IterVar
from irdsl.dialects.tir.nodes.stmt import Evaluate, For, IfThenElse, SeqStmt, Stmt, sequence
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import IntImm, Op, PrimExpr, Variable
from irdsl.ir.node import Node
from irdsl.ir.scope import ScopeRewriter
from irdsl.ir.traverse import changed_fields

N = TypeVar("N", bound=Node)

# A long sum is simplified in pieces of this many nodes, each of which may absorb the one before.
PIECE = MAX_NODES // 3


class _Simplification(ScopeRewriter):
    def __init__(self) -> None:
        super().__init__()
        self.ranges: dict[PrimExpr, Bounds] = {}
        self.unsimplified: dict[Node, int] = {}  # the size of each operand that awaits its parent
        self.effectful: set[Node] = set()

    def renewed(self, var: Variable) -> Variable:
        new, owner = super().renewed(var), self.parents[-1]
        if isinstance(new, PrimExpr) and new.dtype in fold.INDEX_DTYPES:
            self.ranges.pop(new, None)
            if isinstance(owner, For) and owner.step is None:
                self._count(new, owner.min, owner.extent)
            elif isinstance(owner, IterVar) and owner.dom:
                self._count(new, owner.dom.min, owner.dom.extent)
        return new

    def _count(self, counter: PrimExpr, start: PrimExpr, extent: PrimExpr) -> None:
        (low, high), (_, most) = bounds_of(start, self.ranges), bounds_of(extent, self.ranges)
        if most > 0:
            self.ranges[counter] = low, INFINITE if INFINITE in (high, most) else high + most - 1

    def leave(self, node: Node, changes: dict[str, object]) -> Node:
        new = refolded(node, changes)
        if not isinstance(new, PrimExpr):
            return _without_dead_code(new) if isinstance(new, Stmt) else new
        inside = operands(new)
        if _has_effect(new) or not self.effectful.isdisjoint(inside):
            return self._with_simple_operands(new)  # `f() - f()` is not 0
        size = 1 + sum(self.unsimplified.pop(operand, 1) for operand in inside)
        if size < PIECE and len(self.parents) > 1 and isinstance(self.parents[-2], PrimExpr):
            self.unsimplified[new] = size
            return new
        return self._simple(new)

    def _simple(self, expr: PrimExpr) -> PrimExpr:
        simple = simplify_expression(expr, ranges=self.ranges)
        return expr if simple is expr or structural_equal(simple, expr) else simple

    def _with_simple_operands(self, expr: PrimExpr) -> Node:
        waiting = [it for it in operands(expr) if self.unsimplified.pop(it, None)]
        simple: dict[Node, Node] = {
            it: self._simple(it) for it in waiting if isinstance(it, PrimExpr)
        }
        new = refolded(expr, changed_fields(expr, expr.positional, simple.get))
        self.effectful.add(new)
        return new


def _has_effect(expr: PrimExpr) -> bool:
    return isinstance(expr, Call) and not (isinstance(expr.op, Op) and is_pure(expr.op.name))


def _without_dead_code(stmt: Stmt) -> Stmt:
    if isinstance(stmt, IfThenElse) and isinstance(stmt.condition, IntImm):
        return (stmt.then_case if stmt.condition.value else stmt.else_case) or sequence([])
    if isinstance(stmt, SeqStmt) and any(map(does_nothing, stmt.seq)):
        return sequence(it for it in stmt.seq if not does_nothing(it))
    return stmt


def does_nothing(stmt: Stmt) -> bool:
    return isinstance(stmt, Evaluate) and isinstance(stmt.value, IntImm)


@overload
def simplify(node: PrimExpr) -> PrimExpr: ...
@overload
def simplify(node: Stmt) -> Stmt: ...
@overload
def simplify(node: N) -> N: ...
def simplify(node: Node) -> Node:
    """A node with simpler arithmetic, and without the branches that can never be taken.

    It uses the ranges of the loops, block axes and threads inside the node.
    """
    return _Simplification().rewritten(node)
