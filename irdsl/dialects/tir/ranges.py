"""The ways to write a range."""

from __future__ import annotations

from typing import Any

from irdsl.dialects.tir.arith.simplify import extent
from irdsl.ir.expr import IntImm, Range, as_prim
from irdsl.ir.fields import IRError


def range_of(domain: Any) -> Range:
    """A Range, a pair of ends, or an extent from zero."""
    if isinstance(domain, Range):
        return domain
    if isinstance(domain, tuple | list):
        if len(domain) != 2:
            raise IRError("a range has two ends")
        return Range(as_prim(domain[0]), extent(*domain))
    size = as_prim(domain)
    return Range(IntImm(size.dtype, 0), size)


class RangeConstructor:
    """`T.Range(begin, end)`, and `T.Range.from_min_extent`, which simplifies nothing."""

    kind_name = "function"

    def __call__(self, begin: Any, end: Any = None) -> Range:
        return range_of(begin if end is None else (begin, end))

    def member(self, reader: object, name: str) -> object:
        if name != "from_min_extent":
            raise IRError(f"Range has no attribute '{name}'")
        return lambda min_value, extent: Range(min_value, extent)


RANGE_CONSTRUCTOR = RangeConstructor()
