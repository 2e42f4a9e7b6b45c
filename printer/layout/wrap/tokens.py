"""Valid text as logical lines of tokens, with the comments and blank lines that it had."""

from __future__ import annotations

import re
from collections.abc import Iterator
from keyword import kwlist

TOKEN = re.compile(
    r"""(?:[^\S\n]|\\\n)*(?:
      (?P<string>[A-Za-z]{0,2}(?:
          "{3}(?:[^"\\]++|\\.|"(?!""))*+"{3} | '{3}(?:[^'\\]++|\\.|'(?!''))*+'{3}
        | "(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+'))
    | (?P<number>0[xXoObB]\w+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d[\d_]*)?)
    | (?P<name>[\w\x80-\U0010ffff]+(?:\.[\w\x80-\U0010ffff]+)*|\.\.\.)
    | (?P<open>[(\[{]) | (?P<close>[)\]}])
    | (?P<comment>\#[^\n]*) | (?P<newline>\n|\Z)
    | (?P<operator>->|(?:\*\*|//|<<|>>|[-+*/%@&|^<>=!])=?|.))""",
    re.VERBOSE | re.DOTALL,
)
KEYWORDS = frozenset(kwlist) - {"True", "False", "None"}
BLOCK_WORDS = frozenset(["if", "elif", "else", "for", "while", "with", "def", "class"])


class Token:
    """A word of a line. Optional parentheses are brackets with no text."""

    __slots__ = ("kind", "text", "space", "comments", "priority", "role", "reach", "magic")

    def __init__(self, kind: str, text: str) -> None:
        self.kind = kind
        self.text = text
        self.space = ""  # before it
        self.comments: tuple[str, ...] = ()  # at the end of its line
        self.priority = 0  # of a line break before it
        self.role = ""  # of a bracket: "call", "subscript" or "atom"
        self.reach = 0  # of a bracket: how many tokens away its partner is
        self.magic = False  # of a closing bracket: a trailing comma keeps it open


class LogicalLine:
    """A simple statement, the header of a block, a decorator, or a comment on its own line."""

    def __init__(self, tokens: list[Token], source: str, column: int, blanks: int) -> None:
        self.tokens = tokens
        self.source = source
        self.column = column
        self.blanks = blanks  # before it
        self.depth = 0
        self.word = "#" if tokens[0].kind == "comment" else tokens[0].text


def logical_lines(text: str) -> Iterator[LogicalLine]:
    """The lines of a text, each with its depth."""
    columns: list[int] = []
    comments: list[LogicalLine] = []
    for line in scan(text):
        if line.word == "#":
            comments.append(line)
            continue
        if not columns or line.column > columns[-1]:
            columns.append(line.column)
        line.depth = max(0, sum(column <= line.column for column in columns) - 1)
        yield from _placed(comments, columns, line.depth)
        del columns[line.depth + 1 :]
        comments = []
        yield line
    yield from _placed(comments, columns, 0)


def _placed(comments: list[LogicalLine], columns: list[int], least: int) -> list[LogicalLine]:
    """Comments at the end of a block stay in it if they are indented as far."""
    depth = max(0, len(columns) - 1)
    for comment in comments:
        while depth > least and comment.column < columns[depth]:
            depth -= 1
        comment.depth = depth
    return comments


def scan(text: str) -> Iterator[LogicalLine]:
    tokens: list[Token] = []
    nesting = blanks = start = column = 0
    first_on_line = True
    for found in TOKEN.finditer(text):
        kind = found.lastgroup or ""
        word = found[kind]
        if kind == "newline":
            first_on_line = True
            if not tokens:
                blanks += 1
            elif not nesting:
                yield LogicalLine(tokens, text[start : found.start()].rstrip(), column, blanks)
                tokens, blanks = [], 0
            continue
        if not tokens:
            start = found.start(kind)
            column = len(text[found.start() : start].expandtabs())
        if kind == "comment" and not first_on_line:
            tokens[-1].comments += (word,)
        else:
            tokens.append(Token("keyword" if word in KEYWORDS else kind, word))
            nesting += (kind == "open") - (kind == "close")
        first_on_line = False


def outermost(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    """The place and text of each token that is in no bracket and no lambda's parameters."""
    nesting = lambdas = 0
    for index, token in enumerate(tokens):
        nesting += (token.kind == "open") - (token.kind == "close")
        if nesting:
            continue
        lambdas += token.text == "lambda"
        if not lambdas:
            yield index, token.text
        elif token.text == ":":
            lambdas -= 1


def separate(line: LogicalLine) -> list[LogicalLine]:
    """One line for each statement of `a; b` and of `if a: b`."""
    tokens = line.tokens
    opens_block = line.word in BLOCK_WORDS
    if ";" not in line.source and (not opens_block or tokens[-1].text == ":"):
        return [line]
    lines: list[LogicalLine] = []
    start = 0
    for index, text in [*outermost(tokens), (len(tokens), ";")]:
        if text == ";" or (text == ":" and opens_block and not lines):
            if part := tokens[start : index + (text == ":")]:
                lines.append(LogicalLine(part, "", line.column, 0 if lines else line.blanks))
                lines[-1].depth = line.depth + (opens_block and start > 0)
            start = index + 1
    lines[-1].tokens[-1].comments = tokens[-1].comments
    return lines
