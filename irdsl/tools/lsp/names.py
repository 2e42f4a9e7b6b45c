"""Which variable each name in a text means.

The reader's record decides. A name that the reader never reached, such as one on a broken line,
is taken to mean what the same name meant just before.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from irdsl.api import Reading
from irdsl.ir.expr import BaseFunc, Variable
from irdsl.ir.span import Source
from irdsl.reader.context import Module
from irdsl.reader.library import predefined
from irdsl.reader.python import BUILTINS
from irdsl.reader.scope import Namespace
from irdsl.sources.units.extract import find_units
from irdsl.syntax import tree
from irdsl.tools.vocabulary import prefixes

from .mentions import Mention, Role, branch_results, mentions
from .parts import Parts, Place

HEADER_SIZE = 10_000  # characters in which imports are looked for
_WORD = re.compile(r"\w")


class Occurrence(NamedTuple):
    """All occurrences of one variable have the same `symbol`: the place of the first."""

    place: Place
    name: str
    symbol: Place
    value: object
    role: Role
    defines: bool


def predefined_names(text: str) -> set[str]:
    return {*prefixes(text), *predefined(), *BUILTINS, "metadata"}


class _Index:
    """Sets of offsets that mean the same, and what is known at each offset."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self.source = source
        self.names: dict[int, str] = {}
        self.values: dict[int, object] = {}
        self.roles: dict[int, Role] = {}
        self.definitions: set[int] = set()
        self._undefined: set[int] = set()
        self._leaders: dict[int, int] = {}
        self._first_of: dict[tuple[Variable, str], int] = {}
        for name, span, value in reading.definitions:
            if span.source is source and self._note(span.start, name, value):
                self.definitions.add(span.start)
        for span, value, definition in reading.uses:
            name = definition.name if definition else getattr(value, "name", "")
            if isinstance(value, BaseFunc) and not definition:  # it is imported
                name = source.text[span.start : span.end]
            is_named = definition or isinstance(value, Variable | BaseFunc)
            is_noted = span.source is source and is_named and self._note(span.start, name, value)
            if is_noted and definition and definition.span.source is source:
                self.join(span.start, definition.span.start)

    def _note(self, start: int, name: str, value: object) -> bool:
        """A name that the reader made up, as for a nested call, is not in the text."""
        text = self.source.text
        if not (name and text.startswith(name, start)) or _WORD.match(text, start + len(name)):
            return False
        self.names[start] = name
        self.values.setdefault(start, value)
        if isinstance(value, Variable):
            self.join(start, self._first_of.setdefault((value, name), start))
        return True

    def leader(self, start: int) -> int:
        while (above := self._leaders.get(start, start)) != start:
            self._leaders[start] = self._leaders.get(above, above)
            start = above
        return start

    def join(self, one: int, other: int) -> None:
        first, second = sorted((self.leader(one), self.leader(other)))
        self._leaders[second] = first

    def add_mentions(self, written: list[Mention]) -> None:
        predefined = predefined_names(self.source.text[:HEADER_SIZE])
        functions = {it.path: it.start for it in written if it.role == "function" and it.scope < 0}
        latest: dict[tuple[int, str], int] = {}
        for start, path, role, scope in written:
            name, _, member = path.partition(".")
            before = latest.get((scope, name))
            if before is None and role in ("use", "string"):
                before = latest.get((-1, name))
                if before is None and start not in self.names and name in predefined:
                    continue
            self._add_mention(start, name, role, before)
            latest[scope, name] = start
            if member in functions and isinstance(self.values.get(self.leader(start)), Module):
                self._add_mention(start + len(name) + 1, member, "use", functions[member])

    def _add_mention(self, start: int, name: str, role: Role, before: int | None) -> None:
        self.roles[start] = role
        is_read = start in self.names
        self.names[start] = name
        if before is None or (not is_read and role in ("parameter", "function")):
            if not is_read:
                (self._undefined if role in ("use", "string") else self.definitions).add(start)
        elif not is_read:
            self.join(start, before)
        elif self.leader(before) in self._undefined:  # "n" comes before `n = T.int64()`
            self._undefined.remove(self.leader(before))
            self.join(start, before)

    def occurrences(self, parts: Parts) -> list[Occurrence]:
        def place(offset: int) -> Place:
            line, column = self.source.position(offset)
            return parts.place(line - 1, column - 1)

        def symbol(offset: int) -> Place:
            """A function's own name may move within its part, which others must not notice."""
            first = place(leader := self.leader(offset))
            is_function = self.roles.get(leader) == "function" and self.names[leader] == first.part
            return Place(first.part, 0, 0) if is_function else first

        values = {self.leader(at): self.values[at] for at in sorted(self.values, reverse=True)}
        return [
            Occurrence(
                place(start),
                name,
                symbol(start),
                self.values.get(start, values.get(self.leader(start))),
                self.roles.get(start, "use"),
                start in self.definitions,
            )
            for start, name in sorted(self.names.items())
            if not isinstance(self.values.get(start), Namespace)
        ]


def script_occurrences(
    source: Source, file: tree.File, reading: Reading, parts: Parts
) -> list[Occurrence]:
    index = _Index(source, reading)
    index.add_mentions(mentions(file, source.text))
    for one, other in branch_results(file):
        index.join(one, other)
    return index.occurrences(parts)


def embedded_occurrences(
    text: str, filename: str, version: str | None, parts: Parts
) -> list[Occurrence]:
    """In a Python file or a log, only the names that the reader met in IR."""
    found: list[Occurrence] = []
    for _, reading, _ in find_units(text, filename, version, record=True):
        if reading.definitions:
            found += _Index(reading.definitions[0].span.source, reading).occurrences(parts)
    return found
