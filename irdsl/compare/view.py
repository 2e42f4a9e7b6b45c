"""All the changes of one comparison as text: hunks, statistics, or the message of a failed test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from irdsl.ir.collector import paused_gc
from irdsl.ir.equality import structural_equal
from irdsl.ir.errors import MESSAGE_WIDTH, counted, shorten

from .changes import Change, diff
from .edits import Edit
from .hunks import Output, Rank, Style, hunks, more_lines
from .listing import Listing, function_listings, is_whole_function
from .places import Side

MOST_REPORTED = 400  # lines in the message of a failed test
FUNCTION_LINES = 5  # shown of an added or removed function, besides the lines of context
KIND_COLOURS = {"changed": "yellow", "added": "green", "removed": "red"}


def assert_structural_equal(a: object, b: object, map_free_vars: bool = False) -> None:
    """Raise an AssertionError with the changes' paths and lines, unless two nodes are equal."""
    __tracebackhide__ = True  # pytest then points at the caller
    if not structural_equal(a, b, map_free_vars):
        raise AssertionError(f"the IR differs: {report(diff(a, b, map_free_vars), paths=True)}")


def report(
    changes: Sequence[Change], most_lines: int | None = MOST_REPORTED, paths: bool = False
) -> str:
    """A summary and then the hunks, for the message of a failed test."""
    lines = [text for _, text in _output(changes, Style(paths=paths))]
    return "\n".join([summary(changes), "", *_truncated(lines, most_lines)]).rstrip()


def render(changes: Sequence[Change], style: Style) -> str:
    """The hunks and then a summary, in no more lines than both inputs have together."""
    if not changes:
        return ""
    output = [*_output(changes, style), (Rank.BLANK, ""), (Rank.SUMMARY, summary(changes))]
    limit = sum(map(_length, changes[0]._sides)) + sum(it[0] is Rank.REQUESTED for it in output)
    for rank in Rank:
        if len(output) > limit and rank < Rank.ESSENTIAL:
            output = [it for it in output if it[0] is not rank]
    return "".join(f"{line}\n" for line in _truncated([text for _, text in output], limit))


def statistics(changes: Sequence[Change], style: Style) -> str:
    """One line for each function that differs, and a summary."""
    groups = [(shorten(name or "(module)", style.width), it) for name, it in by_function(changes)]
    width = min(max((len(name) for name, _ in groups), default=0), style.width // 2)
    lines = [f"{name:<{width}} | {tally(edits, style)}" for name, edits in groups]
    return "".join(f"{line}\n" for line in [*lines, summary(changes)]) if changes else ""


def tally(edits: Sequence[Edit], style: Style) -> str:
    """Such as "2 changed, 1 added", for the edits of one function."""
    if is_whole_function(edits[0]):
        return style.styled(f"{edits[0].kind} function", KIND_COLOURS[edits[0].kind])
    counts = Counter(str(edit.kind) for edit in edits)
    kinds = (kind for kind in KIND_COLOURS if counts[kind])
    return ", ".join(style.styled(f"{counts[it]} {it}", KIND_COLOURS[it]) for it in kinds)


def summary(changes: Sequence[Change]) -> str:
    functions = {change.function for change in changes} - {None}
    where = f" in {counted(len(functions), 'function')}" if functions else ""
    return f"{counted(len(changes), 'change')}{where}"


def by_function(changes: Sequence[Change]) -> Iterator[tuple[str | None, list[Edit]]]:
    for name, group in groupby(changes, lambda change: change.function):
        yield name, [change._edit for change in group]


def listings(changes: Sequence[Change]) -> Iterator[list[Listing]]:
    """The listings of each function that differs."""
    for _, edits in by_function(changes):
        with paused_gc():
            found = list(function_listings(edits, changes[0]._sides))
        yield found


def _output(changes: Sequence[Change], style: Style) -> Iterator[Output]:
    """The files are named in the heading of an only function, or else above all functions."""
    is_long = len({change.function for change in changes}) > 1
    names = [shorten(side.name, MESSAGE_WIDTH) for side in changes[0]._sides] if is_long else []
    for sign, name in zip(("---", "+++") if len(set(names)) > 1 else ("in",), names, strict=False):
        yield Rank.ESSENTIAL, style.styled(f"{sign} {name}", "bold")
    for first, *others in listings(changes):
        title = style.styled(shorten(first.title, MESSAGE_WIDTH), "bold")
        if is_long:
            yield Rank.BLANK, ""
        yield Rank.ESSENTIAL, title if is_long else changes[0]._heading(title)
        is_whole = is_whole_function(first.edits[0])
        yield from hunks(first, style, FUNCTION_LINES + style.context if is_whole else None)
        for listing in others:
            yield Rank.BLANK, ""
            yield from hunks(listing, style)


def _length(side: Side) -> int:
    """The lines of a side's text."""
    return side.source.text.rstrip("\n").count("\n") + 1 if side.source else MOST_REPORTED


def _truncated(lines: list[str], limit: int | None) -> list[str]:
    if limit is None or len(lines) <= limit:
        return lines
    return [*lines[: limit - 1], more_lines(len(lines) - limit + 1)]
