"""The ways in which a node can be written, one level deep. Patterns are matched against these."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import BaseFunc, Statement, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.registry import Table
from irdsl.printer import EXPRESSIONS, STATEMENTS, Printer
from irdsl.reader.operators import BINARY
from irdsl.reader.values import Contextual
from irdsl.syntax import tree

CALL = "()"  # the head of a call of anything but a dialect's name
PART = "part"  # the head around a spelling that leaves some of its node out


@dataclass(eq=False)
class Spelling:
    """One piece of syntax. Its parts are further spellings, nodes, or Python's values.

    The head is the path of a called name, such as "T.exp", or a sign or a keyword, such as "+" or
    "for". `callee` is what a call calls, where that is a value.
    """

    head: str
    args: tuple[object, ...] = ()
    options: Mapping[str, object] = field(default_factory=dict)
    callee: object = None


def spelling(head: str, /, *args: object, **options: object) -> Spelling:
    return Spelling(head, args, options)


class Translator:
    """Turns syntax trees into spellings. A subclass says what names stand for."""

    def name(self, part: tree.Name) -> object:
        raise NotImplementedError

    def path(self, part: tree.Name) -> str | None:
        """The path of a called name, if it is a dialect's."""
        raise NotImplementedError

    def other(self, part: tree.Tree) -> object:
        raise NotImplementedError

    def items(self, parts: Sequence[tree.Tree]) -> tuple[object, ...]:
        return tuple([self.translate(part) for part in parts])

    def body(self, parts: Sequence[tree.Stmt]) -> object:
        return self.items([it for it in parts if not isinstance(it, tree.Blank | tree.Comment)])

    def called(self, part: tree.Call) -> object:
        path = self.path(part.func) if isinstance(part.func, tree.Name) else None
        callee, args = None if path else self.translate(part.func), self.items(part.args)
        options = {it.name or "**": self.translate(it.value) for it in part.keywords}
        return Spelling(path or CALL, args, options, callee)

    def translate(self, part: tree.Tree | None) -> object:
        each = self.translate
        match part:
            case None:
                return None
            case tree.Name():
                return self.name(part)
            case tree.Constant(value=value):
                return value
            case tree.Call():
                return self.called(part)
            case tree.Tuple(items=items) | tree.List(items=items):
                return self.items(items)
            case tree.Attribute(value=value, name=name):
                return spelling(f".{name}", each(value))
            case tree.Subscript(value=value, index=index):
                indices = index.items if isinstance(index, tree.Tuple) else [index]
                return spelling("[]", each(value), self.items(indices))
            case tree.Slice():
                return spelling(":", each(part.lower), each(part.upper), each(part.step))
            case tree.Unary(op=op, operand=operand):
                return spelling(op, each(operand))
            case tree.Binary(op=op, left=left, right=right):
                return spelling(op, each(left), each(right))
            case tree.Compare(ops=[op], operands=[left, right]) if op in BINARY:
                return spelling(op, each(left), each(right))
            case tree.Conditional():
                body = each(part.body)
                return spelling("if else", body, each(part.test), each(part.orelse))
            case tree.Dict(items=pairs) if all(_is_key(key) for key, _ in pairs):
                return Spelling("{}", (), {str(each(key)): each(item) for key, item in pairs})
            case tree.Lambda(parameters=parameters, body=result):
                names = [tree.Name(it.name, it.start, it.end) for it in parameters]
                return spelling("lambda", self.items(names), each(result))
        return self._statement(part)

    def _statement(self, part: tree.Tree) -> object:
        each = self.translate
        match part:
            case tree.ExprStmt(value=value):
                return each(value)
            case tree.Assign(targets=[target], value=value):
                return spelling("=", each(target), each(value))
            case tree.AnnAssign():
                return spelling(": =", each(part.target), each(part.annotation), each(part.value))
            case tree.AugAssign():
                return spelling(f"{part.op}=", each(part.target), each(part.value))
            case tree.For():
                return spelling("for", each(part.target), each(part.source), self.body(part.body))
            case tree.With(items=[(header, name)]):
                call, options = each(header), {"as": each(name)} if name else {}
                return Spelling("with", (call, self.body(part.body)), options)
            case tree.If():
                return spelling("if", each(part.test), self.body(part.body), self.body(part.orelse))
            case tree.While():
                return spelling("while", each(part.test), self.body(part.body))
            case tree.Return():
                return spelling("return", each(part.value))
            case tree.Assert():
                test, options = each(part.test), {"": each(part.message)} if part.message else {}
                return Spelling("assert", (test,), options)
            case tree.Word(word=word):
                return spelling(word)
        return self.other(part)


def _is_key(part: tree.Tree | None) -> bool:
    return isinstance(part, tree.Constant) and isinstance(part.value, str)


class _ShallowPrinter(Printer, Translator):
    """Prints one node by its dialect's rule, with a numbered name for each node inside it."""

    def __init__(self) -> None:
        super().__init__(lambda: self)
        self.statements = _PLACEHOLDERS
        self.inside: dict[str, Node | str | bytes] = {}

    def reference(self, value: Node | str | bytes) -> tree.Name:
        self.inside[name := str(len(self.inside))] = value
        return tree.Name(name)

    def around(self, statements: list[tree.Stmt]) -> list[tree.Stmt]:
        return statements

    def expr(self, node: Node) -> tree.Expr:
        return self.reference(node)

    def exprs(self, nodes: Sequence[Node]) -> list[tree.Expr]:
        return [self.reference(node) for node in nodes]

    def define(self, variable: Variable, hint: str = "v") -> tree.Name:
        self.alias(variable, name := self.reference(variable))
        return name

    def function_of(
        self, variables: Sequence[Variable], body: Callable[[], tree.Expr]
    ) -> tree.Lambda:
        names = [self.reference(it).id for it in variables]
        return tree.Lambda([tree.Parameter(name, None, None) for name in names], body())

    def is_known(self, variable: Variable) -> bool:
        return True

    def can_define(self, variable: Variable) -> bool:
        return True

    def name(self, part: tree.Name) -> object:
        first, *members = part.id.split(".")
        value: object = self.inside.get(first)
        for member in members:
            value = spelling(f".{member}", value)
        return value if first in self.inside else spelling("name", part.id)

    def path(self, part: tree.Name) -> str | None:
        return None if part.id.partition(".")[0] in self.inside else part.id

    def other(self, part: tree.Tree) -> object:
        return spelling(type(part).__name__)

    def body(self, parts: Sequence[tree.Stmt]) -> object:
        lines = super().body(parts)
        is_one = isinstance(lines, tuple) and len(lines) == 1 and isinstance(lines[0], Node)
        return lines[0] if isinstance(lines, tuple) and is_one else lines


_PLACEHOLDERS: Table[Callable[..., None]] = Table(
    "print", lambda p, node: p.emit(tree.ExprStmt(p.expr(node)))
)


def as_printed(node: Node) -> Iterator[object]:
    """The spelling that a node's print rule gives it."""
    if isinstance(node, Variable | BaseFunc):
        return
    p, part = _ShallowPrinter(), None
    with suppress(IRError):
        if isinstance(node, Statement):
            STATEMENTS[type(node)](p, node)
            part = p.translate(p.close()[-1])
        else:
            part = p.translate(EXPRESSIONS[type(node)](p, node))
    if isinstance(part, Spelling):
        part.callee = part.callee or getattr(node, "op", None)
    if part is not None and part is not node:
        yield part
    yield from _as_number(node)


def _as_number(node: Node) -> Iterator[int | float]:
    """The number that the class converts to this node, however the node is printed."""
    values = [getattr(node, name) for name in node.positional]
    if len(values) == 1 and isinstance(values[0], int | float):
        with suppress(IRError):
            if structural_equal(node.convert(values[0]), node):
                yield values[0]


# A node's spellings. Any other value among them is one that it stands for, such as a number.
SPELLINGS: Table[Callable[..., Iterable[object]]] = Table("match", as_printed)


def _python_signature(callee: object) -> inspect.Signature | None:
    function = callee.function if isinstance(callee, Contextual) else callee
    if not callable(function) or isinstance(function, type):
        return None
    parameters = list(inspect.signature(function).parameters.values())
    return inspect.Signature(parameters[isinstance(callee, Contextual) :])


# The parameters of what a dialect's name stands for. An annotation that is a function converts an
# argument to the form in which a node holds it.
SIGNATURES: Table[Callable[..., inspect.Signature | None]] = Table("match", _python_signature)
