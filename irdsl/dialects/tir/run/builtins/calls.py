"""Calls of other functions, and jumps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import Call
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.interpreter import Fault, Unsupported
from irdsl.interpreter.arrays import Array, converted, numpy_dtype
from irdsl.ir.expr import BaseFunc, Expr, Op, StringImm, Variable
from irdsl.ir.module import IRModule

from ..buffers import bind_symbols, declare
from ..frame import Frame
from ..functions import scalar
from ..lanes import padded
from ..views import Pointer, View

# The functions of C's library and of LLVM that are intrinsics of TIR under the same name.
MATHEMATICS = frozenset(
    """acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf exp exp10 exp2 fabs floor
    fma fmod hypot log log10 log1p log2 nearbyint nextafter pow rsqrt sin sinh sqrt tan tanh
    trunc""".split()  # noqa: SIM905
)


def call_function(frame: Frame, call: Call, function: BaseFunc, args: Sequence[Expr]) -> object:
    """Run a function of the module in the caller's lanes."""
    if not isinstance(function, PrimFunc) or len(args) != len(function.params):
        raise Unsupported("the callee is not a PrimFunc with these parameters", call)
    operands, mask = [frame.tracked(it) for it in args], frame.mask
    caller = frame.statement
    with (
        frame.machine.entering(function, caller),
        frame.changed(values={}, taints={}, jumps={}, result=None, loop=None, taint=None),
        frame.changed(function=function, call_depth=len(frame.shape), statement=caller),
    ):
        for param, (value, taint) in zip(function.params, operands, strict=True):
            if not isinstance(param, Buffer):
                frame.bind(param, _as_parameter(param, value), taint)
        for param, (value, _) in zip(function.params, operands, strict=True):
            if isinstance(param, Buffer):
                _bind_buffer(frame, param, value)
        frame.execute(function.body)
        result = frame.result
    frame.widen(mask)
    return _result(call, result)


def _as_parameter(param: Variable, value: object) -> object:
    is_number = isinstance(value, np.generic | np.ndarray)
    if is_number == (param.dtype == "handle"):
        raise Unsupported(f"the argument for '{param.name}' is not a {param.dtype}")
    return converted(np.asarray(value), param.dtype)[()] if is_number and param.dtype else value


def _bind_buffer(frame: Frame, param: Buffer, value: object) -> None:
    depth = len(frame.shape)
    if isinstance(value, View):
        bind_symbols(frame, param.shape, [padded(it, depth) for it in value.shape])
        bind_symbols(frame, param.ty.strides, [padded(it, depth) for it in value.strides])
        start = (
            padded(value.pointer.offset, depth) + padded(value.elem_offset, depth) * value.itemsize
        )
        value = value.pointer._replace(offset=start)
    if not isinstance(value, Pointer):
        raise Unsupported(f"the argument for '{param.name}' is not a buffer or a pointer")
    declare(frame, param, value._replace(offset=padded(value.offset, depth)))


def _result(call: Call, value: Array | None) -> object:
    if call.dtype in ("void", "handle"):
        return value
    return converted(np.asarray(0) if value is None else value, call.dtype)[()]


def by_name(frame: Frame, call: Call) -> object:
    """Call what the caller of `run` supplied, a function of the module, or a mathematical one."""
    if not (call.args and isinstance(call.args[0], StringImm)):
        raise Unsupported("cannot call a function that is given by number or by address", call)
    name, args, unit = call.args[0].value, call.args[1:], frame.machine.unit
    if name in frame.machine.externs:
        return _call_python(frame, call, name, args)
    for key, function in unit.functions.items() if isinstance(unit, IRModule) else ():
        if function.attrs.get("global_symbol", key) == name and isinstance(function, PrimFunc):
            # A kernel's launch sizes follow its arguments, and its own bindings repeat them.
            return call_function(frame, call, function, args[: len(function.params)])
    plain = name.split(".")[1] if name.startswith("llvm.") else name.removeprefix("__")
    for known in {plain, plain.removesuffix("f")} & MATHEMATICS:
        return frame.evaluate(call.replace(op=Op(f"tirx.{known}"), args=args))
    raise Unsupported(
        f"the function '{name}' is not in the unit or among the externs", call, "no-extern"
    )


def _call_python(frame: Frame, call: Call, name: str, args: Sequence[Expr]) -> object:
    frame.serialize()
    if frame.launch:
        raise Unsupported(f"cannot call '{name}' in a kernel", call)
    values = [_for_python(frame.defined(it)) for it in args]
    frame.machine.step()
    result = frame.machine.externs[name](*values)
    for value in values:
        if isinstance(value, np.ndarray):  # which of its elements the function wrote is unknown
            heap = frame.machine.heap
            if (unwritten := heap.uninitialised(value)) is not None:
                heap.record_write(value, call, unwritten)
    if call.dtype in ("void", "handle"):
        return result
    if result is None:
        return _result(call, None)
    return scalar(result, call.dtype, f"the result of '{name}'")


def _for_python(value: object) -> object:
    """A tensor becomes an array, and a pointer a flat one that reaches to the allocation's end."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    pointer = value.pointer if isinstance(value, View) else value
    if not isinstance(pointer, Pointer):
        return value
    allocation, dtype = pointer.allocation, numpy_dtype(pointer.dtype)
    start, end = (
        int(allocation.memory.base + it) // dtype.itemsize
        for it in (pointer.offset, allocation.size)
    )
    if pointer.offset < 0 or (isinstance(value, View) and not value.is_inside):
        raise Fault("a pointer or a tensor lies outside its allocation", code="out-of-bounds")
    flat = allocation.memory.elements(dtype)[start:end]
    if not isinstance(value, View):
        return flat
    shape = [*map(int, value.shape), *[value.components] * (value.components > 1)]
    strides = [*(int(it) * value.itemsize for it in value.strides), dtype.itemsize][: len(shape)]
    return np.ndarray(shape, dtype, flat, int(value.elem_offset) * value.itemsize, strides)


def break_loop(frame: Frame, call: Call) -> None:
    loop = frame.loop
    frame.serialize(lambda it: it is loop)
    _leave(frame, call, "break")


def continue_loop(frame: Frame, call: Call) -> None:
    _leave(frame, call, "continue")


def _leave(frame: Frame, call: Call, kind: str) -> None:
    if frame.loop is None:
        raise Unsupported(f"a `{kind}` is in no serial loop", call)
    frame.jump(kind)


def thread_return(frame: Frame, call: Call) -> None:
    frame.serialize()
    frame.jump("return")


def throw(frame: Frame, call: Call) -> None:
    raise frame.fault("the program raises an error", "assertion", call)


def nothing(frame: Frame, call: Call) -> object:
    """A hint has no effect, and reports success."""
    return _result(call, None)


def first_operand(frame: Frame, call: Call) -> object:
    return frame.operand(call.args[0])
