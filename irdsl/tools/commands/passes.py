"""`irdsl passes`."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from tqdm import tqdm

from irdsl.compare import page
from irdsl.compare.explain import count
from irdsl.ir.errors import Diagnostic, shorten, suggestion
from irdsl.tools import comparing
from irdsl.tools.console import UsageError, note, paint, use_colour
from irdsl.tools.files import add_version_argument, display_name, write_output
from irdsl.tools.passes.dumps import read_dumps, total_size
from irdsl.tools.passes.history import Options, Pass, passes

NAME_WIDTH, MOST_NAMES, MOST_ERRORS = 32, 4, 5
COLOURS = {"changed": "yellow", "added": "green", "removed": "red"}

Numbered = Iterable[tuple[int, Pass]]
Write = Callable[[str], object]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="LOG_OR_DIR",
        help="a log of PrintBeforeAll or PrintAfterAll, or a DumpIR folder; - is standard input",
    )
    parser.add_argument(
        "--pass",
        "--diff",
        dest="wanted",
        metavar="PASS",
        help="show the diff of one pass: its number, or its name for each time that it ran",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--html",
        type=comparing.page_path,
        metavar="PATH",
        help="with --pass, write its diff as a page",
    )
    parser.add_argument("--no-check", action="store_true", help="do not run `check` on the dumps")
    comparing.add_ignore_arguments(parser)
    add_version_argument(parser)


def run(options: argparse.Namespace) -> int:
    if options.html and not options.wanted:
        raise UsageError("--html shows the diff of one pass; choose it with --pass")
    reading = Options(options.version, options.ignore_private_names, options.ignore_attrs)
    is_quiet = not sys.stderr.isatty()
    size = total_size(options.path)
    bar = tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=is_quiet)
    with bar, closing(read_dumps(options.path, bar.update)) as dumps:
        found = _at_least_one(enumerate(passes(dumps, reading), 1), options.path)
        show = _show_diffs if options.wanted else _show_all
        return show(found, options, lambda line: bar.write(line, sys.stdout))


def _at_least_one(found: Numbered, path: str) -> Iterator[tuple[int, Pass]]:
    number = 0
    for number, each in found:
        yield number, each
    if not number:
        wanted = "a line such as 'After Running Pass: ...', or files such as 000_LegalizeOps.py"
        raise UsageError(f"{display_name(path)} holds no dumps of passes: expected {wanted}")


def _show_all(found: Numbered, options: argparse.Namespace, write: Write) -> int:
    rows: list[dict[str, Any]] = []
    failure: dict[str, Any] | None = None
    errors: list[Diagnostic] = []
    not_compared = False
    for number, each in found:
        rows.append(row := _row(number, each))
        if not (errors or options.no_check):
            failure, errors = _failure(number, each)
        if each.modules and not not_compared and (each.changed or number <= 2):
            not_compared = comparing.omits_metadata(each.modules[1])
        if not options.json:
            write(_line(row))
    if options.json:
        write(json.dumps({"passes": rows, "first_failure": failure}, indent=2))
    else:
        changed = sum(bool(row["changed"]) for row in rows)
        write(f"\n{changed} of {count(len(rows), 'pass')} changed the IR")
        if not options.no_check:
            write(_verdict(failure, errors))
    if not_compared:
        note(comparing.NOT_COMPARED)
    return int(bool(errors))


def _row(number: int, each: Pass) -> dict[str, Any]:
    return {
        "index": number,
        "name": each.name,
        "changed": each.changed,
        "functions": each.functions,
        "file": each.filename,
        "line": each.line,
        "note": each.note,
    }


def _failure(number: int, each: Pass) -> tuple[dict[str, Any] | None, list[Diagnostic]]:
    for when, state in (("before", each.before), ("after", each.after)):
        if state and (errors := state.errors):
            rows = [{"line": it.line, "column": it.column, "message": it.message} for it in errors]
            return {"index": number, "name": each.name, "when": when, "errors": rows}, errors
    return None, []


def _verdict(failure: dict[str, Any] | None, errors: list[Diagnostic]) -> str:
    if failure is None:
        return "check finds no error in any dump that could be read"
    where = f"{failure['when']} pass {failure['index']}, {shorten(failure['name'], 200)}"
    lines = [paint(f"check first fails {where}:", "red", "bold", colour=use_colour())]
    lines += map(str, errors[:MOST_ERRORS])
    if len(errors) > MOST_ERRORS:
        lines.append(f"... and {count(len(errors) - MOST_ERRORS, 'more error')}")
    return "\n".join(lines)


def _line(row: dict[str, Any]) -> str:
    colour, parts = use_colour(), []
    for verb, names in row["functions"].items():
        if names:
            more = f" and {len(names) - MOST_NAMES} more" * (len(names) > MOST_NAMES)
            listed = shorten(", ".join(names[:MOST_NAMES]), 200)
            parts.append(f"{paint(verb, COLOURS[verb], colour=colour)} {listed}{more}")
    plain = {True: "changed the module's attributes", False: "unchanged", None: "unknown"}
    effect = "; ".join(parts) or plain[row["changed"]]
    remark = f" ({row['note']})" if row["note"] else ""
    line = f"{row['index']:>4}  {shorten(row['name'], 200):<{NAME_WIDTH}} {effect}{remark}"
    return line if row["changed"] else paint(line, "dim", colour=colour)


def _chosen(found: Numbered, wanted: str) -> Iterator[tuple[int, Pass]]:
    names = []
    for number, each in found:
        names.append(each.name)
        if wanted in (str(number), each.name):
            yield number, each
        if wanted == str(number):
            return
    if wanted not in names:
        hint = suggestion(wanted, names) or f"; the passes are numbered 1 to {len(names)}"
        raise UsageError(f"there is no pass '{wanted}'{hint}")


def _show_diffs(found: Numbered, options: argparse.Namespace, write: Write) -> int:
    rows, sections = [], []
    for number, each in _chosen(found, options.wanted):
        row, changes = _row(number, each), each.changes()
        if options.json:
            rows.append(row | {"changes": list(map(comparing.as_json, changes))})
        else:
            shown = comparing.as_text(changes, comparing.terminal_width(), use_colour())
            write(f"{_line(row).lstrip()}\n\n{shown}" if changes else _line(row).lstrip())
        if options.html:
            heading = f"{number}. {each.name}"
            unknown = page.remark(heading, each.note or "")
            sections.append(page.section(changes, (), heading) if each.modules else unknown)
    if options.json:
        write(json.dumps({"passes": rows}, indent=2))
    if options.html:
        write_output(options.html, page.page(display_name(options.path), sections))
    return 0
