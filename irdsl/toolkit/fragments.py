"""Reading a piece of a function's body, with nodes as the values of its names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from textwrap import dedent
from typing import cast

from irdsl.ir.attrs import describe, freeze
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import OPERATE, Expr, literal
from irdsl.ir.fields import IRError
from irdsl.ir.node import AnyNode, Node, stamp
from irdsl.ir.registry import dialects
from irdsl.ir.span import Source, Span
from irdsl.reader.bodies import Body
from irdsl.reader.context import Frame, Reader
from irdsl.reader.evaluate import Evaluated, evaluate, guarded
from irdsl.reader.file import read_file
from irdsl.reader.library import at_path, lookup_path, predefined, unexpected
from irdsl.reader.names import attribute
from irdsl.reader.operators import binary, unary
from irdsl.reader.scope import Namespace
from irdsl.reader.values import SUBSCRIPTS, Contextual
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.walk import rewrite, walk

from .dialect import Dialect


class Fragment:
    """One reading of a piece of text. This class serves the functions that `syntax` declares.

    A dialect with a frame of its own registers a subclass in its module `build`.
    """

    def __init__(self, dialect: Dialect, source: Source, given: Sequence[Node]) -> None:
        self.given = set(given)  # the nodes that its names stand for
        self.reader = Reader(source, lookup_path)
        self.reader.frame = self.new_frame(dialect)
        self.reader.function_level = 0

    def new_frame(self, dialect: Dialect) -> Frame:
        return Body(dialect.statements)

    def expression(self, value: object) -> Node | None:
        """The node that a value stands for, or None if it takes a statement to give it meaning."""
        frame = self.reader.frame
        if isinstance(frame, Body) and frame.stmts:
            return None
        if isinstance(value, Namespace):
            raise IRError(unexpected("an expression", value))
        return literal(value) if isinstance(value, int | float | str) else _as_node(value)

    def statements(self, parts: list[tree.Stmt]) -> list[Node]:
        assert isinstance(self.reader.frame, Body)
        return self.reader.frame.collect(self.reader, parts)

    def emit(self, statements: Sequence[object]) -> None:
        """Add finished statements to the body that is being read."""
        assert isinstance(self.reader.frame, Body)
        self.reader.frame.stmts += cast(Sequence[Node], statements)

    def joined(self, statements: list[Node]) -> Node | tuple[Node, ...]:
        return statements[0] if len(statements) == 1 else tuple(statements)


FRAGMENTS: dict[Dialect, type[Fragment]] = {}


def _as_node(value: object) -> Node | None:
    return value if isinstance(value, Node) else None


def new_fragment(source: Source, prefixes: Iterable[str], given: Sequence[object]) -> Fragment:
    """A reading in the function of the latest dialect that the text or its values belong to."""
    nodes = [it for value in given for it in each_of(value) if isinstance(it, Node)]
    types = [it.ty for it in nodes if isinstance(it, Expr)]
    names = {it.type_key.partition(".")[0] for it in (*nodes, *types)}
    known = [it for it in dialects() if isinstance(it, Dialect) and it.decorators]
    fitting = [it for it in known if it.prefix in prefixes or it.name in names]
    dialect = (fitting or known[:1])[-1]
    dialect.load("read")
    dialect.load("build")
    return FRAGMENTS.get(dialect, Fragment)(dialect, source, nodes)


def each_of(value: object) -> tuple[object, ...]:
    return value if isinstance(value, tuple) else (value,)


def parse_fragment(text: str, filename: str) -> tuple[Source, list[tree.Stmt]]:
    if not isinstance(text, str):
        raise TypeError(f"expected TVMScript text, got {describe(text)}")
    source = Source(dedent(text.removeprefix("\ufeff").replace("\r\n", "\n")).strip("\n"), filename)
    parts = parse_tree(source).body
    if not parts:
        raise ParseError("expected an expression or a statement", Span(source, 0, 0))
    return source, parts


def canonical_path(name: str) -> str:
    """A dotted name under its dialect's usual prefix, such as `T.exp` for `tir.exp`."""
    head, _, rest = name.partition(".")
    outer, _, last = f"{predefined().get(head, head)}.{rest}".rpartition(".")
    space = at_path(outer)
    return f"{space.path if isinstance(space, Namespace) else outer}.{last}"


def prefixes_in(parts: list[tree.Stmt]) -> set[str]:
    names = (it.id for part in parts for it in walk(part) if isinstance(it, tree.Name))
    return {canonical_path(name).partition(".")[0] for name in names if "." in name}


class Template:
    """A text that is parsed once, and read with any values for its names."""

    def __init__(self, source: Source, parts: list[tree.Stmt]) -> None:
        self.source, self.parts = source, parts
        self.prefixes = prefixes_in(parts)

    def open(self, values: Mapping[str, object], beside: Sequence[Node] = ()) -> Fragment:
        """A new reading. The nodes `beside` it also count in the choice of a dialect."""
        fragment = new_fragment(self.source, self.prefixes, [*values.values(), *beside])
        scope = fragment.reader.scope
        for name, path in predefined().items():
            scope.define(name, Namespace(path))
        for name, value in values.items():
            scope.define(name, value)
        return fragment

    def expression(self, values: Mapping[str, object], beside: Sequence[Node] = ()) -> Node | None:
        """None unless the text is one expression, or one statement in the form of a call."""
        part, *others = self.parts
        if others or not isinstance(part, tree.ExprStmt):
            return None
        fragment = self.open(values, beside)
        value = evaluate(fragment.reader, part.value)
        made: Node | None = guarded(fragment.reader, part, fragment.expression, value)
        return made

    def read(self, values: Mapping[str, object], beside: Sequence[Node] = ()) -> object:
        if getattr(self.parts[-1], "decorators", None):
            reader = self.open(values).reader
            reader.function_level = None
            return read_file(reader, tree.File(self.parts, []))[-1].node
        if made := self.expression(values, beside):
            return made
        fragment = self.open(values, beside)
        parts = [rewrite(part, partial(_with_lines, fragment, values)) for part in self.parts]
        statements = guarded(fragment.reader, parts[-1], fragment.statements, parts)
        return guarded(fragment.reader, parts[-1], fragment.joined, statements)


def deferred(function: Callable[[Reader], object], at: tree.Tree) -> tree.Call:
    """An expression whose value a function gives, when the reader gets there."""
    return tree.Call(Evaluated(Contextual(function)), [], [], at.start, at.end)


def are_statements(value: object) -> bool:
    return all(isinstance(it, Node) and not isinstance(it, Expr) for it in each_of(value))


def _with_lines(fragment: Fragment, values: Mapping[str, object], part: tree.Tree) -> tree.Tree:
    """A name on a line of its own may stand for any number of statements."""
    name = part.value.id if type(part) is tree.ExprStmt and type(part.value) is tree.Name else ""
    if name not in values or not are_statements(values[name]):
        return part
    call = deferred(lambda reader: fragment.emit(each_of(values[name])), part)
    return tree.ExprStmt(call, part.start, part.end)


def build(text: str, /, **nodes: object) -> AnyNode:
    """The expression or the statements that a text gives, with nodes or numbers for its names.

    It folds and casts as the same text does in a script. Bad text raises a ParseError.
    """
    values = {name: freeze(_plain(value)) for name, value in nodes.items()}
    spans = [(it, it.span) for it in values.values() if isinstance(it, Node)]
    try:
        return cast(AnyNode, Template(*parse_fragment(text, "<build>")).read(values))
    finally:
        for node, span in spans:  # the reader gives each node the place where it met it
            stamp(node, span)


def _plain(value: object) -> object:
    """NumPy's numbers become Python's."""
    if type(value) not in (int, float, bool) and isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    return value


_NO_TEXT = Source("")


def _operate(op: str, *given: object) -> object:
    operands = [_plain(it) for it in given]
    fragment = new_fragment(_NO_TEXT, (), operands)
    reader, (first, *others) = fragment.reader, operands
    if op == "[]":
        assert isinstance(first, Expr)
        index = tuple(map(_plain, others[0])) if isinstance(others[0], tuple) else others[0]
        value = (SUBSCRIPTS[type(first)] or reader.frame.subscript)(reader, first, index)
    elif op == "astype":
        method = attribute(reader, first, op)
        value = method(*others) if callable(method) else method
    elif not all(isinstance(it, Node | int | float | tuple) for it in operands):
        return NotImplemented
    else:
        value = binary(reader, op, first, *others) if others else unary(reader, op, first)
    return fragment.expression(value) or value


OPERATE.add({Node: _operate})
