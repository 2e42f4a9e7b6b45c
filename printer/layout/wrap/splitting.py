"""Splits a line until its parts fit, trying each way in Black's order."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from ..statements import INDENT
from .parentheses import CLOSING, OPENING, shown
from .tokens import COMMA, COMMENT_LINE, DOT, MAGIC, ODD_TEXT, Group, Line, Token, count_commas

DEEPEST_SPLIT = 100  # deeper parts would be indented off the page, and the stack is finite
_TRAILING_COMMA = re.compile(r",(  #.*)?\n( *#.*\n)* *[])}]")
_COMMA = Token("operator", ",", ", ", COMMA)


class Opened(NamedTuple):
    """A line cut inside a pair of brackets."""

    head: Line
    group: Group
    tail: Line
    is_optional: bool


def split(line: Line, room: int, level: int = 0, inside: bool = False) -> list[str]:
    """The parts of a line with `room` columns. `inside` brackets it may break at operators."""
    if _fits(line, room) and not line.flags & MAGIC:
        return [_text(line)]
    tokens = line.tokens
    if level > DEEPEST_SPLIT or (len(tokens) == 1 and tokens[0].kind != "group"):
        return _unsplit(line)
    if inside and (parts := _at_delimiters(line)):
        return [text for part in parts for text in split(part, room, level + 1, True)]
    return (_at_parameters if tokens[0].word == "def" else _at_last_bracket)(line, room, level)


def _at_last_bracket(line: Line, room: int, level: int) -> list[str]:
    if not (opened := _open_last_bracket(line, room)):
        return _unsplit(line)
    texts = _finish(line, opened, room, level, comma=line.tokens[0].word == "from")
    if _width(texts[0]) > room and not opened.is_optional:
        other = _open_last_bracket(line, room, optional=True)
        if other and other.is_optional:
            other_texts = _finish(line, other, room, level)
            if all(_width(text) <= room for text in other_texts):
                return other_texts
    return texts


def _finish(line: Line, opened: Opened, room: int, level: int, comma: bool = False) -> list[str]:
    head, group, tail, _ = opened
    body = _with_trailing_comma(group.body) if comma else group.body
    # The items of a collection stand on one line with its brackets, or one to a line.
    # So do items with comments, which would otherwise part from them.
    is_list = group.role == "atom" or group.ends_in_comma or len(line.comments) > 1
    if is_list and group.body.breaks()[0] == COMMA:
        body = Line(body.tokens, MAGIC)
    indented = [INDENT + text for text in split(body, room - len(INDENT), level + 1, True)]
    return [*split(head, room, level + 1), *indented, *split(tail, room, level + 1)]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(c) in "WF" else not combining(c) for c in text)


def _text(line: Line) -> str:
    return "  ".join([line.text, *line.comments]) if line.comments else line.text


def _fits(line: Line, room: int) -> bool:
    if not line.flags:
        return len(line.text) <= room
    if line.flags & COMMENT_LINE or len(line.comments) > 1:
        return False
    if "\n" not in (text := _text(line)):
        return _width(text) <= room
    # A string of several lines hugs its brackets, if it has them to itself.
    is_alone = all(token.word != "," for token in line.flattened()[:-1])
    first, *_, last = text.split("\n")
    return is_alone and max(_width(first), _width(last)) <= room


def _cut(tokens: list[Token], places: Iterable[int]) -> list[Line]:
    return [Line(tokens[a:b]) for a, b in pairwise(sorted({0, *places, len(tokens)}))]


def _around_comments(tokens: list[Token]) -> list[int]:
    return [at + side for at, it in enumerate(tokens) if it.kind == "comment" for side in (0, 1)]


def _unsplit(line: Line) -> list[str]:
    if not line.flags & COMMENT_LINE:
        return [_text(line)]
    tokens = line.flattened()
    return [_text(part) for part in _cut(tokens, _around_comments(tokens))]


def _with_trailing_comma(line: Line) -> Line:
    tokens, end = line.tokens, len(line.tokens)
    while end and tokens[end - 1].kind == "comment":
        end -= 1
    if not end or tokens[end - 1].word == ",":
        return line
    return Line([*tokens[:end], _COMMA, *tokens[end:]])


def _at_delimiters(line: Line) -> list[Line]:
    priority, breaks = line.breaks()
    tokens = line.tokens
    if priority == COMMA:
        return _cut(_with_trailing_comma(line).tokens, breaks)
    comments = _around_comments(tokens) if line.flags & COMMENT_LINE else []
    if comments and (comments[0] == 0 or comments[-1] == len(tokens)):
        code = [at for at, token in enumerate(tokens) if token.kind != "comment"] or [0]
        return _cut(tokens, [*range(code[0] + 1), *range(code[-1] + 1, len(tokens))])
    is_one_dot = priority == DOT and len(breaks) == 1
    return _cut(tokens, breaks + comments) if comments or (breaks and not is_one_dot) else []


def _at_parameters(line: Line, room: int, level: int) -> list[str]:
    """A definition opens its first bracket, unless its result type has a trailing comma."""
    tokens = line.tokens
    arrow = next((at for at, token in enumerate(tokens) if token.word == OPENING), len(tokens))
    filled = [at for at, token in enumerate(tokens) if _can_open(token)]
    filled = [at for at in filled if at < arrow or tokens[at].word == CLOSING]
    if not filled or any(token.flags & MAGIC for token in tokens[arrow:]):
        return _at_last_bracket(line, room, level)
    opened = _opened(tokens, min(filled, key=lambda at: tokens[at].word == "["))
    group = opened.group
    is_lone = group.role == "call" and group.body.breaks()[0] != COMMA
    texts = _finish(line, opened, room, level, comma=is_lone)
    if is_lone or arrow == len(tokens):
        return texts
    if not _gains_comma(texts if opened.is_optional else split(opened.tail, room, level + 1)):
        return texts
    if opened.is_optional and isinstance(last := tokens[-3], Group):
        is_open = count_commas(last.body.tokens) and not _fits(last.body, room - 2 * len(INDENT))
        body = _with_trailing_comma(last.body) if is_open else last.body
        last = Group(last.opening, body, last.closing, last.role)
        line = Line([*tokens[:-3], last, *tokens[-2:]])
    return _at_last_bracket(line, room, level)


def _gains_comma(texts: list[str]) -> bool:
    """Whether a split has a trailing comma. A second run would see it, so the first must too."""
    return bool(_TRAILING_COMMA.search("\n".join(texts)))


# Black's right-hand split: which bracket near the end of a line to open.


def _can_open(token: Token) -> bool:
    return bool(token.body.tokens) if isinstance(token, Group) else token.word == CLOSING


def _opened(tokens: list[Token], at: int) -> Opened:
    """The tokens cut inside a group, or inside the optional parentheses that close at a place."""
    start, group = at, tokens[at]
    if not isinstance(group, Group):
        while tokens[start].word != OPENING:
            start -= 1
        group = shown(tokens[start], tokens[start + 1 : at], group)
    head, tail = Line([*tokens[:start], group.opening]), Line([group.closing, *tokens[at + 1 :]])
    return Opened(head, group, tail, start < at)


def _open_last_bracket(line: Line, room: int, optional: bool = False) -> Opened | None:
    """Opens the last bracket that lets the first line fit, or else the very last.

    With `optional`, optional parentheses are used even where a bracket inside them would do.
    """
    tokens, end = line.tokens, len(line.tokens)
    for limit in _limits(line, room):
        if not (opened := _open(tokens, room, limit, end, optional)):
            break
        if _fits(opened.head, room):
            return opened
        if opened.is_optional:
            is_tuple = count_commas(opened.group.body.tokens)
            if limit == end and not is_tuple and _gains_comma(split(opened.head, room)):
                continue
            # As in Black, optional parentheses that were once needed stay, if only as a tail.
            whole = [*opened.head.tokens[:-1], opened.group, *opened.tail.tokens[1:]]
            return _open_last_bracket(Line(whole), room, optional)
    return _open(tokens, room, end, end, optional)


def _limits(line: Line, room: int) -> Iterator[int]:
    """Ever earlier places, such that what follows them could stay whole on the last line."""
    tokens = line.tokens
    if not line.flags & MAGIC:
        yield len(tokens)
    room += tokens[-1].text.endswith(" ")
    has_passed_one = False
    for at, token in reversed([*enumerate(tokens)]):
        if _can_open(token):
            if has_passed_one and len(token.last.text) <= room and not token.last.comments:
                yield at + 1
            has_passed_one |= token.kind == "group"
        room -= len(token.text)
        if room < 0 or token.flags & ~ODD_TEXT or "\n" in token.text:
            return


def _last_bracket(tokens: list[Token], limit: int, end: int) -> int | None:
    """The last bracket with contents before `end`. A visible one must be before `limit` too."""
    for at in reversed(range(end)):
        if tokens[at].word == CLOSING:
            return at if any(token.word == OPENING for token in tokens[:at]) else None
        if at < limit and _can_open(tokens[at]):
            return at
    return None


def _open(tokens: list[Token], room: int, limit: int, end: int, optional: bool) -> Opened | None:
    if (at := _last_bracket(tokens, limit, end)) is None:
        return None
    opened = _opened(tokens, at)
    if not opened.is_optional or optional or not _may_go_without(opened, room):
        return opened
    if (earlier := _last_bracket(tokens, limit, at)) is not None:
        without = _opened(tokens, earlier)
        if not _is_better(without, opened, room):
            return opened
        if other := _open(tokens, room, limit, at, False) if without.is_optional else without:
            return other
    first, *others = (body := opened.group.body).tokens
    can_split = others or first.kind == "group" or (first.kind == "name" and "." in first.word)
    return opened if can_split or _fits(body, room - len(INDENT)) else None


def _may_go_without(opened: Opened, room: int) -> bool:
    """Whether what is in optional parentheses has a bracket of its own that will do."""
    group = opened.group
    priority, breaks = group.body.breaks()
    if opened.head.tokens[0].word in ("from", "with") or len(breaks) > 1:
        return False
    if group.opening.comments or group.ends_in_comma:
        return False
    if priority <= DOT:
        return True
    tokens, room = group.body.tokens, room - len(INDENT)
    first, last = tokens[0], tokens[-1]
    if _can_open(first):
        stop = next((at for at, it in enumerate(tokens) if at and it.kind == "group"), len(tokens))
        if len(_text(Line([first.last, *tokens[1:stop]]))) + (stop < len(tokens)) <= room:
            return True
    if not (isinstance(last, Group) and last.body.tokens and last.role != "subscript"):
        return False
    has_bracket = any(token.kind == "group" for token in tokens[:-1])
    return has_bracket or len(_text(Line([*tokens[:-1], last.opening]))) <= room


def _is_better(without: Opened, within: Opened, room: int) -> bool:
    """Whether to go without the optional parentheses, although that may split a target."""
    target = within.head.tokens[:-1]
    if not target or target[-1].word != "=" or not any(map(_can_open, target)):
        return True
    if within.head.flags & MAGIC or not _fits(within.head, room):
        return True
    value = without.head.tokens[len(target) :]
    return bool(value) and (any(it.kind == "group" for it in value) or _fits(without.head, room))
