"""Semantic tokens: what the grammars cannot know, such as which names are parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

from lsprotocol import types

from irdsl.ir.expr import BaseFunc, GlobalVar
from irdsl.ir.module import IRModule
from irdsl.reader.context import Module
from irdsl.reader.scope import TYPE_VARIABLE
from irdsl.syntax.lexer import pieces
from irdsl.tools.vocabulary import kind_of, prefixes

from .document import Document
from .names import Occurrence
from .parts import Part
from .view import View

TYPES = ["namespace", "type", "keyword", "function", "decorator", "class", "parameter", "variable"]
LEGEND = types.SemanticTokensLegend([*TYPES, "typeParameter"], ["declaration", "defaultLibrary"])
DECLARATION, DEFAULT_LIBRARY = 1, 2
WORD_TYPES = {"type": "type", "form": "keyword", "operator": "function"}
BATCH = 20_000  # characters that are indexed before other messages get a turn

Token = tuple[int, int, int, int, int]  # line in its part, column, length, type and modifiers


def prepare(view: View) -> Iterator[None]:
    """Work out the tokens of the whole text, with a pause after each few functions."""
    document, batch, size = view.document, [], 0
    for part in document.parts.all:
        batch.append(part)
        size += len(part.text)
        if size > BATCH or part is document.parts.all[-1]:
            document.occurrences(batch)
            for each in batch:
                document.derived(each, _tokens)
            batch, size = [], 0
            yield


def all_tokens(view: View, params: object) -> types.SemanticTokens:
    view.tokens = _encoded(view, view.document.parts.all, range(len(view.text.lines)))
    view.tokens_id = str(int(view.tokens_id) + 1)
    return types.SemanticTokens(view.tokens, view.tokens_id)


def changed_tokens(
    view: View, params: types.SemanticTokensDeltaParams
) -> types.SemanticTokens | types.SemanticTokensDelta:
    """One edit that turns the previous answer into this one."""
    old, is_known = view.tokens, params.previous_result_id == view.tokens_id
    whole = all_tokens(view, params)
    if not is_known:
        return whole
    new = view.tokens
    start = _common_length(old, new)
    tail = _common_length(reversed(old[start:]), reversed(new[start:]))
    edit = types.SemanticTokensEdit(start, len(old) - start - tail, new[start : len(new) - tail])
    return types.SemanticTokensDelta([edit], whole.result_id)


def _common_length(a: Iterable[int], b: Iterable[int]) -> int:
    """How many numbers two runs of tokens share at their start, in whole tokens."""
    count = 0
    for x, y in zip(a, b, strict=False):
        if x != y:
            break
        count += 1
    return count - count % 5


def range_tokens(view: View, params: types.SemanticTokensRangeParams) -> types.SemanticTokens:
    first, end = params.range.start.line, params.range.end
    lines = range(first, end.line + (end.character > 0))
    parts = view.document.parts.between(first, end.line)
    view.document.occurrences(parts)
    return types.SemanticTokens(_encoded(view, parts, lines))


def _encoded(view: View, parts: list[Part], lines: range) -> list[int]:
    data: list[int] = []
    last_line = last_column = 0
    for part in parts:
        is_ascii = part.text.isascii()
        for offset, column, length, kind, modifiers in view.document.derived(part, _tokens):
            if (line := part.line + offset) not in lines:
                continue
            if not is_ascii:
                found = view.text.range(line, column, length)
                column, length = found.start.character, found.end.character - found.start.character
            step = column - last_column if line == last_line else column
            data += line - last_line, step, length, kind, modifiers
            last_line, last_column = line, column
    return data


def _tokens(document: Document, part: Part) -> list[Token]:
    return sorted([*_names(document, part), *_words(document, part)])


def _names(document: Document, part: Part) -> Iterator[Token]:
    parts, own = document.parts, document.occurrences([part])
    homes = {parts.by_name[it.symbol.part] for it in own} - {part}
    around = document.occurrences(it for it in homes if not it.is_function)
    first = {it.symbol: it for it in reversed([*around, *own])}
    for it in own:
        kind = LEGEND.token_types.index(_name_type(first[it.symbol]))
        yield it.place.line, it.place.column, len(it.name), kind, DECLARATION * it.defines


def _name_type(first: Occurrence) -> str:
    if isinstance(first.value, Module | IRModule):
        return "class"
    if first.role == "function" or isinstance(first.value, BaseFunc | GlobalVar):
        return "function"
    if first.role == "string" or first.value is TYPE_VARIABLE:
        return "typeParameter"
    return "parameter" if first.role == "parameter" else "variable"


def text_prefixes(document: Document, part: Part) -> dict[str, str]:
    return prefixes(part.text)


def _words(document: Document, part: Part) -> Iterator[Token]:
    dialects, kind_once = document.derived(document.parts.all[0], text_prefixes), cache(kind_of)
    line = end = 0  # the column after the latest piece
    previous = ""
    for piece in pieces(part.text, 0, len(part.text)):
        is_decorator, previous = previous.strip() == "@", piece
        if "\n" in piece:
            line, end = line + piece.count("\n"), len(piece) - piece.rfind("\n") - 1
            continue
        end += len(piece)
        prefix, _, word = piece.lstrip().partition(".")
        if word and prefix in dialects and (kind := kind_once(dialects[prefix], word)):
            start = end - len(word) - len(prefix) - 1
            yield line, start, len(prefix), TYPES.index("namespace"), DEFAULT_LIBRARY
            word_type = "decorator" if is_decorator and piece[0] != " " else WORD_TYPES[kind]
            yield line, end - len(word), len(word), TYPES.index(word_type), DEFAULT_LIBRARY
