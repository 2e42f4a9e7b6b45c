"""Calls of a PrimFunc from outside TIR, and scalar expressions outside any function."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.interpreter import FUNCTIONS, SCALARS, Machine, Unsupported
from irdsl.interpreter.arrays import Array, numpy_dtype
from irdsl.interpreter.memory import Heap, byte_offset, is_dense, owner
from irdsl.ir.dtype import data_type, integer_range
from irdsl.ir.errors import counted
from irdsl.ir.expr import IntImm, PrimExpr, Variable

from .buffers import bind_symbols, geometry
from .frame import Frame
from .lanes import with_axes
from .uses import Uses
from .views import Allocation, Memory, Pointer, View, compact_strides, span

PACKED_CONVENTION = 1


@FUNCTIONS.register(PrimFunc)
def _run(machine: Machine, function: PrimFunc, args: Sequence[object]) -> object:
    frame, params = Frame(machine, function), function.params
    convention = function.attrs.get("calling_conv")
    if getattr(convention, "value", convention) == PACKED_CONVENTION:
        raise Unsupported("cannot run a function after MakePackedAPI", code="no-meaning")
    if len(args) != len(params):
        names = ", ".join(it.name for it in params)
        raise _unfit(
            f"the function takes {counted(len(params), 'argument')} ({names}), not {len(args)}"
        )
    arrays: dict[Buffer, Array] = {}
    for param, arg in zip(params, args, strict=True):
        if isinstance(param, Buffer):
            arrays[param] = _array(param, arg)
        else:
            frame.bind(param, _plain_argument(machine.heap, param, arg))
    for buffer, array in arrays.items():
        bind_symbols(frame, buffer.shape, array.shape)
    write_backs = [_bind_array(frame, buffer, array) for buffer, array in arrays.items()]
    frame.execute(function.body)
    for write_back in filter(None, write_backs):
        write_back()
    if not isinstance(frame.result, np.generic | np.ndarray):
        return None
    if frame.result.size > 1:
        raise Unsupported("cannot return a vector, or a value for each thread")
    return frame.result.item()


@SCALARS.register(PrimExpr)
def _evaluate(machine: Machine, expr: PrimExpr, values: Mapping[Variable, object]) -> object:
    if isinstance(expr, IntImm) and expr.dtype != "bool":
        return expr.value
    frame = Frame(machine, expr)
    given = {it: values[it] for it in Uses(expr).counts if it in values}
    frame.shape = np.broadcast_shapes(
        *(it.shape for it in given.values() if isinstance(it, np.ndarray))
    )
    frame.axes = (None,) * len(frame.shape)
    for variable, value in given.items():
        if isinstance(value, np.ndarray) and value.ndim:
            value = with_axes(value, len(frame.shape)).astype(numpy_dtype(variable.dtype or "void"))
        else:
            value = _plain_argument(machine.heap, variable, value)
        frame.bind(variable, value)
    with np.errstate(all="ignore"):
        result = frame.operand(expr)
    return (
        result.item() if isinstance(result, np.generic | np.ndarray) and not result.ndim else result
    )


def _unfit(message: str) -> Unsupported:
    return Unsupported(message, code="bad-argument")


def _plain_argument(heap: Heap, param: Variable, arg: object) -> object:
    """The value of a parameter that is no buffer."""
    dtype = param.dtype or "handle"
    if dtype != "handle":
        return scalar(arg, dtype, f"'{param.name}'")
    if not isinstance(arg, np.ndarray):
        return arg
    if not _is_usable_in_place(arg):
        raise _unfit(f"the pointer '{param.name}' needs a contiguous array")
    return _pointer(heap, arg, arg.dtype.name)


def scalar(value: object, dtype: str, role: str) -> Array:
    """A number from Python, in a dtype that can hold it."""
    found, element = data_type(dtype), numpy_dtype(dtype)
    if not isinstance(value, int | float | np.generic | np.ndarray):
        raise _unfit(f"{role} must be a number, not a {type(value).__name__}")
    array = np.asarray(value)
    if array.shape != (() if found.is_scalar else (found.lanes,)) or array.dtype.kind in "USc":
        raise _unfit(f"{role} must have the dtype {dtype}, not be {array.dtype}{list(array.shape)}")
    if not found.is_float:
        for number in array.ravel().tolist():
            if not (isinstance(number, int) and number in integer_range(found.element)):
                raise _unfit(f"{role} must fit in {dtype}, which {number} does not")
    converted: Array = array.astype(element)[()]
    return converted


def _array(buffer: Buffer, arg: object) -> Array:
    if isinstance(arg, np.generic):
        arg = np.asarray(arg)
    if not isinstance(arg, np.ndarray):
        raise _unfit(f"'{buffer.name}' must be a NumPy array, not a {type(arg).__name__}")
    dtype = data_type(buffer.dtype)
    if arg.dtype != numpy_dtype(buffer.dtype):
        raise _unfit(f"'{buffer.name}' must have the dtype {dtype.element}, not {arg.dtype}")
    if arg.ndim != len(buffer.shape) + (dtype.lanes > 1):
        axes = counted(len(buffer.shape) + (dtype.lanes > 1), "axis", "axes")
        raise _unfit(f"'{buffer.name}' must have {axes}, but has the shape {arg.shape}")
    return np.asarray(arg)


def _bind_array(frame: Frame, buffer: Buffer, array: Array) -> Callable[[], None] | None:
    """An array that does not lie as its buffer says is copied. The result copies it back."""
    heap, lanes = frame.machine.heap, data_type(buffer.dtype).lanes
    shape = [frame.uniform(it) for it in buffer.shape]
    if array.shape != (wanted := (*shape, *[lanes] * (lanes > 1))):
        raise _unfit(f"'{buffer.name}' must have the shape {wanted}, not {array.shape}")
    bind_symbols(frame, [buffer.ty.elem_offset], [0])
    strides, start = geometry(frame, buffer, shape)
    storage, write_back = array, None
    if start or strides != compact_strides(shape) or not _is_usable_in_place(array):
        if min([start, *strides]) < 0:
            raise Unsupported(f"cannot run '{buffer.name}', which has a negative stride or offset")
        storage = heap.empty([int(start + span(shape, strides)) * lanes], buffer.dtype)
        steps = [int(it) * lanes * array.itemsize for it in strides]
        steps += [array.itemsize] * (lanes > 1)
        offset = int(start) * lanes * array.itemsize if array.size else 0
        copy: Array = np.ndarray(array.shape, array.dtype, storage, offset, steps)
        _copy(heap, array, copy)
        storage.flags.writeable = array.flags.writeable
        write_back = partial(_copy, heap, copy, array) if array.flags.writeable else None
    pointer = _pointer(heap, storage, buffer.dtype)
    frame.bind(buffer, View(buffer.name, pointer, buffer.dtype, shape, strides, start))
    return write_back


def _is_usable_in_place(array: Array) -> bool:
    is_aligned = byte_offset(array) % array.itemsize == 0
    return array.flags.c_contiguous and is_dense(owner(array)) and is_aligned


def _pointer(heap: Heap, array: Array, dtype: str) -> Pointer:
    return Pointer(Allocation(Memory(heap, array), array.nbytes, dtype), 0, dtype)


def _copy(heap: Heap, source: Array, target: Array) -> None:
    target[...] = source
    heap.set_tags(target, heap.tags(source))
