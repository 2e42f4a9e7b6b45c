"""Small buffers that each iteration of a loop fills anew, such as an accumulator.

Iterations that share one cannot run at once. So each gets a copy, and the last value of each
element is written back. If an iteration reads what it has not written, the loop runs in order.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from irdsl.dialects.tir.nodes.stmt import For
from irdsl.interpreter.arrays import numpy_dtype
from irdsl.interpreter.memory import UNWRITTEN
from irdsl.ir.dtype import data_type

from .accesses import access_to, write
from .buffers import replicated
from .frame import Frame
from .lanes import along
from .views import Allocation, Memory, Pointer, View

MAX_SCRATCH = 1 << 14


def plan_copies(frame: Frame, loop: For, allocation: Allocation) -> bool:
    """Plan to give a loop's iterations their own copies, and say whether that is worth a try."""
    buffer, planned = allocation.buffer, frame.scratch.setdefault(loop.loop_var, [])
    if frame.launch or buffer is None or buffer in planned or allocation.size > MAX_SCRATCH:
        return False
    if frame.allocations([buffer]) != {allocation}:  # it belongs to a caller
        return False
    planned.append(buffer)
    return True


@contextmanager
def own_copies(frame: Frame, loop: For) -> Iterator[None]:
    """Around the iterations that run at once."""
    assert frame.speculation
    mask, originals = frame.mask, {}
    for buffer in frame.scratch.get(loop.loop_var, ()):
        for allocation in frame.allocations([buffer]):
            originals[allocation] = allocation.memory
            frame.speculation.undo.append(partial(setattr, allocation, "memory", allocation.memory))
            allocation.memory, _ = replicated(frame, buffer, allocation.size)
            allocation.memory.copied_for = loop
    yield
    for allocation, original in originals.items():
        _write_back(frame, loop, allocation, original)
    frame.mask = mask


def _write_back(frame: Frame, loop: For, allocation: Allocation, original: Memory) -> None:
    dtype, itemsize = data_type(allocation.dtype).element, numpy_dtype(allocation.dtype).itemsize
    count = allocation.size // itemsize
    assert allocation.buffer
    view = View(allocation.buffer.name, Pointer(allocation, 0, dtype), dtype, [count], [1])
    indices = [along(np.arange(count), 0, len(frame.shape) + 1)]
    frame.mask = None
    source = access_to(frame, loop, view, indices, is_write=False)
    tags = source.memory.shadow.read(source.offsets, itemsize)
    values = source.memory.elements(view.element)[source.offsets]
    allocation.memory, frame.mask = original, tags != UNWRITTEN
    if frame.mask.any():
        write(frame, access_to(frame, loop, view, indices, True), values, np.maximum(-tags, 0))
