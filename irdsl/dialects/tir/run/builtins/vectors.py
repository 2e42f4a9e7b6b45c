"""Intrinsics on the components of vectors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import Call
from irdsl.interpreter import Unsupported
from irdsl.interpreter.arrays import Array, numpy_dtype
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, IntImm

from ..accesses import access_to, read, write
from ..frame import Frame, require_lanes
from ..lanes import along, both, with_axes
from ..views import Access
from .numbers import require_numbers


def _lanes(expr: Expr) -> int:
    dtype = data_type(expr.dtype or "void")
    if dtype.scalable:
        raise Unsupported(
            "cannot run scalable vectors, since T.vscale depends on the processor", expr
        )
    return dtype.lanes


def rearranged(frame: Frame, vectors: Sequence[Expr], picks: Sequence[int]) -> Array:
    """Some of the components of the vectors, which are numbered through."""
    require_numbers(vectors)
    values, taints, depth = [], [], len(frame.shape)
    for vector in vectors:
        value, taint = frame.tracked(vector)
        value = with_axes(value, depth + 1)
        values += list(value)
        taint = with_axes(np.zeros((), np.int32) if taint is None else taint, depth + 1)
        taints += list(np.broadcast_to(taint, (len(value), *taint.shape[1:])))
    if not all(0 <= it < len(values) for it in picks):
        raise frame.fault(f"a vector of {len(values)} has no such component", "out-of-bounds")
    value, taint = (
        np.stack(np.broadcast_arrays(*[parts[it] for it in picks]))
        if picks[1:]
        else parts[picks[0]]
        for parts in (values, taints)
    )
    frame.add_taint(taint if taint.any() else None)
    return value


def low(frame: Frame, call: Call) -> Array:
    return rearranged(frame, call.args, range(_lanes(call)))


def high(frame: Frame, call: Call) -> Array:
    return rearranged(frame, call.args, range(_lanes(call.args[0]))[-_lanes(call) :])


def active_mask(frame: Frame, call: Call) -> Array:
    base, limit = (frame.integer(it) for it in call.args)
    return base + along(np.arange(_lanes(call)), 0, len(frame.shape) + 1) < limit


def dot_product(frame: Frame, call: Call) -> Array:
    """That of four bytes, which come as a vector or packed into a word."""
    require_numbers(call.args)
    require_lanes(4, *call.args[:2])
    require_lanes(1, *call.args[2:])
    a, b, total = (frame.tracked(it) for it in (*call.args, IntImm("int32", 0))[:3])
    depth, factors = len(frame.shape), []
    for value, _ in a, b:
        if value.itemsize == 4:
            value = value >> along(np.arange(0, 32, 8), 0, depth + 1)
            value = value.astype(np.uint8 if call.dtype == "uint32" else np.int8)
        factors.append(value.astype(np.int64))
    for _, taint in a, b, total:
        frame.add_taint(None if taint is None else with_axes(taint, depth + 1).max(axis=0))
    result = (factors[0] * factors[1]).sum(axis=0) + total[0]
    return np.asarray(result).astype(numpy_dtype(call.dtype))


def _masked_access(
    frame: Frame, call: Call, value: Expr, indices: Sequence[Expr], is_write: bool
) -> Access | None:
    """It narrows the frame's mask to the selected components of the `value` that is moved."""
    buffer, mask = call.args[0], frame.number(call.args[-1])
    if not isinstance(buffer, Buffer):
        raise Unsupported("a masked access needs a buffer", call)
    require_lanes(_lanes(buffer) * max(map(_lanes, indices), default=1), value, call.args[-1])
    mask = both(frame.mask, mask.astype(bool, copy=False))
    places = [frame.index(it) for it in indices]
    if not mask.any():
        return None
    frame.mask = with_axes(mask, len(frame.shape)) if mask.ndim else None
    return access_to(frame, call, frame.view(buffer), places, is_write)


def masked_load(frame: Frame, call: Call) -> Array:
    zeros = np.zeros(
        (_lanes(call),) * (_lanes(call) > 1) + (1,) * len(frame.shape), numpy_dtype(call.dtype)
    )
    with frame.changed(mask=frame.mask):
        access = _masked_access(frame, call, call, call.args[1:-1], is_write=False)
        selected = True if frame.mask is None else frame.mask
        return np.where(selected, read(frame, access), zeros) if access else zeros


def masked_store(frame: Frame, call: Call) -> None:
    value, taint = frame.tracked(call.args[1])
    with frame.changed(mask=frame.mask):
        if access := _masked_access(frame, call, call.args[1], call.args[2:-1], is_write=True):
            write(frame, access, value, taint)
