"""What people get wrong by hand, and the findings that each mistake must give, and no more."""

from textwrap import indent

import pytest

import irdsl
from irdsl import tir
from irdsl.sources.units.report import check_text

RELAX = '@R.function\ndef f(x: R.Tensor((4, 4), "float32"), w: R.Tensor((3,), "float32")):\n'
TIR = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((8,), "int32"), n: T.int32):\n'


def relax(*lines):
    return RELAX + indent("\n".join(lines), "    ")


def kernel(*lines):
    return TIR + indent("\n".join(lines), "    ")


BROKEN_CALLEE = """
@I.ir_module
class M:
    @R.function
    def g(x: R.Tensor):
        return R.exp(q)

    @R.function
    def f(x: R.Tensor):
        return R.exp(M.g(x))
"""
MISTAKES = [
    (RELAX.replace("R.Tensor", "R.tensor", 1) + "    return x", ["did you mean 'R.Tensor'"]),
    (TIR.replace("T.Buffer", "T.Bufer") + "    A[0] = 1", ["did you mean 'T.Buffer'"]),
    (TIR.replace("T.int32", "int") + "    A[0] = n", ["such as T.int32"]),
    (RELAX.replace("(4, 4)", "(n, 4)") + "    return w", ['in quotes, as "n"']),
    (RELAX.replace("w:", "x:") + "    return x", ["two parameters are named 'x'"]),
    (relax("return R.nn"), ["the unknown name R.nn"]),
    (relax("return x[0:1]"), ["use R.strided_slice"]),
    (relax("return x.shape"), ["write .ty.shape"]),
    (relax("return x.reshape(16)"), ["write R.reshape"]),
    (relax("y = x(w)", "return y"), ["x is not a function"]),
    (relax("return R.add(p, q)"), ["undefined name 'p'", "undefined name 'q'"]),
    (relax("a, b = R.split(x + w, 2)", "return a + b"), ["cannot broadcast"]),
    (relax("return R.reshape(x + w, (-1,))"), ["cannot broadcast"]),
    (relax("a, b = R.halves(x)", "return a, b"), ["unknown operator 'R.halves'"]),
    (relax("with R.dataflow():", "    a = x", "    R.output(aa)", "return a"), ["name 'aa'"]),
    (relax("return R.linear(x + w, x)"), ["cannot broadcast"]),
    (relax("return R.linear(x, w)"), ["cannot multiply"]),
    (relax('y = R.match_cast(q, R.Tensor(("k",)))', "return R.shape([k])"), ["name 'q'"]),
    (RELAX.replace('(3,), "float32"', '("k",), "flt"') + "    return R.shape([k])", ["'flt'"]),
    (relax("return R.astype(x, float)"), ['a dtype such as "float32", got a function']),
    (kernel("A[0] = 1 << -1"), ["a value here is not allowed (negative shift count)"]),
    (BROKEN_CALLEE, ["undefined name 'q'"]),
    (kernel("A[p] = q"), ["undefined name 'p'", "undefined name 'q'"]),
    (kernel("n += 1"), ["'n' cannot be changed"]),
    (kernel("k = 0", "for i in range(8):", "    k += i"), []),
    (kernel("A[0] = T.max(n, 1, 2)"), ["T.max() has too many arguments"]),
    (kernel("A[0] = abs(n)"), ["not the variable 'n'; use T.abs"]),
    (kernel("A[0] = n ** 2"), ["use T.pow"]),
    (kernel("T.aloc_buffer((8,))"), ["did you mean 'T.alloc_buffer'"]),
    (kernel('with T.block("b"):', "    A[0] = 1"), ["did you mean 'T.sblock'"]),
    (kernel("for i in T.vectorize(8):", "    A[i] = 1"), ["did you mean 'T.vectorized'"]),
    (kernel("for i in range():", "    A[i] = 1"), ["range() missing"]),
    (kernel("for i, j in range(8):", "    A[i] = 1"), ["1 value cannot be bound to 2 names"]),
    (kernel("for i in range(8 / 2):", "    A[i] = 1"), []),
    (kernel("for i in range(7 / 2):", "    A[i] = 1"), ["a loop counts in integers"]),
    (kernel("with T.sblock():", '    v = T.axis.remap("S", n)'), ["a string and a list"]),
]


@pytest.mark.parametrize(("text", "expected"), MISTAKES)
def test_findings(text, expected):
    said = [finding.message for finding in check_text(text, "a.tvms")]
    assert len(said) == len(expected), said
    for message, part in zip(said, expected, strict=True):
        assert part in message


@pytest.mark.parametrize("function", [irdsl.parse, irdsl.extract])
def test_bytes_are_not_text(function):
    with pytest.raises(TypeError, match="expected a str, got bytes"):
        function(TIR.encode())


@pytest.mark.parametrize(
    ("dtype", "number", "read_as"),
    [
        ("float32", "1.0", "float32"),
        ("int32", "1", "int32"),
        ("int64", "1", "int64"),
        ("int32", "T.int64(1)", "int64"),
    ],
)
def test_a_bare_number_beside_a_tensor(dtype, number, read_as):
    text = f'@R.function\ndef f(x: R.Tensor((4,), "{dtype}")):\n    return R.add(x, {number})'
    function = irdsl.parse(text)
    operand = function.body.blocks[0].bindings[0].value.args[1]
    assert isinstance(operand, tir.PrimExpr)
    assert operand.dtype == read_as
    assert bool(irdsl.check(function)) == (dtype != read_as)
    irdsl.assert_structural_equal(irdsl.parse(function.script()), function)
