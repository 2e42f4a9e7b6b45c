"""What is known about an open file. After an edit, only the functions that it touched are read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from irdsl.compare.equal import structural_equal
from irdsl.errors import Diagnostic, ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source, Span
from irdsl.reader.pasted import clean
from irdsl.reader.prefixes import DECORATOR
from irdsl.syntax.collector import paused_gc
from irdsl.verify.text import Report
from irdsl.versions.detect import detect

from .names import Occurrence, embedded_occurrences, script_occurrences
from .parts import Part, Parts, Place

# A changed type goes up the callers one step a round. After so many, all is read afresh.
MOST_ROUNDS = 4


class Extent(NamedTuple):
    """A stretch of one line."""

    start: Place
    length: int


class Finding(NamedTuple):
    severity: str
    message: str
    extent: Extent
    notes: list[tuple[str, Extent]]


class Analysis:
    """The results for one part. Its names are indexed when they are first asked for."""

    def __init__(self, text: str, function: BaseFunc | None = None) -> None:
        self.text = text
        self.function = function
        self.findings: list[Finding] = []
        self.occurrences: list[Occurrence] | None = None


class Document:
    def __init__(self, is_python: bool = False) -> None:
        self.is_python = is_python
        self.filename = "document.py" if is_python else "document.tvms"
        self.text = ""
        self.parts = Parts("")
        self._version: str | None = None
        self._doubts: list[Finding] = []  # about the version
        self._fresh: set[str] = set()  # the parts of the latest reading
        self._analyses = {"0": Analysis("")}
        # A function keeps the spans of the reading that made it, however the text has moved since.
        self._parts_of: WeakKeyDictionary[Source, Parts] = WeakKeyDictionary()

    def update(self, text: str) -> None:
        """Take in a new text, whose lines end in `\\n`."""
        if self.is_python and not re.search(DECORATOR, text):
            text = ""  # most Python holds no IR, and is not worth parsing
        old = self.parts
        self.text, self.parts = text, Parts(text, whole=self.is_python or not _is_plain(text))
        # A part of a module must be read in the version of the whole.
        detection = detect(Source(text)) if self.parts.functions else None
        version = detection.version.name if detection else None
        self._doubts = [self._finding(it) for it in detection.warnings] if detection else []
        if (self.parts.frame, version) != (old.frame, self._version):
            self._analyses, self._version = {}, version
        before = self._analyses
        self._analyses = {
            name: before[name]
            for name, part in self.parts.functions.items()
            if name in before and before[name].text == part.text
        }
        with paused_gc():
            self._analyse()
            for rounds_left in range(MOST_ROUNDS, -1, -1):
                if not (callers := self._callers_of_changed(before)):
                    break
                before = self._analyses
                kept = before.keys() - callers if rounds_left else ()
                self._analyses = {name: before[name] for name in kept}
                self._analyse()

    def findings(self) -> list[Finding]:
        found = (it for part in self.parts.all for it in self._analyses[part.name].findings)
        return [*self._doubts, *found]

    def function(self, name: str) -> BaseFunc | None:
        return self._analyses[name].function if name in self._analyses else None

    def occurrences(self, parts: Iterable[Part]) -> list[Occurrence]:
        """The names in some parts."""
        analyses = {part.name: self._analyses[part.name] for part in parts}
        if wanted := {name for name, it in analyses.items() if it.occurrences is None}:
            found: dict[str, list[Occurrence]] = {name: [] for name in wanted}
            with paused_gc():
                for occurrence in self._index(wanted):
                    found.get(occurrence.place.part, []).append(occurrence)
            for name in wanted:
                analyses[name].occurrences = found[name]
        return [it for analysis in analyses.values() for it in analysis.occurrences or ()]

    def _index(self, wanted: set[str]) -> list[Occurrence]:
        if self.is_python or not _is_plain(self.text):
            return embedded_occurrences(self.text, self.filename, self.parts)
        known = {name: it for name, it in self._known().items() if name not in wanted}
        source = Source(self.parts.reduced(known))
        return script_occurrences(source, self._version, known, self.parts)

    def _known(self) -> dict[str, BaseFunc]:
        """A function that could not be read is tried again, so that its name is still declared."""
        return {name: it.function for name, it in self._analyses.items() if it.function is not None}

    def _analyse(self) -> None:
        known = self._known()
        report = Report(self.parts.reduced(known), self.filename, self._version, known)
        functions: dict[str, BaseFunc] = {}
        for reading in report.readings if self.parts.functions else ():
            for _, node in reading.units:
                if isinstance(node, IRModule) and node.span:
                    self._parts_of[node.span.source] = self.parts
                    functions |= node.functions
        self._fresh = {part.name for part in self.parts.all} - known.keys()
        for name in self._fresh:
            self._analyses[name] = Analysis(self.parts.by_name[name].text, functions.get(name))
        for diagnostic in report.findings if self.text.strip() else ():
            finding = self._finding(diagnostic)
            if finding.extent.start.part in self._fresh:
                self._analyses[finding.extent.start.part].findings.append(finding)

    def _callers_of_changed(self, before: dict[str, Analysis]) -> set[str]:
        """The functions, not just read, that mention one whose type is not what it was."""
        others = self.parts.functions.keys() - self._fresh
        came_or_went = before.keys() ^ self._analyses.keys()
        kept = self._fresh - came_or_went
        retyped = {it for it in kept if not _look_alike(before[it].function, self.function(it))}
        changed = came_or_went | retyped
        texts = self.parts.by_name
        return {name for name in others if any(it in texts[name].text for it in changed)}

    def _finding(self, diagnostic: Diagnostic) -> Finding:
        notes = [(note, self._extent(span)) for note, span in diagnostic.notes]
        return Finding(
            diagnostic.severity, diagnostic.message, self._extent(diagnostic.span), notes
        )

    def _extent(self, span: Span | None) -> Extent:
        if span is None:
            return Extent(Place("0", 0, 0), 0)
        parts = self._parts_of.get(span.source, self.parts)
        # A whole block would be too much to underline.
        end = min(span.end, span.source.line_bounds(span.start)[1])
        line, column = span.source.position(span.start)
        return Extent(parts.place(line - 1, column - 1), end - span.start)


def _is_plain(text: str) -> bool:
    """Whether it is all code, with no log lines or colours for the reader to take out."""
    try:
        return clean(text).text == text
    except ParseError:
        return False


def _look_alike(old: BaseFunc | None, new: BaseFunc | None) -> bool:
    if old is None or new is None:
        return old is new
    return type(old) is type(new) and structural_equal(old.ty, new.ty, map_free_vars=True)
