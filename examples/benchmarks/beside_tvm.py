"""Measure irdsl beside TVM and an earlier irdsl in one run, and print Markdown tables.

    python examples/benchmarks/beside_tvm.py [--tvm PYTHON] [--earlier PYTHON] [FILE...]

With no files, it generates three dumps. Each tool works on a file in a process of its own, and the
tools take turns. A time is the least CPU time of several runs, on nodes that were just parsed.
Memory is the peak after one parse, as Linux reports it. TVM executes the files, so give it trusted
ones only.
"""

import argparse
import gc
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import ExitStack
from pathlib import Path

SMALL = Path(__file__).resolve().parent.parent / "mlp.tvms"
TVM_PRINT = "import sys, tvm; print(tvm.script.from_source(open(sys.argv[1]).read()).script())"
STEPS = ("parse", "equal", "hash", "print", "print at width 100", "fmt")

LAYER = """\
n{i} = R.nn.rms_norm(x{i}, gain, axes=[-1])
t{i} = R.permute_dims(weight)
m{i} = R.matmul(n{i}, t{i})
h{i} = R.reshape(m{i}, R.shape([1, 128, 4, 64]))
s{i} = R.nn.softmax(h{i}, axis=-1)
r{i} = R.reshape(s{i}, R.shape([1, 128, 256]))
x{j} = R.add(x{i}, r{i})
"""
GRAPH = """\
@R.function
def main(x0: R.Tensor((1, 128, 256), "float32"), gain: R.Tensor((256,), "float32"),
         weight: R.Tensor((256, 256), "float32")):
    with R.dataflow():
{layers}        R.output(x{count})
    return x{count}
"""
KERNEL = """\
@T.prim_func(private=True, s_tir=True)
def matmul{index}(A: T.Buffer(({m}, {k}), "float32"), B: T.Buffer(({k}, {n}), "float32"),
                  C: T.Buffer(({m}, {n}), "float32")):
    T.func_attr({{"tirx.noalias": True}})
    for {loops}:
        with T.sblock("matmul"):
            {axes}
            with T.init():
                C[v_i, v_j] = T.float32(0.0)
            C[v_i, v_j] = C[v_i, v_j] + A[v_i, v_k] * B[v_k, v_j]
"""


def graph(count):
    layers = "".join(LAYER.format(i=i, j=i + 1) for i in range(count))
    return GRAPH.format(layers=textwrap.indent(layers, " " * 8), count=count)


def kernels(count, tiled):
    """Matrix products of random sizes, with plain loops or with each loop split in two."""
    generator = random.Random(0)
    for index in range(count):
        tiles = dict(zip("ijk", generator.sample(range(2, 120), 3), strict=True))
        m, n, k = sizes = [f"T.int64({8 * tile})" for tile in tiles.values()]
        loops = f"i, j, k in T.grid({m}, {n}, {k})"
        axes = ['v_i, v_j, v_k = T.axis.remap("SSR", [i, j, k])']
        if tiled:
            extents = [f"T.int64({extent})" for extent in (*tiles.values(), 8, 8, 8)]
            loops = f"i_0, j_0, k_0, i_1, j_1, k_1 in T.grid({', '.join(extents)})"
            axes = [
                f"v_{it} = T.axis.{kind}({size}, {it}_0 * T.int64(8) + {it}_1)"
                for it, kind, size in zip(
                    "ijk", ("spatial", "spatial", "reduce"), sizes, strict=True
                )
            ]
        yield KERNEL.format(index=index, m=m, n=n, k=k, loops=loops, axes="; ".join(axes))


def generated(folder):
    """The paths of three dumps, with the types and regions that TVM would print."""
    import irdsl

    bodies = {"graph": [graph(400)], "kernels": kernels(500, False), "tiled": kernels(400, True)}
    for name, functions in bodies.items():
        text = "@I.ir_module\nclass Module:\n" + textwrap.indent("".join(functions), "    ")
        (path := Path(folder, f"{name}.tvms")).write_text(irdsl.parse(text).script(), "utf-8")
        yield path


def functions_of(tool):
    """The function for each step that a tool has."""
    if tool == "TVM":
        import tvm
        import tvm_ffi

        equal, fingerprint = tvm_ffi.structural_equal, tvm_ffi.structural_hash
        own = {"parse": tvm.script.from_source}
    else:
        import irdsl

        equal, fingerprint = irdsl.structural_equal, irdsl.structural_hash
        own = {"parse": irdsl.parse, "fmt": irdsl.format_source, "check": irdsl.check}
        own |= {"diff": irdsl.diff, "print at width 100": lambda unit: unit.script(width=100)}
    own["equal"] = lambda a, b: equal(a, b, map_free_vars=True)  # a lowered dump may have some
    return {"hash": fingerprint, "print": lambda unit: unit.script()} | own


def peak_megabytes():
    """Linux's own figure, because that of getrusage starts at the parent's peak."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def serve(tool, path):
    """For each line of input, run the steps that it lists and answer with their times."""
    functions, text = functions_of(tool), Path(path).read_text("utf-8")
    before, other = peak_megabytes(), functions["parse"](text)
    memory = {"memory": peak_megabytes(), "memory growth": peak_megabytes() - before}
    for line in sys.stdin:
        (steps, batch, edited), times, unit = json.loads(line), {}, None
        for step in filter(functions.__contains__, steps):
            arguments = {"parse": [text], "fmt": [text], "equal": [unit, other]}.get(step, [unit])
            if step == "diff":
                arguments.append(functions["parse"](Path(edited).read_text("utf-8")))
            gc.collect()
            start = time.process_time()
            for _ in range(batch):
                result = None
                result = functions[step](*arguments)
            times[step] = (time.process_time() - start) / batch
            if step == "parse":
                unit = result
            elif step == "equal" and not result:
                sys.exit(f"{tool} finds {path} unequal to itself")
        print(json.dumps(times | memory), flush=True)


def measure(tools, path, steps, runs, batch=1, edited=None):
    """The best figure of each step, by tool. A tool that fails on the file has none."""
    best = {tool: {} for tool in tools}
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = {
            tool: stack.enter_context(
                subprocess.Popen([python, __file__, "--worker", tool, path], **pipes)
            )
            for tool, python in tools.items()
        }
        for _ in range(runs):
            for tool, worker in list(workers.items()):
                if worker.poll() is None:
                    print(json.dumps([steps, batch, str(edited)]), file=worker.stdin, flush=True)
                if not (answer := worker.stdout.readline()):
                    del workers[tool]
                for step, figure in json.loads(answer or "{}").items():
                    best[tool][step] = min(figure, best[tool].get(step, figure))
    return best


def cold_start(tools, runs):
    """By the clock. Each tool may cache its bytecode, as an installed package has it."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    best = {}
    for _ in range(runs):
        for tool, python in tools.items():
            program = ["-c", TVM_PRINT] if tool == "TVM" else ["-P", "-m", "irdsl", "print"]
            start = time.perf_counter()
            subprocess.check_output([python, *program, SMALL], env=environment)
            best[tool] = min(time.perf_counter() - start, best.get(tool, float("inf")))
    return best


def add_tool_arguments(parser):
    parser.add_argument("--tvm", metavar="PYTHON", help="a Python that has TVM")
    parser.add_argument("--earlier", metavar="PYTHON", help="a Python that has an earlier irdsl")
    parser.add_argument("--runs", type=int, default=3)


def tools_of(options):
    pythons = {"irdsl": sys.executable, "earlier irdsl": options.earlier, "TVM": options.tvm}
    return {tool: python for tool, python in pythons.items() if python}


def print_row(*cells, is_header=False):
    print(f"| {' | '.join(cells)} |" + f"\n{'|---' * len(cells)}|" * is_header, flush=True)


def cell(figure, ours=None, unit="ms"):
    if figure is None:
        return ""
    shown = figure * 1000 if unit == "ms" else figure
    ratio = f" ({figure / ours:.3g}x)" if ours else ""
    return f"{shown:,.{0 if shown >= 10 else 1}f} {unit}{ratio}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    add_tool_arguments(parser)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    parser.set_defaults(tvm=os.environ.get("TVM_PYTHON"))
    options = parser.parse_args()
    if options.worker:
        return serve(options.worker, options.files[0])
    tools = tools_of(options)
    print("In brackets is each figure divided by that of irdsl.\n")
    print_row("File", "Tool", *map(str.capitalize, STEPS), "Peak memory", is_header=True)
    with tempfile.TemporaryDirectory() as folder:
        for path in options.files or generated(folder):
            label = f"{path.name}, {path.stat().st_size / 1000:.0f} KB"
            results = measure(tools, path, STEPS, options.runs)
            for tool, figures in results.items():
                ours = {} if tool == "irdsl" else results["irdsl"]
                times = [cell(figures.get(step), ours.get(step)) for step in STEPS]
                print_row(
                    label, tool, *times, cell(figures.get("memory"), ours.get("memory"), "MB")
                )
    starts = cold_start(tools, 3 * options.runs)
    print(f"\nA cold print of {SMALL.name}, by the clock:\n")
    for tool, seconds in starts.items():
        print(f"- {tool}: {cell(seconds, tool != 'irdsl' and starts['irdsl'])}")


if __name__ == "__main__":
    main()
