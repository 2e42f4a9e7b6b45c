"""Measure `irdsl.run` beside TVM, and print a Markdown table.

    python examples/benchmarks/run.py --tvm PYTHON_WITH_TVM [--size 256]

Each tool gets a process of its own for each program. It imports, reads the program and runs it
once, and TVM compiles it for the CPU in between. A time is the least CPU time of several such
processes. TVM cannot run the GPU kernel here, so it is given the plain one instead.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time

HEADER = """
@T.prim_func(s_tir=True)
def main(A: T.Buffer((N, N), "float32"), B: T.Buffer((N, N), "float32"),
         C: T.Buffer((N, N), "float32")):
"""
PLAIN = """
    for i, j, k in T.grid(N, N, N):
        with T.sblock("C"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]
"""
TILED = """
    for i0, j0, k0, k1, i1, j1 in T.grid(N // 32, N // 32, N // 4, 4, 32, 32):
        with T.sblock("C"):
            vi = T.axis.spatial(N, i0 * 32 + i1)
            vj = T.axis.spatial(N, j0 * 32 + j1)
            vk = T.axis.reduce(N, k0 * 4 + k1)
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]
"""
GPU = """
    by = T.launch_thread("blockIdx.y", N // 32)
    bx = T.launch_thread("blockIdx.x", N // 32)
    SA = T.alloc_shared((32, 16))
    SB = T.alloc_shared((16, 32))
    L = T.alloc_local((4, 4))
    ty = T.launch_thread("threadIdx.y", 8)
    tx = T.launch_thread("threadIdx.x", 8)
    for i, j in T.grid(4, 4):
        L[i, j] = T.float32(0)
    for k0 in range(N // 16):
        T.tvm_storage_sync("shared")
        for n in range(8):
            e: T.let[T.int32] = n * 64 + ty * 8 + tx
            SA[e // 16, e % 16] = A[by * 32 + e // 16, k0 * 16 + e % 16]
            SB[e // 32, e % 32] = B[k0 * 16 + e // 32, bx * 32 + e % 32]
        T.tvm_storage_sync("shared")
        for k1, i, j in T.grid(16, 4, 4):
            L[i, j] = L[i, j] + SA[ty * 4 + i, k1] * SB[k1, tx * 4 + j]
    for i, j in T.grid(4, 4):
        C[by * 32 + ty * 4 + i, bx * 32 + tx * 4 + j] = L[i, j]
"""
PROGRAMS = {"plain": PLAIN, "tiled": TILED, "GPU": GPU}


def measure(tool, name, size):
    import numpy as np

    text = (HEADER + PROGRAMS[name]).replace("N", str(size))
    a, b = np.random.default_rng(0).random((2, size, size), "float32")
    c = np.zeros((size, size), "float32")
    if tool == "irdsl":
        import irdsl

        imported = time.process_time()
        irdsl.run(irdsl.parse(text), a, b, c)
    else:
        import tvm

        imported = time.process_time()
        arrays = [tvm.runtime.tensor(it) for it in (a, b, c)]
        tvm.compile(tvm.script.from_source(text), target="llvm")(*arrays)
        c = arrays[2].numpy()
    seconds, memory = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if not np.allclose(c, a @ b, rtol=1e-4):
        sys.exit(f"{tool} gives wrong numbers for the {name} matmul")
    return seconds, seconds - imported, memory / 1024


def in_process(python, tool, name, size):
    """Both tools may cache their bytecode, as an installed package has it."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    command = [python, __file__, "--worker", tool, name, "--size", str(size)]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment)
    return json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tvm", default=os.environ.get("TVM_PYTHON"), help="a Python with TVM")
    parser.add_argument("--size", type=int, default=256, help="a multiple of 32")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return print(json.dumps(measure(*options.worker, options.size)))
    if not options.tvm:
        parser.error("give --tvm, or set TVM_PYTHON")
    if options.size < 32 or options.size % 32:
        parser.error("the size is a multiple of 32")

    print(f"A matmul of the size {options.size}. Each cell is irdsl / TVM.\n")
    print("| Program | Whole process | After the import | Peak memory |\n|---|---|---|---|")
    for name in PROGRAMS:
        sides = (sys.executable, "irdsl", name), (options.tvm, "tvm", name.replace("GPU", "plain"))
        runs = [[in_process(*it, options.size) for it in sides] for _ in range(options.runs)]
        whole, after, memory = zip(*map(min, zip(*runs, strict=True)), strict=True)
        cells = [f"{ours:.2f} / {theirs:.2f} s" for ours, theirs in (whole, after)]
        print(
            f"| {name} | {' | '.join(cells)} | {memory[0]:.0f} / {memory[1]:.0f} MB |", flush=True
        )


if __name__ == "__main__":
    main()
