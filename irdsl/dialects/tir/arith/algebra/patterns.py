"""Identities written as formulas, and the matching of them against terms."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from irdsl.dialects.tir.nodes.prim import Add, Div, FloorDiv, FloorMod, Max, Min, Mul, Sub

from .terms import Head, Term, make

CONSTANT_NAMES = ("c", "d", "e")
COMMUTATIVE = (Add, Mul, Min, Max)


def binary(head: Head, flipped: bool = False) -> Callable[[Formula | int, Formula | int], Formula]:
    def build(*operands: Formula | int) -> Formula:
        a, b = (part.term if isinstance(part, Formula) else part for part in operands)
        return Formula((head, b, a) if flipped else (head, a, b))

    return build


class Formula:
    """A term with names for holes. `c`, `d` and `e` match constants, and other names anything."""

    def __init__(self, term: Term) -> None:
        self.term = term

    __add__, __sub__, __rsub__, __mul__ = binary(Add), binary(Sub), binary(Sub, True), binary(Mul)
    __floordiv__, __mod__, __truediv__ = binary(FloorDiv), binary(FloorMod), binary(Div)


class Match(dict[str, Term]):
    """What the holes stand for, as attributes."""

    def __getattr__(self, name: str) -> Term:
        return self[name]

    def fill(self, pattern: Term) -> Term:
        if type(pattern) is tuple:
            return make(pattern[0], self.fill(pattern[1]), self.fill(pattern[2]))
        return self[pattern] if type(pattern) is str else pattern

    def fits(self, pattern: Term, term: Term) -> bool:
        if type(pattern) is tuple:
            return (
                type(term) is tuple
                and term[0] is pattern[0]
                and self.fits(pattern[2], term[2])
                and self.fits(pattern[1], term[1])
            )
        if type(pattern) is int:
            return bool(pattern == term)
        if pattern in CONSTANT_NAMES and type(term) is not int:
            return False
        return bool(self.setdefault(pattern, term) == term)


class Rule(NamedTuple):
    """`nonnegative` is a formula that must be known to be so. `again` rewrites the result."""

    pattern: Formula
    result: Formula | int
    when: Callable[[Match], bool] | None = None
    nonnegative: Formula | None = None
    again: bool = False


def any_order(rule: Rule) -> list[Rule]:
    """The rule for each order of the operands that commute."""
    return [rule._replace(pattern=Formula(term)) for term in _orders(rule.pattern.term)]


def _orders(term: Term) -> list[Term]:
    if type(term) is not tuple:
        return [term]
    head, a, b = term
    found = [(head, x, y) for x in _orders(a) for y in _orders(b)]
    if head in COMMUTATIVE and b not in CONSTANT_NAMES:
        found += [(head, y, x) for _, x, y in found]
    return found
