"""An open file: the client's text, and its analysis, which catches up when it is needed."""

from __future__ import annotations

import re

from lsprotocol import types
from pygls.uris import to_fs_path

from irdsl.ir.errors import Unreadable
from irdsl.tools.console import UsageError
from irdsl.tools.settings import settings_for
from irdsl.tools.vocabulary import prefixes

from .document import Document, Extent
from .names import Occurrence
from .text import ClientText

SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class View:
    def __init__(self, item: types.TextDocumentItem, encoding: str) -> None:
        self.uri, self.version = item.uri, item.version
        self.is_python = item.uri.endswith((".py", ".pyi")) or (
            item.language_id == "python" and not item.uri.endswith(".tvms")
        )
        self.text = ClientText(item.text, encoding)
        self._document = Document(self.is_python)
        self._is_stale = True

    def edit(self, params: types.DidChangeTextDocumentParams) -> None:
        self.text.apply(params.content_changes)
        self.version, self._is_stale = params.text_document.version, True

    @property
    def document(self) -> Document:
        if self._is_stale:
            self._document.update(str(self.text))
            self._is_stale = False
        return self._document

    def dialects(self) -> dict[str, str]:
        return prefixes(self.document.text)

    def diagnostics(self) -> list[types.Diagnostic]:
        ignored = self._ignored_codes()
        return [
            types.Diagnostic(
                range=self._range(finding.extent),
                message=finding.message,
                severity=SEVERITIES[finding.severity],
                code=finding.code,
                source="irdsl",
                related_information=[
                    types.DiagnosticRelatedInformation(
                        types.Location(self.uri, self._range(at)), note
                    )
                    for note, at in finding.notes
                    if at.start.part in self.document.parts.by_name
                ],
            )
            for finding in self.document.findings()
            if finding.code not in ignored
        ]

    def _ignored_codes(self) -> set[str]:
        path = to_fs_path(self.uri)
        try:
            return set(settings_for(path).ignore if path else ()) - {Unreadable.code}
        except UsageError:  # `irdsl check` explains a broken setting
            return set()

    def _range(self, extent: Extent) -> types.Range:
        return self.text.range(*self.document.parts.position(extent.start), extent.length)

    def range_of(self, occurrence: Occurrence) -> types.Range:
        return self._range(Extent(occurrence.place, len(occurrence.name)))

    def occurrences_on(self, first: int, last: int) -> list[Occurrence]:
        """The names on some lines."""
        parts = self.document.parts
        touched = [it for it in parts.all if parts.at(first).line <= it.line <= last]
        found = self.document.occurrences(touched)
        return [it for it in found if first <= parts.position(it.place)[0] <= last]

    def occurrence_at(self, position: types.Position) -> Occurrence | None:
        line, column = self.text.locate(position)
        found = self.occurrences_on(line, line)
        return next((it for it in found if 0 <= column - it.place.column <= len(it.name)), None)

    def related(self, occurrence: Occurrence) -> list[Occurrence]:
        """All occurrences of the same variable or function."""
        parts = self.document.parts
        home = parts.by_name[occurrence.symbol.part]
        word = re.compile(rf"\b{re.escape(occurrence.name)}\b")
        is_local = home.stub and home.name != occurrence.name
        searched = [home] if is_local else [it for it in parts.all if word.search(it.text)]
        return [it for it in self.document.occurrences(searched) if it.symbol == occurrence.symbol]
