import json
import subprocess
import sys
from pathlib import Path

import pytest

DIALECTS = Path(__file__).parents[2] / "examples/dialects"
SCRIPT = """@R.function
def f(x: R.Tensor((4,), "float32")):
    s = R.sigmoid(x)
    y = R.multiply(x, s)
    return R.sigmoid(y)
"""
FILES = {
    "ir/a.tvms": SCRIPT,
    "ir/b.py": f"from tvm.script import relax as R\n\n{SCRIPT}\nprint(f)\n",
    "ir/empty.py": "print(1)\n",
    "run.log": f"[12:00] after a pass\n{SCRIPT}[12:01] done\n",
}


def test_it_prints_the_place_and_the_line(run):
    status, out, _ = run("find", "v * R.sigmoid(v)", "ir", "run.log", files=FILES)
    places = ["ir/a.tvms:4:9", "ir/b.py:6:9", "run.log:5:9"]
    assert (status, out.splitlines()) == (0, [f"{it}: y = R.multiply(x, s)" for it in places])


def test_count(run):
    assert run("find", "--count", "R.sigmoid(_)", "ir", files=FILES)[:2] == (0, "4\n")
    assert run("find", "--count", "R.exp(_)", "ir")[:2] == (1, "0\n")


def test_json(run):
    result = json.loads(run("find", "--json", "f(v, R.sigmoid(v))", "ir/a.tvms", files=FILES)[1])
    (match,) = result["matches"]
    assert (result["count"], match["line"], match["function"]) == (1, 4, "f")
    assert match["holes"] == {"f": "relax.multiply", "v": "x"}


@pytest.mark.parametrize("pattern", ["R.sigmod(_)", "R.sigmoid(_"])
def test_a_bad_pattern_gets_a_caret(run, pattern):
    status, out, err = run("find", pattern, "ir", files=FILES)
    assert (status, out) == (2, "")
    assert err.startswith("<pattern>:1:")
    assert "^" in err


def test_a_broken_file_does_not_hide_the_others(run):
    files = FILES | {"ir/0.tvms": SCRIPT.replace("(x)", "(x")}
    status, out, err = run("find", "R.multiply(...)", "ir", "absent.tvms", files=files)
    assert (status, out.count("ir/a.tvms")) == (2, 1)
    assert "ir/0.tvms:3:" in err
    assert "absent.tvms" in err


OUTSIDE = """
import irdsl
acme, turtle = irdsl.load("acme.tvms"), irdsl.load("turtle.tvms")
for pattern, unit, count in [
    ("A.clamp(A[_], 0, _)", acme, 1),
    ("A.clamp(_, low=1.0, high=_)", acme, 0),
    ("with A.repeat(3) as i: ...", acme, 1),
    ("with A.repeat(_, label='other'): ...", acme, 0),
    ("for k in A.pipelined(_, 3):\\n  _[_, k] = _", acme, 1),
    ("D.forward(_)", turtle, 2),
    ("D.forward(_, pen=True)", turtle, 1),
    ("D.forward(20, False)", turtle, 1),
    ("360 / _", turtle, 1),
    ("a = _\\nfor _ in D.times(_):\\n  ...\\n  D.turn(a)", turtle, 1),
]:
    assert len(irdsl.find(pattern, unit)) == count, pattern

def edited(name, old, new):
    return irdsl.parse(open(name).read().replace(old, new))

for pattern, template, unit, expected in [
    ("A.clamp(x, a, _)", "T.max(x, a)", acme, edited("acme.tvms", "A.clamp(X[k], 0.0, 6.0)", "T.max(X[k], 0.0)")),
    ("for k in A.pipelined(n): ...", "for k in range(n): ...", acme, edited("acme.tvms", "A.pipelined(64, stages=3)", "range(64)")),
    ("D.turn(a)", "D.turn(a / 2)\\nD.turn(a / 2)", turtle, edited("turtle.tvms", "D.turn(angle)", "D.turn(angle / 2); D.turn(angle / 2)")),
    ("_ * 10", "5", turtle, edited("turtle.tvms", "sides * 10", "5")),
    ("for s in D.times(n): ...", "for s in D.times(n * 2): ...", turtle, edited("turtle.tvms", "* 10", "* 10 * 2")),
]:
    irdsl.assert_structural_equal(irdsl.replace(pattern, template, unit), expected)

sides = turtle.params[0]
irdsl.assert_structural_equal(2 * sides, irdsl.build("2 * s", s=sides))
assert irdsl.build("D.turn(s)", s=sides).degrees is sides
"""  # noqa: E501


def test_outside_dialects(with_example_dialects):
    command = [sys.executable, "-B", "-c", OUTSIDE]
    done = subprocess.run(command, env=with_example_dialects, cwd=DIALECTS, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
