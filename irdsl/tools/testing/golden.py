"""What the fixture `ir_golden` does."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection
from typing import Any

import pytest

from irdsl.api import parse
from irdsl.compare.changes import changes_between
from irdsl.compare.places import Side
from irdsl.compare.view import report
from irdsl.ir.attrs import describe
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.printer import script
from irdsl.tools.comparing import NOT_COMPARED, omits_metadata
from irdsl.tools.console import UsageError
from irdsl.tools.files import read_text, write_atomically

from .ledger import SUFFIX, Ledger, file_name, golden_stem

ACTUAL = "<actual>"


class Golden:
    """The goldens of one test. Calls with no name are numbered from the second on."""

    def __init__(self, test: pytest.Item, ledger: Ledger) -> None:
        self._stem = golden_stem(test)
        self._ledger = ledger
        self._may_update = bool(test.config.getoption("ir_update"))
        self._unnamed = 0
        self._settled: set[str] = set()

    def __call__(
        self,
        actual: object,
        name: str | None = None,
        *,
        ignore_private_names: bool = False,
        ignore_attrs: Collection[str] = (),
    ) -> None:
        __tracebackhide__ = True
        path = self._path(name)
        self._ledger.records["used"].add(path)
        text, side = _taken(actual)
        if omits_metadata(side.root):
            warnings.warn(NOT_COMPARED, stacklevel=2)
        node, shown = side.root, self._ledger.shown(path)
        problem = _problem(path, shown, side, ignore_private_names, ignore_attrs)
        # A second use of one name must agree with the first, and may not overwrite it.
        may_update = self._may_update and path not in self._settled
        self._settled.add(path)
        if problem and not may_update:
            raise AssertionError(problem)
        if problem:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomically(
                path, text.strip("\n").rstrip() + "\n" if text else _checked_script(node)
            )
            self._ledger.records["written"].add(path)

    def _path(self, name: str | None) -> str:
        if name is None:
            self._unnamed += 1
            name = str(self._unnamed) if self._unnamed > 1 else ""
        name = str(name).removesuffix(SUFFIX)
        return f"{self._stem}{name and '.'}{file_name(name)}{SUFFIX}"


def _taken(actual: Any) -> tuple[str | None, Side]:
    """The text of what a test gave, if it has one, and its nodes."""
    __tracebackhide__ = True
    if isinstance(actual, IRModule | BaseFunc):
        return None, Side(actual, ACTUAL)
    if not isinstance(actual, str | Node) and callable(getattr(actual, "script", None)):
        actual = actual.script(show_meta=True)
    if not isinstance(actual, str):
        wanted = "a module or a function, as text, as nodes or as a TVM object"
        raise TypeError(f"ir_golden takes {wanted}, not {describe(actual)}")
    try:
        node = parse(actual, ACTUAL)
    except ParseError as error:
        raise AssertionError(f"the IR cannot be read\n{error}") from None
    return node.span.source.text if node.span else actual, Side(node, ACTUAL, as_read=True)


def _problem(
    path: str, shown: str, actual: Side, private_names: bool, attrs: Collection[str]
) -> str | None:
    if not os.path.exists(path):
        return f"the golden {shown} is missing; run pytest with --ir-update to write it"
    try:
        golden = Side(parse(read_text(path), shown), shown, as_read=True)
    except (ParseError, UsageError) as error:
        return f"the golden cannot be read; --ir-update replaces it\n{error}"
    changes = changes_between(golden, actual, True, private_names, attrs)
    advice = "If the change is intended, run pytest with --ir-update."
    return f"the IR differs from {shown}: {report(changes)}\n\n{advice}" if changes else None


def _checked_script(node: Node) -> str:
    """A golden that did not read back as its IR would fail on every later run."""
    text = script(node)
    if changes := changes_between(Side(node, ACTUAL), Side(parse(text), "<print>", as_read=True)):
        raise AssertionError(f"the IR does not read back from its print: {report(changes)}")
    return text
