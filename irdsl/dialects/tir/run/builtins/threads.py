"""Barriers, shuffles and reductions among the threads of a kernel."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.prim import Call, CommReducer
from irdsl.interpreter import Unsupported
from irdsl.interpreter.arrays import Array
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import StringImm, Var

from ..accesses import locate, write
from ..frame import KERNEL_DEPTH, THREAD_AXES, Frame, Launch, joined, require_lanes
from ..lanes import Integer, Ranking, both, padded, with_axes

WARP_SIZE = 32
_THREAD_AXES = tuple(THREAD_AXES.values())
# A shuffle's source, from a thread's place in its group, the operand and the group's width.
Source = Callable[[Array, Integer, Integer], Array]


def _launch(frame: Frame, call: Call) -> Launch:
    if frame.launch is None:
        raise Unsupported("this intrinsic needs threads, but is in no kernel", call)
    return frame.launch


def barrier(frame: Frame, call: Call) -> None:
    if frame.launch is None:
        return
    frame.serialize()
    scope = call.args[0].value if call.args and isinstance(call.args[0], StringImm) else "shared"
    if scope == "global":
        raise Unsupported("cannot run a barrier among all blocks", call)
    if scope != "warp" and frame.mask is not None and frame.machine.check_races:
        missing = ~frame.mask & ~padded(frame.jumps.get("return", np.asarray(False)), KERNEL_DEPTH)
        if (torn := frame.mask & missing.any(axis=_THREAD_AXES, keepdims=True)).any():
            frame.fault_if(
                torn, "only some threads of a block reach this barrier", "divergent-barrier"
            )
    warp_barrier(frame, call)


def warp_barrier(frame: Frame, call: Call) -> None:
    """It is taken to order all threads of the block, so it may hide a race between warps."""
    frame.serialize()
    if frame.launch:
        frame.launch.among_threads.barrier()


def _thread_numbers(frame: Frame) -> Array:
    """Each thread's number in its block. Warps are made of consecutive ones."""
    return Ranking.in_order(frame.shape, range(1, KERNEL_DEPTH)).of(frame.shape)


def _from_threads(frame: Frame, value: Array, sources: Array) -> Array:
    """Each thread's copy of the value of another thread of its block."""
    depth = len(frame.shape)
    shape = np.broadcast_shapes(value.shape, sources.shape)
    axis = len(shape) - depth + 1
    merged = (*shape[:axis], -1, *shape[axis + len(_THREAD_AXES) :])
    values, indices = (np.broadcast_to(it, shape).reshape(merged) for it in (value, sources))
    return np.take_along_axis(values, indices, axis).reshape(shape)


def active_mask(frame: Frame, call: Call) -> Array:
    _launch(frame, call)
    numbers = _thread_numbers(frame)
    warps, bits = numbers // WARP_SIZE, np.uint32(1) << (numbers % WARP_SIZE).astype(np.uint32)
    bits = bits if frame.mask is None else np.where(frame.mask, bits, np.uint32(0))
    rows = bits.reshape(len(bits), numbers.size, *bits.shape[KERNEL_DEPTH:])
    masks = np.bitwise_or.reduceat(rows, np.arange(0, numbers.size, WARP_SIZE), axis=1)
    return np.asarray(masks[:, warps.ravel()]).reshape(bits.shape)


def shuffle(frame: Frame, call: Call) -> Array:
    return _shuffle(frame, call, lambda place, lane, width: np.asarray(lane % width))


def shuffle_up(frame: Frame, call: Call) -> Array:
    return _shuffle(frame, call, lambda place, by, width: np.where(place >= by, place - by, place))


def shuffle_down(frame: Frame, call: Call) -> Array:
    return _shuffle(frame, call, lambda place, by, width: _within(place + by, width, place))


def shuffle_xor(frame: Frame, call: Call) -> Array:
    return _shuffle(frame, call, lambda place, bits, width: _within(place ^ bits, width, place))


def _within(source: Array, width: Integer, place: Array) -> Array:
    return np.where(source < width, source, place)


def _shuffle(frame: Frame, call: Call, source: Source) -> Array:
    """The operands are a mask, a value, a lane and a width, or only the middle two."""
    _launch(frame, call)
    operands = call.args[1:4] if len(call.args) > 2 else call.args
    (value, taint), operand = frame.tracked(operands[0]), frame.integer(operands[1])
    width = frame.integer(operands[2]) if operands[2:] else WARP_SIZE
    frame.fault_if(np.asarray(width < 1), "a shuffle's width is not positive", "bad-shuffle")
    numbers = _thread_numbers(frame)
    place = numbers % width
    sources = numbers - place + source(place, operand, width)
    is_absent = (sources < 0) | (sources >= numbers.size)
    sources = np.where(is_absent, numbers, sources)
    if frame.mask is not None:
        is_absent = is_absent | ~_from_threads(frame, frame.mask, sources)
    frame.taint_if(is_absent, "a shuffle reads from a thread that does not take part", call)
    frame.add_taint(None if taint is None else _from_threads(frame, taint, sources))
    return _from_threads(frame, value, sources)


def all_reduce(frame: Frame, call: Call) -> None:
    """Its operands are a count, so many values, a condition, so many targets, and the threads."""
    launch, reducer, count = _launch(frame, call), frame.reducer, frame.uniform(call.args[0])
    sources, targets = call.args[1 : count + 1], call.args[count + 2 : 2 * count + 2]
    loads = [it for it in targets if isinstance(it, BufferLoad)]
    if not (reducer and len(reducer.result) == len(loads) == count):
        raise Unsupported(
            "T.tvm_thread_allreduce needs a reducer, and a target for each value", call
        )
    threads = [it for it in call.args[2 * count + 2 :] if isinstance(it, Var)]
    axes = sorted({frame.threads.get(it, 0) for it in threads})
    if 0 in axes or any(data_type(it.dtype).lanes > 1 for it in loads):
        raise Unsupported("cannot reduce vectors, or over anything but threadIdx", call)
    require_lanes(1, *sources)
    takes_part = both(frame.mask, frame.scalar(call.args[count + 1]).astype(bool))
    values, taint = [], None
    with frame.changed(mask=with_axes(takes_part, len(frame.shape))):
        for source, identity in zip(sources, reducer.identity_element, strict=True):
            value = neutral = frame.evaluate(identity)
            if takes_part.any():
                value, own = frame.tracked(source)
                taint = joined(taint, None if own is None else np.where(takes_part, own, 0))
            values.append(np.broadcast_to(np.where(takes_part, value, neutral), frame.shape))
    with frame.changed(mask=None, reducing=tuple(axes)):
        for axis in axes:
            values = _reduced(frame, reducer, values, axis)
    if taint is not None:
        taint = with_axes(taint, len(frame.shape)).max(axis=tuple(axes), keepdims=True)
    with frame.changed(reducing=tuple(axes)):
        for load, value in zip(loads, values, strict=True):
            write(frame, locate(frame, load, is_write=True), value, taint)
    launch.among_threads.barrier()


def _reduced(frame: Frame, reducer: CommReducer, values: list[Array], axis: int) -> list[Array]:
    """Combine neighbours along an axis, until one value is left."""
    while (count := values[0].shape[axis]) > 1:
        frame.machine.step(values[0].size)
        pairs = np.arange(0, count - 1, 2)
        for left, right, value in zip(reducer.lhs, reducer.rhs, values, strict=True):
            frame.bind(left, value.take(pairs, axis))
            frame.bind(right, value.take(pairs + 1, axis))
        shape = values[0].take(pairs, axis).shape
        combined = [np.broadcast_to(frame.evaluate(it), shape) for it in reducer.result]
        odd = [it.take(range(2 * len(pairs), count), axis) for it in values]
        values = [np.concatenate(it, axis) for it in zip(combined, odd, strict=True)]
    return values
