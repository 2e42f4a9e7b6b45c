"""TIR's intrinsics: one row each, which says how it is read, typed, printed and run."""

from .generic import generic_call
from .intrinsic import Intrinsic
from .meanings import elementwise
from .table import is_known, is_pure, lookup, names, register, spell

__all__ = [
    "Intrinsic",
    "elementwise",
    "generic_call",
    "is_known",
    "is_pure",
    "lookup",
    "names",
    "register",
    "spell",
]
