"""`x.dtype.bits` and a tensor's other run-time fields, which stand for calls under `R.inspect`."""

from __future__ import annotations

from irdsl.ir.expr import Expr
from irdsl.ir.fields import IRError
from irdsl.reader.context import Reader
from irdsl.reader.evaluate import call
from irdsl.reader.library import lookup_path
from irdsl.reader.values import Value

SCALARS = ("ndim", "byte_offset", "elem_offset")
PER_AXIS = {"shape": "shape_i", "strides": "stride_i"}
OF_DTYPE = {"type_code": "dtype_code", "bits": "dtype_bits", "lanes": "dtype_lanes"}


def is_field(reader: Reader, name: str) -> bool:
    """Whether the attribute at `reader.at` is one. By itself, `x.dtype` is the static dtype."""
    if name == "dtype":
        return reader.source.text.startswith(tuple(f".{it}" for it in OF_DTYPE), reader.at.end)
    return name in SCALARS or name in PER_AXIS


def field_of(reader: Reader, tensor: Expr, name: str) -> object:
    return _inspected(reader, name, tensor) if name in SCALARS else _Field(tensor, name)


def _inspected(reader: Reader, operator: str, *operands: object) -> object:
    return call(reader, lookup_path(f"R.inspect.tensor_{operator}"), list(operands), {})


class _Field(Value):
    """A field that is only useful with an attribute or an index after it."""

    def __init__(self, tensor: Expr, name: str) -> None:
        self.tensor, self.name = tensor, name

    def _described(self) -> str:
        return f"a tensor's run-time {self.name} (the static one is under .ty)"

    def member(self, reader: Reader, name: str) -> object:
        if self.name != "dtype" or name not in OF_DTYPE:
            raise IRError(f"a tensor's {self.name} has no attribute '{name}'")
        return _inspected(reader, OF_DTYPE[name], self.tensor)

    def subscript(self, reader: Reader, index: object) -> object:
        if self.name not in PER_AXIS:
            return super().subscript(reader, index)
        return _inspected(reader, PER_AXIS[self.name], self.tensor, index)
