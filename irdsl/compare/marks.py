"""A word diff of two pieces of script. Each range of text that differs is a mark."""

from __future__ import annotations

import re
from collections.abc import Container

from irdsl.ir.span import Source, Span

Mark = tuple[int, int]

MOST_WORDS = 300  # to search for the fewest marks, which takes quadratic time
_BRACKETS = set("()[]{},")
_CALLEE = re.compile(r"[\w.]+(?=\()")
_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_WORD = re.compile(rf"{_STRING}|#.*|\d[\w.]*(?:(?<=e)[+-]\d+)?|\w+|[/*<>=!]+|[^ \t]")


def logical_line(source: Source, start: int, until_comma: bool = False) -> Span:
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


def callee(call: Span) -> Span:
    """The name that a call starts with, or all of one that is written as an operator."""
    found = _CALLEE.match(call.source.text, call.start, call.end)
    return call._replace(end=found.end()) if found else call


def occurrences(span: Span, word: str | None) -> list[Mark]:
    return [it.span() for it in _words(span) if it[0] == word]


def differing_words(
    left: Span, right: Span, names: Container[str]
) -> tuple[list[Mark], list[Mark]]:
    """What each side has that the other lacks. `names` are variables that may be renamed."""
    ours, theirs = _words(left), _words(right)
    a, b = ([_normalized(word, names) for word in side] for side in (ours, theirs))
    head = _common_prefix(a, b)
    tail = _common_prefix(a[head:][::-1], b[head:][::-1])
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    ranges = _unequal_ranges(a, b)
    return (
        [_mark(ours, head + i, head + k, left) for i, k, _, _ in ranges],
        [_mark(theirs, head + j, head + m, right) for _, _, j, m in ranges],
    )


def _unequal_ranges(a: list[str], b: list[str]) -> list[tuple[int, int, int, int]]:
    if len(a) == len(b):
        unequal = [n for n in range(len(a)) if a[n] != b[n]]
        if all(a[n][-1:] not in _BRACKETS and b[n][-1:] not in _BRACKETS for n in unequal):
            return [(n, n + 1, n, n + 1) for n in unequal]
    if len(a) + len(b) > MOST_WORDS:
        return [(0, len(a), 0, len(b))]
    from difflib import SequenceMatcher

    edits = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    return [(i, k, j, m) for verb, i, k, j, m in edits if verb != "equal"]


def _mark(words: list[re.Match[str]], first: int, stop: int, span: Span) -> Mark:
    """An empty mark is the point at which the other side has more words."""
    start = words[first].start() if first < len(words) else span.end
    return start, words[stop - 1].end() if first < stop else start


def _words(span: Span) -> list[re.Match[str]]:
    found = _WORD.finditer(span.source.text, span.start, span.end)
    return [word for word in found if word[0][0] not in "#\n"]


def _normalized(word: re.Match[str], names: Container[str]) -> str:
    is_member = word.string[word.start() - 1 : word.start()] == "."
    return "" if word[0] in names and not is_member else word[0].replace("'", '"')


def _common_prefix(a: list[str], b: list[str]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(a), len(b)))
