"""The language server's analysis, which must agree with `irdsl check` while it reads far less."""

from pathlib import Path

import pytest

from irdsl.tools.lsp.document import Document
from irdsl.verify.text import check_text

TEXT = Path(__file__).with_name("module.tvms").read_text("utf-8")
ADDED = "    @T.prim_func\n    def other():\n        T.evaluate(0)\n\n    @R.function"


@pytest.mark.parametrize(
    ("old", "new", "read_again"),
    [
        ("T.float32(2)", "T.float32(3)", {"double"}),
        ("T.float32(2)", "T.float32(", {"double"}),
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
    edited = TEXT.replace(old, new)
    document.update(edited)
    assert {name for name in before if document.function(name) is not before[name]} == read_again
    position = document.parts.position
    found = [(position(it.extent.start)[0] + 1, it.message) for it in document.findings()]
    assert found == [(it.line, it.message) for it in check_text(edited, "a.tvms")]
    document.update(TEXT)
    assert document.findings() == []
