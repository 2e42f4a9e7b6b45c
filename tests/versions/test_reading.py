"""Spellings that people wrote for older versions, and that TVM never printed."""

from textwrap import indent

import pytest

import irdsl

KERNEL = '@T.prim_func\ndef f(A: T.Buffer((4,), "float32")):\n'
GRAPH = '@R.function\ndef f(x: R.Tensor(("n", 2, 3, 4), "float32")):\n    n = T.int64()\n'


@pytest.mark.parametrize(
    ("header", "written", "plain"),
    [
        (KERNEL, 'A[0] = T.Call("float32", I.Op.get("tir.exp"), [A[1]])', "A[0] = T.exp(A[1])"),
        (
            KERNEL,
            "B = T.Buffer((2,))\nwith T.LetStmt(T.address_of(A[2]), var=B.data):\n    B[0] = 1.0",
            'p: T.handle("float32") = T.address_of(A[2])\nB = T.Buffer((2,), data=p)\nB[0] = 1.0',
        ),
        (
            KERNEL,
            'for i in range(2):\n with T.block("b"):\n  B = T.Buffer((2,), data=A.data)\n'
            "  T.reads(B[0])\n  T.writes(B[1])\n  B[1] = B[0]",
            'for i in range(2):\n B = T.Buffer((2,), data=A.data)\n with T.block("b"):\n'
            "  T.reads(B[0])\n  T.writes(B[1])\n  B[1] = B[0]",
        ),
        (
            GRAPH,
            "s = T.float32(0.5)\nreturn R.nn.attention(x, x, x, scale=s)",
            "return R.nn.attention(x, x, x, scale=T.float32(0.5))",
        ),
        (GRAPH, "m = n * 24\nreturn R.reshape(x, (m,))", "return R.reshape(x, (n * 24,))"),
        (GRAPH, "return x.shape[1]", "return R.inspect.tensor_shape_i(x, 1)"),
        (GRAPH, "return x.ndim", "return R.inspect.tensor_ndim(x)"),
    ],
)
def test_an_old_spelling_reads_as_the_plain_one(header, written, plain):
    one, other = (
        irdsl.parse(header + indent(it, "    "), version="0.23") for it in (written, plain)
    )
    irdsl.assert_structural_equal(one, other)
    irdsl.assert_structural_equal(one, irdsl.parse(one.script()))
    assert [it for it in irdsl.check(one) if it.severity == "error"] == []


def test_a_scalar_type_takes_the_dtype_that_the_body_declares():
    text = '@R.function\ndef f(p: R.Prim(value="gain")):\n    gain = T.float32()\n    return p\n'
    assert irdsl.parse(text).params[0].ty.dtype == "float32"
