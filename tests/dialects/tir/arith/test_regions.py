"""A block's body, and the regions that TVM infers for it."""

from textwrap import indent

import pytest

import irdsl

FUNCTION = """\
@T.prim_func(s_tir=True)
def f(A: T.Buffer((64,), "int32"), B: T.Buffer((64, 64), "int32"), n: T.int32):
    for i in range(8):
        with T.sblock("b"):
            v = T.axis.spatial(8, i)
"""
INNER = "for k in range(4):\n with T.sblock('c'):\n  w = T.axis.spatial(64, v * 4 + k)\n  A[w] = 0"

CASES = [
    ("A[v] = B[v, 2]", "B[v, 2]", "A[v]"),
    ("A[v] = A[v - 1] + A[v + 1]", "A[v - 1:v + 2]", "A[v]"),
    ("A[v] = B[A[v], 0]", "B[A[v], 0], A[v]", "A[v]"),
    ("A[v >> 1] = 0", "", "A[0:64]"),
    ("A[T.max(T.min(v >> 1, 9), 2)] = B[T.min(v >> 1, 9), 0]", "B[0:64, 0]", "A[2:10]"),
    ("A[T.ramp(v, 2, 4)] = T.broadcast(0, 4)", "", "A[v:v + 7]"),
    ("for k in range(4):\n A[v * 4 + k] = B[7 - k, k // 2]", "B[4:8, 0:2]", "A[v * 4:v * 4 + 4]"),
    ("for k in range(n):\n A[k] = B[k % 4, k * 4 % 16]", "B[0:4, 0:13]", "A[0:n]"),
    ("for k in range(4):\n for j in range(k + 1):\n  A[j] = 0", "", "A[0:4]"),
    ("for k in range(4):\n A[B[k, 0]] = 0", "B[0:4, 0]", "A[0:64]"),
    ("for k in range(8):\n if k < 3:\n  A[k] = 0\n else:\n  B[k, 0] = 0", "", "A[0:3], B[3:8, 0]"),
    ("for k in range(8):\n A[v] = T.if_then_else(k >= 1, B[k - 1, 0], 0)", "B[0:7, 0]", "A[v]"),
    ("for k in range(8):\n if k < n:\n  A[k] = 0", "", "A[0:8]"),
    ("x: T.let[T.int32] = v + 1\ny: T.let[T.int32] = x * 2\nA[y] = 0", "", "A[(v + 1) * 2]"),
    ("with T.init():\n A[v] = 0\nA[v] = A[v] + B[v, 0]", "B[v, 0]", "A[v]"),
    ("C = T.sblock_alloc_buffer((4,), 'int32')\nC[0] = A[v]", "A[v]", ""),
    ("C = T.match_buffer(B[v, 8:16], (8,), 'int32')\nC[2] = 0", "", "B[v, 10]"),
    ("T.evaluate(T.call_extern('int32', 'f', A.access_ptr('r')))", "A[0:64]", ""),
    (INNER, "", "A[v * 4:v * 4 + 4]"),
]


def parse(body):
    return irdsl.parse(FUNCTION + indent(body, " " * 12) + "\n")


@pytest.mark.parametrize(("body", "reads", "writes"), CASES)
def test_inferred_regions(body, reads, writes):
    irdsl.assert_structural_equal(
        parse(body), parse(f"T.reads({reads})\nT.writes({writes})\n{body}")
    )


def test_a_whole_axis_starts_at_an_int32_zero_whatever_its_size():
    text = FUNCTION.replace("(64,)", "(T.int64(64),)") + " " * 12 + "A[v >> 1] = 0"
    assert "T.writes(A[0:T.int64(64)])" in irdsl.parse(text).script()


def test_a_block_reads_what_its_axes_depend_on():
    body = (
        "for k in range(A[v]):\n with T.sblock('c'):\n  w = T.axis.spatial(A[v], k)\n  B[w, 0] = 0"
    )
    assert parse(body).script().count("T.reads(A[v])") == 2


def test_a_pointer_hides_the_region():
    with pytest.raises(irdsl.ParseError, match="uses the pointer of 'A'"):
        parse("T.evaluate(T.call_extern('int32', 'f', A.data))")


def test_lets_that_double_each_time_stay_bounded():
    lets = "".join(f"x{i + 1}: T.let[T.int32] = x{i} + x{i}\n" for i in range(200))
    body = f"x0: T.let[T.int32] = v\n{lets}A[x200] = 0"
    irdsl.assert_structural_equal(parse(body), parse(f"T.reads()\nT.writes(A[0:64])\n{body}"))
