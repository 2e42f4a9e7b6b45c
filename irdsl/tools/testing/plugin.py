"""The hooks and fixtures. Every pytest run loads this, so it imports the rest only on use."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .ledger import Ledger
from .updates import Updates

if TYPE_CHECKING:
    from .fixtures import Expect, Golden

LEDGER = pytest.StashKey[Ledger]()
UPDATES = pytest.StashKey[Updates]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("irdsl", "TVMScript goldens")
    for flag, text in {
        "--ir-update": "write the goldens and inline definitions that are missing or differ",
        "--ir-diff": "add a structural diff to each failure of tvm.ir.assert_structural_equal",
        "--ir-numbers": "compare the numbers of IR that differs, even where that takes long",
        "--ir-roundtrip": "collect .tvms files as round-trip tests",
    }.items():
        group.addoption(flag, action="store_true", help=text)
    parser.addini(
        "ir_roundtrip", "folders whose .tvms files are always round-trip tests", type="paths"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.stash[LEDGER], config.stash[UPDATES] = Ledger(config), Updates(config)
    config.pluginmanager.register(config.stash[LEDGER], "irdsl-ledger")
    config.pluginmanager.register(config.stash[UPDATES], "irdsl-updates")


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    if any("[" in argument and ".tvms" in argument for argument in session.config.args):
        from .roundtrip import BracketedPaths

        session.config.pluginmanager.register(BracketedPaths(session.config))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    config = parent.config
    if file_path.suffix != ".tvms" or not (
        config.getoption("ir_roundtrip")
        or parent.session.isinitpath(file_path)
        or any(map(file_path.is_relative_to, config.getini("ir_roundtrip")))
    ):
        return None
    from .roundtrip import ScriptFile

    return ScriptFile.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.excinfo and item.config.getoption("ir_diff"):
        from .tvm_failures import add_diff

        add_diff(report, call.excinfo.value)
    return report


@pytest.fixture
def ir_golden(request: pytest.FixtureRequest) -> Golden:
    """`ir_golden(actual, name=None)` compares IR by structure with this test's .tvms file.

    It takes text, irdsl's nodes or a TVM object. `--ir-update` writes the file.
    """
    from .fixtures import Golden

    return Golden(request.node, request.config.stash[LEDGER])


@pytest.fixture
def ir_expect(request: pytest.FixtureRequest) -> Expect:
    """`ir_expect(actual, Expected)` compares IR by structure with a definition in the test file.

    That is a module, a function or a string. `--ir-update` rewrites it in place.
    """
    from .fixtures import Expect

    return Expect(request.node, request.config.stash[UPDATES])
