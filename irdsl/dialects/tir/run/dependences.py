"""Whether iterations that ran at once gave what they would give in order.

Run at once, a loop does its first statement for all iterations, then its second, and so on. That
is right unless some element is used by a later iteration first and by an earlier one afterwards,
with a write among the two. The accesses are logged, and tested for that when the loop ends.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from irdsl.interpreter.arrays import Array
from irdsl.interpreter.memory import Shadow
from irdsl.ir.node import Node

from .lanes import Mask, Ranking, compacted
from .views import Access

_BYTES_PER_ENTRY = 2048


class Violation(NamedTuple):
    """An `access` that came too late in the lanes `among`, and the axis that is to blame."""

    axis: int
    access: Access
    among: Array


class Log:
    """The accesses in one run of a loop, by memory, with the first and last time of each."""

    def __init__(self) -> None:
        self.times: dict[Shadow, dict[Access, tuple[int, int]]] = {}
        # One access cannot overtake itself, and an inner loop's accesses are tested already.
        self.sources: Counter[Shadow] = Counter()

    def add(self, shadow: Shadow, accesses: dict[Access, tuple[int, int]]) -> None:
        times = self.times.setdefault(shadow, {})
        for access, (first, last) in accesses.items():
            times[access] = times[access][0] if access in times else first, last
        self.sources[shadow] += 1


class Speculation:
    """One attempt to run a loop's iterations at once, with the loops inside it.

    Its axes begin at `depth`. Only the `written` memory, and what is allocated later, is logged.
    `size` estimates the bytes that the logs hold. A fault needs no second attempt if it `is_final`.
    """

    def __init__(self, depth: int, written: set[Shadow]) -> None:
        self.depth = depth
        self.written = written
        self.size = 0
        self.is_final = False
        self.undo: list[Callable[[], None]] = []
        self._logs: list[Log] = []
        self._latest: dict[tuple[Node, bool], Access] = {}
        self._clock = 0

    def record(self, access: Access) -> bool:
        """Log an access, and say whether it is new. A serial loop often repeats the last one."""
        shadow = access.memory.shadow
        if shadow not in self.written:
            return False
        last = self._latest.get((access.node, access.is_write))
        if last and _is_repeat(access, last):
            entry = last
        else:
            entry = self._latest[access.node, access.is_write] = access
            self.size += 3 * access.offsets.nbytes + _BYTES_PER_ENTRY
        self._clock += 1
        self._logs[-1].add(shadow, {entry: (self._clock, self._clock)})
        return entry is access

    def enter_loop(self) -> None:
        self._logs.append(Log())

    def leave_loop(self, shape: tuple[int, ...]) -> Violation | None:
        """Test the accesses of the innermost loop, whose axis is the last of the shape."""
        log, ranking = self._logs.pop(), Ranking.in_order(shape, range(self.depth, len(shape)))
        for shadow, times in log.times.items():
            if next(iter(times)).memory.depth >= len(shape):
                continue  # each iteration has its own copy
            if log.sources[shadow] > 1 and (violation := _first_violation(times, ranking)):
                return violation
            if self._logs:
                self._logs[-1].add(shadow, times)
        return None

    def roll_back(self) -> None:
        while self.undo:
            self.undo.pop()()


def _is_repeat(access: Access, last: Access) -> bool:
    return (
        access.memory is last.memory
        and access.site.shape == last.site.shape
        and _are_equal(access.offsets, last.offsets)
        and _are_equal(access.site.mask, last.site.mask)
    )


def _are_equal(a: Mask, b: Mask) -> bool:
    return a is b or (a is not None and b is not None and np.array_equal(a, b))


def _first_violation(times: dict[Access, tuple[int, int]], ranking: Ranking) -> Violation | None:
    if not any(it.is_write for it in times):
        return None
    grain = min(it.view.element.itemsize for it in times)
    uses = {access: ranked_cells(access, ranking, grain) for access in times}
    cells, count = compacted(np.concatenate([offsets for offsets, _, _ in uses.values()]))
    ends = np.cumsum([len(offsets) for offsets, _, _ in uses.values()])
    cells_of = dict(zip(uses, np.split(cells, ends[:-1]), strict=True))
    last_writer, last_user = np.zeros((2, count), np.int64)
    events = {time: access for access, pair in times.items() for time in pair}
    for time in sorted(events):
        access = events[time]
        (offsets, least, greatest), at = uses[access], cells_of[access]
        before = (last_user if access.is_write else last_writer)[at]
        if (is_late := before > least).any():
            n = is_late.argmax()
            ranks = int(before[n]), int(least[n])
            axis = min(a for a, w in ranking.weights.items() if ranks[0] // w != ranks[1] // w)
            offset = offsets[n] * grain // access.view.element.itemsize
            return Violation(axis, access, access.offsets == offset)
        np.maximum.at(last_user, at, greatest)
        if access.is_write:
            np.maximum.at(last_writer, at, greatest)
    return None


def ranked_cells(access: Access, ranking: Ranking, grain: int) -> list[Array]:
    """The cells of `grain` bytes that an access uses, with the least and greatest rank of each."""
    offsets, *ranks = ranking.extremes(access.offsets, access.site.mask, access.site.shape)
    if (parts := access.view.element.itemsize // grain) > 1:
        offsets = (offsets[:, None] * parts + np.arange(parts)).ravel()
        ranks = [it.repeat(parts) for it in ranks]
    return [offsets, *ranks]
