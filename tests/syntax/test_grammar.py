"""The grammar is the definition: the table, the lexer and the loop must agree with Lark."""

import subprocess
import sys
from pathlib import Path

import lark
import pytest
from lark.indenter import Indenter

from irdsl.ir.span import Source
from irdsl.syntax import builders, generate, literals
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.tree import Constant, File, Name
from irdsl.syntax.walk import walk

EVERY_FORM = Path(__file__).with_name("every_form.txt")
EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/*.tvms"))
CONSTANTS = {"True": True, "False": False, "None": None, "...": ...}


class Layout(Indenter):
    NL_type, INDENT_type, DEDENT_type, tab_len = "NEWLINE", "INDENT", "DEDENT", 8
    OPEN_PAREN_types = ("LPAR", "LSQB", "LBRACE")
    CLOSE_PAREN_types = ("RPAR", "RSQB", "RBRACE")


@pytest.fixture(scope="module")
def larks_parser():
    return generate.lark_parser(postlex=Layout())


def build(parser, tree):
    """Lark's tree, put through the builders."""
    if isinstance(tree, lark.Tree):
        return getattr(builders, tree.data)(*(build(parser, child) for child in tree.children))
    if tree is None:
        return None
    text, start, end = tree.value, tree.start_pos, tree.end_pos
    if tree.type in ("NUMBER", "STRING"):
        return Constant(getattr(literals, tree.type.lower())(text), start, end)
    if tree.type == "FSTRING":
        return literals.fstring(
            text, start, lambda a, b: field(parser, text[a - start : b - start], a)
        )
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
    stored = generate.TABLE.read_text(encoding="utf-8")
    assert stored == generate.table_text(), "run `python -m irdsl.syntax.generate`"


def test_parsing_does_not_import_lark():
    code = "import sys, irdsl.syntax.parser; print('lark' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
