"""Where each test's goldens are, and which of them a run wrote or left unused."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable
from zlib import crc32

import pytest

FOLDER, SUFFIX = "goldens", ".tvms"
LONGEST_NAME = 100
RECORDS = ("used", "written", "numbers changed", "unfinished", "finished", "modules", "partial")


@runtime_checkable
class Worker(Protocol):
    """A worker of pytest-xdist, or its configuration. It sends its output to the controller."""

    workeroutput: dict[str, Any]


def shown_path(config: pytest.Config, path: str) -> str:
    here = config.invocation_params.dir
    return os.path.relpath(path, here) if Path(path).is_relative_to(here) else path


def _checksum(text: str) -> str:
    return f"-{crc32(text.encode(errors='replace')):08x}"


def file_name(text: str) -> str:
    """A name that is valid on any file system. If it had to be altered, a checksum is added."""
    safe = re.sub(r"[^\w.,=+\[\]-]", "_", text, flags=re.ASCII)[:LONGEST_NAME]
    return text if safe == text else safe + _checksum(text)


def golden_stem(test: pytest.Item) -> str:
    """The path of a test's golden, without its suffix: `goldens/test_file/Class.test[params]`."""
    classes = [node.name for node in test.listchain() if isinstance(node, pytest.Class)]
    return str(_folder_of(test.path) / file_name(".".join([*classes, test.name])))


def _folder_of(module: Path) -> Path:
    return module.parent / FOLDER / module.stem


class Ledger:
    """The records are sets of paths. Under pytest-xdist, each worker hands in its own.

    A test is `finished` once it has passed. Until then it may yet use any golden of its stem.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.records: dict[str, set[str]] = {name: set() for name in RECORDS}
        self._tests: list[pytest.Item] = []
        self._passed: set[str] = set()

    def path(self, stem: str, label: str) -> str:
        """The file of a golden. A checksum tells apart names that differ only in case."""
        folder, name = os.path.split(stem + label)
        plain, marked = name + SUFFIX, name + _checksum(name) + SUFFIX
        # Unlike os.path.exists, a listing gives the true case on every file system.
        present = os.listdir(folder) if os.path.isdir(folder) else []
        is_ambiguous = len(self._stems[stem.lower()]) > 1 or plain.lower() in map(
            str.lower, present
        )
        is_marked = marked in present or (is_ambiguous and plain not in present)
        return os.path.join(folder, marked if is_marked else plain)

    @cached_property
    def _stems(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for stem in map(golden_stem, self._tests):
            found[stem.lower()].add(stem)
        return found

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._tests.append(item)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.passed:
            self._passed.add(report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        paths = {test.path for test in self._tests if test.path.suffix == ".py"}
        modules = {path for path in paths if (path.parent / FOLDER).is_dir()}
        for test in self._tests:
            if test.path in modules:
                state = "finished" if test.nodeid in self._passed else "unfinished"
                self.records[state].add(golden_stem(test))
        self.records["modules"].update(map(str, modules))
        self.records["partial"].update(str(it) for it in modules if self._is_partial(it))
        if isinstance(self.config, Worker):
            self.config.workeroutput["irdsl"] = {k: sorted(v) for k, v in self.records.items()}

    def _is_partial(self, module: Path) -> bool:
        """Whether some of a file's tests may not have been collected."""
        selections = (arg.partition("::")[0] for arg in self.config.args if "::" in arg)
        is_selected = any(module.stem in selection for selection in selections)
        return is_selected or bool(self.config.getoption("lf", False))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        if isinstance(node, Worker):  # one that crashed has no output
            for name, paths in node.workeroutput.get("irdsl", {}).items():
                self.records[name].update(paths)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        lists = {name: sorted(self.records[name]) for name in ("written", "numbers changed")}
        lists["unused"] = sorted(self._unused())
        if any(lists.values()):
            terminalreporter.section("IR goldens")
        for verdict, paths in lists.items():
            for path in paths:
                terminalreporter.line(f"{verdict}: {shown_path(self.config, path)}")

    def _unused(self) -> Iterator[str]:
        modules = set(map(Path, self.records["modules"]))
        for module in modules:
            for path in map(str, _folder_of(module).glob(f"*{SUFFIX}")):
                if self._is_unused(path, str(module) in self.records["partial"]):
                    yield path
        for folder in {module.parent for module in modules}:
            for golden in folder.glob(f"{FOLDER}/*/*{SUFFIX}"):
                name = golden.parent.name
                if re.search("^test_|_test$", name) and not (folder / f"{name}.py").exists():
                    yield str(golden)

    def _is_unused(self, path: str, is_partial: bool) -> bool:
        stems = {path[: dot.start()] for dot in re.finditer(r"\.|-[0-9a-f]{8}(?=\.)", path)}
        if path in self.records["used"]:
            return False
        if stems & self.records["finished"]:
            return True
        return not (is_partial or stems & self.records["unfinished"])
