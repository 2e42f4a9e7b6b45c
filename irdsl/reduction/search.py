"""The search: each pass tries all its edits at once, then halves of them, down to single ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import count, islice
from typing import NamedTuple

from irdsl.bridge import TvmObject, from_tvm
from irdsl.ir.fields import IRError

from .candidates import Candidate, Candidates
from .generic import Pass, Unit
from .passes import OMITTED_CONSTANTS, passes_for

# Says of each candidate whether it still shows the fault.
Test = Callable[[Sequence[Candidate]], Sequence[bool]]


class Position(NamedTuple):
    """Where the search goes on: in which pass, and with the chunk of edits that ends at `end`."""

    pass_number: int
    chunk: int | None = None
    end: int | None = None


class Reducer:
    """Tests up to `jobs` candidates at once. The result does not depend on their number."""

    def __init__(self, unit: Unit, version: str | None, test: Test, jobs: int = 1) -> None:
        self.candidates = Candidates(unit, version)
        self.best = self.candidates.original
        self.test, self.jobs = test, jobs
        self.verdicts: dict[bytes, bool] = {}

    def is_interesting(self, candidate: Candidate) -> bool:
        return self._test_all([candidate])[0]

    def _test_all(self, batch: Sequence[Candidate]) -> list[bool]:
        """No text is tested twice."""
        keys = [_digest(it.text) for it in batch]
        new = {key: it for key, it in zip(keys, batch, strict=True) if key not in self.verdicts}
        if new:
            self.verdicts.update(zip(new, self.test(list(new.values())), strict=True))
        return [self.verdicts[key] for key in keys]

    def without_omitted_constants(self) -> Candidate | None:
        unit = self.best.unit
        return self.candidates.from_edit(unit, OMITTED_CONSTANTS.apply(unit, lambda: True))

    def steps(self) -> Iterator[str]:
        """Reduce `best`, which must be interesting, until a whole round of passes fails.

        Yields the name of each pass that succeeds.
        """
        before = None
        while self.best is not before:
            before, passes, position = self.best, passes_for(self.best.unit), Position(0)
            while found := self._first_interesting(self._proposals(passes, position)):
                self.best, position = found
                yield passes[position.pass_number].name
        bare = self.candidates.without_header(self.best)
        if bare and self.is_interesting(bare):
            self.best = bare
            yield "drop comments"

    def _first_interesting(
        self, proposals: Iterator[tuple[Candidate, Position]]
    ) -> tuple[Candidate, Position] | None:
        """The runs after a success are wasted, so a batch grows only while they all fail."""
        width = min(2, self.jobs)
        while batch := list(islice(proposals, width)):
            verdicts = self._test_all([candidate for candidate, _ in batch])
            if True in verdicts:
                return batch[verdicts.index(True)]
            width = min(2 * width, self.jobs)
        return None

    def _proposals(
        self, passes: list[Pass], start: Position
    ) -> Iterator[tuple[Candidate, Position]]:
        """The candidates to try if each one fails, and where to go on if it does not.

        Chunks go from the end, so that a success does not renumber the edits still to be tried.
        """
        unit, size = self.best.unit, self.best.size
        for index in range(start.pass_number, len(passes)):
            total = _count_edits(passes[index], unit)
            _, chunk, end = start if index == start.pass_number else Position(index)
            chunk, end = min(chunk or total, total), total if end is None else min(end, total)
            while chunk:
                for stop in range(end, 0, -chunk):
                    made = self._edited(passes[index], range(stop - chunk, stop))
                    if made and made.size < size and self.verdicts.get(_digest(made.text), True):
                        yield made, Position(index, chunk, stop - chunk)
                chunk, end = (chunk + 1) // 2 if chunk > 1 else 0, total

    def _edited(self, each: Pass, chosen: range) -> Candidate | None:
        unit, numbers = self.best.unit, count()
        with suppress(IRError):
            return self.candidates.from_edit(
                unit, each.apply(unit, lambda: next(numbers) in chosen)
            )
        return None


def _digest(text: str) -> bytes:
    return sha256(text.encode(errors="surrogatepass")).digest()


def _count_edits(each: Pass, unit: Unit) -> int:
    numbers = count()
    each.apply(unit, lambda: next(numbers) < 0)
    return next(numbers)


def reduce(unit: Unit | TvmObject, is_interesting: Callable[[Unit], object]) -> Unit:
    """The smallest unit that was found for which `is_interesting` is still true."""
    reducer = Reducer(
        from_tvm(unit), None, lambda batch: [bool(is_interesting(it.unit)) for it in batch]
    )
    if not reducer.is_interesting(reducer.best):
        raise ValueError("the original is not interesting, so there is nothing to reduce")
    for _ in reducer.steps():
        pass
    return reducer.best.unit
