"""The bridge. The tests that need TVM in their process are in with_tvm.py."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl
from irdsl.bridge.export import foreign_names

ROOT = Path(__file__).parent.parent.parent
TEXT = (ROOT / "examples" / "mlp.tvms").read_text()


class Printable:
    def script(self, show_meta=False):
        assert show_meta
        return TEXT


@pytest.mark.parametrize(
    "use",
    [
        lambda it: irdsl.structural_hash(it),
        lambda it: irdsl.structural_equal(it, b=irdsl.parse(TEXT)),
        lambda it: irdsl.assert_structural_equal(irdsl.parse(TEXT), it),
        lambda it: irdsl.diff(it, it),
        lambda it: irdsl.check(it),
        lambda it: irdsl.script(it, width=60),
        lambda it: irdsl.to_json(it),
        lambda it: irdsl.free_variables(it),
        lambda it: len(list(irdsl.walk(it))),
        lambda it: irdsl.rewrite(it, lambda node: None).script(),
        lambda it: irdsl.normalize(it).script(),
        lambda it: irdsl.simplify(it).script(),
        lambda it: irdsl.substitute(it, {}).script(),
        lambda it: irdsl.from_tvm(it).script(),
    ],
)
def test_a_function_takes_what_prints_as_tvm_does(use):
    assert use(Printable()) == use(irdsl.parse(TEXT))


def test_the_wrapped_functions_can_be_sent_to_a_worker():
    assert pickle.loads(pickle.dumps(irdsl.structural_hash)) is irdsl.structural_hash


def test_other_things_are_refused():
    with pytest.raises(TypeError, match="got a str"):
        irdsl.from_tvm(TEXT)
    with pytest.raises(TypeError, match="a module or a function"):
        irdsl.to_tvm(irdsl.tir.Var("x"))


def test_without_tvm_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tvm", None)
    with pytest.raises(ImportError, match="pip install apache-tvm"):
        irdsl.to_tvm(irdsl.parse(TEXT))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (TEXT, []),
        ("def f(x): return g(x)", ["g"]),
        ("def f(open): return open(1)", ["open"]),
        ("def f(x): return x.__class__", ["__class__"]),
    ],
)
def test_foreign_names(text, names):
    assert list(foreign_names(text)) == names


def test_with_a_live_tvm(tvm_python, tmp_path):
    for folder in ("irdsl", "printer", "grammar"):
        shutil.copytree(ROOT / folder, tmp_path / "irdsl" / folder.removeprefix("irdsl"))
    command = [tvm_python, "-B", "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*command, "-c", os.devnull, Path(__file__).with_name("with_tvm.py")],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
