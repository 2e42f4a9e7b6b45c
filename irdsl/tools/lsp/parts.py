"""A text cut into a module's functions and what lies around them, so that each is indexed alone."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

from irdsl.reuse import Layout


class Part(NamedTuple):
    """A function under its own name, or other text under a number. Lines count from 0."""

    name: str
    text: str
    line: int
    is_function: bool = False


class Place(NamedTuple):
    """A position, from the start of a part. It stays true while other parts are edited."""

    part: str
    line: int
    column: int


class Parts:
    def __init__(self, text: str, layout: Layout | None = None) -> None:
        self.all: list[Part] = []
        done = line = others = 0
        pieces = [(it.start, it.text, name) for name, it in layout.pieces.items()] if layout else []
        for start, piece, name in [*pieces, (len(text), "", "")]:
            if start > done or not self.all:
                self.all.append(Part(str(others), text[done:start], line))
                line, others = line + text.count("\n", done, start), others + 1
            if name:
                self.all.append(Part(name, piece, line, True))
            done, line = start + len(piece), line + piece.count("\n")
        self.by_name = {part.name: part for part in self.all}
        self.functions = {part.name: part for part in self.all if part.is_function}
        self._lines = [part.line for part in self.all]

    def between(self, first: int, last: int) -> list[Part]:
        """The parts that some lines touch."""
        start = max(0, bisect_right(self._lines, first) - 1)
        return self.all[start : max(bisect_right(self._lines, last), start + 1)]

    def at(self, line: int) -> Part:
        return self.all[max(0, bisect_right(self._lines, line) - 1)]

    def place(self, line: int, column: int) -> Place:
        part = self.at(line)
        return Place(part.name, line - part.line, column)

    def position(self, place: Place) -> tuple[int, int]:
        return self.by_name[place.part].line + place.line, place.column
