"""Measure irdsl beside TVM in one run, and print Markdown tables.

    uv run python examples/benchmarks/beside_tvm.py --tvm PYTHON_WITH_TVM FILE...

Each tool works on each file in a process of its own. A time is the least CPU time of several
runs, on nodes that were just parsed. Memory is the peak of a process that parses the file once.
TVM executes the files, so give it trusted ones only.
"""

import argparse
import gc
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

SMALL = Path(__file__).parent.parent / "mlp.tvms"
TVM_PRINT = "import sys, tvm; print(tvm.script.from_source(open(sys.argv[1]).read()).script())"
STEPS = ("parse", "print", "equal", "hash")


def tools(name):
    """The functions to parse, print, compare and hash."""
    if name == "irdsl":
        import irdsl

        return irdsl.parse, irdsl.script, irdsl.structural_equal, irdsl.structural_hash
    import tvm
    import tvm_ffi

    def script(unit):
        return unit.script()

    return tvm.script.from_source, script, tvm_ffi.structural_equal, tvm_ffi.structural_hash


def measure(name, path, runs):
    parse, script, equal, fingerprint = tools(name)
    text, best = Path(path).read_text(encoding="utf-8"), {}

    def timed(step, function, *arguments):
        gc.collect()
        start = time.process_time()
        result = function(*arguments)
        best[step] = min(time.process_time() - start, best.get(step, float("inf")))
        return result

    previous = timed("parse", parse, text)
    best["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    for _ in range(runs):
        unit = timed("parse", parse, text)
        if not timed("equal", equal, previous, unit):
            sys.exit(f"{name} finds {path} unequal to itself")
        timed("hash", fingerprint, unit)
        timed("print", script, unit)
        previous = unit
    return best


def in_process(python, name, path, runs):
    command = [python, __file__, "--worker", name, "--runs", str(runs), path]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def wall_time(command, runs):
    """Both tools may cache their bytecode, as an installed package has it."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}

    def once():
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def cell(ours, theirs, unit="ms", scale=1000):
    digits = 0 if ours * scale >= 10 else 1
    return (
        f"{ours * scale:,.{digits}f} / {theirs * scale:,.{digits}f} {unit} ({theirs / ours:.2g}x)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--tvm", default=os.environ.get("TVM_PYTHON"), help="a Python with TVM")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return print(json.dumps(measure(options.worker, options.files[0], options.runs)))
    if not options.tvm:
        parser.error("give --tvm, or set TVM_PYTHON")

    print("Each cell is irdsl / TVM, and TVM's figure divided by irdsl's.\n")
    print("| File | Parse | Print | Equal | Hash | Peak memory |\n|---|---|---|---|---|---|")
    for path in options.files:
        ours = in_process(sys.executable, "irdsl", path, options.runs)
        theirs = in_process(options.tvm, "tvm", path, options.runs)
        cells = [cell(ours[step], theirs[step]) for step in STEPS]
        cells.append(cell(ours["memory"], theirs["memory"], "MB", 1))
        size = os.path.getsize(path) / 1000
        print(f"| {Path(path).name}, {size:.0f} KB | {' | '.join(cells)} |", flush=True)
    ours = wall_time([sys.executable, "-m", "irdsl", "print", SMALL], 5 * options.runs)
    theirs = wall_time([options.tvm, "-c", TVM_PRINT, SMALL], options.runs)
    print(f"\nA cold print of {SMALL.name}, by the clock: {cell(ours, theirs)}")


if __name__ == "__main__":
    main()
