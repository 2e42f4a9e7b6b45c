"""Allocations, and a shadow of each that says where its elements came from.

The shadow holds a tag for each element. A positive tag names the node that wrote it, and zero
means that nothing has. A negative tag marks a tainted element, one that was copied or computed from
an uninitialised one, and names the read at which that began.
"""

from __future__ import annotations

import weakref
from bisect import bisect_right
from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from irdsl.ir.node import Node

from .arrays import Array, numpy_dtype
from .errors import Fault, LimitExceeded

UNWRITTEN, GIVEN = 0, 1
TAG = np.int32


class Shadow:
    """The tags of an allocation of `size` bytes. They are made on first need, for each `grain`
    bytes, and until then all equal `default`."""

    def __init__(self, size: int, default: int) -> None:
        self.size = size
        self.default = default
        self.grain = 0
        self.tags: Array | None = None

    def read(self, offsets: Array, itemsize: int) -> Array:
        """The tags of elements. One that spans several tags has the least of them."""
        if itemsize == self.grain and self.tags is not None:
            return self.tags[offsets]
        if self.tags is None:
            return np.full(np.shape(offsets), self.default, TAG)
        least: Array = self._by_element(itemsize)[offsets].min(axis=-1)
        return least

    def write(self, offsets: Array, itemsize: int, tags: Array | int) -> None:
        if itemsize == self.grain and self.tags is not None:
            self.tags[offsets] = tags
        else:
            self._by_element(itemsize)[offsets] = np.expand_dims(tags, -1)

    @property
    def is_defined(self) -> bool:
        """Whether it is known, without a look at the tags, that every element holds a value."""
        return self.tags is None and self.default > UNWRITTEN

    def _by_element(self, itemsize: int) -> Array:
        if self.tags is None:
            self.tags, self.grain = np.zeros(self.size // itemsize, TAG), itemsize
            if self.default:
                self.tags.fill(self.default)
        elif itemsize < self.grain:
            self.tags, self.grain = self.tags.repeat(self.grain // itemsize), itemsize
        span = itemsize // self.grain
        return self.tags[: len(self.tags) // span * span].reshape(-1, span)


class Origins:
    """The reads of uninitialised elements. Each gets a number, which taints what follows from it.

    Most of them never matter, so their errors are built on demand.
    """

    MAX_NUMBERS, MAX_READS = 1 << 26, 20_000

    def __init__(self) -> None:
        self._firsts: list[int] = []
        self._explainers: list[Callable[[int], Fault]] = []
        self._next = 1
        self._examples: dict[Node, int] = {}

    def number(self, node: Node, among: Array, explain: Callable[[int], Fault]) -> Array:
        """Numbers for the true places of an array, and zeros for the others.

        `explain` gives the error for a flat position. Once there are too many reads to remember,
        one read stands for all further reads of the same node.
        """
        is_full = self._next + among.size > self.MAX_NUMBERS or len(self) > self.MAX_READS
        if not is_full:
            first = self._add(among.size, explain)
            return np.where(among, np.arange(first, self._next, dtype=TAG).reshape(among.shape), 0)
        if node not in self._examples:
            position = int(among.argmax())
            self._examples[node] = self._add(1, lambda _: explain(position))
        return np.where(among, TAG(self._examples[node]), TAG(0))

    def __len__(self) -> int:
        return len(self._firsts)

    def fault(self, number: int) -> Fault:
        read = bisect_right(self._firsts, number) - 1
        return self._explainers[read](number - self._firsts[read])

    def _add(self, count: int, explain: Callable[[int], Fault]) -> int:
        self._firsts.append(self._next)
        self._explainers.append(explain)
        self._next += count
        return self._firsts[-1]


class Heap:
    """The memory of one run. NumPy's views of an array share that array's shadow."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.origins = Origins()
        self._shadows: dict[int, Shadow] = {}
        self._sizes: dict[int, int] = {}
        self._writers: list[Node | None] = [None, None]
        self._tags: dict[Node, int] = {}

    def require(self, size: int) -> None:
        """Refuse to go on unless so many more bytes fit."""
        if self.used + size > self.limit:
            message = f"the run needs {self.used + size:,} bytes, over its limit of {self.limit:,}"
            raise LimitExceeded(message, code="memory-limit")

    def empty(self, shape: Sequence[int], dtype: str) -> Array:
        """An array whose elements count as uninitialised. They hold zeros."""
        if min(shape, default=0) < 0:
            raise Fault(f"cannot allocate the shape {tuple(shape)}", code="negative-size")
        self.require(prod(size or 1 for size in shape) * numpy_dtype(dtype).itemsize)
        array = np.zeros(shape, numpy_dtype(dtype))
        self.adopt(array)
        self.shadow(array).default = UNWRITTEN
        return array

    def adopt(self, array: Array) -> None:
        """Count an array against the limit, for as long as it lives."""
        if id(array) not in self._sizes and array.flags.owndata:
            self.require(array.nbytes)
            self.used += array.nbytes
            self._sizes[id(array)] = array.nbytes
            self.shadow(array)

    def shadow(self, array: Array) -> Shadow:
        """That of the whole allocation which an array lies in."""
        whole = owner(array)
        if id(whole) not in self._shadows:
            self._shadows[id(whole)] = Shadow(whole.nbytes, GIVEN)
            weakref.finalize(whole, _forget, weakref.ref(self), id(whole))
        return self._shadows[id(whole)]

    def tag(self, writer: Node) -> int:
        if writer not in self._tags:
            self._tags[writer] = len(self._writers)
            self._writers.append(writer)
        return self._tags[writer]

    def tagged(self, tag: int) -> Node | None:
        return self._writers[max(tag, UNWRITTEN)]

    def tags(self, array: Array) -> Array:
        """The tag of each element."""
        shadow = self.shadow(array)
        if shadow.tags is None or not is_dense(owner(array)):
            return np.broadcast_to(TAG(shadow.default), array.shape)
        return shadow.read(_offsets(array), array.itemsize)

    def set_tags(self, array: Array, tags: Array | int) -> None:
        shadow = self.shadow(array)
        if isinstance(tags, int) and array.flags.c_contiguous and array.nbytes == shadow.size:
            shadow.tags, shadow.default = None, tags
        elif is_dense(owner(array)):
            shadow.write(_offsets(array), array.itemsize, tags)

    def record_write(self, array: Array, writer: Node, where: Array | None = None) -> None:
        """Note that a node has written all of an array, or the elements that a mask selects."""
        tag = self.tag(writer)
        self.set_tags(array, tag if where is None else np.where(where, tag, self.tags(array)))

    def writer(self, array: Array, index: Sequence[int]) -> Node | None:
        """The node that last wrote an element, if any did."""
        return self.tagged(int(self.tags(array)[tuple(index)]))

    def uninitialised(self, array: Array) -> Array | None:
        """A mask of the elements that are unwritten or tainted, or None if there are none."""
        if self._is_defined(array):
            return None
        mask = np.asarray(self.tags(array) <= UNWRITTEN)
        return mask if mask.any() else None

    def require_untainted(self, array: Array) -> None:
        """Raise the fault of the uninitialised read that the first tainted element comes from."""
        if self.origins and not self._is_defined(array):
            tags = self.tags(array).ravel()
            if (tainted := tags[tags < UNWRITTEN]).size:
                raise self.origins.fault(-int(tainted[0]))

    def _is_defined(self, array: Array) -> bool:
        shadow = self._shadows.get(id(owner(array)))
        return shadow is None or shadow.is_defined


def _forget(reference: weakref.ref[Heap], key: int) -> None:
    if heap := reference():
        del heap._shadows[key]
        heap.used -= heap._sizes.pop(key, 0)


def owner(array: Array) -> Array:
    """The array that another is a view of, or else that array itself."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def is_dense(array: Array) -> bool:
    """Whether its elements fill one stretch of memory, in any order of the axes."""
    return array.flags.owndata or array.flags.c_contiguous or array.flags.f_contiguous


def byte_offset(array: Array) -> int:
    """Where an array starts in its owner."""
    return array.ctypes.data - owner(array).ctypes.data if array.size else 0


def _offsets(array: Array) -> Array:
    """The place of each element in the array's owner, counted in elements."""
    offsets = np.array(byte_offset(array) // array.itemsize)
    for size, stride in zip(array.shape, array.strides, strict=True):
        offsets = offsets[..., None] + np.arange(size) * (stride // array.itemsize)
    return offsets
