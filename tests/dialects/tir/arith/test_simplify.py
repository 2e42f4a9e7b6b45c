import random

import pytest

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.refold import substitute
from irdsl.dialects.tir.arith.simplify import extent, prove, prove_different, prove_equal, simplify
from irdsl.dialects.tir.nodes import prim

from .formulas import VARIABLES, build, spell, value

n, m, k = (VARIABLES[name] for name in "nmk")

SIMPLIFIED = [
    ("n * 16 + 16 - n * 16", "16"),
    ("m + n * 4 + 1 - k", "(((n * 4) + m) + 1) - k"),
    ("(n + 1) * 3", "(n * 3) + 3"),
    ("n - n * 8", "n * -7"),
    ("m - (n + m)", "0 - n"),
    ("n * m + n", "(m + 1) * n"),
    ("(n + 2 - 2 - 1) // 2 + 1", "((n - 1) // 2) + 1"),
    ("(n - 2) // 2 + 1", "n // 2"),
    ("n // 2 // 4", "n // 8"),
    ("n // 8 * 8 + n % 8", "n"),
    ("(n * 8 + m) % 4", "m % 4"),
    ("(n * 8 + m % 8) // 8", "n"),
    ("n * m * 6 // (m * 2)", "n * 3"),
    ("min(n + 4, m) - n", "min(4, m - n)"),
    ("max(n, n + 1)", "n + 1"),
    ("min(n % 4, 7)", "n % 4"),
    ("min(n, 2**63 - 1)", f"min(n, {2**63 - 1})"),
    ("min(n % 4, 2**63 - 1)", "n % 4"),
    ("min(i, 2**31 - 1)", "i"),
    ("cast('int64', i + 1) - cast('int64', i)", "1"),
    ("(n & 3) + 1 - (n & 3)", "1"),
    ("select(n % 4 < 4, n, m)", "n"),
    ("n + 1 > 5", "4 < n"),
    ("n + 1 <= (n + 1) // 2 * 2", "((n + 1) % 2) == 0"),
    ("n + 1 <= m", "n < m"),
    ("n <= m - 2", "(n + 2) <= m"),
    ("n * 4 < 10", "n < 3"),
    ("max(n, 2) < 6", "n < 6"),
    ("min(n, m) < 6", "(n < 6) or (m < 6)"),
    ("logical_not(n < m)", "m <= n"),
]


@pytest.mark.parametrize(("formula", "expected"), SIMPLIFIED)
def test_simplifies_and_then_rests(formula, expected):
    once = simplify(build(formula))
    assert spell(once) == expected
    assert spell(simplify(once)) == expected


@pytest.mark.parametrize(
    ("start", "stop", "expected"),
    [
        ("n * 0", "n", "n"),
        ("n * 4", "n * 4 + 4", "4"),
        ("n + 1", "n + 3", "2"),
        ("n", "m", "m - n"),
    ],
)
def test_extent(start, stop, expected):
    assert spell(extent(build(start), build(stop))) == expected


def test_proofs():
    assert prove_equal(build("(n + m) * 2"), build("m + m + n * 2"))
    assert prove_different(n, build("n + 1"))
    assert prove_different(build("n * 2"), build("m * 2 + 1"))
    assert not prove_equal(n, m)
    assert not prove_different(n, m)
    assert not prove(build("n >= 0"))


def test_sizes_are_not_negative():
    assert prove(build("n * m + 1 > 0"), nonnegative=True)
    assert simplify(build("max(n, 0)"), nonnegative=True) is n


def test_substitution_folds_only_what_it_changes():
    unfolded = prim.Add(m, fold.const(0, "int64"))
    expr = fold.add(build("n * 4"), unfolded)
    assert spell(substitute(expr, {n: fold.const(2, "int64")})) == "8 + (m + 0)"
    assert substitute(expr, {k: n}) is expr


def test_long_sums_need_no_recursion():
    total = n
    for _ in range(5000):
        total = prim.Add(total, m)
    assert simplify(total) is total
    assert spell(extent(total, fold.add(total, 3))) == "3"
    assert substitute(total, {m: fold.const(0, "int64")}) is n


def test_overflow_leaves_the_expression_alone():
    expr = build("(i * 2**20) * 2**20")
    assert simplify(expr) is expr


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice([n, m, k])
    constant = fold.const(rng.choice([-3, -1, 2, 2, 3, 4, 8, 16]), "int64")
    a = random_expression(rng, depth - 1)
    b = rng.choice([constant, random_expression(rng, rng.randrange(depth))])
    kinds = [prim.Add, prim.Sub, prim.Mul, prim.FloorDiv, prim.FloorMod]
    return rng.choice([*kinds, *kinds, prim.Min, prim.Max, prim.Div, prim.Mod])(a, b)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_simplifying_keeps_the_value(nonnegative):
    rng = random.Random(0)
    for _ in range(1500):
        expr = random_expression(rng, rng.randint(1, 4))
        if rng.random() < 0.3:
            expr = rng.choice([prim.LT, prim.GE, prim.EQ, prim.NE])(expr, random_expression(rng, 2))
        simple = simplify(expr, nonnegative)
        for _ in range(4):
            given = {var: rng.randint(0 if nonnegative else -20, 20) for var in (n, m, k)}
            try:
                expected = value(expr, given)
            except ZeroDivisionError:
                continue
            assert value(simple, given) == expected, (spell(expr), spell(simple))
