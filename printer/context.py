"""The state of one print: the open blocks, and what each variable is called."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, TypeVar

from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import IntImm, Variable
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.registry import DialectInfo, Table
from irdsl.ir.stack import LEVELS_PER_STACK, descend
from irdsl.syntax import tree

from .names import Names

R = TypeVar("R")


def by_fields(p: Printer, node: Node) -> tree.Expr:
    """Any node can be written as its key and its fields."""

    def spelled() -> tree.Expr:
        return p.call("I.node", node.type_key, **{n: getattr(node, n) for n in node.positional})

    if isinstance(node, Variable):
        return p.use_undefined(node, lambda name: tree.Assign([name], spelled()))
    return spelled()


Expressions = Table[Callable[..., tree.Expr]]

# Each rule takes the printer and a node. A statement's rule emits, and a function's takes its name.
EXPRESSIONS: Expressions = Table("print", by_fields)
STATEMENTS: Table[Callable[..., None]] = Table(
    "print", lambda p, node: p.emit(tree.ExprStmt(p.expr(node)))
)
FUNCTIONS: Table[Callable[..., tree.Stmt]] = Table(
    "print", lambda p, function, name: tree.Assign([tree.Name(name)], p.expr(function))
)


class MetadataTable(Protocol):
    """Holds the values that have no spelling, such as large constants."""

    def reference(self, value: Node | str | bytes) -> tree.Expr: ...

    def around(self, statements: list[tree.Stmt]) -> list[tree.Stmt]: ...


class Instances(dict[type, object]):
    """One instance of each class, made on first use. Dialects keep their own state in these."""

    if TYPE_CHECKING:

        def __getitem__(self, cls: type[R]) -> R: ...

    def __missing__(self, cls: type) -> object:
        return self.setdefault(cls, cls())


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
    def __init__(self, new_metadata: Callable[[], MetadataTable]) -> None:
        self.new_metadata = new_metadata
        self.style = Instances()  # what a dialect keeps for the whole print, such as options
        self.state = Instances()  # what a dialect keeps while it prints one function
        self.statements, self.functions = STATEMENTS, FUNCTIONS
        self.table = EXPRESSIONS
        self.module: IRModule | None = None
        self.function_names: dict[str, str] = {}
        self.type_variables: dict[str, None] = {}
        self.paths = Paths()  # `paths["T.exp"]` is that name, and the header lists their prefixes
        self.names = Names()
        self.levels = [Level()]
        self.depth = 0  # of the statements and expressions being printed
        self.docs: dict[Node, tree.Expr] = {}  # the variables in scope
        self.undefined: dict[Variable, Undefined] = {}
        self.ended: set[Variable] = set()
        self.escaping: set[Variable] = set()  # used outside the block that would define them
        self._declaring: list[Undefined] = []

    @cached_property
    def metadata(self) -> MetadataTable:
        return self.new_metadata()

    def with_metadata(self, statements: list[tree.Stmt]) -> list[tree.Stmt]:
        return self.metadata.around(statements) if "metadata" in vars(self) else statements

    @contextmanager
    def function(self, table: Expressions = EXPRESSIONS) -> Iterator[None]:
        """Print a function with fresh state, and with a dialect's own rules for expressions."""
        outer = self.table, self.state
        self.table, self.state = table, Instances()
        yield
        self.table, self.state = outer

    def nested(self, rule: Callable[..., R], *parts: object) -> R:
        """Apply a rule one level further in. Rules that recurse do so through here."""
        self.depth += 1
        result = descend(self.depth, rule, self, *parts)
        self.depth -= 1
        return result

    def expr(self, node: Node) -> tree.Expr:
        if doc := self.docs.get(node):
            return doc
        if self.depth >= LEVELS_PER_STACK - 1:
            return self.nested(self.table[type(node)], node)
        self.depth += 1  # as `nested` does, without the cost of two calls
        doc = self.table[type(node)](self, node)
        self.depth -= 1
        return doc

    def exprs(self, nodes: Sequence[Node]) -> list[tree.Expr]:
        docs = self.docs
        return [docs.get(node) or self.expr(node) for node in nodes]

    def value(self, value: object) -> tree.Expr:
        """A node, a tree, or anything that an attribute can hold."""
        if type(value) is str or type(value) is int:
            return tree.Constant(value)
        if isinstance(value, tree.Expr):
            return value
        if isinstance(value, Node):
            return self.expr(value)
        if isinstance(value, (tuple, list)):
            return tree.List([self.value(item) for item in value])
        if isinstance(value, dict):
            show = self._attribute if isinstance(value, Attrs) else self.value
            return tree.Dict([(self.value(k), show(v)) for k, v in Attrs(value).ordered()])
        if isinstance(value, bytes):
            return self.metadata.reference(value)
        if isinstance(value, float) and value - value != 0:
            return self.call("float", str(value))
        assert value is None or isinstance(value, (int, float, str))
        return tree.Constant(value)

    def _attribute(self, value: object) -> tree.Expr:
        """Among attributes, a bare number reads back as Python's own and not as a node."""
        if isinstance(value, tuple):
            return tree.List([self._attribute(item) for item in value])
        if type(value) is IntImm and value.dtype == "int32":
            return self.call("T.int32", value.value)
        return self.value(value)

    def call(self, path: str, /, *args: object, **options: object) -> tree.Call:
        """`path(*args, **options)`, with each argument printed by `value`."""
        call = tree.Call(self.paths[path], [], [])
        for arg in args:
            call.args.append(self.value(arg))
        for name, item in options.items():
            call.keywords.append(tree.Keyword(name, self.value(item)))
        return call

    def header(self, dialect: DialectInfo) -> list[str]:
        """The import lines of a dialect whose prefix the print uses."""
        return dialect.header

    def statement(self, node: Node) -> None:
        self.nested(self.statements[type(node)], node)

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

    def function_of(
        self, variables: Sequence[Variable], body: Callable[[], tree.Expr]
    ) -> tree.Lambda:
        """A lambda. It is no block, so what is undefined in it is declared outside."""
        names = [self.names.take(variable.name or "v") for variable in variables]
        outer = [(var, self.docs[var]) for var in variables if var in self.docs]
        self.docs.update(zip(variables, map(tree.Name, names), strict=True))
        made = tree.Lambda([tree.Parameter(name, None, None) for name in names], body())
        for variable, name in zip(variables, names, strict=True):
            self.docs.pop(variable, None)
            self.names.release(name)
        self.docs.update(outer)
        return made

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

        That a variable escapes, or has the name of a dialect's prefix, is known only afterwards.
        The print is then made again.
        """
        while True:
            escaping, self.undefined, self.ended = len(self.escaping), {}, set()
            outer = len(self.levels[-1].statements)
            result = build()
            self._declare()
            if len(self.escaping) == escaping and not self._reserve_prefixes():
                self.escaping = set()
                return result
            del self.levels[-1].statements[outer:]

    def _reserve_prefixes(self) -> bool:
        prefixes = {path.partition(".")[0] for path in self.paths if "." in path}
        if free := prefixes - self.names.taken.keys():
            free &= {variable.name for variable in self.ended}
        return bool([self.names.take(prefix) for prefix in free])

    def _declare(self) -> None:
        waiting: dict[Level, dict[int, list[tree.Stmt]]] = {}
        for found in self.undefined.values():
            level, position = found.places[-1]
            waiting.setdefault(level, {}).setdefault(position, []).append(found.declaration)
            self.names.release(found.name.id)
        for level, declarations in waiting.items():
            for position in sorted(declarations, reverse=True):
                level.statements[position:position] = declarations[position]


def one_or_tuple(items: Sequence[tree.Expr]) -> tree.Expr:
    return items[0] if len(items) == 1 else tree.Tuple([*items])
