"""Compare the rows and type rules of Relax's operators with TVM's, on generated calls.

    python against_tvm.py TVM_PYTHON [--each N] [--seed N] [--only TEXT] [--record]

Both sides read one module for each call, and the lines that they print for it must be the same,
or both must refuse it. Calls on which TVM aborts or hangs are counted apart. `--record` keeps some
of TVM's answers in answers.txt, for the test that needs no TVM.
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

HERE = Path(__file__).parent
REFUSED, ABORTED = "refused", "aborted"
MODULE = """
n = TypeVar("n")
m = TypeVar("m")
@I.ir_module
class Module:
    I.module_global_infos({{
        "vdevice": [I.vdevice("llvm"), I.vdevice({{"kind": "cuda", "arch": "sm_80"}})],
        "mesh": [R.device_mesh((2,), I.Range(0, 2))],
    }})
    {helpers}
    @R.function(pure=False)
    def main(t: R.Shape([n, m]), s: R.Shape(ndim=2), o: R.Any, {params}):
        {casts}y = {call}
        return y
"""
HELPERS = """
    @T.prim_func(s_tir=True)
    def kernel(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
        B[0] = A[0]

    @R.function
    def helper(x: R.Tensor((n, m), "float32")) -> R.Tensor((m * n + 1,), "float32"):
        return R.zeros((m * n + 1,), "float32")
"""
NUMBERS = ["1", "2", "3", "4", "6", "7", "8", "16", "28"]
SYMBOLS = ["n", "m", "n", "m", "n * 2", "m + 1", "n * m"]


def source(params, call):
    """A parameter's shape cannot be another parameter, so such a tensor comes from a cast."""
    held = r"(x\d+): (R\.Tensor\([st]\b[^()]*\))(?:, )?"
    casts = "".join(f"{x} = R.match_cast(o, {ty})\n        " for x, ty in re.findall(held, params))
    helpers = HELPERS * ("Module." in call)
    return MODULE.format(params=re.sub(held, "", params), casts=casts, call=call, helpers=helpers)


def binding(script):
    """The line that binds y, or that evaluates the call if it has no result."""
    lines = [line.strip() for line in script.split("def main")[1].splitlines()]
    return next((line for line in lines if line.startswith("y: ")), None) or lines[-2]


def draw(template, chance):
    """The parameters and the call of one case."""
    while found := re.search(r"\{([^{}]*)\}", template):
        template = template.replace(found[0], chance.choice(found[1].split("|")), 1)
    pool = NUMBERS + SYMBOLS * (chance.random() < 0.5)
    dims = {letter: [chance.choice(pool)] for letter in "ABCDEHKW"}
    dims["*"] = chance.choices(pool, k=chance.randrange(5))
    params = []

    def parameter(found):
        shape = [dim for word in found[1].split() for dim in dims.get(word, [word])]
        params.append(f"x{len(params)}: {tensor(shape, found[2] or 'float32', found[3], chance)}")
        return f"x{len(params) - 1}"

    call = re.sub(r"<([\w *]*)(?::(\w+))?(?:@([^>]+))?>", parameter, template)
    call = re.sub(r"\b[ABCDE]\b", lambda found: dims[found[0]][0], call)
    return ", ".join(params), call


def tensor(shape, dtype, placement, chance):
    """A tensor's type, sometimes vaguer than it could be, or wrong."""
    roll = chance.random()
    if shape and roll < 0.05:
        shape[chance.randrange(len(shape))] = chance.choice(NUMBERS + SYMBOLS)
    text = f"({''.join(dim + ', ' for dim in shape).strip()})"
    if placement:
        return f'R.DTensor({text}, "{dtype}", "mesh[0]", "{placement}")'
    if roll > 0.84:
        held = ["s", "t"] * (len(shape) == 2)
        text = chance.choice([f"ndim={len(shape)}", f"ndim={len(shape)}", "ndim=-1", *held])
    dtype = chance.choices([f', dtype="{dtype}"', "", ', dtype="float16"'], [30, 2, 1])[0]
    device = chance.choices(["", ', vdevice="llvm"', ', vdevice="cuda"'], [14, 2, 1])[0]
    return f"R.Tensor({text}{dtype}{device})"


def generate(each, seed, only=""):
    chance = random.Random(seed)
    for template in (HERE / "templates.txt").read_text().splitlines():
        if not template.startswith("#") and only in template:
            names = template.split("(")[0].count("|") + 1
            count = each * max(1, names // 3)
            yield from dict.fromkeys(draw(template, chance) for _ in range(count))


def serve_tvm():
    """Answer each case on standard input. A child does the work, since TVM may abort."""
    from tvm.script import from_source

    cases, done = json.load(sys.stdin), 0
    while done < len(cases):
        read, write = os.pipe()
        if not os.fork():
            for case in cases[done:]:
                signal.alarm(10)
                try:
                    answer = binding(from_source(source(*case)).script())
                except Exception:
                    answer = REFUSED
                os.write(write, f"{answer}\n".encode())
            os._exit(0)
        os.close(write)
        with open(read) as pipe:
            answers = pipe.read().splitlines()
        os.wait()
        answers += [ABORTED] * (done + len(answers) < len(cases))
        print(*answers, sep="\n", flush=True)
        done += len(answers)


def ask_tvm(python, cases):
    command = [python, __file__, "--serve"]
    run = subprocess.run(
        command, input=json.dumps(cases), capture_output=True, text=True, check=True
    )
    return run.stdout.splitlines()


def ask_irdsl(params, call):
    import irdsl

    try:
        module = irdsl.parse(source(params, call))
    except irdsl.ParseError:
        return REFUSED
    if any(finding.severity == "error" for finding in irdsl.check(module)):
        return REFUSED
    return binding(module.script())


def compare(cases, answers):
    """Print each disagreement, and return the cases that agree."""
    agreed, tally = [], Counter()
    for (params, call), theirs in zip(cases, answers, strict=True):
        ours = ask_irdsl(params, call)
        if theirs == ABORTED:
            verdict = "TVM aborts"
        elif ours == theirs:
            verdict = "both refuse" if ours == REFUSED else "same line"
            agreed.append((params, call, theirs))
        else:
            refuser = {theirs: "only TVM refuses", ours: "only irdsl refuses"}
            verdict = refuser.get(REFUSED, "other line")
            print(f"{verdict}: {call}  |  {params}\n    TVM:   {theirs}\n    irdsl: {ours}")
        tally[verdict] += 1
    judged = len(cases) - tally["TVM aborts"]
    names = {call.split("(")[0] for _, call in cases}
    print(f"{len(names)} callees, {len(cases)} calls: {dict(tally.most_common())}")
    print(f"agreement: {len(agreed)} of {judged} ({len(agreed) / judged:.2%})")
    return agreed


def record(agreed):
    """For each callee, keep a refusal, and a few answers with and without symbols."""
    kept, lines = Counter(), []
    for params, call, answer in agreed:
        kind = "refused" if answer == REFUSED else bool(re.search(r"\b[nm]\b", answer))
        key = call.split("(")[0], kind
        kept[key] += 1
        if kept[key] <= (2 if kind is True and "," in call else 1):
            lines.append(f"{call} | {params} | {answer}\n")
    (HERE / "answers.txt").write_text("".join(sorted(lines)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="a Python that has TVM 0.27")
    parser.add_argument("--each", type=int, default=40, help="calls drawn from each template")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="use the templates that contain this text")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    cases = list(generate(options.each, options.seed, options.only))
    agreed = compare(cases, ask_tvm(options.python, cases))
    if options.record:
        record(agreed)


if __name__ == "__main__":
    serve_tvm() if sys.argv[1:] == ["--serve"] else main()
