import json
import shlex
import shutil
import subprocess
import sys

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
        '  at functions["fill"].body.value',
        "  -    6 | A[0] = 1",
        "         |        ^",
        "  +    6 | A[0] = 2",
        "         |        ^",
        "  = 1 becomes 2",
        "",
        "1 change in 1 function",
    ]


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
    assert not any(part in page for part in ("<script", "src=", "href=", "url("))
    assert run("diff", "a.tvms", "b.tvms", "--html")[1] == page


def test_long_lines_are_cut_around_the_difference(run):
    before, after = (A.replace("= 1", f"= {'A[1] + ' * 99}A[{n}]{' + A[1]' * 99}") for n in (2, 3))
    out = run("diff", "a", "b", "--width", "80", files={"a": before, "b": after})[1]
    removed, carets = out.splitlines()[3:5]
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


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_difftool(tmp_path):
    def git(*arguments):
        done = subprocess.run(["git", *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    git("init")
    for name in ("changed.tvms", "gone.tvms"):
        (tmp_path / name).write_text(A)
    git("add", ".")
    (tmp_path / "changed.tvms").write_text(B)
    (tmp_path / "gone.tvms").unlink()
    git(
        "config",
        "difftool.irdsl.cmd",
        f'{shlex.quote(sys.executable)} -m irdsl diff "$LOCAL" "$REMOTE"',
    )
    out = git("difftool", "--tool=irdsl", "--no-prompt")
    assert "changed in fill" in out
    assert "removed function fill" in out


def test_a_missing_function_names_its_file(run):
    files = {"a.tvms": A, "b.tvms": A.replace("fill", "other")}
    status, _, err = run("diff", "a.tvms", "b.tvms", "--function", "fill", files=files)
    assert (status, "b.tvms: there is no function 'fill'" in err) == (2, True)


def test_the_page_never_replaces_a_script(run, capsys, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        run("diff", "a.tvms", "b.tvms", "--html", "a.tvms", files=FILES)
    assert "would replace a.tvms" in capsys.readouterr().err
    assert (tmp_path / "a.tvms").read_text() == A
