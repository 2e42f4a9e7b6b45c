"""The state of one reading."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, TypeVar, TypeVarTuple

from irdsl.ir.attrs import Attrs, Described, describe
from irdsl.ir.errors import Diagnostic, ParseError, Unreadable, suggestion
from irdsl.ir.expr import BaseFunc, Expr, GlobalVar, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node, stamp
from irdsl.ir.span import Source, Span
from irdsl.ir.traverse import children
from irdsl.ir.types import ANY, Type
from irdsl.syntax import tree

from .limits import MAX_STEPS, Refusal
from .scope import MISSING, Definition, Scope, Use

R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")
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

    code = "undefined-name"


class NeedsRuntime(ParseError):
    """A value that only running Python could give."""

    code = "needs-python"


class Abandoned(Exception):
    """Ends a statement whose problem has been reported already."""


class Undecided(Abandoned):
    """Ends an `if` that an unknown value decides, so that neither branch is read."""


class Frame(Described):
    """What statements are being read into. Each dialect has its own, with its own hooks."""

    place: ClassVar[str] = "here"

    def __init__(self, statements: Mapping[type, Handler]) -> None:
        self.statements = statements

    def call(
        self, reader: "Reader", callee: Expr, args: list[Any], options: dict[str, object]
    ) -> object:
        raise IRError(f"{describe(callee)} cannot be called {self.place}")

    def operate(self, reader: "Reader", op: str, *operands: object) -> object:
        """An operator on values that are neither all scalars nor all Python's own."""
        hint = "; use T.pow" if op == "**" else ""
        raise IRError(f"'{op}' does not apply to {' and '.join(map(describe, operands))}{hint}")

    def subscript(self, reader: "Reader", value: Expr, index: object) -> object:
        raise IRError(f"{describe(value)} cannot be indexed")

    def items(self, reader: "Reader", value: Node, count: int | None = None) -> object:
        """What a node unpacks to. `count` is the number of names that wait for its items."""
        return value

    def attribute(self, reader: "Reader", value: Node, name: str) -> object:
        """An attribute that no table has, or MISSING."""
        return MISSING

    def declared_dtype(self, reader: "Reader", name: str) -> str | None:
        """The dtype that a later declaration gives a symbolic variable of the signature."""
        return None

    def undefined(self, reader: "Reader", name: tree.Name) -> object:
        """A value for a name that is not in scope, or MISSING."""
        return MISSING


class Signature(NamedTuple):
    """A function whose signature has been read. `define` reads its body.

    It is not whole if a parameter was left out for want of a value.
    """

    ty: Callable[[], Type]
    result: Type
    define: Callable[[], BaseFunc]
    is_whole: bool = True


class Module(Frame):
    """A module being read. It is also the value of its own name, as in `Module.main`."""

    kind_name = "module"
    place = "in a module, outside its functions"

    def __init__(self, statements: Mapping[type, Handler]) -> None:
        super().__init__(statements)
        self.attrs: dict[str, object] = {}
        self.declared_infos: Attrs | None = Attrs()  # None if their declaration failed
        self.names: dict[str, tree.Name] = {}
        self.true_names: dict[str, str] = {}  # of functions whose names Python cannot spell
        self.signatures: dict[str, Signature] = {}
        self.functions: dict[str, BaseFunc] = {}
        self._globals: dict[str, GlobalVar] = {}

    @property
    def global_infos(self) -> Attrs:
        if self.declared_infos is None:
            raise Abandoned
        return self.declared_infos

    def member(self, reader: "Reader", name: str) -> GlobalVar:
        if name not in self.names:
            raise IRError(f"the module has no function '{name}'{suggestion(name, self.names)}")
        if name not in self._globals:
            self._globals[name] = GlobalVar(
                self.true_names.get(name, name), self._type(reader, name)
            )
        if reader.recording:
            where = Definition(name, reader.span(self.names[name]), self._globals[name])
            reader.uses.append(Use(reader.span(reader.at), where.value, where))
        return self._globals[name]

    def _type(self, reader: "Reader", name: str) -> Type:
        if name in self.signatures and not self.signatures[name].is_whole:
            raise Abandoned
        if name in self.functions:
            return self.functions[name].ty
        if name in self.signatures:
            return self.signatures[name].ty()
        if reader.failures:  # its signature had an error
            raise Abandoned
        return ANY

    def declare(self, reader: "Reader", name: tree.Name) -> None:
        if first := self.names.get(name.id):
            note = ("the first is here", reader.span(first))
            raise ParseError(
                f"the module has two functions '{name.id}'", reader.span(name), (note,)
            )
        self.names[name.id] = name

    def add(self, reader: "Reader", name: tree.Name, function: BaseFunc) -> None:
        self.functions[name.id] = function
        self._globals.pop(name.id, None)  # its result's type may be finer than it declared
        if reader.recording:
            reader.definitions.append(Definition(name.id, reader.span(name), function))


def _no_file(module: str, statement: tree.Import) -> None:
    return None


class Reader:
    """With `errors`, reading goes on after an error. With `record`, each name's place is kept."""

    def __init__(
        self,
        source: Source,
        lookup: Callable[[str], object],
        errors: list[ParseError] | None = None,
        record: bool = False,
    ) -> None:
        self.source = source
        self.errors = errors
        self.failures = 0
        self.earlier_failures = 0  # those before the current function
        self.incomplete: set[Node] = set()
        self.known: Mapping[str, BaseFunc] = {}
        self.given: Mapping[str, object] = {}  # values that take the place of the text's own
        # The names of the script that an import means, or None for a Python module.
        self.import_file: Callable[[str, tree.Import], Mapping[str, object] | None] = _no_file
        self.notes: list[Diagnostic] = []
        self.fragments: list[Node] = []  # pieces of statements that could not be read whole
        self.lookup = lookup  # the value at a path such as `T.exp`
        self.renamed_keywords: Mapping[str, str] = {}
        self.scope = Scope()
        self.frame = Frame({})
        self.module: Module | None = None
        self.function: tree.FunctionDef | None = None
        self.function_level: int | None = None
        self.at: tree.Tree = tree.Blank()
        self.in_string = False
        self.steps = MAX_STEPS
        self.call_depth = 0
        self._shared: dict[object, Any] = {}
        self.recording = record
        self.definitions: list[Definition] = []
        self.uses: list[Use] = []
        # A shortcut for looking names up. It stays empty when recording, so that no use is missed.
        self.quick: dict[str, object] = {} if record else self.scope.values

    def span(self, part: tree.Tree) -> Span:
        return _new_span(Span, (self.source, part.start, part.end))

    def error(self, part: tree.Tree, message: str) -> ParseError:
        return ParseError(message, self.span(part))

    def needs_python(self, action: str) -> NeedsRuntime:
        """The error for something at the current place that takes more than the reader can run."""
        return NeedsRuntime(f"only running Python can {action}", self.span(self.at))

    def note(self, part: tree.Tree, code: str, message: str) -> None:
        """A warning for `check` about something that the nodes will not show."""
        self.notes.append(Diagnostic("warning", message, self.span(part), code=code))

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
            # Its frames would keep the syntax tree alive, in a cycle through this reader.
            problem.__traceback__ = problem.__context__ = None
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

    def shared(self, function: Callable[[*Arguments], R], *args: *Arguments) -> R:
        """The result of a call, which equal calls share within this reading."""
        key = function, args
        if (found := self._shared.get(key)) is None:
            found = self._shared[key] = function(*args)
        return found

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise Refusal(f"this computes too much while it is read (over {MAX_STEPS:,} steps)")

    def weigh(self, value: object, times: int = 1) -> None:
        """Count a value's steps as if it were written out, since sharing can hide a huge one."""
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


class Unit(NamedTuple):
    name: str
    node: IRModule | BaseFunc
