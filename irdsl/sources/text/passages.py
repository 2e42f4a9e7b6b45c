"""Finding the IR in a log, line by line, so that a log of any size can be streamed."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from irdsl.ir.span import Source

from .kinds import starts_unit
from .lines import STATEMENT, plain, without_underlines
from .prefixes import DUMP_START, split_prefixes

_STATEMENT = re.compile(STATEMENT)
_DUMP_START = re.compile(DUMP_START)
_DEFINITION = re.compile(r"@|(?:def|class|import|from) ")
_LONG_QUOTE = re.compile(r"""\\.|"{3}|'{3}|"[^"\\]*"|'[^'\\]*'|#""")
_CHATTER = re.compile(r"([\w.]+)(?!.*\b[A-Z]\w*\.\w)[ ]*(?:=|\(|:)")
_PROSE = re.compile(r"\[\d\d:|```|(?!not |lambda |for |if )\w+:? (?!if |in |for |or |and )\w")
_OPEN_ENDS = tuple("([{,\\")


class Passage(NamedTuple):
    """A stretch of code that holds one unit or more, with true positions.

    `preface` is the last few log lines between the passage before and this one.
    """

    source: Source
    preface: tuple[str, ...]


def find_passages(
    lines: Iterable[str], filename: str | None = None, first_line: int = 1
) -> Iterator[Passage]:
    """The IR among some lines, which may still have their line ends, colours and prefixes."""
    scanner = _Scanner(filename, first_line)
    tidy = (plain(line).rstrip("\n") for line in lines)
    for number, (prefix, line) in enumerate(split_prefixes(tidy), first_line):
        scanner.feed(number, prefix, without_underlines(line))
        if scanner.found:
            yield from scanner.found
            scanner.found.clear()
    scanner.finish()
    yield from scanner.found


class _Code:
    """The lines of a passage, as they are gathered."""

    def __init__(self, first_line: int) -> None:
        self.first_line = first_line
        self.lines: list[str] = []
        self.margins: list[int] = []
        self.starts: list[int] = []  # the lines on which top-level statements start
        self.base = 0  # their indentation
        self.indents: set[int] = set()
        self.last = ""  # the latest line that is no comment
        self.quote = ""  # of a string that is still open
        self.has_unit = False
        self.is_dump = False  # whether it starts as TVM's prints do
        self.preface: tuple[str, ...] = ()

    def add(self, number: int, margin: int, line: str) -> None:
        if missing := number - self.first_line - len(self.lines):
            self.lines += [""] * missing
            self.margins += [0] * missing
        self.lines.append(line)
        self.margins.append(margin)

    def note(self, indent: int, body: str) -> None:
        """Take in what a line of code says about the next one."""
        self.last = body
        if not self.quote:
            self.indents.add(indent)
            self.has_unit = self.has_unit or (body[0] == "@" and starts_unit(body))
        if '"""' in body or "'''" in body:
            self.quote = _open_quote(body, self.quote)

    def continues(self, indent: int, body: str) -> bool:
        """Whether a line is part of the latest top-level statement."""
        if not self.starts:
            return False
        if indent > self.base or (self.last[0] == "@" and self.has_unit):
            return True
        is_open = self.last.endswith(_OPEN_ENDS) or (self.has_unit and self.last.endswith(":"))
        return is_open and not _PROSE.match(body) and not _DEFINITION.match(body)

    @property
    def is_chatter(self) -> bool:
        """Whether the lines so far are unlike the first lines of a dump."""
        is_preamble = self.is_dump or "TypeVar" in self.last or _DEFINITION.match(self.last)
        return bool(self.starts) and not is_preamble

    def resumes(self, indent: int, body: str) -> bool:
        """Whether an indented line after a log line looks like more of this code."""
        fits = indent in self.indents or self.last.endswith((":", *_OPEN_ENDS))
        is_new = "ir_module" in body or body.startswith("def test")
        return fits and not is_new and bool(_STATEMENT.match(body))

    def drop_chatter(self) -> None:
        """Blank log lines that merely look like code, such as `lr = 0.1`, unless IR uses them."""
        used: set[str] | None = None
        for row, end in zip(self.starts, [*self.starts[1:], len(self.lines)], strict=True):
            found = _CHATTER.match(self.lines[row].lstrip())
            if not found or any(line.strip()[:1] not in "#" for line in self.lines[row + 1 : end]):
                continue
            if used is None:
                used = set(re.findall(r"(?m)[^\w\n\".](\w+)", "\n".join(self._later_parts())))
            if found[1] not in used:
                self.lines[row] = ""

    def _later_parts(self) -> Iterator[str]:
        """The lines, with each top-level statement moved to the margin so that it is no use."""
        starts = set(self.starts)
        for row, line in enumerate(self.lines):
            yield line.lstrip() if row in starts else f" {line}"

    def source(self, filename: str | None) -> Source:
        """The lines, moved to the left margin."""
        starts = set(self.starts)
        for row in range(len(self.lines)) if self.base else starts:
            line = self.lines[row]
            cut = len(line) - len(line.lstrip())
            cut = cut if row in starts else min(cut, self.base)
            self.lines[row] = line[cut:]
            self.margins[row] += cut
        margins = tuple(self.margins) if any(self.margins) else ()
        return Source("\n".join(self.lines), filename, self.first_line, margins)


class _Scanner:
    def __init__(self, filename: str | None, first_line: int) -> None:
        self.filename = filename
        self.found: list[Passage] = []
        self.code = _Code(first_line)
        self.preface: deque[str] = deque(maxlen=8)
        self.is_log = False
        # A passage that a log line ended, with that line. If it turns out to go on, the line was
        # in the middle of a unit; it is then put back, so that the parser reports it.
        self.held: tuple[_Code, tuple[int, int, str]] | None = None

    def feed(self, number: int, prefix: str, line: str) -> None:
        body = line.strip()
        indent = len(line) - len(line.lstrip())
        if _DUMP_START.match(body):
            self._start_dump(number, indent)
        if prefix and not self.code.starts and body[:1] in ("#", "@") and len(prefix.split()) > 1:
            self.preface.append(prefix)
        self.is_log = self.is_log or bool(prefix)
        if body and (self.code.quote or body[0] != "#"):
            self._settle_held(number, indent, body)
            if not self._take(number, indent, body):
                self._log_line(number, len(prefix), line)
                return
        self.code.add(number, len(prefix), line)

    def _start_dump(self, number: int, indent: int) -> None:
        """TVM's header comment or metadata table ends the dump or the log lines before it."""
        code = self.code
        self._release()
        if code.quote and code.is_dump:  # cut off in its metadata, which swallowed a log line
            self.preface.append(code.last)
        elif code.quote or (code.has_unit and indent > code.base):
            return
        elif not code.has_unit and not (self.is_log and code.is_chatter):
            code.is_dump = True
            return
        self._emit(code)
        self.code = _Code(number)
        self.code.is_dump = True

    def _take(self, number: int, indent: int, body: str) -> bool:
        """Count a line as code, if it is."""
        code = self.code
        if code.quote:
            pass
        elif self._follows_stripped_line(indent, body):
            code.base = indent
            code.starts.append(number - code.first_line)
        elif not code.continues(indent, body):
            if not _STATEMENT.match(body) or (not code.starts and body[0] in ")]}"):
                return False
            if code.starts and indent < code.base and _DEFINITION.match(body):
                self._emit(code)
                code = self.code = _Code(number)
            if not code.starts:
                code.base, code.preface = indent, tuple(self.preface)
            code.starts.append(number - code.first_line)
        code.note(indent, body)
        if code.has_unit:
            self._release()
            self.preface.clear()
        return True

    def _follows_stripped_line(self, indent: int, body: str) -> bool:
        """A selection often starts at the first character, without the indentation before it."""
        code = self.code
        return (
            len(code.starts) == len(code.indents) == 1
            and indent != code.base
            and not code.last.partition("  #")[0].endswith((":", *_OPEN_ENDS))
            and not code.last.startswith(("def ", "class "))
            and bool(_STATEMENT.match(body))
            and (indent > code.base or bool(_DEFINITION.match(body)))
        )

    def _log_line(self, number: int, margin: int, line: str) -> None:
        self.is_log = True
        if self.code.has_unit:
            self.held = self.code, (number, margin, line)
        self.code = _Code(number + 1)
        self.preface.append(line.strip())

    def _settle_held(self, number: int, indent: int, body: str) -> None:
        if not self.held or indent <= self.held[0].base:
            return
        code, interruption = self.held
        if code.resumes(indent, body):
            code.add(*interruption)
            self.code, self.held = code, None
        self._release()

    def _release(self) -> None:
        if self.held:
            self._emit(self.held[0])
            self.held = None

    def _emit(self, code: _Code) -> None:
        if code.has_unit or (code.is_dump and code.quote):
            if self.is_log:
                code.drop_chatter()
            self.found.append(Passage(code.source(self.filename), code.preface))

    def finish(self) -> None:
        self._release()
        self._emit(self.code)


def _open_quote(line: str, quote: str) -> str:
    """The quotes of the long string that is open after a line, given those open before it."""
    at = 0
    while True:
        if quote:
            closing = re.compile(rf"(?:\\.|[^\\])*?{quote}").match(line, at)
            if not closing:
                return quote
            at, quote = closing.end(), ""
        found = _LONG_QUOTE.search(line, at)
        if not found or found[0] == "#":
            return ""
        at, quote = found.end(), found[0] if found[0] in ('"""', "'''") else ""
