"""The value of each operator and intrinsic, for one element and for many at once."""

import math

import numpy as np
import pytest

import irdsl
from irdsl.dialects.tir import intrinsics
from irdsl.dialects.tir.intrinsics.summaries import SUMMARIES
from irdsl.interpreter import Machine
from irdsl.interpreter.arrays import numpy_dtype

NAN, INF = math.nan, math.inf
# An expression of `a` and `b`, their dtype, their values, and the results.
CASES = [
    ("a // b", "int32", [7, -7, 7, -7], [2, 2, -2, -2], [3, -4, -4, 3]),
    ("a % b", "int32", [7, -7, 7, -7], [2, 2, -2, -2], [1, 1, -1, -1]),
    ("T.truncdiv(a, b)", "int32", [7, -7, 7, -7], [2, 2, -2, -2], [3, -3, -3, 3]),
    ("T.truncmod(a, b)", "int64", [7, -7, 7, -7], [2, 2, -2, -2], [1, -1, 1, -1]),
    ("T.truncdiv(a, b)", "int64", [2**62 + 1, 5], [1, 7], [2**62 + 1, 0]),
    ("a + b", "int8", [127, -128], [1, -1], [-128, 127]),
    ("a - b", "uint8", [0, 3], [1, 1], [255, 2]),
    ("a * b", "uint64", [2**63, 3], [2, 5], [0, 15]),
    ("a + b", "int4", [7, -3], [1, 1], [-8, -2]),
    ("a >> b", "int32", [-8, 8], [1, 2], [-4, 2]),
    ("a >> b", "uint32", [2**31, 8], [31, 2], [1, 2]),
    ("a << b", "int32", [1, 3], [31, 2], [-(2**31), 12]),
    ("~a ^ b", "int16", [0, 5], [1, 0], [-2, -6]),
    ("a and not b", "bool", [True, True, False], [True, False, False], [False, True, False]),
    ("a + b", "float16", [2048, 1], [1, 0.5], [2048, 1.5]),
    ("a + b", "bfloat16", [256, 1], [1, 0.5], [256, 1.5]),
    ("a * b", "float8_e4m3fn", [3, 1.5], [7, 2], [20, 3]),
    ("a / b", "float32", [1, -1, 0], [0, 0, 0], [INF, -INF, NAN]),
    ("T.max(a, b)", "float32", [NAN, 1, 2], [1, NAN, 3], [1, NAN, 3]),
    ("T.min(a, b)", "float64", [NAN, 1, 2], [1, NAN, 3], [1, NAN, 2]),
    ("a != b", "float32", [NAN, 1, 2], [1, 1, 3], [False, False, True]),
    ('T.Cast("int32", a)', "float32", [2.9, -2.9], [0, 0], [2, -2]),
    ('T.Cast("int8", a)', "int32", [300, -129], [0, 0], [44, 127]),
    ('T.Cast("bool", a)', "float32", [0.5, 0, NAN], [0, 0, 0], [True, False, True]),
    ('T.Cast("float8_e5m2", a)', "bfloat16", [1.1, 96], [0, 0], [1, 96]),
    ('T.reinterpret("uint32", a)', "float32", [1, -2], [0, 0], [0x3F800000, 0xC0000000]),
    ('T.Shuffle([T.reinterpret("uint8x4", a)], [1])', "uint32", [0x0300, 7], [0, 0], [3, 0]),
    ("T.Shuffle([T.Ramp(a, b, 4), T.Broadcast(b, 2)], [3])", "int32", [1, 2], [5, 1], [16, 5]),
    (
        'T.Shuffle([T.vectorhigh("int32x2", T.Ramp(a, b, 4))], [0])',
        "int32",
        [1, 2],
        [5, 1],
        [11, 4],
    ),
    ("T.round(a)", "float32", [0.5, 1.5, -2.5], [0, 0, 0], [0, 2, -2]),
    ("T.floor(a) + T.ceil(b)", "float16", [-0.5, 1.5], [0.5, -1.5], [0, 0]),
    ("T.sigmoid(a) + T.erf(b)", "float64", [0, -1e4], [0, 30], [0.5, 1]),
    ("T.rsqrt(a) * T.exp10(b)", "float32", [4, 16], [2, 0], [50, 0.25]),
    ("T.pow(a, b)", "float32", [2, -2], [3, 0.5], [8, NAN]),
    ("T.nextafter(a, b)", "float16", [1, 0], [2, 0], [1 + 2**-10, 0]),
    ("T.isinf(a)", "float32", [INF, NAN], [0, 0], [True, False]),
    ("T.popcount(a)", "int32", [7, -1], [0, 0], [3, 32]),
    ("T.clz(a)", "int64", [1, -1], [0, 0], [63, 0]),
    ("T.q_multiply_shift(a, b, 31, -1)", "int32", [100, -101, 7], [2**30] * 3, [25, -25, 2]),
    ("T.dp4a(a, b, 1)", "int32", [0x01FF0203, 0], [0x02020202, 1], [11, 1]),
    ('T.call_pure_extern("float32", "sqrtf", a)', "float32", [4, 9], [0, 0], [2, 3]),
    ('T.call_llvm_pure_intrin("float32", "llvm.fabs", a)', "float32", [-4, 9], [0, 0], [4, 9]),
    ("T.if_then_else(b != 0, a // b, -1)", "int32", [6, 6], [0, 2], [-1, 3]),
    ("b != 0 and a % b == 0", "int32", [6, 6], [0, 2], [False, True]),
]


@pytest.mark.parametrize(
    ("text", "dtype", "a", "b", "expected"), CASES, ids=[it[0] for it in CASES]
)
def test_value(function, text, dtype, a, b, expected):
    probe = function(f"a: T.{dtype}, b: T.{dtype}", f"return {text}")
    out, n = probe.body.value.dtype, len(a)
    looped = function(
        f"A: {dtype}[{n}], B: {dtype}[{n}], C: {out}[{n}]",
        f"for i in range({n}):\n    a: T.let = A[i]\n    b: T.let = B[i]\n    C[i] = {text}",
    )
    arrays = [np.array(it, numpy_dtype(dtype)) for it in (a, b)]
    c = np.zeros(n, numpy_dtype(out))
    irdsl.run(looped, *arrays, c)
    np.testing.assert_equal(c.tolist(), expected)
    np.testing.assert_equal([irdsl.run(probe, *it) for it in zip(a, b, strict=True)], expected)


def test_a_long_sum_needs_no_deep_recursion(result):
    assert result("B[0] = " + " + ".join(["A[1]"] * 900))[0] == 1800


def test_a_scalar_expression_is_evaluated_for_numbers_or_arrays(function):
    unit = function("n: T.int64", "return (n + 3) // 4")
    machine, (n,) = Machine(unit), unit.params
    assert machine.evaluate(unit.body.value, {n: 9}) == 3
    assert machine.evaluate(unit.body.value, {n: np.array([0, 1, 5])}).tolist() == [0, 1, 2]
    with pytest.raises(irdsl.RunError, match="nothing gives 'n' a value"):
        machine.evaluate(unit.body.value, {})


def test_every_mathematical_intrinsic_has_a_meaning():
    rows = [it for it in intrinsics.numeric.ROWS if isinstance(it, intrinsics.Intrinsic)]
    assert len(rows) > 40
    assert [it.name for it in rows if not it.meaning] == []


def test_each_summary_belongs_to_a_row():
    assert [name for name in SUMMARIES if not intrinsics.lookup(name)] == []
    assert intrinsics.lookup("acosh").summary == "The inverse hyperbolic cosine."
