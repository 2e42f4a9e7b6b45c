"""`irdsl extract`."""

from __future__ import annotations

import argparse
import json
import os
from collections import deque
from collections.abc import Iterator

from irdsl.api import script
from irdsl.ir.errors import shorten, suggestion
from irdsl.ir.module import IRModule
from irdsl.reader.library import unit_decorators
from irdsl.sources.units.extract import Extracted, Found
from irdsl.tools.console import UsageError, complain, print_script, printable
from irdsl.tools.files import (
    check_output,
    display_name,
    units_in,
    write_output,
)
from irdsl.tools.settings import ReadOptions, add_read_arguments, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a log, a Markdown page or a Python file; - is standard input")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "-u",
        "--unit",
        metavar="WHICH",
        help="print one unit: its number in the list (-1 is the last), or a name such as "
        "Before or test_add.Before",
    )
    choice.add_argument("--json", action="store_true", help="list the units as JSON")
    parser.add_argument(
        "-o",
        "--output",
        metavar="PATH",
        help="write each unit to a file in this folder, or with --unit to this file",
    )
    add_read_arguments(parser)


def run(options: argparse.Namespace) -> int:
    units = _units(options.file, read_options(options))
    if options.unit is not None:
        text = _script(_chosen(units, options.unit))
        if options.output:
            write_output(options.output, text)
        else:
            print_script(text)
        return 0
    rows, broken = [], False
    for number, found in enumerate(units, 1):
        unit = found.unit
        path = _write(options.output, number, found) if options.output else None
        rows.append(_row(number, unit, path))
        if not options.json:
            print(_line(number, unit, path), flush=True)
        if unit.error and not unit.skipped:
            broken = True
            complain(unit.error)
    if options.json:
        print(json.dumps({"units": rows}, indent=2))
    return int(broken)


def _units(path: str, options: ReadOptions) -> Iterator[Found]:
    found = None
    for found in units_in(path, options):
        yield found
    if found is None:
        raise UsageError(f"{display_name(path)} holds no IR: expected {unit_decorators()}")


def _chosen(units: Iterator[Found], which: str) -> Found:
    """Only the units that may still be the one are kept, as a log can hold thousands."""
    if which.removeprefix("-").isdecimal() and len(which) < 10:
        return _numbered(units, int(which))
    names, numbers, chosen = [], [], None
    for number, found in enumerate(units, 1):
        names.append(found.unit.name)
        if f".{found.unit.context}.{found.unit.name}".endswith(f".{which}"):
            numbers.append(str(number))
            chosen = found
    if chosen is None:
        raise UsageError(f"there is no unit '{which}'{suggestion(which, names)}")
    if len(numbers) > 1:
        listed = ", ".join(numbers[:10]) + ", ..." * (len(numbers) > 10)
        raise UsageError(f"{len(numbers)} units are named '{which}'; choose by number: {listed}")
    return chosen


def _numbered(units: Iterator[Found], wanted: int) -> Found:
    latest: deque[Found] = deque(maxlen=max(-wanted, 0))
    count = 0
    for count, found in enumerate(units, 1):
        if count == wanted:
            return found
        latest.append(found)
    if not -count <= wanted < 0:
        raise UsageError(f"there is no unit {wanted}; they are numbered from 1 to {count}")
    return latest[0]


def _script(found: Found) -> str:
    """The unit's own print, which unlike its text needs nothing from around it."""
    if found.unit.node is None:
        assert found.unit.error
        raise found.unit.error
    return script(found.unit.node, target=found.reading.version)


def _write(folder: str, number: int, found: Found) -> str | None:
    if found.unit.node is None:
        return None
    check_output(folder)
    os.makedirs(folder, exist_ok=True)
    path = os.path.join(folder, f"{number:03}_{found.unit.name[:60]}.tvms")
    write_output(path, _script(found))
    return path


def _status(unit: Extracted) -> str:
    return "skipped" if unit.skipped else "error" if unit.error else "ok"


def _line(number: int, unit: Extracted, path: str | None) -> str:
    if unit.error:
        about = f"{_status(unit)}: {unit.error.message}"
    elif isinstance(unit.node, IRModule):
        count = len(unit.node.functions)
        about = f"module of {count} function{'s' * (count != 1)}"
    else:
        about = "function"
    context = f"  [{shorten(unit.context, 100)}]" * bool(unit.context)
    written = f" -> {printable(path)}" if path else ""
    return f"{number:3}  line {unit.line:<5} {shorten(unit.name, 60)}: {about}{written}{context}"


def _row(number: int, unit: Extracted, path: str | None) -> dict[str, object]:
    error = unit.error
    return {
        "number": number,
        "name": unit.name,
        "line": unit.line,
        "context": unit.context,
        "status": _status(unit),
        "error": error and {"message": error.message, "line": error.line, "column": error.column},
        "file": path,
    }
