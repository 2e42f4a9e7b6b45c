"""Ranges, which read back exactly only in some spellings."""

from __future__ import annotations

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.simplify import extent, same
from irdsl.ir.expr import IntImm, PrimExpr, Range
from irdsl.ir.fields import IRError
from irdsl.printer import EXPRESSIONS, Printer
from irdsl.syntax import tree


def range_end(part: Range) -> PrimExpr | None:
    """Where a range stops, unless reading its two ends would give another extent."""
    try:
        stop = fold.add(part.min, part.extent)
        return stop if same(extent(part.min, stop), part.extent) else None
    except IRError:
        return None


def exact_range(p: Printer, part: Range) -> tree.Expr:
    return p.call("tvm.ir.Range.from_min_extent", part.min, part.extent)


def as_slice(p: Printer, part: Range) -> tree.Expr:
    stop = range_end(part)
    return tree.Slice(p.expr(part.min), p.expr(stop), None) if stop else exact_range(p, part)


def starts_at_zero(part: Range) -> bool:
    start = part.min
    return isinstance(start, IntImm) and start.value == 0 and start.dtype == part.extent.dtype


@EXPRESSIONS.register(Range)
def _range(p: Printer, part: Range) -> tree.Expr:
    stop = range_end(part)
    name = "T.Range" if len(p.levels) > 2 or p.module is None else "I.Range"
    return p.call(name, part.min, stop) if stop else exact_range(p, part)
