import os
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl
from irdsl import relax
from irdsl.dialects.relax.operators import table

EXAMPLES = Path(__file__).parents[4] / "examples"
X = relax.Var("x", relax.TensorType((4, 3), "float32"))


@pytest.fixture(autouse=True)
def forget_declarations():
    before = set(table.script_names())
    yield
    for name in set(table.OPERATORS) - before:
        del table.OPERATORS[name]


def function(call, decorator="@R.function"):
    head = 'def f(x: R.Tensor((4, 3), "float32")):'
    return f"{decorator}\n{head}\n    y = {call}\n    return y\n"


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_the_example_runs():
    output = python(EXAMPLES / "extension.py", check=True).stdout
    assert 'y: R.Tensor((5, n), dtype="float32") = R.acme.top_rows(x, count=5)' in output
    assert "equal under renaming: True\nequal after JSON: True" in output


def test_an_entry_point_is_loaded_for_an_unknown_name(tmp_path):
    info = tmp_path / "acme-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[irdsl.extensions]\nbroken = absent\nacme = extension\n"
    )
    path = os.pathsep.join([str(tmp_path), str(EXAMPLES)])
    code = "import irdsl, sys; print(irdsl.parse(sys.stdin.read()).script())"
    run = python(
        "-Bc", code, input=function("R.acme.top_rows(x)"), env=os.environ | {"PYTHONPATH": path}
    )
    assert 'y: R.Tensor((1, 3), dtype="float32") = R.acme.top_rows(x, count=1)' in run.stdout
    assert "cannot load the irdsl extension broken" in run.stderr


def test_known_names_do_not_search_for_entry_points():
    code = "import irdsl, sys; irdsl.parse(sys.stdin.read())\n"
    code += "print('importlib.metadata' in sys.modules)"
    assert python("-c", code, input=function("R.nn.relu(R.add(x, x))")).stdout == "False\n"


def test_annotations_normalise_attributes():
    @relax.operator("test.window")
    def window(x, bias=None, *, size: tuple[int, ...], scale: float | None = 1, note=None):
        return x

    call = relax.call("test.window", X, size=3, note=["a"])
    assert (call.args, call.ty) == ((X,), X.ty)
    assert call.attrs == {"size": (3,), "scale": 1.0, "note": ("a",)}
    assert relax.call("test.window", X, X, [3], None).attrs["scale"] is None
    with pytest.raises(irdsl.IRError, match="argument 'size': expected an integer, got a str"):
        relax.call("test.window", X, size="3")


def test_a_refusal_is_located():
    @relax.operator("test.never")
    def never(x: relax.TensorType):
        raise ValueError("not this one")

    [found] = irdsl.check(irdsl.parse(function("R.test.never(x)")))
    assert (found.line, found.message) == (3, "R.test.never: not this one")


def test_purity_is_checked():
    relax.operator("test.log", pure=False)(lambda x: x)
    assert [found.severity for found in irdsl.check(irdsl.parse(function("R.test.log(x)")))] == [
        "error"
    ]
    assert irdsl.check(irdsl.parse(function("R.test.log(x)", "@R.function(pure=False)"))) == []


@pytest.mark.parametrize("name", ["add", "nn.conv2d", "", "two words"])
def test_bad_names_are_refused(name):
    with pytest.raises(ValueError, match="name"):
        relax.operator(name)


def test_an_unknown_operator_prints_and_compares():
    one = irdsl.parse(function("R.fork.op(x, 1, axes=[0, 1])"))
    assert "R.fork.op(x, 1, axes=[0, 1])" in one.script()
    assert irdsl.structural_equal(one, irdsl.parse(one.script()))
    assert not irdsl.structural_equal(one, irdsl.parse(function("R.fork.op(x, 1, axes=[1, 0])")))


def test_call_suggests_a_name():
    with pytest.raises(irdsl.IRError, match="did you mean 'matmul'"):
        relax.call("matmull", X, X)
