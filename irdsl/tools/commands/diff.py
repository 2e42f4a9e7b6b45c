"""`irdsl diff`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from irdsl.compare import Change, view
from irdsl.compare.changes import changes_between
from irdsl.compare.modules import name_of
from irdsl.compare.places import Side
from irdsl.ir.errors import MESSAGE_WIDTH, ParseError, shorten
from irdsl.ir.expr import BaseFunc
from irdsl.tools import comparing
from irdsl.tools.console import Json, UsageError, note, print_json, printable, use_colour
from irdsl.tools.files import display_name, find_ir_files, protect, read_text, write_output
from irdsl.tools.jobs import Failure, add_jobs_argument, run_jobs
from irdsl.tools.operands import ABSENT, Operand, load_operands
from irdsl.tools.running import add_run_options, run_options
from irdsl.tools.settings import add_read_arguments, read_options

if TYPE_CHECKING:
    from irdsl.tools.page import Section


class Pair(NamedTuple):
    """What to compare. In folders it has a `name`, and a file that one side lacks is None."""

    left: str | None
    right: str | None
    name: str = ""


class Outcome(NamedTuple):
    """A comparison in the forms of output that were asked for.

    For a pair that could not be compared, the page shows `message` and not a `section`.
    """

    equal: bool
    text: str = ""
    rows: tuple[Json, ...] = ()
    section: Section | None = None
    message: str = ""
    not_compared: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "left",
        help="a script, a JSON export, a folder, or FILE::NAME for one unit of a file; "
        "- is standard input",
    )
    # With nargs="?" or "*", argparse would refuse an option between the two sides.
    parser.add_argument(
        "right", help="the same, to compare it with; leave it out if LEFT holds both units"
    ).required = False
    parser.add_argument("git", nargs="+", default=[], help=argparse.SUPPRESS).required = False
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
    parser.add_argument(
        "--numbers",
        action="store_true",
        help="run both sides on the same random inputs, and compare their results",
    )
    comparing.add_ignore_arguments(parser)
    comparing.add_style_arguments(parser)
    add_read_arguments(parser)
    add_jobs_argument(parser)
    add_run_options(parser)


def run(options: argparse.Namespace) -> int:
    if options.json and options.html == "-":
        raise UsageError("--json and --html cannot both go to standard output; give --html a path")
    if options.git or (options.right is None and "GIT_DIFF_PATH_COUNTER" in os.environ):
        return _run_for_git(options)
    if options.numbers:
        return _compare_numbers(options)
    options.style = comparing.style_of(options, use_colour())
    pairs, outcomes, failures = list(_pairs(options.left, options.right)), [], list[Json]()
    results = run_jobs(partial(_compare, options), pairs, options.jobs)
    for pair, result in zip(pairs, results, strict=True):
        if isinstance(result, Failure):
            failures.append({"file": pair.name, "message": str(result)})
            result = Outcome(False, message=result)
        outcomes.append(result)
        sys.stdout.write(result.text + "\n" * bool(result.text and pair.name))
    if pairs[0].name or not failures:
        _finish(options, pairs, outcomes, failures)
    return 2 if failures else int(not all(it.equal for it in outcomes))


def _finish(
    options: argparse.Namespace, pairs: list[Pair], outcomes: list[Outcome], failures: list[Json]
) -> None:
    unequal = sum(not it.equal for it in outcomes)
    if any(it.not_compared for it in outcomes):
        note(comparing.NOT_COMPARED)
    if options.html:
        from irdsl.tools.page import Section, page

        names = map(display_name, filter(None, (options.left, options.right)))
        sections = [
            it.section or Section(pair.name, message=it.message)
            for pair, it in zip(pairs, outcomes, strict=True)
        ]
        write_output(options.html, page(" \N{RIGHTWARDS ARROW} ".join(names), sections))
    if options.json:
        report = {"equal": not unequal, "changes": [row for it in outcomes for row in it.rows]}
        print_json(report | ({"errors": failures} if failures else {}))
    elif pairs[0].name and unequal > len(failures) and options.html != "-":
        print(f"{unequal - len(failures)} of {len(pairs)} files differ")


def _pairs(left: str, right: str | None) -> Iterator[Pair]:
    if left == right == "-":
        raise UsageError("only one side can be standard input")
    folders = [path for path in (left, right) if path and os.path.isdir(path)]
    if not folders:
        yield Pair(left, right)
        return
    if len(folders) == 1 or right is None:
        os.stat(right if right and folders == [left] else left)  # a typo is the likelier cause
        raise UsageError(f"{folders[0]} is a folder; compare two files, or two folders")
    ours, theirs = _scripts(left), _scripts(right)
    if not (ours or theirs):
        raise UsageError(f"neither {left} nor {right} holds a .tvms file")
    yield from (Pair(ours.get(name), theirs.get(name), name) for name in sorted(ours | theirs))


def _scripts(folder: str) -> dict[str, str]:
    from irdsl.tools.passes.dumps import dump_files

    paths = find_ir_files([folder]) + dump_files(folder)
    protect(*paths)
    return {os.path.relpath(path, folder): path for path in paths}


def _compare(options: argparse.Namespace, pair: Pair) -> Outcome:
    if pair.left is None or (pair.name and pair.right is None):
        return _one_sided(options, pair)
    operands = load_operands(pair.left, pair.right, read_options(options), options.function)
    changes = _changes(options, *operands)
    not_compared = any(comparing.omits_metadata(it.node) for it in operands)
    outcome = Outcome(not changes, not_compared=not_compared)
    if options.html:
        from irdsl.tools.page import section

        remarks = [comparing.NOT_COMPARED] * not_compared
        outcome = outcome._replace(section=section(changes, pair.name, remarks))
    if options.json:
        named = {"file": pair.name} if pair.name else {}
        return outcome._replace(rows=tuple(comparing.as_json(it) | named for it in changes))
    if options.html == "-":
        return outcome
    return outcome._replace(text=_text(options, changes, pair.name))


def _changes(options: argparse.Namespace, a: Operand, b: Operand) -> list[Change]:
    left, right = (Side(it.node, it.label, as_read=True) for it in (a, b))
    return changes_between(left, right, True, options.ignore_private_names, options.ignore_attrs)


def _text(options: argparse.Namespace, changes: list[Change], file: str) -> str:
    if not options.stat:
        return view.render(changes, options.style)
    heading = options.style.styled(shorten(file, MESSAGE_WIDTH), "bold")
    return f"{heading}\n" * bool(changes and file) + view.statistics(changes, options.style)


def _one_sided(options: argparse.Namespace, pair: Pair) -> Outcome:
    kind, start = "removed" if pair.left else "added", {"line": 1, "column": 1}
    places = {"left": pair.left and start, "right": pair.right and start}
    row: Json = {"kind": kind, "function": None, "path": "<root>", **places, "file": pair.name}
    path = shorten(pair.left or pair.right or "", MESSAGE_WIDTH)
    is_quiet = options.json or options.html == "-"
    text = "" if is_quiet else f"{options.style.styled(f'{kind} file', 'bold')}: {path}\n"
    return Outcome(False, text, (row,), message=f"{kind} file")


def _compare_numbers(options: argparse.Namespace) -> int:
    from irdsl.compare.numbers import compare_numbers

    if options.html or options.stat:
        raise UsageError("--numbers prints its own report; leave out --html and --stat")
    if next(_pairs(options.left, options.right)).name:
        raise UsageError("--numbers compares two files, not two folders")
    a, b = load_operands(options.left, options.right, read_options(options), options.function)
    name = name_of(a.node) if isinstance(a.node, BaseFunc) else ""
    found = compare_numbers(a.runnable(name), b.runnable(name), run_options(options, name or None))
    if options.json:
        print_json(found.as_json())
    else:
        print(found)
    return found.status


def _run_for_git(options: argparse.Namespace) -> int:
    """As git's external diff. Git gives up on any status but 0, so no file is an error.

    It passes a path, then the file, hash and mode of each side, and for a rename two more.
    """
    path, old_file, rest = options.left, options.right, options.git
    if old_file is None:
        print(f"unmerged file: {shorten(path, MESSAGE_WIDTH)}")
        return 0
    if len(rest) not in (5, 7):
        raise UsageError(f"expected two files or folders, but got {len(rest) + 2}")
    files = old_file, rest[2]
    labels = [f"a/{path}", f"b/{rest[5] if len(rest) == 7 else path}"]
    labels = [file if file in ABSENT else label for file, label in zip(files, labels, strict=True)]
    is_paged = os.environ.get("GIT_PAGER_IN_USE") and not os.environ.get("NO_COLOR")
    options.style = comparing.style_of(options, bool(is_paged) or use_colour())
    try:
        a, b = load_operands(*files, read_options(options), options.function)
    except (ParseError, UsageError) as error:
        cause = f"line {error.line}: {error.message}" if isinstance(error, ParseError) else error
        note(f"{path} is compared as text, since it cannot be read as IR ({cause})")
        _print_line_diff(files, path)
        return 0
    for operand, label in zip((a, b), labels, strict=True):
        if operand.node.span:  # it was read from a temporary file
            operand.node.span.source.filename = label
    if changes := _changes(options, a._replace(label=labels[0]), b._replace(label=labels[1])):
        sys.stdout.write(_text(options, changes, path))
    else:
        note(f"{path} holds the same IR on both sides")
    return 0


def _print_line_diff(files: tuple[str, str], path: str) -> None:
    from irdsl.tools.line_diff import unified_diff

    try:
        old, new = ("" if file in ABSENT else read_text(file) for file in files)
    except (ParseError, UsageError):
        print(f"binary file differs: {shorten(path, MESSAGE_WIDTH)}")
        return
    for line in "\n".join(unified_diff(old, new, path)).split("\n"):
        print(printable(line))
