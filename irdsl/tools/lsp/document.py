"""What is known about an open file. After an edit, only the functions that it touched are read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from irdsl.dialects.relax import nodes as relax
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.dialects.tir.purity import is_pure_kernel
from irdsl.ir.collector import paused_gc
from irdsl.ir.equality import structural_equal
from irdsl.ir.errors import Diagnostic, ParseError, Unreadable
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source, Span
from irdsl.sources.text.pasted import clean
from irdsl.sources.text.prefixes import DECORATOR
from irdsl.sources.units.report import WAIVER, Report
from irdsl.verify.suppression import IGNORE
from irdsl.versions.detect import detect

from .facts import Fact, Learner
from .names import Occurrence, embedded_occurrences, script_occurrences
from .parts import Part, Parts, Place
from .recall import Recall
from .ties import untied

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
    code: str


class Analysis:
    """The results for one part. Its names are indexed when they are first asked for."""

    def __init__(
        self, text: str, function: BaseFunc | None = None, is_complete: bool = True
    ) -> None:
        self.text = text
        self.function = function
        self.is_complete = is_complete
        self.findings: list[Finding] = []
        self.occurrences: list[Occurrence] | None = None

    def noted_parts(self) -> set[str]:
        return {at.start.part for finding in self.findings for _, at in finding.notes}


class Document:
    def __init__(self, is_python: bool = False) -> None:
        self.is_python = is_python
        self.filename = "document.py" if is_python else "document.tvms"
        self.text = ""
        self.parts = Parts("")
        self._version: str | None = None
        self._doubts: list[Finding] = []  # about the version
        self._fresh: set[str] = set()  # the parts of the latest reading
        self._broken: set[str] = set()  # the parts with syntax errors
        self._facts: dict[str, dict[str, Fact]] = {}  # by function, and by first line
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
            self._analyses, self._facts, self._version = {}, {}, version
        self._facts = {name: it for name, it in self._facts.items() if name in self.parts.by_name}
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
        report, known = self._read()
        functions = self._functions(report)
        self._fresh = {part.name for part in self.parts.all} - known.keys()
        incomplete = {it for reading in report.readings for it in reading.incomplete}
        for name in self._fresh:
            text, function = self.parts.by_name[name].text, functions.get(name)
            self._analyses[name] = Analysis(text, function, function not in incomplete)
        for diagnostic in report.findings if self.text.strip() else ():
            finding = self._finding(diagnostic)
            if finding.extent.start.part in self._fresh:
                self._analyses[finding.extent.start.part].findings.append(finding)
        self._learn(report, functions)

    def _read(self) -> tuple[Report, dict[str, BaseFunc]]:
        """Read what is not known. A syntax error may show that more has to be read with it."""
        known = untied(self.parts, self._known(), self._broken)
        for rounds_left in range(MOST_ROUNDS, -1, -1):
            text = self.parts.reduced(known)
            if known and not (rounds_left and _is_plain(text)):
                known, text = {}, self.text
            report = self._report(text, known)
            functions = self._functions(report)
            errors = (it for reading in report.readings for it in reading.errors)
            unreadable = (it.span for it in errors if isinstance(it, Unreadable))
            self._broken = {self._extent(span).start.part for span in unreadable}
            before = known
            known = {name: it for name, it in known.items() if name in functions}
            if len(known := untied(self.parts, known, self._broken)) == len(before):
                break
        return report, known

    def _report(self, text: str, known: dict[str, BaseFunc]) -> Report:
        if not self.parts.functions:
            return Report(text, self.filename)
        wanted = (part for name, part in self.parts.functions.items() if name not in known)
        incomplete = {it for name, it in known.items() if not self._analyses[name].is_complete}
        recall = Recall([(part, self._facts.get(part.name, {})) for part in wanted], incomplete)
        return recall.report(text, self.filename, self._version, known)

    def _functions(self, report: Report) -> dict[str, BaseFunc]:
        functions: dict[str, BaseFunc] = {}
        for reading in report.readings if self.parts.functions else ():
            for _, node in reading.units:
                if isinstance(node, IRModule) and node.span:
                    self._parts_of[node.span.source] = self.parts
                    functions |= node.functions
        return functions

    def _learn(self, report: Report, functions: dict[str, BaseFunc]) -> None:
        """One error can hide another, so only a function without any is learnt from."""
        learner = None
        for name in self._fresh & self.parts.functions.keys():
            it = self._analyses[name]
            is_waived = any(
                WAIVER in text or IGNORE.search(text) for text in (it.text, self.parts.frame[0])
            )
            is_sound = not is_waived and all(found.severity != "error" for found in it.findings)
            if is_sound and it.is_complete and isinstance(it.function, relax.Function):
                learner = learner or Learner(report.readings[0], functions)
                self._facts[name] = learner.updated(self._facts.get(name, {}), it.function)

    def _callers_of_changed(self, before: dict[str, Analysis]) -> set[str]:
        """The functions, not just read, that mention a retyped one or point into an edited one."""
        others = self.parts.functions.keys() - self._fresh
        came_or_went = before.keys() ^ self._analyses.keys()
        kept = self._fresh - came_or_went
        retyped = {it for it in kept if not _look_alike(before[it], self._analyses[it])}
        changed = came_or_went | retyped
        texts = self.parts.by_name
        callers = {name for name in others if any(it in texts[name].text for it in changed)}
        notes = ((name, at) for name in others for at in self._analyses[name].noted_parts())
        return callers | {
            name for name, at in notes if at in self._fresh and self._is_edited(at, before)
        }

    def _is_edited(self, name: str, before: dict[str, Analysis]) -> bool:
        return name in before and before[name].text != self._analyses[name].text

    def _finding(self, diagnostic: Diagnostic) -> Finding:
        notes = [(note, self._extent(span)) for note, span in diagnostic.notes]
        extent = self._extent(diagnostic.span)
        return Finding(diagnostic.severity, diagnostic.message, extent, notes, diagnostic.code)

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


def _look_alike(before: Analysis, after: Analysis) -> bool:
    """Whether a function is the same to its callers."""
    old, new = before.function, after.function
    if old is None or new is None or type(old) is not type(new):
        return old is new
    if isinstance(old, PrimFunc) and isinstance(new, PrimFunc):
        agree = is_pure_kernel(old) == is_pure_kernel(new)
    else:
        agree = before.is_complete == after.is_complete
    return agree and structural_equal(old.ty, new.ty, map_free_vars=True)
