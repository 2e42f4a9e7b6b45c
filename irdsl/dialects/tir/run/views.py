"""What buffers and pointers are at run time, and the record of one access to them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.interpreter import Fault
from irdsl.interpreter.arrays import Array, DType, numpy_dtype
from irdsl.interpreter.memory import Heap, Shadow, byte_offset, owner
from irdsl.ir.dtype import data_type
from irdsl.ir.node import Node

from .lanes import Integer, Mask, both, padded, with_axes


class Memory:
    """The bytes behind an allocation. `base` is where each lane's copy of it starts.

    Each lane of the first `depth` axes has its own. `copied_for` is the loop whose iterations have
    been given copies of one scratch buffer.
    """

    def __init__(self, heap: Heap, array: Array, base: Integer = 0, depth: int = 0) -> None:
        self.depth = depth
        self.copied_for: Node | None = None
        self.shadow: Shadow = heap.shadow(array)
        self.base = base + byte_offset(array)
        self.is_writable = array.flags.writeable
        self._bytes = owner(array).ravel("K").view(np.uint8)
        self._typed: dict[DType, Array] = {}

    def elements(self, dtype: DType) -> Array:
        if dtype not in self._typed:
            whole = len(self._bytes) // dtype.itemsize * dtype.itemsize
            self._typed[dtype] = self._bytes[:whole].view(dtype)
        return self._typed[dtype]


@dataclass(eq=False)
class Allocation:
    """Memory of `size` bytes.

    `buffer` is the one that it was made for. A block's allocation `is_movable`: TVM moves it into
    the innermost loop that holds all its uses. `is_private` says that no two threads share a copy.
    """

    memory: Memory
    size: int
    dtype: str
    scope: str = "global"
    buffer: Buffer | None = None
    is_movable: bool = False
    is_private: bool = False
    fragment: tuple[int, int] | None = None  # the shape of each matrix in tensor core memory


class Pointer(NamedTuple):
    """`offset` counts bytes. `dtype` is what it points to, as far as that is known."""

    allocation: Allocation
    offset: Integer
    dtype: str


@dataclass(eq=False)
class View:
    """A buffer with its sizes evaluated. The strides and `elem_offset` count its elements.

    A matched buffer has a `source`, and `corner` is the index of its first element there.
    """

    name: str
    pointer: Pointer
    dtype: str
    shape: Sequence[Integer]
    strides: Sequence[Integer]
    elem_offset: Integer = 0
    source: View | None = None
    corner: Sequence[Integer] = ()
    element: DType = field(init=False)
    components: int = field(init=False)
    is_inside: bool = field(init=False)  # whether every valid index is known to lie in the memory

    def __post_init__(self) -> None:
        self.element, self.components = numpy_dtype(self.dtype), data_type(self.dtype).lanes
        first = self.pointer.offset + self.elem_offset * self.itemsize if self.is_uniform else -1
        self.is_inside = (
            isinstance(first, int)
            and first >= 0
            and all(it >= 0 for it in self.strides)
            and first + span(self.shape, self.strides) * self.itemsize
            <= self.pointer.allocation.size
        )

    @property
    def itemsize(self) -> int:
        return self.element.itemsize * self.components

    @property
    def is_uniform(self) -> bool:
        """Whether it is the same in all lanes."""
        parts = (self.pointer.offset, self.elem_offset, *self.shape, *self.strides)
        return all(isinstance(it, int) for it in parts)


def compact_strides(shape: Sequence[Integer]) -> list[Integer]:
    strides: list[Integer] = [1]
    for size in shape[:0:-1]:
        strides.append(strides[-1] * size)
    return strides[::-1] if shape else []


def span(shape: Sequence[Integer], strides: Sequence[Integer]) -> Integer:
    """How many elements lie from the first to the last."""
    total: Integer = 1
    is_filled: Integer = 1
    for size, stride in zip(shape, strides, strict=True):
        total, is_filled = total + (size - 1) * stride, is_filled * (size > 0)
    return total * is_filled


class Site(NamedTuple):
    """A moment of a run: the statement, the lanes, and the values of the loop variables."""

    statement: Node | None
    shape: tuple[int, ...]
    mask: Mask
    loops: tuple[tuple[str, Array], ...]

    def lane(self, among: Array) -> Lane:
        """The first active lane of some."""
        chosen = with_axes(both(self.mask, among), len(self.shape))
        return Lane(self, np.unravel_index(chosen.argmax(), chosen.shape), chosen.shape)

    def lane_at(self, position: int, shape: tuple[int, ...]) -> Lane:
        """The first active lane at a flat position in an array of some shape."""
        among = np.zeros(shape, bool)
        among.flat[position] = True
        return self.lane(among)


class Lane(NamedTuple):
    """One lane, as a position in an array of some shape."""

    site: Site
    position: tuple[np.intp, ...]
    shape: tuple[int, ...]

    def pick(self, value: Integer) -> int:
        array = np.asarray(value)
        places = zip(self.position[::-1], self.shape[::-1], array.shape[::-1], strict=False)
        index = [at * size // whole for at, whole, size in places][::-1]
        return int(array[(0,) * (array.ndim - len(index)) + tuple(index)])

    def fault(self, message: str, code: str, node: Node | None = None) -> Fault:
        error = Fault(message, node if node and node.span else self.site.statement, code)
        depth = len(self.site.shape)
        error.variables = {name: self.pick(padded(it, depth)) for name, it in self.site.loops}
        return error


@dataclass(eq=False, slots=True)
class Access:
    """One load or store, by all active lanes. `offsets` count scalars from the start of memory."""

    site: Site
    node: Node
    view: View
    indices: Sequence[Integer]
    memory: Memory
    offsets: Array
    is_write: bool

    def fault(self, among: Array, message: str, code: str) -> Fault:
        """The error of the first of some lanes. `{}` in the message stands for the element."""
        return element_fault(
            self.site.lane(among), self.node, self.view.name, self.indices, message, code
        )


def element_fault(
    lane: Lane, node: Node, name: str, indices: Sequence[Integer], message: str, code: str
) -> Fault:
    index = tuple(lane.pick(it) for it in indices)
    element = f"{name}[{', '.join(map(str, index)) or '()'}]"
    error = lane.fault(message.replace("{}", element, 1), code, node)
    error.index = index
    return error
