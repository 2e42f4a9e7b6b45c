"""Black's right-hand split: which bracket near the end of a line to open."""

from __future__ import annotations

from collections.abc import Iterator

from ..statements import INDENT
from .line import Line, Opened, token_width
from .spacing import DOT
from .tokens import Token


def open_last_bracket(line: Line, width: int, use_optional: bool = False) -> Opened | None:
    """Opens the last bracket that lets the first line fit, or else the very last."""
    end = len(line.tokens)
    for limit in _limits(line, width):
        opened = _open(line, width, limit, end, use_optional)
        if opened is None:
            break
        if opened.head.fits(width):
            return opened
        if line.is_optional(opened):
            # As in Black, optional parentheses that were once needed stay, if only as a tail.
            shown = [token for part in opened for token in part.tokens]
            return open_last_bracket(Line(shown, line.depth), width, use_optional)
    return _open(line, width, end, end, use_optional)


def _limits(line: Line, width: int) -> Iterator[int]:
    """Ever earlier places, such that what follows them could stay whole on the last line."""
    tokens = line.tokens
    if not line.has_magic_comma:
        yield len(tokens)
    length = len(INDENT) * line.depth
    skipped = len(tokens)  # where the latest bracket opens
    for at in reversed(range(len(tokens))):
        token = tokens[at]
        length += token_width(token)
        if length > width or token.comments or token.kind == "comment" or "\n" in token.text:
            return
        if token.kind == "close" and token.reach > 1:
            if at < skipped < len(tokens):
                yield at + 1
            if token.magic:
                return
            if token.text and at < skipped:
                skipped = at - token.reach


def _last_close(tokens: list[Token], limit: int, end: int) -> int | None:
    """The last bracket with contents before `end`. A visible one must be before `limit` too."""
    for at in reversed(range(end)):
        token = tokens[at]
        if token.kind == "close" and token.reach > 1 and (at < limit or not token.text):
            return at if token.reach <= at else None
    return None


def _open(line: Line, width: int, limit: int, end: int, use_optional: bool) -> Opened | None:
    close = _last_close(line.tokens, limit, end)
    if close is None:
        return None
    opened = line.opened(close)
    if line.tokens[close].text or use_optional or not _may_go_without(opened, width):
        return opened
    earlier = _last_close(line.tokens, limit, close)
    if earlier is not None:
        if not _is_better(line.opened(earlier), opened, width):
            return opened
        if other := _open(line, width, limit, close, use_optional):
            return other
    first, *others = opened.body.tokens
    is_one_word = not others and not (first.kind == "name" and "." in first.text)
    return None if is_one_word and not opened.body.fits(width) else opened


def _may_go_without(opened: Opened, width: int) -> bool:
    """Whether what is in optional parentheses has a bracket of its own that will do."""
    head, body, tail = opened
    if head.tokens[0].text in ("from", "with") or len(body.breaks) > 1:
        return False
    if head.tokens[-1].comments or tail.tokens[0].magic:
        return False
    if body.priority <= DOT:
        return True
    tokens = body.tokens
    first, last = tokens[0], tokens[-1]
    room = width - len(INDENT) * body.depth
    if first.kind == "open" and first.reach > 1:
        rest = tokens[first.reach :]
        stop = next((at for at, token in enumerate(rest) if token.kind == "open"), len(rest))
        if sum(map(token_width, rest[: stop + 1])) <= room:
            return True
    if last.kind != "close" or last.role == "subscript" or last.reach == 1:
        return False
    before = tokens[: -last.reach]
    has_bracket = any(token.kind == "open" for token in before[:-1])
    return has_bracket or sum(map(token_width, before)) <= room


def _is_better(without: Opened, within: Opened, width: int) -> bool:
    """Whether to go without the optional parentheses, although that may split a target."""
    target = within.head.tokens[:-1]
    if not target or target[-1].text != "=" or all(token.kind != "close" for token in target):
        return True
    if not within.head.fits(width) or within.head.has_magic_comma:
        return True
    head = without.head.tokens
    if len(head) <= len(target):
        return False
    sign = max(at for at, token in enumerate(head) if token.text == "=")
    return any(token.kind == "close" for token in head[sign:]) or without.head.fits(width)
