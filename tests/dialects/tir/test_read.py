import re
import textwrap
from pathlib import Path

import pytest

import irdsl
from irdsl import tir

SIGNATURE = (
    "@T.prim_func(s_tir=True)\n"
    'def f(A: T.Buffer((16,)), M: T.Buffer((4, 4)), L: T.Buffer((16,), "int64"), '
    "n: T.int32, m: T.int64, x: T.float32):\n"
)
SAME = re.findall(
    r"(?ms)^## (.*?)\n(.*?)^==\n(.*?)(?=^## |\Z)",
    (Path(__file__).parent / "tir_same.txt").read_text(),
)


def function(body):
    return irdsl.parse(SIGNATURE + textwrap.indent(body, "    "), "kernel.tvms")


@pytest.mark.parametrize(("written", "printed"), [pytest.param(*c[1:], id=c[0]) for c in SAME])
def test_what_is_written_prints_as_tvm_would(written, printed):
    read = function(written)
    assert textwrap.dedent(read.script().split("):\n", 1)[1]).strip() == printed.strip()
    irdsl.assert_structural_equal(function(printed), read)


@pytest.mark.parametrize(
    ("body", "line", "column", "message"),
    [
        ("count = n\nA[cuont] = x", 4, 7, "undefined name 'cuont'; did you mean 'count'?"),
        ("for i in range(2):\n    A[i] = x\nA[i] = x", 5, 7, "'i' is out of scope here"),
        ("A[0] = T.Add(x, n)", 3, 12, "mismatched dtypes: float32 and int32"),
        ("T.evaluate(n == m)", 3, 16, "mismatched dtypes: int32 and int64"),
        ("T.evaluate(not n)", 3, 16, "must be a bool"),
        ("A[0] = T.int8(300)", 3, 12, "300 does not fit in int8"),
        ("A[n // 0] = x", 3, 7, "by zero"),
        ("A[1 // 0] = x", 3, 7, "division by zero"),
        ("A[0] = T.Broadcast(x, 4)", 3, 5, "cannot store a float32x4"),
        ("n[0] = 1", 3, 5, "only a buffer can be stored to"),
        ("for i in n:\n    pass", 3, 14, "expected a loop"),
        ("for i, j in T.grid(2, 2, 2):\n    pass", 3, 9, "3 values cannot be bound to 2 names"),
        ("for i in T.serial(2, colour=1):\n    pass", 3, 14, "T.serial() got an unexpected"),
        ("T.reads(A[0])", 3, 5, "belongs directly inside"),
        ('with T.sblock("b"):\n    T.reads()\n    T.reads()', 5, 9, "has its T.reads already"),
        ('with T.sblock("b"):\n    a, b = T.axis.remap("SS", [n, n])', 4, 16, "enclosing loops"),
        ('T.func_attr({"a": 1})\nT.func_attr({"a": 2})', 4, 5, "given twice"),
        ("A.shapes", 3, 7, "has no attribute 'shapes'"),
        ("A.__class__", 3, 7, "has no attribute '__class__'"),
        ("class C:\n    pass", 3, 5, "a class cannot stand in a PrimFunc"),
    ],
)
def test_an_error_has_its_place_and_cause(body, line, column, message):
    with pytest.raises(irdsl.ParseError) as caught:
        function(body)
    assert (caught.value.line, caught.value.column) == (line, column)
    assert message in str(caught.value)
    assert str(caught.value).startswith(f"kernel.tvms:{line}:{column}: error: ")


@pytest.mark.parametrize(
    "text",
    [
        'n = TypeVar("n")\n@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((n, "n * 2"))):\n',
        "@T.prim_func(s_tir=True)\ndef f[n](A: T.Buffer((n, n * 2))):\n",
        '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer(("n", n * 2))):\n    n = T.int64()\n',
        "@T.prim_func(s_tir=True)\ndef f(a: T.handle):\n    n = T.int64()\n"
        "    A = T.match_buffer(a, (n, n * 2))\n",
    ],
)
def test_spellings_of_a_symbolic_buffer(text):
    read = irdsl.parse(text + "    A[n - 1, 0] = 0.0")
    (buffer,) = read.params
    size = buffer.shape[0]
    assert (type(size), size.dtype) == (tir.Var, "int64")
    assert buffer.shape[1].a is size
    assert read.body.indices[0].a is size


def test_a_matched_handle_stands_for_the_buffers_pointer():
    read = irdsl.parse(
        "@T.prim_func(s_tir=True)\ndef f(a: T.handle):\n"
        '    A = T.match_buffer(a, (4,))\n    T.call_packed("g", a)'
    )
    assert "T.reinterpret(T.handle().ty, A.data)" in read.script()


def test_a_variable_that_tvm_declares_inside_the_loop_that_uses_it():
    read = function("for i in T.vectorized(k):\n    k = T.int32()\n    A[k] = x")
    assert read.body.body.indices[0] is read.body.extent


def test_a_buffers_own_offset_is_no_free_variable():
    body = (
        'with T.sblock("b"):\n    T.reads()\n    T.writes(A[0])\n'
        "    cell = T.match_buffer(A[0], (), offset_factor=1)\n    cell[()] = x"
    )
    assert irdsl.structural_equal(function(body), function(body))


def test_a_scalar_buffers_offset_is_int64_unless_given():
    body = 'with T.sblock("b"):\n    T.reads()\n    T.writes()\n    c = T.match_buffer(A[0], (){})'
    assert not irdsl.structural_equal(
        function(body.format("")), function(body.format(", elem_offset=0"))
    )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('"cuda -arch=sm_80"', {"kind": "cuda", "arch": "sm_80", "keys": ("cuda", "gpu")}),
        ('{"kind": "llvm", "mcpu": "znver4"}', {"mcpu": "znver4", "keys": ("cpu",), "tag": ""}),
        ('"cuda", host="c"', {"host": {"tag": "", "keys": ("cpu",), "kind": "c"}}),
    ],
)
def test_a_target_gets_its_defaults(written, expected):
    target = function(f'T.func_attr({{"target": T.target({written})}})').attrs["target"]
    assert {key: target.config[key] for key in expected} == expected


def test_nodes_know_their_place():
    store = function("for i in range(4):\n    A[i] = A[i] + x").body.body
    places = [(n.span.line, n.span.column) for n in (store, store.value, store.indices[0])]
    assert places == [(4, 9), (4, 16), (3, 9)]
