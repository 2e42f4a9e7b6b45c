"""Pausing the cyclic garbage collector, which would otherwise double the time to build a tree."""

from __future__ import annotations

import gc
from _thread import RLock


class _Pause:
    """The setting is global, so the first to enter saves it and the last to leave restores it."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._users = 0
        self._was_enabled = False

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._was_enabled = gc.isenabled()
                gc.disable()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and self._was_enabled:
                gc.enable()


_PAUSE = _Pause()


def paused_gc() -> _Pause:
    """A context in which the collector rests. It nests, and threads may share it."""
    return _PAUSE
