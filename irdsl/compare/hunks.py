"""A listing as the hunks of a unified diff, cut to a width."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from irdsl.ir.errors import counted, shorten

from .edits import Edit
from .listing import Block, Line, Listing, Row, indentation

WIDTH = 120
MOST_MARKS = 6  # in one line
COLOURS = {"-": "red", "+": "green", "~": "dim", " ": "dim"}
_REPEATED_FIELD = re.compile(r"(\.\w+)(?:\1\b){7,}")

Paint = Callable[..., str]  # (text, *styles)


class Style(NamedTuple):
    """With no `paint` to give colours, carets stand under what differs."""

    width: int = WIDTH
    context: int = 1
    paths: bool = False
    paint: Paint | None = None

    def styled(self, text: str, *styles: str) -> str:
        return self.paint(text, *styles) if self.paint else text


class Rank(IntEnum):
    """The order in which kinds of lines are left out, if a diff would be too long."""

    BLANK = 0
    CONTEXT = 1
    SUMMARY = 2
    CARETS = 3
    NOTE = 4
    ESSENTIAL = 5
    REQUESTED = 6


Output = tuple[Rank, str]


def hunks(listing: Listing, style: Style, most_lines: int | None = None) -> Iterator[Output]:
    """The changed lines with their context. `most_lines` limits each side of each block."""
    for number, blocks in enumerate(_grouped(listing.blocks, style.context)):
        if number:
            yield Rank.CONTEXT, style.styled(f"{'...':>8}", "dim")
        yield from _Hunk(blocks, style, most_lines).lines()


def path_line(edit: Edit, style: Style) -> str:
    path = _REPEATED_FIELD.sub(lambda run: f"{run[1]}{{{len(run[0]) // len(run[1])}}}", edit.path)
    return style.styled(f"  at {_fitted([path, ''], 2 * style.width)[0]}", "dim")


def more_lines(number: int) -> str:
    return f"... and {counted(number, 'more line')}"


def _grouped(blocks: list[Block], context: int) -> Iterator[list[Block]]:
    """The blocks of each hunk. Changes share a hunk if their contexts touch."""
    hunk: list[Block] = []
    for number, block in enumerate(blocks):
        rows, is_last = block.rows, number == len(blocks) - 1
        if block.changed or (hunk and not is_last and len(rows) <= 2 * context):
            hunk.append(block)
            continue
        if hunk:
            yield [*hunk, block._replace(rows=rows[:context])]
        hunk = [] if is_last else [block._replace(rows=rows[max(len(rows) - context, 0) :])]
    if hunk:
        yield hunk


class _Hunk:
    def __init__(self, blocks: list[Block], style: Style, most_lines: int | None) -> None:
        self.blocks, self.style, self.most_lines = blocks, style, most_lines
        changed = [row for block in blocks if block.changed for row in block.rows]
        self.context_is_left = any(row.left for row in changed)
        context = [self._context(row) for it in blocks if not it.changed for row in it.rows]
        shown = [*context, *(line for row in changed for line in (row.left, row.right))]
        indents = [indentation(line.text) for line in shown if line and line.text] or [0]
        self.margin = min(indents)
        # A deep loop nest would leave no room for its code, so its indentation shrinks.
        depth = max(indents) - self.margin
        self.shrink = next((n for n in (1, 2) if depth // n <= style.width // 4), 4)

    def _context(self, row: Row) -> Line | None:
        return row.left if self.context_is_left else row.right

    def lines(self) -> Iterator[Output]:
        """Notes follow their block, but those of the last block follow its context too."""
        last = next(block for block in reversed(self.blocks) if block.changed)
        for block in self.blocks:
            yield from self._changes(block) if block.changed else self._unchanged(block)
            if block is not last:
                yield from self._notes(block)
        yield from self._notes(last)

    def _unchanged(self, block: Block) -> Iterator[Output]:
        for row in block.rows:
            if (line := self._context(row)) and line.text:
                yield from self._line("~" if row.affected else " ", line, Rank.CONTEXT)

    def _changes(self, block: Block) -> Iterator[Output]:
        """A changed line stands right above what it becomes. Other lines are grouped by sign."""
        paired = [n for n, row in enumerate(block.rows) if row.is_pair]
        for start, end in pairwise([0, *paired, len(block.rows)]):
            yield from self._side("-", (row.left for row in block.rows[start:end]))
            yield from self._side("+", (row.right for row in block.rows[start:end]))

    def _notes(self, block: Block) -> Iterator[Output]:
        for note in block.notes:
            text = f"  = {shorten(note, 2 * self.style.width)}"
            yield Rank.NOTE, self.style.styled(text, "cyan")
        if self.style.paths:
            yield from ((Rank.REQUESTED, path_line(edit, self.style)) for edit in block.edits)

    def _side(self, sign: str, lines: Iterable[Line | None]) -> Iterator[Output]:
        present = [line for line in lines if line]
        is_long = self.most_lines is not None and len(present) > self.most_lines + 1
        shown = present[: self.most_lines] if is_long else present
        for line in shown:
            yield from self._line(sign, line, Rank.ESSENTIAL)
        if is_long:
            text = f"  {sign}      | {more_lines(len(present) - len(shown))}"
            yield Rank.ESSENTIAL, self.style.styled(text, COLOURS[sign])

    def _line(self, sign: str, line: Line, rank: Rank) -> Iterator[Output]:
        styled, colour = self.style.styled, COLOURS[sign]
        gutter, indent = f"  {sign} {line.number:>4} | ", indentation(line.text)
        padding = " " * ((indent - self.margin) // self.shrink)
        bounds = [indent, *(at for mark in line.marks[:MOST_MARKS] for at in mark), len(line.text)]
        room = max(self.style.width - len(gutter) - len(padding), 30)
        pieces = _fitted([line.text[start:end] for start, end in pairwise(bounds)], room)
        code = "".join(styled(it, colour, *["mark"] * (n % 2)) for n, it in enumerate(pieces))
        yield rank, f"{styled(gutter, colour)}{padding}{code}".rstrip()
        if line.marks and not self.style.paint:
            carets = "".join(" ^"[n % 2] * len(piece) for n, piece in enumerate(pieces))
            yield Rank.CARETS, f"{'| ':>{len(gutter)}}{padding}{carets}".rstrip()


def _fitted(pieces: Sequence[str], width: int) -> list[str]:
    """Cut the longest pieces of a line until it fits. Every second piece is a mark."""
    longest = width
    for done, size in enumerate(sorted(map(len, pieces))):
        longest = max(width // (len(pieces) - done), 5)
        if size > longest:
            break
        width -= size
    head, tail = (longest - 3) // 3, longest - 3 - (longest - 3) // 3
    cut = [it if len(it) <= longest else f"{it[:head]}...{it[-tail:]}" for it in pieces[:-1]]
    return [shorten(piece, longest) for piece in (*cut, pieces[-1])]
