"""Show that ten times the input costs about ten times the time and memory.

    uv run python examples/benchmarks/scale.py [SHAPE...]

Each shape of input is generated at its full size and at a tenth of it, and measured in a process
of its own. A time is the least CPU time of a few runs; memory is the growth of the peak. The small
input is timed ten at a time, so that a busy machine disturbs both sizes alike.
"""

import gc
import json
import resource
import subprocess
import sys
import time

import irdsl

TENSOR = 'R.Tensor((4, 8), "float32")'
RUNS, LONG = 5, 2.0  # a step is repeated until it has taken LONG seconds in all


def relax_function(lines, result, name="main"):
    body = "".join(f"    {line}\n" for line in [*lines, f"return {result}"])
    return f"@R.function\ndef {name}(v0: {TENSOR}):\n{body}"


def prim_func(lines, name="main"):
    body = "".join(f"    {line}\n" for line in lines)
    return f'@T.prim_func(s_tir=True)\ndef {name}(A: T.Buffer((8,), "int32"), v0: T.int32):\n{body}'


def module(functions):
    lines = "".join(functions).splitlines()
    return "@I.ir_module\nclass Module:\n" + "".join(f"    {line}\n" for line in lines)


def kernel(n):
    """About 10 KB of blocks, in the style of a legalized model."""
    block = [
        "for ax0, ax1 in T.grid(T.int64(2), T.int64(4)):",
        '    with T.sblock("T_multiply"):',
        '        v_ax0, v_ax1 = T.axis.remap("SS", [ax0, ax1])',
        "        T.reads(A[v_ax0 * T.int64(4) + v_ax1])",
        "        T.writes(A[v_ax1])",
        "        A[v_ax1] = A[v_ax0 * T.int64(4) + v_ax1] * v0",
    ]
    return prim_func(block * 32, f"kernel{n}")


def constants(count):
    lines = [f"v{n + 1} = R.add(v{n}, R.const([{n}.0] * 8))" for n in range(count)]
    return irdsl.parse(relax_function(lines, f"v{count}")).script()


SHAPES = {
    "bindings": (
        20_000,
        lambda n: relax_function([f"v{i + 1} = R.add(v{i}, v0)" for i in range(n)], f"v{n}"),
    ),
    "rebindings": (20_000, lambda n: relax_function(["v0 = R.add(v0, v0)"] * n, "v0")),
    "lets": (
        20_000,
        lambda n: prim_func(
            [*(f"v{i + 1}: T.let[T.int32] = v{i} + 2" for i in range(n)), f"A[0] = v{n}"]
        ),
    ),
    "terms": (5_000, lambda n: prim_func(["A[0] = " + " + ".join(["A[v0]"] * n)])),
    "functions": (
        5_000,
        lambda n: module(relax_function(["v1 = R.exp(v0)"], "v1", f"f{i}") for i in range(n)),
    ),
    "bytes in a line": (1_000_000, lambda n: prim_func([f"T.call_packed('f'{', v0' * (n // 4)})"])),
    "constants": (10_000, constants),
    "megabytes": (50, lambda n: module(kernel(i) for i in range(100 * n))),
}


def measure(shape, size, batch):
    text = SHAPES[shape][1](size)
    edited = text.replace("R.add", "R.subtract", 1).replace("R.exp", "R.log", 1)
    edited = edited.replace("v0: T.int32", "v0: T.int32, extra: T.int32", 1)
    before, best = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, {}

    def timed(step, function, *arguments):
        began = time.process_time()
        for _ in range(RUNS):
            gc.collect()
            start = time.process_time()
            for _ in range(batch):
                result = None
                result = function(*arguments)
            best[step] = min((time.process_time() - start) / batch, best.get(step, float("inf")))
            if time.process_time() - began > LONG:
                break
        return result

    unit = timed("parse", irdsl.parse, text)
    timed("print", irdsl.script, unit)
    other = irdsl.parse(edited)
    timed("diff", irdsl.diff, unit, other)
    other = irdsl.parse(text)
    timed("equal", irdsl.structural_equal, unit, other)
    timed("hash", irdsl.structural_hash, unit)
    timed("check", irdsl.check, unit)
    del unit, other
    timed("fmt", irdsl.format_source, text)
    return best | {"memory": (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024}


def in_process(shape, size, batch):
    command = [sys.executable, __file__, "--worker", shape, str(size), str(batch)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main(arguments):
    if arguments[:1] == ["--worker"]:
        return print(json.dumps(measure(arguments[1], *map(int, arguments[2:]))))
    print(
        "Each cell is seconds (or MB) at full size, and that divided by the figure for a tenth.\n"
    )
    for row, shape in enumerate(arguments or SHAPES):
        size = SHAPES[shape][0]
        small, large = in_process(shape, size // 10, 10), in_process(shape, size, 1)
        if row == 0:
            print(f"| Input | {' | '.join(map(str.title, large))} |\n{'|---' * (len(large) + 1)}|")
        cells = [
            f"{large[step]:.3g} ({large[step] / max(small[step], 1e-6):.0f}x)" for step in large
        ]
        print(f"| {size:,} {shape} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
