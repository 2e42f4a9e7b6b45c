"""Simplifying index arithmetic as TVM's analyzer does, and proving things about it.

With `nonnegative`, variables are taken to be sizes, as those in Relax shapes are.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from irdsl.dialects.tir.nodes.prim import Add, BinaryOp, Mul
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import IntImm, PrimExpr, Var, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node

from . import fold
from .refold import operands

# A larger expression is left as it is, which bounds both the work and the recursion.
MAX_NODES = 300

Ranges = Mapping[PrimExpr, tuple[int, int]]  # the least and greatest values of variables


def simplify(
    expr: fold.Operand, nonnegative: bool = False, ranges: Ranges | None = None
) -> PrimExpr:
    expr = as_prim(expr)
    if _is_plainly_simple(expr) or is_larger(expr, MAX_NODES):
        return expr
    from .algebra.reducer import TooHardError
    from .algebra.simplifier import Simplifier

    try:
        return Simplifier(nonnegative, ranges).simplified(expr)
    except (TooHardError, IRError, RecursionError):  # IRError: an overflow, or a zero divisor
        return expr


def bounds_of(expr: PrimExpr, ranges: Ranges) -> tuple[int, int]:
    """The least and the greatest value of an integer, with INFINITE for one that is unknown."""
    from .algebra.bounds import INFINITE
    from .algebra.reducer import TooHardError
    from .algebra.simplifier import Simplifier

    if expr.dtype in fold.INDEX_DTYPES and not is_larger(expr, MAX_NODES):
        with suppress(TooHardError, IRError, RecursionError):
            return Simplifier(ranges=ranges).bounds(expr)
    return -INFINITE, INFINITE


def extent(start: fold.Operand, stop: fold.Operand) -> PrimExpr:
    """`stop - start`, simplified."""
    start, stop = fold.match_dtypes(start, stop)
    if type(stop) is Add and type(stop.b) is IntImm and same(stop.a, start):
        return stop.b
    if (
        type(start) is type(stop) is Add
        and type(start.b) is type(stop.b) is IntImm
        and same(stop.a, start.a)
    ):
        return fold.sub(stop.b, start.b)
    return simplify(fold.sub(stop, start))


def prove(condition: fold.Operand, nonnegative: bool = False, ranges: Ranges | None = None) -> bool:
    """Whether a condition is known to hold. False means only that no proof was found."""
    result = simplify(condition, nonnegative, ranges)
    return isinstance(result, IntImm) and bool(result.value)


def prove_equal(a: fold.Operand, b: fold.Operand, nonnegative: bool = False) -> bool:
    a, b = as_prim(a), as_prim(b)
    if isinstance(a, IntImm) and isinstance(b, IntImm):
        return a.value == b.value
    return same(a, b) or (not _both_leaves(a, b) and prove(fold.eq(a, b), nonnegative))


def prove_different(a: fold.Operand, b: fold.Operand, nonnegative: bool = False) -> bool:
    a, b = as_prim(a), as_prim(b)
    if isinstance(a, IntImm) and isinstance(b, IntImm):
        return a.value != b.value
    return not (_both_leaves(a, b) or same(a, b)) and prove(fold.ne(a, b), nonnegative)


def same(a: PrimExpr, b: PrimExpr) -> bool:
    """Structural equality, with a short cut for plain arithmetic."""
    pairs = [(a, b)]
    while pairs:
        a, b = pairs.pop()
        if a is b:
            continue
        if type(a) is not type(b) or type(a) is Var:
            return False
        if isinstance(a, BinaryOp) and isinstance(b, BinaryOp):
            pairs += (a.a, b.a), (a.b, b.b)
        elif isinstance(a, IntImm) and isinstance(b, IntImm):
            if a.value != b.value or a.dtype != b.dtype:
                return False
        elif not structural_equal(a, b):
            return False
    return True


def is_larger(expr: Node, limit: int) -> bool:
    """Whether an expression, written out, has more nodes than the limit."""
    stack = [expr]
    for _ in range(limit):
        stack += operands(stack.pop())
        if not stack:
            return False
    return True


def _both_leaves(a: PrimExpr, b: PrimExpr) -> bool:
    return isinstance(a, (Var, IntImm)) and isinstance(b, (Var, IntImm))


def _is_plainly_simple(expr: PrimExpr) -> bool:
    """Constants, variables, `n + 4` and `n * 4`: most of what the reader asks about."""
    if isinstance(expr, (Add, Mul)) and type(expr.a) is Var and type(expr.b) is IntImm:
        neutral = 1 if type(expr) is Mul else 0
        return expr.b.value > neutral
    return isinstance(expr, (IntImm, Var))
