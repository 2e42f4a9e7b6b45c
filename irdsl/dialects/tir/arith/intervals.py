"""The values that an index takes while loop variables run through their domains."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Cast, IntImm, PrimExpr, Range, Var
from irdsl.ir.node import Node
from irdsl.ir.traverse import bottom_up

from . import fold
from .refold import operands
from .simplify import bounds_of, prove, prove_equal, same, simplify


class Interval(NamedTuple):
    """Both ends belong to it. A single value is one node at both ends."""

    low: PrimExpr
    high: PrimExpr

    @staticmethod
    def of(start: PrimExpr, extent: PrimExpr) -> "Interval":
        if isinstance(extent, IntImm) and extent.value == 1:
            return Interval(start, start)
        return Interval(start, fold.sub(fold.add(extent, start), 1))

    def mapped(self, function: Callable[[PrimExpr], PrimExpr]) -> "Interval":
        low = function(self.low)
        return Interval(low, low if self.low is self.high else function(self.high))

    def as_range(self) -> Range:
        low, high = self
        if low is high or prove_equal(low, high):
            return Range(low, fold.const(1, low.dtype))
        return self.covering()

    def covering(self) -> Range:
        return Range(simplify(self.low), simplify(fold.sub(fold.add(self.high, 1), self.low)))


# None stands for "any value".
Values = Interval | None
Ends = tuple[PrimExpr | None, PrimExpr | None]
Domains = Mapping[Var, Values]

# TVM does not follow these, even when their operands are fixed.
_ON_BITS = (prim.LShift, prim.RShift, prim.BitwiseAnd, prim.BitwiseOr, prim.BitwiseXor)


def union(a: Values, b: Values) -> Values:
    if a is None or b is None:
        return None
    if a.low is a.high and b.low is b.high and same(a.low, b.low):
        return a.mapped(simplify)
    return _hull(a, b).mapped(simplify)


def relaxed(interval: Values, domains: Domains) -> Values:
    """An interval whose ends no longer depend on the variables that have domains."""
    if interval is None:
        return None
    low = values(interval.low, domains)
    high = low if interval.low is interval.high else values(interval.high, domains)
    return Interval(low.low, high.high) if low and high else None


def values(expr: PrimExpr, domains: Domains) -> Values:
    if type(expr) is IntImm or (type(expr) is Var and expr not in domains):
        return Interval(expr, expr)
    found: dict[Node, Values] = {}
    clamped: dict[Node, Ends] = {}
    for node in bottom_up(expr, operands):
        if isinstance(node, PrimExpr):
            found[node] = _of_node(node, [found[part] for part in operands(node)], domains)
        if isinstance(node, prim.Min | prim.Max) and found[node] is None:
            a, b = (found[side] or clamped.get(side, (None, None)) for side in (node.a, node.b))
            low, high = clamped[node] = _clamp(node, a, b)
            found[node] = Interval(low, high) if low and high else None
    return found[expr]


def _clamp(node: prim.Min | prim.Max, a: Ends, b: Ends) -> Ends:
    """A minimum bounds even an unknown value from above, and a maximum from below."""
    build = fold.BUILDERS[type(node)]
    low, high = (build(x, y) if x and y else None for x, y in zip(a, b, strict=True))
    if isinstance(node, prim.Min):
        return low, high or a[1] or b[1]
    return low or a[0] or b[0], high


def _of_node(node: PrimExpr, inner: list[Values], domains: Domains) -> Values:
    itself = Interval(node, node)
    if isinstance(node, Var):
        return domains.get(node, itself)
    if isinstance(node, IntImm) or prim.is_call(node, "tirx.vscale"):
        return itself
    if isinstance(node, BufferLoad):
        fixed = not any(part in domains for part in bottom_up(node, operands))
        return itself if fixed and data_type(node.dtype).is_integer else None
    if isinstance(node, prim.BinaryOp):
        return None if isinstance(node, _ON_BITS) else _of_binary(node, *inner)
    if isinstance(node, prim.Select):
        return _hull(inner[2], inner[1]) if inner[1] and inner[2] else None
    if not inner or (first := inner[0]) is None:
        return None
    if isinstance(node, Cast):
        element = data_type(node.dtype).element
        return first.mapped(lambda end: fold.cast(element, end))
    if isinstance(node, prim.Ramp):
        if not (isinstance(node.stride, IntImm) and isinstance(node.lanes, IntImm)):
            return None
        reach = node.stride.value * (node.lanes.value - 1)
        return Interval(fold.add(first.low, min(reach, 0)), fold.add(first.high, max(reach, 0)))
    return first if isinstance(node, prim.Broadcast) else None


def _of_binary(node: prim.BinaryOp, a: Values, b: Values) -> Values:
    head, build = type(node), fold.BUILDERS[type(node)]
    if a and b and a.low is a.high and b.low is b.high:
        point = node if a.low is node.a and b.low is node.b else build(a.low, b.low)
        return Interval(point, point)
    if isinstance(node, prim.Comparison | prim.LogicalOp):
        return Interval(IntImm("bool", 0), IntImm("bool", 1))
    if head in (prim.Mod, prim.FloorMod) and b and b.low is b.high:
        return _remainders(node, a, b.low)
    if a is None or b is None:
        return None
    if head in (prim.Add, prim.Min, prim.Max):
        return Interval(build(a.low, b.low), build(a.high, b.high))
    if head is prim.Sub:
        return Interval(build(a.low, b.high), build(a.high, b.low))
    if head is prim.Mul and a.low is a.high:
        a, b = b, a
    if head in (prim.Mul, prim.Div, prim.FloorDiv) and b.low is b.high:
        return _by_sign(b.low, build(a.low, b.low), build(a.high, b.low))
    return None


def _by_sign(factor: PrimExpr, first: PrimExpr, last: PrimExpr) -> Interval:
    """The ends of a product or a quotient, which a negative factor turns around."""
    positive = fold.ge(factor, fold.const(0, factor.dtype))
    if prove(positive):
        return Interval(first, last)
    if prove(fold.logical_not(positive)):
        return Interval(last, first)
    return Interval(prim.Select(positive, first, last), prim.Select(positive, last, first))


def _remainders(node: prim.BinaryOp, dividend: Values, divisor: PrimExpr) -> Interval:
    zero = fold.const(0, divisor.dtype)
    if not prove(fold.ge(divisor, zero)):
        size = prim.Select(fold.ge(divisor, zero), divisor, fold.sub(zero, divisor))
        return Interval(fold.sub(zero, fold.sub(size, 1)), fold.sub(size, 1))
    if isinstance(node, prim.FloorMod) and isinstance(divisor, IntImm):
        if dividend:
            first, last = dividend.mapped(lambda end: fold.floordiv(end, divisor))
            if prove_equal(first, last):
                return dividend.mapped(lambda end: fold.sub(end, fold.mul(divisor, first)))
        # The dividend may step over the largest remainders, as `i * 4` does.
        if divisor.dtype in fold.INDEX_DTYPES:
            top = bounds_of(node, {})[1]
            return Interval(zero, IntImm(divisor.dtype, min(top, divisor.value - 1)))
    return Interval(zero, fold.sub(divisor, 1))


def _hull(a: Interval, b: Interval) -> Interval:
    return Interval(fold.minimum(a.low, b.low), fold.maximum(a.high, b.high))
