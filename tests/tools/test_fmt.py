import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl
from irdsl.ir.span import Source
from irdsl.syntax.lexer import pieces
from irdsl.tools import formatter
from irdsl.tools.cli import main
from irdsl.versions.detect import detect

CASES = sorted((Path(__file__).parent / "format").glob("*.in"))
MESSY = "@T.prim_func\ndef f( a:T.int32 ): #é\n  T.evaluate(a+1)\n"
TIDY = "@T.prim_func\ndef f(a: T.int32):  # é\n    T.evaluate(a + 1)\n"


def with_comments(text, generator):
    """Numbered comments between statements, at their ends and inside their brackets."""
    parts, depth = [], 0
    for piece in pieces(text, 0, len(text)):
        word = piece.strip(" \t")
        if (depth or word.startswith("\n")) and generator.random() < (0.05 if depth else 0.4):
            comment = f"#c{len(parts)}" + generator.choice(["", " long" * 20])
            parts.append(
                generator.choice(["  ", "\n", "\n\n\n      "]) + comment + "\n" * (depth > 0)
            )
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        parts.append(piece)
    return "".join(parts)


def assert_stable(text, width):
    formatted = irdsl.format_source(text, width)
    assert irdsl.format_source(formatted, width) == formatted
    assert re.findall(r"# ?(c\d+)", formatted) == re.findall(r"# ?(c\d+)", text)
    return formatted


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_cases(case):
    text = case.read_text("utf-8")
    assert assert_stable(text, 60) == case.with_suffix(".out").read_text("utf-8")
    for seed in range(6):
        assert_stable(with_comments(text, random.Random(seed)), [1, 40][seed % 2])


def test_corpus_with_comments_keeps_its_ir(shared):
    generator = random.Random(0)
    for path in sorted(shared.glob("corpus/tests/0.27/**/*.tvms"))[::80]:
        text = path.read_text("utf-8")
        formatted = assert_stable(with_comments(text, generator), generator.choice([40, 100]))
        assert irdsl.structural_equal(irdsl.parse(formatted), irdsl.parse(text), True), path


def test_a_wrapped_print_is_already_formatted():
    printed = irdsl.parse(MESSY).script(width=20)
    assert irdsl.format_source(printed, 20) == printed


@pytest.mark.parametrize("wrong", [TIDY.replace("1", "2"), TIDY.replace("# é", ""), "("])
def test_wrong_output_is_refused(wrong, monkeypatch):
    monkeypatch.setattr(formatter, "wrap_text", lambda text, width: wrong)
    with pytest.raises(irdsl.ParseError, match="cannot format"):
        irdsl.format_source(MESSY)


def test_wrapping_keeps_the_detected_version():
    old = """\
# from tvm.script import tirx as T
@T.prim_func(s_tir=True)
def f(a: T.handle):
    A = T.match_buffer(a, (4,))
"""
    texts = (old, irdsl.format_source(old, 20))
    assert [detect(Source(text)).version.name for text in texts] == ["0.25", "0.25"]


def test_output_that_would_read_as_another_version_is_refused(monkeypatch):
    old = "# from tvm.script import tir as T\n" + TIDY.replace(
        "T.evaluate(a + 1)", "x: T.int32 = a"
    )
    monkeypatch.setattr(formatter, "wrap_text", lambda text, width: text.replace("from ", "from  "))
    with pytest.raises(irdsl.ParseError, match="would read as TVM"):
        irdsl.format_source(old)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-be"])
@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_encoding_line_ends_and_mode_are_kept(encoding, mark, line_end, tmp_path):
    file = tmp_path / "a.tvms"
    file.write_bytes((mark + MESSY.replace("\n", line_end)).encode(encoding))
    file.chmod(0o640)
    mode = file.stat().st_mode
    assert main(["fmt", str(tmp_path)]) == 0
    assert file.read_bytes() == (mark + TIDY.replace("\n", line_end)).encode(encoding)
    assert file.stat().st_mode == mode
    assert list(tmp_path.iterdir()) == [file]


def test_check_and_diff_write_nothing(tmp_path, capsys):
    file = tmp_path / "a.tvms"
    file.write_text(MESSY.rstrip(), "utf-8")
    assert main(["fmt", "--check", str(file)]) == 1
    assert main(["fmt", "--diff", str(file)]) == 1
    assert file.read_text("utf-8") == MESSY.rstrip()
    assert capsys.readouterr().out.splitlines()[2:] == [
        "@@ -1,3 +1,3 @@",
        " @T.prim_func",
        *(f"-{line}" for line in MESSY.splitlines()[1:]),
        "\\ No newline at end of file",
        *(f"+{line}" for line in TIDY.splitlines()[1:]),
    ]
    file.write_text(TIDY, "utf-8")
    assert main(["fmt", "--check", str(file)]) == 0


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.tvms", MESSY + "  x = (\n", "a.tvms:4:"),
        ("a.tvms", "[12:00:01] running a pass\n" + MESSY, "is a log"),
        ("a.tvms", "INFO: started\n" + MESSY, "is a log"),
        ("a.tvms", MESSY + "(\n", "(see line 4)"),
        ("a.tvms", MESSY.replace("def", "\x1b[1mdef\x1b[0m"), "is a log"),
        ("a.log", MESSY, "is a log"),
        ("a.tvms", "", "has no @I.ir_module"),
        ("a.py", MESSY, "is Python"),
        ("a.md", f"```python\n{MESSY}```\n", "is a notebook or a document"),
    ],
)
def test_what_is_not_a_script_is_left_alone(name, text, reason, tmp_path, capsys):
    bad, good = tmp_path / name, tmp_path / "b.tvms"
    bad.write_text(text, "utf-8")
    good.write_text(MESSY, "utf-8")
    assert main(["fmt", str(bad), str(good)]) == 2
    assert reason in capsys.readouterr().err
    assert (bad.read_text("utf-8"), good.read_text("utf-8")) == (text, TIDY)


def test_a_file_of_comments_is_passed_over(tmp_path):
    file = tmp_path / "a.tvms"
    file.write_text("#to do\n\n  # @T.prim_func\n", "utf-8")
    assert main(["fmt", "--check", str(file)]) == 0


@pytest.mark.parametrize(
    ("text", "formatted"),
    [
        ("aaaa[bbbb, cccc, dddddd] = a + b", "aaaa[\n bbbb,\n cccc,\n dddddd,\n] = (\n a + b\n)"),
        ("a: T(bbbb, cccc, dddddd) = a, b", "a: T(\n bbbb,\n cccc,\n dddddd,\n) = (a, b)"),
        ("def f() -> T(aaaaaaa, bbbbbb): a", "def f() -> T(\n aaaaaaa,\n bbbbbb,\n):\n a"),
    ],
)
def test_the_first_run_foresees_the_commas_that_it_adds(text, formatted):
    assert assert_stable(text, 20) == formatted.replace("\n ", "\n    ") + "\n"


def test_what_tvm_and_tilelang_print_beyond_python_is_kept():
    text = "def (a: T.int32):\n    T.copy(a, tl.phase=1)\n"
    assert irdsl.format_source(text) == text


def test_brackets_that_go_on_at_the_margin_are_no_log(tmp_path):
    file = tmp_path / "a.tvms"
    file.write_text(MESSY.replace("a+1", "a+\n1"), "utf-8")
    assert irdsl.structural_equal(irdsl.load(file), irdsl.parse(TIDY))
    assert main(["fmt", str(file)]) == 0
    assert file.read_text("utf-8") == TIDY


def test_standard_input():
    command = [sys.executable, "-m", "irdsl", "fmt", "-"]
    done = subprocess.run(command, input=MESSY.encode(), capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, TIDY.encode(), b"")


@pytest.mark.parametrize("pattern", ["dumps", "./dumps/", "**/dumps/*.tvms", "dumps/**/*.tvms"])
def test_settings(pattern, tmp_path):
    (tmp_path / "pyproject.toml").write_text(f'[tool.irdsl]\nwidth = 12\nexclude = ["{pattern}"]')
    files = [tmp_path / folder / "a.tvms" for folder in ("ours", "dumps")]
    for file in files:
        file.parent.mkdir()
        file.write_text(MESSY, "utf-8")
    assert main(["fmt", str(tmp_path)]) == 0
    assert [it.read_text("utf-8") for it in files] == [irdsl.format_source(MESSY, 12), MESSY]
    files[0].write_text(MESSY, "utf-8")
    assert main(["fmt", "--width", "80", str(files[0])]) == 0
    assert files[0].read_text("utf-8") == TIDY


@pytest.mark.parametrize(
    ("table", "message"),
    [("widht = 1", "did you mean 'width'"), ("width = 0", "from 1"), ("width =", "line 2")],
)
def test_bad_settings(table, message, tmp_path, capsys):
    (tmp_path / "pyproject.toml").write_text(f"[tool.irdsl]\n{table}\n")
    assert main(["fmt", str(tmp_path / "a.tvms")]) == 2
    assert message in capsys.readouterr().err
