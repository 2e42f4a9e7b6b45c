"""Constant tensors: from Python numbers, and back to them."""

from __future__ import annotations

from math import prod

from irdsl.dialects import RELAX
from irdsl.ir.attrs import describe
from irdsl.ir.dtype import as_dtype
from irdsl.ir.elements import Number, byte_count, pack, stored_size, unpack
from irdsl.ir.expr import FloatImm, IntImm
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node, node
from irdsl.ir.tensor_types import TensorType

from .nodes import Constant, undistributed

NOT_FINITE = ("inf", "-inf", "nan")
MOST_ELEMENTS = 10_000_000


@node("ffi.Tensor")
class Tensor(Node):
    """Bare tensor data, as an attribute may hold it. In an expression it is a Constant."""

    data: bytes
    shape: tuple[int, ...]
    dtype: str

    def _settle(self) -> None:
        sizes = (size(self.dtype, prod(self.shape)) for size in (byte_count, stored_size))
        if min(self.shape, default=0) < 0 or len(self.data) not in sizes:
            raise IRError(f"{len(self.data)} bytes do not fill this {self.dtype} tensor")

    def values(self) -> list[Number]:
        """The elements, row by row."""
        return unpack(self.data, self.dtype, prod(self.shape))


RELAX.prints(Tensor)(lambda p, tensor: p.metadata.reference(tensor))


def const(value: object, dtype: str | None = None) -> Constant:
    """The constant of a number or of nested lists. The dtype defaults to 32 bits."""
    if isinstance(value, Tensor):
        if dtype is None or as_dtype(dtype) == value.dtype:
            return Constant(value.data, TensorType(value.shape, value.dtype))
        shape, numbers = list(value.shape), value.values()
    else:
        shape, numbers = _flatten(value)
    dtype = as_dtype(dtype) if dtype else _default_dtype(numbers)
    return Constant(pack(numbers, dtype), TensorType(shape, dtype))


def tensor_of(constant: Constant) -> Tensor:
    ty = undistributed(constant.ty)
    if isinstance(ty, TensorType) and ty.dtype and ty.dims is not None:
        shape = tuple([dim.value for dim in ty.dims if isinstance(dim, IntImm)])
        if len(shape) == ty.ndim:
            return Tensor(constant.data, shape, ty.dtype)
    raise IRError("a constant's type must be a tensor of known dtype and fixed shape")


def _flatten(value: object) -> tuple[list[int], list[Number]]:
    shape, level = [], [value]
    while level and isinstance(first := level[0], list | tuple | range):
        rows = [row for row in level if isinstance(row, list | tuple | range)]
        if len(rows) < len(level) or any(len(row) != len(first) for row in rows):
            raise IRError("the rows of a constant must have one length")
        shape.append(len(first))
        if len(rows) * len(first) > MOST_ELEMENTS:
            raise IRError(f"a constant in the text has at most {MOST_ELEMENTS:,} elements")
        level = [item for row in rows for item in row]
    return shape, [item if isinstance(item, int | float) else _number(item) for item in level]


def _number(value: object) -> Number:
    if isinstance(value, IntImm | FloatImm):
        return value.value
    if isinstance(value, str) and value in NOT_FINITE:  # as TVM prints them
        return float(value)
    raise IRError(f"a constant is made of numbers, not of {describe(value)}")


def _default_dtype(numbers: list[Number]) -> str:
    kinds = {type(number) for number in numbers}
    return "bool" if kinds == {bool} else "int32" if kinds and float not in kinds else "float32"
