"""Allocating buffers, and declaring them over memory that exists."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from irdsl.dialects.tir.nodes.buffer import Buffer, BufferForm, Layout, MatchBufferRegion, RowMajor
from irdsl.dialects.tir.nodes.layout import TileLayout
from irdsl.interpreter import Unsupported
from irdsl.interpreter.arrays import numpy_dtype
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Cast, Expr, IntImm, Var

from .frame import KERNEL_DEPTH, THREAD_AXES, Frame
from .lanes import Integer, Ranking, largest, padded
from .views import Allocation, Memory, Pointer, View, compact_strides, span

# The bytes that the copies of one allocation take at most, if there is a choice.
COPIES_BUDGET = 1 << 25
# More bytes than one block has on any GPU.
SHARED_MEMORY, LOCAL_MEMORY = 240 << 10, 1 << 20
_ALIGNMENT = 16


def allocate(frame: Frame, buffer: Buffer, is_movable: bool = False) -> View:
    ty = buffer.ty
    bind_symbols(frame, [ty.elem_offset], [0])
    shape = [frame.integer(it) for it in ty.shape]
    for size in shape:
        if type(size) is not int or size < 0:
            message = f"'{buffer.name}' has a negative size"
            frame.fault_if(np.asarray(size < 0), message, "negative-size")
    strides, elem_offset = geometry(frame, buffer, shape)
    count = largest(elem_offset + span(shape, strides), frame.mask)
    size = count * numpy_dtype(ty.dtype).itemsize * data_type(ty.dtype).lanes
    frame.values.pop(buffer, None)  # this frees the memory of an earlier iteration
    memory, is_private = replicated(frame, buffer, size)
    allocation = Allocation(
        memory, size, ty.dtype, ty.storage_scope, buffer, is_movable, is_private
    )
    view = View(
        buffer.name, Pointer(allocation, 0, ty.dtype), ty.dtype, shape, strides, elem_offset
    )
    frame.bind(buffer, view)
    return view


def replicated(frame: Frame, buffer: Buffer, size: int) -> tuple[Memory, bool]:
    """Fresh memory with a copy for each lane that has its own, and whether each thread has."""
    launch, scope = frame.launch, buffer.ty.storage_scope
    sharing = (*_sharing_axes(scope), *launch.across.get(buffer, ())) if launch else ()
    if is_pooled := launch and spans_tensor(scope, size, frame.shape[1:KERNEL_DEPTH]):
        sharing = tuple(range(KERNEL_DEPTH))
    shape = tuple(1 if axis in sharing else count for axis, count in enumerate(frame.shape))
    copies, heap = prod(shape), frame.machine.heap
    if copies > 1:
        size += -size % _ALIGNMENT
        if frame.speculation and copies * size > COPIES_BUDGET:
            frame.shrink(-(-copies * size // COPIES_BUDGET))
    frame.machine.step()
    heap.require(copies * size * 2)  # its shadow is about as large
    array = heap.empty([copies * size], "uint8")
    base = Ranking.in_order(shape, range(len(shape))).of(shape) * size if copies > 1 else 0
    memory = Memory(heap, array, base, len(frame.shape))
    if frame.speculation:
        frame.speculation.written.add(memory.shadow)
    if launch and is_pooled:
        launch.guards["shared" if is_shared(scope) else "local"].watched.add(memory.shadow)
    elif launch and is_shared(scope) and not launch.barriers_are_implied:
        launch.among_threads.watched.add(memory.shadow)
    return memory, shape == frame.shape


def is_shared(scope: str) -> bool:
    return scope.startswith("shared")


def _sharing_axes(scope: str) -> Sequence[int]:
    """The axes of the threads that use one copy."""
    if is_shared(scope):
        return list(THREAD_AXES.values())
    return [THREAD_AXES["threadIdx.x"]] if scope.startswith(("warp", "wmma", "metal")) else []


def bytes_per_block(scope: str, size: int, block: Sequence[int]) -> int:
    """`block` has the number of threads along z, y and x."""
    return size * prod(n for axis, n in enumerate(block, 1) if axis not in _sharing_axes(scope))


def spans_tensor(scope: str, size: int, block: Sequence[int]) -> bool:
    """Whether a kernel's buffer is larger than any GPU's memory of its scope.

    A schedule leaves such a buffer at the size of the whole tensor, and TVM later cuts it down to
    the part that a block or a thread uses.
    """
    limit = SHARED_MEMORY if is_shared(scope) else LOCAL_MEMORY
    return not scope.startswith("global") and bytes_per_block(scope, size, block) > limit


def declare(frame: Frame, buffer: Buffer, pointer: Pointer) -> None:
    """Make a buffer a view of what a pointer leads to."""
    ty = buffer.ty
    held, wanted = data_type(pointer.allocation.dtype), data_type(ty.dtype)
    if held.element != wanted.element and (held.bits % 8 or wanted.bits % 8):
        raise Unsupported(
            f"cannot view {held} elements as {wanted}, since they are not packed here"
        )
    bind_symbols(frame, [ty.elem_offset], [0])
    shape = [frame.integer(it) for it in ty.shape]
    strides, elem_offset = geometry(frame, buffer, shape)
    if len(shape) == 1 and is_shared(pointer.allocation.scope) and held.element == "uint8":
        # When TVM merges shared memory it shifts the indices, and leaves the shapes as they were.
        shape = [pointer.allocation.size * 8 // (wanted.bits * wanted.lanes)]
    frame.bind(buffer, view_of(frame, buffer.name, pointer, ty.dtype, shape, strides, elem_offset))


def view_of(
    frame: Frame,
    name: str,
    pointer: Pointer,
    dtype: str,
    shape: Sequence[Integer],
    strides: Sequence[Integer],
    elem_offset: Integer = 0,
) -> View:
    if np.any(askew := pointer.offset % numpy_dtype(dtype).itemsize != 0):
        frame.fault_if(np.asarray(askew), f"'{name}' is not aligned for {dtype}", "misaligned")
    return View(name, pointer._replace(dtype=dtype), dtype, shape, strides, elem_offset)


def match(frame: Frame, matched: MatchBufferRegion) -> None:
    """Make a buffer a view of a region of another."""
    buffer, region, depth = matched.buffer, matched.source.region, len(frame.shape)
    source = frame.view(matched.source.buffer)
    dropped = len(region) - len(buffer.shape)
    if dropped < 0 or len(region) != len(source.shape) or buffer.dtype != source.dtype:
        raise Unsupported(
            f"'{buffer.name}' does not have the rank and dtype of its region", matched
        )
    corner = [frame.integer(it.min) for it in region]
    strides = [padded(it, depth) for it in source.strides]
    start = padded(source.elem_offset, depth)
    for index, stride in zip(corner, strides, strict=True):
        start = start + index * stride
    ty = buffer.ty
    extents = [frame.integer(it.extent) for it in region[dropped:]]
    bind_symbols(frame, ty.shape, extents, frame.matched)
    bind_symbols(frame, ty.strides, strides[dropped:], frame.matched)
    bind_symbols(frame, [ty.elem_offset], [start], frame.matched)
    shape = [frame.integer(it) for it in ty.shape]
    pointer = source.pointer._replace(offset=padded(source.pointer.offset, depth))
    view = View(buffer.name, pointer, ty.dtype, shape, strides[dropped:], start, source, corner)
    frame.bind(buffer, view)


def bind_symbols(
    frame: Frame,
    exprs: Sequence[Expr | None],
    values: Sequence[Integer],
    rebound: set[Var] | None = None,
) -> None:
    """Give a value to each size that is a variable without one.

    The variables are added to `rebound`, and those in it get a new value each time.
    """
    for expr, value in zip(exprs, values, strict=False):
        symbol = expr.value if isinstance(expr, Cast) else expr
        if isinstance(symbol, Var) and (symbol not in frame.values or symbol in (rebound or ())):
            frame.bind(symbol, np.asarray(value).astype(numpy_dtype(symbol.dtype))[()])
            if rebound is not None:
                rebound.add(symbol)


def geometry(
    frame: Frame, buffer: Buffer, shape: Sequence[Integer]
) -> tuple[list[Integer], Integer]:
    """A buffer's strides and its first element's offset. A stride with no value is compact."""
    ty, compact = buffer.ty, compact_strides(shape)
    bind_symbols(frame, ty.strides, compact)
    if ty.layout and not _is_row_major(ty.layout):
        raise Unsupported(f"cannot run '{buffer.name}', whose layout is a {ty.layout.type_key}")
    if data_type(ty.dtype).scalable:
        raise Unsupported(f"cannot run '{buffer.name}', which holds scalable vectors")
    # The schedule `cache_index` gives a buffer too few strides, and TVM drops them later.
    is_strided = len(ty.strides) == len(shape)
    strides = [frame.integer(it) for it in ty.strides] if is_strided else compact
    return strides, frame.integer(ty.elem_offset) if ty.elem_offset else 0


def _is_row_major(layout: Layout) -> bool:
    if not isinstance(layout, TileLayout):
        return isinstance(layout, RowMajor | BufferForm)
    expected = 1
    for part in reversed(layout.shard):
        extent, stride = (
            it.value if isinstance(it, IntImm) else 0 for it in (part.extent, part.stride)
        )
        if part.axis != "m" or not extent or (extent > 1 and stride != expected):
            return False
        expected *= extent
    return not (layout.replica or layout.offset)
