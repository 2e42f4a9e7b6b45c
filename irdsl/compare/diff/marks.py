"""The words in which two stretches of script differ."""

from __future__ import annotations

import re
from collections.abc import Container
from difflib import SequenceMatcher

from irdsl.ir.span import Source, Span

Mark = tuple[int, int]

MOST_WORDS = 300  # to search for the fewest marks, which takes quadratic time
_WORD = re.compile(
    r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*|\d[\w.]*(?:(?<=e)[+-]\d+)?|\w+|[/*<>=!]+|[^ \t]"""
)


def phrase(source: Source, start: int, until_comma: bool = False) -> Span:
    """The text from an offset to the end of its logical line, or of the brackets around it."""
    depth, end = 0, start
    for word in _WORD.finditer(source.text, start):
        text = word[0]
        depth += (text in "([{") - (text in ")]}")
        if depth < 0 or (not depth and (text == "\n" or (until_comma and text == ","))):
            break
        if text[0] != "#":
            end = word.end()
    return Span(source, start, end)


def words(span: Span, wanted: str | None) -> list[Mark]:
    """Each occurrence of a word in a span, or with none the whole span."""
    return [it.span() for it in _words(span) if it[0] == wanted] or [(span.start, span.end)]


def differing(left: Span, right: Span, names: Container[str]) -> tuple[list[Mark], list[Mark]]:
    """What each side has that the other lacks. All of `names` count as one word."""
    ours, theirs = _words(left), _words(right)
    a, b = ([_plain(word, names) for word in side] for side in (ours, theirs))
    head = _shared_start(a, b)
    tail = _shared_start(a[head:][::-1], b[head:][::-1])
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    stretches = [(0, len(a), 0, len(b))]
    if len(a) + len(b) <= MOST_WORDS:
        edits = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
        stretches = [(i, k, j, m) for verb, i, k, j, m in edits if verb != "equal"]
    return (
        [(ours[head + i].start(), ours[head + k - 1].end()) for i, k, _, _ in stretches if i < k],
        [(theirs[head + j].start(), theirs[head + m - 1].end()) for *_, j, m in stretches if j < m],
    )


def _words(span: Span) -> list[re.Match[str]]:
    found = _WORD.finditer(span.source.text, span.start, span.end)
    return [word for word in found if word[0][0] not in "#\n"]


def _plain(word: re.Match[str], names: Container[str]) -> str:
    is_member = word.string[word.start() - 1 : word.start()] == "."
    return "" if word[0] in names and not is_member else word[0].replace("'", '"')


def _shared_start(a: list[str], b: list[str]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(a), len(b)))
