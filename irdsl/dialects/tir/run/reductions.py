"""Stores such as `C[i] = C[i] + x`, which many lanes make to one element.

The lanes' operands are combined in the order of the loops, so floats round as they would there.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from math import prod

import numpy as np

from irdsl.dialects.tir.arith.simplify import same
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.stmt import Bind, BufferStore, SeqStmt
from irdsl.interpreter.arrays import Array, DType
from irdsl.ir.dtype import integer_range
from irdsl.ir.expr import PrimExpr
from irdsl.ir.node import Node

from .accesses import locate, read, write
from .frame import Frame, joined
from .lanes import are_distinct, flattened, with_axes
from .uses import Uses
from .views import Access

_COMBINERS: dict[type[Node], np.ufunc] = {
    prim.Add: np.add,
    prim.Sub: np.subtract,
    prim.Mul: np.multiply,
    prim.Min: np.minimum,
    prim.Max: np.maximum,
    prim.And: np.logical_and,
    prim.Or: np.logical_or,
    prim.BitwiseAnd: np.bitwise_and,
    prim.BitwiseOr: np.bitwise_or,
    prim.BitwiseXor: np.bitwise_xor,
}


def accumulate(frame: Frame, store: BufferStore) -> bool:
    """Do a store as a reduction, and say whether it is one that can be done so."""
    operand = _operand(store)
    if operand is None:
        return False
    access, depth = locate(frame, store, is_write=True), len(frame.shape)
    offsets, combine = access.offsets, _COMBINERS[type(store.value)]
    if not _combines(combine, access.view.element):
        return False
    ordered = [a for a, loop in enumerate(frame.axes) if loop or a in frame.reducing]
    axes = tuple(a - depth for a in ordered if offsets.shape[a - depth] == 1)
    if any(loop and loop.kind == "vectorized" for loop in (frame.axes[a] for a in axes)):
        return False
    collide = len(axes) < len(ordered) and not are_distinct(
        flattened(frame.mask, offsets.ndim, offsets)[0]
    )
    if collide and frame.launch:  # threads that do the same work must not count twice
        return False
    with frame.changed(taint=None):
        old, old_taint = read(frame, access), frame.taint
    value, taint = frame.tracked(operand)
    # TVM's minimum and maximum forget a NaN, and NumPy's keep it.
    if combine in (np.minimum, np.maximum) and ((value != value).any() or (old != old).any()):
        return False
    if collide:
        return taint is None and old_taint is None and _scatter(frame, access, combine, old, value)
    if axes and frame.mask is not None:
        value = np.where(frame.mask, value, _identity(combine, value.dtype))
        taint = None if taint is None else np.where(frame.mask, taint, 0)
    if axes and taint is not None:
        taint = with_axes(taint, depth).max(axis=axes, keepdims=True)
    new = _fold(frame, combine, old, value, axes) if axes else combine(old, value)
    write(frame, access, new, joined(taint, old_taint))
    return True


def separate_updates(frame: Frame, body: Node) -> Sequence[BufferStore]:
    """The stores of a body that only reduces, or none.

    TVM writes a reduction of a tuple, such as a sum and a sum of squares, as bindings that are then
    stored. Where no part reads another, each is a reduction of its own.
    """
    if isinstance(body, BufferStore):
        return [body]
    if body not in frame.updates:
        frame.updates[body] = _inlined(body.seq) if isinstance(body, SeqStmt) else []
    stores = frame.updates[body]
    for store in stores:
        others = [used for it in stores if it is not store for used in frame.uses(it).counts]
        target = frame.view(store.buffer).pointer.allocation.memory.shadow
        if any(it.memory.shadow is target for it in frame.allocations(others)):
            return []
    return stores


def _inlined(statements: Sequence[Node]) -> list[BufferStore]:
    count, stores = len(statements) // 2, []
    for bind, store in zip_longest(statements[:count], statements[count:]):
        if not (
            isinstance(bind, Bind) and isinstance(store, BufferStore) and store.value is bind.var
        ):
            return []
        stores.append(store.replace(value=bind.value))
    bound = {it.var for it in statements if isinstance(it, Bind)}
    are_updates = all(_operand(it) and bound.isdisjoint(Uses(it).counts) for it in stores)
    return stores if are_updates else []


def _operand(store: BufferStore) -> PrimExpr | None:
    """What a store combines its element with."""
    value = store.value
    if type(value) not in _COMBINERS:
        return None
    assert isinstance(value, prim.BinaryOp)
    pairs = [(value.a, value.b), (value.b, value.a)][: 1 if isinstance(value, prim.Sub) else 2]
    for load, other in pairs:
        if not (isinstance(load, BufferLoad) and load.buffer is store.buffer):
            continue
        if all(map(same, load.indices, store.indices)):
            return other
    return None


def _combines(combine: np.ufunc, dtype: DType) -> bool:
    """Whether NumPy's function does for a dtype what the operator does."""
    if dtype.isbuiltin != 1:
        return combine in (np.add, np.subtract, np.multiply)
    return dtype.kind != "b" or combine not in (np.add, np.subtract)


def _identity(combine: np.ufunc, dtype: DType) -> Array:
    if combine not in (np.minimum, np.maximum):
        return np.array(-0.0 if combine is np.add else combine.identity or 0).astype(dtype)
    if dtype.kind == "f":
        return np.array(np.inf if combine is np.minimum else -np.inf, dtype)
    return np.array(integer_range(dtype.name)[-1 if combine is np.minimum else 0], dtype)


def _fold(
    frame: Frame, combine: np.ufunc, old: Array, value: Array, axes: tuple[int, ...]
) -> Array:
    """Combine the old elements with the values along some axes, one after the other."""
    shape = list(np.broadcast_shapes(old.shape, value.shape))
    for axis in axes:
        shape[axis] = frame.shape[axis]
    frame.machine.step(prod(shape))
    last = range(-len(axes), 0)
    terms = np.moveaxis(np.broadcast_to(value, shape), axes, last)
    for axis in axes:
        shape[axis] = 1
    total = np.array(np.broadcast_to(old, shape)).reshape(terms.shape[: -len(axes)])
    # Both ways keep the order, which `reduce` does not. The first suits many short rows.
    if total.size >= 256 and (terms.size < 64 * total.size or axes != tuple(last)):
        for index in np.ndindex(terms.shape[-len(axes) :]):
            combine(total, terms[(..., *index)], out=total)
        return total.reshape(shape)
    rows = np.array(terms, order="C").reshape(total.size, -1)
    rows[:, 0] = combine(total.ravel(), rows[:, 0])
    return combine.accumulate(rows, axis=1, dtype=rows.dtype, out=rows)[:, -1].reshape(shape)


def _scatter(frame: Frame, access: Access, combine: np.ufunc, old: Array, value: Array) -> bool:
    """Reduce into elements that the lanes share in no regular way, as in a histogram."""
    write(frame, access, old)
    every = np.broadcast_to(access.offsets, np.broadcast_shapes(access.offsets.shape, frame.shape))
    offsets, values = flattened(frame.mask, len(frame.shape), every, value)
    frame.machine.step(offsets.size)
    combine.at(access.memory.elements(access.view.element), offsets, values)
    return True
