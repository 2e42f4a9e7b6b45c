"""`irdsl passes`."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

from irdsl.compare import view
from irdsl.compare.hunks import Style
from irdsl.compare.ignoring import Ignored
from irdsl.ir.errors import counted, shorten, suggestion
from irdsl.tools import comparing, page
from irdsl.tools.console import Json, UsageError, note, print_json, use_colour
from irdsl.tools.external import Command, add_timeout_argument
from irdsl.tools.files import check_output, display_name, protect, write_output
from irdsl.tools.passes.dumps import Progress, newest_run, read_dumps, total_size
from irdsl.tools.passes.history import Options, Pass, passes
from irdsl.tools.passes.searches import CheckSearch, CommandSearch, NumberSearch, Search
from irdsl.tools.running import add_run_options, run_options
from irdsl.tools.settings import add_read_arguments, read_options

NAME_WIDTH, MOST_NAMES = 32, 4

Write = Callable[[str], object]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="LOG_OR_DIR",
        help="a log of PrintBeforeAll, PrintAfterAll or PrintIR, or a folder of DumpIR or "
        "TL_LOWER_TRACE; - is standard input",
    )
    parser.add_argument(
        "--pass",
        "--diff",
        dest="wanted",
        metavar="PASS",
        help="show the diff of one pass: its number, or its name for each time that it ran",
    )
    parser.add_argument("-p", "--patch", action="store_true", help="show the diff of every pass")
    parser.add_argument("--function", metavar="NAME", help="follow only this function")
    parser.add_argument(
        "--changed", action="store_true", help="list only the passes that changed something"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--html", type=comparing.page_path, metavar="PATH", help="write the diffs as one page"
    )
    parser.add_argument("--no-check", action="store_true", help="do not run `check` on the dumps")
    parser.add_argument(
        "--test",
        type=_words,
        metavar="COMMAND",
        help="find the first dump for which a command fails; quote it as one argument, "
        "with {} for the dump's path",
    )
    add_timeout_argument(parser)
    parser.add_argument(
        "--numbers",
        action="store_true",
        help="run the dumps on the same random inputs, and find the first pass that changes "
        "the results",
    )
    comparing.add_ignore_arguments(parser)
    comparing.add_style_arguments(parser)
    add_read_arguments(parser)
    add_run_options(parser)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).lower()) from None


def run(options: argparse.Namespace) -> int:
    if options.json and options.html == "-":
        raise UsageError("--json and --html cannot both go to standard output; give --html a path")
    path = newest_run(options.path)
    protect(path)
    check_output(options.html)
    ignored = Ignored(options.ignore_private_names, options.ignore_attrs)
    how = read_options(options)
    with _progress_bar(path) as (progress, write), closing(read_dumps(path, progress)) as dumps:
        report = _Report(options, write)
        found = passes(dumps, Options(how.version_for(path), how.values, ignored, options.function))
        for each in _chosen(found, options):
            report.add(each)
    return report.finish()


@contextmanager
def _progress_bar(path: str) -> Iterator[tuple[Progress, Write]]:
    """A function that advances the bar, and one that prints a line above it."""
    if not sys.stderr.isatty():
        yield lambda size: None, print
        return
    from tqdm import tqdm

    with tqdm(total=total_size(path), unit="B", unit_scale=True, leave=False) as bar:
        yield bar.update, bar.write


def _chosen(found: Iterable[Pass], options: argparse.Namespace) -> Iterator[Pass]:
    """The passes that `--pass` asks for. A name that turns out to match nothing is an error."""
    wanted, function = options.wanted, options.function
    names, functions, is_found = [], set[str](), not wanted
    for each in found:
        names.append(each.name)
        functions |= each.names
        if not wanted or each.is_named(wanted):
            is_found = True
            yield each
        if wanted == str(each.index):
            break
    if not names:
        expected = "a line such as 'After Running Pass: ...', or files such as 000_LegalizeOps.py"
        path = display_name(options.path)
        raise UsageError(f"{path} holds no dumps of passes: expected {expected}")
    if not is_found:
        hint = suggestion(wanted, names) or f"; the passes are numbered 1 to {len(names)}"
        raise UsageError(f"there is no pass '{wanted}'{hint}")
    if function and function not in functions:
        raise UsageError(f"no dump has a function '{function}'{suggestion(function, functions)}")


class _Report:
    """Prints each pass as it comes, and gathers the JSON and the page."""

    def __init__(self, options: argparse.Namespace, write: Write) -> None:
        self.options = options
        self.write = (lambda text: None) if options.json or options.html == "-" else write
        self.style = comparing.style_of(options, use_colour())
        self.searches: list[Search] = [] if options.no_check or options.wanted else [CheckSearch()]
        if options.test is not None:
            self.searches.append(CommandSearch(Command(options.test, options.timeout)))
        if options.numbers:
            self.searches.append(NumberSearch(run_options(options, options.function)))
        self.rows: list[Json] = []
        self.sections: list[page.Section] = []
        self.seen = self.changed = 0
        self.omits_metadata = False

    def add(self, each: Pass) -> None:
        options = self.options
        for search in self.searches:
            search.visit(each)
        if each.modules and not self.omits_metadata and (each.changed or self.seen < 2):
            self.omits_metadata = comparing.omits_metadata(each.modules[1])
        if options.function and options.function not in each.names and not options.wanted:
            return
        self.seen += 1
        self.changed += bool(each.changed)
        if each.changed or not options.changed:
            self._show(each)

    def _show(self, each: Pass) -> None:
        options, row = self.options, _row(each)
        shows_diff = options.wanted or options.patch or options.stat
        changes = each.changes() if shows_diff or options.html else []
        line = (
            f"{each.index:>4}  {shorten(each.name, 200):<{NAME_WIDTH}} {_effect(each, self.style)}"
        )
        line = line.lstrip() if options.wanted else line
        self.write(line if each.changed else self.style.styled(line, "dim"))
        if shows_diff and options.json:
            row["changes"] = list(map(comparing.as_json, changes))
        elif shows_diff and changes:
            render = view.statistics if options.stat else view.render
            self.write(f"\n{render(changes, self.style)}")
        self.rows.append(row)
        if options.html:
            heading = f"{each.index}. {each.name}"
            remarks = [each.note] if each.note else []
            section = page.section(changes, heading, remarks)
            self.sections.append(section if changes else page.Section(heading, remarks))

    def finish(self) -> int:
        options = self.options
        verdicts = "\n".join(self._verdicts(self.style))
        if verdicts:
            self.write(f"\n{verdicts}")
        if options.json:
            found = {key: value for it in self.searches for key, value in it.as_json().items()}
            always = {} if options.wanted else {CheckSearch.key: None}
            print_json({"passes": self.rows, **always, **found})
        if options.html:
            title, message = display_name(options.path), "\n".join(self._verdicts(Style()))
            write_output(options.html, page.page(title, self.sections, message))
        if self.omits_metadata:
            note(comparing.NOT_COMPARED)
        if any(search.failure for search in self.searches):
            return 1
        return 0 if all(search.is_conclusive for search in self.searches) else 2

    def _verdicts(self, style: Style) -> Iterator[str]:
        if not self.options.wanted:
            subject = shorten(self.options.function or "the IR", 200)
            yield f"{self.changed} of {counted(self.seen, 'pass', 'passes')} changed {subject}"
        for search in self.searches:
            if search.failure:
                yield style.styled(search.failure.headline, "red", "bold")
                yield from search.failure.lines
            else:
                yield search.all_clear()
            yield from search.remarks()


def _row(each: Pass) -> Json:
    return {
        "index": each.index,
        "name": each.name,
        "changed": each.changed,
        "functions": each.functions,
        "file": each.filename,
        "line": each.line,
        "note": each.note,
    }


def _effect(each: Pass, style: Style) -> str:
    parts = []
    for kind, names in each.functions.items():
        if names:
            more = f" and {len(names) - MOST_NAMES} more" * (len(names) > MOST_NAMES)
            listed = shorten(", ".join(names[:MOST_NAMES]), 200)
            parts.append(f"{style.styled(kind, view.KIND_COLOURS[kind])} {listed}{more}")
    otherwise = {True: "changed the module's attributes", False: "unchanged", None: "unknown"}
    return ("; ".join(parts) or otherwise[each.changed]) + f" ({each.note})" * bool(each.note)
