"""Hover, inlay hints, definition, references and rename."""

from __future__ import annotations

import re
from keyword import iskeyword

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams
from pygls.uris import from_fs_path

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.ir.errors import shorten
from irdsl.ir.expr import BaseFunc, GlobalVar, Variable

from .describe import summary_of, type_text, value_text, word_text
from .names import Occurrence, predefined_names
from .view import ClientText, View

DOTTED_WORD = re.compile(r"(?<![\w.])(\w+)\.([\w.]*\w)")
# Assignments whose right side all but spells the type.
OBVIOUS = re.compile(r"= \w+\.(?:axis\.|\w+\(\))")
IMPORTED_NAMES = re.compile(r"(?m)^(?:from +[\w.]+ +)?import +(\([^)]*|.*)")
LONGEST_HINT = 80


def hover(view: View, params: types.HoverParams) -> types.Hover | None:
    text, where, summary = None, None, ""
    if found := view.occurrence_at(params.position):
        function = (
            view.document.function(found.name) if isinstance(found.value, GlobalVar) else None
        )
        text, where = value_text(found.name, function or found.value), view.range_of(found)
    elif not view.is_python or view.occurrences_on(params.position.line, params.position.line):
        line, column = view.text.locate(params.position)
        for word in DOTTED_WORD.finditer(view.text.lines[line]):
            if word.start() <= column <= word.end() and (dialect := view.dialects().get(word[1])):
                text = word_text(word[1], dialect, word[2])
                summary = summary_of(dialect, word[2])
                where = view.text.range(line, word.start(), len(word[0]))
    if text is None:
        return None
    kind = types.MarkupKind.PlainText
    if view.client.shows_markdown:
        fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
        kind, text = types.MarkupKind.Markdown, f"{fence}tvmscript\n{text}\n{fence}"
    return types.Hover(types.MarkupContent(kind, f"{text}\n\n{summary}".rstrip()), where)


def inlay_hints(view: View, params: types.InlayHintParams) -> list[types.InlayHint]:
    hints = []
    for found in view.occurrences_on(params.range.start.line, params.range.end.line):
        is_variable = isinstance(found.value, Variable) and not isinstance(found.value, Buffer)
        if found.role == "target" and found.defines and is_variable:
            end = view.range_of(found).end
            if not OBVIOUS.search(view.text.lines[end.line]) and (ty := type_text(found.value)):
                label = shorten(f": {ty}", LONGEST_HINT)
                hints.append(types.InlayHint(end, label, kind=types.InlayHintKind.Type))
    return hints


def _locations(view: View, found: list[Occurrence]) -> list[types.Location]:
    return [types.Location(view.uri, view.range_of(it)) for it in found]


def definition(view: View, params: types.DefinitionParams) -> list[types.Location]:
    if not (found := view.occurrence_at(params.position)):
        return []
    span = found.value.span if isinstance(found.value, BaseFunc) else None
    if span and span.filename != view.document.filename and (uri := from_fs_path(span.filename)):
        text = ClientText(span.source.text, view.client.encoding)
        return [types.Location(uri, text.range(span.line - 1, span.column - 1, 0))]
    home = view.document.occurrences([view.document.parts.by_name[found.symbol.part]])
    return _locations(view, [it for it in home if it.symbol == found.symbol and it.defines])


def references(view: View, params: types.ReferenceParams) -> list[types.Location]:
    found = view.occurrence_at(params.position)
    related = view.related(found) if found else []
    wants_all = params.context.include_declaration
    return _locations(view, [it for it in related if wants_all or not it.defines])


def prepare_rename(view: View, params: types.PrepareRenameParams) -> types.Range | None:
    found = view.occurrence_at(params.position)
    return view.range_of(found) if found else None


def rename(view: View, params: types.RenameParams) -> types.WorkspaceEdit | None:
    name, found = params.new_name, view.occurrence_at(params.position)
    if not found:
        return None
    if not name.isidentifier() or iskeyword(name):
        raise JsonRpcInvalidParams(f"'{shorten(name, 80)}' is not a valid name")
    related = view.related(found)
    if not any(it.defines for it in related) and _is_imported(view, found.name):
        raise JsonRpcInvalidParams(f"'{found.name}' is imported; rename it in its own file")
    if name != found.name and _is_taken(view, name, found, related):
        raise JsonRpcInvalidParams(f"'{name}' is already in use")
    edits = [types.TextEdit(view.range_of(it), name) for it in related]
    return types.WorkspaceEdit(changes={view.uri: edits})


def _is_imported(view: View, name: str) -> bool:
    imports = IMPORTED_NAMES.findall(view.document.text)
    return any({name, "*"} & set(re.findall(r"\w+|\*", names)) for names in imports)


def _is_taken(view: View, name: str, old: Occurrence, related: list[Occurrence]) -> bool:
    """Whether the new name could capture a use, or be captured by a definition."""
    parts = view.document.parts
    if old.name in parts.functions and old.symbol.part == old.name:
        return name in parts.functions
    touched = [parts.by_name[part] for part in {it.place.part for it in related}]
    others = view.document.occurrences(touched)
    return name in predefined_names(view.document.text) or any(it.name == name for it in others)
