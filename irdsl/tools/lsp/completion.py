"""What may follow the text before the cursor: completion and signature help."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lsprotocol import types
from lsprotocol.types import CompletionItem, CompletionItemKind

from irdsl.dialects.tir.read.dtypes import DTYPES
from irdsl.tools.vocabulary import kind_of, words_of

from .describe import parameters_of, summary_of, type_text, word_text
from .view import View

KINDS = {
    "type": CompletionItemKind.Class,
    "form": CompletionItemKind.Keyword,
    "operator": CompletionItemKind.Function,
    None: CompletionItemKind.Module,
}
KEYWORDS = ("assert", "def", "else", "for", "if", "in", "return", "while", "with", "True", "False")
CLOSED_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
LOOK_BACK = 2000  # characters in which to find the call around the cursor
MOST_DETAILS = 200  # names that are shown with their types


def complete(view: View, params: types.CompletionParams) -> list[CompletionItem]:
    line, column = view.text.locate(params.position)
    before = CLOSED_STRING.sub("_", view.text.lines[line][:column])
    if opened := re.search(r"""["'#]""", before):
        dtypes = DTYPES if opened[0] != "#" else ()
        return [CompletionItem(it, kind=CompletionItemKind.EnumMember) for it in dtypes]
    *path, _ = re.split(r"[^\w.]", before)[-1].split(".")
    dialects = view.dialects()
    if not path:
        return [*_arguments(view, line, column), *_names(view, line), *_basics(dialects)]
    if path[0] in dialects:
        return list(_words(path[0], dialects[path[0]], path[1:]))
    if len(path) == 1 and _is_module(view, line, path[0]):
        functions = view.document.parts.functions
        return [CompletionItem(it, kind=CompletionItemKind.Method) for it in functions]
    return []


def _words(prefix: str, dialect: str, spaces: list[str]) -> Iterator[CompletionItem]:
    start = "".join(f"{space}." for space in spaces)
    inside = (word.removeprefix(start) for word in words_of(dialect) if word.startswith(start))
    for label in sorted({word.partition(".")[0] for word in inside}):
        kind, detail = kind_of(dialect, start + label), word_text(prefix, dialect, start + label)
        yield CompletionItem(label, kind=KINDS[kind], detail=detail)


def _is_module(view: View, line: int, name: str) -> bool:
    classes = re.findall(r"(?m)^class (\w+)", view.document.text)
    aliases = re.findall(rf"(?m)^\s*{name} = (\w+)", view.document.parts.at(line).text)
    return not {name, *aliases}.isdisjoint(classes)


def _names(view: View, line: int) -> Iterator[CompletionItem]:
    """Those defined above the cursor, in its function or outside all functions."""
    parts = view.document.parts
    visible = [
        it for it in parts.all if it.line <= line and (not it.is_function or it is parts.at(line))
    ]
    latest = {
        it.name: it
        for it in view.document.occurrences(visible)
        if it.defines and parts.position(it.place)[0] < line and it.name != it.place.part
    }
    for rank, found in enumerate(reversed(latest.values())):
        detail = type_text(found.value) if rank < MOST_DETAILS else None
        yield CompletionItem(found.name, kind=CompletionItemKind.Variable, detail=detail)


def _basics(dialects: dict[str, str]) -> Iterator[CompletionItem]:
    yield from (CompletionItem(it, kind=CompletionItemKind.Module) for it in dialects)
    yield from (CompletionItem(it, kind=CompletionItemKind.Keyword) for it in KEYWORDS)


def _open_call(view: View, line: int, column: int) -> tuple[str, list[str]]:
    """The name of the innermost call that is open at the cursor, and its arguments so far."""
    above = view.text.lines[max(0, line - 20) : line]
    before = "\n".join([*above, view.text.lines[line][:column]])[-LOOK_BACK:]
    calls: list[tuple[str, list[str]]] = [("", [""])]
    for piece in re.findall(r"[\w.]*[(\[{]|[)\]},]|[\w=]+", CLOSED_STRING.sub("_", before)):
        if piece[-1] in "([{":
            calls.append((piece[:-1] * (piece[-1] == "("), [""]))
        elif piece in ")]}":
            calls[1:] = calls[1:-1]
        elif piece == ",":
            calls[-1][1].append("")
        else:
            calls[-1][1][-1] += piece
    return next((it for it in reversed(calls) if it[0]), calls[0])


def _parameters(view: View, callee: str) -> list[str] | None:
    prefix, _, word = callee.partition(".")
    dialect = view.dialects().get(prefix)
    if not dialect or (text := parameters_of(dialect, word)) is None:
        return None
    return re.split(r", (?![^()\[\]]*[)\]])", text) if text else []


def _arguments(view: View, line: int, column: int) -> Iterator[CompletionItem]:
    """The keywords of the call that is open at the cursor."""
    for parameter in _parameters(view, _open_call(view, line, column)[0]) or ():
        if (name := parameter.partition("=")[0]).isidentifier():
            yield CompletionItem(f"{name}=", kind=CompletionItemKind.Property)


def signature_help(view: View, params: types.SignatureHelpParams) -> types.SignatureHelp | None:
    callee, given = _open_call(view, *view.text.locate(params.position))
    if (listed := _parameters(view, callee)) is None:
        return None
    parameters = [it for it in listed if it not in ("*", "/")]
    names = [it.partition("=")[0] for it in parameters]
    keyword, is_named, _ = given[-1].partition("=")
    rest = next((n for n, it in enumerate(names) if it.startswith("*")), len(names))
    active = names.index(keyword) if is_named and keyword in names else min(len(given) - 1, rest)
    prefix, _, word = callee.partition(".")
    signature = types.SignatureInformation(
        f"{callee}({', '.join(listed)})",
        summary_of(view.dialects()[prefix], word) or None,
        [types.ParameterInformation(it) for it in parameters],
    )
    return types.SignatureHelp([signature], 0, active)
