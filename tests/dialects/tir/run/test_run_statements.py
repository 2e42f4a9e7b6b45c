"""What statements compute, how arguments are bound, and what is refused."""

import numpy as np
import pytest

import irdsl
from irdsl.interpreter import Machine

# A body, and what it leaves in B when A counts from 1 to 8.
PROGRAMS = {
    "scan": (
        "B[0] = A[0]\nfor i in range(1, 8):\n    B[i] = B[i - 1] + A[i]",
        [1, 3, 6, 10, 15, 21, 28, 36],
    ),
    "last write wins": ("for i in range(8):\n    B[i // 4] = A[i]", [4, 8, 0, 0, 0, 0, 0, 0]),
    "histogram": (
        "for i in range(8):\n    B[i * i % 5] += A[i]",
        [7, 14, 0, 0, 15, 0, 0, 0],
    ),
    "step": ("for i in range(1, 8, 3):\n    B[i] = A[i]", [0, 2, 0, 0, 5, 0, 0, 8]),
    "triangle": (
        "for i in T.parallel(8):\n    for j in T.unroll(i):\n        B[i] += A[j]",
        [0, 1, 3, 6, 10, 15, 21, 28],
    ),
    "while": (
        """
        for i in range(8):
            while B[i] * B[i] < A[i]:
                B[i] += T.float32(1)
        """,
        [1, 2, 2, 2, 3, 3, 3, 3],
    ),
    "break and continue": (
        """
        for i in range(8):
            if i % 2 == 1:
                continue
            if A[i] > T.float32(5):
                break
            B[i] = A[i]
        """,
        [1, 0, 3, 0, 5, 0, 0, 0],
    ),
    "return": (
        "for i in range(8):\n    if i == 2:\n        return 0\n    B[i] = A[i]",
        [1, 2, 0, 0, 0, 0, 0, 0],
    ),
    "init and predicate": (
        """
        for k0, i, k1 in T.grid(2, 2, 2):
            with T.sblock("sum"):
                vi = T.axis.spatial(2, i)
                vk = T.axis.reduce(3, k0 * 2 + k1)
                T.where(k0 * 2 + k1 < 3)
                with T.init():
                    B[vi] = T.float32(100)
                B[vi] += A[vi * 4 + vk]
        """,
        [106, 118, 0, 0, 0, 0, 0, 0],
    ),
    "tuple reduction": (
        """
        for k in range(8):
            x: T.let = B[0] + A[k]
            y: T.let = B[1] + A[k] * A[k]
            B[0] = x
            B[1] = y
        """,
        [36, 204, 0, 0, 0, 0, 0, 0],
    ),
    "matched region": (
        """
        M = T.decl_buffer((2, 4), data=A.data)
        for i in range(2):
            with T.sblock("tile"):
                T.reads(M[0:2, i * 2 : i * 2 + 2])
                T.writes(B[i * 4 : i * 4 + 4])
                s, t = T.int32(), T.int32()
                Tile = T.match_buffer(M[:, i*2 : i*2 + 2], (2, 2), strides=(s, t), offset_factor=1)
                for j in range(3):
                    B[i * 4 + j] = Tile[j // 2, j % 2]
                B[i * 4 + 3] = T.Cast("float32", s * 10 + Tile.elem_offset)
        """,
        [1, 2, 5, 40, 3, 4, 7, 42],
    ),
    "vectors": (
        """
        V = T.decl_buffer((4,), "float32x2", data=A.data)
        for i in range(2):
            B[T.Ramp(i, 2, 4)] = V[T.Ramp(i * 2, 1, 2)] * T.Broadcast(A[1], 4)
        """,
        [2, 10, 4, 12, 6, 14, 8, 16],
    ),
    "masked vectors": (
        """
        for i in range(3):
            m: T.let = T.Ramp(i * 4, 1, 4) < T.Broadcast(6, 4)
            x: T.let = T.masked_load("float32x4", A, T.Ramp(i * 4, 1, 4), m)
            T.masked_store(B, x, T.Ramp(i * 4, 1, 4), m)
        """,
        [1, 2, 3, 4, 5, 6, 0, 0],
    ),
    "one memory in two dtypes": (
        """
        raw = T.alloc_buffer((32,), "uint8")
        F = T.decl_buffer((8,), data=raw.data)
        for i in range(8):
            F[i] = A[i]
        for i in range(8):
            B[i] = T.Cast("float32", raw[i * 4 + 3])
        """,
        [63, 64, 64, 64, 64, 64, 64, 65],
    ),
    "pointers": (
        """
        for i in range(2):
            Row = T.decl_buffer((3,), data=T.address_of(A[i * 4 + 1]))
            B[i] = Row[2]
        """,
        [4, 8, 0, 0, 0, 0, 0, 0],
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(result, name):
    assert result(PROGRAMS[name][0]) == PROGRAMS[name][1]


@pytest.mark.parametrize("rows", [1, 300])
def test_floats_are_summed_in_the_order_of_the_loop(function, rows):
    a = np.random.default_rng(0).normal(size=(rows, 500)).astype("float32")
    b = np.zeros(rows, "float32")
    body = f"for i, k in T.grid({rows}, 500):\n    B[i] += A[i, k]"
    irdsl.run(function(f"A: float32[{rows}, 500], B: float32[{rows}]", body), a, b)
    assert b.tolist() == np.add.accumulate(a, axis=1)[:, -1].tolist()


def test_a_loop_nest_takes_few_steps(function):
    body = "for i, j, k in T.grid(64, 64, 64):\n    C[i, j] += A[i, k] * B[k, j]"
    machine = Machine(function("A: int32[64, 64], B: int32[64, 64], C: int32[64, 64]", body))
    a, b, c = *np.arange(8192, dtype="int32").reshape(2, 64, 64), np.zeros((64, 64), "int32")
    machine.run(a, b, c)
    assert (c == a @ b).all()
    assert machine.steps < 300
    assert machine.heap.writer(c, (3, 5)).span.line == 4
    assert machine.heap.writer(a, (3, 5)) is None


def test_a_shared_accumulator_does_not_make_loops_run_in_order(function):
    body = """
        S = T.alloc_buffer((1,), "int32")
        for i, j in T.grid(32, 32):
            S[0] = 0
            for k in range(32):
                S[0] += A[i, k] * A[k, j]
            B[i, j] = S[0]
        A[0, 0] = S[0]
    """
    machine = Machine(function("A: int32[32, 32], B: int32[32, 32]", body))
    a = np.arange(1024, dtype="int32").reshape(32, 32)
    expected = a @ a
    machine.run(a, b := np.zeros_like(a))
    assert (b == expected).all()
    assert a[0, 0] == expected[-1, -1]
    assert machine.steps < 300


COPY = "for i, j in T.grid(A.shape[0], 2):\n    B[i, j] = A[i, j] + x"


def test_arguments_may_be_views_in_any_order(function):
    unit = function('A: int32["n", 2], B: int32["n", 2], x: T.int32', COPY)
    a, b = np.arange(6, dtype="int32").reshape(2, 3), np.zeros((3, 4), "int32")
    irdsl.run(unit, a.T, b[::-1, ::2], 10)
    assert b.tolist() == [[12, 0, 15, 0], [11, 0, 14, 0], [10, 0, 13, 0]]
    assert irdsl.run(unit, a.T[:0], b[:0, :2], 1) is None


def test_arguments_may_overlap(function):
    unit, a = (
        function('A: int32["n", 2], B: int32["n", 2], x: T.int32', COPY),
        np.zeros((4, 2), "i"),
    )
    irdsl.run(unit, a[:-1], a[1:], 1)
    assert a[:, 0].tolist() == [0, 1, 2, 3]


def test_a_strided_parameter_lies_as_it_is_declared(function):
    unit = function(
        'A: T.Buffer((2, 2), "int32", strides=(4, 1))',
        'Flat = T.decl_buffer((6,), "int32", data=A.data)\nFlat[4] = 7',
    )
    irdsl.run(unit, a := np.zeros((2, 2), "int32"))
    assert a.tolist() == [[0, 0], [7, 0]]


GOOD = np.zeros((3, 2), "int32")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((GOOD,), r"takes 3 arguments \(A, B, x\), not 1"),
        ((GOOD.tolist(), GOOD, 1), "'A' must be a NumPy array, not a list"),
        ((GOOD.astype("int64"), GOOD, 1), "'A' must have the dtype int32, not int64"),
        ((GOOD[0], GOOD, 1), "'A' must have 2 axes"),
        ((GOOD, GOOD[:2], 1), r"'B' must have the shape \(3, 2\), not \(2, 2\)"),
        ((GOOD, GOOD, 2**40), "'x' must fit in int32"),
        ((GOOD, GOOD, "1"), "'x' must be a number"),
        ((GOOD, np.broadcast_to(np.int32(0), (3, 2)), 1), "'B' is read-only"),
    ],
)
def test_an_unfit_argument_is_named(function, args, message):
    with pytest.raises(irdsl.RunError, match=message) as caught:
        irdsl.run(function('A: int32["n", 2], B: int32["n", 2], x: T.int32', COPY), *args)
    assert not caught.value.is_fault


MODULE = """
@I.ir_module
class Module:
    @T.prim_func(private=True)
    def clip(x: T.float32) -> T.float32:
        if x > T.float32(2):
            return T.float32(2)
        return x

    @T.prim_func
    def kernel(p: T.handle("float32"), n: T.int32):
        P = T.decl_buffer((n,), data=p)
        tx = T.launch_thread("threadIdx.x", n)
        P[tx] = Module.clip(P[tx]) * T.float32(10)

    @T.prim_func
    def main(A: T.Buffer((4,), "float32"), n: T.int32):
        T.call_packed("kernel", A.data, n, n)
"""


def test_functions_call_each_other():
    module = irdsl.parse(MODULE)
    irdsl.run(module, a := np.arange(4, dtype="float32"), 4)
    assert a.tolist() == [0, 10, 20, 20]
    assert irdsl.run(module, 7.0, function="clip") == 2
    with pytest.raises(irdsl.RunError, match=r"(?s)P\[4\] lies outside the 16 bytes.*called here"):
        irdsl.run(module, a, 5)


def test_the_caller_supplies_external_functions(result):
    def reverse(source, target):
        target[:] = source[::-1]

    body = """
        S = T.alloc_buffer((8,))
        T.call_packed("reverse", A, S)
        for i in range(8):
            B[i] = T.call_extern("float32", "first", T.address_of(S[i]), i)
    """
    externs = {"reverse": reverse, "first": lambda elements, i: float(elements[0] + i)}
    assert result(body, externs=externs) == [8] * 8


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ('T.call_extern("int32", "cblas_sgemm")', "'cblas_sgemm'"),
        ("T.evaluate(T.vscale())", "T.vscale"),
        ("T.cuda.grid_sync()", "T.cuda.grid_sync"),
        ("T.evaluate(T.made_up(1))", "T.made_up"),
        ('T.call_intrin("float32", "tirx.exp")', "T.exp does not take 0 operands"),
        ('T.evaluate(T.dp4a("a", "b", 0))', "must be numbers"),
        ('T.evaluate(T.call_intrin("int32", "tirx.clz", A.data))', "must be numbers"),
        ('T.evaluate(T.call_intrin("float32", "tirx.nextafter", "a", 1))', "must be numbers"),
        ("T.evaluate(T.exp(1))", r"no meaning for \(int32\)"),
        ('x = T.launch_thread("lane", 2)\nB[x] = A[x]', "'lane'"),
        ('S = T.alloc_buffer((1,), "int3")', "int3"),
        ('T.evaluate(T.reinterpret("uint64", A.data))', "between a pointer and a number"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(result, body, name):
    with pytest.raises(irdsl.RunError, match=name) as caught:
        result(body)
    assert (caught.value.is_fault, caught.value.line) == (False, 3)


def test_forms_of_older_versions_run():
    text = """
@T.prim_func
def f(B: T.Buffer((2,), "int32")):
    table = T.allocate_const([5, 7], "int32", [2])
    Table = T.Buffer((2,), "int32", data=table)
    with T.allocate([2], "int32", "global") as data:
        S = T.Buffer((2,), "int32", data=data)
        for i in range(2):
            with T.LetStmt(Table[1 - i]) as x:
                S[i] = x
            B[i] = S[i] + 1
    T.evaluate(0)
"""
    irdsl.run(irdsl.parse(text, version="0.17"), b := np.zeros(2, "int32"))
    assert b.tolist() == [8, 6]


def test_a_condition_that_is_no_number_is_refused():
    condition = 'T.call_intrin("int32", "tirx.tvm_stack_make_shape")'
    kernel = irdsl.parse(f"@T.prim_func\ndef f():\n    if {condition}:\n        T.evaluate(1)\n")
    with pytest.raises(irdsl.RunError, match="a number is needed"):
        irdsl.run(kernel)


VECTOR = "T.Ramp(1, 1, 3)"
FRAGMENT = 'F = T.alloc_buffer((256,), "float32", scope="wmma.accumulator")\n'


@pytest.mark.parametrize(
    "body",
    [
        "T.evaluate(T.TVMBackendAllocWorkspace(1, 0, {}, 2, 32))",
        'T.evaluate(T.tvm_access_ptr("float32", A.data, {}, 1, 1))',
        "T.evaluate(T.handle_add_byte_offset(A.data, {}))",
        "T.evaluate(T.tvm_stack_make_shape({}))",
        'T.evaluate(T.get_active_lane_mask("boolx4", {}, 3))',
        "T.evaluate(T.dp4a({}, 1, 0))",
        'T.evaluate(T.masked_load("float32x4", A, {}, T.Broadcast(True, 4)))',
        "T.masked_store(B, T.Broadcast(1.0, 4), T.Ramp(0, 1, 4), {} < 2)",
        FRAGMENT + "T.tvm_fill_fragment(F.data, {}, 16, 16, 0, 0)",
        FRAGMENT + "T.tvm_fill_fragment(F.data, 16, 16, 16, {}, 0)",
        FRAGMENT + "T.tvm_fill_fragment(F.data, 16, 16, 16, 0, {})",
        "D = T.decl_buffer((2,), data=A.data, elem_offset={})",
        "while {} < 2:\n    B[0] = 1.0",
        'with T.sblock("b"):\n    T.where({} < 2)\n    B[0] = 1.0',
        "return {}",
    ],
)
def test_a_vector_of_the_wrong_length_is_refused(error, body):
    found = error(body.format(VECTOR))
    assert not found.is_fault
    assert "scalar" in found.message or "vector" in found.message


def test_a_fragment_has_one_shape_for_all_threads(error):
    fill = "T.tvm_fill_fragment(F.data, x + 1, 16, 16, 0, 0)"
    found = error(f'x = T.launch_thread("threadIdx.x", 2)\n{FRAGMENT}{fill}')
    assert "the same for all threads" in found.message
