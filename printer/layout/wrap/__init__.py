"""Black's style for a text that is known to be valid.

It works on tokens, not on the syntax tree, so that a person's comments, brackets and trailing
commas survive, and so that `irdsl fmt` leaves a wrapped print as it is.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..statements import INDENT
from .blank_lines import Outline, blank_lines
from .line import Line
from .parentheses import with_optional_parentheses
from .spacing import Spacer
from .spelling import docstring_spelling, respell
from .splitting import split
from .tokens import LogicalLine, Token, logical_lines, scan, separate

DIRECTIVE = re.compile(r"#\s*fmt:\s*(on|off|skip)\b")
# Commas that one round adds can change the next. Two rounds nearly always settle it.
MOST_ROUNDS = 5


def wrap(text: str, width: int) -> str:
    outlines: list[Outline] = []
    texts = []
    for line, is_frozen in _lines(text):
        word = _docstring_kind(line, outlines) or line.word
        outlines.append(Outline(word, line.depth, line.blanks))
        indent = INDENT * line.depth
        if is_frozen:
            texts.append(indent + line.source)
        elif word.endswith("docstring"):
            respell(line.tokens)
            line.tokens[0].text = docstring_spelling(line.tokens[0].text, indent)
            texts.append(Line(line.tokens, line.depth).text)
        else:
            texts.append(_settled(line, width))
    pairs = zip(blank_lines(outlines), texts, strict=True)
    return "".join(["\n" * blanks + text + "\n" for blanks, text in pairs])


def _lines(text: str) -> Iterator[tuple[LogicalLine, bool]]:
    """Each line, and whether `# fmt: off` or `# fmt: skip` protects it."""
    off_depth = None
    for line in logical_lines(text):
        comment = line.source if line.word == "#" else "".join(line.tokens[-1].comments)
        found = DIRECTIVE.search(comment)
        directive = (found[1] if found else "", line.word == "#")
        if off_depth is not None and (line.depth < off_depth or directive == ("on", True)):
            off_depth = None
        if off_depth is not None or directive == ("skip", False):
            yield line, True
        else:
            yield from ((part, False) for part in separate(line))
        if off_depth is None and directive == ("off", True):
            off_depth = line.depth


def _docstring_kind(line: LogicalLine, before: list[Outline]) -> str | None:
    if len(line.tokens) > 1 or line.tokens[0].kind != "string":
        return None
    owner = next((other.word for other in reversed(before) if other.word != "#"), "class")
    return {"class": "docstring", "def": "function docstring"}.get(owner)


def _settled(line: LogicalLine, width: int) -> str:
    text = INDENT * line.depth + line.source
    tokens = line.tokens
    for _ in range(MOST_ROUNDS):
        before, text = text, _wrapped(tokens, line.depth, width)
        if text == before or not ("\n" in text or "#" in text):
            break
        tokens = next(scan(text)).tokens
    return text


def _wrapped(tokens: list[Token], depth: int, width: int) -> str:
    respell(tokens)
    tokens = with_optional_parentheses(tokens)
    Spacer(tokens).run()
    return "\n".join(split(Line(tokens, depth), width))
