"""Changes as text: both lines, a little context, and the differing part marked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import shorten
from irdsl.ir.expr import BaseFunc
from irdsl.ir.span import Source

from .changes import Change
from .explain import count
from .marks import Mark
from .places import Place

WIDTH = 120
_REPEATS = re.compile(r"(\.\w+)(?:\1\b){7,}")
MOST_REPORTED = 20
MOST_ROWS, MOST_MARKS = 6, 6  # of one side of a change, and of one row
COLOURS = {"-": "red", "+": "green", " ": "dim"}

Paint = Callable[..., str]  # (text, *styles)


class Row(NamedTuple):
    """A line in pieces, of which every second one is marked. With no number it is a remark."""

    number: int | None
    pieces: list[str]


class Excerpt(NamedTuple):
    """One side of a change."""

    before: list[Row]
    rows: list[Row]
    after: list[Row]


def excerpts(change: Change, width: int, context: int, most_rows: int) -> list[Excerpt | None]:
    """The lines of both sides, moved to the margin and cut to a width."""
    return [place and _excerpt(place, width, context, most_rows) for place in change._places]


def _excerpt(place: Place, width: int, context: int, most_rows: int) -> Excerpt:
    source, start, end = place.span
    first, last = (
        source.position(at)[0] - source.first_line for at in (start, max(start, end - 1))
    )
    if place.marks and last - first >= most_rows:
        first = source.position(place.marks[0][0])[0] - source.first_line
    shown = range(first, min(last + 1, first + most_rows))
    before = [n for n in range(max(first - context, 0), first) if _line(source, n).strip()]
    after = [n for n in range(last + 1, last + 1 + context) if _line(source, n).strip()]
    lines = [line for n in (*before, *shown, *after) if (line := _line(source, n)).strip()]
    indent = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    is_part = source.text[source.line_starts[first] : start].strip() and not place.marks

    def rows(numbers: Sequence[int], marks: list[Mark]) -> list[Row]:
        return [
            Row(n + source.first_line, _fitted(_pieces(source, n, indent, marks), width))
            for n in numbers
        ]

    own = rows(shown, [(start, end)] if is_part else place.marks)
    if hidden := last + 1 - shown.stop:
        own.append(Row(None, [f"... and {count(hidden, 'more line')}"]))
    return Excerpt(rows(before, []), own, rows(after, []))


def _line(source: Source, row: int) -> str:
    if row >= len(source.line_starts):
        return ""
    return source.text[slice(*source.line_bounds(source.line_starts[row]))]


def _pieces(source: Source, row: int, indent: int, marks: list[Mark]) -> list[str]:
    text, (at, end) = source.text, source.line_bounds(source.line_starts[row])
    code = end - len(text[at:end].lstrip())
    at += indent
    pieces: list[str] = []
    for start, stop in marks:
        start, stop = max(start, at, code), min(stop, end)
        if start < stop and len(pieces) < 2 * MOST_MARKS:
            pieces += [text[at:start], text[start:stop]]
            at = stop
    return [*pieces, text[at:end]]


def _fitted(pieces: list[str], width: int) -> list[str]:
    """Cut the longest pieces until the line fits, keeping what is next to each mark."""
    longest = width
    for done, size in enumerate(sorted(map(len, pieces))):
        longest = max(width // (len(pieces) - done), 5)
        if size > longest:
            break
        width -= size
    head, tail = (longest - 3) // 3, longest - 3 - (longest - 3) // 3
    cut = [it if len(it) <= longest else f"{it[:head]}...{it[-tail:]}" for it in pieces[:-1]]
    return [shorten(piece, longest) for piece in (*cut, pieces[-1])]


def render(
    changes: Sequence[Change], width: int = WIDTH, context: int = 1, paint: Paint | None = None
) -> str:
    """The changes, with carets under what differs unless `paint` gives colours."""
    with paused_gc():
        return "\n".join("\n".join([*_lines(it, width, context, paint), ""]) for it in changes)


def report(changes: Sequence[Change]) -> str:
    """For the message of a failed test."""
    rest = f", of which these are the first {MOST_REPORTED}" * (len(changes) > MOST_REPORTED)
    return f"{summary(changes)}{rest}\n\n{render(changes[:MOST_REPORTED]).rstrip()}"


def summary(changes: Sequence[Change]) -> str:
    functions = {change.function for change in changes} - {None}
    where = f" in {count(len(functions), 'function')}" if functions else ""
    return f"{count(len(changes), 'change')}{where}"


def _title(change: Change) -> str:
    if change.function is None:
        return change.kind
    item = change._edit.item
    is_whole = item.kind == "whole" and isinstance(item.step.value, BaseFunc)
    return f"{change.kind} {'function' if is_whole else 'in'} {change.function}"


def short_path(change: Change, width: int) -> str:
    path = _REPEATS.sub(lambda run: f"{run[1]}{{{len(run[0]) // len(run[1])}}}", change.path)
    return shorten(_fitted([path, ""], width)[0], width)


def _lines(change: Change, width: int, context: int, paint: Paint | None) -> Iterator[str]:
    styled = paint or (lambda text, *styles: text)
    places = [f"{it.filename}:{it.line}:{it.column}" for it in (change.left, change.right) if it]
    yield f"{styled(shorten(_title(change), width), 'bold')}: {shorten(' -> '.join(places), 400)}"
    yield styled(f"  at {short_path(change, 2 * width)}", "dim")
    left, right = excerpts(change, max(width - 11, 30), context, MOST_ROWS)
    around = left or right or Excerpt([], [], [])
    groups = (
        (" ", around.before),
        ("-", left.rows if left else []),
        ("+", right.rows if right else []),
        (" ", around.after),
    )
    for sign, rows in groups:
        for number, pieces in rows:
            gutter = f"  {sign} {number or '':>4} | "
            parts = [styled(p, COLOURS[sign], *["mark"] * (n % 2)) for n, p in enumerate(pieces)]
            yield (styled(gutter, COLOURS[sign]) + "".join(parts)).rstrip()
            if len(pieces) > 1 and not paint:
                carets = "".join(" ^"[n % 2] * len(piece) for n, piece in enumerate(pieces))
                yield f"{'| ':>{len(gutter)}}{carets}".rstrip()
    yield from (styled(f"  = {shorten(note, 2 * width)}", "cyan") for note in change.notes)
