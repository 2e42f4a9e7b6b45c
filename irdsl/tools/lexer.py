"""The Pygments lexer, which registers as `tvmscript`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from keyword import kwlist
from typing import Any, ClassVar

from pygments import token
from pygments.lexer import RegexLexer, bygroups, words

from irdsl.tools.vocabulary import DTYPE, kind_of, prefixes

WORD = r"[^\W\d]\w*"
PATH = rf"{WORD}(?:\.{WORD})*"
CONSTANTS = ["True", "False", "None"]
WORD_OPERATORS = ["and", "or", "not", "in", "is"]
KINDS = {"type": token.Keyword.Type, "form": token.Keyword, "operator": token.Name.Builtin}

_groups: Callable[..., object] = bygroups  # Pygments's stubs give it no type


def _string(quote: str) -> str:
    """An open string ends with its line, and an open triple-quoted one with the text."""
    triple = rf"{quote}{{3}}(?:[^\\{quote}]++|\\[\s\S]?|{quote}(?!{quote}{{2}}))*+{quote}{{0,3}}"
    return rf"[bBfFrRuU]{{0,2}}(?:{triple}|{quote}(?:[^\\{quote}\n]++|\\[\s\S]?)*+{quote}?)"


class TVMScriptLexer(RegexLexer):
    """TVMScript, the text form of Apache TVM's Relax and TIR."""

    name = "TVMScript"
    aliases: ClassVar[list[str]] = ["tvmscript", "tvms"]
    filenames: ClassVar[list[str]] = ["*.tvms"]
    mimetypes: ClassVar[list[str]] = ["text/x-tvmscript"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (rf"^([ \t]*)(@{PATH})", _groups(token.Whitespace, token.Name.Decorator)),
            (r"[^\S\n]+|\\?\n", token.Whitespace),
            (r"[()\[\]{},:;]", token.Punctuation),
            (r"#.*", token.Comment.Single),
            (f'"{DTYPE}"', token.String.Symbol),
            (_string('"'), token.String.Double),
            (_string("'"), token.String.Single),
            (rf"(def)( +)({WORD})", _groups(token.Keyword, token.Whitespace, token.Name.Function)),
            (rf"(class)( +)({WORD})", _groups(token.Keyword, token.Whitespace, token.Name.Class)),
            (words(CONSTANTS, suffix=r"\b"), token.Keyword.Constant),
            (words(WORD_OPERATORS, suffix=r"\b"), token.Operator.Word),
            (words(kwlist, suffix=r"\b"), token.Keyword),
            (rf"(?<=[(, ]){WORD}(?==[^=])", token.Name.Attribute),
            (PATH, token.Name),
            (r"0[xXoObB]\w*|\d[\d_]*+(?![.eE])", token.Number.Integer),
            (r"(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d*)?", token.Number.Float),
            (r"[-+*/%@&|^~<>=!.]", token.Operator),
            (r".", token.Text),
        ]
    }

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"stripnl": False, "ensurenl": False, **options})

    def get_tokens_unprocessed(
        self, text: str, stack: Any = ("root",)
    ) -> Iterator[tuple[int, token._TokenType, str]]:
        """Tells the words of a dialect from other dotted names, under the text's own prefixes."""
        known = prefixes(text)
        for start, kind, value in super().get_tokens_unprocessed(text, stack):
            prefix, dot, word = value.partition(".") if kind is token.Name else ("", "", "")
            if dot and prefix in known:
                yield start, token.Name.Namespace, prefix
                yield start + len(prefix), token.Operator, dot
                found = kind_of(known[prefix], word) or ""
                yield start + len(prefix) + 1, KINDS.get(found, token.Name), word
            else:
                yield start, kind, value

    @staticmethod
    def analyse_text(text: str) -> float:
        return 0.9 * bool(re.search(r"(?m)^@(I\.ir_module|T\.prim_func|R\.function)\b", text))
