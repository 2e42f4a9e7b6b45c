"""The units of IR in a log or a Python file. Each is read alone, so a broken one costs no other."""

from __future__ import annotations

import builtins
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from irdsl.api import Reading, read
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source, Span
from irdsl.reader.context import NeedsRuntime, UndefinedName
from irdsl.reader.evaluate import Evaluated
from irdsl.reader.scope import RUN_TIME
from irdsl.sources.text.lines import plain
from irdsl.sources.text.passages import find_passages
from irdsl.sources.text.prefixes import DUMP_START, HEADER
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree

from .host import Binding, Host, Site


class Extracted(NamedTuple):
    """A unit of IR: its `node`, or else the `error` that stood in the way.

    `line` is that of its `def` or `class`. `context` is the log line before it, or the Python
    functions around it. A unit is `skipped` if its error is no mistake: it needs a value that only
    running Python could give, or stands under `pytest.raises`.
    """

    name: str
    line: int
    node: IRModule | BaseFunc | None
    error: ParseError | None
    skipped: bool
    context: str


class Found(NamedTuple):
    """A unit with all that its reading gave. `must_fail` tells that a test expects an error."""

    unit: Extracted
    reading: Reading
    must_fail: bool = False


def extract(text: str, filename: str | None = None, version: str | None = None) -> list[Extracted]:
    """The units in a log, a Markdown page or a Python file, in order. Nothing is executed."""
    return [found.unit for found in find_units(text, filename, version)]


def find_units(
    text: str, filename: str | None = None, version: str | None = None, record: bool = False
) -> Iterator[Found]:
    text = plain(text)
    if _is_python(text, filename):
        yield from _Program(Source(text, filename), version, record).units("")
        return
    for source, preface in find_passages(text.split("\n"), filename):
        heading = next((line for line in reversed(preface) if not line.startswith("```")), "")
        yield from _Program(source, version, record).units(heading)


def _is_python(text: str, filename: str | None) -> bool:
    if filename and filename.endswith((".py", ".pyi")):
        return True
    opens_like_python = re.match(r'(?:#.*\n|\n)*(?:import \w|from [\w.]+ import |r?""")', text)
    return bool(opens_like_python) and not re.search(f"\n{HEADER}", text)


class _Program:
    """A stretch of code, which is either one dump or Python with units in it."""

    def __init__(self, source: Source, version: str | None, record: bool) -> None:
        self.source, self.version, self.record = source, version, record
        self.syntax_errors: list[ParseError] = []
        self.file = parse_tree(source, self.syntax_errors)
        self.syntax_errors.sort(key=_start)
        self.host = Host(source, self.file)

    def units(self, heading: str) -> list[Found]:
        body = self.file.body
        definitions = [
            part for part in body if hasattr(part, "decorators") or self.host.unit_name(part)
        ]
        # With no definition, the text may be a dump that is cut off in its metadata.
        parts = definitions or [part for part in body if isinstance(part, tree.Skipped)]
        if len(parts) == 1 and all(map(_belongs_in_dump, body)):
            name = self.host.unit_name(parts[0])
            if name or (not definitions and re.search(DUMP_START, self.source.text)):
                reading = self._read(body, self.syntax_errors)  # any error in a dump counts
                return [Found(self._result(name or "?", parts[0], reading, None, heading), reading)]
        found = [self._unit(site, heading) for site in self.host.sites()]
        return sorted(filter(None, found), key=lambda found: found.unit.line)

    def _unit(self, site: Site, heading: str) -> Found | None:
        statement = site.binding.statement
        parts = [*(need.statement for need in site.needs if _is_macro(need)), statement]
        own = [error for part in parts for error in self._syntax_errors_in(part)]
        reading = self._read([*_preamble(site.needs), statement], own)
        while self._blame_needs(site, reading):
            reading = self._read([*_preamble(site.needs), statement], own)
        excuse = None if own else self._excuse(site, reading)
        context = ".".join(site.path) or heading
        unit = self._result(site.name, statement, reading, excuse, context)
        if unit.error:
            site.binding.reason = f"is a unit that was not read (line {unit.line})"
        if unit.error and site.must_fail:
            unit = unit._replace(skipped=True)
        return Found(unit, reading, site.must_fail) if unit.node is not None or unit.error else None

    def _syntax_errors_in(self, statement: tree.Stmt) -> list[ParseError]:
        first, last = _extent(statement)
        errors = self.syntax_errors
        return errors[
            bisect_left(errors, first, key=_start) : bisect_right(errors, last, key=_start)
        ]

    def _read(self, body: list[tree.Stmt], syntax_errors: list[ParseError]) -> Reading:
        file = tree.File(body, self.file.comments, 0, len(self.source.text))
        reading = read(self.source, file, version=self.version, recover=True, record=self.record)
        return reading._replace(errors=sorted([*syntax_errors, *reading.errors], key=_start))

    def _blame_needs(self, site: Site, reading: Reading) -> bool:
        """Give up on each outer value that the reader could not work out, and say if any was new.

        An error in a plain function is no fault of the IR either. One in a macro is.
        """
        blamed = False
        for need in site.needs:
            if need.reason or _is_macro(need):
                continue
            first, last = _extent(need.statement)
            failed = any(first <= _start(error) < last for error in reading.errors)
            if failed or self._syntax_errors_in(need.statement):
                need.reason = f"is computed by Python on line {self.source.position(first)[0]}"
                blamed = True
        return blamed

    def _excuse(self, site: Site, reading: Reading) -> ParseError | None:
        """The first error that running the file would not meet, with the reason."""
        reasons = {name: need.reason for need in site.needs for name in need.names}
        for error in reading.errors:
            name = self.source.text[error.span.start : error.span.end]
            if isinstance(error, NeedsRuntime):
                reason = reasons.get(name)
                return NeedsRuntime(f"'{name}' {reason}", error.span) if reason else error
            if isinstance(error, UndefinedName) and hasattr(builtins, name):
                return NeedsRuntime(f"only running Python can give '{name}'", error.span)
            if isinstance(error, UndefinedName) and self.host.has_star_import:
                return NeedsRuntime(f"'{name}' may come from an `import *`", error.span)
        return None

    def _result(
        self, name: str, part: tree.Stmt, reading: Reading, excuse: ParseError | None, context: str
    ) -> Extracted:
        error = excuse or next(iter(reading.errors), None)
        nodes = [unit.node for unit in reading.units if unit.name == name and not error]
        line = Span(self.source, part.start, part.end).line
        skipped = isinstance(error, NeedsRuntime)
        return Extracted(name, line, nodes[-1] if nodes else None, error, skipped, context)


def _start(error: ParseError) -> int:
    return error.span.start


def _extent(statement: tree.Stmt) -> tuple[int, int]:
    return [*getattr(statement, "decorators", ()), statement][0].start, statement.end


def _belongs_in_dump(statement: tree.Stmt) -> bool:
    if isinstance(statement, tree.Import):
        return statement.module == "__future__"
    return not isinstance(statement, tree.If | tree.For | tree.While | tree.With)


def _is_macro(need: Binding) -> bool:
    decorators = getattr(need.statement, "decorators", ())
    names = (getattr(getattr(part, "func", part), "id", "") for part in decorators)
    return any(name.endswith((".macro", ".inline")) for name in names)


def _preamble(needs: list[Binding]) -> Iterator[tree.Stmt]:
    for need in needs:
        if need.reason:
            yield tree.Assign([tree.Name(name) for name in need.names], Evaluated(RUN_TIME))
        else:
            yield need.statement
