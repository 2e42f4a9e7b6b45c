"""The tokens of a line, in which a pair of brackets with all that it holds is one token.

Tokens are shared between lines, so none is changed once it is made.
"""

from __future__ import annotations

from itertools import chain
from typing import Literal

from ..expressions import PRECEDENCE

Kind = Literal["name", "number", "string", "group", "keyword", "operator", "bracket", "comment"]
Role = Literal["call", "subscript", "atom", "statement"]  # what a list of tokens stands in
_OPERANDS = frozenset(["name", "number", "string", "group"])

# A line breaks first where the priority is highest: at the operators that bind most loosely.
DOT = 1
STRINGS, LOGIC, TERNARY, COMMA, COMPREHENSION = range(20, 25)
PRIORITY = {op: DOT + PRECEDENCE["."] - level for op, level in PRECEDENCE.items()}
PRIORITY |= {"and": LOGIC, "or": LOGIC, "if": TERNARY, "else": TERNARY, ",": COMMA}
PRIORITY |= {"not": PRIORITY["not in"], "lambda": 0, ".": 0}

# What a token or a line holds, at any depth. One without flags fits if its text is short enough.
MAGIC = 1  # a trailing comma that keeps its brackets open
COMMENT_LINE = 2  # a comment on a line of its own
COMMENT = 4  # a comment at the end of a line
ODD_TEXT = 8  # a line break in a string, or a character that may not be one column wide


class Token:
    """`text` is the word with the spaces around it. Only keywords and operators have any."""

    __slots__ = ("kind", "word", "text", "priority", "is_operand", "comments", "flags")

    def __init__(self, kind: Kind, word: str, text: str, priority: int = 0, flags: int = 0) -> None:
        self.kind, self.word, self.text = kind, word, text
        self.priority = priority  # of a line break before it, or after it for a comma
        self.is_operand, self.flags = kind in _OPERANDS, flags
        self.comments: tuple[str, ...] = ()  # those at the ends of its lines

    def spaced(self, before: bool, after: bool, priority: int = 0) -> Token:
        text = f"{' ' * before}{self.word}{' ' * after}"
        token = Token(self.kind, self.word, text, priority, self.flags)
        return token.commented(self.comments) if self.comments else token

    @property
    def last(self) -> Token:
        return self

    def commented(self, comments: tuple[str, ...]) -> Token:
        """A copy with other comments after it."""
        flags = self.flags & ~COMMENT | COMMENT * bool(comments)
        token = Token(self.kind, self.word, self.text, self.priority, flags)
        token.comments = comments
        return token


class Line:
    """Tokens that may come to stand on one line, and their text if they do."""

    __slots__ = ("tokens", "text", "flags", "comments")

    def __init__(self, tokens: list[Token], flags: int = 0) -> None:
        text = ""
        for token in tokens:
            text += token.text
            flags |= token.flags
        self.tokens, self.text, self.flags = tokens, text.strip(" "), flags
        self.comments = (*chain(*[it.comments for it in tokens]),) if flags & COMMENT else ()

    def breaks(self) -> tuple[int, list[int]]:
        """The highest priority of a break between its tokens, and the places that have it."""
        priorities = [token.priority for token in self.tokens]
        priorities[0] = 0
        if priorities[-1] == COMMA:
            priorities.pop()
        if not (highest := max(priorities)):
            return 0, []
        return highest, [at for at, it in enumerate(priorities, highest == COMMA) if it == highest]

    def flattened(self) -> list[Token]:
        """Its tokens, with each group taken apart into its brackets and contents."""
        flat, pending = [], self.tokens[::-1]
        while pending:
            if isinstance(token := pending.pop(), Group):
                pending += [token.closing, *reversed(token.body.tokens), token.opening]
            else:
                flat.append(token)
        return flat


class Group(Token):
    """A pair of brackets and what they hold."""

    __slots__ = ("opening", "body", "closing", "role", "ends_in_comma")

    def __init__(self, opening: Token, body: Line, closing: Token, role: Role) -> None:
        self.kind, self.word, self.priority, self.is_operand = "group", opening.word, 0, True
        self.text = f"{opening.word}{body.text}{closing.word}"
        self.opening, self.body, self.closing, self.role = opening, body, closing, role
        self.comments = opening.comments + body.comments + closing.comments
        needs_comma = role == "subscript" or (role == "atom" and opening.word == "(")
        self.ends_in_comma = ends_in_comma(body.tokens, needs_comma)
        self.flags = opening.flags | body.flags | closing.flags | MAGIC * self.ends_in_comma

    @property
    def last(self) -> Token:
        return self.closing

    def commented(self, comments: tuple[str, ...]) -> Group:
        return Group(self.opening, self.body, self.closing.commented(comments), self.role)


def ends_in_comma(tokens: list[Token], needs_comma: bool) -> bool:
    """Whether a magic trailing comma ends a list. The comma of `(a,)` or `x[a,]` is none."""
    for last in reversed(tokens):
        if last.kind != "comment":
            return last.word == "," and not (needs_comma and count_commas(tokens) == 1)
    return False


def count_commas(tokens: list[Token]) -> int:
    return sum(token.priority == COMMA for token in tokens)
