"""Syntax trees to text."""

from __future__ import annotations

from irdsl.syntax.tree import Stmt

from .expressions import expression_text
from .literals import BlockString
from .statements import statements_text

__all__ = ["BlockString", "expression_text", "layout"]


def layout(statements: list[Stmt], width: int | None = None) -> str:
    """The text of statements, ending in a newline: one to a line, or wrapped as Black would."""
    return statements_text(statements)
