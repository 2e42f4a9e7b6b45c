"""The outline and the folds of a text, from its syntax tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lsprotocol import types

from irdsl.ir.span import Source
from irdsl.reuse import Layout
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.walk import blocks, called_name

from .document import Document
from .parts import Part
from .view import View

STAND_IN_CLASS = "class _:\n"  # above a function of a module, so that it parses alone


class Title(NamedTuple):
    name: str
    kind: types.SymbolKind
    line: int
    column: int
    detail: str | None = None


class Block(NamedTuple):
    """A statement of several lines, or one with a title. Lines count from its part's first."""

    first: int
    last: int
    title: Title | None
    inner: list[Block]


def part_tree(part: Part) -> tuple[Source, list[tree.Stmt]]:
    """A part's statements, in a source whose line 1 is the part's first."""
    if not part.is_function:
        source = Source(part.text)
        return source, parse_tree(source, []).body
    source = Source(STAND_IN_CLASS + part.text, None, 0)
    outer = parse_tree(source, []).body
    return source, [it for statement in outer for block in blocks(statement) for it in block]


def _blocks(source: Source, statements: list[tree.Stmt]) -> Iterator[Block]:
    pending = statements[::-1]
    while pending:
        statement = pending.pop()
        bodies = list(blocks(statement))
        if isinstance(statement, tree.If) and [type(it) for it in statement.orelse] == [tree.If]:
            pending += bodies.pop()  # an `elif` chain can be too long to nest
        inner = [it for body in bodies for it in _blocks(source, body)]
        first, last = (source.position(at)[0] - 1 for at in (statement.start, statement.end))
        if (title := _title(source, statement)) or last > first:
            yield Block(first, last, title, inner)


def _title(source: Source, statement: tree.Stmt) -> Title | None:
    match statement:
        case tree.FunctionDef(name=name) | tree.ClassDef(name=name):
            is_class = isinstance(statement, tree.ClassDef)
            kind = types.SymbolKind.Module if is_class else types.SymbolKind.Function
            detail = called_name(statement.decorators[-1]) if statement.decorators else None
            text, start = name.id, name.start
        case tree.With(items=[(tree.Call(args=[tree.Constant(value=str(text)) as label]), _)]):
            kind, detail, start = types.SymbolKind.Namespace, None, label.start + 1
        case _:
            return None
    line, column = source.position(start)
    return Title(text, kind, line - 1, column - 1, detail or None) if text.strip() else None


def _part_blocks(document: Document, part: Part) -> list[Block]:
    return list(_blocks(*part_tree(part)))


def prepare(view: View) -> Iterator[None]:
    for part in view.document.parts.functions.values():
        view.document.derived(part, _part_blocks)
        yield


def _placed(view: View) -> Iterator[tuple[int, Block, list[tuple[int, Block]]]]:
    """Each outermost block with its part's line, and for a module the functions in it."""
    document = view.document
    functions = document.parts.functions
    members = [(p.line, it) for p in functions.values() for it in document.derived(p, _part_blocks)]
    file = Layout(document.text).parse(functions, [])
    for block in _blocks(Source(document.text), file.body):
        if members and block.title and block.title.kind is types.SymbolKind.Module:
            last = max(block.last, members[-1][0] + members[-1][1].last)
            yield 0, block._replace(last=last, inner=[]), members
        else:
            yield 0, block, []


def folding_ranges(view: View, params: object) -> list[types.FoldingRange]:
    found = [it for line, block, members in _placed(view) for it in ((line, block), *members)]
    for line, block in found:
        found += [(line, it) for it in block.inner]
    spans = sorted({(line + it.first, line + it.last) for line, it in found if it.last > it.first})
    return [types.FoldingRange(start_line=first, end_line=last) for first, last in spans]


def symbols(
    view: View, params: object
) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
    nested = [it for placed in _placed(view) for it in _symbols(view, *placed)]
    return nested if view.client.nests_symbols else list(_flat(view, nested, None))


def _symbols(
    view: View, line: int, block: Block, members: list[tuple[int, Block]]
) -> list[types.DocumentSymbol]:
    inner = [*((line, it) for it in block.inner), *members]
    children = [it for each in inner for it in _symbols(view, *each, [])]
    if not (title := block.title):
        return children
    symbol = types.DocumentSymbol(
        name=title.name,
        kind=title.kind,
        detail=title.detail,
        range=view.text.whole_lines(line + block.first, line + block.last),
        selection_range=view.text.range(line + title.line, title.column, len(title.name)),
        children=children,
    )
    return [symbol]


def _flat(
    view: View, nested: Sequence[types.DocumentSymbol], container: str | None
) -> Iterator[types.SymbolInformation]:
    for it in nested:
        where = types.Location(view.uri, it.range)
        yield types.SymbolInformation(where, it.name, it.kind, container_name=container)
        yield from _flat(view, it.children or (), it.name)
