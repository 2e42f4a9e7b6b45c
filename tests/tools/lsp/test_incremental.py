"""The language server's analysis, which must agree with `irdsl check` while it reads far less."""

import random
import re
from pathlib import Path

import pytest

from irdsl.sources.units.report import check_text
from irdsl.tools.lsp.document import Document

TEXT = Path(__file__).with_name("module.tvms").read_text("utf-8")
LAYERS = Path(__file__).with_name("layers.tvms").read_text("utf-8")
ADDED = "    @T.prim_func\n    def other():\n        T.evaluate(0)\n\n    @R.function"


def assert_agrees(document, text):
    document.update(text)
    assert sorted(map(str, document.findings)) == sorted(
        map(str, check_text(text, "document.tvms"))
    )


def edited_at_random(text, chance):
    """A text with one word, mark or line changed."""
    pattern = chance.choice([r"\w+|\n|[^\s\w]", r"(?<=[ (])[a-z]\w*", r"\b\d+\b|\w+32", r".*\n"])
    pieces = list(re.finditer(pattern, text))
    old, other = chance.choice(pieces), chance.choice(pieces)[0]
    rare = ["\n" + old[0], " " + old[0], chance.choice(["(", ")", '"', '"""', "\\", "#", "7"])]
    new = chance.choice([other, other, other, "", other + old[0], *rare])
    return text[: old.start()] + new + text[old.end() :]


@pytest.mark.parametrize(
    ("old", "new", "read_again"),
    [
        ("T.float32(2)", "T.float32(3)", {"double"}),
        ("T.float32(2)", "T.float32(", {"double", "main"}),
        ("B[i, 0]", "\n\n            B[i, 9]", {"double"}),
        ("R.exp(y)", "R.exp(why)", {"main"}),
        ("    @R.function", ADDED, set()),
        ("A: T.Buffer((n, 4)", "A: T.Buffer((n, 8)", {"double", "main"}),
        ("def double", "def twice", {"double", "main"}),
        ('n = TypeVar("n")', "n = 3", {"double", "main"}),
        ("    @R.function", "    @R.functio", {"double", "main"}),
        ("def main", "def double", {"double", "main"}),
    ],
)
def test_an_edit_and_its_undoing(old, new, read_again):
    document = Document()
    document.update(TEXT)
    before = {name: document.function(name) for name in ("double", "main")}
    assert all(before.values())
    assert_agrees(document, TEXT.replace(old, new))
    assert {name for name in before if document.function(name) is not before[name]} == read_again
    document.update(TEXT)
    assert document.findings == []


@pytest.mark.parametrize(
    "edits",
    [
        [("            B[i, j] = A[i, j]", "            B[i, j] = A[i\nx, j]")],
        [("A[i, j + 2]", "A[i, j + 2"), ("R.exp(z)", "R.exp(z))")],
        [("        for i, j in T.grid(n, 2):", "  for i, j in T.grid(n, 2):")],
        [("[i, j])", "[i, k])"), ("flag: R.Tensor", "flag R.Tensor")],
        [("R.exp(b)", "R.exp(oops)"), ("cls.copy", "kopy")],
        [("R.abs(s)", "R.abs(s) "), ("cls.scale(t)", "R.reshape(cls.scale(t), (n, 5))")],
        [("B: T.Buffer((n, 4)", "B: T.Buffer((n, 5)"), ("def copy", "def  copy")],
    ],
)
def test_edits_that_reach_other_functions(edits):
    document, text = Document(), LAYERS
    document.update(text)
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
        assert_agrees(document, text)
    assert_agrees(document, LAYERS)


def test_an_error_that_names_a_version_conflict_replaces_its_warning():
    document = Document()
    assert_agrees(document, TEXT.replace("T.sblock(", "T.block("))
    assert [it.severity for it in document.findings] == ["error"]


@pytest.mark.parametrize("seed", range(4))
def test_random_edits(seed):
    chance, document, text = random.Random(seed), Document(), LAYERS
    assert_agrees(document, text)
    for _ in range(100):
        text = edited_at_random(text, chance) if chance.random() < 0.7 else LAYERS
        assert_agrees(document, text)
