"""Mistakes that TVM compiles in silence. Each case is a body, with what is said about it."""

from textwrap import indent

import pytest

import irdsl

HEADER = """\
@T.prim_func(s_tir=True)
def f(A: T.Buffer((10,), "int32"), B: T.Buffer((10,), "int32"), V: T.Buffer(("n",), "int32"),
      W: T.Buffer(("m",), "int32"), p: T.int32):
"""
LOOP = "for i in range(10):\n    "
TILES = "for i, j in T.grid(3, 4):\n    "
BLOCK = 'for i, k in T.grid(10, 10):\n    with T.sblock("b"):\n        '
AXES = BLOCK + 'vi, vk = T.axis.remap("{}", [i, k])\n        '

FOUND = [
    (LOOP + "B[i] = A[i + 1]", "out-of-bounds", "at i = 9 the index is 10"),
    (LOOP + "B[i - 1] = 0", "out-of-bounds", "at i = 0 the index is -1"),
    (TILES + "B[i * 4 + j] = 0", "out-of-bounds", "at i = 2, j = 2 the index is 10"),
    (TILES + "if i * 4 + j <= 10:\n        B[i * 4 + j] = 0", "out-of-bounds", "index is 10"),
    (LOOP + "x: T.let = i * 2\n    B[x] = 0", "out-of-bounds", "at i = 5 the index is 10"),
    (LOOP + "for j in range(i + 2):\n        B[j] = 0", "out-of-bounds", "j = 10"),
    (LOOP + "if p > 0:\n        B[i + 1] = 0", "out-of-bounds", "index is 10"),
    ("for i in range(3):\n    B[i * 4 : i * 4 + 4] = T.Broadcast(0, 4)", "out-of-bounds", "is 11"),
    ("for i in range(0, 13, 3):\n    B[i] = 0", "out-of-bounds", "at i = 12"),
    ("for i in range(n):\n    V[i + 1] = 0", "out-of-bounds", "at n = 1, i = 0 the index is 1"),
    ('t = T.launch_thread("threadIdx.x", 32)\nB[t] = 0', "out-of-bounds", "at t = 10"),
    (BLOCK + "v = T.axis.spatial(10, i + k)\n        B[v] = 0", "axis-out-of-range", "it is 10"),
    (AXES.format("SS") + "B[vi] += A[vk]", "spatial-reduction", "'vk' is spatial"),
    (AXES.format("SR") + "T.reads()\n        B[vi] = A[vk]", "undeclared-access", "omits it"),
    (AXES.format("SR") + "T.reads(A[vi])\n        B[vi] = A[vk]", "undeclared-access", "A[1]"),
    ("for i in T.parallel(10):\n    B[0] += A[i]", "race", "the parallel loop"),
    ('t = T.launch_thread("blockIdx.x", 4)\nB[0] += A[t]', "race", "along blockIdx.x"),
    ('S = T.alloc_buffer((4,), "int32")\nB[0] = S[0]', "never-written", "'S' is read"),
    ("B[0] == 1", "no-effect", "`=`"),
    ("for i in range(0, 4, 0):\n    B[i] = 0", "loop-step", "step of 0"),
    ("while T.float32(A[0]):\n    A[0] = 0", "float-condition", "float32"),
    ("continue", "jump-outside-loop", "`continue`"),
]
SOUND = [
    TILES + "if i * 4 + j < 10:\n        B[i * 4 + j] = 0",
    TILES + "if 10 <= j + 4 * i:\n        B[0] = 0\n    else:\n        B[i * 4 + j] = 0",
    LOOP + "B[i] = T.if_then_else(i < 9, A[i + 1], 0)",
    LOOP + "B[i] = T.Cast('int32', i > 0 and A[i - 1] > 0)",
    LOOP + "B[i - i + 9] = 0",
    LOOP + "if A[i] > 0:\n        B[i + 1] = 0",
    LOOP + "B[i + p] = A[A[i]]",
    LOOP + "B[i + 1] = 0\n    if i == 8:\n        break",
    LOOP + 'assert i < 9, "too far"\n    B[i + 1] = 0',
    LOOP + 'T.call_extern("int32", "g", T.address_of(B[i + 1]))',
    "for i in range(0, 12, 3):\n    B[i] = 0",
    "for i in range(n):\n    W[i] = V[i] + A[i]",
    BLOCK + "v = T.axis.spatial(10, i + k)\n        T.where(i + k < 10)\n        B[v] = 0",
    AXES.format("SR") + "B[vi] += A[vk]",
    AXES.format("SR") + "T.reads(A[0:10])\n        B[vi] = A[vk]",
    "for i in T.parallel(10):\n    B[i] += A[i]",
    "for i in T.parallel(10):\n    if i == 0:\n        B[0] += A[i]",
    'for i in T.parallel(10):\n    S = T.alloc_buffer((1,), "int32")\n    S[0] = 0\n    S[0] += 1',
    'S = T.alloc_buffer((4,), "int32")\nT.call_extern("int32", "fill", S.data)\nB[0] = S[0]',
    "T.evaluate(B[0] == 1)",
]


def findings(body):
    return irdsl.check(irdsl.parse(HEADER + indent(body, "    ")))


@pytest.mark.parametrize(("body", "code", "words"), FOUND)
def test_a_mistake_is_reported_once(body, code, words):
    [found] = findings(body)
    assert (found.severity, found.code) == ("warning", code)
    assert words in found.message


@pytest.mark.parametrize("body", SOUND)
def test_nothing_is_said_of_what_may_be_right(body):
    assert findings(body) == []


def test_two_functions_with_one_symbol():
    function = irdsl.parse(HEADER + "    B[0] = 0")
    [found] = irdsl.check(irdsl.IRModule({"a": function, "b": function}))
    assert found.code == "duplicate-symbol"


def test_an_intrinsic_that_lacks_its_operand_is_no_crash():
    text = '@T.prim_func(s_tir=True)\ndef f():\n    if T.call_intrin("bool", "{}"):\n        pass\n'
    assert irdsl.check(irdsl.parse(text.format("tirx.likely"))) == []
    with pytest.raises(irdsl.ParseError, match="takes a buffer"):
        irdsl.parse(text.format("tirx.buffer_data"))
