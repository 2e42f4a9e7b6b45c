"""Conversions, choices and mathematical functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import cast

import numpy as np

from irdsl.dialects.tir.nodes.prim import Call
from irdsl.interpreter import Unsupported, arrays
from irdsl.interpreter.arrays import Array, converted, is_integer, numpy_dtype
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr

from ..frame import Frame
from ..lanes import with_axes


def require_numbers(operands: Iterable[Expr]) -> None:
    """Strings have the dtype of pointers."""
    for operand in operands:
        if operand.dtype == "handle":
            raise Unsupported("the operands of this intrinsic must be numbers", operand)


def apply(frame: Frame, call: Call, function: str | Callable[..., object]) -> Array:
    """Call a function of NumPy's by its name, or one that takes NumPy and the operands."""
    operands = [frame.evaluate(it) for it in call.args]
    if not all(isinstance(it, np.generic | np.ndarray) for it in operands):
        raise Unsupported("the operands of this intrinsic must be numbers", call)
    wide = [_widened(it) for it in operands]
    try:
        result = getattr(np, function)(*wide) if isinstance(function, str) else function(np, *wide)
    except (TypeError, ValueError):
        result = None
    if result is None or not (data_type(call.dtype).is_float or is_integer(np.asarray(result))):
        dtypes = ", ".join(str(it.dtype) for it in call.args)
        raise Unsupported(f"this intrinsic has no meaning for ({dtypes})", call)
    return converted(np.asarray(result), call.dtype)[()]


def _widened(value: Array) -> Array:
    """Narrow floats are computed as float32, and rounded once."""
    return value if value.itemsize >= 4 or is_integer(value) else value.astype(np.float32)


def erf(numpy: ModuleType, x: Array) -> Array:
    return arrays.erf(x)


def multiply_add(numpy: ModuleType, x: Array, y: Array, z: Array) -> Array:
    """The product of two float32 is exact in float64."""
    return np.asarray((x.astype(np.float64) if x.dtype.kind == "f" else x) * y + z)


def next_after(frame: Frame, call: Call) -> Array:
    """It depends on the precision, so it is not computed in a wider dtype."""
    require_numbers(call.args)
    x, towards = (frame.evaluate(it) for it in call.args)
    return converted(np.nextafter(x, towards.astype(x.dtype)), call.dtype)


def popcount(numpy: ModuleType, x: Array) -> Array:
    octets = np.ascontiguousarray(x).reshape(-1, 1).view(np.uint8)
    return np.asarray(np.unpackbits(octets, axis=1).sum(axis=1)).reshape(x.shape)


def leading_zeros(frame: Frame, call: Call) -> Array:
    require_numbers(call.args)
    x = frame.evaluate(call.args[0])
    if not frame.launch:  # a GPU gives the width
        frame.taint_if(x == 0, "T.clz of zero has no defined result", call)
    bits, filled = 8 * x.itemsize, x.view(f"u{x.itemsize}")
    for shift in (1 << n for n in range(bits.bit_length() - 1)):
        filled = filled | filled >> filled.dtype.type(shift)
    return converted(np.asarray(bits - popcount(np, filled)), call.dtype)


def fixed_point_product(x: Array, y: Array, left: Array, right: Array, q: Array) -> Array:
    """`x * y * 2**(left - right - q)`, with halves rounded up."""
    shift = (right + q).astype(np.int64)
    product = (x.astype(np.int64) << left) * y
    return np.asarray(product + (np.int64(1) << shift - 1) >> shift)


def q_multiply_shift(numpy: ModuleType, x: Array, y: Array, q: Array, s: Array) -> Array:
    return fixed_point_product(x, y, np.maximum(s, 0), np.maximum(-s, 0), q)


def q_multiply_shift_per_axis(
    numpy: ModuleType, x: Array, y: Array, left: Array, right: Array, q: Array, *needed: Array
) -> Array:
    return fixed_point_product(x, y, np.where(needed[0], left, 0), right, q)


def where_needed(frame: Frame, condition: Array, expr: Expr) -> Array | None:
    """Evaluate an expression in the lanes where a condition holds, if there are any."""
    mask = frame.mask
    if condition.ndim <= len(frame.shape) and not frame.narrow(condition):
        return None
    value, taint = frame.tracked(expr)
    frame.mask = mask
    if taint is not None:
        frame.add_taint(np.where(condition, taint, 0))
    return value


def choose(frame: Frame, condition: Expr, if_true: Expr, if_false: Expr) -> Array:
    """Each lane evaluates only the operand that it takes."""
    holds = frame.evaluate(condition).astype(bool, copy=False)
    a, b = where_needed(frame, holds, if_true), where_needed(frame, ~holds, if_false)
    if a is None or b is None:
        return cast(Array, b if a is None else a)
    if if_true.dtype == "handle":
        frame.serialize()
        raise Unsupported("cannot choose between pointers for each thread", condition)
    return np.where(holds, a, b)


def if_then_else(frame: Frame, call: Call) -> Array:
    require_numbers(call.args[:1] if call.dtype == "handle" else call.args)
    return choose(frame, *call.args)


def reinterpret(frame: Frame, call: Call) -> object:
    source, target = data_type(call.args[0].dtype or "void"), data_type(call.dtype)
    if source.kind == target.kind == "handle":
        return frame.operand(call.args[0])
    if "handle" in (source.kind, target.kind):
        raise Unsupported("cannot reinterpret between a pointer and a number", call)
    has_whole_bytes = source.bits % 8 == target.bits % 8 == 0
    if source.bits * source.lanes != target.bits * target.lanes or not has_whole_bytes:
        raise Unsupported(f"cannot reinterpret {source} as {target}", call)
    value, taint = frame.tracked(call.args[0])
    dtype, depth = numpy_dtype(call.dtype), len(frame.shape)
    if source.lanes == target.lanes:
        frame.add_taint(taint)
        return value.view(dtype)
    if taint is not None:
        frame.add_taint(with_axes(taint, depth + 1).max(axis=0))
    packed = np.ascontiguousarray(np.moveaxis(with_axes(value, depth + 1), 0, -1)).view(dtype)
    return np.moveaxis(packed, -1, 0) if target.lanes > 1 else packed[..., 0]


def undefined(frame: Frame, call: Call) -> Array:
    """Any value is right, and zero is as good as another."""
    return converted(np.asarray(0), call.dtype)
