"""Simplifying index arithmetic, and proving things about it."""

from __future__ import annotations

from collections.abc import Mapping

from irdsl.compare.equal import structural_equal
from irdsl.ir.expr import Expr, IntImm, PrimExpr
from irdsl.ir.node import Node
from irdsl.ir.prim import Add, BinaryOp, Cast, Var
from irdsl.ir.traverse import rewrite

from . import fold


def simplify(expr: PrimExpr) -> PrimExpr:
    return expr


def extent(start: fold.Operand, stop: fold.Operand) -> PrimExpr:
    start, stop = fold.match_dtypes(start, stop)
    if isinstance(stop, Add) and structural_equal(stop.a, start):
        return stop.b
    return simplify(fold.sub(stop, start))


def prove(condition: PrimExpr) -> bool:
    result = simplify(condition)
    return isinstance(result, IntImm) and bool(result.value)


def prove_equal(a: fold.Operand, b: fold.Operand) -> bool:
    a, b = fold.match_dtypes(a, b)
    return a is b or structural_equal(a, b)


def prove_different(a: fold.Operand, b: fold.Operand) -> bool:
    return prove(fold.ne(a, b))


def substitute(expr: PrimExpr, mapping: Mapping[Var, PrimExpr]) -> PrimExpr:
    def refolded(node: Node) -> Expr | None:
        if isinstance(node, BinaryOp):
            return fold.BUILDERS[type(node)](node.a, node.b)
        if isinstance(node, Cast):
            return fold.cast(node.dtype, node.value)
        return mapping.get(node) if isinstance(node, Var) else None

    return rewrite(expr, refolded)
