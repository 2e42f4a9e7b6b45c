"""From a pattern's text to spellings with holes in them."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import Parameter, Signature

from irdsl.dialects.relax.read.calls import OperatorName
from irdsl.dialects.tir.intrinsics.intrinsic import Function
from irdsl.ir.errors import ParseError, suggestion
from irdsl.ir.expr import Op, Variable
from irdsl.ir.node import Node
from irdsl.ir.span import Span
from irdsl.ir.traverse import bottom_up
from irdsl.reader.context import BAD_VALUE
from irdsl.reader.evaluate import evaluate
from irdsl.reader.library import at_path, is_prefix, names_under, predefined
from irdsl.reader.scope import Namespace
from irdsl.reader.values import Value
from irdsl.syntax import tree
from irdsl.syntax.walk import walk
from irdsl.toolkit.fragments import Template, canonical_path, parse_fragment
from irdsl.toolkit.spellings import SIGNATURES, Spelling, Translator, spelling

WILDCARD = "_"
MODULE_NAMES = ("cls", "Module")
BUILTINS = ("range", "min", "max", "float")
METHODS = ("astype", "view", "local", "permute", "partition")  # those that a print may hold
_NO_DEFAULT = (None, Parameter.empty)


@dataclass(frozen=True)
class Hole:
    name: str


@dataclass(frozen=True)
class Run:
    """Any number of items. Those written `...` are named by their number, in the text's order."""

    name: str


@dataclass(eq=False)
class Either:
    choices: tuple[object, ...]


class Lines(tuple[object, ...]):
    """The patterns of a body's statements."""


@dataclass(eq=False)
class CallPattern(Spelling):
    names: tuple[str, ...] = ()  # of the positional parameters, where they are known
    optional: frozenset[str] = frozenset()  # those that are options, though written by position


def is_ellipsis(part: tree.Tree) -> bool:
    value = part.value if isinstance(part, tree.ExprStmt) else part
    return isinstance(value, tree.Constant) and value.value is ...


def ellipses(parts: Sequence[tree.Tree]) -> list[int]:
    """Where each `...` of a text starts, in order."""
    inside = (it for part in parts for it in walk(part))
    return sorted(it.start for it in inside if isinstance(it, tree.Constant) and it.value is ...)


class Pattern(Translator):
    """`lines` has a pattern for each statement of the text. An expression is one line."""

    def __init__(self, text: str) -> None:
        self.source, parts = parse_fragment(text, "<pattern>")
        self.ellipses = ellipses(parts)
        self.holes: set[str] = set()
        self.unknown: dict[str, tree.Name] = {}  # called names that no dialect has
        try:
            self.lines = Lines(self.items(parts))
        except RecursionError:
            raise self.error(parts[0], "this pattern is nested too deeply") from None
        if all(isinstance(it, Hole | Run) for it in self.lines):
            raise self.error(parts[0], "this pattern is only a hole, so it would match everything")
        # Whether only an expression can match it, so that no statement need be spelled out.
        self.is_expression = _is_expression(parts[0]) and len(parts) == 1

    def error(self, part: tree.Tree, message: str) -> ParseError:
        return ParseError(message, Span(self.source, part.start, part.end))

    def operators_in(self, root: Node) -> set[str]:
        """Those of the unknown names that some IR calls all the same, as a fork's IR may."""
        ops = (it for it in bottom_up(root) if isinstance(it, Op)) if self.unknown else ()
        names = {op.name.partition(".")[2] for op in ops}
        return {path for path in self.unknown if path.partition(".")[2] in names}

    def require_known(self, called: Container[str]) -> None:
        """A misspelt name must not pass for the absence of a match."""
        for path, part in self.unknown.items():
            if path not in called:
                prefix, _, name = path.partition(".")
                hint = suggestion(name, names_under(prefix)).replace("'", f"'{prefix}.", 1)
                raise self.error(part, f"no dialect has {path}, and nor does this IR{hint}")

    def name(self, part: tree.Name) -> object:
        first, *members = part.id.split(".")
        if first in MODULE_NAMES and len(members) == 1:
            return spelling("function", *members)
        if members and _is_dialect(first):
            path = canonical_path(part.id)
            if isinstance(at_path(path), Namespace):
                self.unknown[path] = part
            any_call = spelling(path, Run(WILDCARD))  # `R.Tensor` is also `R.Tensor(...)`
            return self._or_value(Either((spelling("name", path), any_call)), part)
        self.holes.add(first)
        value: object = Hole(first)
        for member in members:
            value = spelling(f".{member}", value)
        return value

    def path(self, part: tree.Name) -> str | None:
        first, _, rest = part.id.partition(".")
        if not rest or first in MODULE_NAMES:
            return first if first in BUILTINS else None
        if _is_dialect(first):
            return canonical_path(part.id)
        if rest not in METHODS:
            raise self.error(part, f"no dialect has the prefix '{first}'")
        return None

    def other(self, part: tree.Tree) -> object:
        if (value := self._or_value(None, part)) is None:
            raise self.error(part, "this cannot stand in a pattern")
        return value

    def items(self, parts: Sequence[tree.Tree]) -> tuple[object, ...]:
        return tuple([self._run(part) or self.translate(part) for part in parts])

    def _run(self, part: tree.Tree) -> Run | None:
        if is_ellipsis(part):
            value = part.value if isinstance(part, tree.ExprStmt) else part
            return Run(str(self.ellipses.index(value.start)))
        if isinstance(part, tree.Starred) and isinstance(part.value, tree.Name):
            self.holes.add(part.value.id)
            return Run(part.value.id)
        return None

    def body(self, parts: Sequence[tree.Stmt]) -> object:
        """A hole that stands alone takes the whole body."""
        lines = self.items(parts)
        return lines[0] if len(lines) == 1 and isinstance(lines[0], Hole) else Lines(lines)

    def translate(self, part: tree.Tree | None) -> object:
        if isinstance(part, tree.Constant) and part.value is ...:
            return Hole(str(self.ellipses.index(part.start)))
        made = super().translate(part)
        is_computed = isinstance(part, tree.Call | tree.Unary | tree.Binary)
        return self._or_value(made, part) if part and is_computed else made

    def _or_value(self, made: object, part: tree.Tree) -> object:
        """A part without holes also matches the value that it has in a script."""
        if isinstance(part, tree.Expr) and not any(map(is_ellipsis, walk(part))):
            with suppress(ParseError, *BAD_VALUE):
                value = evaluate(Template(self.source, [tree.ExprStmt(part)]).open({}).reader, part)
                if _is_literal(literal := _as_tuples(value)):
                    return literal
                value = value.as_type() if isinstance(value, Value) else value
                if isinstance(value, Node) and not isinstance(value, Variable):
                    return Either((made, value))
        return made

    def called(self, part: tree.Call) -> object:
        made = super().called(part)
        assert isinstance(made, Spelling)
        if not isinstance(made.options.get("**", Hole("")), Hole):
            raise self.error(part.keywords[-1], "only a hole can follow `**` in a pattern")
        callee = at_path(made.head) if "." in made.head else None
        if isinstance(callee, Namespace) and isinstance(part.func, tree.Name):
            self.unknown[made.head] = part.func
        signature = SIGNATURES[type(callee)](callee)
        if signature is None:
            return CallPattern(made.head, made.args, made.options, made.callee)
        self._check_arguments(part, made, signature)
        parameters = signature.parameters
        names = [it.name for it in parameters.values() if it.kind <= it.POSITIONAL_OR_KEYWORD]
        args = [*made.args]
        if not any(isinstance(it, Run) for it in args[:-1]):
            args[: len(names)] = map(_or_converted, args, map(parameters.get, names))
        options = {key: _or_converted(it, parameters.get(key)) for key, it in made.options.items()}
        optional = frozenset(it for it in names if parameters[it].default not in _NO_DEFAULT)
        return CallPattern(made.head, tuple(args), options, None, tuple(names), optional)

    def _check_arguments(self, part: tree.Call, call: Spelling, signature: Signature) -> None:
        parameters = signature.parameters.values()
        is_open = any(it.kind is it.VAR_KEYWORD for it in parameters)
        for keyword in part.keywords:
            if keyword.name and not is_open and keyword.name not in signature.parameters:
                hint = suggestion(keyword.name, signature.parameters)
                raise self.error(keyword, f"{call.head} has no argument '{keyword.name}'{hint}")
        args = [it for it in call.args if not isinstance(it, Run)]
        is_whole = len(args) == len(call.args) and "**" not in call.options
        try:
            bind = signature.bind if is_whole else signature.bind_partial
            bind(*args, **{key: it for key, it in call.options.items() if key != "**"})
        except TypeError as error:
            hint = "; `...` stands for any arguments" if "missing" in str(error) else ""
            raise self.error(part, f"{call.head}: {error}{hint}") from None


def _is_expression(part: tree.Stmt) -> bool:
    value = part.value if isinstance(part, tree.ExprStmt) else None
    if isinstance(value, tree.Call) and isinstance(value.func, tree.Name) and "." in value.func.id:
        return isinstance(at_path(canonical_path(value.func.id)), Function | OperatorName)
    return isinstance(value, tree.Binary | tree.Compare | tree.Unary | tree.Subscript)


def _is_dialect(name: str) -> bool:
    return name in predefined() or is_prefix(name)


def _as_tuples(value: object) -> object:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _is_literal(pattern: object) -> bool:
    if type(pattern) is tuple:
        return all(map(_is_literal, pattern))
    return isinstance(pattern, int | float | str)


def _or_converted(pattern: object, parameter: Parameter | None) -> object:
    """`strides=2` also matches the `(2, 2)` that the call holds."""
    if parameter and _is_literal(pattern) and parameter.annotation is not parameter.empty:
        with suppress(*BAD_VALUE):
            return Either((pattern, parameter.annotation(pattern)))
    return pattern


def holes_in(pattern: object) -> Iterator[str]:
    match pattern:
        case Hole(name) | Run(name):
            yield name
        case Either(choices):
            yield from holes_in(choices)
        case Spelling():
            yield from holes_in((pattern.callee, *pattern.args, *pattern.options.values()))
        case tuple():
            yield from (name for part in pattern for name in holes_in(part))
