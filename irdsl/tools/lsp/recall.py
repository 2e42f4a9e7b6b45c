"""Reading a Relax function again without parsing or checking the bindings that are as they were.

What a binding gives depends only on its text and on what its names stand for. So a binding that
was sound is hidden from the parser, and in its turn its names are looked up. If they stand for
what they did, its variable gets the type that it had. If not, the binding is read after all.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

from irdsl.api import Reading, read
from irdsl.dialects.relax.read.frame import Body, body_of
from irdsl.dialects.relax.read.function import STATEMENTS
from irdsl.ir.equality import structural_equal
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc, Expr, TupleGetItem, Var, Variable
from irdsl.ir.node import node
from irdsl.ir.span import Source, Span
from irdsl.ir.traverse import substitute
from irdsl.ir.types import Type
from irdsl.reader.context import Abandoned, Module, Reader
from irdsl.reader.scope import BROKEN
from irdsl.reader.statements import recover, run
from irdsl.sources.units.report import Report
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.walk import walk

from .facts import Fact
from .parts import Part

# After an open bracket the parser gets stuck within so many statements, so it must see them.
MARGIN = 2

Hidden = list[tuple[int, Fact]]  # neighbouring bindings, with their offsets
Symbols = tuple[tuple[Var, Var], ...]  # as a fact has them, and as they are now


class Unsure(Exception):
    """The hidden bindings could make a difference, so the text must be read in full."""


@node("irdsl.RecalledCall")
class RecalledCall(Expr):
    """All that the checker needs of a call that it has passed before."""

    operands: tuple[Expr, ...]
    ty: Type


class _Run(tree.Skipped):
    """Stands in the tree for hidden bindings."""

    __slots__ = ("read",)
    read: Callable[[Reader], None]


STATEMENTS[_Run] = lambda reader, part: part.read(reader)


class Recall:
    """One reading of some functions, each with the facts of its bindings by their first lines.

    `incomplete` are those of the known functions that were read with errors.
    """

    def __init__(
        self, functions: list[tuple[Part, Mapping[str, Fact]]], incomplete: set[BaseFunc]
    ) -> None:
        self.functions = functions
        self.incomplete = incomplete
        self._recalled: list[Span] = []
        self._unread: set[int] = set()  # the runs that no Relax function has come to
        self._renamed = cache(_renamed)
        self._fits = cache(_fits)

    def report(
        self, text: str, filename: str, version: str | None, known: Mapping[str, BaseFunc]
    ) -> Report:
        """The findings in a text, which must hold the functions on their own lines."""
        with suppress(Unsure):
            report = Report(text, filename, version, known, self._read)
            errors = (it.span for it in report.findings if it.span and it.severity == "error")
            # A stand-in cannot tell where in its binding an error is.
            if not any(map(self._is_recalled, errors)):
                return report
        return Recall([], self.incomplete).report(text, filename, version, known)

    def _is_recalled(self, span: Span) -> bool:
        index = bisect_right(self._recalled, span.start, key=lambda it: it.start)
        return index > 0 and span.start <= self._recalled[index - 1].end

    def _read(self, source: Source, **options: Any) -> Reading:
        runs = [
            hidden
            for part, facts in self.functions
            for hidden in _runs(part.text, source.line_starts[part.line], facts)
        ]
        errors: list[ParseError] = []
        file = parse_tree(Source(_masked(source.text, runs)), errors)
        self._unread = {hidden[0][0] for hidden in runs}
        self._splice(file, {hidden[0][0]: hidden for hidden in runs})
        reading = read(source, file, record=True, **options)
        if self._unread:
            raise Unsure
        reading.incomplete.update(self.incomplete)
        placed = [type(it)(it.message, it.span._replace(source=source)) for it in errors]
        return reading._replace(errors=placed + reading.errors)

    def _splice(self, file: tree.File, runs: dict[int, Hidden]) -> None:
        blocks = [file.body]
        for block in blocks:
            for index, part in enumerate(block):
                if isinstance(part, tree.Word) and (hidden := runs.get(part.start)):
                    names = [fact.name for _, fact in hidden]
                    block[index] = stand_in = _Run(names, [], part.start, _end(hidden))
                    stand_in.read = partial(self._read_run, hidden)
                elif isinstance(part, tree.ClassDef | tree.FunctionDef | tree.With):
                    blocks.append(part.body)

    def _read_run(self, hidden: Hidden, reader: Reader) -> None:
        self._unread.discard(hidden[0][0])
        body, source = body_of(reader), reader.source
        for start, fact in hidden:
            try:
                value = self._value(reader, body, fact)
            except Abandoned as problem:
                recover(reader, tree.Skipped([fact.name], []), problem)
                continue
            if value is None:
                run(reader, [_parsed(fact.text, start)])
                continue
            name = Span(source, start, start + len(fact.name))
            whole = Span(source, start, start + len(fact.text))
            reader.scope.define(fact.name, body.builder.bind(value, fact.name, None, name, whole))
            self._recalled.append(whole)

    def _value(self, reader: Reader, body: Body, fact: Fact) -> Expr | None:
        """A stand-in for a binding's value, if its names stand for what they did."""
        module, find = reader.module, reader.scope.values.get
        if body.outputs is not None or not body.builder.normalize or module is None:
            return None
        for name, function in fact.callees:
            if module.functions.get(name) is not function:
                return None
        symbols: Symbols = ()
        for old in fact.symbols:
            new = find(old.name)
            if not (isinstance(new, Var) and (new.name, new.dtype) == (old.name, old.dtype)):
                return None
            symbols += ((old, new),)
        is_broken = False
        for name, meant in fact.inputs:
            if (now := find(name)) is BROKEN:
                is_broken = True
            elif isinstance(meant, Type):
                if not (isinstance(now, Variable) and self._fits(meant, symbols, now.ty)):
                    return None
            elif now != (module if meant is Module else meant):
                return None
        if is_broken:
            raise Abandoned
        operands = tuple([reader.scope.values[name] for name in fact.operands])
        if fact.field is not None:
            return TupleGetItem(operands[0], fact.field)
        return RecalledCall(operands, self._renamed(fact.ty, symbols) if symbols else fact.ty)


def _renamed(ty: Type, symbols: Symbols) -> Type:
    return substitute(ty, dict(symbols))


def _fits(old: Type, symbols: Symbols, new: Type) -> bool:
    return (old is new and not symbols) or structural_equal(_renamed(old, symbols), new)


def _runs(text: str, start: int, facts: Mapping[str, Fact]) -> Iterator[Hidden]:
    """The bindings to hide in a function's text, which stands at the offset `start`."""
    hidden: Hidden = []
    at, margin, depth = 0, MARGIN, 0
    while facts and (end := text.find("\n", at)) >= 0:
        fact = facts.get(text[at:end].lstrip(" "))
        indent = text.find(fact.name, at) - at if fact else 0
        is_known = fact is not None and text.startswith(fact.text + "\n", at + indent)
        if hidden and not (is_known and indent == depth):
            yield hidden
            hidden = []
        if fact and is_known:
            if margin <= 0:
                hidden.append((start + at + indent, fact))
            margin, depth, end = margin - 1, indent, at + indent + len(fact.text)
        elif text[at:end].strip():
            margin = MARGIN
        at = end + 1
    if hidden:
        yield hidden


def _end(hidden: Hidden) -> int:
    start, fact = hidden[-1]
    return start + len(fact.text)


def _masked(text: str, runs: list[Hidden]) -> str:
    """The text with `pass` for each run, and with every offset in its place."""
    pieces, at = [], 0
    for hidden in runs:
        start, end = hidden[0][0], _end(hidden)
        pieces += [text[at:start], "pass".ljust(end - start)]
        at = end
    return "".join([*pieces, text[at:]])


def _parsed(text: str, start: int) -> tree.Stmt:
    (statement,) = parse_tree(Source(text)).body
    for part in set(walk(statement)):
        part.start += start
        part.end += start
    return statement
