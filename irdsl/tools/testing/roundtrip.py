"""A .tvms file as a test: its print must read back as the same IR."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from irdsl.api import parse
from irdsl.compare.changes import changes_between
from irdsl.compare.places import Side
from irdsl.compare.view import report
from irdsl.ir.equality import structural_hash
from irdsl.printer import script
from irdsl.tools.console import BAD_INPUT, message_of
from irdsl.tools.files import load_unit

WIDTHS = (None, 60)


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield RoundTrip.from_parent(self, name="roundtrip")


class RoundTrip(pytest.Item):
    def runtest(self) -> None:
        node = load_unit(str(self.path)).node
        for width in WIDTHS:
            label = f"<print at width {width}>" if width else "<print>"
            text = script(node, width)
            again = parse(text, label)
            sides = Side(node, str(self.path), as_read=True), Side(again, label, as_read=True)
            if changes := changes_between(*sides):
                pytest.fail(f"{label} reads back as other IR: {report(changes)}", pytrace=False)
            if structural_hash(node, True) != structural_hash(again, True):
                pytest.fail(f"{label} reads back with another hash", pytrace=False)
            if script(again, width) != text:
                pytest.fail(f"{label} changes when it is read and printed again", pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, BAD_INPUT):
            return message_of(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"round trip of {self.path.name}"
