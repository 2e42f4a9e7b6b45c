"""Syntax trees to text."""

from __future__ import annotations

from irdsl.syntax.tree import Stmt

from .expressions import expression_text, written_once
from .literals import BlockString
from .statements import statements_text

__all__ = ["BlockString", "expression_text", "layout", "wrap_text", "written_once"]


def layout(statements: list[Stmt], width: int | None = None) -> str:
    """The text of statements, ending in a newline: one to a line, or wrapped as Black would."""
    text = statements_text(statements)
    return text if width is None else wrap_text(text, width)


def wrap_text(text: str, width: int) -> str:
    """A text that is known to be valid, in Black's style and with its comments."""
    from .wrap import wrap

    return wrap(text, width)
