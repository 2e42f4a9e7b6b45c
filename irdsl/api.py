"""Text to nodes."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import Diagnostic, ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.span import Source, Span
from irdsl.reader.context import Reader
from irdsl.reader.file import Unit
from irdsl.reader.scope import Definition, Use
from irdsl.sources.text.pasted import clean, decode
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.versions import NEWEST, version_named
from irdsl.versions.detect import Detection, detect


class Reading(NamedTuple):
    """`incomplete` holds the functions from which a statement with an error was left out, and a
    GlobalVar for each that was left out of its module."""

    units: list[Unit]
    version: str
    errors: list[ParseError]
    incomplete: set[Node]
    definitions: list[Definition]
    uses: list[Use]
    warnings: tuple[Diagnostic, ...] = ()


def read(
    source: Source,
    file: tree.File | None = None,
    *,
    version: str | None = None,
    recover: bool = False,
    record: bool = False,
    known: Mapping[str, BaseFunc] | None = None,
) -> Reading:
    """Read a source, or a tree that was parsed from it.

    With `recover`, errors are collected, not raised. With `record`, each name's definition and
    uses are noted. A module's function that is named in `known` is taken from there, unread.
    """
    errors: list[ParseError] = []
    reader = Reader(source, errors if recover else None, record)
    reader.known = known or {}
    origin, warnings = detect(source) if version is None else Detection(version_named(version))
    if origin.minor < NEWEST.minor:
        from irdsl.versions.reading import OlderDialect

        reader.dialect = OlderDialect(origin)
    units: list[Unit] = []
    with paused_gc():
        file = file or parse_tree(source, reader.errors)
        try:
            units = reader.dialect.read(reader, file)
        except RecursionError:
            reader.report(reader.error(reader.at, "this is nested too deeply"))
        del file  # before the collector wakes, so that it need not look at the tree
    errors.sort(key=lambda error: error.span.start)
    return Reading(
        units, origin.name, errors, reader.incomplete, reader.definitions, reader.uses, warnings
    )


def only_unit(source: Source, reading: Reading) -> IRModule | BaseFunc:
    """The one unit of a text. A function that a module takes in is not a unit of its own."""
    modules = [unit.node for unit in reading.units if isinstance(unit.node, IRModule)]
    taken = {function for module in modules for function in module.functions.values()}
    units = [unit for unit in reading.units if unit.node not in taken]
    if len(units) == 1:
        return units[0].node
    if not units:
        wanted = "@I.ir_module, @R.function or @T.prim_func"
        raise ParseError(f"there is no IR here: expected {wanted}", Span(source, 0, 0))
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
        import warnings

        warnings.warn(f"{doubt.span!r}: {doubt.message}", stacklevel=2)
    return only_unit(source, reading)


def load(path: str | os.PathLike[str], version: str | None = None) -> IRModule | BaseFunc:
    """The module or function in a file."""
    with open(path, "rb") as file:
        return parse(decode(file.read(), os.fspath(path)), os.fspath(path), version)
