"""Finds the elements that two threads or parallel iterations use, with a write among them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from irdsl.interpreter import Fault
from irdsl.interpreter.arrays import Array
from irdsl.interpreter.memory import Shadow

from .dependences import split
from .lanes import Ranking
from .views import Access

NOBODY, SEVERAL = 0, -1


class Users:
    """Who has read and who has written each `grain` bytes of a memory: a rank plus one."""

    def __init__(self, size: int, grain: int) -> None:
        self.grain = grain
        self.readers, self.writers = np.zeros((2, size // grain), np.int32)


class RaceDetector:
    """Watches the `written` memory. `ranking` tells apart the agents, which must not share it.

    `describe` names the agent of a rank, and `others` several. Where the detector is `tolerant`,
    as on a GPU, a write that does not change an element races with nothing.
    """

    def __init__(
        self, written: set[Shadow], describe: Callable[[int], str], others: str, tolerant: bool
    ) -> None:
        self.written = written
        self.describe, self.others, self.tolerant = describe, others, tolerant
        self.ranking = Ranking({})
        self._users: dict[Shadow, Users] = {}

    def barrier(self) -> None:
        self._users.clear()

    def watch(
        self, access: Access, is_write: bool, undo: list[Callable[[], None]] | None
    ) -> Callable[[], None] | None:
        """Note an access, or raise its race. Call what it may return once the write is done."""
        shadow, itemsize = access.memory.shadow, access.view.element.itemsize
        if shadow not in self.written:
            return None
        users = self._users.get(shadow)
        if users is None or itemsize < users.grain:
            users = self._users[shadow] = Users(shadow.size, itemsize)
        site, parts = access.site, itemsize // users.grain
        uses = self.ranking.extremes(access.offsets, site.mask, site.shape)
        cells, least, greatest = split(uses, parts)
        me = np.where(least == greatest, least + 1, SEVERAL).astype(np.int32)

        def require_none(racing: Array, others: Array, verb: str) -> None:
            if racing.any():
                n = racing.argmax()
                raise self._race(access, is_write, cells[n] // parts, int(others[n]), verb)

        writers = users.writers[cells]
        if not is_write:
            require_none((writers > NOBODY) & (writers != me), writers, "writes")
            _claim(users.readers, cells, me, undo)
            return None
        readers = users.readers[cells]
        is_shared = _claim(users.writers, cells, me, undo) == SEVERAL
        if not self.tolerant:
            require_none(_are_others(readers, me), readers, "reads")
            require_none(is_shared, np.where(writers, writers, SEVERAL), "writes")
            return None
        was_read, was_written = _are_others(readers, me), _are_others(writers, me)
        if not (was_read | was_written).any():
            return None
        data = access.memory.elements(np.dtype(f"u{itemsize}"))
        old = data[cells // parts]

        def require_unchanged() -> None:
            is_changed = data[cells // parts] != old
            require_none(was_read & is_changed, readers, "reads")
            require_none(was_written & is_changed, writers, "writes")

        return require_unchanged

    def _race(self, access: Access, is_write: bool, offset: int, other: int, verb: str) -> Fault:
        who = (
            f"{self.others} {verb[:-1]}"
            if other == SEVERAL
            else f"{self.describe(other - 1)} {verb}"
        )
        among = (access.offsets == offset) & (self.ranking.of(access.site.shape) != other - 1)
        action = "written" if is_write else "read"
        return access.fault(among, f"a race: {{}}, which {who}, is {action} here", "race")


def _are_others(users: Array, me: Array) -> Array:
    return np.asarray((users != NOBODY) & ((users != me) | (me == SEVERAL)))


def _claim(users: Array, cells: Array, me: Array, undo: list[Callable[[], None]] | None) -> Array:
    """Add the agents to the users of their cells, and give those cells' users."""
    old = users[cells]
    new = np.where((old == NOBODY) | (old == me), me, SEVERAL)
    if (changed := new != old).any():
        some, claims = cells[changed], new[changed]
        if undo is not None:
            undo.append(partial(users.__setitem__, some, old[changed]))
        users[some] = claims
        users[some[users[some] != claims]] = SEVERAL
        return users[cells]
    return old
