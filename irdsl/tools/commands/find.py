"""`irdsl find`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from functools import cache, partial
from math import isfinite
from typing import NamedTuple

from irdsl.ir.display import show
from irdsl.ir.errors import shorten
from irdsl.ir.expr import BaseFunc, Expr, GlobalVar, Op
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.patterns.pattern import Pattern
from irdsl.patterns.search import Match, search
from irdsl.sources.units.report import Report
from irdsl.tools.console import Json, UsageError, paint, print_json, printable, use_colour
from irdsl.tools.files import IR_FILES, find_ir_files, report_on
from irdsl.tools.jobs import Failure, add_jobs_argument, run_jobs
from irdsl.tools.settings import ReadOptions, add_read_arguments, read_options

LINE_WIDTH = 400

_compiled = cache(Pattern)


class Outcome(NamedTuple):
    """What one file gave, as plain values that are cheap to send between processes."""

    matches: list[Json]
    problems: list[str]  # about the parts that could not be searched
    unreadable: bool
    operators: set[str]  # the pattern's unknown names that the file calls


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pattern", metavar="PATTERN", help="TVMScript in which names are holes")
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="scripts, logs, Python files, or folders of them"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("-c", "--count", action="store_true", help="print the number of matches")
    output.add_argument("--json", action="store_true", help="print the matches as JSON")
    add_read_arguments(parser)
    add_jobs_argument(parser)


def run(options: argparse.Namespace) -> int:
    pattern, paths = _compiled(options.pattern), find_ir_files(options.paths, IR_FILES)
    if not paths:
        raise UsageError(f"there is no file with IR in {', '.join(options.paths)}")
    work = partial(_outcome, options.pattern, read_options(options), options.json)
    matches: list[Json] = []
    seen: set[tuple[object, ...]] = set()
    operators, unreadable = set[str](), False
    for outcome in run_jobs(work, paths, options.jobs):
        if isinstance(outcome, Failure):
            outcome = Outcome([], [], True, set())
        for problem in outcome.problems:
            print(problem, file=sys.stderr)
        # An imported function comes again with each file that imports it.
        new = [it for it in outcome.matches if _place(it) not in seen]
        seen.update(map(_place, new))
        for match in () if options.count or options.json else new:
            place = printable("{file}:{line}:{column}:".format_map(match))
            line = shorten(str(match["text"]), LINE_WIDTH)
            print(paint(place, "bold", colour=use_colour()), line)
        matches += new
        operators |= outcome.operators
        unreadable |= outcome.unreadable
    if not (matches or unreadable):
        pattern.require_known(operators)
    if options.json:
        print_json({"files": len(paths), "count": len(matches), "matches": matches})
    elif options.count:
        print(len(matches))
    return 2 if unreadable else int(not matches)


def _place(match: Json) -> tuple[object, ...]:
    return os.path.realpath(str(match["file"])), match["line"], match["column"]


def _outcome(text: str, options: ReadOptions, with_holes: bool, path: str) -> Outcome:
    pattern, report = _compiled(text), report_on(path, options)
    matches: list[Json] = []
    operators: set[str] = set()
    for name, function in _functions(report):
        # One node may stand in two places of the IR, as the index in `A[i + 1] += 1` does.
        found = {(it.node, it.span): it for it in search(pattern, function, {})}
        matches += [_record(it, name, with_holes) for it in found.values()]
        operators |= pattern.operators_in(function)
    matches.sort(key=lambda it: (str(it["file"]), it["line"], it["column"]))
    errors = {error.diagnostic for reading in report.readings for error in reading.errors}
    problems = [str(it) for it in report.findings if it in errors or not report.readings]
    problems += [printable(str(it)) for it in report.skipped]
    return Outcome(matches, problems, report.unreadable, operators)


def _functions(report: Report) -> Iterator[tuple[str, BaseFunc]]:
    """Each function of a text once, though several modules may take it in."""
    seen = set()
    for name, unit in (it for reading in report.readings for it in reading.units):
        for key, function in (
            unit.functions.items() if isinstance(unit, IRModule) else [(name, unit)]
        ):
            if function.span and repr(function.span) not in seen:
                seen.add(repr(function.span))
                yield key, function


def _record(match: Match, function: str, with_holes: bool) -> Json:
    first, last = match.span, match.nodes[-1].span or match.span
    assert first and last
    start, end = first.source.line_bounds(first.start)
    return {
        **{"file": first.filename, "line": first.line, "column": first.column},
        **{"end_line": last.end_line, "end_column": last.end_column, "function": function},
        "text": first.source.text[start:end].strip(),
        "holes": {name: _shown(match[name]) for name in match if with_holes},
    }


def _shown(value: object) -> object:
    """What a hole matched, for JSON. A statement is given as it was written."""
    if isinstance(value, tuple):
        return [_shown(it) for it in value]
    if isinstance(value, dict):
        return {str(key): _shown(it) for key, it in value.items()}
    if isinstance(value, Op | GlobalVar):
        return value.name
    if isinstance(value, Node):
        span = None if isinstance(value, Expr) else value.span
        return span.source.text[span.start : span.end].strip() if span else show(value)
    is_plain = isinstance(value, str | int | None) or (isinstance(value, float) and isfinite(value))
    return value if is_plain else str(value)
