"""A .tvms file as a test: its print must read back as the same IR."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from irdsl.api import parse, script
from irdsl.compare.changes import changes_between
from irdsl.compare.places import Side
from irdsl.compare.view import report
from irdsl.ir.equality import structural_hash
from irdsl.tools.console import BAD_INPUT, message_of
from irdsl.tools.files import is_unitless_file, load_unit

NAME = "roundtrip"
WIDTHS = (None, 60)


class ScriptFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        if not is_unitless_file(str(self.path)):
            yield RoundTrip.from_parent(self, name=NAME)


class BracketedPaths:
    """Collects the arguments that name a file such as `test_pass[fuse].tvms`.

    pytest itself would take the bracket for the start of a test's parameters, and refuse them.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.paths: dict[Path, None] = {}
        for argument in list(config.args):
            name = argument.removesuffix(f"::{NAME}")
            path = os.path.abspath(config.invocation_params.dir / name)
            if "[" in name and name.endswith(".tvms") and os.path.isfile(path):
                self.paths[Path(path)] = None
                config.args.remove(argument)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        for path in self.paths:
            items += session.genitems(ScriptFile.from_parent(session, path=path))


class RoundTrip(pytest.Item):
    def runtest(self) -> None:
        try:
            self._round_trip()
        except BAD_INPUT as problem:
            raise pytest.fail.Exception(message_of(problem), pytrace=False) from None

    def _round_trip(self) -> None:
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

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"round trip of {self.path.name}"
