"""GPU kernels: threads, their memory, barriers, shuffles and reductions."""

import numpy as np
import pytest

import irdsl

REVERSE = """
    bx = T.launch_thread("blockIdx.x", 2)
    S = T.alloc_shared((4,))
    tx = T.launch_thread("threadIdx.x", 4)
    S[tx] = A[bx * 4 + tx]
    T.tvm_storage_sync("shared")
    B[bx * 4 + tx] = S[3 - tx]
"""
UNSYNCHRONISED = REVERSE.replace('T.tvm_storage_sync("shared")', "T.evaluate(0)")
THREAD = 'tx = T.launch_thread("threadIdx.x", 8)\n'
CROSS_THREAD = """
    L = T.sblock_alloc_buffer((2,), scope="local")
    for bx in T.thread_binding(2, thread="blockIdx.x"):
        for tx in T.thread_binding(4, thread="threadIdx.x"):
            with T.sblock("sum"):
                vi, vk = T.axis.remap("SR", [bx, tx])
                with T.init():
                    L[vi] = T.float32(0)
                L[vi] = {}
        for tx in T.thread_binding(4, thread="threadIdx.x"):
            B[bx * 4 + tx] = L[bx]
"""
KERNELS = {
    "barrier": (REVERSE, [4, 3, 2, 1, 8, 7, 6, 5]),
    "barriers are implied before lowering": (
        """
        S = T.sblock_alloc_buffer((4,), scope="shared")
        for bx in T.thread_binding(2, thread="blockIdx.x"):
            for tx in T.thread_binding(4, thread="threadIdx.x"):
                S[tx] = A[bx * 4 + tx]
                B[bx * 4 + tx] = S[3 - tx]
        """,
        [4, 3, 2, 1, 8, 7, 6, 5],
    ),
    "a serial loop around the threads": (
        """
        S = T.sblock_alloc_buffer((4,), scope="shared")
        for i in range(2):
            for tx in T.thread_binding(4, thread="threadIdx.x"):
                S[tx] = A[i * 4 + tx]
            for tx in T.thread_binding(3, thread="threadIdx.x"):
                B[i * 4 + tx] = S[3 - tx]
        """,
        [4, 3, 2, 0, 8, 7, 6, 0],
    ),
    "each thread has its own local memory": (
        """
        L = T.alloc_local((1,))
        tx = T.launch_thread("threadIdx.x", 4)
        v = T.launch_thread("vthread", 2)
        if tx < 2:
            L[0] = A[v]
        else:
            L[0] = A[tx]
        B[v * 4 + tx] = L[0]
        """,
        [1, 1, 3, 4, 2, 2, 3, 4],
    ),
    "a sum across threads": (CROSS_THREAD.format("L[vi] + A[vi * 4 + vk]"), [10] * 4 + [26] * 4),
    "any reduction across threads": (
        CROSS_THREAD.format("T.Select(L[vi] > A[7 - vi - vk], L[vi], A[7 - vi - vk])"),
        [8] * 4 + [7] * 4,
    ),
    "allreduce": (
        """
        ty = T.launch_thread("threadIdx.y", 2)
        tx = T.launch_thread("threadIdx.x", 3)
        L = T.alloc_local((1,))
        with T.attr(T.comm_reducer(lambda x, y: x * y, [T.float32(1)]), "reduce_scope", 0):
            T.tvm_thread_allreduce(T.uint32(1), A[ty * 4 + tx], tx + ty < 3, L[0], tx)
        B[ty * 4 + tx] = L[0]
        """,
        [6, 6, 6, 0, 30, 30, 30, 0],
    ),
    "shuffle": (THREAD + "B[tx] = T.tvm_warp_shuffle(255, A[tx], 5, 4, 32)", [2] * 4 + [6] * 4),
    "shuffle up": (
        THREAD + "B[tx] = T.tvm_warp_shuffle_up(255, A[tx], 1, 4, 32)",
        [1, 1, 2, 3, 5, 5, 6, 7],
    ),
    "shuffle down": (
        THREAD + "B[tx] = T.tvm_warp_shuffle_down(255, A[tx], 2, 4, 32)",
        [3, 4, 3, 4, 7, 8, 7, 8],
    ),
    "shuffle xor": (
        THREAD + "B[tx] = T.tvm_warp_shuffle_xor(255, A[tx], 1, 32, 32)",
        [2, 1, 4, 3, 6, 5, 8, 7],
    ),
    "active mask": (
        THREAD + 'if tx % 4 == 0:\n    B[tx] = T.Cast("float32", T.tvm_warp_activemask())',
        [17, 0, 0, 0, 17, 0, 0, 0],
    ),
    "atomics": (
        THREAD + "T.cuda.atomic_add(T.address_of(B[tx % 2]), A[tx])",
        [16, 20, 0, 0, 0, 0, 0, 0],
    ),
    "all threads write one value": (THREAD + "B[0] = A[2]", [3, 0, 0, 0, 0, 0, 0, 0]),
    "a thread returns early": (
        THREAD + "if tx > 2:\n    T.thread_return()\nfor k in range(2):\n"
        '    T.tvm_storage_sync("shared")\nB[tx] = A[tx]',
        [1, 2, 3, 0, 0, 0, 0, 0],
    ),
    "scratch of a whole tensor": (
        """
        L = T.sblock_alloc_buffer((100000,), scope="local")
        for tx in T.thread_binding(8, thread="threadIdx.x"):
            L[tx] = T.float32(0)
            for k in range(2):
                L[tx] += A[tx]
            B[tx] = L[tx]
        """,
        [2, 4, 6, 8, 10, 12, 14, 16],
    ),
}


@pytest.mark.parametrize("name", KERNELS)
def test_kernel(result, name):
    assert result(KERNELS[name][0]) == KERNELS[name][1]


# A body, its fault's code, and a part of the message.
FAULTS = {
    "no barrier": (
        UNSYNCHRONISED,
        "race",
        "S[3], which the thread threadIdx.x = 3 writes, is read",
    ),
    "no barrier before the next write": (
        REVERSE + "    S[tx] = A[0]",
        "race",
        "which the thread threadIdx.x = 2 reads, is written",
    ),
    "threads add": (THREAD + "B[0] += A[tx]", "race", "B[0]"),
    "threads count": (THREAD + "B[0] += T.float32(1)", "race", "B[0], which other threads read"),
    "threads write": (THREAD + "B[tx // 2] = A[tx]", "race", "different values to B[0]"),
    "no barrier orders blocks": (
        """
        bx = T.launch_thread("blockIdx.x", 4)
        B[bx] = A[bx]
        T.tvm_storage_sync("shared")
        B[bx + 4] = B[3 - bx]
        """,
        "race",
        "which the block blockIdx.x = 3 writes",
    ),
    "another thread's local memory": (
        "L = T.alloc_local((8,))\n" + THREAD + "L[tx] = A[tx]\nB[tx] = L[7 - tx]",
        "uninitialised",
        "L[7] is used",
    ),
    "another block's shared memory": (
        'S = T.alloc_shared((2,))\nbx = T.launch_thread("blockIdx.x", 2)\n'
        "S[bx] = A[0]\nB[bx] = S[0]",
        "uninitialised",
        "at bx = 1",
    ),
    "a thread too many": (THREAD + "B[tx + 1] = A[0]", "out-of-bounds", "at tx = 7"),
    "divergent barrier": (
        THREAD + 'if tx < 4:\n    T.tvm_storage_sync("shared")',
        "divergent-barrier",
        "only some threads",
    ),
    "a shuffle from no thread": (
        THREAD + "B[tx] = T.tvm_warp_shuffle_down(255, A[tx], 1, 32, 32)",
        "undefined",
        "at tx = 7",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault(error, name):
    body, code, words = FAULTS[name]
    found = error(body)
    assert (found.code, found.is_fault) == (code, True)
    assert words in found.diagnostic.message


def test_lockstep_needs_no_barriers(result):
    assert result(UNSYNCHRONISED, check_races=False) == [4, 3, 2, 1, 8, 7, 6, 5]


def test_scratch_that_is_too_large_to_copy_is_never_mixed_up(error):
    found = error("""
        L = T.sblock_alloc_buffer((100000,), scope="local")
        for tx in T.thread_binding(8, thread="threadIdx.x"):
            if tx == 0:
                L[0] = A[0]
            if tx == 1:
                L[0] = A[1]
            B[tx] = L[0]
    """)
    assert not found.is_fault
    assert "'L' is too large" in found.message


def test_blocks_of_different_batches_race(error):
    found = error(
        'bx = T.launch_thread("blockIdx.x", 5000)\nif bx % 4999 == 0:\n    B[0] = A[bx % 8]'
    )
    assert (found.code, found.variables) == ("race", {"bx": 4999})


def test_tensor_cores(function):
    body = """
        tx = T.launch_thread("threadIdx.x", 32)
        a = T.alloc_buffer((256,), "float16", scope="wmma.matrix_a")
        b = T.alloc_buffer((256,), "float16", scope="wmma.matrix_b")
        c = T.alloc_buffer((256,), scope="wmma.accumulator")
        T.tvm_fill_fragment(c.data, 16, 16, 16, 0, T.float32(1))
        for k in range(2):
            T.tvm_load_matrix_sync(a.data, 16, 16, 16, 0, A.ptr_to([0, k * 16]), 32, "row_major")
            T.tvm_load_matrix_sync(b.data, 16, 16, 16, 0, B.ptr_to([0, k * 16]), 32, "col_major")
            T.tvm_mma_sync(c.data, 0, a.data, 0, b.data, 0, c.data, 0)
        T.tvm_store_matrix_sync(c.data, 16, 16, 16, 0, C.data, 16, "row_major")
    """
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 16, 32)).astype("float16")
    c = np.zeros((16, 16), "float32")
    irdsl.run(function("A: float16[16, 32], B: float16[16, 32], C: float32[16, 16]", body), a, b, c)
    assert (c == a @ b.T + 1).all()
