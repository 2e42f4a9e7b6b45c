"""What the fixture `ir_golden` does."""

from __future__ import annotations

import os
from collections.abc import Collection

import pytest

from irdsl.api import parse, script
from irdsl.compare.changes import changes_between
from irdsl.compare.places import Side
from irdsl.compare.view import report
from irdsl.ir.errors import ParseError
from irdsl.tools.console import UsageError
from irdsl.tools.files import read_text, write_atomically

from .comparing import ACTUAL, ADVICE, numbers_of, paragraphs, read_actual, warn_of_errors
from .ledger import SUFFIX, Ledger, file_name, golden_stem, shown_path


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
        side = read_actual(actual)
        problem = self._compare(path, side, ignore_private_names, ignore_attrs)
        # A second use of one name must agree with the first, and may not overwrite it.
        may_update = self._may_update and path not in self._settled
        self._settled.add(path)
        if problem and not may_update:
            raise AssertionError(problem)
        if problem:
            text = _stored_text(side)
            warn_of_errors(side.root, shown_path(self._ledger.config, path))
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_atomically(path, text)
            self._ledger.records["written"].add(path)

    def _compare(
        self, path: str, actual: Side, private_names: bool, attrs: Collection[str]
    ) -> str | None:
        """The message of the failure, if there is one."""
        config = self._ledger.config
        shown = shown_path(config, path)
        if not os.path.exists(path):
            return f"the golden {shown} is missing; run pytest with --ir-update to write it"
        try:
            golden = Side(parse(read_text(path), shown), shown, as_read=True)
        except (ParseError, UsageError) as error:
            return f"the golden cannot be read; --ir-update replaces it\n{error}"
        if not (changes := changes_between(golden, actual, True, private_names, attrs)):
            return None
        numbers = numbers_of(golden, actual, config)
        if numbers and numbers.verdict == "different":
            self._ledger.records["numbers changed"].add(path)
        return paragraphs(f"the IR differs from {shown}: {report(changes)}", numbers, ADVICE)

    def _path(self, name: str | None) -> str:
        if name is None:
            self._unnamed += 1
            name = str(self._unnamed) if self._unnamed > 1 else ""
        name = str(name).removesuffix(SUFFIX)
        return self._ledger.path(self._stem, f"{name and '.'}{file_name(name)}")


def _stored_text(side: Side) -> str:
    """The text that the test gave, or else a print that is known to read back as the IR."""
    node = side.root
    if side.as_read and node.span:
        return str(node.span.source.text).strip("\n").rstrip() + "\n"
    text = script(node)
    if changes := changes_between(Side(node, ACTUAL), Side(parse(text), "<print>", as_read=True)):
        raise AssertionError(f"the IR does not read back from its print: {report(changes)}")
    return text
