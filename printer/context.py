"""The state of one print: the open blocks, and what each variable is called."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from irdsl.dialects.tir.state import Notes
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import Variable
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.syntax import tree
from irdsl.versions import NEWEST, Version

from .names import Names

if TYPE_CHECKING:
    from irdsl.dialects.relax.nodes import Call
    from irdsl.dialects.relax.operators.operator import Spelling
    from irdsl.dialects.tir.nodes.stmt import AttrStmt
    from irdsl.versions.metadata.save import Metadata

H = TypeVar("H", bound=Callable[..., Any])
R = TypeVar("R")


class Table(dict[type, Callable[..., Any]]):
    """What prints each class. A dialect's table may have a parent for those that it shares."""

    def __init__(self, parent: Table | None = None) -> None:
        self.parent = parent

    def register(self, *classes: type) -> Callable[[H], H]:
        def add(handler: H) -> H:
            self.update(dict.fromkeys(classes, handler))
            return handler

        return add

    def __missing__(self, cls: type) -> Callable[..., Any]:
        if self.parent is not None:
            return self.parent[cls]
        from irdsl.dialects.tir import print as tir  # noqa: F401

        if cls not in self:
            from irdsl.dialects.relax import print as relax  # noqa: F401
        return self[cls if cls in self else Node]


EXPRESSIONS = Table()  # (printer, node) -> tree.Expr
STATEMENTS = Table()  # (printer, node), which emits
FUNCTIONS = Table()  # (printer, function, name) -> tree.Stmt


class Level:
    """A block being printed."""

    __slots__ = ("names", "statements", "variables")

    def __init__(self) -> None:
        self.statements: list[tree.Stmt] = []
        self.variables: list[Variable] = []
        self.names: list[str] = []


class Undefined:
    """A variable with no definition in sight. It is declared in the innermost block of its uses."""

    def __init__(self, name: tree.Name, levels: list[Level]) -> None:
        self.name = name
        self.places = [(level, len(level.statements)) for level in levels]
        self.declaration: tree.Stmt = tree.Blank()
        self.needs: list[Undefined] = []

    def used_in(self, levels: list[Level]) -> None:
        while (
            len(self.places) > len(levels) or self.places[-1][0] is not levels[len(self.places) - 1]
        ):
            self.places.pop()
        for other in self.needs:
            other.used_in(levels)


class Paths(dict[str, tree.Name]):
    def __missing__(self, path: str) -> tree.Name:
        name = self[path] = tree.Name(path)
        return name


class Printer:
    def __init__(self, version: Version = NEWEST) -> None:
        self.version = version
        self.statements, self.functions = STATEMENTS, FUNCTIONS
        self.table = EXPRESSIONS
        self.module: IRModule | None = None
        self.function_names: dict[str, str] = {}
        self.type_variables: dict[str, None] = {}
        self.paths = Paths()  # `paths["T.exp"]` is that name, and the header lists their prefixes
        self.names = Names()
        self.levels = [Level()]
        self.docs: dict[Node, tree.Expr] = {}  # the variables in scope
        self.notes = Notes()
        self.undefined: dict[Variable, Undefined] = {}
        self.ended: set[Variable] = set()
        self.escaping: set[Variable] = set()  # used outside the block that would define them
        self._declaring: list[Undefined] = []
        self._metadata: Metadata | None = None

    @property
    def metadata(self) -> Metadata:
        from irdsl.versions.metadata.save import Metadata

        self._metadata = self._metadata or Metadata(self.version.name)
        return self._metadata

    def with_metadata(self, statements: list[tree.Stmt]) -> list[tree.Stmt]:
        return self._metadata.around(statements) if self._metadata else statements

    def expr(self, node: Node) -> tree.Expr:
        return self.docs.get(node) or self.table[type(node)](self, node)

    def exprs(self, nodes: tuple[Node, ...]) -> list[tree.Expr]:
        docs, table = self.docs, self.table
        return [docs.get(node) or table[type(node)](self, node) for node in nodes]

    def value(self, value: Any) -> tree.Expr:
        """A node, a tree, or anything that an attribute can hold."""
        if isinstance(value, tree.Expr):
            return value
        if isinstance(value, Node):
            return self.expr(value)
        if isinstance(value, tuple | list):
            return tree.List([self.value(item) for item in value])
        if isinstance(value, dict):
            return tree.Dict([(self.value(k), self.value(v)) for k, v in Attrs(value).ordered()])
        if isinstance(value, bytes):
            return self.call("I.bytes", value.hex())
        if isinstance(value, float) and value - value != 0:
            return self.call("float", str(value))
        return tree.Constant(value)

    def call(self, path: str, /, *args: Any, **options: Any) -> tree.Call:
        """`path(*args, **options)`, with each argument printed by `value`."""
        values = [self.value(arg) for arg in args]
        keywords = [tree.Keyword(name, self.value(item)) for name, item in options.items()]
        return tree.Call(self.paths[path], values, keywords)

    def respelled(self, call: Node, spelling: Spelling) -> Spelling:
        """How the version writes the call of a Relax operator."""
        return spelling

    def as_read(self, call: Call) -> Call:
        """A call without the wrappers that only the version's print has."""
        return call

    def attribute_call(self, stmt: AttrStmt) -> tree.Expr | None:
        """The call that opens an attribute, if the version has its own."""
        return None

    def finished(self, text: str) -> str:
        return text

    def emit(self, statement: tree.Stmt) -> None:
        self.levels[-1].statements.append(statement)

    def open(self) -> None:
        self.levels.append(Level())

    def close(self) -> list[tree.Stmt]:
        """End a block and its variables, and return its statements."""
        level = self.levels.pop()
        for variable in level.variables:
            self.docs.pop(variable, None)
        self.ended.update(level.variables)
        for name in level.names:
            self.names.release(name)
        return level.statements

    def define(self, variable: Variable, hint: str = "v") -> tree.Name:
        """Name a variable until the current block ends. `hint` is for one with no name."""
        name = tree.Name(self.names.take(variable.name or hint))
        self.levels[-1].names.append(name.id)
        self.alias(variable, name)
        return name

    def alias(self, variable: Variable, doc: tree.Expr) -> None:
        """Print a variable as an expression until the current block ends."""
        self.docs[variable] = doc
        self.levels[-1].variables.append(variable)

    def is_known(self, variable: Variable) -> bool:
        return variable in self.docs or variable in self.undefined

    def can_define(self, variable: Variable) -> bool:
        """Whether a statement can be a variable's definition, as no use lies outside its block."""
        if variable in self.ended or variable in self.undefined:
            self.escaping.add(variable)
        return variable not in self.escaping and variable not in self.docs

    def use_undefined(
        self, variable: Variable, declare: Callable[[tree.Name], tree.Stmt]
    ) -> tree.Name:
        """The name of a variable that nothing in sight defines. `declare` makes its statement."""
        found = self.undefined.get(variable)
        if found:
            found.used_in(self.levels)
        else:
            if variable in self.ended:
                self.escaping.add(variable)
            found = Undefined(tree.Name(self.names.take(variable.name or "v")), self.levels)
            self._declaring.append(found)
            found.declaration = declare(found.name)
            self.undefined[variable] = self._declaring.pop()
        if self._declaring:
            self._declaring[-1].needs.append(found)
        return found.name

    def whole(self, build: Callable[[], R]) -> R:
        """Print a function or a fragment, and put in the declarations that it turned out to need.

        That a variable escapes is known only afterwards. The print is then made again.
        """
        while True:
            escaping, self.undefined, self.ended = len(self.escaping), {}, set()
            outer = len(self.levels[-1].statements)
            result = build()
            self._declare()
            if len(self.escaping) == escaping:
                self.escaping = set()
                return result
            del self.levels[-1].statements[outer:]

    def _declare(self) -> None:
        waiting: dict[Level, dict[int, list[tree.Stmt]]] = {}
        for found in self.undefined.values():
            level, position = found.places[-1]
            waiting.setdefault(level, {}).setdefault(position, []).append(found.declaration)
            self.names.release(found.name.id)
        for level, declarations in waiting.items():
            for position in sorted(declarations, reverse=True):
                level.statements[position:position] = declarations[position]
