import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap

import pytest

import irdsl

A = """\
@I.ir_module
class Module:
    @T.prim_func(private=True)
    def fill(A: T.Buffer((4,), "int32")):
        T.func_attr({"note": "plain"})
        A[0] = 1
"""
B = A.replace("= 1", "= 2")
FILES = {"a.tvms": A, "b.tvms": B}


def test_status_and_view(run):
    assert run("diff", "a.tvms", "a.tvms", files=FILES) == (0, "", "")
    status, out, _ = run("diff", "a.tvms", "b.tvms", "-U", "0")
    assert status == 1
    assert out.splitlines() == [
        "changed in fill: a.tvms:6:16 -> b.tvms:6:16",
        "  -    6 | A[0] = 1",
        "         |        ^",
        "  +    6 | A[0] = 2",
        "         |        ^",
        "  = 1 becomes 2",
        "",
        "1 change in 1 function",
    ]


def test_a_plain_diff_imports_nothing_slow():
    code = f"""
import sys
from irdsl import diff, parse
[change.path for change in diff(parse({A!r}), parse({B!r}))]
print({{"dataclasses", "inspect", "difflib", "numpy"}} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_json(run):
    place = {"line": 6, "column": 16}
    change = {"kind": "changed", "function": "fill", "path": 'functions["fill"].body.value'}
    report = json.loads(run("diff", "a.tvms", "b.tvms", "--json", files=FILES)[1])
    assert report == {"equal": False, "changes": [change | {"left": place, "right": place}]}
    assert json.loads(run("diff", "a.tvms", "a.tvms", "--json")[1]) == {
        "equal": True,
        "changes": [],
    }


def test_the_page_is_self_contained_and_escapes_text(run, tmp_path):
    files = FILES | {"b.tvms": A.replace("plain", "<script>alert(1)</script>")}
    assert run("diff", "a.tvms", "b.tvms", "--html", "d.html", files=files)[0] == 1
    page = (tmp_path / "d.html").read_text(encoding="utf-8")
    assert "<ins>&quot;&lt;script&gt;alert(1)&lt;/script&gt;&quot;</ins>" in page
    assert not any(part in page for part in ("<script", "src=", "url(", "@import"))
    assert re.findall(r'href="(.*?)"', page) == ["#s1-1"]
    assert run("diff", "a.tvms", "b.tvms", "--html")[1] == page


def test_long_lines_are_cut_around_the_difference(run):
    before, after = (A.replace("= 1", f"= {'A[1] + ' * 99}A[{n}]{' + A[1]' * 99}") for n in (2, 3))
    out = run("diff", "a", "b", "--width", "80", files={"a": before, "b": after})[1]
    removed, carets = out.splitlines()[2:4]
    assert len(removed) <= 80
    assert removed[carets.index("^")] == "2"


def test_ignore_options(run):
    files = FILES | {"c.tvms": A.replace("fill", "other").replace("plain", "fancy")}
    assert run("diff", "a.tvms", "c.tvms", "--ignore-private-names", files=files)[0] == 1
    assert run("diff", "a.tvms", "c.tvms", "--ignore-attr", "note")[0] == 1
    assert run("diff", "a.tvms", "c.tvms", "--ignore-attr=note", "--ignore-private-names")[0] == 0


def test_folders(run):
    files = {"l/same.tvms": A, "r/same.tvms": A, "l/x.tvms": A, "r/x.tvms": B, "r/new.tvms": A}
    status, out, _ = run("diff", "l", "r", files=files)
    assert (status, out.splitlines()[-1]) == (1, "2 of 3 files differ")
    changes = json.loads(run("diff", "l", "r", "--json", "--jobs", "2")[1])["changes"]
    assert [(it["file"], it["kind"]) for it in changes] == [
        ("new.tvms", "added"),
        ("x.tvms", "changed"),
    ]
    status, out, err = run("diff", "l", "r", files={"l/same.tvms": "@T.prim_func\ndef f(:"})
    assert status == 2
    assert "same.tvms:2" in err
    assert "changed in fill" in out


@pytest.mark.parametrize(
    "arguments", [("a.tvms", "no"), ("-", "-"), (".", "a.tvms"), ("a.tvms", "bad")]
)
def test_bad_input(run, arguments):
    status, out, err = run("diff", *arguments, "--json", files=FILES | {"bad": "some prose here"})
    assert (status, out) == (2, "")
    assert "error: " in err


def test_a_json_export_is_shown_by_its_print(run):
    files = FILES | {"b.json": irdsl.to_json(irdsl.parse(B))}
    assert run("diff", "b.tvms", "b.json", files=files)[0] == 0
    assert "A[0] = 2" in run("diff", "a.tvms", "b.json")[1]


def test_a_file_with_free_variables_equals_itself(run):
    free = A.replace("A[0] = 1", "n = T.int32()\n        A[0] = n")
    assert run("diff", "f", "f", files={"f": free})[0] == 0


def test_omitted_metadata_gets_a_note(run):
    text = """@R.function
def main(x: R.Tensor):
    y: R.Tensor = R.add(x, metadata["ir.GenericConst"][0])
    return y
"""
    status, _, err = run("diff", "m", "m", files={"m": text})
    assert status == 0
    assert "contents of constants were not compared" in err


def test_standard_input(irdsl_command, tmp_path):
    (tmp_path / "a.tvms").write_text(A)
    assert "<stdin>:6:16" in irdsl_command("diff", tmp_path / "a.tvms", "-", input=B).stdout


@pytest.fixture
def git(tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")

    def git(*arguments, **variables):
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull} | variables
        command = ["git", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    git("init")
    for name in ("changed.tvms", "gone.tvms", "renamed_variable.tvms", "broken.tvms"):
        (tmp_path / name).write_text(A)
    git("add", ".")
    (tmp_path / "changed.tvms").write_text(B)
    (tmp_path / "gone.tvms").unlink()
    return git


IRDSL_DIFF = f"{shlex.quote(sys.executable)} -m irdsl diff"


def test_git_difftool(git):
    git("config", "difftool.irdsl.cmd", f'{IRDSL_DIFF} "$LOCAL" "$REMOTE"')
    out = git("difftool", "--tool=irdsl", "--no-prompt")
    assert "changed in fill" in out
    assert "removed function fill" in out


def test_git_external_diff_goes_on_past_every_kind_of_file(git, tmp_path):
    (tmp_path / "renamed_variable.tvms").write_text(A.replace("A", "Z"))
    (tmp_path / "broken.tvms").write_text(A.replace("= 1", "= ("))
    out = git("diff", GIT_EXTERNAL_DIFF=IRDSL_DIFF)
    assert "changed in fill: a/changed.tvms:6:16 -> b/changed.tvms:6:16" in out
    assert "removed function fill: a/gone.tvms:" in out
    assert "renamed_variable.tvms holds the same IR" in out
    assert "broken.tvms is compared as text" in out
    assert "+        A[0] = (" in out


def test_git_gives_two_more_arguments_for_a_rename(run):
    sides = ["a.tvms", "0" * 40, "100644", "b.tvms", "0" * 40, "100644"]
    status, out, _ = run("diff", "old.tvms", *sides, "new.tvms", "similarity 90%\n", files=FILES)
    assert (status, "a/old.tvms:6:16 -> b/new.tvms:6:16" in out) == (0, True)
    assert run("diff", "a.tvms", "b.tvms", "a.tvms")[0] == 2


def test_an_option_may_stand_between_the_sides(run):
    assert run("diff", "a.tvms", "--json", "b.tvms", files=FILES)[0] == 1


def test_paths_on_request(run):
    assert " at " not in run("diff", "a.tvms", "b.tvms", files=FILES)[1]
    assert 'at functions["fill"].body.value' in run("diff", "a.tvms", "b.tvms", "--paths")[1]


def test_stat_has_one_line_for_each_function(run):
    other = A[A.index("    @T") :].replace("fill", "other")
    files = {"a": A, "b": B.replace('"plain"', '"plain", "k": 1') + other}
    assert run("diff", "a", "b", "--stat", files=files)[:2] == (
        1,
        "fill  | 1 changed, 1 added\nother | added function\n3 changes in 2 functions\n",
    )
    assert run("diff", "a", "a", "--stat") == (0, "", "")


def indented(text):
    return textwrap.indent(text, "    ")


FILL = textwrap.dedent(A[A.index("    @T") :])
TESTS = f"""\
from tvm.script import ir as I, tirx as T

def test_one():
{indented(B.replace("Module", "Expected"))}
{indented(A.replace("Module", "Before"))}
def test_two():
{indented(A.replace("Module", "Before"))}
{indented(A.replace("Module", "Expected"))}
def test_functions():
{indented(FILL.replace("fill", "before").replace("(private=True)", ""))}
{indented(FILL.replace("fill", "expected").replace("(private=True)", ""))}
"""


@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        ("t.py::test_one::Before t.py::test_one::Expected", 1, "t.py:16:20 -> t.py:9:20"),
        ("t.py:test_one.Before t.py:5", 1, "t.py:16:20 -> t.py:9:20"),
        ("t.py::test_one", 1, "t.py:16:20 -> t.py:9:20"),
        ("t.py::test_two", 0, ""),
        ("t.py::test_functions", 0, ""),
        ("t.py::test_two::Before::fill b.tvms::fill", 1, "1 becomes 2"),
        ("t.py::Before b.tvms", 2, "could be test_one::Before (line 12), test_two::Before"),
        ("t.py::Befor b.tvms", 2, "did you mean 'Before'?"),
        ("t.py", 2, "holds 6 units"),
        ("a.tvms", 2, "holds no two units"),
        ("none.py::Before a.tvms", 2, "none.py: no such file"),
    ],
)
def test_units_of_one_file(run, arguments, status, shown):
    result = run("diff", *arguments.split(), files=FILES | {"t.py": TESTS})
    assert result[0] == status
    assert shown in result[1] + result[2]


@pytest.mark.parametrize(
    ("lone", "options", "status"),
    [
        (FILL, [], 0),
        (FILL.replace("= 1", "= 2"), [], 1),
        (FILL.replace("fill", "main"), [], 0),  # as TVM prints a private function
        (FILL.replace("fill", "main").replace("= 1", "= 2"), [], 2),
        (FILL.replace("fill", "main").replace("= 1", "= 2"), ["--function", "fill"], 1),
    ],
)
def test_a_function_against_its_module(run, lone, options, status):
    files = {"f": lone, "m": A + indented(FILL.replace("fill", "other").replace("= 1", "= 7"))}
    for sides in (("f", "m"), ("m", "f")):
        result = run("diff", *sides, *options, files=files)
        assert result[0] == status
        assert ("1 change in 1 function" in result[1]) == (status == 1)


def test_a_missing_function_names_its_file(run):
    files = {"a.tvms": A, "b.tvms": A.replace("fill", "other")}
    status, _, err = run("diff", "a.tvms", "b.tvms", "--function", "fill", files=files)
    assert (status, "b.tvms: there is no function 'fill'" in err) == (2, True)


def test_the_page_never_replaces_a_script(run, capsys, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        run("diff", "a.tvms", "b.tvms", "--html", "a.tvms", files=FILES)
    assert "would replace a.tvms" in capsys.readouterr().err
    assert (tmp_path / "a.tvms").read_text() == A


CALLER = """\
@I.ir_module
class Module:
    @R.function(private=True)
    def twice(x: R.Tensor((4,), "float32")):
        return R.add(x, x)

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        return Module.twice(x)
"""
SCALED = CALLER.replace("R.add(x, x)", 'R.multiply(x, R.const(2, "float32"))')


@pytest.mark.parametrize(
    ("right", "arguments", "status"),
    [
        (SCALED, "a b", 0),
        (SCALED.replace("(2,", "(3,"), "a b", 1),
        (SCALED.replace("(2,", "(3,"), "a b --function main", 1),
        (SCALED.replace("(2,", "(2.001,"), "a b --rtol 0.01", 0),
        (SCALED, "a::main b::twice", 0),
        (textwrap.dedent("\n".join(SCALED.split("\n")[2:5])), "a b", 0),
        (CALLER.replace("(4,)", "(5,)"), "a b", 2),
    ],
)
def test_numbers(run, right, arguments, status):
    pytest.importorskip("numpy")
    result = run("diff", *arguments.split(), "--numbers", "--json", files={"a": CALLER, "b": right})
    verdict = json.loads(result[1])["verdict"]
    assert (result[0], verdict) == (status, ["same", "different", "unknown"][status])


def test_both_sides_are_read_in_a_version_that_fits_them(run):
    let = "@T.prim_func\ndef f(n: T.int32):\n    m: T.int32 = n\n    T.evaluate(m)\n"
    files = {"old": f"# from tvm.script import tir as T\n{let}", "plain": let}
    assert run("diff", "old", "plain", files=files) == (0, "", "")
    assert run("diff", "plain::f", "old::f") == (0, "", "")
    assert run("diff", "old", "new", files={"new": f"# irdsl: tvm=0.27\n{let}"})[0] == 1


def test_a_value_from_the_command_line_serves_both_sides(run):
    head = "from tvm.script import ir as I, tirx as T\ndef make(n):\n"
    files = FILES | {"k.py": head + indented(A.replace("= 1", "= n"))}
    assert run("diff", "k.py", "b.tvms", "--set", "n=2", files=files)[0] == 0
    assert run("diff", "k.py::Module", "b.tvms", "--set", "n=1")[0] == 1


@pytest.mark.parametrize("indent", [1, None])
def test_a_notebook_shows_the_lines_of_its_cell(run, indent):
    def notebook(text):
        cells = [{"cell_type": "code", "source": it} for it in ("N = 4", text.splitlines(True))]
        return json.dumps({"nbformat": 4, "cells": cells}, indent=indent)

    files = {"a.ipynb": notebook(A), "b.ipynb": notebook(B)}
    line = next(n for n, it in enumerate(files["a.ipynb"].split("\n"), 1) if "A[0] = 1" in it)
    out = run("diff", "a.ipynb", "b.ipynb", "-U", "0", files=files)[1]
    assert out.splitlines()[1:4:2] == [f"  - {line:4} | A[0] = 1", f"  + {line:4} | A[0] = 2"]
    assert "<ins>2</ins>" in run("diff", "a.ipynb", "b.ipynb", "--html")[1]
