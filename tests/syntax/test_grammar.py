"""The grammar is the definition: the table, the lexer and the loop must agree with Lark."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import lark
import pytest
from lark.indenter import Indenter

from irdsl.ir.span import Source
from irdsl.syntax import builders, generate, literals, table
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.tree import Constant, File, Name
from irdsl.syntax.walk import walk

GRAMMAR = Path(table.FOLDER, "tvmscript.lark")
EVERY_FORM = Path(__file__).with_name("every_form.txt")
EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/*.tvms"))
CONSTANTS = {"True": True, "False": False, "None": None, "...": ...}


class Layout(Indenter):
    NL_type, INDENT_type, DEDENT_type, tab_len = "NEWLINE", "INDENT", "DEDENT", 8
    OPEN_PAREN_types = ("LPAR", "LSQB", "LBRACE")
    CLOSE_PAREN_types = ("RPAR", "RSQB", "RBRACE")


@pytest.fixture(scope="module")
def larks_parser():
    """Lark's lexer cannot find the end of an f-string, so it is told of simple ones."""
    grammar = GRAMMAR.read_text(encoding="utf-8").replace("""["'](?s:.*)/""", "/ QUOTED")
    return lark.Lark(grammar, parser="lalr", lexer="basic", keep_all_tokens=True, postlex=Layout())


def build(parser, tree):
    """Lark's tree, put through the builders."""
    if isinstance(tree, lark.Tree):
        return getattr(builders, tree.data)(*(build(parser, child) for child in tree.children))
    if tree is None:
        return None
    text, start, end = tree.value, tree.start_pos, tree.end_pos
    if tree.type in ("NUMBER", "STRING", "BYTES"):
        read = literals.number if tree.type == "NUMBER" else literals.string
        return Constant(read(text), start, end)
    if tree.type == "FSTRING":
        placed = " " * start + text
        return literals.fstring(placed, start, lambda a, b: field(parser, placed[a:b], a))
    if text in CONSTANTS:
        return Constant(CONSTANTS[text], start, end)
    return end if text in tuple("()[]{},:=") else Name(text, start, end)


def field(parser, text, start):
    return build(parser, parser.parse(f"{' ' * start}{text}\n"))[0].value


@pytest.mark.parametrize("path", [EVERY_FORM, *EXAMPLES], ids=lambda path: path.name)
def test_larks_own_parser_gives_the_same_tree(larks_parser, path):
    text = "pass\n" + path.read_text(encoding="utf-8")  # Lark's indenter wants a first statement
    ours = File(parse_tree(Source(text)).body, [])
    theirs = File(build(larks_parser, larks_parser.parse(text)), [])
    assert repr(ours) == repr(theirs)
    assert [(t.start, t.end) for t in walk(ours)] == [(t.start, t.end) for t in walk(theirs)]


def test_the_table_is_current():
    stored = json.loads(GRAMMAR.with_suffix(".json").read_bytes())
    built = generate.build_table(GRAMMAR.read_text(encoding="utf-8"))
    assert stored == built, "run `python -m irdsl.syntax.table`"


@pytest.mark.parametrize("stored", [None, "", '{"grammar": "start: old"}'])
def test_lark_builds_a_table_that_is_missing_or_stale(stored, tmp_path):
    (tmp_path / "tvmscript.lark").write_text('start: "new"', encoding="utf-8")
    if stored is not None:
        (tmp_path / "tvmscript.json").write_text(stored, encoding="utf-8")
    assert table.load(tmp_path)["literals"] == ["new"]


def test_an_edit_of_the_grammar_takes_effect_at_once(tmp_path):
    shutil.copy(GRAMMAR.with_suffix(".json"), tmp_path)
    edited = GRAMMAR.read_text(encoding="utf-8").replace('"pass" |', '"pass" | "skip" |')
    (tmp_path / GRAMMAR.name).write_text(edited, encoding="utf-8")
    code = """
import sys, irdsl.grammar
irdsl.grammar.__path__ = sys.argv[1:]
from irdsl.ir.span import Source
from irdsl.syntax.parser import parse_tree
print(parse_tree(Source("skip")).body)
"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert printed == "[Word('skip')]\n"


def test_parsing_does_not_import_lark():
    code = "import sys, irdsl.syntax.parser; print('lark' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
