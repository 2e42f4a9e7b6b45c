"""The statements of a function's body, and the calls that take a body of their own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from irdsl.ir.expr import Statement, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node, stamp
from irdsl.ir.stack import descend
from irdsl.syntax import tree

from .context import Frame, Handler, Reader
from .evaluate import evaluate, name_value, unpack
from .library import unexpected
from .statements import COMMON, run
from .values import Value


class Header(Value):
    """A call that takes a body: that of its `with` or `for`, or else the statements after it.

    `value` is what its target binds. `start` runs before the body is read, and `wrap` makes the
    statement from it. With no `wrap`, it is a definition that takes no body.
    """

    kind_name = "statement header"

    def __init__(
        self,
        wrap: Callable[[list[Node]], Node | None] | None,
        value: object = None,
        start: Callable[[], None] | None = None,
        keyword: str = "with",
    ) -> None:
        self.wrap, self.value, self.start, self.keyword = wrap, value, start, keyword

    def enter(self, reader: Reader, target: tree.Expr | None) -> None:
        value = self.value
        if target and isinstance(value, Variables):
            names = target.items if isinstance(target, tree.Tuple | tree.List) else None
            value = value.make(1)[0] if names is None else value.make(len(names))
        if target:
            unpack(reader, target, value, name_value)
        if self.start:
            self.start()


class Variables(Value):
    """The value of a header that makes as many variables as its target names."""

    def __init__(self, make: Callable[[int], Sequence[Variable]]) -> None:
        self.make = make


class Body(Frame):
    """A frame that collects statements."""

    place = "in this function"

    def __init__(self, statements: Mapping[type, Handler]) -> None:
        super().__init__(statements)
        self.depth = 0
        self.stmts: list[Node] = []
        self._opened: list[tuple[Header, list[Node], tree.Tree]] = []

    def join(self, stmts: list[Node]) -> Node:
        """One node for a field that holds a single statement."""
        if len(stmts) != 1:
            raise IRError(f"this body holds one statement, not {len(stmts)}")
        return stmts[0]

    def emit(self, reader: Reader, stmt: Node | None, part: tree.Tree) -> None:
        if stmt is not None:
            stamp(stmt, reader.span(part))
            self.stmts.append(stmt)

    def open(self, reader: Reader, header: Header, target: tree.Expr | None) -> None:
        """Give a header that stands at `reader.at` the rest of the current body."""
        if header.keyword != "with":
            raise IRError(f"this stands in the header of a `{header.keyword}`")
        if header.wrap:
            self._opened.append((header, self.stmts, reader.at))
            self.stmts = []
        header.enter(reader, target)

    def collect(self, reader: Reader, statements: list[tree.Stmt]) -> list[Node]:
        """Read a body, in the current scope."""
        outer = self.stmts, self._opened
        self.stmts, self._opened = [], []
        self.depth += 1
        try:
            descend(self.depth, run, reader, statements)
            for header, before, part in reversed(self._opened):
                inner, self.stmts = self.stmts, before
                self.emit(reader, header.wrap and header.wrap(inner), part)
            return self.stmts
        finally:
            self.depth -= 1
            self.stmts, self._opened = outer

    def nested(self, reader: Reader, statements: list[tree.Stmt]) -> list[Node]:
        """Read a body in a scope of its own."""
        with reader.scope.enter():
            return self.collect(reader, statements)

    def read_block(
        self,
        reader: Reader,
        header: Header,
        target: tree.Expr | None,
        statements: list[tree.Stmt],
        whole: tree.With | tree.For,
    ) -> None:
        """Read the body of a `with` or a `for`, and emit the statement that its header makes."""
        if not header.wrap or header.keyword != ("for" if type(whole) is tree.For else "with"):
            form = f"in the header of a `{header.keyword}`" if header.wrap else "in an assignment"
            raise IRError(f"this call stands {form}")
        with reader.scope.enter():
            header.enter(reader, target)
            self.emit(reader, header.wrap(self.collect(reader, statements)), whole)


def body_of(reader: Reader) -> Body:
    if not isinstance(reader.frame, Body):
        raise IRError(f"this statement cannot stand {reader.frame.place}")
    return reader.frame


def read_with(reader: Reader, part: tree.With, wanted: str = "a call that takes a body") -> None:
    (call, target), *others = part.items
    header = evaluate(reader, call)
    if not isinstance(header, Header):
        raise reader.error(call, unexpected(wanted, header))
    inner = [tree.With(others, part.body, part.start, part.end)] if others else part.body
    body_of(reader).read_block(reader, header, target, list(inner), part)


def _for(reader: Reader, part: tree.For) -> None:
    header = evaluate(reader, part.source)
    if not isinstance(header, Header):
        raise reader.error(part.source, unexpected("a loop", header))
    body_of(reader).read_block(reader, header, part.target, part.body, part)


def _expression(reader: Reader, part: tree.ExprStmt) -> None:
    value, reader.at = evaluate(reader, part.value), part
    if isinstance(value, Header):
        body_of(reader).open(reader, value, None)
    elif isinstance(value, Statement):
        body_of(reader).emit(reader, value, part)
    elif not isinstance(value, str | None) and value is not ...:
        raise IRError(unexpected("a statement", value))


def read_assign(
    reader: Reader,
    part: tree.Assign,
    bind: Callable[[Reader, tree.Name, object], None] = name_value,
) -> None:
    if len(part.targets) > 1:
        raise reader.error(part, "assign one target at a time")
    value, reader.at = evaluate(reader, part.value), part
    if isinstance(value, Header):
        return body_of(reader).open(reader, value, part.targets[0])
    unpack(reader, part.targets[0], value, bind)


# What statements mean in a function whose dialect gives them no other meaning.
PLAIN_STATEMENTS: dict[type, Handler] = {
    **COMMON,
    tree.ExprStmt: _expression,
    tree.Assign: read_assign,
    tree.With: read_with,
    tree.For: _for,
}
