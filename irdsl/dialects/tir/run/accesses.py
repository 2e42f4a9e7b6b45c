"""Loads and stores, with the sanitizer's tests."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.stmt import BufferStore
from irdsl.interpreter import Fault, Unsupported
from irdsl.interpreter.arrays import Array
from irdsl.interpreter.memory import TAG, UNWRITTEN
from irdsl.ir.errors import counted
from irdsl.ir.node import Node

from .buffers import is_shared
from .frame import Frame, Launch
from .lanes import Integer, along, both, flattened, narrowed, padded, with_axes
from .races import Watcher, too_large_to_copy
from .views import Access, Site, View, element_fault

LOG_BUDGET = 1 << 28


def locate(frame: Frame, node: BufferLoad | BufferStore, is_write: bool = False) -> Access:
    indices = [frame.index(it) for it in node.indices]
    return access_to(frame, node, frame.view(node.buffer), indices, is_write)


def access_to(
    frame: Frame, node: Node, view: View, indices: Sequence[Integer], is_write: bool
) -> Access:
    """The places of some elements. Inactive lanes get places too, which are safe to read."""
    depth, whole = len(frame.shape), view
    inside = _within_shape(frame, node, view, indices)
    while whole.source:
        shifts = [0] * (len(whole.corner) - len(inside)) + inside
        moved = [padded(it, depth) + shift for it, shift in zip(whole.corner, shifts, strict=True)]
        whole = whole.source
        inside = _within_shape(frame, node, whole, moved)
    allocation, itemsize = whole.pointer.allocation, whole.element.itemsize
    offsets = element_offset(whole, inside, depth) * whole.components
    offsets = offsets + padded(whole.pointer.offset, depth) // itemsize
    if not whole.is_inside:
        outside = np.asarray(
            (offsets < 0) | (offsets + whole.components > allocation.size // itemsize)
        )
        if both(frame.mask, outside).any():
            message = f"{{}} lies outside the {allocation.size} bytes that are allocated for it"
            lane = frame.site.lane(outside)
            raise element_fault(lane, node, view.name, indices, message, "out-of-bounds")
        offsets = np.where(outside, 0, offsets)
    base = allocation.memory.base
    if type(base) is not int or base:
        offsets = offsets + padded(base, depth) // itemsize
    places = with_axes(offsets, depth)
    if whole.components > 1:
        components = along(np.arange(whole.components), 0, depth + 1)
        places = with_axes(places, depth + 1)[:, None] + components
        places = places.reshape(-1, *places.shape[2:])
    return Access(frame.site, node, view, indices, allocation.memory, places, is_write)


def element_offset(view: View, indices: Sequence[Integer], depth: int) -> Integer:
    """How many elements lie between a buffer's pointer and an index."""
    if len(indices) != len(view.shape):
        axes = counted(len(view.shape), "axis", "axes")
        given = counted(len(indices), "index", "indices")
        raise Fault(f"'{view.name}' has {axes}, but is given {given}", code="out-of-bounds")
    offset = padded(view.elem_offset, depth)
    for index, stride in zip(indices, view.strides, strict=True):
        if type(stride) is not int or stride != 1:
            index = index * padded(stride, depth)
        offset = index if type(offset) is int and not offset else offset + index
    return offset


def _within_shape(
    frame: Frame, node: Node, view: View, indices: Sequence[Integer]
) -> list[Integer]:
    """The indices, with zeros where an inactive lane leaves the shape."""
    inside, outside = list(indices), None
    for axis, (index, size) in enumerate(zip(indices, view.shape, strict=False)):
        # A negative index is a large one when it is taken as unsigned.
        reach = index % (1 << 64) if isinstance(index, int) else index.view(np.uint64).max()
        if isinstance(size, int) and reach < size:
            continue
        leaves = np.asarray((index < 0) | (index >= padded(size, len(frame.shape))))
        inside[axis] = np.where(leaves, 0, index)
        outside = leaves if outside is None else outside | leaves
    if outside is not None and both(frame.mask, outside).any():
        lane = frame.site.lane(outside)
        shape = tuple(lane.pick(padded(it, len(frame.shape))) for it in view.shape)
        message = f"{{}} is out of bounds for the shape {shape}"
        raise element_fault(lane, node, view.name, indices, message, "out-of-bounds")
    return inside


def read(frame: Frame, access: Access) -> Array:
    """The elements. Their taint joins that of the current expression."""
    memory, offsets, dtype = access.memory, access.offsets, access.view.element
    if frame.speculation and not access.is_write:
        _record(frame, access)
    for watcher in frame.watchers and _watchers(frame, access):
        watcher.read(access, frame.undo)
    if not memory.shadow.is_defined:
        tags = memory.shadow.read(offsets, dtype.itemsize)
        if (tags.min() if tags.ndim else tags) <= UNWRITTEN:
            frame.add_taint(_taint(frame, access, np.asarray(tags)))
    return memory.elements(dtype)[offsets]


def _taint(frame: Frame, access: Access, tags: Array) -> Array | None:
    active = np.asarray(True) if frame.mask is None else narrowed(frame.mask, tags.shape)
    taint = np.where(active & (tags < UNWRITTEN), -tags, TAG(0))
    if (unwritten := active & (tags == UNWRITTEN)).any():
        frame.serialize(lambda loop: loop is access.memory.copied_for)
        explain = partial(
            _uninitialised, access.site, access.node, access.view.name, access.indices, tags.shape
        )
        taint = taint + frame.machine.heap.origins.number(access.node, unwritten, explain)
    return taint if taint.any() else None


def _uninitialised(
    site: Site, node: Node, name: str, indices: Sequence[Integer], shape: tuple[int, ...], at: int
) -> Fault:
    message = "{} is used, but nothing has written it"
    return element_fault(site.lane_at(at, shape), node, name, indices, message, "uninitialised")


def write(frame: Frame, access: Access, value: Array, taint: Array | None = None) -> None:
    memory, dtype, machine = access.memory, access.view.element, frame.machine
    if not memory.is_writable:
        raise Unsupported(f"the array for '{access.view.name}' is read-only", code="bad-argument")
    data, offsets, values = memory.elements(dtype), access.offsets, value
    tag = machine.heap.tag(access.node)
    tags = tag if taint is None else np.where(taint, -taint, tag)
    if offsets.ndim:
        varying = [it for it in (value, tags) if not isinstance(it, int)]
        offsets, values, *rest = flattened(frame.mask, len(frame.shape), offsets, *varying)
        tags = rest[0] if rest else tag
    machine.step(offsets.size)
    speculation = frame.speculation
    if speculation and _record(frame, access) and memory.depth <= speculation.depth:
        old_tags = memory.shadow.read(offsets, dtype.itemsize)
        speculation.undo.append(partial(data.__setitem__, offsets, data[offsets]))
        speculation.undo.append(partial(memory.shadow.write, offsets, dtype.itemsize, old_tags))
    tests = [it.write(access, frame.undo) for it in frame.watchers and _watchers(frame, access)]
    data[offsets] = values
    memory.shadow.write(offsets, dtype.itemsize, tags)
    for test in tests:
        if test:
            test()
    if frame.launch:
        _after_threads_wrote(frame, frame.launch, access, value)


def _after_threads_wrote(frame: Frame, launch: Launch, access: Access, value: Array) -> None:
    allocation = access.view.pointer.allocation
    if not allocation.is_private:
        bits = np.dtype(f"u{value.itemsize}")
        lost = access.memory.elements(bits)[access.offsets] != value.view(bits)
        if both(frame.mask, lost).any():
            serialize_repeats(frame, access)
            if any(access.memory.shadow in it.watched for it in launch.guards.values()):
                raise too_large_to_copy(access)
            if frame.machine.check_races:
                raise access.fault(lost, "a race: threads write different values to {}", "race")
    if launch.barriers_are_implied and is_shared(allocation.scope):
        launch.among_threads.barrier()


def serialize_repeats(frame: Frame, access: Access) -> None:
    """Run those loops in order whose iterations all access the same elements."""
    sizes = access.offsets.shape[-len(frame.axes) :]
    repeating = [loop for loop, size in zip(frame.axes, sizes, strict=False) if size == 1]
    frame.serialize(lambda loop: loop in repeating)


def _watchers(frame: Frame, access: Access) -> list[Watcher]:
    launch = frame.launch
    found = [it for it in frame.watchers if access.memory.shadow in it.watched]
    if launch and frame.reducing:  # the threads that reduce together act as one
        return [it for it in found if it not in (launch.among_threads, launch.guards["local"])]
    return found


def _record(frame: Frame, access: Access) -> bool:
    assert frame.speculation
    if frame.speculation.size > LOG_BUDGET:
        frame.shrink(8)
    return frame.speculation.record(access)
