"""Simplifying nodes: integer arithmetic goes through terms, and the rest is refolded."""

from __future__ import annotations

from collections.abc import Mapping

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.fold import INDEX_DTYPES
from irdsl.dialects.tir.arith.refold import refold
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.prim import Add, And, FloorDiv, FloorMod, Mul, Or, Sub
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Cast, IntImm, PrimExpr, Var

from .bounds import INFINITE, Bounds
from .comparisons import Condition, compared
from .reducer import Reducer
from .terms import ON_CONSTANTS, Head, Term, make

_NEGATED = {
    **{prim.LT: prim.GE, prim.LE: prim.GT, prim.GT: prim.LE, prim.GE: prim.LT},
    **{prim.EQ: prim.NE, prim.NE: prim.EQ},
}


class Simplifier:
    """Serves one expression. With `nonnegative`, its variables are taken to be sizes."""

    def __init__(
        self, nonnegative: bool = False, ranges: Mapping[PrimExpr, Bounds] | None = None
    ) -> None:
        self.ranges = ranges or {}
        self.nonnegative = nonnegative
        self.reducer = Reducer()
        self.atoms: list[PrimExpr] = []

    def simplified(self, expr: PrimExpr) -> PrimExpr:
        if expr.dtype in INDEX_DTYPES:
            term = self.reducer.simplified(self.term(expr))
            return _node(self._with_selects_merged(term) if self.atoms else term, expr.dtype)
        return self._opaque(expr)

    def bounds(self, expr: PrimExpr) -> Bounds:
        return self.reducer.bounds(self.term(expr))

    def term(self, expr: PrimExpr) -> Term:
        if isinstance(expr, IntImm):
            return expr.value
        if isinstance(expr, Var):
            if expr in self.ranges:
                self.reducer.known[expr] = self.ranges[expr]
            elif self.nonnegative:
                self.reducer.known[expr] = (0, INFINITE)
            return expr
        if isinstance(expr, prim.BinaryOp) and type(expr) in ON_CONSTANTS:
            return make(type(expr), self.term(expr.a), self.term(expr.b))
        if isinstance(expr, Cast) and (expr.value.dtype, expr.dtype) == INDEX_DTYPES:
            return self._widened(self.reducer.normal(self.term(expr.value)).term())
        found = self._opaque(expr)
        return self._atom(found) if type(found) is type(expr) else self.term(found)

    def _atom(self, expr: PrimExpr) -> PrimExpr:
        """One object for all equal nodes, so that terms can tell them apart by identity."""
        for atom in self.atoms:
            if type(atom) is type(expr) and structural_equal(atom, expr):
                return atom
        self.atoms.append(expr)
        return expr

    def _with_selects_merged(self, term: Term) -> Term:
        """The sum or the difference of two selections by one condition is one selection."""
        total = self.reducer.normal(term)
        selects = [d for d in total.digits if isinstance(d.whole, prim.Select)]
        if len(selects) != 2 or any(d[1:] not in ((1, 0, 1), (1, 0, -1)) for d in selects):
            return term
        first, second = sorted(selects, key=lambda digit: -digit.scale)
        a, b = first.whole, second.whole
        if first.scale < 0 or not structural_equal(a.condition, b.condition):
            return term
        head = Add if second.scale > 0 else Sub
        merged = prim.Select(
            a.condition, head(a.true_value, b.true_value), head(a.false_value, b.false_value)
        )
        rest = total._replace(digits=tuple(d for d in total.digits if d not in selects))
        return self.reducer.simplified(make(Add, self.term(merged), rest.term()))

    def _widened(self, term: Term) -> Term:
        """An int32 term as an int64 one. The cast sinks through sums."""
        if type(term) is int:
            return term
        if type(term) is tuple:
            head, a, b = term
            if head in (Add, Sub) or (head in (Mul, FloorDiv, FloorMod) and type(b) is int):
                return head, self._widened(a), self._widened(b)
        atom = self._atom(Cast("int64", _node(term, "int32")))
        self.reducer.known[atom] = self.reducer.bounds(term)
        return atom

    def _opaque(self, expr: PrimExpr) -> PrimExpr:
        if isinstance(expr, prim.Comparison) and expr.a.dtype in INDEX_DTYPES:
            return self._comparison(type(expr), expr.a, expr.b)
        if isinstance(expr, prim.Not) and (opposite := _opposite(expr.a)):
            return self._opaque(opposite)
        expr = refold(expr, self.simplified)
        if isinstance(expr, prim.Select):
            if isinstance(expr.condition, IntImm):
                return expr.true_value if expr.condition.value else expr.false_value
            if structural_equal(expr.true_value, expr.false_value):
                return expr.true_value
        return expr

    def _comparison(self, head: Head, left: PrimExpr, right: PrimExpr) -> PrimExpr:
        if head in prim.MIRRORED:
            head, left, right = prim.MIRRORED[head], right, left
        condition = compared(self.reducer, head, self.term(left), self.term(right))
        return _condition_node(condition, left.dtype)


def _condition_node(condition: Condition, dtype: str) -> PrimExpr:
    if isinstance(condition, bool):
        return IntImm("bool", condition)
    head, a, b = condition
    operand = _condition_node if head in (And, Or) else _node
    node: PrimExpr = head(operand(a, dtype), operand(b, dtype))
    return node


def _opposite(condition: PrimExpr) -> PrimExpr | None:
    if isinstance(condition, prim.Comparison) and condition.a.dtype in INDEX_DTYPES:
        return _NEGATED[type(condition)](condition.a, condition.b)
    if isinstance(condition, prim.LogicalOp):
        return prim.OPPOSITES[type(condition)](prim.Not(condition.a), prim.Not(condition.b))
    return condition.a if isinstance(condition, prim.Not) else None


def _node(term: Term, dtype: str) -> PrimExpr:
    if type(term) is tuple:
        return fold.BUILDERS[term[0]](_node(term[1], dtype), _node(term[2], dtype))
    return term if isinstance(term, PrimExpr) else IntImm(dtype, term)
