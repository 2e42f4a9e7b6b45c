"""TVMScript in colour, for terminals and for notebooks."""

from __future__ import annotations

from pygments import highlight, token
from pygments.formatters.html import HtmlFormatter
from pygments.formatters.terminal import TerminalFormatter

from irdsl.tools.lexer import TVMScriptLexer

# The terminal's own palette, so that the colours suit a light background and a dark one.
COLOURS = {
    token.Token: "",
    token.Comment: "brightblack",
    token.Keyword: "magenta",
    token.Keyword.Constant: "cyan",
    token.Keyword.Type: "yellow",
    token.Operator.Word: "magenta",
    token.Name.Builtin: "blue",
    token.Name.Decorator: "magenta",
    token.Name.Function: "*blue*",
    token.Name.Class: "*yellow*",
    token.Name.Namespace: "brightblack",
    token.Number: "cyan",
    token.String: "green",
}


def to_terminal(text: str) -> str:
    """The text with ANSI colour codes."""
    scheme = {kind: (colour, colour) for kind, colour in COLOURS.items()}
    return highlight(text, TVMScriptLexer(), TerminalFormatter(colorscheme=scheme))


def to_html(text: str) -> str:
    """The text as an HTML fragment, escaped and with its styles inline."""
    formatter = HtmlFormatter(noclasses=True, prestyles="color: #222; overflow-x: auto")
    return highlight(text, TVMScriptLexer(), formatter)
