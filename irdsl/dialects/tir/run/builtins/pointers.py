"""Intrinsics that make pointers, or follow them."""

from __future__ import annotations

import numpy as np

from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.prim import Call
from irdsl.interpreter import Unsupported
from irdsl.interpreter.arrays import Array, converted, numpy_dtype
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr

from ..accesses import access_to, element_offset, read, write
from ..buffers import view_of
from ..frame import Frame
from ..lanes import Integer, flattened, padded
from ..views import Allocation, Memory, Pointer, View, compact_strides


def _element(frame: Frame, expr: Expr) -> tuple[View, Integer]:
    """The buffer of a load, and the element's offset from that buffer's pointer."""
    if not isinstance(expr, BufferLoad):
        raise Unsupported("cannot take the address of anything but a buffer's element", expr)
    view, depth = frame.view(expr.buffer), len(frame.shape)
    indices = [frame.index(it) for it in expr.indices]
    firsts = [it if isinstance(it, int) or it.ndim <= depth else it[0] for it in indices]
    return view, element_offset(view, [it if np.ndim(it) else int(it) for it in firsts], depth)


def address_of(frame: Frame, call: Call) -> Pointer:
    view, offset = _element(frame, call.args[0])
    start = padded(view.pointer.offset, len(frame.shape))
    return Pointer(view.pointer.allocation, start + offset * view.itemsize, view.dtype)


def buffer_offset(frame: Frame, call: Call) -> Array:
    return converted(np.asarray(_element(frame, call.args[0])[1]), call.dtype)


def access_ptr(frame: Frame, call: Call) -> Pointer:
    dtype, pointer = call.args[0].dtype or "void", frame.pointer(call.args[1])
    size = numpy_dtype(dtype).itemsize * data_type(dtype).lanes
    return Pointer(pointer.allocation, pointer.offset + frame.integer(call.args[2]) * size, dtype)


def add_bytes(frame: Frame, call: Call) -> Pointer:
    pointer = frame.pointer(call.args[0])
    return pointer._replace(offset=pointer.offset + frame.integer(call.args[1]))


def is_null(frame: Frame, call: Call) -> Array:
    return np.asarray(frame.operand(call.args[0]) is None)


def allocate_workspace(frame: Frame, call: Call) -> Pointer:
    frame.serialize()
    if frame.launch:
        raise Unsupported("cannot allocate a workspace in a kernel", call)
    heap, size = frame.machine.heap, frame.uniform(call.args[2])
    return Pointer(Allocation(Memory(heap, heap.empty([size], "uint8")), size, "uint8"), 0, "uint8")


def make_shape(frame: Frame, call: Call) -> list[Integer]:
    return [frame.integer(it) for it in call.args]


def make_array(frame: Frame, call: Call) -> View:
    data, shape, strides, _, example, offset = call.args
    sizes, steps, pointer = frame.operand(shape), frame.operand(strides), frame.pointer(data)
    if not isinstance(sizes, list):
        raise Unsupported("a tensor's shape must come from T.tvm_stack_make_shape", call)
    steps = steps if isinstance(steps, list) else compact_strides(sizes)
    # TVM prints a zero of the dtype, and an int32 one without its dtype.
    dtype = example.dtype or pointer.dtype
    return view_of(frame, "a tensor", pointer, dtype, sizes, steps, frame.integer(offset))


def atomic_add(frame: Frame, call: Call) -> Array:
    """The threads take turns by their ids. Each gets the value from before its turn."""
    frame.serialize()
    pointer, (value, taint) = frame.pointer(call.args[0]), frame.tracked(call.args[1])
    view = view_of(frame, "the target of an atomic", pointer, call.args[1].dtype or "void", [], [])
    with frame.changed(watchers=(), launch=None):  # atomics do not race
        access = access_to(frame, call, view, [], is_write=True)
        frame.add_taint(taint)
        shape = np.broadcast_shapes(access.offsets.shape, frame.shape)
        old = np.array(np.broadcast_to(read(frame, access), shape))
        write(frame, access, old, frame.taint)
    turns = np.arange(old.size).reshape(shape)
    data = access.memory.elements(view.element)
    frame.machine.step(old.size * 64)
    for turn, offset, term in zip(
        *flattened(frame.mask, len(frame.shape), turns, access.offsets, value), strict=True
    ):
        old.flat[turn] = data[offset]
        data[offset] += term
    return old
