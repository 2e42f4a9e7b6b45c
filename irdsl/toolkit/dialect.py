"""The one object through which a dialect extends irdsl."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Protocol, TypeVar

from irdsl.ir.errors import Severity
from irdsl.ir.expr import BaseFunc, Statement, Variable
from irdsl.ir.node import Node
from irdsl.ir.operators import OPERATORS, Build
from irdsl.ir.registry import dialects
from irdsl.printer import EXPRESSIONS, FUNCTIONS, STATEMENTS, Printer
from irdsl.reader import file  # noqa: F401 (it defines the names under `I.`)
from irdsl.reader.bodies import PLAIN_STATEMENTS
from irdsl.reader.context import Handler, Reader
from irdsl.reader.library import IR, Library
from irdsl.reader.values import ATTRIBUTES, Contextual
from irdsl.syntax import tree

from .evidence import Evidence

if TYPE_CHECKING:
    from irdsl.interpreter.arrays import Array

    from .calls import CallSyntax

N = TypeVar("N", bound=type[Node])
F = TypeVar("F", bound=Callable[..., object])
L = TypeVar("L", bound=Callable[..., str | None])


class Frame(Protocol):
    """What a rule of `Dialect.runs` is given inside a PrimFunc.

    Many iterations and threads run at once, so a value is a NumPy array with an element for each.
    A rule with an effect of its own calls `serialize` first, which makes the loops run in order.
    """

    def evaluate(self, expr: Node) -> Array: ...
    def execute(self, statement: Node) -> None: ...
    def bind(self, variable: Variable, value: object) -> None: ...
    def serialize(self) -> None: ...


class Dialect(Library):
    """A set of nodes and names under a prefix, with their syntax, lints and meanings.

    `imports` are the Python paths that lead to the prefix. The first is printed above each unit,
    unless `header` gives other lines. `aliases` map further paths to paths under the prefix.

    A large dialect names its `package`, whose modules `nodes`, `read`, `print`, `check`, `run`,
    `build` and `match` are then imported on first need. It lists the `decorators` of its functions
    beforehand. `evidence` lists the spellings that tell which TVM version wrote a unit.
    """

    def __init__(
        self,
        name: str,
        *,
        prefix: str,
        imports: Iterable[str] = (),
        aliases: Mapping[str, str] | None = None,
        header: Iterable[str] | None = None,
        decorators: Iterable[str] = (),
        package: str | None = None,
        evidence: Iterable[Evidence] = (),
    ) -> None:
        for other in dialects():  # which also puts the built-in ones first
            if other.name == name and (other is IR or other.is_built_in):
                raise ValueError(f"'{name}' is the name of a built-in dialect")
        super().__init__(
            name,
            prefix=prefix,
            imports=imports,
            aliases=aliases,
            header=header,
            decorators=decorators,
            package=package,
        )
        self.evidence = list(evidence)
        self.statements = dict(PLAIN_STATEMENTS)  # of the functions that `syntax` declares

    def syntax(self, word: str, form: str = "with") -> Callable[[N], N]:
        """Read and print a node class in the way that follows from its fields.

        `word` is a name under the prefix, an operator such as "+", or in the dialect's own
        functions one of "=", "return", "if" and "while". A statement with a body opens a `with`,
        or with `form="for"` a `for`.
        """
        from .calls import CallSyntax
        from .keywords import KEYWORDS, OPERATOR_SIGNS, OperatorSyntax

        if form not in ("with", "for"):
            raise ValueError(f'a form is "with" or "for", not {form!r}')

        def declare(cls: N) -> N:
            if not vars(cls).get("type_key"):
                raise TypeError(f"write @syntax above @irdsl.node('its.key') of {cls.__name__}")
            if word in KEYWORDS:
                keyword = KEYWORDS[word](cls)
                self.statement(keyword.part)(keyword.read)
                self.prints(cls)(keyword.print)
            elif word in OPERATOR_SIGNS:
                operator = OperatorSyntax(cls, word)
                self.operators(operator.operand, {word: cls})
                self.prints(cls)(operator.print)
            else:
                self._call_syntax(CallSyntax(cls, f"{self.prefix}.{word}", form), word)
            return cls

        return declare

    def _call_syntax(self, syntax: CallSyntax, word: str) -> None:
        if issubclass(syntax.cls, BaseFunc):
            self.decorators.add(word)
            self.define({word: syntax.decorator(self.statements)})
            self.prints(syntax.cls)(syntax.print_function)
        else:
            self.define({word: Contextual(syntax)})
            is_statement = issubclass(syntax.cls, Statement)
            self.prints(syntax.cls)(syntax.print_statement if is_statement else syntax.print)

    def statement(self, *parts: type[tree.Stmt]) -> Callable[[Handler], Handler]:
        """Register how the dialect's own functions read a kind of Python statement."""

        def add(handler: Handler) -> Handler:
            self.statements.update(dict.fromkeys(parts, handler))
            return handler

        return add

    def prints(self, *classes: type[Node]) -> Callable[[F], F]:
        """Register a function of the printer and a node, which gives the node's syntax tree.

        That of a statement emits its lines instead. That of a function also takes its name.
        """

        def add(rule: F) -> F:
            for cls in classes:
                other = STATEMENTS if issubclass(cls, Statement) else EXPRESSIONS
                (FUNCTIONS if issubclass(cls, BaseFunc) else other).register(cls)(rule)
            return rule

        return add

    def runs(self, *classes: type[Node]) -> Callable[[F], F]:
        """Register what nodes do under `irdsl.run`.

        The rule of a statement or an expression takes the frame of the running function and the
        node. That of a function takes the machine, the function and its arguments.
        """

        def add(rule: F) -> F:
            from irdsl.interpreter import FUNCTIONS as CALLS
            from irdsl.interpreter import NODES

            for cls in classes:
                table = CALLS if issubclass(cls, BaseFunc) else NODES
                table.register(cls)(rule)
            return rule

        return add

    def operators(self, cls: type[Node], builders: Mapping[str, Build]) -> None:
        """Register what Python's operators, such as "+" and "-x", build from a class of nodes."""
        for sign, build in builders.items():
            if cls in OPERATORS[sign].rules:
                raise ValueError(f"'{sign}' has a meaning for {cls.__name__} already")
            OPERATORS[sign].add({cls: build})

    def member(self, cls: type[Node], name: str) -> Callable[[F], F]:
        """Register a function of a node, which gives what `node.name` means in a text."""

        def add(getter: F) -> F:
            ATTRIBUTES[cls, name] = getter
            return getter

        return add

    def overload(self, name: str) -> Callable[[F], F]:
        """Register a function for those calls of an earlier dialect's name that do not fit it.

        It gives None for arguments that it does not take either.
        """

        def add(function: F) -> F:
            self.overloads[name] = function
            return function

        return add

    def waiver(self, *codes: str) -> Callable[[F], F]:
        """Register a function that says whether a finding does not apply to this dialect's IR.

        It takes the variable, or the operator's path, and the checker. The codes that can be
        waived are "undefined-variable", "out-of-scope" and "unknown-operator".
        """
        from irdsl.verify.checker import WAIVERS

        def add(test: F) -> F:
            WAIVERS.update({(self.name, code): test for code in codes})
            return test

        return add

    def lint(
        self, code: str, *classes: type[Node], severity: Severity = "warning"
    ) -> Callable[[L], L]:
        """Register a function of a node and the checker, which gives a message or None.

        Its docstring says what the code means.
        """
        from irdsl.verify.checker import LINTS, Lint, lints_for

        if not classes or severity not in ("error", "warning"):
            raise ValueError('a lint takes node classes, and a severity of "error" or "warning"')

        def add(test: L) -> L:
            if test.__doc__ or code not in IR.codes:
                self.codes[code] = (test.__doc__ or "").partition("\n")[0]
            LINTS[self.name, f"{code} {test.__qualname__}"] = Lint(code, classes, severity, test)
            lints_for.cache_clear()
            return test

        return add


@IR.contextual("node")
def _read_undeclared(reader: Reader, type_key: str, /, *args: object, **fields: object) -> object:
    """Any node by its key and its fields. A statement with a body may open a `with` instead."""
    from irdsl.ir.serialize import node_class

    from .calls import undeclared_syntax

    cls = node_class(type_key)
    syntax = undeclared_syntax(cls)
    if syntax and syntax.bodies[0].name not in fields:
        return syntax(reader, *args, **fields)
    build: Callable[..., Node] = cls
    return build(*args, **fields)


@STATEMENTS.register(Statement)
def _print_undeclared(p: Printer, node: Node) -> None:
    from .calls import undeclared_syntax

    if syntax := undeclared_syntax(type(node)):
        return syntax.print_statement(p, node, tree.Constant(node.type_key))
    p.emit(tree.ExprStmt(p.expr(node)))
