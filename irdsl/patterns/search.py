"""Finding all the matches of a pattern in a node."""

from __future__ import annotations

from collections.abc import Iterator, KeysView, Mapping
from functools import cache
from typing import cast

from irdsl.dialects.relax.nodes import Binding, DataflowBlock, VarBinding
from irdsl.dialects.tir.nodes.stmt import SeqStmt
from irdsl.ir.errors import suggestion
from irdsl.ir.expr import BaseFunc, Expr, Op, PrimExpr, Statement, Variable
from irdsl.ir.fields import Field
from irdsl.ir.node import AnyNode, Node, require_node
from irdsl.ir.span import Span
from irdsl.ir.traverse import child_fields, gather, walk
from irdsl.ir.types import Type

from .matcher import Captures, Matcher, completed
from .pattern import Pattern, Run

Statements = tuple[Node, ...]


class Match:
    """A place where a pattern matches. `match["x"]` is what the hole `x` stands for there.

    `nodes` are the statements that a pattern of several lines matched, and `node` is the first.
    `span` is the place in the text, if the IR was read from one.
    """

    is_partial = False  # whether it matched only a piece of its node, such as a loop's header

    def __init__(self, nodes: Statements, captures: Captures, span: Span | None = None) -> None:
        self.nodes = cast(tuple[AnyNode, ...], nodes)
        self.node = self.nodes[0]
        self.span = self.node.span or span
        self._captures = completed(captures)

    def keys(self) -> KeysView[str]:
        """The names of the holes, so that `irdsl.build(text, **match)` works."""
        return {name: None for name in self._captures if not name.isdigit()}.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, name: str) -> AnyNode:
        if name not in self._captures:
            raise KeyError(f"the pattern has no hole '{name}'{suggestion(name, self)}")
        return cast(AnyNode, self._captures[name])

    def __repr__(self) -> str:
        place = f" at {self.span!r}" if self.span else ""
        return f"<match of {type(self.node).__name__}{place}>"


class _PartialMatch(Match):
    is_partial = True


@cache
def body_fields(declared: tuple[Field, ...]) -> tuple[str, ...]:
    """The fields of a class in which a statement of any kind can stand."""
    typed = ((it.name, it.form.item) for it in declared if it.form.item)
    return tuple(n for n, cls in typed if issubclass(cls, Statement | Binding) and not cls.type_key)


def statements_in(body: object) -> Statements:
    """The statements in such a field. Those of a SeqStmt are in a field of its own."""
    if isinstance(body, Node):
        return () if isinstance(body, SeqStmt) else (body,)
    return body if isinstance(body, tuple) else ()


def is_searched(node: Node) -> bool:
    """Whether a pattern of one expression is tried on a node. A variable's value is, instead."""
    return isinstance(node, Expr) and not isinstance(node, Variable | Op)


def given_holes(pattern: Pattern, nodes: Mapping[str, object]) -> Captures:
    for name in nodes.keys() - pattern.holes:
        raise TypeError(f"the pattern has no hole '{name}'{suggestion(name, pattern.holes)}")
    return nodes


def match_lines(
    matcher: Matcher, pattern: Pattern, lines: Statements, start: int, given: Captures
) -> tuple[Captures, int] | None:
    """The captures and the end of a match that starts at one of some statements."""
    if start and isinstance(pattern.lines[0], Run):
        return None
    return next(matcher.sequence(pattern.lines, 0, lines, start, given, to_end=False), None)


def search(pattern: Pattern, root: Node, given: Captures) -> Iterator[Match]:
    inside = walk(root, prune=lambda it: isinstance(it, Statement | Variable | Type | PrimExpr))
    definitions = {it.var: it.value for it in inside if isinstance(it, VarBinding)}
    matcher, first = Matcher(definitions), pattern.lines[0] if len(pattern.lines) == 1 else None
    is_statement = isinstance(root, Statement | Binding) and not isinstance(root, SeqStmt)
    stack: list[tuple[Node, Statements, int, Span | None]]
    stack = [(root, (root,) * is_statement, 0, None)]
    while stack:
        node, lines, index, span = stack.pop()
        span, found = node.span or span, None
        if first is None:
            if lines and (run := match_lines(matcher, pattern, lines, index, given)):
                yield Match(lines[index : run[1]], run[0], span)
        elif not pattern.is_expression and (lines or isinstance(node, DataflowBlock | BaseFunc)):
            found = matcher.at(first, node, given)
            if found is None and (piece := matcher.inside(first, node, given)) is not None:
                yield _PartialMatch((node,), piece, span)
        elif is_searched(node):
            found = matcher.at(first, node, given)
        if found is not None:
            yield Match((node,), found, span)
        if not isinstance(node, Variable):
            stack += [(*entry, span) for entry in reversed(_inside(node))]


def _inside(node: Node) -> list[tuple[Node, Statements, int]]:
    """Each child apart from types. A statement comes with its neighbours and its place there."""
    found: list[tuple[Node, Statements, int]] = []
    bodies = body_fields(node.declared)
    for name in child_fields(node.declared):
        if name in bodies and (lines := statements_in(getattr(node, name))):
            found += [(it, lines, index) for index, it in enumerate(lines)]
        else:
            children: list[Node] = []
            gather(getattr(node, name), children)
            found += [(it, (), 0) for it in children if not isinstance(it, Type)]
    return found


def find(pattern: str, node: Node, **nodes: object) -> list[Match]:
    """The places where a pattern, which is TVMScript with holes, matches. Outer ones come first.

    A keyword fixes what the hole of its name stands for. A bad pattern raises a ParseError.
    """
    compiled = Pattern(pattern)
    require_node(node)
    matches = list(search(compiled, node, given_holes(compiled, nodes)))
    if not matches:
        compiled.require_known(compiled.operators_in(node))
    return matches
