"""Time `irdsl passes` on a log in which each pass changes one kernel, beside another installation.

    python examples/benchmarks/passes.py [--peer PYTHON] [--module FILE] [-- OPTION...]

The module is generated, unless one is given. The peer is the Python of another environment, such as
one with an earlier release. A time is the least CPU time of a few runs, taken in turn.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

DUMPS, KERNELS, RUNS = 25, 600, 3
SHAPE = "(T.int64(128), T.int64(256))"
KERNEL = f"""\
    @T.prim_func(private=True, s_tir=True)
    def kernel{{n}}(x: T.Buffer({SHAPE}, "float32"), y: T.Buffer({SHAPE}, "float32")):
        T.func_attr({{{{"tirx.noalias": True}}}})
        for i, j in T.grid(T.int64(128), T.int64(256)):
            with T.sblock("scale"):
                v_i, v_j = T.axis.remap("SS", [i, j])
                T.reads(x[v_i, v_j])
                T.writes(y[v_i, v_j])
                y[v_i, v_j] = x[v_i, v_j] * T.float32({{n}}.0)

"""
TENSOR = 'R.Tensor((128, 256), dtype="float32")'


def generated_module():
    calls = (
        f"        v{n + 1} = R.call_tir(cls.kernel{n}, (v{n},), out_ty={TENSOR})\n"
        for n in range(KERNELS)
    )
    return (
        "# from tvm.script import ir as I\n\n@I.ir_module\nclass Module:\n"
        + "".join(KERNEL.format(n=n) for n in range(KERNELS))
        + f"    @R.function\n    def main(v0: {TENSOR}) -> {TENSOR}:\n        cls = Module\n"
        + f"{''.join(calls)}        return v{KERNELS}\n"
    )


def log_of(text):
    """Each dump gives one more kernel a new attribute."""
    places = [found.end() for found in re.finditer(r"T\.func_attr\(\{", text)]
    chosen = [places[n * len(places) // DUMPS] for n in reversed(range(DUMPS))]
    for number, place in enumerate(chosen):
        text = f'{text[:place]}"pass": {number}, {text[place:]}'
        yield f'After Running Pass: transform.PassInfo(opt_level=0, name="P{number}")\n{text}\n'


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(python, log, options):
    start = cpu_seconds()
    command = [python, "-m", "irdsl", "passes", log.name, "--json", *options]
    done = subprocess.run(command, cwd=log.parent, capture_output=True, check=True)
    assert sum(bool(it["changed"]) for it in json.loads(done.stdout)["passes"]) == DUMPS - 1
    return cpu_seconds() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--module", type=Path, metavar="FILE")
    parser.add_argument("options", nargs="*", help="more options for `irdsl passes`")
    arguments = parser.parse_args()
    text = arguments.module.read_text("utf-8") if arguments.module else generated_module()
    pythons = list(filter(None, [sys.executable, arguments.peer]))
    with TemporaryDirectory() as folder:
        log = Path(folder, "passes.log")
        log.write_text("".join(log_of(text)), "utf-8")
        runs = [[timed(it, log, arguments.options) for it in pythons] for _ in range(RUNS)]
    ours, *peers = map(min, zip(*runs, strict=True))
    print(f"{DUMPS} dumps of {len(text.splitlines()):,} lines: {ours:.2f} s")
    for peer in peers:
        print(f"the peer: {peer:.2f} s, {peer / ours:.1f} times as long")


if __name__ == "__main__":
    main()
