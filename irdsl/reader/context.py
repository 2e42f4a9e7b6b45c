"""The state of one reading."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from irdsl.ir.attrs import describe
from irdsl.ir.errors import ParseError, Unreadable
from irdsl.ir.expr import BaseFunc, Expr, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node, stamp
from irdsl.ir.span import Source, Span
from irdsl.ir.traverse import children
from irdsl.syntax import tree

from .library import lookup_path
from .limits import MAX_STEPS, Refusal
from .scope import MISSING, Definition, Scope, Use

if TYPE_CHECKING:
    from .file import Unit
    from .module import Module

Handler = Callable[["Reader", Any], None]

# What building a node from values of the wrong kind can raise.
BAD_VALUE = (TypeError, ValueError, AttributeError, LookupError, ArithmeticError)
ARITHMETIC_MESSAGES: dict[type, str] = {
    ZeroDivisionError: "division by zero",
    OverflowError: "this number is too large",
}

_new_span = tuple.__new__


class UndefinedName(ParseError):
    """A name that the text does not define."""


class NeedsRuntime(ParseError):
    """A value that only running Python could give."""


class Abandoned(Exception):
    """Ends a statement whose trouble has been reported already."""


class Frame:
    """What statements are being read into. Each dialect has its own, with its own hooks."""

    place: ClassVar[str] = "here"
    statements: ClassVar[Mapping[type, Handler]] = {}

    def call(
        self, reader: Reader, callee: Expr, args: list[Any], options: dict[str, Any]
    ) -> object:
        raise IRError(f"{describe(callee)} cannot be called {self.place}")

    def operate(self, reader: Reader, op: str, *operands: Any) -> object:
        """An operator on values that are neither all scalars nor all Python's own."""
        hint = "; use T.pow" if op == "**" else ""
        raise IRError(f"'{op}' does not apply to {' and '.join(map(describe, operands))}{hint}")

    def subscript(self, reader: Reader, value: Expr, index: Any) -> object:
        raise IRError(f"{describe(value)} cannot be indexed")

    def items(self, reader: Reader, value: Node, count: int | None = None) -> object:
        """What a node unpacks to. `count` is the number of names that wait for its items."""
        return value

    def attribute(self, reader: Reader, value: Node, name: str) -> object:
        """An attribute that no table has, or MISSING."""
        return MISSING

    def declared_dtype(self, reader: Reader, name: str) -> str | None:
        """The dtype that a later declaration gives a symbolic variable of the signature."""
        return None

    def undefined(self, reader: Reader, name: tree.Name) -> object:
        """A value for a name that is not in scope, or MISSING."""
        return MISSING


class Dialect:
    """The language of the newest TVM. That of an older one overrides these."""

    keywords: Mapping[str, str] = {}  # the new names of old keyword arguments

    def lookup(self, path: str) -> object:
        return lookup_path(path)

    def read(self, reader: Reader, file: tree.File) -> list[Unit]:
        from .file import read_file

        return read_file(reader, file)


class Reader:
    """With `errors`, reading goes on after one. With `record`, it notes each name's place."""

    def __init__(
        self, source: Source, errors: list[ParseError] | None = None, record: bool = False
    ) -> None:
        self.source = source
        self.errors = errors
        self.failures = 0
        self.earlier_failures = 0  # those before the current function
        self.incomplete: set[Node] = set()
        self.known: Mapping[str, BaseFunc] = {}
        self.dialect = Dialect()
        self.scope = Scope()
        self.frame = Frame()
        self.module: Module | None = None
        self.function_level: int | None = None
        self.at: tree.Tree = tree.Blank()
        self.in_string = False
        self.steps = MAX_STEPS
        self.call_depth = 0
        self.shared: dict[object, Any] = {}
        self.recording = record
        self.definitions: list[Definition] = []
        self.uses: list[Use] = []
        # Recording needs every lookup to take the slow way, so it leaves the quick one empty.
        self.quick: dict[str, Any] = {} if record else self.scope.values

    def span(self, part: tree.Tree) -> Span:
        return _new_span(Span, (self.source, part.start, part.end))

    def error(self, part: tree.Tree, message: str) -> ParseError:
        return ParseError(message, self.span(part))

    def located(self, part: tree.Tree, problem: Exception) -> ParseError:
        """The error for something in BAD_VALUE that was raised while reading a part."""
        if isinstance(problem, IRError):
            message = str(problem)
        else:
            fault = "is not allowed" if type(problem) is ValueError else "is of the wrong kind"
            plain = f"a value here {fault} ({problem})"
            message = ARITHMETIC_MESSAGES.get(type(problem), plain)
        kind = Unreadable if isinstance(problem, Refusal | ArithmeticError) else ParseError
        return kind(message, self.span(part))

    def report(self, problem: ParseError | Abandoned) -> None:
        """Note a problem if reading is to go on, and else raise it."""
        if self.errors is None:
            raise problem
        self.failures += 1
        if isinstance(problem, ParseError):
            self.errors.append(problem)

    def define(self, name: str, value: object, part: tree.Tree, level: int = -1) -> None:
        """Bind a name that stands at the start of `part`. A nameless variable takes the name."""
        self.scope.define(name, value, level)
        if isinstance(value, Variable) and not value.name:
            object.__setattr__(value, "name", name)
            stamp(value, _new_span(Span, (self.source, part.start, part.start + len(name))))
        if self.recording:
            made = Definition(name, Span(self.source, part.start, part.start + len(name)), value)
            self.definitions.append(made)
            self.scope.define(f"{name}@", made, level)

    def definition(self, name: str) -> Definition | None:
        """Where a name in sight was defined, when recording."""
        found = self.scope.values.get(f"{name}@")
        return found if isinstance(found, Definition) else None

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Refusal(f"this computes too much while it is read (over {MAX_STEPS:,} steps)")

    def weigh(self, value: object, times: int = 1) -> None:
        """Pay for a value as if written out, since sharing could hide one of any size."""
        pending = [value]
        while pending:
            match pending.pop():
                case tuple() | list() as items:
                    pending += items
                case dict() as items:
                    pending += items.values()
                case str() as text:
                    self.spend(times * (len(text) // 64))
                case Node() as node if not isinstance(node, Variable):
                    pending += children(node)
            self.spend(times * 4)
