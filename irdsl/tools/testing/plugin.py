"""The hooks and the fixture. Every pytest run loads this, so it imports the rest only on use."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .ledger import Ledger

if TYPE_CHECKING:
    from .golden import Golden

LEDGER = pytest.StashKey[Ledger]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("irdsl", "TVMScript goldens")
    group.addoption("--ir-update", action="store_true", help="write missing and changed goldens")
    group.addoption(
        "--ir-roundtrip", action="store_true", help="collect .tvms files as round-trip tests"
    )
    parser.addini(
        "ir_roundtrip", "folders whose .tvms files are always round-trip tests", type="paths"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.stash[LEDGER] = Ledger(config)
    config.pluginmanager.register(config.stash[LEDGER], "irdsl-ledger")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    config = parent.config
    if file_path.suffix != ".tvms" or not (
        config.getoption("ir_roundtrip")
        or any(map(file_path.is_relative_to, config.getini("ir_roundtrip")))
    ):
        return None
    from .roundtrip import ScriptFile

    return ScriptFile.from_parent(parent, path=file_path)


@pytest.fixture
def ir_golden(request: pytest.FixtureRequest) -> Golden:
    """`ir_golden(actual, name=None)` compares IR by structure with this test's .tvms file.

    It takes text, irdsl's nodes or a TVM object. `--ir-update` writes the file.
    """
    from .golden import Golden

    return Golden(request.node, request.config.stash[LEDGER])
