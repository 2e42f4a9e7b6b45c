"""The part of the reference interpreter that knows no dialect. Importing it loads no NumPy."""

from .errors import Fault, LimitExceeded, RunError, Unsupported
from .machine import FUNCTIONS, NODES, SCALARS, Limits, Machine, run

__all__ = [
    "FUNCTIONS",
    "NODES",
    "SCALARS",
    "Fault",
    "LimitExceeded",
    "Limits",
    "Machine",
    "RunError",
    "Unsupported",
    "run",
]
