"""The normal form of index arithmetic: a constant plus multiples of digits of other terms."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from irdsl.dialects.tir.nodes.prim import Add, FloorDiv, FloorMod, Mul, Sub

from .terms import Term, make


class Digit(NamedTuple):
    """`whole % upper // lower * scale`, where an `upper` of 0 means that no remainder is taken."""

    whole: Term
    lower: int = 1
    upper: int = 0
    scale: int = 1

    def times(self, factor: int) -> Digit:
        return Digit(self.whole, self.lower, self.upper, self.scale * factor)

    def term(self) -> Term:
        rest = make(FloorMod, self.whole, self.upper) if self.upper else self.whole
        return make(Mul, make(FloorDiv, rest, self.lower), self.scale)

    def quotient(self, divisor: int) -> Digit:
        whole, lower, upper, scale = self
        if scale % divisor == 0:
            return Digit(whole, lower, upper, scale // divisor)
        if scale < 0 or divisor % scale:
            return Digit(self.term(), divisor)
        lower *= divisor // scale
        if upper % lower == 0:
            return Digit(whole, lower, upper)
        return Digit(make(FloorMod, whole, upper), lower, scale=int(upper > lower))

    def remainder(self, divisor: int) -> Digit:
        whole, lower, upper, scale = self
        if scale % divisor == 0:
            return self.times(0)
        if scale > 0 and divisor % scale == 0:
            wanted = lower * (divisor // scale)
            if upper % wanted == 0:
                return Digit(whole, lower, wanted, scale)
            if wanted % upper == 0:
                return self
        return Digit(self.term(), upper=divisor)


class Sum(NamedTuple):
    """Digits of one whole stand together, the most significant first.

    `added` tells `0 - x` from `x * -1`, which TVM keeps apart.
    """

    digits: tuple[Digit, ...] = ()
    constant: int = 0
    added: bool = False

    @property
    def is_zero(self) -> bool:
        return not (self.digits or self.constant)

    @staticmethod
    def of(term: Term) -> Sum:
        return Sum((), term) if type(term) is int else Sum((Digit(term),))

    def plus(self, others: Iterable[Digit], constant: int = 0) -> Sum:
        digits = list(self.digits)
        for digit in others:
            if digit.scale:
                _insert(digits, digit)
        return Sum(tuple(digits), self.constant + constant, added=True)

    def times(self, factor: int) -> Sum:
        digits = tuple([digit.times(factor) for digit in self.digits if factor])
        return Sum(digits, self.constant * factor, self.added)

    def divided(self, divisor: int) -> tuple[Sum, Sum]:
        """The parts that the divisor goes into, divided by it, and the other parts."""
        exact = self.constant % divisor == 0
        quotient = tuple(d.quotient(divisor) for d in self.digits if d.scale % divisor == 0)
        rest = tuple(d for d in self.digits if d.scale % divisor)
        return (
            Sum(quotient, self.constant // divisor if exact else 0, self.added),
            Sum(rest, 0 if exact else self.constant, self.added),
        )

    def digit(self) -> Digit:
        """The whole sum as one digit."""
        alone = len(self.digits) == 1 and not self.constant
        kept = alone and (self.digits[0].scale > 0 or not self.added)
        return self.digits[0] if kept else Digit(self.term())

    def term(self) -> Term:
        """What is added comes first, the largest multiples first, and then what is subtracted."""
        if not self.digits:
            return self.constant
        if not self.added:
            return self.digits[0].term()
        digits = sorted(_joined(self.digits), key=lambda d: (-d.scale, -d.lower, -(d.upper or inf)))
        result: Term = 0
        for digit in digits:
            if digit.scale > 0:
                result = make(Add, result, digit.term())
        result = make(Add, result, max(self.constant, 0))
        for digit in digits:
            if digit.scale < 0:
                result = make(Sub, result, digit.times(-1).term())
        return make(Sub, result, max(-self.constant, 0))


def _insert(digits: list[Digit], new: Digit) -> None:
    seen = False
    for place, old in enumerate(digits):
        related = old.whole == new.whole
        if (seen and not related) or (related and new.lower > old.lower):
            digits.insert(place, new)
            return
        if related and (new.lower, new.upper) == (old.lower, old.upper):
            digits[place] = old._replace(scale=old.scale + new.scale)
            return
        seen = seen or related
    digits.append(new)


def _joined(digits: tuple[Digit, ...]) -> list[Digit]:
    """Neighbouring digits become one: `x // 8 * 8 + x % 8` is `x`."""
    found = list(digits)
    for i, high in enumerate(found):
        for j in range(i + 1, len(found)):
            low = found[j]
            if not high.scale or low.whole != high.whole:
                break
            if high.lower == low.upper and high.scale * low.lower == low.scale * high.lower:
                found[i], found[j] = high.times(0), low._replace(upper=high.upper)
                break
    return found
