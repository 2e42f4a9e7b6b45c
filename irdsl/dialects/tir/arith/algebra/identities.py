"""The identities that the normal form of sums does not cover. The first that fits applies.

Which of two equal spellings wins follows TVM, since its choice shows in printed IR.
"""

from __future__ import annotations

from collections.abc import Callable

from irdsl.dialects.tir.nodes.prim import Max, Min

from .patterns import Formula, Match, Rule, any_order, binary

x, y, z, c, d, e = map(Formula, "xyzcde")
least, most = binary(Min), binary(Max)
Choice = Callable[[Formula | int, Formula | int], Formula]


def _divides(m: Match) -> bool:
    return bool(m.d > 0 and m.c % m.d == 0)


def _opposite(m: Match) -> bool:
    return bool(m.c == -m.d)


def _positive(m: Match) -> bool:
    return bool(m.c > 0)


def _sums() -> list[Rule]:
    return [
        *any_order(Rule(x - y + y, x)),
        *(
            rule
            for pick in (least, most)
            for rule in (
                Rule(pick(x, y - z) + z, pick(x + z, y)),
                Rule(pick(x - z, y) + z, pick(x, y + z)),
                Rule(pick(x, y + z * c) + z * d, pick(x + z * d, y), _opposite),
                Rule(pick(y + z * c, x) + z * d, pick(x + z * d, y), _opposite),
                Rule(pick(x, y + c) + d, pick(x + d, y), _opposite),
                Rule(pick(x + c, y) + d, pick(x, y + d), _opposite),
            )
        ),
        *any_order(Rule(most(x, y) + least(x, y), x + y)),
        Rule(x + c + d, x + (c + d)),
        *any_order(Rule(x * y + x, (y + 1) * x)),
        *(Rule(a + b, (y + z) * x) for b in (x * z, z * x) for a in (x * y, y * x)),
        *any_order(Rule(x // y * y + x % y, x)),
        Rule((x % d + c) // d + x // d, (x + c) // d, lambda m: m.d > 0),
        Rule(x // 2 + x % 2, (x + 1) // 2, again=True),
        Rule(x + (c - y), x - y + c, again=True),
        Rule(c - y + x, x - y + c, again=True),
        Rule(x + c + y, x + y + c, again=True),
        Rule(x + (y + c), x + y + c, again=True),
        Rule(x + most(y, z), most(y, z) + x, again=True),
        Rule(x + least(y, z), least(y, z) + x, again=True),
    ]


def _differences() -> list[Rule]:
    def scaled(m: Match) -> bool:
        return bool(m.e == m.c * m.d)

    return [
        *any_order(Rule(x + y - y, x)),
        *any_order(Rule(x - (x + y), 0 - y)),
        *(
            rule
            for pick, other in ((least, most), (most, least))
            for rule in (
                Rule(pick(x, y) - y, pick(x - y, 0)),
                Rule(x - other(y, x), pick(x - y, 0)),
                Rule(x - other(x, y), pick(0, x - y)),
                Rule(pick(y, x) - y, pick(0, x - y)),
                *(Rule(pick(a, z) - x, pick(y, z - x)) for a in (x + y, y + x)),
                *(Rule(pick(z, a) - x, pick(z - x, y)) for a in (x + y, y + x)),
                *(Rule(x - pick(a, z), other(0 - y, x - z)) for a in (x + y, y + x)),
                *(Rule(x - pick(z, a), other(x - z, 0 - y)) for a in (x + y, y + x)),
                Rule(pick(x, y) - pick(y, x), 0),
            )
        ),
        Rule(x - x, 0),
        *any_order(Rule(x * y - x, (y - 1) * x)),
        *any_order(Rule(x - y * x, (1 - y) * x)),
        *(Rule(a - b, (y - z) * x) for b in (x * z, z * x) for a in (x * y, y * x)),
        Rule(x + c - d, x + (c - d)),
        *any_order(Rule(x + y - (x + z), y - z)),
        Rule(x - x // c * c, x % c),
        Rule(x // c * c - x, 0 - x % c),
        Rule(x - (x + y) // c * c, (x + y) % c - y),
        Rule((x + y) // c * c - x, y - (x + y) % c),
        Rule(x - (x - y) // c * c, (x - y) % c + y),
        Rule((x - y) // c * c - x, 0 - (x - y) % c - y),
        Rule((x + c) // 2 - (x + d) // 2, x % 2 * (c % 2 - d % 2) + (c // 2 - d // 2), again=True),
        Rule(x // 2 - (x + d) // 2, x % 2 * (0 - d % 2) - d // 2, again=True),
        Rule((x + c) // 2 - x // 2, x % 2 * (c % 2) + c // 2, again=True),
        Rule(x * d - x // c * e, x % c * d, scaled),
        Rule(x // c * e - x * d, 0 - x % c * d, scaled),
        Rule(x * d - (x + y) // c * e, ((x + y) % c - y) * d, scaled),
        Rule((x + y) // c * e - x * d, (y - (x + y) % c) * d, scaled),
        Rule((x + 1) // 2 - x % 2, x // 2, again=True),
        Rule((x + d) // c - (x + e) // c, ((x + e % c) % c + (d - e)) // c, _positive),
        Rule((x + d) // c - x // c, (x % c + d) // c, _positive),
        Rule(x - c, x + (0 - c)),
        Rule(x + c - y, x - y + c, again=True),
        Rule(x - (y + c), x - y + (0 - c), again=True),
        Rule(x - (y - z), x + z - y, again=True),
        Rule(x - y * c, x + y * (0 - c), again=True),
    ]


def _products() -> list[Rule]:
    return [
        Rule((x + c) * d, x * d + c * d),
        Rule(x * c * d, x * (c * d)),
        *(Rule(a, x * y) for a in (least(x, y) * most(x, y), most(x, y) * least(x, y))),
        Rule(x * (c * y), x * y * c, again=True),
        Rule(c * x, x * c, again=True),
        Rule((x - y) * c, (y - x) * (0 - c), lambda m: m.c < 0, again=True),
    ]


def _quotients() -> list[Rule]:
    def both_positive(m: Match) -> bool:
        return bool(m.c > 0 and m.d > 0)

    return [
        Rule(x / c / d, x / (c * d), both_positive),
        Rule(x * c / d, x * (c / d), _divides),
        Rule(x * c / d, x / (d / c), lambda m: both_positive(m) and m.d % m.c == 0),
        Rule(x // c // d, x // (c * d), both_positive),
        Rule((x // c + e) // d, (x + c * e) // (c * d), both_positive),
        Rule(x // x, 1),
        Rule(x * c // x, c),
        Rule((x % 2 + 1) // 2, x % 2),
        *(
            rule
            for pick in (least, most)
            for rule in (
                Rule(pick(x * c, y) // d, pick(x * (c // d), y // d), _divides),
                Rule(pick(y, x * c) // d, pick(y // d, x * (c // d)), _divides),
            )
        ),
        Rule((x * c + y + z) // d, x * (c // d) + (y + z) // d, _divides),
        Rule((x + c) // d, x // d + c // d, _divides),
        *any_order(Rule((x + y) // x, y // x + 1, nonnegative=x)),
        Rule((x + y + z) // x, (y + z) // x + 1, nonnegative=x),
        Rule((y + x + z) // x, (y + z) // x + 1, nonnegative=x),
        *(Rule((a + y) // z, x + y // z, nonnegative=z) for a in (x * z, z * x)),
        *(Rule((y + a) // z, y // z + x, nonnegative=z) for a in (x * z, z * x)),
        Rule((x - x % c) // c, x // c),
    ]


def _remainders() -> list[Rule]:
    return [
        Rule(x * c % d, x * (c % d) % d),
        Rule((x * c + y) % d, y % d, _divides),
        Rule((x + c) % d, (x + c % d) % d, lambda m: m.d > 0 and not 0 <= m.c < m.d),
        Rule((x + y * c) % d, x % d, _divides),
        *any_order(Rule(x * y % y, 0)),
    ]


def _extrema(pick: Choice, other: Choice) -> list[Rule]:
    rounded_up = (x + c) // d * d
    lower = pick is least
    return [
        Rule(pick(x, x), x),
        Rule(pick(x + c, x + d), x + pick(c, d)),
        *(Rule(a, x + pick(c, 0)) for a in (pick(x + c, x), pick(x, x + c))),
        Rule(pick(c - x, d - x), pick(c, d) - x),
        *any_order(
            Rule(pick(rounded_up, x), x if lower else rounded_up, lambda m: 0 <= m.c == m.d - 1)
        ),
        *any_order(Rule(pick(x, x // c * c), x // c * c if lower else x, _positive)),
        *(Rule(pick(pick(x, y), a), pick(x, y)) for a in (x, y, other(x, y), other(y, x))),
        *(Rule(pick(a, pick(x, y)), pick(x, y)) for a in (x, y)),
        *any_order(Rule(pick(other(x, y), x), x)),
        Rule(pick(pick(pick(x, y), z), y), pick(pick(x, y), z)),
        *(
            Rule(pick(inner(*a), inner(*b)), inner(pick(y, z), x))
            for inner in (other, pick)
            for a in ((x, y), (y, x))
            for b in ((x, z), (z, x))
        ),
        *(Rule(pick(a, b), pick(y, z) + x) for a in (y + x, x + y) for b in (z + x, x + z)),
        Rule(pick(y - x, z - x), pick(y, z) - x),
        Rule(pick(x - y, x - z), x - other(y, z)),
        Rule(pick(pick(x, c), d), pick(x, pick(c, d))),
        Rule(pick(x // c, y // c), pick(x, y) // c, _positive),
        Rule(pick(x * c, y * c), pick(x, y) * c, _positive),
        Rule(pick(x * c, y * c), other(x, y) * c),
        Rule(pick(x * d, c), pick(x, c // d) * d, _divides),
        Rule(pick(x * d, c), other(x, c // d) * d, lambda m: m.d < 0 and m.c % m.d == 0),
        Rule(pick(pick(x, c), y), pick(pick(x, y), c), again=True),
        Rule(pick(c - x, d), c - other(x, c - d), lambda m: m.d != 0, again=True),
    ]


RULES = [
    *(_sums() + _differences() + _products() + _quotients() + _remainders()),
    *(_extrema(least, most) + _extrema(most, least)),
]
