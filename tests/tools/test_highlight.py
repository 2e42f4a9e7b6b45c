import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pygments import lexers, token

from irdsl.tools.highlight import to_html, to_terminal
from irdsl.tools.lexer import TVMScriptLexer


def tokens(text):
    return list(TVMScriptLexer().get_tokens(text))


def assert_lossless(text):
    found = tokens(text)
    assert "".join(value for _, value in found) == text
    assert all(kind is not token.Error for kind, _ in found)


def test_pygments_finds_the_lexer():
    assert isinstance(lexers.get_lexer_by_name("tvmscript"), TVMScriptLexer)
    assert isinstance(lexers.get_lexer_for_filename("model.tvms"), TVMScriptLexer)


@pytest.mark.parametrize(
    ("text", "word", "kind"),
    [
        ("@T.prim_func\ndef f(): pass", "@T.prim_func", token.Name.Decorator),
        ("a @b", "@", token.Operator),
        ("def main(x):", "main", token.Name.Function),
        ("R.nn.relu(x)", "nn.relu", token.Name.Builtin),
        ("R.nn.no_such(x)", "nn.no_such", token.Name),
        ("R.Tensor((1,))", "Tensor", token.Keyword.Type),
        ("T.float16x4(0)", "float16x4", token.Keyword.Type),
        ("with T.sblock('b'):", "sblock", token.Keyword),
        ("with T.block('b'):", "block", token.Keyword),
        ("# from tvm.script import relax as Rx\nRx.add(a, b)", "add", token.Name.Builtin),
        ("f(axis=1e-3)", "axis", token.Name.Attribute),
        ("f(axis=1e-3)", "1e-3", token.Number.Float),
        ('f("open\nreturn', "return", token.Keyword),
        ('"""a\n# b"""', '"""a\n# b"""', token.String.Double),
    ],
)
def test_kinds(text, word, kind):
    assert (kind, word) in tokens(text)


@settings(derandomize=True, database=None)
@given(st.text("TR.ab_ \t\n\\\"'#@([{:=1e$?é日\0"))
def test_half_typed_text_is_kept(text):
    assert_lossless(text)


def test_corpus_is_kept(shared):
    for path in sorted(shared.glob("corpus/**/*.tvms"))[::100]:
        assert_lossless(path.read_text("utf-8"))


def test_colours_leave_the_text_alone():
    text = 'x = R.str("<script>&")  # </pre>\n'
    coloured, page = to_terminal(text), to_html(text)
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == text
    assert "<script>" not in page
    assert html.unescape(re.sub("<[^>]*>", "", page)).strip() == text.strip()
