import pytest

from irdsl.ir.fields import IRError

from .formulas import build, spell

FOLDED = [
    ("n + 0", "n"),
    ("1 * n", "n"),
    ("n * 0", "0"),
    ("n // 1", "n"),
    ("n % 1", "0"),
    ("n >> 0", "n"),
    ("min(n, n)", "n"),
    ("-n", "n * -1"),
    ("n + 1 + 2", "(n + 1) + 2"),
    ("ceildiv(n, 4)", "((n + 4) - 1) // 4"),
    ("ceildiv(s, const(4, 'int8'))", "((s + int8(4)) - int8(1)) // int8(4)"),
    ("floordiv(-7, 2)", "int32(-4)"),
    ("truncdiv(-7, 2)", "int32(-3)"),
    ("truncmod(-7, 2)", "int32(-1)"),
    ("add(2**31 - 1, 1)", "int32(-2147483648)"),
    ("const(200, 'uint8') + const(100, 'uint8')", "uint8(44)"),
    ("add(0.1, 0.2)", "float32(0.30000001192092896)"),
    ("mul(3e38, 3e38)", "float32(inf)"),
    ("const(1, 'float16') + const(2, 'float16')", "float16(1.0) + float16(2.0)"),
    ("lt(1, 2)", "bool(1)"),
    ("logical_and(True, b)", "b"),
    ("logical_or(b, True)", "bool(1)"),
    ("if_then_else(False, i, n)", "n"),
    ("cast('int32', 2.7)", "int32(2)"),
    # Dtypes are matched first.
    ("i + n", "int64(i) + n"),
    ("s + 1", "int32(s) + int32(1)"),
    ("i + u", "uint32(i) + u"),
    ("i + 2**31", "int64(i) + 2147483648"),
    ("b + i", "int32(b) + i"),
    ("h * 2", "h * float16(2.0)"),
    ("h * 2.0", "float32(h) * float32(2.0)"),
    ("v + 1", "v + int32x4(int32(1))"),
    ("v * x", "float32x4(v) * float32x4(x)"),
    ("s & 1", "s & int8(1)"),
    ("1 << u", "uint32(1) << u"),
]
REFUSED = [
    ("n // 0", "division by zero"),
    ("n % 0", "division by zero"),
    ("x / 0.0", "division by zero"),
    ("n / 2", "ambiguous for integers"),
    ("x // 2", "takes integers, not float32"),
    ("x & 1", "takes integers, not float32"),
    ("i << 32", "cannot shift an int32 by 32 bits"),
    ("shift_left(1, 31)", "does not fit in int32"),
    ("-u", "-1 does not fit in uint32"),
    ("cast('int8', 300)", "300 does not fit in int8"),
    ("cast('int32', float('nan'))", "nan does not fit in int32"),
    ("const(10**400, 'float64')", "does not fit in float64"),
    ("cast('int32x8', v)", "keeps the lanes"),
    ("v + const(1, 'int32x8')", "mismatched lanes"),
    ("add('text', 1)", "mismatched dtypes"),
    ("logical_and(i, b)", "must be a bool"),
]


@pytest.mark.parametrize(("formula", "expected"), FOLDED)
def test_folds(formula, expected):
    assert spell(build(formula)) == expected


@pytest.mark.parametrize(("formula", "message"), REFUSED)
def test_refuses(formula, message):
    with pytest.raises(IRError, match=message):
        build(formula)
