"""Comparisons of terms: decided where bounds allow, and else put in the form that TVM gives them.

A condition is a bool, or a tuple of a comparison class and two terms, or of And or Or and two
conditions. Every ordering is rewritten as `a < b`, or as the opposite of one.
"""

from __future__ import annotations

from collections.abc import Callable
from math import gcd
from typing import cast

from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.prim import EQ, LE, LT, Add, And, FloorDiv, Max, Min, Or, Sub

from .bounds import congruence
from .patterns import Formula, Match, Rule, any_order, binary
from .reducer import Reducer
from .terms import Head, Term, has_head, make

Condition = Term

x, y, z, c, d = map(Formula, "xyzcd")
less = binary(LT)


def _positive(m: Match) -> bool:
    return bool(m.c > 0)


RULES = [
    *any_order(Rule(less(x + y, x + z), less(y, z))),
    Rule(less(y - x, z - x), less(y, z)),
    Rule(less(x - y, x - z), less(z, y)),
    *any_order(Rule(less(x, x + z), less(0, z))),
    Rule(less(x, x - z), less(z, 0)),
    Rule(less(x * c, y * c), less(x, y), _positive),
    Rule(less(x * c, d), less(x, (d - 1) // c + 1), _positive),
    Rule(less(d, x * c), less(d // c, x), _positive),
    Rule(less(x // c, d), less(x, c * d), _positive),
    Rule(less(d, x // c), less((d + 1) * c - 1, x), _positive),
    Rule(less(x // c * c, x), less(0, x % c), _positive),
    Rule(less(x // c * c, x + y), less(0, x % c + y), _positive),
    Rule(less(x // c * c, x - y), less(y, x % c), _positive),
    Rule(less((x + d) // c * c, x), less(d, (x + d) % c), _positive),
    Rule(less((x + d) // c * c, x + y), less(d, (x + d) % c + y), _positive),
    Rule(less((x + d) // c * c, x - y), less(y, (x + d) % c + (0 - d)), _positive),
]
# These go after the splitting of minima and maxima, and their results are rewritten again.
OFFSET_RULES = [
    Rule(less(c, x + d), less(c - d, x)),
    Rule(less(c - x, d), less(c - d, x)),
    Rule(less(c, d - x), less(x, d - c)),
    Rule(less(x + c, d), less(x, d - c)),
    Rule(less(c, x - d), less(c + d, x)),
    Rule(less(x - d, c), less(x, c + d)),
    Rule(less(x, c - y), less(x + y, c)),
    Rule(less(c - y, x), less(c, x + y)),
]


def compared(reducer: Reducer, head: Head, a: Term, b: Term) -> Condition:
    """`head` is LT, LE, EQ or NE. The operands pass through the same three stages as in TVM."""
    condition: Condition = (head, a, b)
    for stage in (lambda it: reducer.normal(it).term(), reducer.rewritten, reducer.simplified):
        condition = _Rewriter(reducer, stage).condition(condition)
    return condition


class _Rewriter:
    def __init__(self, reducer: Reducer, operand: Callable[[Term], Term]) -> None:
        self.reducer, self.operand = reducer, operand

    def condition(self, condition: Condition) -> Condition:
        if isinstance(condition, bool):
            return condition
        head, a, b = condition
        if head is And or head is Or:
            return _joined(head, self.condition(a), self.condition(b))
        a, b = self.operand(a), self.operand(b)
        if head is LT:
            return self._less(a, b)
        if head is LE:
            return self._sharpened(_opposite(self._less(b, a)))
        return self._equal(a, b) if head is EQ else _opposite(self._equal(a, b))

    def _signs(self, a: Term, b: Term) -> set[int]:
        """Those that `a - b` may have."""
        difference = self.reducer.simplified(make(Sub, a, b))
        low, high = self.reducer.bounds(difference)
        can_be_zero = low <= 0 <= high and not congruence(difference)[1]
        return {sign for sign, can in ((-1, low < 0), (0, can_be_zero), (1, high > 0)) if can}

    def _less(self, a: Term, b: Term) -> Condition:
        signs = self._signs(a, b)
        if signs == {-1} or -1 not in signs:
            return -1 in signs
        if found := _rewritten(RULES, a, b):
            return found
        if has_head(a, Min) or has_head(a, Max):
            return self.condition((Or if a[0] is Min else And, (LT, a[1], b), (LT, a[2], b)))
        if has_head(b, Min) or has_head(b, Max):
            return self.condition((And if b[0] is Min else Or, (LT, a, b[1]), (LT, a, b[2])))
        if found := _rewritten(OFFSET_RULES, a, b) or _with_one_offset(a, b):
            return self.condition(found)
        if (factor := gcd(*congruence(a), *congruence(b))) > 1:
            return self.condition((LT, make(FloorDiv, a, factor), make(FloorDiv, b, factor)))
        return LT, a, b

    def _sharpened(self, condition: Condition) -> Condition:
        """`a <= b` is `a == b` if `a` is never less, and `a < b` if they are never equal."""
        if not has_head(condition, LE):
            return condition
        _, a, b = condition
        signs = self._signs(a, b)
        if 1 not in signs or signs == {1}:
            return 1 not in signs
        if -1 not in signs:
            return self._equal(a, b)
        return condition if 0 in signs else self._less(a, b)

    def _equal(self, a: Term, b: Term) -> Condition:
        signs = self._signs(a, b)
        if signs == {0} or 0 not in signs:
            return 0 in signs
        a, b = (b, a) if type(a) is int else (a, b)
        if type(b) is int:
            a, offset = _split_offset(a)
            b -= offset
        return EQ, a, b


def _rewritten(rules: list[Rule], a: Term, b: Term) -> Condition | None:
    for rule in rules:
        match = Match()
        if match.fits(rule.pattern.term, (LT, a, b)) and (not rule.when or rule.when(match)):
            _, left, right = cast(Formula, rule.result).term
            return LT, match.fill(left), match.fill(right)
    return None


def _split_offset(term: Term) -> tuple[Term, int]:
    if (has_head(term, Add) or has_head(term, Sub)) and type(term[2]) is int:
        return term[1], term[2] if term[0] is Add else -term[2]
    return term, 0


def _with_one_offset(a: Term, b: Term) -> Condition | None:
    """`a < b` with the constants of both sides joined, on the side where that is positive."""
    (left, first), (right, second) = _split_offset(a), _split_offset(b)
    gap = second - first
    if (first or second) and gap in (0, 1):
        return LE if gap else LT, left, right
    if gap < 0 and second:
        return LT, make(Add, left, -gap), right
    return (LT, left, make(Add, right, gap)) if gap > 0 and first else None


def _opposite(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    head, a, b = condition
    opposite = prim.OPPOSITES[head]
    if head is And or head is Or:
        return opposite, _opposite(a), _opposite(b)
    return (opposite, b, a) if head in (LT, LE) else (opposite, a, b)


def _joined(head: Head, a: Condition, b: Condition) -> Condition:
    for one, other in ((a, b), (b, a)):
        if isinstance(one, bool):
            return other if one == (head is And) else one
    return head, a, b
