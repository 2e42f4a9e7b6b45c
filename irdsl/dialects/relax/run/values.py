"""Run-time values, and their match against Relax's types.

A tensor is an array, a shape is a `Shape`, a scalar is a Python number, a string or a dtype is a
`str`, a tuple is a tuple, and the null object is None.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from math import prod
from operator import index

import numpy as np

from irdsl.dialects.relax.constants import Tensor
from irdsl.dialects.relax.nodes import PrimValueType, undistributed
from irdsl.dialects.relax.operators.meaning import Shape
from irdsl.interpreter import Machine, Unsupported
from irdsl.interpreter.arrays import Array, DType, numpy_dtype
from irdsl.ir.display import show
from irdsl.ir.dtype import data_type, integer_range
from irdsl.ir.expr import IntImm, PrimExpr, Variable
from irdsl.ir.tensor_types import ShapeType, TensorType
from irdsl.ir.types import ANY, PrimType, TupleType, Type

Values = dict[Variable, object]


class TypeMismatch(Exception):
    """A value does not have the type that was expected. `position` says which of several."""

    position = 0


@cache
def dtype_name(dtype: DType) -> str:
    return dtype.name


def element_type(dtype: str) -> DType:
    if not data_type(dtype).is_scalar:
        raise Unsupported(f"cannot run Relax on tensors of {dtype}")
    return numpy_dtype(dtype)


def array_of(tensor: Tensor) -> Array:
    dtype = element_type(tensor.dtype)
    if (
        len(tensor.data) == prod(tensor.shape) * dtype.itemsize
        and data_type(tensor.dtype).bits >= 8
    ):
        return np.frombuffer(tensor.data, dtype).reshape(tensor.shape).copy()
    return np.array(tensor.values(), dtype).reshape(tensor.shape)


def tensors_in(value: object) -> Iterator[Array]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple | list):
        for field in value:
            yield from tensors_in(field)


def describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"a tensor {dtype_name(value.dtype)}{list(value.shape)}"
    if isinstance(value, Shape):
        return f"the shape {tuple(value)}"
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    return repr(value) if isinstance(value, int | float | None) else f"a {type(value).__name__}"


def from_python(value: object, ty: Type) -> object:
    """What a caller or a packed function gives, as the value of a type, where it can be one."""
    ty = undistributed(ty)
    if isinstance(ty, TensorType) and not isinstance(value, np.ndarray):
        is_python = type(value) in (bool, int, float, list)
        try:
            return np.asarray(value, element_type(ty.dtype) if ty.dtype and is_python else None)
        except (TypeError, ValueError, OverflowError):
            return value
    if isinstance(ty, PrimType) and isinstance(value, np.ndarray) and not value.ndim:
        return value.item()
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, tuple | list) or isinstance(value, Shape):
        return () if value is None and isinstance(ty, TupleType) else value
    if isinstance(ty, ShapeType) and all(isinstance(it, int | np.integer) for it in value):
        return Shape(map(index, value))
    fits = isinstance(ty, TupleType) and len(ty.fields) == len(value)
    types = ty.fields if isinstance(ty, TupleType) and fits else [ANY] * len(value)
    return tuple(map(from_python, value, types))


def match(machine: Machine, types: Sequence[Type], given: Sequence[object], values: Values) -> None:
    """Check values against types, and bind the symbolic variables that are new in those.

    A dimension such as `2 * n` is checked last, since a later value may be what binds `n`.
    """
    extents = []
    for position, (ty, value) in enumerate(zip(types, given, strict=True)):
        pairs: list[tuple[PrimExpr, object]] = []
        if not _has_form(ty, value, values, pairs):
            raise _mismatch(position, ty, value)
        for dim, extent in pairs:
            if isinstance(dim, Variable):
                values.setdefault(dim, extent)
            extents.append((position, dim, extent))
    for position, dim, extent in extents:
        wanted = scalar(machine, dim, values)
        if wanted != extent:
            reason = "" if isinstance(dim, IntImm) else f", where {show(dim)} is {wanted}"
            raise _mismatch(position, types[position], given[position], reason)


def scalar(machine: Machine, expr: PrimExpr, values: Values) -> object:
    if isinstance(expr, IntImm) and expr.dtype != "bool":
        return expr.value
    if isinstance(expr, Variable) and expr in values:
        return values[expr]
    return machine.evaluate(expr, values)


def _mismatch(position: int, ty: Type, value: object, reason: str = "") -> TypeMismatch:
    shown = describe(value)
    if type(value) is tuple and isinstance(ty, TupleType) and len(value) == len(ty.fields):
        shown = f"a tuple of {', '.join(map(describe, value))}"
    error = TypeMismatch(f"expected {show(ty)}{reason}, but got {shown}")
    error.position = position
    return error


def _has_form(
    ty: Type, value: object, values: Values, pairs: list[tuple[PrimExpr, object]]
) -> bool:
    """Whether all but the dimensions agree. Those are added to `pairs`, each with its extent."""
    ty = undistributed(ty)
    if isinstance(ty, TensorType):
        if not isinstance(value, np.ndarray) or ty.ndim not in (-1, value.ndim):
            return False
        if isinstance(ty.shape, Variable) and values.get(ty.shape, value.shape) != value.shape:
            return False
        pairs += zip(ty.dims or (), value.shape, strict=False)
        return bool(value.dtype == element_type(ty.dtype or dtype_name(value.dtype)))
    if isinstance(ty, ShapeType):
        if not isinstance(value, Shape):
            return False
        pairs += zip(ty.values or (), value, strict=False)
        return ty.ndim in (-1, len(value))
    if isinstance(ty, TupleType):
        if type(value) is not tuple or len(value) != len(ty.fields):
            return False
        fields = zip(ty.fields, value, strict=True)
        return all(_has_form(field, part, values, pairs) for field, part in fields)
    if isinstance(ty, PrimValueType):
        pairs.append((ty.value, value))
    if isinstance(ty, PrimType) and data_type(ty.dtype).is_integer:
        return isinstance(value, int) and int(value) in integer_range(ty.dtype)
    if isinstance(ty, PrimType) and ty.dtype != "handle":
        return isinstance(value, int | float)
    return True
