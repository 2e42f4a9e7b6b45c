"""Valid text as logical lines, with the comments and blank lines that it had."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator
from functools import cache

from irdsl.syntax.lexer import SPACES, indentation, pieces, terminal_of

from .spacing import space
from .spelling import comment_spelling, number_spelling, string_spelling
from .tokens import COMMENT_LINE, ODD_TEXT, PRIORITY, Group, Line, Role, Token

_NAMES = ("NAME", "True", "False", "None", "...")


class LogicalLine:
    """A simple statement, the header of a block, a decorator, or a comment on its own line."""

    __slots__ = ("line", "source", "column", "blanks", "depth", "word")

    def __init__(self, line: Line, source: str, column: int, blanks: int, depth: int = 0) -> None:
        self.line, self.source, self.column = line, source, column
        self.blanks, self.depth = blanks, depth  # `blanks` are the empty lines before it
        self.word = "#" if line.tokens[0].kind == "comment" else line.tokens[0].word


def logical_lines(text: str) -> Iterator[LogicalLine]:
    """The lines of a text, each with its depth."""
    columns: list[int] = []
    comments: list[LogicalLine] = []
    for line in _scan("\n" + text):
        if line.word == "#":
            comments.append(line)
            continue
        if not columns or line.column > columns[-1]:
            columns.append(line.column)
        line.depth = columns.index(line.column)
        if comments:
            yield from _indented(comments, columns, line.depth)
        del columns[line.depth + 1 :], comments[:]
        yield line
    yield from _indented(comments, columns, 0)


def _indented(comments: list[LogicalLine], columns: list[int], least: int) -> list[LogicalLine]:
    """Comments at the end of a block stay in it if they are indented as far."""
    depth = len(columns)
    for comment in comments:
        depth = comment.depth = max(least, min(depth, bisect(columns, comment.column) - 1))
    return comments


def _scan(text: str) -> Iterator[LogicalLine]:
    """Dumps repeat themselves, so equal words, groups and lines are each built once."""
    known: dict[str, Token] = {}
    line_of = cache(lambda *tokens: space(tokens, "statement"))
    group_of = cache(lambda role, end, start, *body: Group(start, space(body, role), end, role))
    tokens: list[Token] = []  # in the innermost bracket, which is the first of them
    outer: list[list[Token]] = []
    start = end = column = blanks = 0
    for piece in pieces(text, 0, len(text)):
        end += len(piece)
        try:
            token = known[piece]
        except KeyError:
            token = known[piece] = _token(piece)
        if token.kind != "bracket":
            tokens.append(token)
        elif token.word in "([{":
            outer.append(tokens)
            tokens = [token]
        elif token.word in ")]}":
            inner, tokens = tokens, outer.pop()
            tokens.append(group_of(_role(tokens, inner[0].word), token, *inner))
        elif token.word == "NEWLINE":
            after, *others, indent = piece.split("\n")
            if "#" in after:
                comments = (*tokens[-1].last.comments, comment_spelling(after.lstrip(SPACES)))
                tokens[-1] = tokens[-1].commented(comments)
            if outer:
                tokens += [_comment(other) for other in others if "#" in other]
                continue
            if tokens:
                source = text[start : end - len(piece)] + after.rstrip()
                yield LogicalLine(line_of(*tokens), source, column, blanks)
            tokens, blanks = [], 0
            for other in others:
                if "#" in other:
                    margin = _column(other.partition("#")[0])
                    yield LogicalLine(Line([_comment(other)]), other.strip(), margin, blanks)
                blanks = 0 if "#" in other else blanks + 1
            start, column = end, _column(indent)


def _column(indent: str) -> int:
    return len(indentation(indent).expandtabs()) if indent.strip(" ") else len(indent)


def _token(piece: str) -> Token:
    word = piece.lstrip(SPACES)
    terminal = terminal_of(word)
    if terminal in "([{}])" or terminal in ("NEWLINE", "CONTINUATION"):
        return Token("bracket", terminal, terminal)  # all of these direct the scan
    if terminal == "NUMBER":
        return Token("number", word := number_spelling(word), word)
    flags = 0 if word.isascii() and "\n" not in word else ODD_TEXT
    if terminal in _NAMES:
        return Token("name", word, word, 0, flags)
    if word[-1] in "\"'":
        return Token("string", word := string_spelling(word), word, 0, flags)
    text = f"{word} " if word in ",:;" else f" {word} "
    return Token("keyword" if word.isalpha() else "operator", word, text, PRIORITY.get(word, 0))


def _comment(text: str) -> Token:
    word = comment_spelling(text.lstrip(SPACES))
    return Token("comment", word, word, 0, COMMENT_LINE)


def _role(before: list[Token], bracket: str) -> Role:
    if 0 < len(before) <= 2 and before[0].word == "def":
        return "call"  # type parameters too, whose colons are no slices
    for previous in reversed(before):
        if previous.is_operand:
            return "call" if bracket == "(" else "subscript"
        if previous.kind != "comment":
            break
    return "atom"
