"""`irdsl check`."""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections import Counter
from functools import partial
from typing import Any, NamedTuple

from irdsl.ir.errors import Diagnostic, counted
from irdsl.ir.span import Span
from irdsl.sources.units.report import Report
from irdsl.tools.console import UsageError, paint, use_colour
from irdsl.tools.files import add_version_argument, display_name, find_files, read_text
from irdsl.tools.jobs import Failure, add_jobs_argument, run_jobs

COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
# A Python file with none of these decorators is not worth parsing.
HOLDS_IR = r"@[\w.]*\b(?:prim_func|function|ir_module)\b"


class Outcome(NamedTuple):
    """A file's report as plain values, which are cheap to send between processes."""

    shown: list[str]
    findings: list[dict[str, Any]]
    skipped: list[dict[str, Any]]
    unreadable: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="scripts, logs, Python files, or folders of them"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument("--strict", action="store_true", help="exit with 1 on warnings too")
    add_version_argument(parser)
    add_jobs_argument(parser)


def run(options: argparse.Namespace) -> int:
    paths = find_files(options.paths, (".tvms", ".py"))
    if not paths:
        raise UsageError(f"there is no .tvms or .py file in {', '.join(options.paths)}")
    findings, skipped, unreadable = [], [], False
    outcomes = run_jobs(partial(_outcome, version=options.version), paths, options.jobs)
    for path, outcome in zip(paths, outcomes, strict=True):
        if isinstance(outcome, Failure):
            print(outcome, file=sys.stderr)
            failure = Diagnostic("error", outcome.removeprefix("irdsl: error: "))
            outcome = Outcome([], [_record(failure) | {"file": display_name(path)}], [], True)
        if outcome.shown and not options.json:
            print(_coloured("\n".join(outcome.shown)))
        findings += outcome.findings
        skipped += outcome.skipped
        unreadable |= outcome.unreadable
    counts = Counter(finding["severity"] for finding in findings)
    if options.json:
        totals = {"files": len(paths), "errors": counts["error"], "warnings": counts["warning"]}
        print(json.dumps({**totals, "findings": findings, "skipped": skipped}, indent=2))
    else:
        sys.stdout.flush()
        print(_summary(counts, len(paths), len(skipped)), file=sys.stderr)
    return 2 if unreadable else int(bool(counts["error"] or (options.strict and findings)))


def _outcome(path: str, version: str | None) -> Outcome:
    text = read_text(path)
    if path.endswith(".py") and not re.search(HOLDS_IR, text):
        return Outcome([], [], [], False)
    report = Report(text, display_name(path), version)
    notes = [
        str(it).partition("\n")[0].replace(" warning: ", " note: ", 1) for it in report.skipped
    ]
    return Outcome(
        [*map(str, report.findings), *notes],
        [_record(finding) for finding in report.findings],
        [{**_place(it.span), "message": it.message} for it in report.skipped],
        report.unreadable,
    )


def _record(finding: Diagnostic) -> dict[str, Any]:
    return {
        **_place(finding.span),
        "severity": finding.severity,
        "message": finding.message,
        "notes": [{**_place(span), "message": note} for note, span in finding.notes],
    }


def _place(span: Span | None) -> dict[str, Any]:
    names = ("line", "column", "end_line", "end_column")
    return {"file": span and span.filename, **{n: span and getattr(span, n) for n in names}}


def _coloured(text: str) -> str:
    def heading(found: re.Match[str]) -> str:
        return f"{paint(found[1], 'bold')} {paint(f'{found[2]}:', 'bold', COLOURS[found[2]])}"

    return re.sub(r"(?m)^(\S.*?) (error|warning|note):", heading, text) if use_colour() else text


def _summary(counts: Counter[str], files: int, skipped: int) -> str:
    found = " and ".join(counted(counts[kind], kind) for kind in COLOURS if counts[kind])
    rest = f"; skipped {counted(skipped, 'unit')}" if skipped else ""
    return f"{found or 'No findings'} in {counted(files, 'file')}{rest}"
