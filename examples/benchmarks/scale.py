"""Show that ten times the input costs about ten times the time and memory.

    python examples/benchmarks/scale.py [--tvm PYTHON] [--earlier PYTHON] [--shrink N] [SHAPE...]

Each shape of input is generated at its full size and at a tenth of it, and measured as in
beside_tvm.py. Memory is the growth of the peak in one parse. The small input is timed ten at a
time, so that a busy machine disturbs both sizes alike. With TVM, use --shrink 100 or more.
"""

import argparse
import tempfile
from pathlib import Path

import irdsl

TENSOR = 'R.Tensor((4, 8), "float32")'
STEPS = ("parse", "equal", "hash", "print", "print at width 100", "diff", "check", "fmt")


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
    "kernels of 10 KB": (5_000, lambda n: module(kernel(i) for i in range(n))),
}


def write(folder, shape, size):
    """The paths of an input, and of a copy with one small change."""
    text = SHAPES[shape][1](size)
    edited = text.replace("R.add", "R.subtract", 1).replace("R.exp", "R.log", 1)
    edited = edited.replace("v0: T.int32", "v0: T.int32, extra: T.int32", 1)
    paths = Path(folder, "input.tvms"), Path(folder, "edited.tvms")
    for path, content in zip(paths, (text, edited), strict=True):
        path.write_text(content, "utf-8")
    return paths


def main():
    from beside_tvm import add_tool_arguments, measure, print_row, tools_of

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"among {', '.join(SHAPES)}")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide the sizes by N")
    add_tool_arguments(parser)
    options = parser.parse_args()
    if unknown := set(options.shapes) - SHAPES.keys():
        parser.error(f"there is no shape {min(unknown)!r}")
    tools, columns = tools_of(options), (*STEPS, "memory growth")
    print(
        "Each cell is seconds (or MB) at full size, and that divided by the figure for a tenth.\n"
    )
    print_row("Input", "Tool", *map(str.capitalize, columns), is_header=True)
    for shape in options.shapes or SHAPES:
        tenth, results = max(1, SHAPES[shape][0] // options.shrink // 10), []
        for size, batch in ((tenth, 10), (10 * tenth, 1)):
            with tempfile.TemporaryDirectory() as folder:
                path, edited = write(folder, shape, size)
                results.append(measure(tools, path, STEPS, options.runs, batch, edited))
        for tool in tools:
            small, large = (figures[tool] for figures in results)
            cells = [cell(large.get(step), small.get(step)) for step in columns]
            print_row(f"{10 * tenth:,} {shape}", tool, *cells)


def cell(large, small):
    return "" if large is None else f"{large:.3g}" + (f" ({large / small:.0f}x)" if small else "")


if __name__ == "__main__":
    main()
