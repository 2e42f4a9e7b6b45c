"""Checking a text: the reader's errors, and the findings in all that it could read."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping

from irdsl.api import Reading, only_unit, read
from irdsl.ir.errors import Diagnostic, ParseError, Unreadable
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source, Span
from irdsl.sources.text.pasted import clean
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.walk import walk
from irdsl.verify.suppression import unsuppressed
from irdsl.verify.units import findings, in_order

SCRIPT_SUFFIX, PYTHON_SUFFIXES = ".tvms", (".py", ".pyi")
WAIVER = "check_well_formed"


class Report:
    """All that `irdsl check` has to say about one text.

    `skipped` gives the reason for each unit that was not checked. A text is `unreadable` if it
    is bad input, or has no IR where some is expected. A module's functions that are `known` are
    neither read nor checked again. A script is read by `read`.
    """

    def __init__(
        self,
        text: str,
        filename: str | None = None,
        version: str | None = None,
        known: Mapping[str, BaseFunc] | None = None,
        read: Callable[..., Reading] = read,
    ) -> None:
        self.known = known or {}
        self._read = read
        self.readings: list[Reading] = []
        self.findings: list[Diagnostic] = []
        self.skipped: list[Diagnostic] = []
        self.units = 0
        self.unreadable = False
        self._waivers: dict[Source, list[tuple[int, int]]] = {}
        name = filename or ""
        if not name.endswith(SCRIPT_SUFFIX):
            self._embedded(text, filename, version)
        if not (self.units or self.skipped or name.endswith(PYTHON_SUFFIXES)):
            self._script(text, filename, version)
        self.findings = in_order(unsuppressed(self.findings))

    def _script(self, text: str, filename: str | None, version: str | None) -> None:
        try:
            source = clean(text, filename)
            reading = self._read(source, version=version, recover=True, known=self.known)
            if not (reading.units or reading.errors):
                only_unit(source, reading)
        except ParseError as error:
            self.findings.append(error.diagnostic)
            self.unreadable = True
        else:
            self.units += max(len(reading.units), 1)
            self._add(reading, check_reading(reading, self.known))

    def _embedded(self, text: str, filename: str | None, version: str | None) -> None:
        from .extract import find_units

        for unit, reading, must_fail in find_units(text, filename, version):
            if unit.skipped or must_fail:
                why = "a test expects an error" if must_fail else unit.error and unit.error.message
                span = getattr(unit.error or unit.node, "span", None)
                self.skipped.append(Diagnostic("warning", f"skipped '{unit.name}': {why}", span))
            else:
                self.units += 1
                own = [it for it in reading.units if it.name == unit.name][-1:]
                self._add(reading, check_reading(reading._replace(units=own)))

    def _add(self, reading: Reading, checked: list[Diagnostic]) -> None:
        self.readings.append(reading)
        self.findings += [*reading.warnings, *(error.diagnostic for error in reading.errors)]
        self.findings += [it for it in checked if not (it.span and self._is_waived(it.span))]
        self.unreadable |= any(isinstance(error, Unreadable) for error in reading.errors)

    def _is_waived(self, span: Span) -> bool:
        if span.source not in self._waivers:
            self._waivers[span.source] = _waived(span.source)
        return any(start <= span.start < end for start, end in self._waivers[span.source])


def check_text(
    text: str, filename: str | None = None, version: str | None = None
) -> list[Diagnostic]:
    """Every finding in a script, a log or a Python file."""
    return Report(text, filename, version).findings


def check_reading(reading: Reading, known: Container[str] = ()) -> list[Diagnostic]:
    """The findings in the units that were read, apart from the reader's own errors."""
    nodes = [unit.node for unit in reading.units]
    taken = {f for node in nodes if isinstance(node, IRModule) for f in node.functions.values()}
    return [
        found
        for node in nodes
        if node not in taken
        for found in findings(node, reading.incomplete, known)
    ]


def _waived(source: Source) -> list[tuple[int, int]]:
    """The definitions that say `check_well_formed=False`: they are ill-formed on purpose."""
    if WAIVER not in source.text:
        return []
    parts = walk(parse_tree(source, []))
    definitions = (it for it in parts if isinstance(it, tree.FunctionDef | tree.ClassDef))
    return [(it.start, it.end) for it in definitions if any(map(_waives, it.decorators))]


def _waives(decorator: tree.Expr) -> bool:
    keywords = decorator.keywords if isinstance(decorator, tree.Call) else ()
    return any(it.name == WAIVER and getattr(it.value, "value", None) is False for it in keywords)
