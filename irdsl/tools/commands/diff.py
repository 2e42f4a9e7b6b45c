"""`irdsl diff`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from irdsl.compare import Change, page
from irdsl.compare.changes import changes_between
from irdsl.compare.places import Side
from irdsl.ir.errors import shorten
from irdsl.ir.module import IRModule
from irdsl.tools import comparing
from irdsl.tools.console import UsageError, note, paint, use_colour
from irdsl.tools.files import (
    add_version_argument,
    display_name,
    find_files,
    function_named,
    load_unit,
    write_output,
)
from irdsl.tools.jobs import Failure, add_jobs_argument, parse_count, run_jobs

ABSENT = ("/dev/null", os.devnull)  # how git names the side of a file that is new or gone


class Pair(NamedTuple):
    """Two files to compare. In folders they have a `name`, and one of them may be missing."""

    left: str | None
    right: str | None
    name: str = ""


class Outcome(NamedTuple):
    """A comparison in the forms of output that were asked for."""

    equal: bool
    text: str = ""
    rows: tuple[dict[str, Any], ...] = ()
    html: str = ""
    not_compared: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", help="a script, a JSON export or a folder; - is standard input")
    parser.add_argument("right", help="the same, to compare it with")
    parser.add_argument("--json", action="store_true", help="print the changes as JSON")
    parser.add_argument(
        "--html",
        nargs="?",
        const="-",
        type=comparing.page_path,
        metavar="PATH",
        help="write one self-contained page",
    )
    parser.add_argument("--function", metavar="NAME", help="compare only this function")
    comparing.add_ignore_arguments(parser)
    parser.add_argument(
        "-U", "--context", type=_lines, default=1, metavar="N", help="lines around each change"
    )
    parser.add_argument("--width", type=parse_count, metavar="N", help="shorten longer lines")
    add_version_argument(parser)
    add_jobs_argument(parser)


def _lines(text: str) -> int:
    return 0 if text == "0" else parse_count(text)


def run(options: argparse.Namespace) -> int:
    if options.json and options.html == "-":
        raise UsageError("--json and --html cannot both go to standard output; give --html a path")
    options.width, options.colour = options.width or comparing.terminal_width(), use_colour()
    pairs, outcomes, failures = list(_pairs(options.left, options.right)), [], []
    results = run_jobs(partial(_compare, options), pairs, options.jobs)
    for pair, result in zip(pairs, results, strict=True):
        if isinstance(result, Failure):
            print(result, file=sys.stderr)
            failures.append({"file": pair.name, "message": str(result)})
            result = Outcome(False, html=page.remark(pair.name, result))
        outcomes.append(result)
        sys.stdout.write(result.text + "\n" * bool(result.text and pair.name))
    if pairs[0].name or not failures:
        _finish(options, pairs, outcomes, failures)
    return 2 if failures else int(not all(it.equal for it in outcomes))


def _finish(
    options: argparse.Namespace, pairs: list[Pair], outcomes: list[Outcome], failures: list[Any]
) -> None:
    unequal = sum(not it.equal for it in outcomes)
    if any(it.not_compared for it in outcomes):
        note(comparing.NOT_COMPARED)
    if options.html:
        title = f"{display_name(options.left)} \N{RIGHTWARDS ARROW} {display_name(options.right)}"
        write_output(options.html, page.page(title, [it.html for it in outcomes]))
    if options.json:
        report = {"equal": not unequal, "changes": [row for it in outcomes for row in it.rows]}
        print(json.dumps(report | ({"errors": failures} if failures else {}), indent=2))
    elif pairs[0].name and unequal > len(failures) and options.html != "-":
        print(f"{unequal - len(failures)} of {len(pairs)} files differ")


def _pairs(left: str, right: str) -> Iterator[Pair]:
    if left == right == "-":
        raise UsageError("only one side can be standard input")
    folders = [path for path in (left, right) if os.path.isdir(path)]
    if not folders:
        yield Pair(None if left in ABSENT else left, None if right in ABSENT else right)
        return
    if len(folders) == 1:
        os.stat(right if folders == [left] else left)
        raise UsageError(f"{folders[0]} is a folder; compare two files, or two folders")
    ours, theirs = _scripts(left), _scripts(right)
    if not (ours or theirs):
        raise UsageError(f"neither {left} nor {right} holds a .tvms file")
    yield from (Pair(ours.get(name), theirs.get(name), name) for name in sorted(ours | theirs))


def _scripts(folder: str) -> dict[str, str]:
    from irdsl.tools.passes.dumps import dump_files

    paths = find_files([folder]) + dump_files(folder)
    return {os.path.relpath(path, folder): path for path in paths}


def _compare(options: argparse.Namespace, pair: Pair) -> Outcome:
    if pair.name and not (pair.left and pair.right):
        return _one_sided(options, pair)
    left, right = (_side(path, options) for path in pair[:2])
    if not (pair.left and pair.right):
        left.root, right.root = map(comparing.as_module, (left.root, right.root))
    changes = changes_between(left, right, True, options.ignore_private_names, options.ignore_attrs)
    not_compared = any(comparing.omits_metadata(side.root) for side in (left, right))
    return _outcome(options, pair, changes, not_compared)


def _side(path: str | None, options: argparse.Namespace) -> Side:
    if path is None:
        return Side(IRModule(), os.devnull)
    node = load_unit(path, options.version).node
    if options.function:
        try:
            node = function_named(node, options.function)
        except UsageError as error:
            raise UsageError(f"{display_name(path)}: {error}") from None
    return Side(node, display_name(path), as_read=True)


def _outcome(
    options: argparse.Namespace, pair: Pair, changes: list[Change], not_compared: bool
) -> Outcome:
    outcome = Outcome(not changes, not_compared=not_compared)
    if options.html and (changes or not pair.name):
        notes = [comparing.NOT_COMPARED] * not_compared
        outcome = outcome._replace(html=page.section(changes, notes, pair.name))
    if options.json:
        named = {"file": pair.name} if pair.name else {}
        return outcome._replace(rows=tuple(comparing.as_json(it) | named for it in changes))
    if options.html == "-":
        return outcome
    text = comparing.as_text(changes, options.width, options.colour, options.context)
    return outcome._replace(text=text)


def _one_sided(options: argparse.Namespace, pair: Pair) -> Outcome:
    kind, start = "removed" if pair.left else "added", {"line": 1, "column": 1}
    places = {"left": pair.left and start, "right": pair.right and start}
    row = {"kind": kind, "function": None, "path": "<root>", **places, "file": pair.name}
    line = paint(f"{kind} file", "bold", colour=options.colour)
    text = f"{line}: {shorten(pair.left or pair.right or '', 400)}\n"
    is_quiet = options.json or options.html == "-"
    return Outcome(False, "" if is_quiet else text, (row,), page.remark(pair.name, f"{kind} file"))
