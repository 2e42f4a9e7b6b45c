"""Tensor cores. A fragment is a matrix that a warp holds, and is stored here row by row."""

from __future__ import annotations

import numpy as np

from irdsl.dialects.tir.nodes.prim import Call
from irdsl.interpreter import Unsupported
from irdsl.interpreter.arrays import Array, converted, is_integer
from irdsl.ir.expr import Expr

from ..accesses import access_to, read, serialize_repeats, write
from ..buffers import view_of
from ..frame import THREAD_AXES, Frame, joined, require_lanes
from ..lanes import Integer, along
from ..views import Access, Pointer

# The two of (m, n, k) that are the rows and the columns of a fragment in each scope.
_DIMENSIONS = {"wmma.matrix_a": (0, 2), "wmma.matrix_b": (2, 1), "wmma.accumulator": (0, 1)}


def _fragments(frame: Frame, data: Expr) -> Pointer:
    pointer = frame.pointer(data)
    if pointer.allocation.scope not in _DIMENSIONS:
        raise Unsupported("a fragment must lie in a buffer that is allocated with a wmma scope")
    return pointer


def _shape(frame: Frame, call: Call) -> tuple[int, int]:
    """It is known from the calls that fill the fragment, as the call that multiplies has none."""
    allocation = _fragments(frame, call.args[0]).allocation
    sizes = [frame.uniform(it) for it in call.args[1:4]]
    rows, columns = (sizes[it] for it in _DIMENSIONS[allocation.scope])
    allocation.fragment = rows, columns
    return rows, columns


def _matrix(
    frame: Frame,
    call: Call,
    pointer: Pointer,
    shape: tuple[int, int],
    strides: list[Integer],
    start: Integer,
    is_write: bool,
) -> Access:
    """A matrix's elements, as the components of one vector."""
    warps = frame.width // frame.shape[THREAD_AXES["threadIdx.x"]] if frame.launch else frame.width
    frame.make_room(warps * shape[0] * shape[1])
    buffer = pointer.allocation.buffer
    name = f"a tile of {buffer.name}" if buffer else "a tile"
    view = view_of(frame, name, pointer, pointer.dtype, shape, strides, start)
    indices = np.divmod(along(np.arange(shape[0] * shape[1]), 0, len(frame.shape) + 1), shape[1])
    return access_to(frame, call, view, indices, is_write)


def _fragment(frame: Frame, call: Call, data: Expr, index: Expr, is_write: bool) -> Access:
    pointer = _fragments(frame, data)
    shape = pointer.allocation.fragment
    if shape is None:
        raise frame.fault("a fragment is used, but nothing has written it", "uninitialised", call)
    start = frame.integer(index) * shape[0] * shape[1]
    return _matrix(frame, call, pointer, shape, [shape[1], 1], start, is_write)


def _in_memory(frame: Frame, call: Call, is_write: bool) -> Access:
    shape = _shape(frame, call)
    strides: list[Integer] = [frame.integer(call.args[6]), 1]
    if isinstance(layout := frame.operand(call.args[7]), str) and layout == "col_major":
        strides.reverse()
    return _matrix(frame, call, frame.pointer(call.args[5]), shape, strides, 0, is_write)


def fill(frame: Frame, call: Call) -> None:
    require_lanes(1, call.args[5])
    _shape(frame, call)
    target = _fragment(frame, call, call.args[0], call.args[4], is_write=True)
    value, taint = frame.tracked(call.args[5])
    write(frame, target, converted(value, target.view.dtype), taint)


def load(frame: Frame, call: Call) -> None:
    value = read(frame, _in_memory(frame, call, is_write=False))
    target = _fragment(frame, call, call.args[0], call.args[4], is_write=True)
    write(frame, target, converted(value, target.view.dtype), frame.taint)


def store(frame: Frame, call: Call) -> None:
    target = _in_memory(frame, call, is_write=True)
    value = read(frame, _fragment(frame, call, call.args[0], call.args[4], is_write=False))
    write(frame, target, converted(value, target.view.dtype), frame.taint)


def multiply(frame: Frame, call: Call) -> None:
    """`d = a @ b + c`."""
    accesses = [
        _fragment(frame, call, call.args[n], call.args[n + 1], is_write=False) for n in (2, 4, 6)
    ]
    serialize_repeats(frame, accesses[2])
    (a, a_taint), (b, b_taint), (c, taint) = (_read_matrix(frame, it) for it in accesses)
    if a.shape[-1] != b.shape[-2] or c.shape[-2:] != (a.shape[-2], b.shape[-1]):
        raise Unsupported("the shapes of the fragments do not fit", call)
    _fragments(frame, call.args[0]).allocation.fragment = c.shape[-2], c.shape[-1]
    target = _fragment(frame, call, call.args[0], call.args[1], is_write=True)
    for factor, axis in (a_taint, -1), (b_taint, -2):
        taint = joined(taint, None if factor is None else factor.max(axis, keepdims=True))
    product = a @ b + c
    taint = None if taint is None else _as_vector(np.broadcast_to(taint, product.shape))
    write(frame, target, converted(_as_vector(product), target.view.dtype), taint)


def _read_matrix(frame: Frame, access: Access) -> tuple[Array, Array | None]:
    """A fragment and its taint, with the rows and columns as the last axes."""
    with frame.changed(taint=None):
        value, taint = read(frame, access), frame.taint
    shape = (*value.shape[1:], *map(int, access.view.shape))
    wide = converted(value, "int64" if is_integer(value) else "float32")
    matrix = np.ascontiguousarray(np.moveaxis(wide, 0, -1)).reshape(shape)
    return matrix, None if taint is None else np.moveaxis(taint, 0, -1).reshape(shape)


def _as_vector(matrix: Array) -> Array:
    return np.moveaxis(matrix.reshape(*matrix.shape[:-2], -1), -1, 0)
