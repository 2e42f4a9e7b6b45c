"""Mistakes in TIR that TVM compiles in silence. Each is reported only where it is certain."""

from irdsl.dialects import TIR
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.toolkit import Checker

from . import statements  # noqa: F401
from .accesses import AccessWalker

TIR.codes |= {
    "axis-out-of-range": "A block's axis is bound to a value outside its domain.",
    "undeclared-access": "A block's T.reads or T.writes omits an access.",
    "spatial-reduction": "A block accumulates over an axis that is declared spatial.",
    "race": "Every iteration of a parallel loop, or every thread, accumulates into one element.",
    "never-written": "A buffer is allocated and read, but nothing writes it.",
}


@TIR.lint("out-of-bounds", PrimFunc)
def _accesses(function: PrimFunc, checker: Checker) -> None:
    """An index lies outside its buffer."""
    if checker.complete:  # a statement that could not be read may be a guard or a store
        AccessWalker(checker, function).check()
