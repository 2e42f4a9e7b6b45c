"""`irdsl fmt`."""

from __future__ import annotations

import argparse
import codecs
import re
import sys
from functools import partial
from itertools import zip_longest
from json import detect_encoding
from typing import NamedTuple

from irdsl.reader.library import unit_decorators
from irdsl.sources.text.kinds import declared_kind
from irdsl.sources.text.pasted import clean, decode
from irdsl.tools.console import UsageError, paint, use_colour
from irdsl.tools.files import display_name, find_files, is_unitless, read_bytes, write_atomically
from irdsl.tools.formatter import LINE_END, format_source
from irdsl.tools.jobs import Failure, add_jobs_argument, run_jobs
from irdsl.tools.settings import parse_count, settings_for

DECORATOR = r"(?m)^[ \t]*@\w"  # any dialect's
DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Outcome(NamedTuple):
    """`output` is what goes to standard output: a diff, or formatted standard input."""

    changed: bool
    output: bytes = b""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder of .tvms files, or -")
    add("--check", action="store_true", help="write nothing; exit with 1 if a file would change")
    add("--diff", action="store_true", help="as --check, and show the changes")
    width = "the line width (default: from [tool.irdsl], or 100)"
    add("--width", "--line-length", type=parse_count, metavar="N", help=width)
    add_jobs_argument(parser)


def run(options: argparse.Namespace) -> int:
    found = find_files(options.paths, to_rewrite=True)
    paths = [it for it in found if it == "-" or not settings_for(it).excludes(it)]
    writes = not (options.check or options.diff)
    work = partial(_format_file, width=options.width, writes=writes, diff=options.diff)
    verb = "reformatted" if writes else "would reformat"
    changed = failed = 0
    for path, outcome in zip(paths, run_jobs(work, paths, options.jobs), strict=True):
        if isinstance(outcome, Failure):
            failed += 1
            continue
        changed += outcome.changed
        sys.stdout.buffer.write(outcome.output)
        if outcome.changed and not (writes and path == "-"):
            sys.stdout.flush()
            print(f"{verb} {display_name(path)}", file=sys.stderr)
    if paths != ["-"]:
        counts = {verb: changed, "unchanged": len(paths) - changed - failed, "failed": failed}
        summary = ", ".join(f"{word}: {count}" for word, count in counts.items() if count)
        print(summary or "no .tvms files to format", file=sys.stderr)
    return 2 if failed else 1 if changed and not writes else 0


def _format_file(path: str, width: int | None, writes: bool, diff: bool) -> Outcome:
    name, data = display_name(path), read_bytes(path)
    text = decode(data, name)
    formatted = _format_script(text, name, width or settings_for(path).width)
    changed = formatted != text
    if not writes:
        return Outcome(changed, _diff(text, formatted, name) if diff and changed else b"")
    result = _encoded_like(data, formatted) if changed else data
    if path == "-":
        return Outcome(changed, result)
    if changed:
        write_atomically(path, result)
    return Outcome(changed)


def _format_script(text: str, name: str, width: int) -> str:
    """A log may happen to be valid syntax, so the reader is asked whether it is all code."""
    if name.endswith((".py", ".pyi")):
        raise UsageError(f"{name} is Python, which Black or Ruff can format; left alone")
    if declared_kind(name) in ("notebook", "markdown", "rst"):
        raise UsageError(f"{name} is a notebook or a document, not a script; left alone")
    code = clean(text, name).text
    if not re.search(DECORATOR, code):
        if {line.lstrip()[:1] for line in text.lstrip("\ufeff").splitlines()} - {""} == {"#"}:
            return text  # only comments, such as a placeholder
        if declared_kind(name) != "script" or not is_unitless(text, name):
            raise UsageError(f"{name} has no {unit_decorators()}; left alone")
    if name.endswith(".log") or "\x1b[" in text or len(code.split()) != len(text.split()):
        pairs = enumerate(zip_longest(LINE_END.split(text), code.split("\n"), fillvalue=""), 1)
        stray = next((f" (see line {n})" for n, (a, b) in pairs if a.split() != b.split()), "")
        advice = "`irdsl extract` takes the IR out of it"
        raise UsageError(f"{name} is a log, or is not all code{stray}; left alone. {advice}")
    return format_source(text, width, filename=name)


def _encoded_like(original: bytes, text: str) -> bytes:
    """Python's UTF-16 and UTF-32 would write this machine's byte order, not the file's."""
    encoding: str = detect_encoding(original)
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if original.startswith(codecs.BOM_LE) else "-be"
        text = "\ufeff" + text
    return text.encode(encoding, "surrogateescape")


def _diff(old: str, new: str, name: str) -> bytes:
    from irdsl.tools.line_diff import unified_diff

    lines = unified_diff(old, new, name)
    if use_colour():
        lines = [paint(it, DIFF_COLOURS[it[0]]) if it[0] in DIFF_COLOURS else it for it in lines]
    return "".join(f"{line}\n" for line in lines).encode("utf-8", "surrogateescape")
