"""Places in a text."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple


class Source:
    """A text and its name, with line ends as `\\n`.

    A text that was cut out of a larger one keeps its true positions: `first_line` is the number
    of its first line, and `margins[i]` counts the characters removed from the start of line i.
    A text that was decoded, as a notebook's cells are, has an `origin` that takes a line and a
    column on to those in the file.
    """

    def __init__(
        self,
        text: str,
        filename: str | None = None,
        first_line: int = 1,
        margins: tuple[int, ...] = (),
        origin: Callable[[int, int], tuple[int, int]] | None = None,
    ) -> None:
        self.text = text
        self.filename = filename or "<string>"
        self.first_line = first_line
        self.margins = margins
        self.origin = origin

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def row(self, offset: int) -> int:
        """The index in `line_starts` of the line around an offset."""
        return bisect_right(self.line_starts, offset) - 1

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column of an offset in the file, both from 1."""
        row = self.row(offset)
        margin = self.margins[row] if row < len(self.margins) else 0
        position = row + self.first_line, offset - self.line_starts[row] + margin + 1
        return self.origin(*position) if self.origin else position

    def line_bounds(self, offset: int) -> tuple[int, int]:
        """The offsets at which the line around an offset starts and ends."""
        end = self.text.find("\n", offset)
        return self.text.rfind("\n", 0, offset) + 1, len(self.text) if end < 0 else end


class Span(NamedTuple):
    """A stretch of a source. Lines and columns count from 1, and are worked out on demand."""

    source: Source
    start: int
    end: int

    @property
    def filename(self) -> str:
        return self.source.filename

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]

    @property
    def end_line(self) -> int:
        return self.source.position(self.end)[0]

    @property
    def end_column(self) -> int:
        return self.source.position(self.end)[1]

    def __repr__(self) -> str:
        return f"{self.filename}:{self.line}:{self.column}"
