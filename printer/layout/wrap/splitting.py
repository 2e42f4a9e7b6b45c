"""Splits a line until its parts fit, trying each way in Black's order."""

from __future__ import annotations

from collections.abc import Sequence

from .last_bracket import open_last_bracket
from .line import Line, display_width
from .spacing import COMMA, DOT

# Deeper parts stay long: they would be indented off the page, and the stack is finite.
DEEPEST_SPLIT = 100


def split(line: Line, width: int, level: int = 0) -> list[str]:
    if not line.must_split and not line.has_magic_comma and line.fits(width):
        return [line.text]
    if len(line.tokens) == 1 or level > DEEPEST_SPLIT:
        return _unsplit(line)

    def finish(parts: Sequence[Line]) -> list[str]:
        return [text for part in parts for text in split(part, width, level + 1)]

    if parts := _at_delimiters(line) if line.inside else _at_parameters(line):
        return finish(parts)
    opened = open_last_bracket(line, width)
    if opened is None:
        return _unsplit(line)
    if line.tokens[0].text == "from":
        opened = opened._replace(body=opened.body.with_trailing_comma())
    texts = finish(opened)
    if display_width(texts[0]) > width and not line.is_optional(opened):
        other = open_last_bracket(line, width, use_optional=True)
        if other and line.is_optional(other):
            other_texts = finish(other)
            if all(display_width(text) <= width for text in other_texts):
                return other_texts
    return texts


def _unsplit(line: Line) -> list[str]:
    return [part.text for part in line.cut(_around_comments(line, range(len(line.tokens))))]


def _around_comments(line: Line, places: Sequence[int]) -> list[int]:
    return [at + side for at in places if line.tokens[at].kind == "comment" for side in (0, 1)]


def _at_delimiters(line: Line) -> list[Line]:
    comments = _around_comments(line, list(line.outer_places())) if line.has_comment_line else []
    if line.priority == COMMA:
        return line.with_trailing_comma().cut(line.breaks)
    if comments and (comments[0] == 0 or comments[-1] == len(line.tokens)):
        code = [at for at, token in enumerate(line.tokens) if token.kind != "comment"] or [0]
        return line.cut([*range(code[0] + 1), *range(code[-1] + 1, len(line.tokens))])
    if line.priority == DOT and len(line.breaks) == 1 and not comments:
        return []
    return line.cut(line.breaks + comments) if line.breaks or comments else []


def _at_parameters(line: Line) -> list[Line]:
    """A definition opens its first bracket, not its last."""
    tokens = line.tokens
    if tokens[0].text != "def":
        return []
    closes = [at for at in line.outer_places() if tokens[at].kind == "close"]
    if not closes:
        return []
    result = closes[-1] - tokens[closes[-1]].reach
    if not tokens[result].text and any(token.magic for token in tokens[result:]):
        return []
    filled = [at for at in closes if tokens[at].reach > 1]
    if not filled:
        return []
    close = min(filled, key=lambda at: tokens[at].text == "]")
    head, body, tail = line.opened(close)
    if tokens[close].role == "call" and body.priority != COMMA:
        body = body.with_trailing_comma()
    return [head, body, tail]
