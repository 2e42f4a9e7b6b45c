"""The ways to write a range, in TIR and in Relax."""

from __future__ import annotations

from irdsl.ir.expr import IntImm, Range, as_prim
from irdsl.ir.fields import IRError
from irdsl.reader.values import Builtin

from .simplify import extent


def range_of(domain: object) -> Range:
    """A Range, a pair of ends, or an extent from zero."""
    if isinstance(domain, Range):
        return domain
    if isinstance(domain, (tuple, list)):
        if len(domain) != 2:
            raise IRError("a range has two ends")
        return Range(as_prim(domain[0]), extent(*domain))
    size = as_prim(domain)
    return Range(IntImm(size.dtype, 0), size)


RANGE_CONSTRUCTOR = Builtin(
    "Range",
    lambda begin, end=None: range_of(begin if end is None else (begin, end)),
    from_min_extent=lambda min_value, extent: Range(min_value, extent),  # it simplifies nothing
)
