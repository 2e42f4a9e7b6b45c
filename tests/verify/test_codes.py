"""Codes of findings, and the ways to silence them."""

import json
import pickle
import re
from pathlib import Path

import pytest

import irdsl
from irdsl.ir.registry import dialects
from irdsl.verify import known_codes

ROOT = Path(__file__).parents[2]
TEXT = """\
@R.function
def f(x: R.Tensor((4,), "float32")):
    a = R.exp(x)
    b = R.abs(
        x,
    )
    return x
"""
IGNORE = "# irdsl: ignore[unused-binding]"


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("", "", "ab"),
        ("R.exp(x)", f"R.exp(x)  {IGNORE}", "b"),
        ("    )", f"    )  {IGNORE}", "a"),
        ("    b =", f"    {IGNORE}\n    b =", "a"),
        ("@R", f"{IGNORE}\n@R", ""),
        ("@R", "#irdsl: ignore[out-of-scope, unused-binding] for now\n@R", ""),
        (")):", f")):  {IGNORE}", "ab"),
        ("R.exp(x)", "R.exp(x)  # irdsl: ignore[out-of-scope]", "ab"),
        ("    a =", f'    "{IGNORE}"\n    a =', "ab"),
    ],
)
def test_a_comment_silences_its_statement_or_its_file(old, new, left):
    found = irdsl.check(irdsl.parse(TEXT.replace(old, new, 1)))
    assert "".join(it.message[1] for it in found) == left


def test_the_flag_and_the_setting_silence_a_code(run):
    status, out, _ = run("check", "--json", "--strict", "a.tvms", files={"a.tvms": TEXT})
    assert (status, {it["code"] for it in json.loads(out)["findings"]}) == (1, {"unused-binding"})
    assert "is never used [unused-binding]\n" in run("check", "a.tvms")[1]
    assert run("check", "--strict", "--ignore", "unused-binding", "a.tvms")[:2] == (0, "")
    settings = {"pyproject.toml": '[tool.irdsl]\nignore = ["unused-binding"]\n'}
    assert run("check", "--strict", "a.tvms", files=settings)[:2] == (0, "")


def test_a_misspelt_code_is_refused(run):
    status, _, err = run("check", "--ignore", "unused-bindng", "a.tvms", files={"a.tvms": TEXT})
    assert status == 2
    assert "did you mean 'unused-binding'" in err


def test_unreadable_input_cannot_be_silenced(run):
    status, out, _ = run(
        "check", "--ignore", "unreadable", "a.tvms", files={"a.tvms": TEXT.replace("a =", "a = =")}
    )
    assert status == 2
    assert "[unreadable]" in out


def test_a_finding_still_unpacks_to_four_and_keeps_its_code():
    finding = irdsl.check(irdsl.parse(TEXT))[0]
    severity, _, _, notes = finding
    assert (severity, notes) == ("warning", ())
    assert pickle.loads(pickle.dumps(finding._replace(span=None))).code == "unused-binding"


def test_the_manual_lists_every_code():
    meanings = known_codes()
    ours = {code for it in dialects() if it.package or it.name == "ir" for code in it.codes}
    rows = re.findall(r"(?m)^\| `([a-z-]+)` \| (.*) \|$", (ROOT / "docs/codes.md").read_text())
    assert dict(rows) == {code: meanings[code] for code in ours}
