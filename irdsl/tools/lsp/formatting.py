"""`irdsl fmt` for an open file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from irdsl.ir.errors import ParseError
from irdsl.tools.console import UsageError
from irdsl.tools.formatter import format_source
from irdsl.tools.settings import DEFAULT_WIDTH, settings_for

from .outline import STAND_IN_CLASS
from .view import View


def format_document(view: View, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    width = DEFAULT_WIDTH
    if path := view.path:
        try:
            settings = settings_for(path)
        except UsageError as error:
            raise JsonRpcInvalidParams(str(error)) from None
        if settings.excludes(path):
            return []
        width = settings.width
    return [
        types.TextEdit(
            view.text.whole_lines(line, line + old.count("\n")),
            new.replace("\n", view.text.line_end),
        )
        for line, old, new in _replacements(view, width)
        if new != old
    ]


def _replacements(view: View, width: int) -> Iterator[tuple[int, str, str]]:
    """The whole text, or if it has a syntax error, each function that has none."""
    text = str(view.text)
    with suppress(ParseError):
        yield 0, text, format_source(text, width)
        return
    for part in view.document.parts.functions.values():
        if part.text.startswith("    @"):  # any other indentation must change with its siblings'
            old = part.text.rstrip()
            with suppress(ParseError):
                new = format_source(STAND_IN_CLASS + old, width)
                yield part.line, old, new.removeprefix(STAND_IN_CLASS).rstrip()
