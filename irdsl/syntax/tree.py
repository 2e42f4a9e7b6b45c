"""The syntax tree, which the parser and the printer both build.

`start` and `end` are offsets into the source; the printer leaves them at 0. The constructors are
written out because generating them, as dataclasses do, would slow every start-up.
"""

from __future__ import annotations

from types import EllipsisType
from typing import ClassVar


class InvalidSyntax(Exception):
    """An error between two offsets. The parser, which knows the source, makes it a ParseError."""

    def __init__(self, message: str, start: int, end: int) -> None:
        self.message, self.start, self.end = message, start, end


class Tree:
    __slots__ = ("end", "start")
    fields: ClassVar[tuple[str, ...]] = ()
    start: int
    end: int

    def __init_subclass__(cls) -> None:
        cls.fields = vars(cls).get("fields", cls.__slots__)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(repr(getattr(self, f)) for f in self.fields)})"


class Expr(Tree):
    __slots__ = ()


class Stmt(Tree):
    __slots__ = ()


class Name(Expr):
    """A name, or a dotted path written without spaces, such as `T.axis.spatial`."""

    __slots__ = ("id",)

    def __init__(self, id: str, start: int = 0, end: int = 0) -> None:
        self.id, self.start, self.end = id, start, end


class Constant(Expr):
    """A number, a string, `True`, `False`, `None` or `...`."""

    __slots__ = ("value",)

    def __init__(
        self, value: int | float | str | EllipsisType | None, start: int = 0, end: int = 0
    ) -> None:
        self.value, self.start, self.end = value, start, end


class Field(Expr):
    """One `{value!conversion:spec}` of an f-string."""

    __slots__ = ("value", "conversion", "spec")

    def __init__(
        self, value: Expr, conversion: str, spec: FString | None, start: int = 0, end: int = 0
    ) -> None:
        self.value, self.conversion, self.spec = value, conversion, spec
        self.start, self.end = start, end


class FString(Expr):
    __slots__ = ("parts",)

    def __init__(self, parts: list[str | Field], start: int = 0, end: int = 0) -> None:
        self.parts, self.start, self.end = parts, start, end


class Attribute(Expr):
    """An attribute of something that is not a plain name."""

    __slots__ = ("value", "name")

    def __init__(self, value: Expr, name: str, start: int = 0, end: int = 0) -> None:
        self.value, self.name = value, name
        self.start, self.end = start, end


class Starred(Expr):
    __slots__ = ("value",)

    def __init__(self, value: Expr, start: int = 0, end: int = 0) -> None:
        self.value, self.start, self.end = value, start, end


class Keyword(Tree):
    """`name=value` in a call, or `**value` when there is no name."""

    __slots__ = ("name", "value")

    def __init__(self, name: str | None, value: Expr, start: int = 0, end: int = 0) -> None:
        self.name, self.value = name, value
        self.start, self.end = start, end


class Call(Expr):
    __slots__ = ("func", "args", "keywords")

    def __init__(
        self, func: Expr, args: list[Expr], keywords: list[Keyword], start: int = 0, end: int = 0
    ) -> None:
        self.func, self.args, self.keywords = func, args, keywords
        self.start, self.end = start, end


class Slice(Expr):
    __slots__ = ("lower", "upper", "step")

    def __init__(
        self,
        lower: Expr | None,
        upper: Expr | None,
        step: Expr | None,
        start: int = 0,
        end: int = 0,
    ) -> None:
        self.lower, self.upper, self.step = lower, upper, step
        self.start, self.end = start, end


class Subscript(Expr):
    """`value[index]`. Several indices are a Tuple."""

    __slots__ = ("value", "index")

    def __init__(self, value: Expr, index: Expr, start: int = 0, end: int = 0) -> None:
        self.value, self.index = value, index
        self.start, self.end = start, end


class Tuple(Expr):
    __slots__ = ("items",)

    def __init__(self, items: list[Expr], start: int = 0, end: int = 0) -> None:
        self.items, self.start, self.end = items, start, end


class List(Expr):
    __slots__ = ("items",)

    def __init__(self, items: list[Expr], start: int = 0, end: int = 0) -> None:
        self.items, self.start, self.end = items, start, end


class Set(Expr):
    __slots__ = ("items",)

    def __init__(self, items: list[Expr], start: int = 0, end: int = 0) -> None:
        self.items, self.start, self.end = items, start, end


class Dict(Expr):
    """An item with no key is `**value`."""

    __slots__ = ("items",)

    def __init__(self, items: list[tuple[Expr | None, Expr]], start: int = 0, end: int = 0) -> None:
        self.items, self.start, self.end = items, start, end


class Unary(Expr):
    """`-`, `+`, `~` or `not`."""

    __slots__ = ("op", "operand")

    def __init__(self, op: str, operand: Expr, start: int = 0, end: int = 0) -> None:
        self.op, self.operand = op, operand
        self.start, self.end = start, end


class Binary(Expr):
    """Arithmetic, bit operations, `and` and `or`."""

    __slots__ = ("op", "left", "right")

    def __init__(self, op: str, left: Expr, right: Expr, start: int = 0, end: int = 0) -> None:
        self.op, self.left, self.right = op, left, right
        self.start, self.end = start, end


class Compare(Expr):
    """`a < b <= c`: there is one operand more than there are operators."""

    __slots__ = ("ops", "operands")

    def __init__(self, ops: list[str], operands: list[Expr], start: int = 0, end: int = 0) -> None:
        self.ops, self.operands = ops, operands
        self.start, self.end = start, end


class Conditional(Expr):
    __slots__ = ("body", "test", "orelse")

    def __init__(self, body: Expr, test: Expr, orelse: Expr, start: int = 0, end: int = 0) -> None:
        self.body, self.test, self.orelse = body, test, orelse
        self.start, self.end = start, end


class Parameter(Tree):
    """The name of `*args` or `**options` keeps its stars, and `*` or `/` is a name too."""

    __slots__ = ("name", "annotation", "default")

    def __init__(
        self, name: str, annotation: Expr | None, default: Expr | None, start: int = 0, end: int = 0
    ) -> None:
        self.name, self.annotation, self.default = name, annotation, default
        self.start, self.end = start, end


class Lambda(Expr):
    __slots__ = ("parameters", "body")

    def __init__(
        self, parameters: list[Parameter], body: Expr, start: int = 0, end: int = 0
    ) -> None:
        self.parameters, self.body = parameters, body
        self.start, self.end = start, end


class Clause(Tree):
    """`for target in source if condition` in a comprehension."""

    __slots__ = ("target", "source", "conditions")

    def __init__(
        self, target: Expr, source: Expr, conditions: list[Expr], start: int = 0, end: int = 0
    ) -> None:
        self.target, self.source, self.conditions = target, source, conditions
        self.start, self.end = start, end


class Comprehension(Expr):
    """`brackets` is `[]`, `()` or `{}`. Only a dict comprehension has a key."""

    __slots__ = ("brackets", "key", "element", "clauses")

    def __init__(
        self,
        brackets: str,
        key: Expr | None,
        element: Expr,
        clauses: list[Clause],
        start: int = 0,
        end: int = 0,
    ) -> None:
        self.brackets, self.key, self.element = brackets, key, element
        self.clauses = clauses
        self.start, self.end = start, end


class ExprStmt(Stmt):
    __slots__ = ("value",)

    def __init__(self, value: Expr, start: int = 0, end: int = 0) -> None:
        self.value, self.start, self.end = value, start, end


class Assign(Stmt):
    """`a = b = value`."""

    __slots__ = ("targets", "value")

    def __init__(self, targets: list[Expr], value: Expr, start: int = 0, end: int = 0) -> None:
        self.targets, self.value = targets, value
        self.start, self.end = start, end


class AnnAssign(Stmt):
    __slots__ = ("target", "annotation", "value")

    def __init__(
        self, target: Expr, annotation: Expr, value: Expr | None, start: int = 0, end: int = 0
    ) -> None:
        self.target, self.annotation, self.value = target, annotation, value
        self.start, self.end = start, end


class AugAssign(Stmt):
    """`target += value`, with `op` as `+`."""

    __slots__ = ("target", "op", "value")

    def __init__(self, target: Expr, op: str, value: Expr, start: int = 0, end: int = 0) -> None:
        self.target, self.op, self.value = target, op, value
        self.start, self.end = start, end


class Return(Stmt):
    __slots__ = ("value",)

    def __init__(self, value: Expr | None, start: int = 0, end: int = 0) -> None:
        self.value, self.start, self.end = value, start, end


class Assert(Stmt):
    __slots__ = ("test", "message")

    def __init__(self, test: Expr, message: Expr | None, start: int = 0, end: int = 0) -> None:
        self.test, self.message = test, message
        self.start, self.end = start, end


class Word(Stmt):
    """`pass`, `break` or `continue`."""

    __slots__ = ("word",)

    def __init__(self, word: str, start: int = 0, end: int = 0) -> None:
        self.word, self.start, self.end = word, start, end


class Nonlocal(Stmt):
    """`nonlocal` or `global`, as `word` says."""

    __slots__ = ("word", "names")

    def __init__(self, word: str, names: list[str], start: int = 0, end: int = 0) -> None:
        self.word, self.names = word, names
        self.start, self.end = start, end


class Import(Stmt):
    """`from module import a as b`, or with no module `import a as b`."""

    __slots__ = ("module", "names")

    def __init__(
        self, module: str | None, names: list[tuple[str, str | None]], start: int = 0, end: int = 0
    ) -> None:
        self.module, self.names = module, names
        self.start, self.end = start, end


class If(Stmt):
    """An `elif` is an If that stands alone in `orelse`."""

    __slots__ = ("test", "body", "orelse")

    def __init__(
        self, test: Expr, body: list[Stmt], orelse: list[Stmt], start: int = 0, end: int = 0
    ) -> None:
        self.test, self.body, self.orelse = test, body, orelse
        self.start, self.end = start, end


class For(Stmt):
    __slots__ = ("target", "source", "body")

    def __init__(
        self, target: Expr, source: Expr, body: list[Stmt], start: int = 0, end: int = 0
    ) -> None:
        self.target, self.source, self.body = target, source, body
        self.start, self.end = start, end


class While(Stmt):
    __slots__ = ("test", "body")

    def __init__(self, test: Expr, body: list[Stmt], start: int = 0, end: int = 0) -> None:
        self.test, self.body = test, body
        self.start, self.end = start, end


class With(Stmt):
    """Each item is an expression and the target of its `as`."""

    __slots__ = ("items", "body")

    def __init__(
        self, items: list[tuple[Expr, Expr | None]], body: list[Stmt], start: int = 0, end: int = 0
    ) -> None:
        self.items, self.body = items, body
        self.start, self.end = start, end


class FunctionDef(Stmt):
    """It starts at `def`, after its decorators. The name is empty in `def (...):`."""

    __slots__ = ("decorators", "name", "type_parameters", "parameters", "returns", "body")

    def __init__(
        self,
        decorators: list[Expr],
        name: Name,
        type_parameters: list[Parameter],
        parameters: list[Parameter],
        returns: Expr | None,
        body: list[Stmt],
        start: int = 0,
        end: int = 0,
    ) -> None:
        self.decorators, self.name, self.type_parameters = decorators, name, type_parameters
        self.parameters, self.returns, self.body = parameters, returns, body
        self.start, self.end = start, end


class ClassDef(Stmt):
    """It starts at `class`, after its decorators."""

    __slots__ = ("decorators", "name", "bases", "body")

    def __init__(
        self,
        decorators: list[Expr],
        name: Name,
        bases: list[Expr],
        body: list[Stmt],
        start: int = 0,
        end: int = 0,
    ) -> None:
        self.decorators, self.name, self.bases = decorators, name, bases
        self.body = body
        self.start, self.end = start, end


class Skipped(Stmt):
    """A line with a syntax error, the names that it would have bound, and the block under it."""

    __slots__ = ("names", "body")

    def __init__(self, names: list[str], body: list[Stmt], start: int = 0, end: int = 0) -> None:
        self.names, self.body = names, body
        self.start, self.end = start, end


class Comment(Stmt):
    """A comment, with its `#`. The printer puts these among statements; the parser does not."""

    __slots__ = ("text",)

    def __init__(self, text: str, start: int = 0, end: int = 0) -> None:
        self.text, self.start, self.end = text, start, end


class Blank(Stmt):
    """An empty line that the printer asks for."""

    __slots__ = ()

    def __init__(self, start: int = 0, end: int = 0) -> None:
        self.start, self.end = start, end


class File(Tree):
    """A whole text. Its comments are kept aside, in order.

    The parser puts each distinct token into `words`, which is much quicker to search than the text.
    """

    __slots__ = ("body", "comments", "words")
    fields = ("body", "comments")

    def __init__(
        self, body: list[Stmt], comments: list[Comment], start: int = 0, end: int = 0
    ) -> None:
        self.body, self.comments, self.start, self.end = body, comments, start, end
        self.words: str | None = None


Definition = FunctionDef | ClassDef
COMPOUND = (If, For, While, With, FunctionDef, ClassDef, Skipped)  # the statements with a `body`
