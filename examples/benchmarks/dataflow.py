"""How the dataflow view scales: CPU seconds for a function, and for one ten times as long.

python examples/benchmarks/dataflow.py [BINDINGS]
"""

import contextlib
import gc
import io
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import irdsl
from irdsl.graph import Graph, LoweredGraph
from irdsl.tools.cli import main as command

HEAD = '@R.function\ndef main(x: R.Tensor(("n", 8), "float32"), w: R.Tensor((8,), "float32")):\n'
LAYER = """\
        h = R.add(x, w)
        r = R.nn.relu(h)
        t = R.nn.dropout(r)
        f = t[0]
        x = R.multiply(f, x)
"""
COMMANDS = ("graph", "slice x", "place --default llvm --by-op add=cuda", "stats")


def script(bindings):
    layers = LAYER * (bindings // 5)
    return f"{HEAD}    with R.dataflow():\n{layers}        R.output(x)\n    return x\n"


def edit(function):
    """Put another operation in the place of each ReLU."""
    graph = Graph(function)
    for op in graph.operations:
        if op.name == "nn.relu":
            op.outputs[0].replace_all_uses_with(graph.add("nn.gelu", *op.inputs).outputs[0])
    graph.remove_unused()
    graph.to_function()


def place(function):
    LoweredGraph(Graph(function), "llvm", {"add": "cuda"}).graph.to_function()


def run(line, path):
    name, *arguments = line.split()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert command([name, str(path), *arguments]) == 0


def seconds(work, repeats):
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def measure(bindings, repeats):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.tvms")
        path.write_text(script(bindings))
        function = irdsl.load(path)
        jobs = {job.__name__: partial(job, function) for job in (Graph, edit, place)}
        jobs |= {f"irdsl {line.split()[0]}": partial(run, line, path) for line in COMMANDS}
        return {name: seconds(work, repeats) for name, work in jobs.items()}


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 2000
    small, large = measure(size, 3), measure(10 * size, 2)
    print(f"| Work | {size:,} bindings | {10 * size:,} bindings | Ratio |\n|---|---|---|---|")
    for name, short in small.items():
        print(f"| {name} | {short:.2f} s | {large[name]:.2f} s | {large[name] / short:.1f} |")
