"""Simplifying terms: to the normal form, through the identities, and to the normal form again."""

from __future__ import annotations

from functools import cache
from math import gcd

from irdsl.dialects.tir.nodes.prim import Add, Div, FloorDiv, FloorMod, Max, Min, Mod, Mul, Sub

from .bounds import INFINITE, Bounds, bounds, congruence
from .identities import RULES
from .patterns import CONSTANT_NAMES, Formula, Match, Rule
from .sums import Digit, Sum
from .terms import DIVISIONS, Head, Term, factors, has_head, make, product

MAX_STEPS = 5000
MAX_NESTED_REWRITES = 5


class TooHardError(Exception):
    """The work allowed for one expression is used up."""


class Reducer:
    def __init__(self) -> None:
        self.known: dict[Term, Bounds] = {}
        self.steps = 0
        self.nesting = 0

    def simplified(self, term: Term) -> Term:
        normal = self.normal(term).term()
        rewritten = self.rewritten(normal)
        if rewritten == normal == term:
            return term
        return self.normal(self.rewritten(rewritten)).term()

    def bounds(self, term: Term) -> Bounds:
        return bounds(term, self.known)

    def normal(self, term: Term) -> Sum:
        if type(term) is not tuple:
            return Sum.of(term)
        self._step()
        head, a, b = term[0], self.normal(term[1]), self.normal(term[2])
        if head is Add or head is Sub:
            b = b if head is Add else b.times(-1)
            return a.plus(b.digits, b.constant)
        if head is Mul and not (a.digits and b.digits):
            return a.times(b.constant) if a.digits else b.times(a.constant)
        if head in DIVISIONS and a.digits and not b.digits and b.constant > 0:
            return self._by_constant(head, a, b.constant)
        left, right = a.term(), b.term()
        if head is Mul:
            return Sum.of(product(*factors(left, right)))
        if head in DIVISIONS:
            return Sum.of(_cancelled(head, left, right))
        return Sum.of(self._applied(make(head, left, right)))

    def rewritten(self, term: Term) -> Term:
        if type(term) is not tuple:
            return term
        return self._applied(make(term[0], self.rewritten(term[1]), self.rewritten(term[2])))

    def _step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TooHardError

    def _below(self, term: Term, limit: int) -> bool:
        low, high = self.bounds(term)
        return low >= 0 and high < limit

    def _by_constant(self, head: Head, dividend: Sum, divisor: int) -> Sum:
        quotient, rest = dividend.divided(divisor)
        wants_quotient = head is Div or head is FloorDiv
        if (head is Div or head is Mod) and not rest.is_zero:
            # The two roundings agree only on numbers that are not negative.
            if min(self.bounds(quotient.term())[0], self.bounds(rest.term())[0]) < 0:
                return Sum.of(make(head, dividend.term(), divisor))
            part = make(head, rest.term(), divisor)
            if self._below(rest.term(), divisor):
                part = 0 if wants_quotient else rest.term()
            return Sum.of(make(Add, quotient.term(), part) if wants_quotient else part)
        if not rest.digits:
            whole, left = divmod(rest.constant, divisor)
            if not wants_quotient:
                return Sum((), left)
            return quotient.plus((), whole) if whole else quotient
        if self._below(rest.term(), divisor):
            return quotient if wants_quotient else rest
        if wants_quotient:
            if dividend == rest and (inner := self._inside_remainder(rest.digit(), divisor)):
                return inner
            if dividend.added:  # TVM leaves the joining of two divisions to its identities here
                return quotient.plus([Digit(rest.term()).quotient(divisor)])
            return Sum((rest.digit().quotient(divisor),))
        return self._remainder(rest._replace(constant=rest.constant % divisor).digit(), divisor)

    def _inside_remainder(self, digit: Digit, divisor: int) -> Sum | None:
        """`(4 * x + y) % 64 // 4` divides first, if that takes something out of the sum."""
        whole, lower, upper, scale = digit
        if lower == scale == 1 and upper and upper % divisor == 0:
            inner = self.normal(whole)
            if not inner.divided(divisor)[0].is_zero:
                quotient = self._by_constant(FloorDiv, inner, divisor).term()
                return self.normal(make(FloorMod, quotient, upper // divisor))
        return None

    def _remainder(self, digit: Digit, divisor: int) -> Sum:
        found = digit.remainder(divisor)
        if found.whole is digit.whole and found.upper < digit.upper:
            # A smaller modulus may drop more parts of the whole.
            rest = Digit(self.normal(make(FloorMod, found.whole, found.upper)).term())
            found = rest.quotient(found.lower).times(found.scale)
        return Sum((found,))

    def _applied(self, term: Term) -> Term:
        """The term after the first identity that fits its outermost operator."""
        if type(term) is not tuple:
            return term
        self._step()
        head, a, b = term
        if head in _BY_BOUNDS and (found := _BY_BOUNDS[head](self, head, a, b)) is not None:
            return found
        for rule in _candidates(head, _kind(a), _kind(b)):
            match = Match()
            if match.fits(rule.pattern.term, term) and self._holds(rule, match):
                result = rule.result
                found = match.fill(result.term if isinstance(result, Formula) else result)
                return self._again(found) if rule.again else found
        return term

    def _holds(self, rule: Rule, match: Match) -> bool:
        if rule.when and not rule.when(match):
            return False
        return not rule.nonnegative or self.bounds(match.fill(rule.nonnegative.term))[0] >= 0

    def _again(self, term: Term) -> Term:
        if self.nesting < MAX_NESTED_REWRITES:
            self.nesting += 1
            term = self.rewritten(term)
            self.nesting -= 1
        return term

    def _extremum(self, head: Head, a: Term, b: Term) -> Term:
        (a_low, a_high), (b_low, b_high) = self.bounds(a), self.bounds(b)
        if _in_order(a_high, b_low):
            return a if head is Min else b
        if _in_order(b_high, a_low):
            return b if head is Min else a
        return None

    def _tiled(self, head: Head, a: Term, b: Term) -> Term:
        """Division of `x * 4 + y` by a multiple of 4, where `y` is known to be less than 4."""
        if type(b) is not int or b <= 0:
            return None
        if head is FloorMod and (found := congruence(a))[0] % b == 0:
            return found[1] % b
        low, high = self.bounds(a)
        if low >= 0 and low // b == high // b and (head is FloorDiv or low // b == 0):
            return low // b if head is FloorDiv else a
        parts = [(a[1], a[2]), (a[2], a[1])] if has_head(a, Add) else [(a, 0)]
        for scaled, rest in parts[: 2 if head is FloorDiv else 1]:
            if has_head(scaled, Mul) and type(scaled[2]) is int:
                return self._without_rest(head, scaled[1], scaled[2], rest, b)
        return None

    def _without_rest(self, head: Head, x: Term, scale: int, rest: Term, divisor: int) -> Term:
        fits = scale > 0 and divisor % scale == 0
        if head is FloorMod:
            if fits and rest != 0 and self._below(rest, scale):
                return make(Add, make(Mul, make(FloorMod, x, divisor // scale), scale), rest)
            return None
        carried = 0 if self._below(rest, divisor) else make(FloorDiv, rest, divisor)
        left = make(FloorMod, rest, divisor)
        low, high = self.bounds(make(Add, make(Mul, x, scale % divisor), left))
        if low // divisor == high // divisor:
            return make(Add, make(Mul, x, scale // divisor), make(Add, carried, low // divisor))
        if fits and self._below(left, scale):
            return make(Add, make(FloorDiv, x, divisor // scale), carried)
        return None


_BY_BOUNDS = {
    Min: Reducer._extremum,
    Max: Reducer._extremum,
    FloorDiv: Reducer._tiled,
    FloorMod: Reducer._tiled,
}


def _in_order(high: int, low: int) -> bool:
    """An infinite bound decides nothing: TVM keeps `min(n, 2**63 - 1)`, a slice to the end."""
    return high <= low and high < INFINITE and low > -INFINITE


def _cancelled(head: Head, a: Term, b: Term) -> Term:
    """A division without the factors that both sides have."""
    if type(b) is int:
        return make(head, a, b)
    (above, top), (below, bottom) = factors(a), factors(b)
    shared, scale = [], gcd(top, bottom)
    for factor in list(below):
        if factor in above:
            above.remove(factor)
            below.remove(factor)
            shared.append(factor)
    if not shared and scale == 1:
        return make(head, a, b)
    result = make(head, product(above, top // scale), product(below, bottom // scale))
    return result if head in (Div, FloorDiv) else make(Mul, result, product(shared, scale))


def _kind(term: Term) -> type | None:
    return term[0] if type(term) is tuple else int if type(term) is int else None


@cache
def _candidates(head: Head, left: type | None, right: type | None) -> list[Rule]:
    """The rules that could fit, judging by the outermost operators alone."""

    def admits(pattern: Term, kind: type | None) -> bool:
        if type(pattern) is str:
            return kind is int or pattern not in CONSTANT_NAMES
        return _kind(pattern) is kind

    shapes = ((rule, rule.pattern.term) for rule in RULES)
    return [r for r, (h, a, b) in shapes if h is head and admits(a, left) and admits(b, right)]
