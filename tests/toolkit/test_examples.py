"""The example dialects, installed through entry points, in each tool that a user has."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

FOLDER = Path(__file__).parents[2] / "examples/dialects"


class Example(NamedTuple):
    text: str
    word: str  # under its prefix
    variable: str
    suspect: tuple[str, str]  # an edit that the lint reports
    code: str


ACME = Example(
    (FOLDER / "acme.tvms").read_text(),
    "A.pipelined",
    "k",
    ("pipelined(64", "pipelined(2"),
    "short-pipeline",
)
TURTLE = Example(
    (FOLDER / "turtle.tvms").read_text(),
    "D.times",
    "step",
    ("turn(angle)", "turn(720)"),
    "idle-turn",
)


@pytest.fixture(params=[ACME, TURTLE], ids=["acme", "turtle"])
def example(request, tmp_path):
    it = request.param
    (tmp_path / "a.tvms").write_text(it.text)
    (tmp_path / "renamed.tvms").write_text(re.sub(rf"\b{it.variable}\b", "other", it.text))
    (tmp_path / "suspect.tvms").write_text(it.text.replace(*it.suspect))
    return it


@pytest.fixture
def python(with_example_dialects, tmp_path):
    def run(*arguments):
        options = {"env": with_example_dialects, "cwd": tmp_path, "capture_output": True}
        return subprocess.run([sys.executable, "-B", *arguments], text=True, **options)

    return run


@pytest.fixture
def command(python):
    return lambda *arguments: python("-m", "irdsl", *arguments)


def test_print_reads_back_with_or_without_its_header(example, command, tmp_path):
    printed = command("print", "a.tvms").stdout
    assert f"for {example.variable} in {example.word}(" in printed
    assert "I.node" not in printed
    (tmp_path / "printed.tvms").write_text(printed)
    (tmp_path / "bare.tvms").write_text(re.sub(r"(?m)^#.*\n", "", printed))
    files = ["a.tvms", "printed.tvms", "bare.tvms", "renamed.tvms", "suspect.tvms"]
    *same, other = [line.split()[0] for line in command("hash", *files).stdout.splitlines()]
    assert len(same) == 4
    assert len(set(same)) == 1
    assert other not in same


def test_diff_shows_the_changed_line(example, command):
    result = command("diff", "a.tvms", "suspect.tvms")
    assert result.returncode == 1
    assert example.suspect[1] in result.stdout


def test_check_reports_the_lint_in_scripts_and_python_files(example, command, tmp_path):
    code = re.sub(r"(?m)^# ", "", example.text.replace(*example.suspect))
    (tmp_path / "host.py").write_text(code)
    found = json.loads(command("check", "--json", ".").stdout)["findings"]
    assert {(Path(it["file"]).name, it["code"]) for it in found} == {
        ("suspect.tvms", example.code),
        ("host.py", example.code),
    }


def test_fmt_restores_the_layout(example, command, tmp_path):
    (tmp_path / "a.tvms").write_text(example.text.replace(", ", " ,  "))
    assert command("fmt", "a.tvms").returncode == 0
    assert (tmp_path / "a.tvms").read_text() == example.text


def test_ir_golden(example, python, tmp_path):
    test = "import irdsl\ndef test_it(ir_golden):\n    ir_golden(irdsl.load('a.tvms'))\n"
    (tmp_path / "test_golden.py").write_text(test)
    assert python("-m", "pytest", "--ir-update").returncode == 0
    (tmp_path / "renamed.tvms").replace(tmp_path / "a.tvms")
    assert python("-m", "pytest").returncode == 0
    (tmp_path / "suspect.tvms").replace(tmp_path / "a.tvms")
    assert example.suspect[1] in python("-m", "pytest").stdout


def test_pygments_knows_its_words(example, python):
    tokens = python("-m", "pygments", "-f", "raw", "a.tvms").stdout.splitlines()
    prefix, word = example.word.split(".")
    assert f"Token.Name.Namespace\t'{prefix}'" in tokens
    assert f"Token.Keyword\t'{word}'" in tokens


def test_a_dialect_loads_only_when_a_text_names_it(example, python):
    modules = "print(sorted({'acme', 'turtle_language'} & sys.modules.keys()))"
    loaded = python("-c", f"import irdsl, sys; irdsl.load('a.tvms'); {modules}").stdout
    assert loaded == ("['acme']\n" if example is ACME else "['turtle_language']\n")


def test_the_turtle_needs_neither_tir_nor_relax(python, tmp_path):
    (tmp_path / "a.tvms").write_text(TURTLE.text)
    work = "it = irdsl.load('a.tvms'); it.script(); irdsl.structural_hash(it)"
    modules = "print([it for it in sys.modules if it.startswith('irdsl.dialects.')])"
    assert python("-c", f"import irdsl, sys; {work}; {modules}").stdout == "[]\n"


@pytest.mark.parametrize("name", ["acme.py", "turtle_language.py"])
def test_only_public_names_are_imported(name):
    modules = re.findall(r"(?m)^(?:from|import) ([\w.]+)", (FOLDER / name).read_text())
    assert set(modules) == {"irdsl", "irdsl.toolkit"}


def test_a_function_goes_by_its_field_name(command):
    assert command("print", FOLDER / "turtle.tvms", "--function", "spiral").returncode == 0
