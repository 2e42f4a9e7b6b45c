"""The dumps in a log or a DumpIR folder, one at a time."""

from __future__ import annotations

import io
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import nullcontext
from typing import NamedTuple, cast

from irdsl.ir.span import Source
from irdsl.sources.text.lines import plain
from irdsl.sources.text.passages import find_passages
from irdsl.sources.text.pasted import decode_lines
from irdsl.tools.files import display_name

_DUMP_FILE = re.compile(r"(\d+)_(.+)\.(?:py|tvms)")
_HEADING = re.compile(r"(Before|After) Running Pass: *(.*)|Print IR (before|after): *(.*)")
_PASS_NAME = re.compile(r'\bname="([^"]*)"|pass name: ([^,]*)')

Progress = Callable[[int], object]  # is told of each further number of bytes read


class Dump(NamedTuple):
    """The IR before or after a pass. With no `source`, only its heading was written."""

    name: str
    is_after: bool
    filename: str
    line: int
    source: Source | None = None


def dump_files(folder: str) -> list[str]:
    """The files that DumpIR wrote, in the order of their passes."""
    found = filter(None, map(_DUMP_FILE.fullmatch, os.listdir(folder)))
    return [os.path.join(folder, it[0]) for it in sorted(found, key=lambda m: (int(m[1]), m[0]))]


def total_size(path: str) -> int | None:
    paths = dump_files(path) if os.path.isdir(path) else [path]
    return None if path == "-" else sum(map(os.path.getsize, paths))


def read_dumps(path: str, progress: Progress) -> Generator[Dump, None, None]:
    if not os.path.isdir(path):
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            name = display_name(path)
            yield from _in_log(decode_lines(cast(io.BufferedReader, stream), name), name, progress)
        return
    for file in dump_files(path):
        name = _DUMP_FILE.sub(r"\2", os.path.basename(file))
        with open(file, encoding="utf-8-sig", errors="surrogateescape") as text:
            passage = next(find_passages(text, file), None)
        progress(os.path.getsize(file))
        yield Dump(name, True, file, 1, passage and passage.source)


def _in_log(lines: Iterable[str], filename: str, progress: Progress) -> Iterator[Dump]:
    headings: deque[Dump] = deque()

    def watched() -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            progress(len(line))
            if ("Running Pass" in line or "Print IR" in line) and (
                found := _HEADING.search(line := plain(line))
            ):
                headings.append(_heading(found, filename, number))
                line = "Running a pass\n"  # a dump that was cut off may share its line
            yield line

    for passage in find_passages(watched(), filename):
        waiting = []
        while headings and headings[0].line <= passage.source.first_line:
            waiting.append(headings.popleft())
        if waiting:
            yield from waiting[:-1]
            yield waiting[-1]._replace(source=passage.source)
    yield from headings


def _heading(found: re.Match[str], filename: str, line: int) -> Dump:
    when, info = found[1] or found[3], found[2] or found[4] or ""
    named = _PASS_NAME.search(info)
    name = named[1] or named[2] if named else info.strip() if "(" not in info else ""
    return Dump(name or "(unnamed)", when.lower() == "after", filename, line)
