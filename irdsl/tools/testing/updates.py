"""Collects what the tests want of their inline definitions, and writes it when the run ends."""

from __future__ import annotations

from collections import defaultdict
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import pytest

from .ledger import Worker, shown_path

KEY = "irdsl-updates"


class Request(NamedTuple):
    """What one test wants in the bytes of a file from `start` to `end`.

    `text` is None if the definition is to stay. `ir_hash` is the same for requests that agree.
    """

    path: str
    digest: str
    line: int
    start: int
    end: int
    text: bytes | None
    ir_hash: str
    test: str


def digest_of(data: bytes) -> str:
    return sha256(data).hexdigest()


class Updates:
    """Only the controller of pytest-xdist writes, so that it sees every worker's requests."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.requests: list[Request] = []
        self._report: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        if isinstance(node, Worker):
            self.requests += [Request(*row) for row in node.workeroutput.get(KEY, ())]

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if isinstance(self.config, Worker):
            self.config.workeroutput[KEY] = [tuple(it) for it in self.requests]
            return
        files: dict[str, dict[int, list[Request]]] = defaultdict(lambda: defaultdict(list))
        for request in sorted(self.requests, key=lambda it: (it.path, it.start, it.test)):
            files[request.path][request.start].append(request)
        for path, definitions in files.items():
            self._update(path, list(definitions.values()))
        if any(line.startswith("refused") for line in self._report) and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _update(self, path: str, definitions: list[list[Request]]) -> None:
        agreed = []
        for requests in definitions:
            first = next((it for it in requests if it.text is not None), None)
            if first is None:
                continue
            others = (it for it in requests if it.text is None or it.ir_hash != first.ir_hash)
            if other := next(others, None):
                wish = "needs it as it is" if other.text is None else "wants it changed differently"
                self._say(
                    "refused", first, f"{first.test} wants it changed, but {other.test} {wish}"
                )
            else:
                agreed.append(first)
        problem = _write(path, agreed) if agreed else None
        for request in agreed:
            self._say("refused" if problem else "rewritten", request, problem)

    def _say(self, verdict: str, request: Request, reason: str | None) -> None:
        place = f"{shown_path(self.config, request.path)}:{request.line}"
        self._report.append(": ".join(filter(None, (verdict, place, reason))))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._report:
            terminalreporter.section("inline IR")
        for line in self._report:
            terminalreporter.line(line, red=line.startswith("refused"))


def _write(path: str, requests: list[Request]) -> str | None:
    """Apply all the requests to a file, or none of them. Returns what stood in the way."""
    from irdsl.tools.console import BAD_INPUT, message_of
    from irdsl.tools.files import write_atomically

    try:
        data = Path(path).read_bytes()
        if {it.digest for it in requests} != {digest_of(data)}:
            return "the file changed while the tests ran"
        for it in reversed(requests):
            data = data[: it.start] + (it.text or b"") + data[it.end :]
        write_atomically(path, data)
    except BAD_INPUT as problem:
        return message_of(problem)
    return None
