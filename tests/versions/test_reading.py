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


@pytest.mark.parametrize(
    ("parameter", "line"),
    [
        ("m: T.int32(is_size_var=True)", "A[0] = m"),
        ("k: T.int32", "m: T.int32(is_size_var=True) = k\n    A[0] = m"),
        ("k: T.int32", 'm = T.SizeVar("m", "int32")\n    A[0] = m'),
    ],
)
def test_each_way_to_make_a_size_variable(parameter, line):
    function = irdsl.parse(
        f'@T.prim_func\ndef f(A: T.Buffer((4,), "int32"), {parameter}):\n    {line}'
    )
    assert [it.name for it in function.attrs["legacy.size_vars"]] == ["m"]
    assert "T.int32(is_size_var=True)" in function.script(target="0.24")
    irdsl.assert_structural_equal(function, irdsl.parse(function.script()), map_free_vars=True)


def test_a_pointer_declared_ahead_is_the_matched_buffers_own():
    lines = 'p = T.handle("float32")\nA = T.match_buffer(a, (4,), data=p)\nT.evaluate(p)'
    one, other = (
        irdsl.parse("@T.prim_func\ndef f(a: T.handle):\n" + indent(it, "    "), version="0.23")
        for it in (lines, "A = T.match_buffer(a, (4,))\nT.evaluate(A.data)")
    )
    irdsl.assert_structural_equal(one, other)


def test_an_annotation_types_the_call_of_an_unknown_operator():
    text = KERNEL + "    p: T.handle = T.fork_pointer(A[0])\n    T.evaluate(p)"
    function = irdsl.parse(text, version="0.23")
    assert function.body.seq[0].value.dtype == "handle"
    irdsl.assert_structural_equal(function, irdsl.parse(function.script()))
