"""The dumps in a log or a folder, one at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from glob import glob
from itertools import chain
from typing import NamedTuple

from irdsl.ir.span import Source
from irdsl.sources.text.lines import plain
from irdsl.sources.text.passages import find_passages
from irdsl.sources.text.pasted import decode_lines
from irdsl.tools.console import note
from irdsl.tools.files import open_input, source_name

CUT_OFF = "the dump is cut off or damaged"
NO_DUMP_AFTER = "there is no dump after it"

_DUMP_IR_FILE = re.compile(r"(?P<number>\d+)_(?P<name>.+)\.(?:py|tvms)")
_TRACE_FILE = re.compile(r"(?P<number>\d+)_(?P<name>.+)_before\.tir")
# Where TL_LOWER_TRACE keeps its runs, from the folder of a script and from the one above that.
_TRACE_RUNS = (".run_records/run_*", "*/.run_records/run_*")
_HEADING = re.compile(
    r"(?:(?P<when>Before|After) Running Pass|Print IR (?P<when_too>before|after)): *(?P<info>.*)"
    r"|\bPrintIR\((?P<label>.*)\): *$"
)
_PASS_NAME = re.compile(r'\bname="([^"]*)"|pass name: ([^,]*)')
# The lines of a module that TVM prints at the left margin.
_TOP_LEVEL = re.compile(
    r'# from [\w. ]+$|# Metadata omitted|@I\.ir_module$|class \w+:$|\w+ = TypeVar\("'
)

Progress = Callable[[int], object]  # is told of each further number of bytes read


class Dump(NamedTuple):
    """The IR before or after a pass. If it has no `source`, `problem` says why."""

    name: str
    is_after: bool
    filename: str
    line: int = 1
    source: Source | None = None
    problem: str = CUT_OFF


def read_dumps(path: str, progress: Progress) -> Generator[Dump, None, None]:
    if not os.path.isdir(path):
        with open_input(path) as stream:
            name = source_name(path)
            yield from _Log(decode_lines(stream, name), name, progress).dumps()
        return
    for dump in _in_folder(path):
        if os.path.isfile(dump.filename):
            progress(os.path.getsize(dump.filename))
            with open_input(dump.filename) as stream:
                lines = decode_lines(stream, dump.filename)
                dump = dump._replace(source=_first_unit(lines, dump.filename))
        yield dump


def total_size(path: str) -> int | None:
    paths = dump_files(path) if os.path.isdir(path) else [path]
    return None if path == "-" else sum(map(os.path.getsize, paths))


def dump_files(folder: str) -> list[str]:
    """The files that DumpIR or TL_LOWER_TRACE wrote, in the order of their passes."""
    return [dump.filename for dump in _in_folder(folder) if os.path.isfile(dump.filename)]


def newest_run(path: str) -> str:
    """The folder of the last run, if this is one in which TL_LOWER_TRACE keeps many."""
    runs = [run for pattern in _TRACE_RUNS for run in glob(pattern, root_dir=path)]
    if not runs:
        return path
    newest = os.path.join(path, max(runs, key=os.path.basename))  # its name holds the time
    if len(runs) > 1:
        note(f"reading the last of {len(runs)} runs, {newest}")
    return newest


def _in_folder(folder: str) -> Iterator[Dump]:
    for name, path in _numbered(folder, os.listdir(folder), _DUMP_IR_FILE):
        yield Dump(name, True, path)
    traced = glob("*.tir", root_dir=folder) or glob("*/*.tir", root_dir=folder)
    for name, path in _numbered(folder, traced, _TRACE_FILE):
        yield Dump(name, False, path)
        # Code generation leaves no IR, and a pass that raised an error leaves an empty file.
        after = path.removesuffix("before.tir") + "after.tir"
        problem = NO_DUMP_AFTER
        if os.path.isfile(after):
            problem = CUT_OFF if os.path.getsize(after) else "it failed"
        yield Dump(name, True, after, problem=problem)


def _numbered(folder: str, files: Iterable[str], pattern: re.Pattern[str]) -> list[tuple[str, str]]:
    """The name of the pass and the path of each file that fits a pattern, by their numbers."""
    matches = ((pattern.fullmatch(os.path.basename(file)), file) for file in files)
    ordered = sorted((int(it["number"]), file, it["name"]) for it, file in matches if it)
    paths = ((name, os.path.join(folder, file)) for _, file, name in ordered)
    return [(name, path) for name, path in paths if os.path.isfile(path)]


class _Log:
    """Splits a stream of lines at the headings that TVM writes before its dumps."""

    def __init__(self, lines: Iterable[str], filename: str, progress: Progress) -> None:
        self.lines, self.filename, self.progress = enumerate(lines, 1), filename, progress
        self.heading: Dump | None = None

    def dumps(self) -> Iterator[Dump]:
        for _ in self._until_heading():
            pass
        while dump := self.heading:
            lines = self._until_heading()
            source = _first_unit(lines, dump.filename, dump.line + 1)
            for _ in lines:
                pass
            yield dump._replace(source=source)

    def _until_heading(self) -> Iterator[str]:
        self.heading, size = None, 0
        for number, line in self.lines:
            size += len(line)
            may_be_heading = "Running Pass" in line or ("Print" in line and "IR" in line)
            if may_be_heading and (found := _HEADING.search(plain(line))):
                self.heading = _heading(found, self.filename, number)
                break
            yield line
        self.progress(size)


def _heading(found: re.Match[str], filename: str, line: int) -> Dump:
    if found["label"] is not None:
        return Dump(found["label"] or "PrintIR", True, filename, line)
    when, info = found["when"] or found["when_too"], found["info"]
    named = _PASS_NAME.search(info)
    name = named[1] or named[2] if named else info.strip() if "(" not in info else ""
    return Dump(name or "(unnamed)", when.lower() == "after", filename, line)


def _first_unit(lines: Iterator[str], filename: str, first_line: int = 1) -> Source | None:
    taken = []
    for line in lines:
        taken.append(line)
        if line[0] not in " \n" and not _TOP_LEVEL.match(line):
            break
    else:
        # The search below costs far more than all else that is done for an unchanged function.
        text = "".join(taken)
        is_one_module = text.startswith("# from ") and text.count("@I.ir_module") == 1
        if is_one_module and "^" not in text and plain(text) == text:
            return Source(text.removesuffix("\n"), filename, first_line)
    passages = find_passages(chain(taken, lines), filename, first_line)
    return next((it.source for it in passages), None)
