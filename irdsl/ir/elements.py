"""Numbers as the bytes of a tensor, and back, in every dtype that TVM stores."""

import struct
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from math import copysign, inf, isfinite, isnan, ldexp, nan
from typing import NamedTuple

from .dtype import data_type, integer_range
from .fields import IRError

Number = int | float

STRUCT_CODES = {
    **{"int8": "b", "int16": "h", "int32": "i", "int64": "q", "bool": "?"},
    **{"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"},
    **{"float16": "e", "float32": "f", "float64": "d"},
}


class FloatFormat(NamedTuple):
    """`top` says what the codes with the largest exponent mean."""

    exponent_bits: int
    fraction_bits: int
    bias: int
    top: str  # "ieee", "nan" (the last code only), "finite", or "zero" (NaN is -0.0's code)


FLOAT_FORMATS = {
    "bfloat16": FloatFormat(8, 7, 127, "ieee"),
    "float8_e3m4": FloatFormat(3, 4, 3, "ieee"),
    "float8_e4m3": FloatFormat(4, 3, 7, "ieee"),
    "float8_e4m3b11fnuz": FloatFormat(4, 3, 11, "zero"),
    "float8_e4m3fn": FloatFormat(4, 3, 7, "nan"),
    "float8_e4m3fnuz": FloatFormat(4, 3, 8, "zero"),
    "float8_e5m2": FloatFormat(5, 2, 15, "ieee"),
    "float8_e5m2fnuz": FloatFormat(5, 2, 16, "zero"),
    "float8_e8m0fnu": FloatFormat(8, 0, 127, "nan"),
    "float6_e2m3fn": FloatFormat(2, 3, 1, "finite"),
    "float6_e3m2fn": FloatFormat(3, 2, 3, "finite"),
    "float4_e2m1fn": FloatFormat(2, 1, 1, "finite"),
}


def pack(values: Sequence[Number], dtype: str) -> bytes:
    """Floats round to the nearest even, and an integer dtype cuts fractions off."""
    found = data_type(dtype)
    if found.is_integer:
        values = [_integer(value, dtype) for value in values]
    elif found.is_float:
        values = [_float(value) for value in values]
    if code := STRUCT_CODES.get(dtype):
        try:
            return struct.pack(f"<{len(values)}{code}", *values)
        except OverflowError:
            return b"".join([_pack_float(value, code) for value in values])
    if dtype in FLOAT_FORMATS:
        return _pack_codes([_encode(value, dtype) for value in values], found.bits)
    if found.is_integer and found.is_scalar and found.bits < 8:
        return _pack_codes([int(value) % (1 << found.bits) for value in values], found.bits)
    raise IRError(f"a constant cannot have dtype {dtype}")


def unpack(data: bytes, dtype: str, count: int) -> list[Number]:
    found = data_type(dtype)
    if len(data) not in (byte_count(dtype, count), stored_size(dtype, count)):
        raise IRError(f"{len(data)} bytes are not {count} values of dtype {dtype}")
    if code := STRUCT_CODES.get(dtype):
        return list(struct.unpack(f"<{count}{code}", data))
    if dtype not in FLOAT_FORMATS and not (found.is_integer and found.is_scalar and found.bits < 8):
        raise IRError(f"cannot read values of dtype {dtype}")
    packed = len(data) == byte_count(dtype, count)
    stored = _unpack_codes(data, found.bits if packed else 8)[:count]
    codes = [code % (1 << found.bits) for code in stored]
    if found.is_float:
        return [_decode(code, dtype) for code in codes]
    half = 1 << (found.bits - 1) if found.kind == "int" else 0
    return [(code ^ half) - half for code in codes]


def stored_size(dtype: str, count: int) -> int:
    """The bytes that TVM writes for a tensor. It packs no elements, and counts no lanes."""
    return count * ((data_type(dtype).bits + 7) // 8)


def byte_count(dtype: str, count: int) -> int:
    """The bytes that a tensor takes in memory."""
    found = data_type(dtype)
    count *= found.lanes
    return (count + 1) // 2 if found.bits == 4 else count * ((found.bits + 7) // 8)


def _integer(value: Number, dtype: str) -> int:
    if (isinstance(value, int) or isfinite(value)) and int(value) in integer_range(dtype):
        return int(value)
    shown = "this number" if isinstance(value, int) and value.bit_length() > 200 else value
    raise IRError(f"{shown} does not fit in {dtype}")


def _float(value: Number) -> float:
    try:
        return float(value)
    except OverflowError:
        raise IRError("this number does not fit in a float") from None


def _pack_float(value: float, code: str) -> bytes:
    try:
        return struct.pack(f"<{code}", value)
    except OverflowError:
        return struct.pack(f"<{code}", copysign(inf, value))


def _pack_codes(codes: list[int], bits: int) -> bytes:
    """Only four-bit codes share a byte, with the first in its high half."""
    if bits == 4:
        pairs = zip(codes[::2], [*codes[1::2], 0], strict=False)
        return bytes([high << 4 | low for high, low in pairs])
    return struct.pack(f"<{len(codes)}H", *codes) if bits == 16 else bytes(codes)


def _unpack_codes(data: bytes, bits: int) -> Sequence[int]:
    if bits == 4:
        return [code for byte in data for code in divmod(byte, 16)]
    return struct.unpack(f"<{len(data) // 2}H", data) if bits == 16 else data


def _decode(code: int, dtype: str) -> float:
    exponent_bits, fraction_bits, bias, top = FLOAT_FORMATS[dtype]
    sign, size = divmod(code, 1 << (exponent_bits + fraction_bits))
    exponent, fraction = divmod(size, 1 << fraction_bits)
    if top == "ieee" and exponent + 1 == 1 << exponent_bits:
        return nan if fraction else -inf if sign else inf
    if (top == "nan" and size + 1 == 1 << (exponent_bits + fraction_bits)) or (
        top == "zero" and sign and not size
    ):
        return nan
    normal = exponent > 0 or not fraction_bits
    whole = fraction + (normal << fraction_bits)
    value = ldexp(whole, exponent + (not normal) - bias - fraction_bits)
    return -value if sign else value


@cache
def _finite_values(dtype: str) -> list[float]:
    """The finite values from code 0 up, and then the step that would follow the largest."""
    form = FLOAT_FORMATS[dtype]
    codes = range(1 << (form.exponent_bits + form.fraction_bits))
    values = [value for code in codes if isfinite(value := _decode(code, dtype))]
    step = values[-1] - values[-2] if form.fraction_bits else values[-1]
    return [*values, values[-1] + step]


def _encode(value: float, dtype: str) -> int:
    form, steps, size = FLOAT_FORMATS[dtype], _finite_values(dtype), abs(value)
    sign_bit = 1 << (form.exponent_bits + form.fraction_bits)
    overflow = len(steps) - 1
    if isnan(value) or (value <= 0 and not form.fraction_bits):
        if form.top == "finite":
            raise IRError(f"{dtype} has no NaN")
        return overflow + (1 << form.fraction_bits >> 1 if form.top == "ieee" else 0)
    code = min(bisect_left(steps, size), overflow)
    if code:
        below, above = size - steps[code - 1], steps[code] - size
        code -= below < above or (below == above and code % 2 == 1)
    if form.top == "finite":
        code = min(code, overflow - 1)
    unsigned = form.top == "zero" and code in (0, overflow)
    return code | sign_bit if copysign(1, value) < 0 and not unsigned else code
