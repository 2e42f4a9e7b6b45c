"""`irdsl extract`."""

from __future__ import annotations

import argparse
import os
from collections import deque
from collections.abc import Iterator

from irdsl.api import only_unit, script
from irdsl.ir.errors import ParseError, counted, shorten, suggestion
from irdsl.ir.module import IRModule
from irdsl.reader.library import unit_decorators
from irdsl.sources.units.extract import Extracted, Found
from irdsl.sources.units.missing import MissingValues
from irdsl.tools.console import (
    Json,
    UsageError,
    complain,
    print_json,
    printable,
)
from irdsl.tools.files import (
    check_output,
    display_name,
    read_text,
    units_in,
    write_output,
    write_script,
)
from irdsl.tools.settings import ReadOptions, add_read_arguments, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", help="a log, a Python file, a notebook or a document; - is standard input"
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "-u",
        "--unit",
        metavar="WHICH",
        help="print one unit: its number in the list (-1 is the last), or a name such as "
        "Before or test_add.Before",
    )
    choice.add_argument(
        "--pass",
        dest="pass_name",
        metavar="PASS",
        help="print the IR after a pass, from a log or a folder of dumps: its name, or its "
        "number in `irdsl passes`",
    )
    parser.add_argument("--before", action="store_true", help="with --pass, the IR before it")
    choice.add_argument("--json", action="store_true", help="list the units as JSON")
    parser.add_argument(
        "-o",
        "--output",
        metavar="PATH",
        help="write each unit to a file in this folder, or the chosen one to this file",
    )
    add_read_arguments(parser)


def run(options: argparse.Namespace) -> int:
    how = read_options(options)
    if options.before and options.pass_name is None:
        raise UsageError("--before needs --pass")
    units = _units(options.file, how)
    if options.pass_name is not None or options.unit is not None:
        if options.unit is None:
            text = _of_pass(options.file, options.pass_name, options.before, how)
        else:
            text = _of_unit(units, options.unit, options.file, how)
        write_script(options.output, text)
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
        print_json({"units": rows})
    return int(broken)


def _units(path: str, options: ReadOptions) -> Iterator[Found]:
    found = None
    for found in units_in(read_text(path), path, options):
        yield found
    if found is None:
        raise UsageError(f"{display_name(path)} holds no IR: expected {unit_decorators()}")


def _of_unit(units: Iterator[Found], which: str, path: str, options: ReadOptions) -> str:
    """Only the units that may still be the one are kept, as a log can hold thousands."""
    if which.removeprefix("-").isdecimal() and len(which) < 10:
        return _script(_numbered(units, int(which)))
    names, numbers, chosen, is_in_heading = [], [], None, False
    for number, found in enumerate(units, 1):
        names.append(found.unit.name)
        is_in_heading |= " " in found.unit.context and which in found.unit.context
        if f".{found.unit.context}.{found.unit.name}".endswith(f".{which}"):
            numbers.append(number)
            chosen = found
    if chosen is None and is_in_heading and os.path.isfile(path):
        return _of_pass(path, which, False, options)
    if chosen is None:
        raise UsageError(f"there is no unit '{which}'{suggestion(which, names)}")
    _require_one(numbers, f"units are named '{which}'; choose by number")
    return _script(chosen)


def _of_pass(path: str, which: str, is_before: bool, options: ReadOptions) -> str:
    from irdsl.tools.passes.dumps import newest_run, read_dumps
    from irdsl.tools.passes.history import Options, passes

    dumps = read_dumps(newest_run(path), lambda size: None)
    names, numbers, chosen = list[str](), [], None
    for each in passes(dumps, Options(options.version_for(path), options.values)):
        names += (each.name, each.name.rpartition(".")[2])
        if each.is_named(which):
            numbers.append(each.index)
            chosen = each
    if not names:
        raise UsageError(f"{display_name(path)} names no passes; choose a unit with --unit")
    if chosen is None:
        raise UsageError(f"there is no pass '{which}'{suggestion(which, names)}")
    _require_one(numbers, f"passes are named '{which}'; give --pass a number")
    snapshot = chosen.before if is_before else chosen.after
    if not (snapshot and snapshot.revision):
        if snapshot and snapshot.error and snapshot.error.span:
            raise ParseError(snapshot.error.message, snapshot.error.span)
        why = snapshot.problem if snapshot else chosen.note or "it was not dumped"
        raise UsageError(f"no IR {'before' if is_before else 'after'} {chosen.name}: {why}")
    reading = snapshot.revision.reading
    return script(only_unit(snapshot.revision.source, reading), target=reading.version)


def _require_one(numbers: list[int], problem: str) -> None:
    if len(numbers) > 1:
        listed = ", ".join(map(str, numbers[:10])) + ", ..." * (len(numbers) > 10)
        raise UsageError(f"{len(numbers)} {problem}: {listed}")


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
        about = f"module of {counted(len(unit.node.functions), 'function')}"
    else:
        about = "function"
    context = f"  [{shorten(unit.context, 100)}]" * bool(unit.context)
    written = f" -> {printable(path)}" if path else ""
    return f"{number:3}  line {unit.line:<5} {shorten(unit.name, 60)}: {about}{written}{context}"


def _row(number: int, unit: Extracted, path: str | None) -> Json:
    error = unit.error
    return {
        "number": number,
        "name": unit.name,
        "line": unit.line,
        "context": unit.context,
        "status": _status(unit),
        "needs": error.names if isinstance(error, MissingValues) else (),
        "error": error and {"message": error.message, "line": error.line, "column": error.column},
        "file": path,
    }
