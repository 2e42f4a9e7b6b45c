"""Faults, with their places, and the programs that only look like one."""

import pytest

from irdsl import Limits

# A body, then its fault's code, line, index and loop variables.
FAULTS = {
    "past the end": (
        "for i, j in T.grid(4, 4):\n    B[i] += A[i * 2 + j]",
        ("out-of-bounds", 4, (8,), {"i": 3, "j": 2}),
    ),
    "negative": ("for i in range(8):\n    B[i - 1] = A[i]", ("out-of-bounds", 4, (-1,), {"i": 0})),
    "the first in order": (
        "for i in range(8):\n    B[i] = A[i + 1]\n    B[i * 3] = A[i]",
        ("out-of-bounds", 5, (9,), {"i": 3}),
    ),
    "one axis only": (
        "M = T.decl_buffer((2, 4), data=A.data)\nB[0] = M[0, 4]",
        ("out-of-bounds", 4, (0, 4), {}),
    ),
    "a view that is too large": (
        "V = T.decl_buffer((16,), data=A.data)\nfor i in range(16):\n    B[0] += V[i]",
        ("out-of-bounds", 5, (8,), {"i": 8}),
    ),
    "a vector's tail": (
        "for i in range(3):\n    B[T.Ramp(i * 3, 1, 3)] = T.Broadcast(A[0], 3)",
        ("out-of-bounds", 4, (8,), {"i": 2}),
    ),
    "scratch reaches the result": (
        """
        S = T.sblock_alloc_buffer((8,))
        U = T.sblock_alloc_buffer((8,))
        for i in range(5):
            S[i] = A[i]
        for i in range(8):
            U[i] = S[i] * A[i]
        for j in range(8):
            B[j] = U[j]
        """,
        ("uninitialised", 8, (5,), {"i": 5}),
    ),
    "a sum with no init": (
        "S = T.alloc_buffer((1,))\nfor k in range(8):\n    S[0] += A[k]\nB[0] = S[0]",
        ("uninitialised", 5, (0,), {"k": 0}),
    ),
    "scratch decides a branch": (
        "S = T.alloc_buffer((2,))\nif S[1] > A[0]:\n    B[0] = A[0]",
        ("uninitialised", 4, (1,), {}),
    ),
    "scratch is an index": (
        'S = T.alloc_buffer((2,), "int32")\nB[S[1]] = A[0]',
        ("uninitialised", 4, (1,), {}),
    ),
    "each iteration's scratch is new": (
        """
        for i in range(2):
            S = T.alloc_buffer((1,))
            if i == 0:
                S[0] = A[0]
            B[i] = S[0]
        """,
        ("uninitialised", 7, (0,), {"i": 1}),
    ),
    "division": (
        'for i in range(8):\n    B[i] = T.Cast("float32", 8 // (i - 5))',
        ("division-by-zero", 4, None, {"i": 5}),
    ),
    "assertion": (
        'for i in range(8):\n    assert A[i] < T.float32(4), "too large"',
        ("assertion", 4, None, {"i": 3}),
    ),
    "parallel sum": ("for k in T.parallel(8):\n    B[0] += A[k]", ("race", 4, (0,), {"k": 1})),
    "parallel writes of one value": (
        "for k in T.parallel(8):\n    B[k // 2] = T.float32(0)",
        ("race", 4, (0,), {"k": 1}),
    ),
    "parallel shift": (
        "for i in range(2):\n    for k in T.parallel(7):\n        B[k] = B[k + 1]",
        ("race", 5, (1,), {"i": 0, "k": 1}),
    ),
    "parallel scratch": (
        "S = T.alloc_buffer((1,))\nfor k in T.parallel(8):\n    S[0] = A[k]\n    B[k] = S[0]",
        ("race", 5, (0,), {"k": 1}),
    ),
    "vectorized sum": ("for k in T.vectorized(8):\n    B[0] += A[k]", ("race", 4, (0,), {"k": 0})),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault(error, name):
    body, expected = FAULTS[name]
    found = error(body)
    assert found.is_fault
    assert (found.code, found.line, found.index, found.variables) == expected


def test_the_message_has_the_element_and_the_loop_variables(error):
    first_line = str(error(FAULTS["past the end"][0])).splitlines()[0]
    assert ":4:" in first_line
    assert "A[8] is out of bounds for the shape (8,), at i = 3, j = 2" in first_line
    assert "which the iteration k = 0 writes" in error(FAULTS["parallel sum"][0]).message


SOUND = {
    "guards": """
        for i in range(12):
            if i < 8:
                B[i] = T.if_then_else(i < 7, A[i + 1], T.Select(i > 9, A[i + 9], A[7] + 1)) - 1
    """,
    "padding is copied and computed with": """
        S = T.alloc_buffer((12,))
        U = T.alloc_buffer((12,))
        for i in range(8):
            S[i] = A[i]
        for i in range(12):
            U[i] = T.max(S[i], T.float32(0))
        for i in range(8):
            B[i] = U[i]
    """,
    "an index that is right only in order": """
        N = T.alloc_buffer((9,), "int32")
        N[0] = 0
        for i in range(8):
            B[i] = A[N[i]]
            N[i + 1] = N[i] + 1
    """,
    "TVM moves a block's scratch into the parallel loop": """
        S = T.sblock_alloc_buffer((1,))
        for i in T.parallel(8):
            S[0] = A[i]
            B[i] = S[0]
    """,
    "a parallel loop runs again": """
        for k in range(2):
            for i in T.parallel(8):
                B[(i + k) % 8] = A[(i + k) % 8]
    """,
}


@pytest.mark.parametrize("name", SOUND)
def test_no_fault(result, name):
    assert result(SOUND[name]) == [1, 2, 3, 4, 5, 6, 7, 8]


def test_races_can_be_overlooked(result):
    assert result(FAULTS["parallel sum"][0], check_races=False)[0] == 36


@pytest.mark.parametrize(
    ("body", "limits", "code"),
    [
        ("while A[0] > T.float32(0):\n    B[0] += A[0]", Limits(steps=1000), "step-limit"),
        ("for i, j in T.grid(2000000000, 2000000000):\n    B[0] += A[0]", None, "step-limit"),
        ('x = T.launch_thread("blockIdx.x", T.int64(2**50))\nB[0] = A[0]', None, "step-limit"),
        ("for i in range(2000000000):\n    B[0] = B[0] * A[0] + A[0]", None, "step-limit"),
        ("S = T.alloc_buffer((1000000, 1000000))", None, "memory-limit"),
        ("S = T.alloc_buffer((1000,))", Limits(memory=1000), "memory-limit"),
    ],
)
def test_limits(error, body, limits, code):
    found = error(body, limits=limits)
    assert (found.code, found.is_fault) == (code, False)


def test_freed_memory_does_not_count(result):
    body = "for i in range(1, 8):\n    S = T.alloc_buffer((1000,))\n"
    body += "    S[0] = B[i - 1]\n    B[i] = S[0] + A[0]"
    assert result(body, limits=Limits(memory=10_000))[7] == 7


def test_progress_is_reported(result):
    steps = []
    result("for i in range(1500):\n    B[0] = B[0] * A[0] + A[0]", progress=steps.append)
    assert len(steps) > 2
    assert steps == sorted(set(steps))
