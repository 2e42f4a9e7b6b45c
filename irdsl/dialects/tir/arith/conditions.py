"""What a condition says about the domains of its variables."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import TypeGuard

from irdsl.dialects.tir.nodes import prim
from irdsl.ir.expr import IntImm, PrimExpr, Var
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.traverse import bottom_up

from . import fold
from .algebra.reducer import TooHardError
from .algebra.simplifier import Simplifier
from .intervals import Domains, Interval
from .refold import operands
from .simplify import MAX_NODES, Ranges, is_larger, prove, simplify

Limits = dict[Var, tuple[float, float]]
_PLAIN = (Var, IntImm, prim.Add, prim.Sub, prim.Mul, prim.FloorDiv, prim.FloorMod)


def narrowed(condition: PrimExpr, domains: Domains) -> dict[Var, Interval]:
    """The smaller domains that hold under a condition.

    As in TVM it is all or nothing: each comparison of plain arithmetic must bound one variable
    by a constant, or follow from the others.
    """
    if is_larger(condition, MAX_NODES):
        return {}
    relations = [part for part in _conjuncts(simplify(condition)) if _is_plain(part)]
    limits: Limits = {}
    for var in (n for part in relations for n in bottom_up(part, operands) if isinstance(n, Var)):
        limits[var] = (-inf, inf)
        if domain := domains.get(var):
            low, high = domain.mapped(simplify)
            if not (isinstance(low, IntImm) and isinstance(high, IntImm)):
                return {}
            limits[var] = low.value, high.value
    try:
        rest = [relation for relation in relations if not _tighten(relation, limits)]
        if not all(-inf < low <= high < inf for low, high in limits.values()):
            return {}
        ranges: Ranges = {var: (int(low), int(high)) for var, (low, high) in limits.items()}
        if not all(prove(relation, ranges=ranges) for relation in rest):
            return {}
        return {var: _interval(var.dtype, *ranges[var]) for var in limits}
    except (TooHardError, IRError):
        return {}


def _conjuncts(condition: Node) -> Iterator[Node]:
    if isinstance(condition, prim.And) or prim.is_call(condition, "tirx.likely"):
        for part in operands(condition):
            yield from _conjuncts(part)
    else:
        yield condition


def _is_plain(part: Node) -> TypeGuard[prim.Comparison]:
    if not isinstance(part, prim.Comparison) or part.a.dtype not in fold.INDEX_DTYPES:
        return False
    return all(node is part or isinstance(node, _PLAIN) for node in bottom_up(part, operands))


def _tighten(relation: prim.Comparison, limits: Limits) -> bool:
    """Apply a comparison of the form `var // lower * scale + constant < 0`, if it is one."""
    simplifier = Simplifier()
    difference = simplifier.reducer.normal(simplifier.term(prim.Sub(relation.a, relation.b)))
    digits = [digit for digit in difference.digits if digit.scale]
    if len(digits) != 1 or digits[0].upper or digits[0].whole not in limits:
        return False
    var, lower, _, scale = digits[0]
    low, high = limits[var]
    target = -difference.constant - isinstance(relation, prim.LT)
    first, last = -(-target // scale) * lower, (target // scale + 1) * lower - 1
    if isinstance(relation, prim.NE):
        if first > low and last < high:
            return False
        low, high = (max(low, last + 1), high) if first <= low else (low, min(high, first - 1))
    else:
        if isinstance(relation, prim.EQ) or scale > 0:
            high = min(high, last)
        if isinstance(relation, prim.EQ) or scale < 0:
            low = max(low, first)
    limits[var] = low, high
    return True


def _interval(dtype: str, low: int, high: int) -> Interval:
    return Interval.of(IntImm(dtype, low), IntImm(dtype, high - low + 1))
