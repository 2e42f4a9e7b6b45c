"""Semantic tokens: what the grammars cannot know, such as which names are parameters."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from lsprotocol import types

from irdsl.ir.expr import BaseFunc, GlobalVar
from irdsl.ir.module import IRModule
from irdsl.reader.context import Module
from irdsl.reader.scope import TYPE_VARIABLE
from irdsl.syntax.lexer import pieces
from irdsl.tools.vocabulary import kind_of

from .names import Occurrence
from .view import View

TYPES = ["namespace", "type", "keyword", "function", "decorator", "class", "parameter", "variable"]
LEGEND = types.SemanticTokensLegend([*TYPES, "typeParameter"], ["declaration", "defaultLibrary"])
DECLARATION, DEFAULT_LIBRARY = 1, 2
WORD_TYPES = {"type": "type", "form": "keyword", "operator": "function"}

Coloured = tuple[int, int, int, str, int]  # line, column, length, type and modifiers


def semantic_tokens(view: View, params: types.SemanticTokensParams) -> types.SemanticTokens:
    data: list[int] = []
    previous = types.Position(0, 0)
    for line, column, length, kind, modifiers in sorted([*_names(view), *_words(view)]):
        found = view.text.range(line, column, length)
        start = found.start
        step = start.character - (previous.character if start.line == previous.line else 0)
        data += start.line - previous.line, step, found.end.character - start.character
        data += LEGEND.token_types.index(kind), modifiers
        previous = start
    return types.SemanticTokens(data)


def _names(view: View) -> Iterator[Coloured]:
    parts = view.document.parts
    found = view.document.occurrences(parts.all)
    first = {it.symbol: it for it in reversed(found)}
    for it in found:
        kind = _name_type(first[it.symbol])
        yield *parts.position(it.place), len(it.name), kind, DECLARATION * it.defines


def _name_type(first: Occurrence) -> str:
    if isinstance(first.value, Module | IRModule):
        return "class"
    if first.role == "function" or isinstance(first.value, BaseFunc | GlobalVar):
        return "function"
    if first.role == "string" or first.value is TYPE_VARIABLE:
        return "typeParameter"
    return "parameter" if first.role == "parameter" else "variable"


def _words(view: View) -> Iterator[Coloured]:
    text, dialects, kind_once = view.document.text, view.dialects(), cache(kind_of)
    line = end = 0  # the column after the latest piece
    for piece in pieces(text, 0, len(text)):
        if "\n" in piece:
            line, end = line + piece.count("\n"), len(piece) - piece.rfind("\n") - 1
            continue
        end += len(piece)
        prefix, _, word = piece.lstrip().partition(".")
        if word and prefix in dialects and (kind := kind_once(dialects[prefix], word)):
            start = end - len(word) - len(prefix) - 1
            is_decorator = view.text.lines[line][start - 1 : start] == "@"
            yield line, start, len(prefix), "namespace", DEFAULT_LIBRARY
            word_type = "decorator" if is_decorator else WORD_TYPES[kind]
            yield line, end - len(word), len(word), word_type, DEFAULT_LIBRARY
