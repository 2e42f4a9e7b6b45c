"""What is known about an open file. After an edit, only the functions that it touched are read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import Diagnostic, ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.span import Source
from irdsl.reuse import Layout, Revision, reread
from irdsl.sources.text.kinds import kind_of
from irdsl.sources.text.pasted import clean
from irdsl.sources.units.report import WAIVER, Report
from irdsl.sources.units.script import read
from irdsl.verify.suppression import unsuppressed
from irdsl.verify.units import in_order

from .names import Occurrence, embedded_occurrences, script_occurrences
from .parts import Part, Parts

R = TypeVar("R")


class Document:
    def __init__(self, filename: str = "document.tvms") -> None:
        self.filename = filename
        self.text = ""
        self.version: str | None = None
        self.is_script = True  # all code, with no host, log lines or colours around it
        self.parts = Parts("")
        self.findings: list[Diagnostic] = []
        self._revision: Revision | None = None
        self._results: dict[str, dict[object, object]] = {}  # by part, for as long as it stands

    def update(self, text: str, version: str | None = None) -> None:
        """Take in a new text, whose lines end in `\\n`."""
        old_parts, old = self.parts, self._revision if version == self.version else None
        self.text, self.version, self.is_script = text, version, _is_script(text, self.filename)
        with paused_gc():
            self._revision = self._reread(old)
            found = self._check() if text.strip() else []
        self.findings = [it for it in found if not it.span or it.span.filename == self.filename]
        self.parts = Parts(text, self._revision.layout if self._revision else None)
        self._results = {
            name: results
            for name, results in self._results.items()
            if old and self._stands(old_parts.by_name[name], old)
        }

    def _reread(self, old: Revision | None) -> Revision | None:
        if not (self.is_script and Layout(self.text).pieces):
            return None
        source = Source(self.text, self.filename)
        revision = reread(source, old, version=self.version, recover=True)
        return revision if revision.module.span else None

    def _check(self) -> list[Diagnostic]:
        if self._revision is None or WAIVER in self.text:
            return Report(self.text, self.filename, self.version).findings
        reading = self._revision.reading
        own = [*reading.warnings, *reading.notes, *(error.diagnostic for error in reading.errors)]
        return in_order([*unsuppressed(own), *self._revision.findings()])

    def _stands(self, part: Part, old: Revision) -> bool:
        """Whether a part of the previous text is still there, and means what it did."""
        now = self.parts.by_name.get(part.name)
        if not (now and now.text == part.text and self._revision):
            return False
        if not part.is_function:
            return old.layout.frame == self._revision.layout.frame
        return self.function(part.name) is old.module.functions.get(part.name, old)

    def function(self, name: str) -> BaseFunc | None:
        return self._revision.module.functions.get(name) if self._revision else None

    def derived(self, part: Part, compute: Callable[[Document, Part], R]) -> R:
        """Something worked out from a part, which is kept until the part changes."""
        results = self._results.setdefault(part.name, {})
        if compute not in results:
            results[compute] = compute(self, part)
        return cast(R, results[compute])

    def occurrences(self, parts: Iterable[Part]) -> list[Occurrence]:
        """The names in some parts. Those that are not indexed yet are read together."""
        results = {part.name: self._results.setdefault(part.name, {}) for part in parts}
        if wanted := {name for name, it in results.items() if Occurrence not in it}:
            found: dict[str, list[Occurrence]] = {name: [] for name in wanted}
            with paused_gc():
                for occurrence in self._index(wanted):
                    found.get(occurrence.place.part, []).append(occurrence)
            for name in wanted:
                results[name][Occurrence] = found[name]
        return [it for each in results.values() for it in cast(list[Occurrence], each[Occurrence])]

    def _index(self, wanted: set[str]) -> list[Occurrence]:
        if not self.is_script:
            return embedded_occurrences(self.text, self.filename, self.version, self.parts)
        revision, source = self._revision, Source(self.text, self.filename)
        others = self.parts.functions.keys() - wanted
        known = {name: it for name in others if (it := self.function(name))}
        file = (revision.layout if revision else Layout(self.text)).parse(known, [])
        version = revision.reading.version if revision else self.version
        reading = read(source, file, version=version, recover=True, record=True, known=known)
        return script_occurrences(source, file, reading, self.parts)


def _is_script(text: str, filename: str) -> bool:
    try:
        return kind_of(text, filename) == "script" and clean(text).text == text
    except ParseError:
        return False
