"""TIR's intrinsics: one row each, which says how it is read, typed and printed."""

from .generic import generic_call
from .intrinsic import Intrinsic
from .table import is_known, is_pure, lookup, names, register, spell

__all__ = [
    "Intrinsic",
    "generic_call",
    "is_known",
    "is_pure",
    "lookup",
    "names",
    "register",
    "spell",
]
