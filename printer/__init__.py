"""Nodes to text. The dialects supply the rules."""

from .context import (
    EXPRESSIONS,
    FUNCTIONS,
    STATEMENTS,
    MetadataTable,
    Paths,
    Printer,
    by_fields,
    one_or_tuple,
)
from .layout import expression_text, layout, wrap_text, written_once
from .layout.expressions import BlockString
from .names import identifier
from .unit import FRAGMENTS, RANKS, render

__all__ = [
    "EXPRESSIONS",
    "FRAGMENTS",
    "FUNCTIONS",
    "RANKS",
    "STATEMENTS",
    "BlockString",
    "MetadataTable",
    "Paths",
    "Printer",
    "by_fields",
    "expression_text",
    "identifier",
    "layout",
    "one_or_tuple",
    "render",
    "wrap_text",
    "written_once",
]
