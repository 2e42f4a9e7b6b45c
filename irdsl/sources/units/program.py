"""Reading each unit of a Python program by itself, after the statements that it needs."""

from __future__ import annotations

import builtins
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, cast

from irdsl.ir.errors import Diagnostic, ParseError, suggestion
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.span import Source, Span
from irdsl.reader.context import NeedsRuntime, UndefinedName
from irdsl.reader.evaluate import Evaluated
from irdsl.reader.scope import RUN_TIME
from irdsl.sources.text.documents import Section
from irdsl.sources.text.pasted import joined
from irdsl.sources.text.prefixes import DUMP_START, HEADER
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.walk import (
    called_name,
    rewrite,
    start_of,
    targets_of,
    walk,
)

from .bindings import Binding
from .findings import check_reading
from .host import Cell, Host, Site
from .missing import Unknowns, missing_values
from .script import Reading, Values, read
from .stand_ins import (
    OTHER_DTYPE,
    USUAL,
    StandIns,
    certain_findings,
    with_stand_ins,
    without_stand_ins,
)


class Extracted(NamedTuple):
    """A unit of IR: its `node`, or else the `error` that stood in the way.

    `line` is that of its `def` or `class`. `context` is the line of text before it, its cell, or
    the Python functions around it. A unit is `skipped` if its error is no mistake: it needs a value
    that only running Python could give, or stands under `pytest.raises`.
    """

    name: str
    line: int
    node: IRModule | BaseFunc | None
    error: ParseError | None
    skipped: bool
    context: str


class Found(NamedTuple):
    """A unit with its reading. `must_fail` tells that a test expects an error.

    Where values are missing, the reading has no units, and only findings that hold for any value.
    """

    unit: Extracted
    reading: Reading
    must_fail: bool = False


class Options(NamedTuple):
    version: str | None
    values: Values
    record: bool


class Program:
    """Sections of code that share their names, or a single dump."""

    def __init__(self, sections: Sequence[Section], options: Options) -> None:
        self.sections, self.options = sections, options
        sources = [it.source for it in sections]
        self.source = joined(sources) if len(sources) > 1 else sources[0]
        self.syntax_errors: list[ParseError] = []
        self.files = [self._parsed(it) for it in sources]
        self.syntax_errors.sort(key=_start)
        comments = (it for file in self.files for it in file.comments)
        self.comments = [it for it in comments if re.search("irdsl|import", it.text)]
        is_local = (it.kind == "example" for it in sections)
        self.host = Host(self.source, list(map(Cell, self.files, is_local)))

    def _parsed(self, section: Source) -> tree.File:
        """Each section is parsed alone, so that an open bracket or string ends with it."""
        if section is self.source:
            return parse_tree(section, self.syntax_errors)
        shift = self.source.line_starts[section.first_line - self.source.first_line]

        def moved(span: Span) -> Span:
            return Span(self.source, span.start + shift, span.end + shift)

        errors: list[ParseError] = []
        file = parse_tree(section, errors)
        for part in set(walk(file)):
            part.start, part.end = part.start + shift, part.end + shift
        for error in errors:
            notes = tuple((note, moved(span)) for note, span in error.diagnostic.notes)
            self.syntax_errors.append(type(error)(error.message, moved(error.span), notes))
        file.start = shift
        return file

    def units(self) -> list[Found]:
        is_printed = self.sections[0].kind == "text" or re.match(DUMP_START, self.source.text)
        if is_printed and (dump := self._dump()):
            return [dump]
        found = filter(None, map(self._unit, self.host.sites()))
        return sorted(found, key=lambda it: it.unit.line)

    def _dump(self) -> Found | None:
        """The whole text as one unit, if it is shaped as TVM prints. Any error in it counts."""
        body = self.files[0].body
        definitions = [
            it for it in body if isinstance(it, tree.Definition) or self.host.unit_name(it)
        ]
        # With no definition, the text may be a dump that is cut off in its metadata.
        parts = definitions or [it for it in body if isinstance(it, tree.Skipped)]
        if len(self.files) > 1 or len(parts) != 1 or not all(map(_belongs_in_dump, body)):
            return None
        name = self.host.unit_name(parts[0])
        if name is None and (definitions or not re.search(DUMP_START, self.source.text)):
            return None
        reading = self._read(body, self.files[0].comments, self.syntax_errors)
        if name is not None and any(map(self._excuse, reading.errors)):
            return None
        error = next(iter(reading.errors), None)
        name, label = "?" if name is None else name, self.sections[0].label
        return Found(self._result(name, parts[0], reading, error, label), reading)

    def _unit(self, site: Site) -> Found | None:
        statement = site.binding.statement
        unknown = {need: need.reason for need in site.needs if need.reason}
        if site.unreadable:
            reading = self._read([], [], [])
            error: ParseError | None = NeedsRuntime(site.unreadable, self._span(statement))
        else:
            reading, error = self._attempt(site, unknown)
        # The defaults may be meant for other callers if one is None, or if an `if` guards the unit.
        defaults = [it for it in site.needs if it.is_parameter and it not in unknown]
        doubtful = [it for it in defaults if it.is_unset or site.place.is_conditional]
        if doubtful and error and not isinstance(error, NeedsRuntime):
            unknown = {
                it: it.reason or it.excuse for it in site.needs if it.reason or it in doubtful
            }
            reading, error = self._attempt(site, unknown)
        context = ".".join(site.place.path) or self.sections[site.place.cell].label
        unit = self._result(site.name, statement, reading, error, context)
        if unit.error:
            site.binding.reason = f"is a unit that was not read (line {unit.line})"
        if unit.error and site.place.must_fail:
            unit = unit._replace(skipped=True)
        if unit.node is None and not unit.error:
            return None
        return Found(unit, reading, site.place.must_fail)

    def _attempt(self, site: Site, unknown: Unknowns) -> tuple[Reading, ParseError | None]:
        statement = site.binding.statement
        reading = self._read_site(site, statement, unknown)
        while self._give_up_on_needs(site, reading, unknown):
            reading = self._read_site(site, statement, unknown)
        excuses = list(filter(None, map(self._excuse, reading.errors)))
        if not excuses:
            return reading, next(iter(reading.errors), None)
        reading = self._read_in_part(site, unknown)
        mistake = next(iter(reading.errors), None)
        return reading, mistake or missing_values(site, unknown, excuses, self.options.values)

    def _read_in_part(self, site: Site, unknown: Unknowns) -> Reading:
        """What can be said of a unit whatever its unknown values are."""
        statement = site.binding.statement
        helpers = [_extent(it.statement) for it in site.needs if not it.is_macro]

        @cache
        def trial(stand_ins: StandIns) -> Reading:
            reading = self._read_site(site, with_stand_ins(statement, stand_ins), unknown)
            errors = [
                it
                for it in reading.errors
                if not (self._excuse(it) or any(a <= _start(it) < b for a, b in helpers))
            ]
            units = [it for it in reading.units if it.name == site.name][-1:]
            incomplete = reading.incomplete.union(*(_functions(it.node) for it in units))
            return reading._replace(units=units, errors=errors, incomplete=incomplete)

        def lints(stand_ins: StandIns) -> list[Diagnostic]:
            return [*trial(stand_ins).notes, *check_reading(trial(stand_ins))]

        kept = certain_findings(lambda it: [error.diagnostic for error in trial(it).errors])
        usual = trial(USUAL)
        if self.options.record:
            reasons = {name: why for need, why in unknown.items() for name in need.names}
            usual = without_stand_ins(statement, usual, trial(OTHER_DTYPE), reasons)
        return usual._replace(
            units=[],
            errors=[it for it in usual.errors if it.diagnostic in kept],
            notes=tuple(certain_findings(lints)),
            fragments=(),
        )

    def _read_site(self, site: Site, statement: tree.Stmt, unknown: Unknowns) -> Reading:
        own = [_extent(it.statement) for it in site.needs if it.is_macro]
        own.append((_extent(site.binding.statement)[0], site.end))
        errors = [error for extent in own for error in self._syntax_errors_in(*extent)]
        errors = [it for it in errors if not _is_in_python(it, site.binding.statement)]
        # TVM's header speaks only for its own section, and then no import from another does.
        start = self.files[site.place.cell].start
        before = self.comments[: bisect_left(self.comments, statement.start, key=lambda c: c.start)]
        comments = [it for it in before if it.start >= start or "irdsl" in it.text]
        has_header = len(self.files) > 1 and any(re.match(HEADER, it.text) for it in comments)
        needs = [it for it in site.needs if not (has_header and _is_import_before(it, start))]
        body = [*(self._preamble(need, need in unknown) for need in needs), statement]
        reading = self._read(body, comments, errors, () if has_header else site.place.imports)
        return reading._replace(errors=[_with_hint(it, site) for it in reading.errors])

    def _preamble(self, need: Binding, is_unknown: bool) -> tree.Stmt:
        statement = need.statement
        if is_unknown:
            places = {it.id: it for it in targets_of(statement)}
            names: list[tree.Expr] = [places.get(it) or tree.Name(it) for it in need.names]
            return tree.Assign(names, Evaluated(RUN_TIME))
        if need.is_macro or not self._syntax_errors_in(*_extent(statement)):
            return statement
        return cast(tree.Stmt, rewrite(statement, _fail_if_reached))

    def _read(
        self,
        body: list[tree.Stmt],
        comments: list[tree.Comment],
        syntax_errors: list[ParseError],
        imports: Sequence[tree.Import] = (),
    ) -> Reading:
        version, values, record = self.options
        file = tree.File(body, comments, 0, len(self.source.text))
        reading = read(
            self.source,
            file,
            version=version,
            recover=True,
            record=record,
            imports=imports,
            values=values,
        )
        return reading.with_errors(syntax_errors)

    def _syntax_errors_in(self, first: int, last: int) -> list[ParseError]:
        start = bisect_left(self.syntax_errors, first, key=_start)
        return self.syntax_errors[start : bisect_right(self.syntax_errors, last, key=_start)]

    def _give_up_on_needs(self, site: Site, reading: Reading, unknown: Unknowns) -> bool:
        """Mark each outer value that the reader could not work out, and say if any was new.

        An error in a plain function is no fault of the IR either. One in a macro is, and so is an
        import of a script that fails.
        """
        failed: set[Binding] = set()
        before = len(unknown)
        starts = list(map(_start, reading.errors))
        for need in site.needs:
            if need in unknown or need.is_macro or need.is_script_import:
                continue
            first, last = _extent(need.statement)
            uses_failed = not need.is_function and any(
                it in failed and name not in self.options.values for name, it in need.needs.items()
            )
            if uses_failed or bisect_left(starts, first) < bisect_left(starts, last):
                unknown[need] = need.excuse
                failed.update([] if need.is_function else [need])
        return len(unknown) > before

    def _excuse(self, error: ParseError) -> NeedsRuntime | None:
        """Why running the file might not meet an error."""
        name = self.source.text[error.span.start : error.span.end]
        if isinstance(error, NeedsRuntime):
            return error
        if isinstance(error, UndefinedName) and hasattr(builtins, name):
            return NeedsRuntime(f"only running Python can give '{name}'", error.span)
        if isinstance(error, UndefinedName) and self.host.has_star_import:
            return NeedsRuntime(f"'{name}' may come from an `import *`", error.span)
        return None

    def _result(
        self, name: str, part: tree.Stmt, reading: Reading, error: ParseError | None, context: str
    ) -> Extracted:
        nodes = [unit.node for unit in reading.units if unit.name == name and not error]
        node, skipped = nodes[-1] if nodes else None, isinstance(error, NeedsRuntime)
        return Extracted(name or "main", self._span(part).line, node, error, skipped, context)

    def _span(self, part: tree.Tree) -> Span:
        return Span(self.source, part.start, part.end)


def _with_hint(error: ParseError, site: Site) -> ParseError:
    """The reader has not seen the names around a unit that the unit does not use."""
    if not (found := re.fullmatch(r"undefined name '(\w+)'", error.message)):
        return error
    others = (name for name in site.place.names if name not in (found[1], site.name))
    return UndefinedName(error.message + suggestion(found[1], others), error.span)


def _is_in_python(error: ParseError, unit: tree.Stmt) -> bool:
    """Whether it lies in a module's `@I.pyfunc`, whose body may use any Python syntax."""
    return any(
        member.start <= _start(error) <= member.end
        and any(called_name(it).endswith(".pyfunc") for it in member.decorators)
        for member in (unit.body if isinstance(unit, tree.ClassDef) else ())
        if isinstance(member, tree.FunctionDef)
    )


def _start(error: ParseError) -> int:
    return error.span.start


def _extent(statement: tree.Stmt) -> tuple[int, int]:
    return start_of(statement), statement.end


def _functions(unit: IRModule | BaseFunc) -> Iterator[Node]:
    yield from unit.functions.values() if isinstance(unit, IRModule) else [unit]


def _belongs_in_dump(statement: tree.Stmt) -> bool:
    if isinstance(statement, tree.Import):
        return statement.module == "__future__"
    return not isinstance(statement, tree.If | tree.For | tree.While | tree.With)


def _is_import_before(need: Binding, offset: int) -> bool:
    statement = need.statement
    return isinstance(statement, tree.Import) and statement.start < offset and not need.reason


def _fail_if_reached(part: tree.Tree) -> tree.Tree | None:
    """Python that irdsl cannot parse, such as `raise`, matters only in a branch that is taken."""
    if not isinstance(part, tree.Skipped):
        return None
    return tree.Word("unknown", part.start, part.end)
