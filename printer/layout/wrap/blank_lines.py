"""How many blank lines go before each line: the writer's, within Black's bounds."""

from __future__ import annotations

from typing import NamedTuple

DEFINITIONS = ("def", "class")
IMPORTS = ("import", "from")


class Outline(NamedTuple):
    """What matters of a line here. `word` is its first, or "#", or the kind of docstring."""

    word: str
    depth: int
    blanks: int


def blank_lines(lines: list[Outline]) -> list[int]:
    counts = [0] * len(lines)
    definitions: list[int] = []  # the depths of those still open
    for index, line in enumerate(lines):
        ended = None
        while definitions and definitions[-1] >= line.depth:
            ended = definitions.pop()
        if line.word in DEFINITIONS:
            definitions.append(line.depth)
        if not index:
            continue
        most = 1 if line.depth else 2
        counts[index] = min(line.blanks, most)
        if ended is not None:
            counts[index] = 1 if line.word in ("else", "elif") else most
        if line.word in ("@", *DEFINITIONS):
            _set_off_definition(lines, counts, index)
        else:
            counts[index] = _after(lines[index - 1], line, counts[index])
    return counts


def _after(previous: Outline, line: Outline, count: int) -> int:
    if line.word in ("docstring", "function docstring") or previous.word == "@":
        return 0
    if previous.word in IMPORTS and line.word not in IMPORTS and previous.depth == line.depth:
        return 1
    return 1 if previous.word == "docstring" else count


def _set_off_definition(lines: list[Outline], counts: list[int], index: int) -> None:
    """The blank lines go above the comments that are attached to the definition."""
    depth = lines[index].depth
    first = index
    while first and not counts[first] and lines[first - 1][:2] == ("#", depth):
        first -= 1
    if not first:
        return
    previous = lines[first - 1]
    if previous.word == "@":
        counts[first] = 0
    elif previous.depth >= depth or (first == index and previous.word not in DEFINITIONS):
        counts[first] = 1 if depth else 2
