"""Syntax trees to text."""

from __future__ import annotations

from irdsl.syntax.tree import Stmt

from .expressions import BlockString, expression_text, written_once
from .statements import statements_text

__all__ = ["BlockString", "expression_text", "layout", "wrap_text", "written_once"]

_DIGITS = b"0123456789"
_NOT_DIGITS = bytes(range(256)).translate(None, _DIGITS)


def layout(statements: list[Stmt], width: int | None = None) -> str:
    """The text of statements, ending in a newline: one to a line, or wrapped as Black would."""
    text = statements_text(statements)
    if width is None:
        return text
    # Many lines differ only in their digits, which have no say in the layout. With a 1 for each
    # digit, such lines are equal and are wrapped once. The digits then go back in, in order.
    data = text.encode(errors="surrogatepass")
    ones = data.translate(bytes.maketrans(_DIGITS, b"1" * 10)).decode(errors="surrogatepass")
    template = wrap_text(ones, width).replace("%", "%%").replace("1", "%c")
    return template % tuple(data.translate(None, _NOT_DIGITS))


def wrap_text(text: str, width: int) -> str:
    """A text that is known to be valid, in Black's style and with its comments."""
    from .wrap import wrap

    return wrap(text, width)
