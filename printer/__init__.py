"""Nodes to text."""

from .context import EXPRESSIONS, FUNCTIONS, STATEMENTS, H, Paths, Printer, Table
from .layout import expression_text, layout, wrap_text
from .layout.literals import BlockString
from .names import identifier
from .shared import by_fields, exact_range, range_end, starts_at_zero
from .unit import script

__all__ = [
    "EXPRESSIONS",
    "FUNCTIONS",
    "STATEMENTS",
    "BlockString",
    "H",
    "Paths",
    "Printer",
    "Table",
    "by_fields",
    "exact_range",
    "expression_text",
    "identifier",
    "layout",
    "range_end",
    "script",
    "starts_at_zero",
    "wrap_text",
]
