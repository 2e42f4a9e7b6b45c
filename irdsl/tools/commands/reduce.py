"""`irdsl reduce`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from tqdm import tqdm

from irdsl.ir.errors import counted, shorten
from irdsl.reduction.candidates import Candidate, as_written
from irdsl.reduction.search import Reducer
from irdsl.tools.comparing import omits_metadata
from irdsl.tools.console import UsageError, note
from irdsl.tools.external import Command, Outcome, add_timeout_argument
from irdsl.tools.files import check_output, display_name, load_unit, write_output
from irdsl.tools.jobs import add_jobs_argument, usable_cpus
from irdsl.tools.settings import add_read_arguments, read_options

SHOWN_LINES, SHOWN_WIDTH = 10, 200  # of the command's output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE -o OUT [options] -- COMMAND..."
    parser.add_argument("file", help="a script or a JSON export; - is standard input")
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="where the best result so far is kept"
    )
    parser.add_argument(
        "command",
        nargs="+",
        help="exits with 0 if the script at {} is still interesting; no shell reads it",
    )
    add_timeout_argument(parser)
    add_jobs_argument(parser)
    add_read_arguments(parser)


class _Runs:
    """Runs the command, and counts on a terminal how often."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.count = self.timeouts = 0
        self.first: Outcome | None = None
        self.bar = tqdm(unit=" runs", leave=False, disable=None)

    def __call__(self, batch: Sequence[Candidate]) -> list[bool]:
        outcomes = self.command.run_all([it.text for it in batch])
        self.first = self.first or outcomes[0]
        self.count += len(outcomes)
        self.timeouts += sum(it.status is None for it in outcomes)
        self.bar.update(len(outcomes))
        return [it.succeeded for it in outcomes]


def run(options: argparse.Namespace) -> int:
    output = options.output
    unit, version = load_unit(options.file, read_options(options))
    check_output(output)
    runs = _Runs(Command(options.command, options.timeout))
    reducer = Reducer(unit, version, runs, options.jobs or usable_cpus())
    reducer.best = (unit.span and as_written(unit.span.source.text, unit)) or reducer.best
    # A pipe or a terminal would get each result after the other, so it gets only the last.
    is_stream = output == "-" or output.startswith(("/dev/std", "/dev/fd/"))
    is_file = not is_stream and (os.path.isfile(output) or not os.path.exists(output))
    original = reducer.best

    def keep(name: str) -> None:
        if is_file:
            write_output(output, reducer.best.text)
        lines = counted(reducer.best.lines, "line")
        tqdm.write(f"run {runs.count:>4}: {lines:>11}, {name}", sys.stderr)

    with runs.bar:
        _check_original(reducer, runs, display_name(options.file))
        try:
            keep("the original")
            for name in reducer.steps():
                keep(name)
        except KeyboardInterrupt:
            if is_file:
                note(f"interrupted; the best result so far is in {display_name(output)}")
            raise
        finally:
            if not is_file:
                write_output(output, reducer.best.text)
    if reducer.best is original:
        note("no smaller case was interesting; each is spelled as `irdsl print` would spell it")
    if runs.timeouts:
        note(f"{counted(runs.timeouts, 'run')} ran out of time; --timeout allows more")
    lines, count = counted(reducer.best.lines, "line"), counted(runs.count, "run")
    print(f"reduced from {original.lines} to {lines} in {count}", file=sys.stderr)
    return 0


def _check_original(reducer: Reducer, runs: _Runs, name: str) -> None:
    if reducer.is_interesting(reducer.best):
        return
    # TVM cannot read a dump that omits its constants, so a command that uses TVM has to fail.
    other = reducer.without_omitted_constants() if omits_metadata(reducer.best.unit) else None
    if other and reducer.is_interesting(other):
        reducer.best = other
        return note("the command succeeds only once the omitted constants are parameters")
    assert runs.first
    for line in runs.first.output.splitlines()[-SHOWN_LINES:]:
        tqdm.write(f"  | {shorten(line, SHOWN_WIDTH)}", sys.stderr)
    advice = "allow more with --timeout" if runs.first.status is None else "it must exit with 0"
    raise UsageError(f"{name} is not interesting to begin with: the command {runs.first}; {advice}")
