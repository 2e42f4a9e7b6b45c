"""NumPy's counterparts of TVM's dtypes, and the functions that NumPy lacks for them."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from irdsl.ir.dtype import data_type

from .errors import Unsupported

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
DType: TypeAlias = "np.dtype[Any]"

_NATIVE = {"bool", "float16", "float32", "float64"} | {
    f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)
}


@cache
def numpy_dtype(dtype: str) -> DType:
    """The dtype of an array that holds such values. A vector's lanes make a further axis."""
    element = data_type(dtype).element
    if element in ("uint1", "int1"):
        element = "bool"
    if element in _NATIVE:
        return np.dtype(element)
    import ml_dtypes

    if not hasattr(ml_dtypes, element):
        raise Unsupported(f"cannot compute with the dtype {dtype}")
    found: DType = np.dtype(getattr(ml_dtypes, element))
    return found


def is_integer(value: Array) -> bool:
    """Whether it holds integers or bools."""
    return _is_integer(value.dtype)


@cache
def _is_integer(dtype: DType) -> bool:
    return dtype.kind == "b" or "int" in dtype.name


def converted(value: Array, dtype: str) -> Array:
    """A cast. Integers wrap, and a float is cut towards zero to become one."""
    target = numpy_dtype(dtype)
    if value.dtype == target:
        return value
    if value.dtype.isbuiltin != 1:  # ml_dtypes converts only to and from NumPy's own
        value = value.astype(np.int32 if is_integer(value) else np.float32)
    if value.dtype.kind == "f" and _is_integer(target) and target not in (bool, "i4", "u8"):
        value = value.astype(np.int64)
    return value.astype(target)


def erf(x: Array) -> Array:
    """In float64."""
    return np.fromiter(map(math.erf, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def shared_with_numpy(value: object) -> object:
    """Another library's tensor, also in a tuple, as an array on the same memory."""
    if type(value) is tuple:
        return tuple(map(shared_with_numpy, value))
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return value
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError) as error:
        raise Unsupported(f"NumPy cannot share a tensor: {error}", code="bad-argument") from None
