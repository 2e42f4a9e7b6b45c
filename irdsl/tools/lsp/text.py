"""A text as the client sees it. Its columns count UTF-16 units, or whatever was agreed."""

from __future__ import annotations

import re
from collections.abc import Iterable

from lsprotocol import types

UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def _lines(text: str) -> list[str]:
    """pygls's own `splitlines` would also end a line at a form feed or U+2028."""
    return re.split(r"\r\n?|\n", text) if "\r" in text else text.split("\n")


class ClientText:
    def __init__(self, text: str, encoding: str) -> None:
        self.lines = _lines(text)
        self.line_end = "\r\n" if "\r\n" in text else "\n"
        self._codec, self._unit = UNITS[encoding]

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def apply(self, changes: Iterable[types.TextDocumentContentChangeEvent]) -> None:
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                first, start = self.locate(change.range.start)
                last, end = self.locate(change.range.end)
                new = self.lines[first][:start] + change.text + self.lines[last][end:]
                self.lines[first : last + 1] = _lines(new)
            else:
                self.lines = _lines(change.text)

    def locate(self, position: types.Position) -> tuple[int, int]:
        """The line of a position, and its column in characters."""
        if position.line >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        data = self.lines[position.line].encode(self._codec, "replace")
        before = data[: position.character * self._unit].decode(self._codec, "ignore")
        return position.line, len(before)

    def position(self, line: int, column: int) -> types.Position:
        line = min(line, len(self.lines) - 1)
        text = self.lines[line]
        if text.isascii():
            return types.Position(line, min(column, len(text)))
        return types.Position(line, len(text[:column].encode(self._codec, "replace")) // self._unit)

    def range(self, line: int, column: int, length: int) -> types.Range:
        return types.Range(self.position(line, column), self.position(line, column + length))

    def whole_lines(self, first: int, last: int) -> types.Range:
        return types.Range(types.Position(first, 0), self.position(last, len(self.lines[last])))
