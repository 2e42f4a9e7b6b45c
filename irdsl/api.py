"""Text to nodes and back, with the dialects and a TVM version put together."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from irdsl.ir.attrs import describe
from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import Diagnostic, ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.span import Source, Span
from irdsl.printer import MetadataTable, Printer, render
from irdsl.reader.context import Reader, Unit
from irdsl.reader.file import read_file
from irdsl.reader.library import lookup_path, unit_decorators
from irdsl.reader.scope import Definition, Use
from irdsl.sources.text.pasted import clean, decode
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.versions import NEWEST, Version, version_named
from irdsl.versions.detect import Detection, changes_meaning, declaration, detect


class Reading(NamedTuple):
    """`incomplete` holds the functions from which a statement with an error was left out, and a
    GlobalVar for each that was left out of its module. Every command shows the `warnings`, and
    `check` also the `notes`."""

    units: list[Unit]
    version: str
    errors: list[ParseError]
    incomplete: set[Node]
    definitions: list[Definition]
    uses: list[Use]
    detection: Detection
    warnings: tuple[Diagnostic, ...] = ()
    notes: tuple[Diagnostic, ...] = ()


def read(
    source: Source,
    file: tree.File | None = None,
    *,
    version: str | None = None,
    recover: bool = False,
    record: bool = False,
    known: Mapping[str, BaseFunc] | None = None,
    imports: Sequence[tree.Import] = (),
) -> Reading:
    """Read a source, or a tree that was parsed from it.

    With `recover`, errors are collected, not raised. With `record`, each name's definition and
    uses are noted. A module's function that is named in `known` is taken from there, unread.
    `imports` are those of a Python file around the unit, which are evidence for its version.
    """
    if file is None and not (recover or record):
        # The faster tree has inexact offsets in repeated calls, so an error is found again below.
        with paused_gc(), suppress(ParseError):
            shared = parse_tree(source, share=True)
            return read(source, shared, version=version, known=known, imports=imports)
    errors: list[ParseError] = []
    reader = Reader(source, lookup_path, errors if recover else None, record)
    reader.known = known or {}
    units: list[Unit] = []
    with paused_gc():
        file = file or parse_tree(source, reader.errors)
        try:
            detection = detect(source, file, version, imports)
        except ParseError as error:  # a comment declares an unknown version
            reader.report(error)
            detection = detect(source, file, NEWEST.name)
        try:
            units = _units_reader(detection.version)(reader, file)
        except RecursionError:
            reader.report(reader.error(reader.at, "this is nested too deeply"))
        except ParseError as error:
            raise detection.explained(error) from None
        del file  # before the collector wakes, so that it need not look at the tree
    errors = sorted(map(detection.explained, errors), key=lambda error: error.span.start)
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
        detection.notes,
    )


def _units_reader(version: Version) -> Callable[[Reader, tree.File], list[Unit]]:
    if version.minor == NEWEST.minor:
        return read_file
    from irdsl.versions.reading import OlderReading

    return OlderReading(version).read


def only_unit(source: Source, reading: Reading) -> IRModule | BaseFunc:
    """The one unit of a text. A function that a module takes in is not a unit of its own."""
    modules = [unit.node for unit in reading.units if isinstance(unit.node, IRModule)]
    taken = {function for module in modules for function in module.functions.values()}
    units = [unit for unit in reading.units if unit.node not in taken]
    if len(units) == 1:
        return units[0].node
    if not units:
        raise ParseError(f"there is no IR here: expected {unit_decorators()}", Span(source, 0, 0))
    places = [unit.node.span or Span(source, 0, 0) for unit in units]
    listed = ", ".join(f"{u.name} (line {p.line})" for u, p in zip(units[:6], places, strict=False))
    more = ", ..." * (len(units) > 6)
    choose = "choose one with `irdsl extract`, or with irdsl.extract"
    raise ParseError(f"there are {len(units)} units here: {listed}{more}; {choose}", places[1])


def parse(
    text: str, filename: str | None = None, version: str | None = None
) -> IRModule | BaseFunc:
    """The module or function in a text. `version` overrides the detected TVM version."""
    source = clean(text, filename)
    reading = read(source, version=version)
    for doubt in reading.warnings:
        if doubt.code == "ambiguous-version":
            warnings.warn(f"{doubt.span!r}: {doubt.message}", stacklevel=2)
    return only_unit(source, reading)


def load(path: str | os.PathLike[str], version: str | None = None) -> IRModule | BaseFunc:
    """The module or function in a file."""
    with open(path, "rb") as file:
        return parse(decode(file.read(), os.fspath(path)), os.fspath(path), version)


def script(node: Node, width: int | None = None, target: str | None = None) -> str:
    """TVMScript that reads back as the same IR.

    It is in TVM's style, or with a `width` wrapped as Black would. `target` is a TVM version:
    the IR is converted for it, and what it cannot express raises a ParseError. With no target,
    the print is the newest version's, and keeps even what only older ones had. A print
    that would be read back as other IR starts with a comment that declares its version.
    """
    if not isinstance(node, Node):
        raise TypeError(f"expected a node, got {describe(node)}")
    version = NEWEST if target is None else version_named(target)
    p = Printer(partial(_metadata_table, version))
    with paused_gc():
        try:
            if target is not None:
                from irdsl.versions.conversion import convert
                from irdsl.versions.printing import printer_for

                p, node = printer_for(version, p.new_metadata), convert(node, version)
            text = render(p, node, width)
        except RecursionError:
            raise IRError("this IR is nested too deeply to be written as a script") from None
        if isinstance(node, IRModule | BaseFunc) and changes_meaning(text, version):
            return f"{declaration(version)}\n{text}"
    return text


def _metadata_table(version: Version) -> MetadataTable:
    from irdsl.versions.metadata.save import Metadata

    return Metadata(version.name)
