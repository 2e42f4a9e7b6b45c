"""Reading a script: its version, its units, and the `.tvms` files that it imports."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import Diagnostic, ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.span import Source, Span
from irdsl.reader.context import Reader, Unit
from irdsl.reader.file import read_file
from irdsl.reader.imports import SCRIPT_SUFFIX, exports, imported_path
from irdsl.reader.library import lookup_path, unit_decorators
from irdsl.reader.members import given_values
from irdsl.reader.scope import Definition, Use
from irdsl.sources.text.pasted import clean, decode
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.versions import NEWEST, Version
from irdsl.versions.detect import Detection, detect

Values = Mapping[str, object]


class Reading(NamedTuple):
    """All that reading a source gave.

    `incomplete` holds the functions from which a statement with an error was left out, and a
    GlobalVar for each that was left out of its module. `fragments` are pieces of those statements.
    Every command shows the `warnings`, and `check` also the `notes`. `files` were imported.
    """

    units: list[Unit]
    version: str
    errors: list[ParseError]
    incomplete: set[Node]
    definitions: list[Definition]
    uses: list[Use]
    detection: Detection
    warnings: tuple[Diagnostic, ...] = ()
    notes: tuple[Diagnostic, ...] = ()
    fragments: tuple[Node, ...] = ()
    files: tuple[str, ...] = ()

    def with_errors(self, more: Iterable[ParseError]) -> Self:
        return self._replace(errors=sorted([*more, *self.errors], key=lambda it: it.span.start))


def read(
    source: Source,
    file: tree.File | None = None,
    *,
    version: str | None = None,
    detection: Detection | None = None,
    recover: bool = False,
    record: bool = False,
    known: Mapping[str, BaseFunc] | None = None,
    imports: Sequence[tree.Import] = (),
    values: Values | None = None,
) -> Reading:
    """Read a source, or a tree that was parsed from it.

    With `recover`, errors are collected, not raised. With `record`, each name's definition and
    uses are noted. A module's function that is named in `known` is taken from there, unread.
    `imports` are those of a Python file around the unit, which are evidence for its version.
    `values` take the place of the text's own constants. `detection` is that of `file`, if known.
    """
    if file is None and not (recover or record):
        # The faster tree has inexact offsets in repeated calls, so an error is found again below.
        with paused_gc(), suppress(ParseError):
            shared = parse_tree(source, share=True)
            return read(
                source, shared, version=version, known=known, imports=imports, values=values
            )
    importer = _Importer(version, given_values(values or {}))
    reader = importer.reader(source, recover, record)
    reader.known = known or {}
    with paused_gc():
        units, detection = _read_units(reader, file, version, imports, detection)
        del file  # before the collector wakes, so that it need not look at the tree
    errors = sorted(map(detection.explained, reader.errors or ()), key=lambda it: it.span.start)
    explained = {error.diagnostic.notes for error in errors}
    return Reading(
        units,
        detection.version.name,
        errors,
        reader.incomplete,
        reader.definitions,
        reader.uses,
        detection,
        tuple(it for it in detection.warnings if not (it.notes and it.notes in explained)),
        (*detection.notes, *reader.notes),
        tuple(reader.fragments),
        tuple(importer.finished),
    )


def _read_units(
    reader: Reader,
    file: tree.File | None,
    version: str | None,
    imports: Sequence[tree.Import] = (),
    detection: Detection | None = None,
) -> tuple[list[Unit], Detection]:
    file = file or parse_tree(reader.source, reader.errors)
    try:
        detection = detection or detect(reader.source, file, version, imports)
    except ParseError as error:  # a comment declares an unknown version
        reader.report(error)
        detection = detect(reader.source, file, NEWEST.name)
    try:
        return _file_reader(detection.version)(reader, file), detection
    except RecursionError:
        reader.report(reader.error(reader.at, "this is nested too deeply"))
        return [], detection
    except ParseError as error:
        raise detection.explained(error) from None


def _file_reader(version: Version) -> Callable[[Reader, tree.File], list[Unit]]:
    if version.minor == NEWEST.minor:
        return read_file
    from irdsl.versions.reading import OlderReading

    return OlderReading(version).read


class _Importer:
    """Reads each file that a script imports once, in the version that the file itself has."""

    def __init__(self, version: str | None, values: Values) -> None:
        self.version, self.values = version, values
        self.finished: dict[str, Values] = {}

    def reader(
        self, source: Source, recover: bool = False, record: bool = False, via: Sequence[str] = ()
    ) -> Reader:
        reader = Reader(source, lookup_path, [] if recover else None, record)
        reader.given = self.values
        if source.filename.endswith(SCRIPT_SUFFIX):
            reader.import_file = partial(self._import, source, (*via, source.filename))
        return reader

    def _import(
        self, source: Source, via: Sequence[str], module: str, statement: tree.Import
    ) -> Values | None:
        place = Span(source, statement.start, statement.end)
        path = imported_path(module, place, is_optional=statement.module is None)
        if path is None:
            return None
        real = os.path.realpath(path)
        if real in (chain := [os.path.realpath(it) for it in via]):
            cycle = " -> ".join(map(os.path.basename, [*via[chain.index(real) :], path]))
            raise ParseError(f"these imports form a cycle: {cycle}", place)
        if real not in self.finished:
            try:
                with open(path, "rb") as file:
                    reader = self.reader(clean(decode(file.read(), path), path), via=via)
                _read_units(reader, None, self.version)
            except OSError as error:
                raise ParseError(f"cannot import {path}: {error.strerror}", place) from None
            except ParseError as error:
                notes = error.diagnostic.notes or (("the error is here", error.span),)
                message = error.message.removeprefix("in an imported file: ")
                raise ParseError(f"in an imported file: {message}", place, notes) from None
            self.finished[real] = exports(reader)
        return self.finished[real]


def only_unit(source: Source, reading: Reading) -> IRModule | BaseFunc:
    """The one unit of a script."""
    units = outermost(reading.units)
    if len(units) == 1:
        return units[0].node
    if not units:
        raise no_units(source)
    places = [(it.name, it.node.span or Span(source, 0, 0)) for it in units]
    raise several_units([(name or "main", span.line, span) for name, span in places])


def no_units(source: Source) -> ParseError:
    return ParseError(f"there is no IR here: expected {unit_decorators()}", Span(source, 0, 0))


def outermost(units: Sequence[Unit]) -> list[Unit]:
    """A function that a module takes in is not a unit of its own."""
    modules = [unit.node for unit in units if isinstance(unit.node, IRModule)]
    taken = {function for module in modules for function in module.functions.values()}
    return [unit for unit in units if unit.node not in taken]


def several_units(units: Sequence[tuple[str, int, Span]]) -> ParseError:
    """The error for units, each with its name, its line and its place."""
    listed = ", ".join(f"{name} (line {line})" for name, line, _ in units[:6])
    more = ", ..." * (len(units) > 6)
    choose = "choose one with `irdsl extract`, or with irdsl.extract"
    return ParseError(f"there are {len(units)} units here: {listed}{more}; {choose}", units[1][2])
