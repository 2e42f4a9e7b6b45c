"""Black's style for a text that is known to be valid.

It works on tokens, not on the syntax tree, so that a person's comments, brackets and trailing
commas survive, and so that `irdsl fmt` leaves a wrapped print as it is.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from ..statements import INDENT
from .parentheses import with_optional_parentheses
from .scanning import LogicalLine, logical_lines
from .spelling import docstring_spelling
from .splitting import split
from .tokens import Line

DIRECTIVE = re.compile(r"#\s*fmt:\s*(on|off|skip)\b")
# A line that fits may still have parentheses to lose, or a bare tuple `a,` that gains some.
MAY_CHANGE = re.compile(r"^\(|^class| \(|,(  | :|$)")
DEFINITIONS = ("def", "class")
HEADERS = frozenset(["if", "elif", "else", "for", "while", "with", *DEFINITIONS])
IMPORTS = ("import", "from")
DOCSTRINGS = {"class": "docstring", "def": "function docstring"}  # by the word of the line before


def wrap(text: str, width: int) -> str:
    @cache
    def wrapped(line: Line, indent: str) -> str:
        if line.flags or len(indent + line.text) > width or MAY_CHANGE.search(line.text):
            line = Line(with_optional_parentheses(line.tokens))
        return f"\n{indent}".join(split(line, width - len(indent)))

    lines, texts, owner = [], [], "class"
    for logical, is_frozen in _statements(text):
        line, indent = logical.line, INDENT * logical.depth
        if owner in DOCSTRINGS and len(line.tokens) == 1 and line.tokens[0].kind == "string":
            logical.word = DOCSTRINGS[owner]
        owner = owner if logical.word == "#" else logical.word
        if is_frozen:
            text = logical.source
        elif logical.word in DOCSTRINGS.values():
            text = "  ".join([docstring_spelling(line.text, indent), *line.comments])
        else:
            text = wrapped(line, indent)
        lines.append(logical)
        texts.append(indent + text)
    _bound_blank_lines(lines)
    return "".join(["\n" * it.blanks + f"{text}\n" for it, text in zip(lines, texts, strict=True)])


def _statements(text: str) -> Iterator[tuple[LogicalLine, bool]]:
    """Each line, and whether `# fmt: off` or `# fmt: skip` protects it."""
    off_depth = None
    for logical in logical_lines(text):
        line, is_comment = logical.line, logical.word == "#"
        directive = None
        if is_comment or line.comments:
            comment = line.text if is_comment else "".join(line.tokens[-1].last.comments)
            directive = (found[1], is_comment) if (found := DIRECTIVE.search(comment)) else None
        if off_depth is not None and (logical.depth < off_depth or directive == ("on", True)):
            off_depth = None
        if off_depth is not None or directive == ("skip", False):
            yield logical, True
        elif ";" in line.text or (logical.word in HEADERS and line.text[-1] != ":"):
            yield from ((part, False) for part in _separated(logical))
        else:
            yield logical, False
        if off_depth is None and directive == ("off", True):
            off_depth = logical.depth


def _separated(logical: LogicalLine) -> Iterator[LogicalLine]:
    """One line for each statement of `a; b` and of `if a: b`."""
    tokens, blanks, depth = logical.line.tokens, logical.blanks, logical.depth
    if tokens[-1].word == ";":
        *tokens, last, mark = tokens
        tokens.append(last.commented(mark.comments))
    start, is_header = 0, logical.word in HEADERS
    for at, token in enumerate(tokens, 1):
        ends_header = is_header and token.word == ":" and token.kind == "operator"
        if ends_header or token.word == ";" or at == len(tokens):
            yield LogicalLine(Line(tokens[start : at - (token.word == ";")]), "", 0, blanks, depth)
            start, blanks, depth, is_header = at, 0, depth + ends_header, False


def _bound_blank_lines(lines: list[LogicalLine]) -> None:
    """Keep the writer's blank lines, within Black's bounds."""
    definitions: list[int] = []  # the depths of those still open
    for index, line in enumerate(lines):
        most = 1 if line.depth else 2
        line.blanks = min(line.blanks, most) if index else 0
        while definitions and definitions[-1] >= line.depth:
            definitions.pop()
            line.blanks = 1 if line.word in ("else", "elif") else most
        if line.word in DEFINITIONS:
            definitions.append(line.depth)
        if line.word == "@" or line.word in DEFINITIONS:
            _set_off_definition(lines, index)
        elif index:
            line.blanks = _blanks_between(lines[index - 1], line)


def _blanks_between(previous: LogicalLine, line: LogicalLine) -> int:
    if line.word in ("docstring", "function docstring") or previous.word == "@":
        return 0
    if previous.word in IMPORTS and line.word not in IMPORTS and previous.depth == line.depth:
        return 1
    return 1 if previous.word == "docstring" else line.blanks


def _set_off_definition(lines: list[LogicalLine], index: int) -> None:
    """The blank lines go above the comments that are attached to the definition."""
    depth, first = lines[index].depth, index
    while first:
        previous = lines[first - 1]
        if previous.word == "#" and previous.depth == depth and not lines[first].blanks:
            first -= 1
            continue
        if previous.word == "@":
            lines[first].blanks = 0
        elif previous.depth >= depth or (first == index and previous.word not in DEFINITIONS):
            lines[first].blanks = 1 if depth else 2
        return
