"""One script importing another."""

import pytest

import irdsl

KERNELS = """\
SIZE = 4

@T.inline
def fill(A):
    A[0] = LATER

def make(n):
    @T.prim_func(s_tir=True)
    def made(A: T.Buffer((n,), "int32")):
        fill(A)
    return made

LATER = 7

@T.prim_func(s_tir=True)
def clear(A: T.Buffer((SIZE,), "int32")):
    A[0] = 0
"""


@pytest.fixture
def load(tmp_path):
    def load(imports, member="clear", values=None, **files):
        (tmp_path / "lib").mkdir(exist_ok=True)
        main = f"{imports}\nLATER = 1\n@I.ir_module\nclass Module:\n    f = {member}\n"
        for name, text in {"kernels": KERNELS, "lib/more": KERNELS, "main": main, **files}.items():
            (tmp_path / f"{name}.tvms").write_text(text)
        return irdsl.load(tmp_path / "main.tvms", values=values)

    return load


@pytest.mark.parametrize(
    ("imports", "member"),
    [
        ("from kernels import clear", "clear"),
        ("from .kernels import clear as c", "c"),
        ("from lib.more import *", "clear"),
        ("import kernels", "kernels.clear"),
        ("import lib.more", "lib.more.clear"),
        ("from . import kernels as k", "k.clear"),
        ("import numpy\nfrom functools import reduce\nfrom kernels import clear", "clear"),
    ],
)
def test_forms_of_import(imports, member, load):
    function = load(imports, member)["f"]
    assert (function.span.filename[-5:], function.span.line) == (".tvms", 16)
    assert function.params[0].shape[0].value == 4


def test_an_imported_function_keeps_the_names_and_positions_of_its_file(load):
    store = load("from kernels import make", "make(2)")["f"].body
    assert (store.value.value, store.span.line) == (7, 5)
    assert store.span.filename.endswith("kernels.tvms")


def test_values_reach_an_imported_file(load):
    assert load("from kernels import clear", values={"SIZE": 9})["f"].params[0].shape[0].value == 9


@pytest.mark.parametrize(
    ("imports", "files", "message"),
    [
        ("from absent import clear", {}, r"main.tvms:1:1.*there is no file .*absent\.tvms"),
        ("from kernels import claer", {}, "kernels defines no 'claer'; did you mean 'clear'"),
        ("from main import clear", {}, "cycle: main.tvms -> main.tvms"),
        ("from a import clear", {"a": "from main import x"}, "main.tvms -> a.tvms -> main.tvms"),
        ("from a import clear", {"a": "\nclear = oops"}, r"(?s)name 'oops'.*a\.tvms:2:9: note"),
        ("from os import clear", {}, "only running Python can give os.clear"),
        ("from kernels import clear\nclear = [clear]", {}, "one function, not a list"),
        ("clear = T.prim_fun", {}, "expected a function"),
    ],
)
def test_a_member_is_never_dropped(imports, files, message, load):
    with pytest.raises(irdsl.ParseError, match=message):
        load(imports, **files)


def test_a_text_with_no_file_imports_nothing(load, tmp_path, monkeypatch):
    load("from kernels import clear")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(irdsl.ParseError, match=r"only \.tvms files can be imported"):
        irdsl.parse((tmp_path / "main.tvms").read_text())


@pytest.mark.parametrize("imports", ["from kernels import clear", "from kernels import *"])
def test_the_commands_follow_imports_and_do_not_overwrite_them(imports, load, run):
    load(imports)
    assert run("check", "main.tvms")[0] == 0
    assert "def f(" in run("extract", "main.tvms", "--unit", "Module")[1]
    assert "is an input" in run("print", "main.tvms", "-o", "kernels.tvms")[2]


def test_check_accepts_a_file_of_constants_that_another_imports(load, run):
    load("from kernels import make\nfrom a import N", "make(N)", a="N = 2")
    assert run("check", ".")[0] == 0
    assert run("check", "a.tvms")[0] == 2


def test_an_imported_file_is_reported_on_once(load, run):
    wrong = '@T.prim_func(s_tir=True)\ndef g(A: T.Buffer((2,), "int32")):\n    A[0, 0] = 1\n'
    load("from a import g", "g", a=wrong)
    _, out, err = run("check", ".")
    assert (out.count("[buffer-rank]"), err[:8]) == (1, "1 error ")
    assert run("find", "--count", "A[...] = 1", ".")[1] == "1\n"


def test_a_file_of_constants_is_formatted(run, tmp_path):
    assert run("fmt", ".", files={"a.tvms": "N=2"})[0] == 0
    assert (tmp_path / "a.tvms").read_text() == "N = 2\n"


@pytest.mark.parametrize("command", [("hash", "."), ("diff", ".", "."), ("find", "A[_] = _", ".")])
def test_a_walk_passes_over_a_file_of_constants(command, load, run):
    load("from kernels import make\nfrom a import N", "make(N)", a="N = 2", b="# To do.")
    assert run(*command)[::2] == (0, "")
    assert run(*command, files={"cut.tvms": ""})[0] == 2
    assert run("hash", "a.tvms")[0] == 2
