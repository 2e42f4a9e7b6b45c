"""An open file: the client's text, and its analysis, which catches up when it is needed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.uris import to_fs_path

from irdsl.ir.errors import Diagnostic, Unreadable
from irdsl.ir.span import Span
from irdsl.reader.context import UndefinedName
from irdsl.tools.console import UsageError
from irdsl.tools.settings import ReadOptions, settings_for
from irdsl.tools.vocabulary import prefixes

from .document import Document
from .names import HEADER_SIZE, Occurrence

UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
MAGIC = re.compile(r"(?m)^([ \t]*)(?=%%?\w|![^=])")  # a line of a cell that is not Python


def _lines(text: str) -> list[str]:
    """pygls's own `splitlines` would also end a line at a form feed or U+2028."""
    return re.split(r"\r\n?|\n", text) if "\r" in text else text.split("\n")


class ClientText:
    """A text as the client sees it. Its columns count UTF-16 units, or whatever was agreed."""

    def __init__(self, text: str, encoding: str) -> None:
        self.lines = _lines(text)
        self.line_end = "\r\n" if "\r\n" in text else "\n"
        self._codec, self._unit = UNITS[encoding]

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def apply(self, changes: Iterable[types.TextDocumentContentChangeEvent]) -> None:
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                first, start = self.locate(change.range.start)
                last, end = self.locate(change.range.end)
                new = self.lines[first][:start] + change.text + self.lines[last][end:]
                self.lines[first : last + 1] = _lines(new)
            else:
                self.lines = _lines(change.text)

    def locate(self, position: types.Position) -> tuple[int, int]:
        """The line of a position, and its column in characters."""
        if position.line >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        data = self.lines[position.line].encode(self._codec, "replace")
        before = data[: position.character * self._unit].decode(self._codec, "ignore")
        return position.line, len(before)

    def position(self, line: int, column: int) -> types.Position:
        line = min(line, len(self.lines) - 1)
        text = self.lines[line]
        if text.isascii():
            return types.Position(line, min(column, len(text)))
        return types.Position(line, len(text[:column].encode(self._codec, "replace")) // self._unit)

    def range(self, line: int, column: int, length: int) -> types.Range:
        return types.Range(self.position(line, column), self.position(line, column + length))

    def whole_lines(self, first: int, last: int) -> types.Range:
        return types.Range(types.Position(first, 0), self.position(last, len(self.lines[last])))


class Client(NamedTuple):
    """What the client said that it can do."""

    encoding: str = "utf-16"
    shows_markdown: bool = False
    nests_symbols: bool = False


class View:
    def __init__(self, item: types.TextDocumentItem, client: Client, others: Mapping[str, View]):
        self.uri, self.version, self.client, self.others = item.uri, item.version, client, others
        self.is_cell = "notebook-cell:" in item.uri or ".ipynb#" in item.uri
        self.is_python = item.uri.endswith((".py", ".pyi")) or (
            (item.language_id == "python" or self.is_cell) and not item.uri.endswith(".tvms")
        )
        self.path = None if self.is_cell else to_fs_path(item.uri)
        suffix = ".py" if self.is_python else ".tvms"
        self.text = ClientText(item.text, client.encoding)
        self.tokens: list[int] = []  # the latest answer, and its id
        self.tokens_id = "0"
        self.idle_from = 0.0  # the time before which colours and hints are not worked out
        self._document = Document(str(Path(self.path or "document").with_suffix(suffix)))
        self._ignored: set[str] = set()
        self._is_stale = True

    def edit(self, params: types.DidChangeTextDocumentParams) -> None:
        self.text.apply(params.content_changes)
        self.version, self._is_stale = params.text_document.version, True

    @property
    def document(self) -> Document:
        if self._is_stale:
            text = str(self.text)
            if self.is_cell:
                text = MAGIC.sub(r"\1pass  #", text)
            self._document.update(text, self._read_settings())
            self._is_stale = False
        return self._document

    def _read_settings(self) -> str | None:
        """Note the project's ignored codes, and give its TVM version."""
        try:
            if self.path:
                self._ignored = set(settings_for(self.path).ignore) - {Unreadable.code}
                return ReadOptions().version_for(self.path)
        except UsageError:  # `irdsl check` explains a broken setting
            pass
        return None

    def dialects(self) -> dict[str, str]:
        return prefixes(self.document.text[:HEADER_SIZE])

    def findings(self) -> list[Diagnostic]:
        found = self.document.findings
        return [it for it in found if not (it.code in self._ignored or self._is_from_a_cell(it))]

    def _is_from_a_cell(self, finding: Diagnostic) -> bool:
        """A name that a cell lacks is another's, unless it is much like one of its own."""
        if not (self.is_cell and finding.code == UndefinedName.code and finding.span):
            return False
        name = finding.span.source.text[finding.span.start : finding.span.end]
        notebook, word = self.uri.partition("#")[0], re.compile(rf"\b{re.escape(name)}\b")
        cells = (it for uri, it in self.others.items() if uri.startswith(f"{notebook}#"))
        is_elsewhere = any(it is not self and word.search(str(it.text)) for it in cells)
        return is_elsewhere or not (finding.notes or "did you mean" in finding.message)

    def diagnostic(self, finding: Diagnostic) -> types.Diagnostic:
        return types.Diagnostic(
            range=self._range(finding.span),
            message=finding.message,
            severity=SEVERITIES[finding.severity],
            code=finding.code,
            source="irdsl",
            related_information=[
                types.DiagnosticRelatedInformation(types.Location(self.uri, self._range(at)), note)
                for note, at in finding.notes
                if at.filename == self.document.filename
            ],
        )

    def _range(self, span: Span | None) -> types.Range:
        if span is None:
            return self.text.range(0, 0, 0)
        end = min(span.end, span.source.line_bounds(span.start)[1])  # not a whole block
        return self.text.range(span.line - 1, span.column - 1, end - span.start)

    def range_of(self, occurrence: Occurrence) -> types.Range:
        line, column = self.document.parts.position(occurrence.place)
        return self.text.range(line, column, len(occurrence.name))

    def occurrences_on(self, first: int, last: int) -> list[Occurrence]:
        """The names on some lines."""
        parts = self.document.parts
        found = self.document.occurrences(parts.between(first, last))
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
        is_local = home.is_function and home.name != occurrence.name
        searched = [home] if is_local else [it for it in parts.all if word.search(it.text)]
        return [it for it in self.document.occurrences(searched) if it.symbol == occurrence.symbol]
