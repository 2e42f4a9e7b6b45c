"""Compare what Relax's operators compute with what TVM compiles them to, on generated calls.

    python meanings_against_tvm.py TVM_PYTHON [--each N] [--seed N] [--only TEXT] [--record]

`--record` keeps samples of TVM's results in results.txt, for the test that needs no TVM.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import ml_dtypes  # noqa: F401 (it teaches NumPy the names of its dtypes)
import numpy as np

HERE = Path(__file__).parent
TENSOR = re.compile(r"<([\w ]*)(?::(\w+))?(?:=(-?[\d.]+) to (-?[\d.]+))?([#?]*)>")
SCRIPT = """
@I.ir_module
class Module:
    @R.function
    def main({params}):
        y = {call}
        return y
"""
TOLERANCES = {"float8": 0.1, "bfloat16": 5e-2, "float16": 1e-2, "": 1e-4}


def generate(each, seed, only=""):
    chance = random.Random(seed)
    for template in (HERE / "calls.txt").read_text().splitlines():
        if not template.startswith("#") and only in template:
            names = re.match(r"R\.[\w.]*(\{[\w.|]*\})?", template)
            for name in names[1][1:-1].split("|") if names[1] else [""]:
                one = template.replace(names[1], name, 1) if name else template
                yield from dict.fromkeys(draw(one, chance) for _ in range(each))


def draw(template, chance):
    while found := re.search(r"\{([^{}]*)\}", template):
        template = template.replace(found[0], chance.choice(found[1].split("|")), 1)
    template, _, dtype = template.partition(" where T is ")
    extents = {letter: str(chance.randint(1, 4)) for letter in "ABCD"}
    extents |= {letter: str(chance.randint(5, 9)) for letter in "HVW"}
    call = re.sub(r"\b[ABCDHVW]\b", lambda found: extents[found[0]], template)
    return call.replace(":T", f":{dtype}")


def program(call):
    """The script of a call, and its arguments."""
    chance, params, args = np.random.RandomState(0), [], []

    def parameter(found):
        shape, dtype = tuple(map(int, found[1].split())), found[2] or "float32"
        low, high = (0, 2) if dtype == "bool" else (0, 9) if dtype[0] == "u" else (-3, 3)
        values = chance.uniform(float(found[3] or low), float(found[4] or high), shape)
        values = np.array(np.round(values * 2) / 2 if "#" in found[5] else values)
        if "?" in found[5]:
            odd = chance.choice([np.nan, np.inf, -np.inf], shape)
            values = np.where(chance.rand(*shape) < 0.3, odd, values)
        args.append(np.array(values if "float" in dtype else np.floor(values)).astype(dtype))
        params.append(f'x{len(params)}: R.Tensor({shape}, "{dtype}")')
        return f"x{len(params) - 1}"

    call = TENSOR.sub(parameter, call)
    return SCRIPT.format(params=", ".join(params), call=call), args


def listed(result):
    """The type and the elements of each array of a result."""
    if isinstance(result, np.ndarray | int | float):
        array = np.asarray(result)
        return [[f"{array.dtype}{list(array.shape)}", array.astype(float).ravel().tolist()]]
    return [array for part in result for array in listed(part)]


def sampled(arrays):
    """A few elements of each, and a sum that any other element or order would change."""

    def sample(values):
        finite = np.nan_to_num(values, nan=7, posinf=8, neginf=9)
        weighted = np.abs(finite + 0.3) @ np.cos(np.arange(len(values))) ** 2 if values else 0
        return [float(f"{it:.6g}") for it in (*values[:: max(len(values) // 2, 1)], weighted)]

    return [[ty, sample(values)] for ty, values in arrays]


def agree(call, ours, theirs):
    tolerance = next(value for name, value in TOLERANCES.items() if name in call)
    return [ty for ty, _ in ours] == [ty for ty, _ in theirs] and all(
        np.allclose(a, b, *[tolerance * ("float" in ty) + 1e-5] * 2, equal_nan=True)
        for (ty, a), (_, b) in zip(ours, theirs, strict=True)
    )


def run_tvm(call):
    import tvm

    def to_numpy(value):
        if isinstance(value, tvm.runtime.Tensor):
            return value.numpy()
        return value if isinstance(value, int | float) else [to_numpy(it) for it in value]

    text, args = program(call)
    machine = tvm.relax.VirtualMachine(tvm.compile(tvm.script.from_source(text), "llvm"), tvm.cpu())
    return listed(to_numpy(machine["main"](*map(tvm.runtime.tensor, args))))


def serve_tvm():
    """Answer each call on standard input. A child does the work, since TVM may abort."""
    import tvm.relax  # noqa: F401 (once, for all children)

    calls, done = json.load(sys.stdin), 0
    while done < len(calls):
        read, write = os.pipe()
        if not os.fork():
            with open(write, "w") as pipe:
                for call in calls[done:]:
                    signal.alarm(30)
                    try:
                        answer = run_tvm(call)
                    except Exception as error:
                        answer = str(error).strip().rpartition("\n")[2][:150]
                    print(json.dumps(answer), file=pipe, flush=True)
            os._exit(0)
        os.close(write)
        with open(read) as pipe:
            answers = pipe.read().splitlines()
        os.wait()
        answers += ['"aborted"'] * (done + len(answers) < len(calls))
        print(*answers, sep="\n", flush=True)
        done += len(answers)


def ask_tvm(python, calls):
    command = [python, __file__, "--serve"]
    run = subprocess.run(
        command, input=json.dumps(calls), capture_output=True, text=True, check=True
    )
    return [json.loads(line) for line in run.stdout.splitlines()]


def ask_irdsl(call):
    import irdsl
    from irdsl.interpreter import RunError, run

    text, args = program(call)
    try:
        return listed(run(irdsl.parse(text), *args))
    except (RunError, irdsl.ParseError) as error:
        return error.message


def compare(calls, answers):
    """Print each disagreement, and return the calls that agree, with TVM's results."""
    agreed, tally = [], Counter()
    for call, theirs in zip(calls, answers, strict=True):
        ours = ask_irdsl(call)
        if isinstance(theirs, str):
            verdict = "both refuse" if isinstance(ours, str) else "only TVM refuses"
        elif isinstance(ours, str):
            verdict = "only irdsl refuses"
        else:
            verdict = "same numbers" if agree(call, ours, theirs) else "other numbers"
        if verdict == "same numbers":
            agreed.append((call, theirs))
        else:
            a, b = (it if isinstance(it, str) else sampled(it) for it in (theirs, ours))
            print(f"{verdict}: {call}\n    TVM:   {a}\n    irdsl: {b}")
        tally[verdict] += 1
    names = {call.split("(")[0] for call, _ in agreed}
    print(f"{len(calls)} calls: {dict(tally.most_common())}; {len(names)} operators agree")
    return agreed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="a Python that has TVM 0.27")
    parser.add_argument(
        "--each", type=int, default=6, help="calls drawn for each operator of a line"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="use the lines that contain this text")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    calls = list(generate(options.each, options.seed, options.only))
    agreed = compare(calls, ask_tvm(options.python, calls))
    if options.record:
        lines = (f"{call} | {json.dumps(sampled(result))}\n" for call, result in agreed)
        (HERE / "results.txt").write_text("".join(lines))


if __name__ == "__main__":
    serve_tvm() if sys.argv[1:] == ["--serve"] else main()
