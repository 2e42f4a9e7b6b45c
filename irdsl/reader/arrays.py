"""NumPy's literal arrays, as the value of a constant. NumPy itself is never loaded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

from irdsl.ir.attrs import describe
from irdsl.ir.dtype import as_dtype
from irdsl.ir.elements import STRUCT_CODES, Number, pack, unpack
from irdsl.ir.fields import IRError

from .context import Reader
from .values import Contextual, Value


class Array(Value):
    """`values` are its elements, row by row. `is_tensor` tells that TVM's runtime holds it."""

    kind_name = "array"

    def __init__(
        self, values: Sequence[Number], shape: tuple[int, ...], dtype: str, is_tensor: bool = False
    ) -> None:
        self.values = unpack(pack(values, dtype), dtype, len(values))
        self.shape, self.dtype, self.is_tensor = shape, dtype, is_tensor

    def member(self, reader: Reader, name: str) -> object:
        if name in ("shape", "dtype"):
            return self.shape if name == "shape" else self.dtype
        if name == "astype":
            return lambda dtype: Array(self.values, self.shape, as_dtype(dtype))
        if name == "reshape":
            return self._reshaped
        raise reader.needs_python(f"give an array's {name}")

    def _reshaped(self, *sizes: object) -> Array:
        shape = _shape(sizes[0] if len(sizes) == 1 else sizes)
        rest = len(self.values) // (-prod(shape) or 1)
        shape = tuple(rest if size == -1 else size for size in shape)
        if prod(shape) != len(self.values) or min(shape, default=0) < 0:
            raise IRError(f"{len(self.values)} elements do not fill the shape {shape}")
        return Array(self.values, shape, self.dtype)


def _shape(value: object) -> tuple[int, ...]:
    sizes = value if isinstance(value, tuple | list) else (value,)
    if not all(type(size) is int for size in sizes):
        raise IRError(f"an array's shape is made of integers, not of {describe(value)}")
    return tuple(sizes)


def _array(reader: Reader, value: object, dtype: object = None) -> Array:
    if isinstance(value, Array):
        return Array(value.values, value.shape, as_dtype(dtype or value.dtype))
    reader.weigh(value)
    shape: list[int] = []
    level = [value]
    while level and isinstance(first := level[0], list | tuple | range):
        rows = [
            it for it in level if isinstance(it, list | tuple | range) and len(it) == len(first)
        ]
        if len(rows) < len(level):
            raise IRError("the rows of an array must have one length")
        reader.spend(len(rows) * len(first))
        shape, level = [*shape, len(first)], [item for row in rows for item in row]
    numbers = [it for it in level if isinstance(it, int | float)]
    if len(numbers) < len(level):
        raise reader.needs_python("make this array")
    kinds = set(map(type, numbers))
    usual = "bool" if kinds == {bool} else "int64" if kinds and float not in kinds else "float64"
    return Array(numbers, tuple(shape), as_dtype(dtype or usual))


def _filled(value: Number, reader: Reader, shape: object, dtype: object = "float64") -> Array:
    sizes = _shape(shape)
    if min(sizes, default=0) < 0:
        raise IRError("an array's dimensions cannot be negative")
    if prod(sizes) > reader.steps:
        raise reader.needs_python("make so large an array")
    reader.spend(prod(sizes))
    return Array([value] * prod(sizes), sizes, as_dtype(dtype))


def _range(reader: Reader, *bounds: int, dtype: object = None) -> Array:
    if not all(type(it) is int for it in bounds):
        raise reader.needs_python("make this array")
    return _array(reader, range(*bounds), dtype)


def _tensor(reader: Reader, value: object, device: object = None) -> Array:
    array = _array(reader, value)
    return Array(array.values, array.shape, array.dtype, is_tensor=True)


class _Scalar(Contextual):
    """`np.float32`: a dtype, and when called a number of it."""

    def __init__(self, dtype: str) -> None:
        super().__init__(partial(_array, dtype=dtype))
        self.dtype = dtype


_FUNCTIONS: dict[str, Callable[..., Array]] = {
    **dict.fromkeys(("numpy.array", "numpy.asarray"), _array),
    **dict.fromkeys(("tvm.nd.array", "tvm.runtime.tensor"), _tensor),
    "numpy.zeros": partial(_filled, 0),
    "numpy.ones": partial(_filled, 1),
    "numpy.arange": _range,
}
ARRAY_MEMBERS: dict[str, object] = {
    **{path: Contextual(function) for path, function in _FUNCTIONS.items()},
    **{f"numpy.{dtype}": _Scalar(dtype) for dtype in STRUCT_CODES},
}
