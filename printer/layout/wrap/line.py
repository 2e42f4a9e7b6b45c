"""A stretch of tokens that may become one line, and the ways to cut it."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from ..statements import INDENT
from .spacing import COMMA
from .tokens import Token


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(c) in "WF" else not combining(c) for c in text)


def token_width(token: Token) -> int:
    return len(token.space) + len(token.text) + sum(len(text) + 2 for text in token.comments)


class Line:
    """`inside` says that it stands within brackets, so that it may break at its operators."""

    def __init__(
        self, tokens: list[Token], depth: int, inside: bool = False, must_split: bool = False
    ) -> None:
        self.tokens = tokens
        self.depth = depth
        self.inside = inside
        self.must_split = must_split

    @cached_property
    def comments(self) -> list[str]:
        return [comment for token in self.tokens for comment in token.comments]

    @cached_property
    def text(self) -> str:
        code = "".join([token.space + token.text for token in self.tokens]).lstrip(" ")
        return "  ".join([INDENT * self.depth + code, *self.comments])

    @cached_property
    def has_comment_line(self) -> bool:
        return "#" in self.text and any(token.kind == "comment" for token in self.tokens)

    @cached_property
    def has_magic_comma(self) -> bool:
        return any(token.magic and token.reach <= at for at, token in enumerate(self.tokens))

    @cached_property
    def breaks(self) -> list[int]:
        """The places of the loosest operators or commas that are in no bracket."""
        places = [at for at in self.outer_places() if at and self.tokens[at].priority]
        loosest = max((self.tokens[at].priority for at in places), default=0)
        return [at for at in places if self.tokens[at].priority == loosest]

    @property
    def priority(self) -> int:
        return self.tokens[self.breaks[0]].priority if self.breaks else 0

    def outer_places(self) -> Iterator[int]:
        at = 0
        while at < len(self.tokens):
            yield at
            at += self.tokens[at].reach if self.tokens[at].kind == "open" else 1

    def fits(self, width: int) -> bool:
        if self.has_comment_line or len(self.comments) > 1:
            return False
        if "\n" not in self.text:
            return display_width(self.text) <= width
        # A string of several lines hugs its brackets, if it has them to itself.
        first, *_, last = self.text.split("\n")
        alone = all(token.text != "," for token in self.tokens[:-1])
        return alone and max(display_width(first), display_width(last)) <= width

    def cut(self, places: list[int]) -> list[Line]:
        bounds = pairwise(sorted({0, *places, len(self.tokens)}))
        return [Line(self.tokens[start:end], self.depth, self.inside) for start, end in bounds]

    def with_trailing_comma(self) -> Line:
        end = len(self.tokens)
        while end and self.tokens[end - 1].kind == "comment":
            end -= 1
        if not end or self.tokens[end - 1].text == ",":
            return self
        tokens = [*self.tokens[:end], Token("operator", ","), *self.tokens[end:]]
        return Line(tokens, self.depth, self.inside, self.must_split)

    def is_optional(self, opened: Opened) -> bool:
        """Whether a cut of this line is at optional parentheses."""
        return not self.tokens[len(opened.head.tokens) - 1].text

    def opened(self, close: int) -> Opened:
        """The line cut inside the bracket that closes at a place."""
        tokens, closing = self.tokens, self.tokens[close]
        start = close - closing.reach
        body = Line(tokens[start + 1 : close], self.depth + 1, inside=True)
        # The items of a collection stand on one line with its brackets, or one to a line.
        # So do items with comments, which would otherwise part from them.
        is_list = closing.role == "atom" or closing.magic or len(self.comments) > 1
        body.must_split = is_list and body.priority == COMMA
        head = Line([*tokens[:start], _visible(tokens[start], "(")], self.depth)
        tail = Line([_visible(closing, ")"), *tokens[close + 1 :]], self.depth)
        return Opened(head, body, tail)


class Opened(NamedTuple):
    head: Line
    body: Line
    tail: Line


def _visible(bracket: Token, text: str) -> Token:
    if not bracket.text:
        bracket = copy(bracket)
        bracket.text = text
    return bracket
