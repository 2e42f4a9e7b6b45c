"""Integer expressions as plain values, which compare and hash by content.

A term is a Python int, an atom (a node that is not looked into, such as a variable), or a tuple
of a node class and two terms. All parts of a term have one dtype, which it does not record.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from irdsl.dialects.tir.arith.fold import truncated, truncated_remainder
from irdsl.dialects.tir.nodes.prim import (
    Add,
    BinaryOp,
    Div,
    FloorDiv,
    FloorMod,
    Max,
    Min,
    Mod,
    Mul,
    Sub,
)
from irdsl.ir.fields import IRError

Term = Any
Head = type[BinaryOp]

ON_CONSTANTS: dict[Head, Callable[[int, int], int]] = {
    Add: operator.add,
    Sub: operator.sub,
    Mul: operator.mul,
    Div: truncated,
    Mod: truncated_remainder,
    FloorDiv: operator.floordiv,
    FloorMod: operator.mod,
    Min: min,
    Max: max,
}
DIVISIONS = (Div, Mod, FloorDiv, FloorMod)


def make(head: Head, a: Term, b: Term) -> Term:
    """A term, folded as `fold` would fold the node."""
    if type(b) is int:
        if b == 0 and head in DIVISIONS:
            raise IRError("division by zero")
        if type(a) is int:
            return ON_CONSTANTS[head](a, b)
        if (b == 0 and head in (Add, Sub)) or (b == 1 and head in (Mul, Div, FloorDiv)):
            return a
        if (b == 0 and head is Mul) or (b == 1 and head in (Mod, FloorMod)):
            return 0
    elif type(a) is int:
        if (a == 0 and head is Add) or (a == 1 and head is Mul):
            return b
        if a == 0 and (head is Mul or head in DIVISIONS):
            return 0
    return head, a, b


def has_head(term: Term, head: Head) -> bool:
    return type(term) is tuple and term[0] is head


def factors(*terms: Term) -> tuple[list[Term], int]:
    """The factors of a product that are not constants, and the product of those that are."""
    found, scale, stack = [], 1, list(reversed(terms))
    while stack:
        if has_head(term := stack.pop(), Mul):
            stack += term[2], term[1]
        elif type(term) is int:
            scale *= term
        else:
            found.append(term)
    return found, scale


def product(parts: list[Term], scale: int) -> Term:
    result: Term = 1
    for part in (*parts, scale):
        result = make(Mul, result, part)
    return result
