"""Recursion as deep as a text may nest, without touching the interpreter's recursion limit."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

LEVELS_PER_STACK = 64  # one level of nesting takes up to ten frames, and Python allows 1,000
_MOST_LEVELS = 512  # no text nests so deeply, so a RecursionError is then in order


def descend(depth: int, function: Callable[[*Arguments], Result], *args: *Arguments) -> Result:
    """Call a function at a depth of nesting. Every so often it runs on a new thread's stack."""
    if depth % LEVELS_PER_STACK or depth > _MOST_LEVELS:
        return function(*args)
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()
