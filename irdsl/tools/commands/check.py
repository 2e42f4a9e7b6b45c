"""`irdsl check`."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from irdsl.ir.errors import Diagnostic, counted
from irdsl.ir.span import Span
from irdsl.tools.console import Json, UsageError, paint, print_json, printable, use_colour
from irdsl.tools.files import IR_FILES, find_files, report_on, source_name
from irdsl.tools.jobs import Failure, add_jobs_argument, run_jobs
from irdsl.tools.settings import (
    ReadOptions,
    add_read_arguments,
    read_options,
    settings_for,
    unknown_code,
)
from irdsl.verify.suppression import unsuppressed

COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


class Outcome(NamedTuple):
    """A file's report as plain values, which are cheap to send between processes.

    `shown` has the text of each finding, and then that of each skipped unit.
    """

    shown: list[str]
    findings: list[Json]
    skipped: list[Json]
    unreadable: bool
    lacks_units: bool = False
    imported: frozenset[str] = frozenset()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="files that hold IR, or folders of .tvms, .py and .ipynb files",
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument("--strict", action="store_true", help="exit with 1 on warnings too")
    parser.add_argument(
        "--ignore",
        action="extend",
        type=lambda codes: codes.split(","),
        default=[],
        metavar="CODE",
        help="leave out the findings with this code; may be repeated",
    )
    add_read_arguments(parser)
    add_jobs_argument(parser)


def run(options: argparse.Namespace) -> int:
    paths = find_files(options.paths, IR_FILES)
    if not paths:
        raise UsageError(f"there is no .tvms, .py or .ipynb file in {', '.join(options.paths)}")
    if fault := unknown_code(options.ignore):
        raise UsageError(f"--ignore: {fault}")
    findings, skipped, unreadable = [], [], False
    outcomes = run_jobs(
        partial(_outcome, read_options(options), options.ignore), paths, options.jobs
    )
    for outcome in _without_repeats(_reported(paths, outcomes)):
        if outcome.shown and not options.json:
            print(_coloured("\n".join(outcome.shown)))
        findings += outcome.findings
        skipped += outcome.skipped
        unreadable |= outcome.unreadable
    counts = Counter(str(finding["severity"]) for finding in findings)
    if options.json:
        totals = {"files": len(paths), "errors": counts["error"], "warnings": counts["warning"]}
        print_json({**totals, "findings": findings, "skipped": skipped})
    else:
        sys.stdout.flush()
        print(_summary(counts, len(paths), skipped), file=sys.stderr)
    return 2 if unreadable else int(bool(counts["error"] or (options.strict and findings)))


def _reported(paths: list[str], outcomes: Iterable[Outcome | Failure]) -> Iterator[Outcome]:
    """A script of only constants and macros is no error if another of the files imports it."""
    imported: set[str] = set()
    without_units: dict[str, Outcome] = {}
    for path, outcome in zip(paths, outcomes, strict=True):
        if isinstance(outcome, Failure):
            failure = Diagnostic("error", outcome.removeprefix("irdsl: error: "), code="unreadable")
            yield Outcome([], [_record(failure) | {"file": source_name(path)}], [], True)
        elif outcome.lacks_units:
            without_units[os.path.realpath(path)] = outcome
        else:
            imported |= outcome.imported
            yield outcome
    yield from (outcome for path, outcome in without_units.items() if path not in imported)


def _without_repeats(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """A finding in an imported script comes again with each file that imports it."""
    seen: set[tuple[object, ...]] = set()
    for outcome in outcomes:
        keys = [
            (os.path.realpath(str(it["file"])), it["line"], it["column"], it["message"])
            for it in outcome.findings
        ]
        repeats = {n for n, key in enumerate(keys) if key in seen and key[1] is not None}
        seen.update(keys)
        yield outcome._replace(
            shown=[it for n, it in enumerate(outcome.shown) if n not in repeats],
            findings=[it for n, it in enumerate(outcome.findings) if n not in repeats],
        )


def _outcome(options: ReadOptions, ignored: list[str], path: str) -> Outcome:
    report = report_on(path, options)
    findings = unsuppressed(report.findings, [*ignored, *settings_for(path).ignore])
    notes = [printable(str(it)) for it in report.skipped]
    return Outcome(
        [*map(str, findings), *notes],
        [_record(finding) for finding in findings],
        [{**_place(it.span), "message": it.message, "needs": it.needs} for it in report.skipped],
        report.unreadable,
        report.lacks_units,
        report.imported,
    )


def _record(finding: Diagnostic) -> Json:
    return {
        **_place(finding.span),
        "severity": finding.severity,
        "code": finding.code,
        "message": finding.message,
        "notes": [{**_place(span), "message": note} for note, span in finding.notes],
    }


def _place(span: Span | None) -> Json:
    names = ("line", "column", "end_line", "end_column")
    return {"file": span and span.filename, **{n: span and getattr(span, n) for n in names}}


def _coloured(text: str) -> str:
    def heading(found: re.Match[str]) -> str:
        return f"{paint(found[1], 'bold')} {paint(f'{found[2]}:', 'bold', COLOURS[found[2]])}"

    return re.sub(r"(?m)^(\S.*?) (error|warning|note):", heading, text) if use_colour() else text


def _summary(counts: Counter[str], files: int, skipped: list[Json]) -> str:
    found = " and ".join(counted(counts[kind], kind) for kind in COLOURS if counts[kind])
    rest = f"; skipped {counted(len(skipped), 'unit')}" if skipped else ""
    if partly := sum(bool(it["needs"]) for it in skipped):
        rest += f" ({partly} checked in part; --set NAME=VALUE gives a missing value)"
    return f"{found or 'No findings'} in {counted(files, 'file')}{rest}"
