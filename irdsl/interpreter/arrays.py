"""NumPy's counterparts of TVM's dtypes."""

from __future__ import annotations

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
