"""Integer expressions and conditions as shared terms, and their bounds."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from enum import IntEnum

from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.prim import MIRRORED, OPPOSITES
from irdsl.ir.expr import Cast, Expr, IntImm, Variable

Bounds = tuple[int, int]  # the least and the greatest value; those of a condition are 0 or 1
Known = dict["Term", Bounds]

UNBOUNDED = (-(2**80), 2**80)
MAX_DEPTH = 60  # a deeper term is opaque, which bounds the recursion
DTYPES = ("int32", "int64", "bool")  # arithmetic in any other may well wrap around


class Opacity(IntEnum):
    """What a term depends on, beside loop variables and sizes."""

    NOTHING = 0
    PARAMETERS = 1
    DATA = 2


class Term:
    """`head` is a number, a variable, an operator's class, or the weights of a sum.

    Equal terms are one object.
    """

    __slots__ = ("head", "operands", "variables", "opacity", "depth")

    def __init__(self, head: object, *operands: Term, opacity: Opacity = Opacity.NOTHING) -> None:
        self.head, self.operands = head, operands
        own = [self] if isinstance(head, Variable) else []
        self.variables: frozenset[Term] = frozenset(own).union(*(it.variables for it in operands))
        self.opacity: Opacity = max([opacity, *(it.opacity for it in operands)])
        self.depth: int = 1 + max([0, *(it.depth for it in operands)])


PARAMETER, DATA = Term(None, opacity=Opacity.PARAMETERS), Term(None, opacity=Opacity.DATA)


class Terms:
    """Makes the terms of one function. `values` holds what each variable stands for."""

    def __init__(self) -> None:
        self.values: dict[Variable, Term] = {}
        self._made: dict[tuple[object, ...], Term] = {}

    def make(self, head: object, *operands: Term) -> Term:
        """Sums get one form, since a guard and an index often group theirs differently."""
        if head in (prim.Add, prim.Sub):
            return self._sum([(operands[0], 1), (operands[1], 1 if head is prim.Add else -1)])
        if head is prim.Mul:
            for term, factor in (operands, operands[::-1]):
                if type(factor.head) is int:
                    return self._sum([(term, factor.head)])
        return self._shared(head, *operands)

    def _sum(self, parts: list[tuple[Term, int]]) -> Term:
        constant, factors = 0, dict[Term, int]()
        for term, factor in parts:
            if type(term.head) is int:
                constant += term.head * factor
            elif isinstance(term.head, tuple) or term.head is prim.Add:
                inner = term.head if isinstance(term.head, tuple) else (1, 1)
                parts += [(it, factor * n) for it, n in zip(term.operands, inner, strict=True)]
            else:
                factors[term] = factors.get(term, 0) + factor
        atoms = sorted((it for it in factors if factors[it] or it.opacity), key=id)
        weights = tuple(factors[it] for it in atoms)
        if not atoms:
            return self._shared(constant)
        total = atoms[0] if weights == (1,) else self._shared(weights, *atoms)
        return self._shared(prim.Add, total, self._shared(constant)) if constant else total

    def _shared(self, head: object, *operands: Term) -> Term:
        key = (head, *operands)
        if (term := self._made.get(key)) is None:
            term = self._made[key] = Term(head, *operands)
        return term if term.depth < MAX_DEPTH else DATA

    def of(self, expr: Expr, depth: int = 0) -> Term:
        if isinstance(expr, Variable):
            return self.values.get(expr, DATA)
        if isinstance(expr, IntImm):
            return self.make(expr.value)
        if depth > MAX_DEPTH or expr.dtype not in DTYPES:
            return DATA
        if isinstance(expr, prim.BinaryOp) and expr.a.dtype in DTYPES:
            a, b, head = self.of(expr.a, depth + 1), self.of(expr.b, depth + 1), type(expr)
            return self.make(MIRRORED[head], b, a) if head in MIRRORED else self.make(head, a, b)
        if isinstance(expr, prim.Not):
            return self.negated(self.of(expr.a, depth + 1))
        if isinstance(expr, Cast) and expr.dtype != "bool" and expr.value.dtype in DTYPES:
            return self.of(expr.value, depth + 1)
        if isinstance(expr, prim.Call) and prim.is_call(expr, "tirx.likely") and expr.args:
            return self.of(expr.args[0], depth + 1)
        return DATA

    def negated(self, condition: Term) -> Term:
        head, operands = condition.head, condition.operands
        if head in (prim.And, prim.Or):
            return self.make(OPPOSITES[head], *map(self.negated, operands))
        if head in OPPOSITES:
            return self.make(OPPOSITES[head], *reversed(operands))
        return self.make(prim.EQ, condition, self.make(0))

    def outside(self, value: Term, first: Term, extent: Term) -> Term:
        """The condition that a value lies outside a range."""
        end = extent if first.head == 0 else self.make(prim.Add, first, extent)
        return self.make(prim.Or, self.make(prim.LT, value, first), self.make(prim.LE, end, value))


def variables_of(terms: Iterable[Term]) -> frozenset[Term]:
    return frozenset[Term]().union(*(it.variables for it in terms))


def bounds(term: Term, known: Known) -> Bounds:
    """`known` holds facts, and keeps what is worked out. At one point, the result is exact."""
    if (found := known.get(term)) is None:
        if type(term.head) is int:
            return term.head, term.head
        parts = [known.get(it) or bounds(it, known) for it in term.operands]
        if isinstance(term.head, tuple):
            found = _weighted(term.head, parts)
        else:
            found = RULES[term.head](*parts) if term.head in RULES else UNBOUNDED
        known[term] = found
    return found


def _weighted(weights: tuple[int, ...], parts: list[Bounds]) -> Bounds:
    low = high = 0
    for weight, part in zip(weights, parts, strict=True):
        least, most = part if weight > 0 else part[::-1]
        low, high = low + weight * least, high + weight * most
    return low, high


def _at_corners(function: Callable[[int, int], int]) -> Callable[[Bounds, Bounds], Bounds]:
    def rule(a: Bounds, b: Bounds) -> Bounds:
        corners = [function(x, y) for x in a for y in b]
        return max(min(corners), UNBOUNDED[0]), min(max(corners), UNBOUNDED[1])

    return rule


def _if(
    test: Callable[[Bounds, Bounds], bool], rule: Callable[..., Bounds]
) -> Callable[..., Bounds]:
    return lambda a, b: rule(a, b) if test(a, b) else UNBOUNDED


def _modulo(a: Bounds, b: Bounds) -> Bounds:
    in_one_period = b[0] == b[1] and a[0] // b[0] == a[1] // b[0]
    return (a[0] % b[0], a[1] % b[0]) if in_one_period else (0, b[1] - 1)


def _bitwise(function: Callable[[int, int], int]) -> Callable[[Bounds, Bounds], Bounds]:
    def rule(a: Bounds, b: Bounds) -> Bounds:
        if a[0] == a[1] and b[0] == b[1]:
            return (function(a[0], b[0]),) * 2
        if min(a[0], b[0]) < 0:
            return UNBOUNDED
        all_bits = (1 << max(a[1], b[1]).bit_length()) - 1
        return 0, min(a[1], b[1]) if function is operator.and_ else all_bits

    return rule


def _equal(a: Bounds, b: Bounds) -> Bounds:
    return int(a[0] == a[1] == b[0] == b[1]), int(a[0] <= b[1] and b[0] <= a[1])


RULES: dict[object, Callable[..., Bounds]] = {
    prim.Add: lambda a, b: (a[0] + b[0], a[1] + b[1]),
    prim.Mul: _at_corners(operator.mul),
    prim.FloorDiv: _if(lambda a, b: b[0] > 0, _at_corners(operator.floordiv)),
    prim.FloorMod: _if(lambda a, b: b[0] > 0, _modulo),
    prim.Div: _if(lambda a, b: a[0] >= 0 < b[0], _at_corners(operator.floordiv)),
    prim.Mod: _if(lambda a, b: a[0] >= 0 < b[0], _modulo),
    prim.LShift: _if(lambda a, b: 0 <= b[0] <= b[1] < 31, _at_corners(operator.lshift)),
    prim.RShift: _if(lambda a, b: 0 <= b[0] <= b[1] < 31, _at_corners(operator.rshift)),
    prim.BitwiseAnd: _bitwise(operator.and_),
    prim.BitwiseOr: _bitwise(operator.or_),
    prim.BitwiseXor: _bitwise(operator.xor),
    **dict.fromkeys((prim.Min, prim.And), lambda a, b: (min(a[0], b[0]), min(a[1], b[1]))),
    **dict.fromkeys((prim.Max, prim.Or), lambda a, b: (max(a[0], b[0]), max(a[1], b[1]))),
    prim.LT: lambda a, b: (int(a[1] < b[0]), int(a[0] < b[1])),
    prim.LE: lambda a, b: (int(a[1] <= b[0]), int(a[0] <= b[1])),
    prim.EQ: _equal,
    prim.NE: lambda a, b: (1 - _equal(a, b)[1], 1 - _equal(a, b)[0]),
}
