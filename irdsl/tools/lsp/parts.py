"""A text cut into a module's functions and what lies around them, so that each is read alone."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

MODULE = re.compile(r"class(?<![^\n]class) \w+.*:[ \t]*(?:#.*)?\n(?:[ \t]*(?:#.*)?\n)*([ \t]+)\S")
FUNCTION_DECORATOR = re.compile(r"\s*@\w+\.(?:prim_func|function)\b")


class Part(NamedTuple):
    """A function under its own name, or other text under a number. Lines count from 0.

    `stub` stands in for a function that is not to be read: it keeps the place of its name.
    """

    name: str
    text: str
    line: int
    stub: str | None = None


class Place(NamedTuple):
    """A position, from the start of a part. It stays true while other parts are edited."""

    part: str
    line: int
    column: int


class Parts:
    def __init__(self, text: str, whole: bool = False) -> None:
        found = [] if whole else list(_cut(text))
        self.by_name = {part.name: part for part in found}
        if len(self.by_name) != len(found) or len(found) < 2:  # a name is used twice, or no module
            self.by_name = {"0": Part("0", text, 0)}
        self.all = list(self.by_name.values())
        self.functions = {part.name: part for part in self.all if part.stub}
        self.frame = [part.text for part in self.all if not part.stub]
        self._lines = [part.line for part in self.all]

    def at(self, line: int) -> Part:
        return self.all[max(0, bisect_right(self._lines, line) - 1)]

    def place(self, line: int, column: int) -> Place:
        part = self.at(line)
        return Place(part.name, line - part.line, column)

    def position(self, place: Place) -> tuple[int, int]:
        return self.by_name[place.part].line + place.line, place.column

    def reduced(self, stubbed: Container[str]) -> str:
        """The text without the bodies of some functions, with every line in its place."""
        return "".join([(it.name in stubbed and it.stub) or it.text for it in self.all])


def _cut(text: str) -> Iterator[Part]:
    modules = list(MODULE.finditer(text))
    if len(modules) != 1:
        return
    indent = modules[0][1]
    start = modules[0].start(1)
    line = text.count("\n", 0, start)
    yield Part("0", text[:start], 0)
    others = 0
    for first, last in pairwise([*_statement_starts(text, start, indent), len(text)]):
        piece = text[first:last]
        if function := _function(piece, line, indent):
            yield function
        else:
            others += 1
            yield Part(str(others), piece, line)
        line += piece.count("\n")


def _statement_starts(text: str, start: int, indent: str) -> Iterator[int]:
    """Where the members of the class start, as far as that is sure without parsing."""
    member = re.compile(rf"\n(?=({indent}@\w|{indent}def |{indent}\w+ = |{indent}I\.|[@\w]))")
    yield start
    is_decorated = text.startswith(f"{indent}@", start)
    in_string = False
    for found in member.finditer(text, start):
        in_string ^= sum(text.count(quote * 3, start, found.end()) for quote in "'\"") % 2 == 1
        start = found.end()
        if not (is_decorated or in_string):
            yield start
        if not found[1].startswith(indent) and not in_string:
            return
        is_decorated = found[1].startswith(f"{indent}@") and not in_string


def _function(text: str, line: int, indent: str) -> Part | None:
    header = re.search(rf"(?m)^{indent}def[ \t]+(\w+)", text)
    if not header or not FUNCTION_DECORATOR.match(text):
        return None
    if re.search(rf"\n{indent}[^\s#)\]}}]", text[header.end() :]):
        return None  # some other statement of the class follows it
    before = text.count("\n", 0, header.start())
    stub = "\n" * before + f"{header[0]}(): pass" + "\n" * (text.count("\n") - before)
    return Part(header[1], text, line, stub)
