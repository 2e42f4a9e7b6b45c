"""Checking a text: the reader's errors, and the findings in all that it could read."""

from __future__ import annotations

import re
from typing import NamedTuple

from irdsl.ir.errors import Diagnostic, ParseError, Unreadable
from irdsl.ir.span import Source, Span
from irdsl.sources.text.kinds import declared_kind, kind_of
from irdsl.sources.text.pasted import clean
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.walk import walk
from irdsl.verify.suppression import unsuppressed
from irdsl.verify.units import in_order

from .findings import check_reading
from .script import Reading, Values, no_units, read

WAIVER = "check_well_formed"
ONLY_COMMENTS = r"(?:\s*+#.*+)++\s*"  # which is no error, unlike an empty file from a failed dump
ONCE_A_FILE = "ambiguous-version"


class Skipped(NamedTuple):
    """A unit that was not checked, or only in part. `needs` are the values that it lacks."""

    message: str
    span: Span | None
    needs: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.span!r}: note: {self.message}"


class Report:
    """All that `irdsl check` has to say about one text.

    A text is `unreadable` if it is bad input, or has no IR where some is expected.
    """

    def __init__(
        self,
        text: str,
        filename: str | None = None,
        version: str | None = None,
        values: Values | None = None,
    ) -> None:
        self.readings: list[Reading] = []
        self.findings: list[Diagnostic] = []
        self.skipped: list[Skipped] = []
        self.unreadable = False
        self.lacks_units = False  # as a script may that only others import
        self._waivers: dict[Source, list[tuple[int, int]]] = {}
        kind = kind_of(text, filename)
        try:
            if kind != "script":
                self._embedded(text, filename, version, values)
            may_be_empty = kind == "notebook" or declared_kind(filename) == "python"
            if not (self.readings or self.skipped or may_be_empty):
                self._script(clean(text, filename), version, values)
        except ParseError as error:
            self.findings.append(error.diagnostic)
            self.unreadable = True
        findings = in_order(unsuppressed(self.findings))
        first = next((it for it in findings if it.code == ONCE_A_FILE), None)
        self.findings = [it for it in findings if it.code != ONCE_A_FILE or it is first]

    @property
    def imported(self) -> frozenset[str]:
        """The real paths of the scripts that the text imports."""
        return frozenset(file for reading in self.readings for file in reading.files)

    def _script(self, source: Source, version: str | None, values: Values | None) -> None:
        reading = read(source, version=version, recover=True, values=values)
        if not (reading.units or reading.errors):
            if re.fullmatch(ONLY_COMMENTS, source.text):
                return
            self.lacks_units = True
            raise no_units(source)
        self._add(reading, check_reading(reading))

    def _embedded(
        self, text: str, filename: str | None, version: str | None, values: Values | None
    ) -> None:
        from .extract import find_units
        from .missing import MissingValues

        for unit, reading, must_fail in find_units(text, filename, version, values=values):
            error = unit.error
            if must_fail or unit.skipped:
                why = "a test expects an error" if must_fail or not error else error.message
                span = error.span if error else unit.node.span if unit.node else None
                needs = error.names if isinstance(error, MissingValues) else ()
                self.skipped.append(Skipped(f"skipped '{unit.name}': {why}", span, needs))
            if not must_fail:
                own = [it for it in reading.units if (it.name or "main") == unit.name][-1:]
                self._add(reading, check_reading(reading._replace(units=own)))

    def _add(self, reading: Reading, checked: list[Diagnostic]) -> None:
        self.readings.append(reading)
        self.findings += [*reading.warnings, *(error.diagnostic for error in reading.errors)]
        self.findings += [it for it in (*reading.notes, *checked) if not self._is_waived(it)]
        self.unreadable |= any(isinstance(error, Unreadable) for error in reading.errors)

    def _is_waived(self, finding: Diagnostic) -> bool:
        if not (span := finding.span) or finding.code == ONCE_A_FILE:
            return False
        if span.source not in self._waivers:
            self._waivers[span.source] = _waived(span.source)
        return any(start <= span.start < end for start, end in self._waivers[span.source])


def check_text(
    text: str, filename: str | None = None, version: str | None = None
) -> list[Diagnostic]:
    """Every finding in a script, a log, a document or a Python file."""
    return Report(text, filename, version).findings


def _waived(source: Source) -> list[tuple[int, int]]:
    """The definitions that say `check_well_formed=False`: they are ill-formed on purpose."""
    if WAIVER not in source.text:
        return []
    parts = walk(parse_tree(source, []))
    definitions = (it for it in parts if isinstance(it, tree.Definition))
    return [(it.start, it.end) for it in definitions if any(map(_waives, it.decorators))]


def _waives(decorator: tree.Expr) -> bool:
    keywords = decorator.keywords if isinstance(decorator, tree.Call) else ()
    values = (it.value for it in keywords if it.name == WAIVER)
    return any(isinstance(it, tree.Constant) and it.value is False for it in values)
