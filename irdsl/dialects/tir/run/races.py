"""Finds the elements that two threads or parallel iterations use, with a write among them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from irdsl.interpreter import Unsupported
from irdsl.interpreter.arrays import Array
from irdsl.interpreter.memory import Shadow

from .dependences import ranked_cells
from .lanes import Ranking
from .views import Access

# An agent is a block, a thread or an iteration. These stand beside the agents' ranks, from 0.
SEVERAL, NOBODY = -1, -2
Action: TypeAlias = Callable[[], None]


class Users:
    """The agent that has used each cell of a memory, since the last barrier.

    The entries count from a base that each barrier raises, so that none has to be cleared.
    """

    def __init__(self, cells: int) -> None:
        self._entries = np.zeros(cells, np.int64)

    def get(self, cells: Array, base: int) -> Array:
        return np.maximum(self._entries[cells] - (base - NOBODY), NOBODY)

    def set(self, cells: Array, agents: Array | int, base: int, undo: list[Action] | None) -> None:
        if undo is not None:
            undo.append(partial(self._entries.__setitem__, cells, self._entries[cells]))
        self._entries[cells] = agents + (base - NOBODY)

    def add(self, cells: Array, agents: Array, base: int, undo: list[Action] | None) -> Array:
        """Add agents to the users of their cells, and give the earlier users."""
        old = self.get(cells, base)
        if (changes := (old != agents) & (old != SEVERAL)).any():
            cells, new = cells[changes], np.where(old == NOBODY, agents, SEVERAL)[changes]
            self.set(cells, new, base, undo)
            self.set(cells[self.get(cells, base) != new], SEVERAL, base, None)
        return old


class Watcher:
    """Sees each access to some `watched` memory. `ranking` tells the agents apart."""

    def __init__(self, watched: Iterable[Shadow]) -> None:
        self.watched = WeakSet(watched)
        self.ranking = Ranking({})
        self._base = 0
        self._users: WeakKeyDictionary[Shadow, tuple[int, Users, Users]] = WeakKeyDictionary()

    def barrier(self) -> None:
        """Forget all accesses so far."""
        self._base += 1 << 36

    def read(self, access: Access, undo: list[Action] | None) -> None:
        pass

    def write(self, access: Access, undo: list[Action] | None) -> Action | None:
        """It is called before the write, and what it gives is called afterwards."""
        raise NotImplementedError

    def _cells(self, access: Access) -> tuple[Users, Users, Array, list[Array]]:
        """The readers, the writers, and the offsets. Then their cells, with the extreme ranks."""
        shadow, itemsize = access.memory.shadow, access.view.element.itemsize
        if shadow not in self._users or itemsize < self._users[shadow][0]:
            count = shadow.size // itemsize
            self._users[shadow] = itemsize, Users(count), Users(count)
        grain, readers, writers = self._users[shadow]
        uses = ranked_cells(access, self.ranking, grain)
        return readers, writers, uses[0] if grain == itemsize else uses[0] * grain // itemsize, uses


def _change_test(access: Access, offsets: Array) -> Callable[[], Array]:
    """A function that says which of some elements have other bits than now."""
    data = access.memory.elements(np.dtype(f"u{access.view.element.itemsize}"))
    old = data[offsets]
    return lambda: data[offsets] != old


class RaceDetector(Watcher):
    """`describe` names the agent of a rank, and `others` names several.

    Where it is `tolerant`, as on a GPU, a write that changes nothing races with nothing.
    """

    def __init__(
        self, watched: Iterable[Shadow], describe: Callable[[int], str], others: str, tolerant: bool
    ) -> None:
        super().__init__(watched)
        self.describe, self.others, self.tolerant = describe, others, tolerant

    def read(self, access: Access, undo: list[Action] | None) -> None:
        readers, writers, offsets, (cells, least, greatest) = self._cells(access)
        me, wrote = np.where(least == greatest, least, SEVERAL), writers.get(cells, self._base)
        self._require_none((wrote >= 0) & (wrote != me), access, offsets, wrote, "write", "read")
        readers.add(cells, me, self._base, undo)

    def write(self, access: Access, undo: list[Action] | None) -> Action | None:
        readers, writers, offsets, (cells, least, greatest) = self._cells(access)
        me = np.where(least == greatest, least, SEVERAL)
        read, wrote = readers.get(cells, self._base), writers.add(cells, me, self._base, undo)
        if not self.tolerant:
            wrote = np.where(wrote == NOBODY, writers.get(cells, self._base), wrote)
        was_read, was_written = (
            (it != NOBODY) & ((it != me) | (me == SEVERAL)) for it in (read, wrote)
        )
        if not (was_read | was_written).any():
            return None
        changed = _change_test(access, offsets)

        def require_harmless() -> None:
            matters = changed() if self.tolerant else True
            self._require_none(was_read & matters, access, offsets, read, "read", "written")
            self._require_none(was_written & matters, access, offsets, wrote, "write", "written")

        return require_harmless

    def _require_none(
        self, racing: Array, access: Access, offsets: Array, users: Array, theirs: str, ours: str
    ) -> None:
        if racing.any():
            other, offset = int(users[racing.argmax()]), offsets[racing.argmax()]
            who = f"{self.others} {theirs}" if other < 0 else f"{self.describe(other)} {theirs}s"
            among = (access.offsets == offset) & (self.ranking.of(access.site.shape) != other)
            raise access.fault(among, f"a race: {{}}, which {who}, is {ours} here", "race")


class SharingGuard(Watcher):
    """Watches memory of which each agent should have a copy, but which is too large for that.

    One copy serves all, as long as only the first agent to write an element changes it.
    """

    def write(self, access: Access, undo: list[Action] | None) -> Action | None:
        _, owners, offsets, (cells, least, _) = self._cells(access)
        first = owners.get(cells, self._base)
        if (is_new := first == NOBODY).any():
            owners.set(cells[is_new][::-1], least[is_new][::-1], self._base, undo)
        if not (is_foreign := ~is_new & (first != least)).any():
            return None
        changed = _change_test(access, offsets)

        def require_unchanged() -> None:
            # Agents that write an element together count as the first of them.
            if not np.isin(cells[is_foreign & changed()], cells[first == least]).all():
                raise too_large_to_copy(access)

        return require_unchanged


def too_large_to_copy(access: Access) -> Unsupported:
    message = f"'{access.view.name}' is too large to give each thread or block a copy"
    return Unsupported(f"{message}, but they keep different values in one element")
