"""The part of the reference interpreter that knows no dialect. Importing it loads no NumPy."""

from .errors import Fault, LimitExceeded, RunError, Unsupported
from .machine import EXPRESSIONS, FUNCTIONS, Limits, Machine, run

__all__ = [
    "EXPRESSIONS",
    "FUNCTIONS",
    "Fault",
    "LimitExceeded",
    "Limits",
    "Machine",
    "RunError",
    "Unsupported",
    "run",
]
