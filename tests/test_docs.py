"""The examples in the manual, by the language of their fence.

`tvmscript` is read, checked and printed back; `python` is run; in `console`, each `irdsl` command
on a file of `examples/` must print what is shown, with `...` for anything. A further word after
the language, as in `tvmscript error` or `python fragment`, marks a block that cannot run alone.
"""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import irdsl

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    fences = re.finditer(r"(?ms)^```([^\n]*)\n(.*?)^```$", text)
    return [(text.count("\n", 0, f.start()) + 2, f[2]) for f in fences if f[1] == language]


def every(language):
    found = [(page, *block) for page in PAGES for block in blocks(page, language)]
    return [pytest.param(text, id=f"{page.name}:{line}") for page, line, text in found]


def commands():
    for block in every("console"):
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.values[0]):
            writes = re.search(r"[|>]| -o | --(html|output|write)| fmt (?!--(check|diff))", command)
            if command.startswith("irdsl ") and "examples/" in command and not writes:
                yield pytest.param(command, shown, id=f"{block.id}:{command.split()[1]}")


@pytest.mark.parametrize("text", every("tvmscript"))
def test_script_is_valid(text):
    unit = irdsl.parse(text)
    assert [found for found in irdsl.check(unit) if found.severity == "error"] == []
    assert irdsl.structural_equal(unit, irdsl.parse(unit.script()))


@pytest.mark.parametrize("text", every("tvmscript error"))
def test_wrong_script_is_found_out(text):
    try:
        assert irdsl.check(irdsl.parse(text))
    except irdsl.ParseError as error:
        assert error.line >= 1


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_runs(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(text for _, text in blocks(page, "python")), encoding="utf-8")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    # A page may declare dialects and operators, which must not outlive it.
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("command", "shown"), list(commands()))
def test_command_prints_what_is_shown(command, shown, irdsl_command):
    result = irdsl_command(*shlex.split(command, comments=True)[1:])
    output = (result.stdout + result.stderr).strip() + "\n"
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert "Traceback" not in output
    assert doctest.OutputChecker().check_output(shown.strip() + "\n", output, flags) or (
        not shown.strip() and result.returncode in (0, 1)
    ), output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
            ]
