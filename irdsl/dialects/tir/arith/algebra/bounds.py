"""What can be said of a term's value without knowing its variables."""

from __future__ import annotations

from math import gcd

from irdsl.dialects.tir.nodes.prim import (
    Add,
    BitwiseAnd,
    Div,
    FloorDiv,
    FloorMod,
    Max,
    Min,
    Mod,
    Mul,
    Sub,
)
from irdsl.ir.dtype import data_type, integer_range
from irdsl.ir.expr import Cast, IntImm, PrimExpr

from .terms import ON_CONSTANTS, Head, Term

INFINITE = 2**63 - 1
Bounds = tuple[int, int]
UNBOUNDED = (-INFINITE, INFINITE)


def bounds(term: Term, known: dict[Term, Bounds]) -> Bounds:
    """The least and the greatest value. `known` holds facts, and remembers what was worked out."""
    if type(term) is int:
        return term, term
    if (found := known.get(term)) is None:
        if type(term) is tuple:
            found = _combined(term[0], bounds(term[1], known), bounds(term[2], known))
            if term[0] is FloorMod and type(term[2]) is int and term[2] > 0:
                found = _on_grid(found, *congruence(term))
        else:
            found = _of_atom(term)
        known[term] = found = max(found[0], -INFINITE), min(found[1], INFINITE)
    return found


def congruence(term: Term) -> tuple[int, int]:
    """A step and an offset such that the term is `step * k + offset`, for some integer k."""
    if type(term) is not tuple:
        return (0, term) if type(term) is int else (1, 0)
    head, a, b = term
    (m, r), (n, s) = congruence(a), congruence(b)
    if head is Add or head is Sub:
        step, offset = gcd(m, n), ON_CONSTANTS[head](r, s)
    elif head is Mul:
        step, offset = gcd(m * n, m * s, n * r), r * s
    elif head is Min or head is Max:
        step, offset = gcd(m, n, r - s), r
    elif head is FloorMod and n == 0:
        step, offset = gcd(m, s), r
    elif head is FloorDiv and n == 0 and s > 0 and m % s == 0:
        step, offset = m // s, r // s
    else:
        return 1, 0
    return step, offset % step if step else offset


def _of_atom(atom: PrimExpr) -> Bounds:
    if isinstance(atom, BitwiseAnd) and isinstance(atom.b, IntImm) and atom.b.value >= 0:
        return 0, atom.b.value
    values = integer_range(atom.dtype)
    if isinstance(atom, Cast) and not data_type(atom.value.dtype).is_float:
        source = integer_range(atom.value.dtype)
        if source.start >= values.start and source.stop <= values.stop:
            values = source
    return values.start, values.stop - 1


def _on_grid(span: Bounds, step: int, offset: int) -> Bounds:
    low, high = span
    return (low + (offset - low) % step, high - (high - offset) % step) if step else span


def _combined(head: Head, a: Bounds, b: Bounds) -> Bounds:
    if head is Sub:
        head, b = Add, (-b[1], -b[0])
    if head is Add:
        low = -INFINITE if -INFINITE in (a[0], b[0]) else a[0] + b[0]
        return low, INFINITE if INFINITE in (a[1], b[1]) else a[1] + b[1]
    if head in (Div, Mod, FloorDiv, FloorMod):
        b = (b[0] or 1, b[1])  # a divisor is never zero
        if b[0] <= 0 <= b[1] or b[0] > b[1]:
            return UNBOUNDED
    if head is FloorMod or head is Mod:
        return _remainder(head, a, b)
    corners = [_corner(head, x, y) for x in a for y in b]
    return min(corners), max(corners)


def _corner(head: Head, x: int, y: int) -> int:
    if abs(x) == INFINITE and head in (Div, FloorDiv):
        return x if y > 0 else -x
    return ON_CONSTANTS[head](x, y)


def _remainder(head: Head, a: Bounds, b: Bounds) -> Bounds:
    if b[0] < 0:
        return (b[0] + 1, 0) if head is FloorMod else UNBOUNDED
    top = b[1] if b[1] == INFINITE else b[1] - 1
    if a[0] >= 0:
        return a if a[1] < b[0] else (0, min(a[1], top))
    return 0 if head is FloorMod else -top, top
