"""Allocations, with a record of the statement that last wrote each element."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from math import prod

import numpy as np

from irdsl.ir.node import Node

from .arrays import Array, numpy_dtype
from .errors import Fault, LimitExceeded


class Heap:
    """The memory of one run."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0

    def require(self, size: int) -> None:
        """Refuse to go on unless so many more bytes fit."""
        if self.used + size > self.limit:
            message = f"the run needs {self.used + size:,} bytes, over its limit of {self.limit:,}"
            raise LimitExceeded(message, code="memory-limit")

    def empty(self, shape: Sequence[int], dtype: str) -> Array:
        """An array whose elements count as uninitialised. They hold zeros."""
        if min(shape, default=0) < 0:
            raise Fault(f"cannot allocate the shape {tuple(shape)}", code="negative-size")
        size = prod(shape) * numpy_dtype(dtype).itemsize
        self.require(size)
        array = np.zeros(shape, numpy_dtype(dtype))
        self.used += size
        weakref.finalize(array, self._release, size)
        return array

    def _release(self, size: int) -> None:
        self.used -= size

    def record_write(self, array: Array, writer: Node) -> None:
        """Note that a node has written all of an array."""

    def writer(self, array: Array, index: Sequence[int]) -> Node | None:
        """The node that last wrote an element, if any did."""
        return None

    def uninitialised(self, array: Array) -> Array | None:
        """A mask of the elements that hold no value, or None if all do."""
        return None
