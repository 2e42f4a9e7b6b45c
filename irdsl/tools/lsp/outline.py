"""The blocks of a text, found by indentation alone, so that errors do not disturb them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lsprotocol import types

from .text import ClientText

NAMED_BLOCKS = {
    re.compile(r"\s*class\s+(\w+)"): types.SymbolKind.Module,
    re.compile(r"\s*def\s+(\w+)"): types.SymbolKind.Function,
    re.compile(r"""\s*with \w+\.s?block\(["']([^"']*\w[^"']*)"""): types.SymbolKind.Namespace,
}


class Block:
    """A line, and the lines that are indented below it."""

    def __init__(self, first: int, indent: int) -> None:
        self.first = self.last = first
        self.indent = indent
        self.inner: list[Block] = []


def blocks(lines: list[str]) -> list[Block]:
    stack = [Block(0, -1)]
    for number, line in enumerate(lines):
        code = line.lstrip()
        if not code or code[0] == "#":
            continue
        indent = len(line) - len(code)
        closes = code[0] in ")]}"  # it goes on with the statement at its own indentation
        while stack[-1].indent >= indent + closes:
            stack.pop()
        for block in stack:
            block.last = number
        if not closes:
            stack[-1].inner.append(Block(number, indent))
            stack.append(stack[-1].inner[-1])
    return stack[0].inner


def folding_ranges(text: ClientText) -> list[types.FoldingRange]:
    found = blocks(text.lines)
    for block in found:
        found += block.inner
    spans = sorted((block.first, block.last) for block in found if block.last > block.first)
    return [types.FoldingRange(start_line=first, end_line=last) for first, last in spans]


def symbols(text: ClientText, among: list[Block]) -> Iterator[types.DocumentSymbol]:
    pending = among[::-1]
    while pending:
        block = pending.pop()
        for pattern, kind in NAMED_BLOCKS.items():
            if found := pattern.match(text.lines[block.first]):
                above = text.lines[block.first - 1].strip() if block.first else ""
                yield types.DocumentSymbol(
                    name=found[1],
                    kind=kind,
                    detail=above[1:].partition("(")[0] if above.startswith("@") else None,
                    range=text.whole_lines(block.first, block.last),
                    selection_range=text.range(block.first, found.start(1), len(found[1])),
                    children=list(symbols(text, block.inner)),
                )
                break
        else:
            pending += block.inner[::-1]
