"""Searches for the first pass that breaks something."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from irdsl.ir.errors import counted, shorten
from irdsl.tools.comparing import Json
from irdsl.tools.external import Command

from .history import Pass, Snapshot

MOST_ERRORS, MOST_OUTPUT_LINES = 5, 10


class Failure(NamedTuple):
    """`lines` say for the terminal what `details` say for JSON."""

    headline: str
    lines: list[str]
    details: Json


class Search(ABC):
    """Looks at the passes in turn, until it finds a failure. `key` names that in the JSON."""

    key: str

    def __init__(self) -> None:
        self.failure: Failure | None = None
        self._latest_text: str | None = None

    def visit(self, each: Pass) -> None:
        for when, snapshot in self._new_snapshots(each):
            if not self.failure and (found := self._examine(snapshot)):
                where = f"{when} pass {each.index}, {shorten(each.name, 200)}"
                details = {"index": each.index, "name": each.name, "when": when, **found.details}
                self.failure = Failure(f"{found.headline} {where}:", found.lines, details)

    def _new_snapshots(self, each: Pass) -> Iterator[tuple[str, Snapshot]]:
        """The complete dumps around a pass, but for those that repeat the one just examined."""
        for when, it in (("before", each.before), ("after", each.after)):
            is_complete = it and (it.module is not None or it.error)
            if it and it.source and is_complete and it.source.text != self._latest_text:
                self._latest_text = it.source.text
                yield when, it

    @abstractmethod
    def _examine(self, snapshot: Snapshot) -> Failure | None: ...

    @abstractmethod
    def all_clear(self) -> str:
        """What to say if there is no failure."""


class CheckSearch(Search):
    key = "first_failure"

    def _examine(self, snapshot: Snapshot) -> Failure | None:
        found = snapshot.revision.findings() if snapshot.revision else [snapshot.error]
        errors = [it for it in found if it and it.severity == "error"]
        lines = [str(it) for it in errors[:MOST_ERRORS]]
        if len(errors) > MOST_ERRORS:
            lines.append(f"... and {counted(len(errors) - MOST_ERRORS, 'more error')}")
        rows = [{"line": it.line, "column": it.column, "message": it.message} for it in errors]
        return Failure("check first fails", lines, {"errors": rows}) if errors else None

    def all_clear(self) -> str:
        return "check finds no error in any dump that could be read"


class CommandSearch(Search):
    """It tries the dumps in order and does not bisect, since a later pass may hide a fault."""

    key = "first_test_failure"

    def __init__(self, command: Command) -> None:
        super().__init__()
        self.command = command
        self.runs = 0

    def _examine(self, snapshot: Snapshot) -> Failure | None:
        assert snapshot.source
        outcome = self.command.run(snapshot.source.text.rstrip() + "\n")
        self.runs += 1
        if outcome.succeeded:
            return None
        doubt = "; this is the first dump, so it may fail on any" * (self.runs == 1)
        output = outcome.output.rstrip().splitlines()[-MOST_OUTPUT_LINES:]
        lines = [f"it {outcome}{doubt}", *(f"    {shorten(line, 200)}" for line in output)]
        details: Json = {"status": outcome.status, "output": outcome.output}
        return Failure("the test first fails", lines, details)

    def all_clear(self) -> str:
        return f"the test passes on every complete dump ({counted(self.runs, 'run')})"
