import math

import pytest

from irdsl.dialects.relax.constants import const, tensor_of
from irdsl.ir.elements import FLOAT_FORMATS, byte_count, pack, unpack
from irdsl.ir.fields import IRError


@pytest.mark.parametrize(
    ("values", "dtype", "data"),
    [
        ([1, -2], "int16", "0100feff"),
        ([1.9, -1.9], "int8", "01ff"),
        ([2, 0], "bool", "0100"),
        ([1, -1, 7], "int4", "1f70"),
        ([0.1, 1e10], "float16", "662e007c"),
        ([1, 2, 3], "bfloat16", "803f00404040"),
        ([1 + 2**-8, 1 + 3 * 2**-8], "bfloat16", "803f823f"),  # ties go to the even code
        ([1, 448, 1000], "float8_e4m3fn", "387e7f"),
        ([1, -math.inf], "float8_e5m2", "3cfc"),
        ([-0.0, math.nan], "float8_e4m3fnuz", "0080"),
        ([1, 2, 100], "float4_e2m1fn", "2470"),
    ],
)
def test_bytes(values, dtype, data):
    assert pack(values, dtype).hex() == data


@pytest.mark.parametrize("dtype", [name for name in FLOAT_FORMATS if name != "bfloat16"])
def test_every_code_of_a_small_float_comes_back(dtype):
    codes = bytes(range(64 if dtype.startswith("float6") else 256))
    count = len(codes) * 2 // byte_count(dtype, 2)
    values = unpack(codes, dtype, count)
    again = unpack(pack(values, dtype), dtype, count)
    assert list(map(repr, again)) == list(map(repr, values))


@pytest.mark.parametrize(
    ("value", "dtype", "shape"),
    [
        (1, "int32", ()),
        (True, "bool", ()),
        ([[1, 2.5]], "float32", (1, 2)),
        ([], "float32", (0,)),
        ("-inf", "float32", ()),
    ],
)
def test_default_dtype(value, dtype, shape):
    tensor = tensor_of(const(value))
    assert (tensor.dtype, tensor.shape) == (dtype, shape)


@pytest.mark.parametrize(
    ("value", "dtype", "message"),
    [
        (300, "int8", "300 does not fit in int8"),
        (2**40, None, "does not fit in int32"),
        (math.nan, "int32", "nan does not fit"),
        (10**400, "float64", "does not fit in a float"),
        ([[1], [1, 2]], None, "one length"),
        ([1, [2]], None, "made of numbers"),
        ("one", None, "made of numbers"),
        (1, "handle", "cannot have dtype handle"),
        ([[[0] * 1000] * 1000] * 1000, None, "at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused(value, dtype, message):
    with pytest.raises(IRError, match=message):
        const(value, dtype)
