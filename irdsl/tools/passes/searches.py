"""Searches for the first pass that breaks something."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from irdsl.compare.numbers import Options, follow_numbers
from irdsl.ir.errors import counted, shorten
from irdsl.ir.module import IRModule
from irdsl.tools.console import Json
from irdsl.tools.external import Command

from .history import Pass, Snapshot

MOST_ERRORS, MOST_OUTPUT_LINES, MOST_REASONS = 5, 10, 8


class Position(NamedTuple):
    """Where a dump was taken: `when` is "before" or "after" a pass."""

    number: int
    name: str
    when: str

    def __str__(self) -> str:
        return f"{self.when} pass {self.number}, {shorten(self.name, 200)}"

    def as_json(self) -> Json:
        return {"index": self.number, "name": self.name, "when": self.when}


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
        self._examined: set[int] = set()  # the hashes of the dumps' texts

    @property
    def is_conclusive(self) -> bool:
        return True

    def visit(self, each: Pass) -> None:
        for when, snapshot in self._new_snapshots(each):
            position = Position(each.index, each.name, when)
            if not self.failure and (found := self._examine(snapshot, position)):
                details = position.as_json() | found.details
                self.failure = Failure(f"{found.headline} {position}:", found.lines, details)

    def _new_snapshots(self, each: Pass) -> Iterator[tuple[str, Snapshot]]:
        """The complete dumps around a pass, but for those that repeat an earlier one."""
        for when, it in (("before", each.before), ("after", each.after)):
            is_complete = it and (it.module is not None or it.error)
            if it and it.source and is_complete and hash(it.source.text) not in self._examined:
                self._examined.add(hash(it.source.text))
                yield when, it

    def as_json(self) -> Json:
        return {self.key: self.failure and self.failure.details}

    def remarks(self) -> Iterator[str]:
        """What to say besides the verdict."""
        return iter(())

    @abstractmethod
    def _examine(self, snapshot: Snapshot, position: Position) -> Failure | None: ...

    @abstractmethod
    def all_clear(self) -> str:
        """What to say if there is no failure."""


class CheckSearch(Search):
    key = "first_failure"

    def _examine(self, snapshot: Snapshot, position: Position) -> Failure | None:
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

    def _examine(self, snapshot: Snapshot, position: Position) -> Failure | None:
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


class NumberSearch(Search):
    """Compares the results of each dump with those of the last one that could be run."""

    key = "first_numeric_change"

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._waiting: deque[IRModule] = deque()
        self._comparisons = follow_numbers(iter(self._waiting.popleft, None), options)
        self._function = options.function
        self._names: set[str] = set()  # the functions of the module that is being compiled
        self._has_cut_off_dump = False
        self.agreeing: list[Position] = []
        self.not_compared: list[tuple[Position, str]] = []

    @property
    def is_conclusive(self) -> bool:
        """One dump that ran is enough only if all the others repeat it."""
        return len(self.agreeing) > bool(self.not_compared or self._has_cut_off_dump)

    def visit(self, each: Pass) -> None:
        self._has_cut_off_dump |= any(it and it.module is None for it in (each.before, each.after))
        super().visit(each)

    def _new_snapshots(self, each: Pass) -> Iterator[tuple[str, Snapshot]]:
        """A module that a pass compiles on the side, as FoldConstant does, has other functions."""
        for when, it in super()._new_snapshots(each):
            wanted = {self._function} if self._function else self._names or it.names
            if it.module is None or wanted & it.names:
                self._names |= it.names
                yield when, it

    def _examine(self, snapshot: Snapshot, position: Position) -> Failure | None:
        if snapshot.module is None:
            self.not_compared.append((position, snapshot.problem or ""))
            return None
        self._waiting.append(snapshot.with_own_spans(snapshot.names))
        found = next(self._comparisons)
        if found.verdict == "same":
            self.agreeing.append(position)
        elif found.verdict == "unknown":
            self.not_compared.append((position, found.summary))
        else:
            lines = str(found).split("\n")
            last_gap = self.not_compared[-1][0].number if self.not_compared else 0
            if self.agreeing and last_gap > self.agreeing[-1].number:
                lines.append(f"the cause may be any pass since the dump {self.agreeing[-1]}")
            return Failure("the numbers first change", lines, found.as_json())
        return None

    def all_clear(self) -> str:
        if not self.agreeing:
            return "no dump could be run, so the numbers were not compared"
        if len(self.agreeing) == 1:
            return f"only the dump {self.agreeing[0]} was run, so there is nothing to compare"
        return f"the numbers are the same in the {len(self.agreeing)} distinct dumps that were run"

    def remarks(self) -> Iterator[str]:
        """Neighbouring dumps mostly fail for one reason, which differs only in its line."""
        runs = groupby(self.not_compared, lambda it: it[1].rpartition(": ")[2])
        groups = [list(run) for _, run in runs]
        for group in groups[:MOST_REASONS]:
            numbers = ", ".join(dict.fromkeys(str(position.number) for position, _ in group))
            passes = "passes" if "," in numbers else "pass"
            yield f"not compared at {passes} {shorten(numbers, 200)}: {group[0][1]}"
        if rest := sum(map(len, groups[MOST_REASONS:])):
            yield f"... and {counted(rest, 'more dump')}, which --json lists"

    def as_json(self) -> Json:
        rows = [position.as_json() | {"reason": reason} for position, reason in self.not_compared]
        return super().as_json() | {"not_compared": rows}
