import pytest

import irdsl
from irdsl import tir

HEAD = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((64,), "int32"), n: T.int32):\n'
F = 'T.call_extern("int32", "f")'
THREAD = 't = T.launch_thread("threadIdx.x", 8)'
CASES = [
    ("A[n * 2 + n - n] = n - n", "A[n * 2] = 0"),
    ("A[n // 4] = n % 4", "A[n // 4] = n % 4"),
    (
        "for i, j in T.grid(4, 8):; A[(i * 8 + j) // 8] = (i * 8 + j) % 8",
        "for i, j in T.grid(4, 8):; A[i] = j",
    ),
    ("for i in range(4):; if i < 4:;  A[i] = 1", "for i in range(4):; A[i] = 1"),
    ("for i in range(5):; if i < 4:;  A[i] = 1", "for i in range(5):; if i < 4:;  A[i] = 1"),
    ("for i in range(-2, 2):; A[0] = i // 4", "for i in range(-2, 2):; A[0] = i // 4"),
    ("for i in range(n):; A[0] = T.max(i, 0) + i // 4", "for i in range(n):; A[0] = i // 4 + i"),
    ("if n < n:; A[0] = 1;A[1] = 2", "A[1] = 2"),
    (f"{THREAD};A[t % 8] = 0", f"{THREAD};A[t] = 0"),
    (f"A[0] = {F} - {F} + (n - n)", f"A[0] = {F} - {F}"),
]


def kernel(text):
    return irdsl.parse(HEAD + "".join(f"    {line}\n" for line in text.split(";")))


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_a_kernel(text, expected):
    irdsl.assert_structural_equal(irdsl.simplify(kernel(text)), kernel(expected))


def test_what_is_simple_is_shared():
    function = kernel("for i in range(4):; A[i * 2 + n] = A[i] + 1")
    assert irdsl.simplify(function) is function


def test_shapes_are_simplified():
    text = '@R.function\ndef f(x: R.Tensor(("n", "{}"), "int8")):\n    return x\n'
    result = irdsl.simplify(irdsl.parse(text.format("n * 4 // 2")))
    irdsl.assert_structural_equal(result, irdsl.parse(text.format("n * 2")))


def test_a_long_chain():
    total = x = tir.Var("x")
    for _ in range(5000):
        total = tir.Add(total, x)
    assert irdsl.simplify(total).script() == "x * 5001"
