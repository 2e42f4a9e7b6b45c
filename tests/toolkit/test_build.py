"""`irdsl.build`, and Python's operators on nodes. Both must give what a script gives."""

import inspect
from collections.abc import Iterable

import numpy as np
import pytest

import irdsl
from irdsl import relax, tir

HEAD = """@T.prim_func(s_tir=True)
def f(A: T.Buffer((8, 8), "float16"), i: T.int32, n: T.int64, u: T.uint8, x: T.float32):
"""
KERNEL = irdsl.parse(HEAD + "    T.evaluate(0)")
NAMES = {param.name: param for param in KERNEL.params}
A, i, n, u, x = KERNEL.params
a, b = (relax.Var(name, relax.TensorType([2, 2], "float32")) for name in "ab")

EXPRESSIONS = {
    "i * 2 + 1": lambda: i * 2 + 1,
    "2 - i": lambda: 2 - i,
    "i * 0 + i * 1": lambda: i * 0 + i * 1,
    "i + n": lambda: i + n,
    "n // 4 % 2": lambda: n // 4 % 2,
    "x / i": lambda: x / i,
    "1 / x": lambda: 1 / x,
    "-i": lambda: -i,
    "~u & 3 | 1 << i ^ i >> 2": lambda: ~u & 3 | 1 << i ^ i >> 2,
    "A[i, 0] * 2.0": lambda: A[i, 0] * 2.0,
    "A[i, 0:4:2]": lambda: A[i, 0:4:2],
    "T.exp(x)": lambda: tir.exp(x),
    "T.max(i, 3) + T.min(2, 3)": lambda: tir.max(i, 3) + tir.min(2, 3),
    "T.int64(3) * 4": lambda: tir.int64(3) * 4,
    "x.astype('int8')": lambda: x.astype("int8"),
    "T.if_then_else(T.LT(i, 4), x, 0)": lambda: tir.if_then_else(tir.LT(i, 4), x, 0),
    "3 * i + A[1, i]": lambda: np.int64(3) * i + A[np.int32(1), i],
}


def in_kernel(text):
    function = irdsl.parse(HEAD + "".join(f"    {line}\n" for line in text.splitlines()))
    return irdsl.rewrite(function.body, dict(zip(function.params, KERNEL.params, strict=True)).get)


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_an_expression_is_that_of_a_script(text):
    expected = in_kernel(f"T.evaluate({text})").value
    irdsl.assert_structural_equal(EXPRESSIONS[text](), expected)
    irdsl.assert_structural_equal(irdsl.build(text, **NAMES), expected)


@pytest.mark.parametrize(
    "text",
    [
        "A[i, i] = x",
        "A[i, i] += 1",
        "T.evaluate(i)",
        "t: T.let = i + 1\nA[t, t] = 0",
        "for j in range(i):\n    if j < 4 and x > 0:\n        A[i, j] = 0",
        'B = T.alloc_buffer((4,), "int32")\nB[0] = i',
        'for j in range(8):\n    with T.sblock("b"):\n        v = T.axis.S(8, j)\n        A[v, 0] = 1',  # noqa: E501
    ],
)
def test_statements_are_those_of_a_script(text):
    expected = in_kernel(text)
    if "sblock" in text:
        expected = expected.block.body  # a function adds its root block
    irdsl.assert_structural_equal(irdsl.build(text, **NAMES), expected)


@pytest.mark.parametrize(
    ("text", "printed"),
    [("16 <= u", "T.uint8(16) <= u"), ("1 < A.shape[0]", "T.LT(1, 8)"), ("A.shape[0] > 1", "True")],
)
def test_a_literal_on_the_left_of_a_comparison_adapts_and_does_not_fold(text, printed):
    assert printed in irdsl.build(text, **NAMES).script()


def test_a_statement_can_fill_a_hole_and_keeps_its_place():
    store = irdsl.parse(HEAD + "    A[0, 0] = x").body
    place = store.span
    loop = irdsl.build("\n    for j in range(count):\n        body\n", count=4, body=store)
    assert loop.body is store
    assert store.span is place


def test_a_list_of_statements_can_fill_a_hole():
    lines = [tir.Evaluate(i), tir.Evaluate(n)]
    assert list(irdsl.build("while i > 0:\n  body", i=i, body=lines).body.seq) == lines


def test_a_text_cannot_call_python():
    with pytest.raises(irdsl.IRError, match="cannot hold"):
        irdsl.build("f(i)", f=print, i=i)


def test_a_whole_function():
    text = '@T.prim_func\ndef f(A: T.Buffer((size,), "int8")):\n    A[size - 1] = 0'
    expected = irdsl.parse(text.replace("size", "4"))
    irdsl.assert_structural_equal(irdsl.build(text, size=4), expected)


def test_relax():
    expected = relax.call("add", relax.call("matmul", a, b), relax.call("negative", a))
    irdsl.assert_structural_equal(a @ b + -a, expected)
    irdsl.assert_structural_equal(irdsl.build("R.matmul(a, b) + -a", a=a, b=b), expected)
    assert relax.call("split", a, 2)[-1].ty.dims[0].value == 1
    assert a.astype("int8").dtype == "int8"


def test_relax_statements():
    assert isinstance(irdsl.build("c = a + a", a=a), relax.VarBinding)
    assert len(irdsl.build("c = R.exp(a) + a", a=a).bindings) == 2
    sequence = irdsl.build("c = a + a\nc * c", a=a)
    assert sequence.body is sequence.blocks[0].bindings[1].var


def test_comparing_builds_nothing():
    assert (i == i, i == i + 0, i != i + 1, bool(i * 0)) == (True, True, True, True)
    with pytest.raises(TypeError):
        assert i < 4


@pytest.mark.parametrize("node", [A, i, a, KERNEL])
def test_an_expression_is_not_iterable(node):
    assert not isinstance(node, Iterable)
    with pytest.raises(TypeError):
        list(node)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: i / 2, "ambiguous"),
        (lambda: i**2, "T.pow"),
        (lambda: A + 1, "index it"),
        (lambda: i[0], "cannot be indexed"),
        (lambda: a + 1, "R.const"),
        (lambda: a + relax.Var("c", relax.TensorType([3], "float32")), "R.add"),
        (lambda: i + "1", "unsupported operand"),
    ],
)
def test_bad_operands(make, message):
    with pytest.raises(TypeError, match=message):
        make()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("i +", "1:4"),
        ("i + j", "undefined name 'j'"),
        ("", "expected an expression"),
        ("T.exq", "did you mean 'T.exp'"),
        ("R.matmul(a, R.sum(a))", "R.matmul"),
        ("T.func_attr({'a': 1})", "need a function"),
    ],
)
def test_bad_text(text, message):
    with pytest.raises(irdsl.ParseError, match=message):
        irdsl.build(text, i=i, **({"a": a} if "R." in text else {}))


def test_a_misspelt_intrinsic():
    with pytest.raises(AttributeError, match="did you mean 'sigmoid'"):
        tir.sigmod  # noqa: B018


def test_help_shows_the_fields():
    shown = str(inspect.signature(tir.SBlock))
    assert shown.startswith("(iter_vars: tuple[IterVar, ...], reads: tuple[BufferRegion, ...],")
    assert "init: Stmt | None = None" in shown
