"""Data types. Nodes hold them as TVM's strings, such as `float32x4`."""

import re
from functools import lru_cache
from typing import NamedTuple

from .attrs import describe
from .fields import IRError

SMALL_FLOATS = (
    *("float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz", "float8_e4m3fn", "float8_e4m3fnuz"),
    *("float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu", "float6_e2m3fn", "float6_e3m2fn"),
    "float4_e2m1fn",
)
# A stored tensor and `R.inspect` give a dtype as its index here.
TYPE_CODES = ("int", "uint", "float", "handle", "bfloat", "complex", "bool", *SMALL_FLOATS)
OLD_NAMES = {"e4m3_float8": "float8_e4m3fn", "e5m2_float8": "float8_e5m2"}  # up to TVM 0.19
_SPELLING = (
    r"(?P<element>(?P<kind>u?int|b?float|bool|handle|void|custom\[\w+\])(?P<bits>[1-9]\d{0,2})?"
    r"(?P<format>_e\dm\d\w*?)?)(?:x(?P<scalable>vscalex)?(?P<lanes>[1-9]\d{0,4}))?"
)
_DEFAULT_BITS = {"bool": 8, "handle": 64, "void": 0, "bfloat": 16}


class DataType(NamedTuple):
    """`kind` is int, uint, float, bfloat, bool, handle, void or custom[name]."""

    element: str
    kind: str
    bits: int
    lanes: int = 1
    scalable: bool = False

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def is_float(self) -> bool:
        return self.kind in ("float", "bfloat")

    @property
    def is_scalar(self) -> bool:
        return self.lanes == 1 and not self.scalable

    def shaped(self, element: str) -> str:
        """The dtype with this one's lanes and another element."""
        return with_lanes(element, self.lanes, self.scalable)

    def __str__(self) -> str:
        return self.shaped(self.element)


@lru_cache(maxsize=1024)
def data_type(dtype: str) -> DataType:
    words = dtype.split("x") if isinstance(dtype, str) else []
    found = re.fullmatch(_SPELLING, "x".join([OLD_NAMES.get(it, it) for it in words]), re.ASCII)
    if not found or (found["format"] and found["element"] not in SMALL_FLOATS):
        raise IRError(f"unknown dtype {dtype!r}")
    kind, element = found["kind"], found["element"]
    bits = int(found["bits"] or _DEFAULT_BITS.get(kind, 32))
    if kind == element and kind not in ("bool", "handle", "void"):
        element += str(bits)
    return DataType(element, kind, bits, int(found["lanes"] or 1), bool(found["scalable"]))


@lru_cache(maxsize=1024)
def _canonical(dtype: str) -> str:
    return str(data_type(dtype or "void"))


def as_dtype(value: object) -> str:
    """The checked, canonical name of a dtype, given as a string or as something that has one."""
    name = value if isinstance(value, str) else getattr(value, "dtype", None)
    if not isinstance(name, str):
        raise IRError(f'expected a dtype such as "float32", got {describe(value)}')
    return _canonical(name)


def with_lanes(element: str, lanes: int, scalable: bool = False) -> str:
    if scalable:
        return f"{element}xvscalex{lanes}"
    return element if lanes == 1 else f"{element}x{lanes}"


@lru_cache(maxsize=256)
def integer_range(dtype: str) -> range:
    """The values of a scalar integer or boolean dtype."""
    found = data_type(dtype)
    if not found.is_scalar or found.kind not in ("int", "uint", "bool"):
        raise IRError(f"an integer constant cannot have dtype {dtype}")
    if found.kind == "bool" or found.bits == 1:
        return range(2)
    half = 1 << (found.bits - 1)
    return range(-half, half) if found.kind == "int" else range(2 * half)


LARGEST_FLOAT = {
    "float32": 3.4028234663852886e38,
    "float16": 65504.0,
    "bfloat16": 3.895313892515355e38,
    "float8_e3m4": 31.0,
    "float8_e4m3": 448.0,
    "float8_e4m3b11fnuz": 30.0,
    "float8_e4m3fn": 448.0,
    "float8_e4m3fnuz": 448.0,
    "float8_e5m2": 57344.0,
    "float8_e5m2fnuz": 57344.0,
    "float8_e8m0fnu": 3.4028236692093846e38,
    "float6_e2m3fn": 7.5,
    "float6_e3m2fn": 28.0,
    "float4_e2m1fn": 6.0,
}
