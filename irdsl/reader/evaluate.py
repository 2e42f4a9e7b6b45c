"""Expressions to values: nodes, or Python's numbers, strings and containers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from irdsl.ir.attrs import describe
from irdsl.ir.errors import ParseError, counted, suggestion
from irdsl.ir.expr import Expr, FloatImm, IntImm, Op, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node, stamp
from irdsl.ir.operators import OPERATORS
from irdsl.ir.span import Source, Span
from irdsl.ir.types import Type
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.tree import Binary, Call, Constant, Name, Starred, Tuple
from irdsl.syntax.walk import walk

from .context import BAD_VALUE, Reader
from .library import libraries, names_under, overloaded
from .macros import Closure
from .names import attribute, resolve
from .operators import PLAIN, binary, unary
from .python import items_of, plain
from .scope import MISSING, Namespace, Pending
from .values import SUBSCRIPTS, Contextual, LiteralType, Value

_CONVERSIONS = {"r": repr, "s": str, "a": ascii}


class _TakesSpan(dict[type, bool]):
    """By class. One constant or type may be shared by many places in the text, so it takes none."""

    def __missing__(self, cls: type) -> bool:
        shared = issubclass(cls, (IntImm, FloatImm, Type, Op))
        return self.setdefault(cls, issubclass(cls, Node) and not shared)


_TAKES_SPAN = _TakesSpan()
_new_tuple = tuple.__new__


class Evaluated(tree.Expr):
    """A value that is known already, in the place of an expression."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value


def evaluate(reader: Reader, part: tree.Expr) -> Any:
    return HANDLERS[type(part)](reader, part)


def evaluate_all(reader: Reader, parts: list[tree.Expr]) -> list[Any]:
    """The values of the items of a list, with `*items` spread."""
    values, quick = [], reader.quick
    for part in parts:
        if type(part) is Name:
            value = quick.get(part.id, MISSING)
            values.append(_resolved(reader, part) if type(value) is Pending else value)
        elif type(part) is Constant:
            values.append(part.value)
        elif type(part) is Call:
            values.append(_call(reader, part))
        elif type(part) is Tuple:
            values.append(tuple(evaluate_all(reader, part.items)))
        elif type(part) is Starred:
            values += guarded(reader, part, items_of, reader, evaluate(reader, part.value))
        else:
            values.append(HANDLERS[type(part)](reader, part))
    return values


def evaluate_text(reader: Reader, text: str) -> Any:
    """The value of an expression in a string, such as a dimension. It is placed at `reader.at`."""
    at, outer, reader.in_string = reader.at, reader.in_string, True
    try:
        is_name = text.isascii() and text.isidentifier()
        return evaluate(reader, Name(text, at.start, at.end) if is_name else _parsed(text, at))
    finally:
        reader.at, reader.in_string = at, outer


def _parsed(text: str, at: tree.Tree) -> tree.Expr:
    try:
        (statement,) = parse_tree(Source(text.strip())).body
    except (ParseError, ValueError):
        statement = tree.Blank()
    if not isinstance(statement, tree.ExprStmt):
        raise IRError(f"{text!r} is not an expression")
    for part in walk(statement):
        part.start, part.end = at.start, at.end
    return statement.value


def guarded(reader: Reader, part: tree.Tree, function: Callable[..., Any], *args: object) -> Any:
    """Call a function, and report a bad value at `part`."""
    try:
        return function(*args)
    except BAD_VALUE as problem:
        raise reader.located(part, problem) from None


def placed(reader: Reader, value: Any, part: tree.Tree) -> Any:
    """The value, after giving it a span if it is a new node."""
    if _TAKES_SPAN[type(value)] and value.span is None:
        stamp(value, _new_tuple(Span, (reader.source, part.start, part.end)))
    return value


def _name(reader: Reader, part: Name) -> object:
    value = reader.quick.get(part.id, MISSING)
    return _resolved(reader, part) if type(value) is Pending else value


def _resolved(reader: Reader, name: Name) -> object:
    """A name in a repeated call has the offsets of its first occurrence, so it is moved here."""
    at = reader.at
    shift = at.start - at.func.start if type(at) is Call and type(at.func) is Name else 0
    if shift > 0 and name.start < at.start <= name.start + shift < at.end:
        name = Name(name.id, name.start + shift, name.end + shift)
    return resolve(reader, name)


def _call(reader: Reader, part: Call) -> object:
    func, parts = part.func, part.args
    callee = reader.quick.get(func.id, MISSING) if type(func) is Name else MISSING
    if type(callee) is Pending:
        callee = HANDLERS[type(func)](reader, func)
    try:
        only = parts[0] if len(parts) == 1 else None
        if type(only) is Constant and isinstance(callee, LiteralType) and not part.keywords:
            return callee.constants[only.value]
        reader.at = part
        args = evaluate_all(reader, parts)
        options = keywords(reader, part.keywords) if part.keywords else {}
    except BAD_VALUE as problem:
        raise _call_error(reader, part, problem) from None
    reader.at = part
    try:
        if isinstance(callee, Contextual):
            value = callee.function(reader, *args, **options)
        elif callable(callee):
            value = callee(*args, **options)
        else:
            value = call(reader, callee, args, options)
    except BAD_VALUE as problem:
        name = part.func.id if isinstance(part.func, Name) else ""
        if (value := overloaded(reader, name, args, options)) is None:
            raise _call_error(reader, part, problem) from None
    return value if value is None else placed(reader, value, part)


def keywords(reader: Reader, parts: list[tree.Keyword]) -> dict[str, object]:
    options: dict[str, object] = {}
    for part in parts:
        given = part.value
        value = given.value if type(given) is Constant else HANDLERS[type(given)](reader, given)
        if part.name is None:
            options.update(plain(value))
        elif part.name in options:
            raise reader.error(part, f"'{part.name}' is given twice")
        else:
            options[part.name] = value
    if (renamed := reader.renamed_keywords) and not renamed.keys().isdisjoint(options):
        return {renamed.get(name, name): value for name, value in options.items()}
    return options


def call(reader: Reader, callee: object, args: list[object], options: dict[str, object]) -> object:
    """Call any value. `reader.at` is where."""
    if isinstance(callee, Contextual):
        return callee.function(reader, *args, **options)
    if callable(callee):
        return callee(*args, **options)
    if isinstance(callee, Expr):
        return reader.frame.call(reader, callee, args, options)
    if not isinstance(callee, Namespace):
        raise IRError(f"{describe(callee)} cannot be called")
    prefix, _, name = callee.path.partition(".")
    if not (found := libraries(prefix)):
        raise reader.needs_python(f"call {callee.path}")
    if not (name and (generic := found[0].generic)):
        raise IRError(f"unknown function {callee.path}{suggestion(name, names_under(prefix))}")
    return generic(reader, name, args, options)


def _call_error(reader: Reader, part: Call, problem: Exception) -> ParseError:
    """Python's complaint about a call's arguments names our function; name the user's."""
    found = re.match(r"[\w.<>]+\(\) ((?:got|missing|takes) .*)", str(problem))
    if type(problem) is TypeError and found:
        name = re.sub(r"\s*\(.*", "", reader.source.text[part.start : part.end], flags=re.S)
        name = part.func.id if isinstance(part.func, Name) else name
        complaint = "has too many arguments" if found[1].startswith("takes") else found[1]
        return reader.error(part, f"{name}() {complaint}")
    return reader.located(part, problem)


def _subscript(reader: Reader, part: tree.Subscript) -> object:
    value = HANDLERS[type(part.value)](reader, part.value)
    if type(inner := part.index) is Tuple:
        index = tuple(evaluate_all(reader, inner.items))
    else:
        index = HANDLERS[type(inner)](reader, inner)
    try:
        reader.at = part
        if isinstance(value, Expr):
            read = SUBSCRIPTS[type(value)] or reader.frame.subscript
            return placed(reader, read(reader, value, index), part)
        if isinstance(value, Value):
            return placed(reader, value.subscript(reader, index), part)
        return _item(value, index)
    except BAD_VALUE as problem:
        raise reader.located(part, problem) from None


def _item(items: object, index: Any) -> object:
    if not isinstance(items, tuple | list | str | range | dict):
        raise IRError(f"{describe(items)} cannot be indexed")
    try:
        return items[index if isinstance(index, slice) or isinstance(items, dict) else plain(index)]
    except LookupError:
        raise IRError(f"there is no item {index!r} among these {len(items)}") from None


def _binary(reader: Reader, part: Binary) -> object:
    chain, first = [part], part.left
    while type(first) is Binary:  # a loop, since sums of thousands of terms occur
        chain.append(first)
        first = first.left
    value = HANDLERS[type(first)](reader, first)
    while chain:
        op, right = (part := chain.pop()).op, part.right
        if type(value) in PLAIN and op in ("and", "or") and bool(value) == (op == "or"):
            continue
        other = right.value if type(right) is Constant else HANDLERS[type(right)](reader, right)
        reader.at = part
        try:
            value = placed(reader, binary(reader, op, value, other), part)
        except BAD_VALUE as problem:
            raise reader.located(part, problem) from None
    return value


def _compare(reader: Reader, part: tree.Compare) -> object:
    left, *others = evaluate_all(reader, part.operands)
    result: object = MISSING
    reader.at = part
    try:
        for op, right in zip(part.ops, others, strict=False):
            holds, left = placed(reader, binary(reader, op, left, right), part), right
            result = holds if result is MISSING else binary(reader, "and", result, holds)
    except BAD_VALUE as problem:
        raise reader.located(part, problem) from None
    return placed(reader, result, part)


def _unary(reader: Reader, part: tree.Unary) -> object:
    value = evaluate(reader, part.operand)
    reader.at = part
    return placed(reader, guarded(reader, part, unary, reader, part.op, value), part)


def _conditional(reader: Reader, part: tree.Conditional) -> object:
    test = evaluate(reader, part.test)
    if not (isinstance(test, Expr) and (build := OPERATORS["if"][type(test)])):
        return evaluate(reader, part.body if truth(reader, test, part.test) else part.orelse)
    branches = evaluate(reader, part.body), evaluate(reader, part.orelse)
    return placed(reader, guarded(reader, part, build, test, *branches), part)


def truth(reader: Reader, value: object, part: tree.Tree) -> bool:
    """Whether a condition holds, which must be known now."""
    return bool(guarded(reader, part, plain, value))


def _attribute(reader: Reader, part: tree.Attribute) -> object:
    value = evaluate(reader, part.value)
    reader.at = part
    return guarded(reader, part, attribute, reader, value, part.name)


def _slice(reader: Reader, part: tree.Slice) -> slice:
    return slice(*[end and evaluate(reader, end) for end in (part.lower, part.upper, part.step)])


def _dict(reader: Reader, part: tree.Dict) -> dict[object, object]:
    table: dict[object, object] = {}
    for key, item in part.items:
        value = evaluate(reader, item)
        guarded(
            reader, key or item, table.update, [(evaluate(reader, key), value)] if key else value
        )
    return table


def _formatted(reader: Reader, part: tree.FString) -> str:
    pieces = [
        p if isinstance(p, str) else guarded(reader, p, _field, reader, p) for p in part.parts
    ]
    guarded(reader, part, reader.spend, sum(map(len, pieces)))
    return "".join(pieces)


def _field(reader: Reader, part: tree.Field) -> str:
    value = evaluate(reader, part.value)
    value = value.name if isinstance(value, Variable) else plain(value)
    spec = _formatted(reader, part.spec) if part.spec else ""
    if re.search(r"\d{4}", spec):
        raise IRError("this format is too wide")
    return format(_CONVERSIONS[part.conversion](value) if part.conversion else value, spec)


def _comprehension(reader: Reader, part: tree.Comprehension) -> object:
    items = []
    with reader.scope.enter():
        for _ in _iterations(reader, part, part.clauses):
            key = part.key and evaluate(reader, part.key)
            items.append((key, evaluate(reader, part.element)))
    return guarded(reader, part, dict, items) if part.key else [item for _, item in items]


def _iterations(reader: Reader, whole: tree.Tree, clauses: list[tree.Clause]) -> Iterator[None]:
    clause, *inner = clauses
    for item in guarded(reader, clause, items_of, reader, evaluate(reader, clause.source)):
        guarded(reader, whole, reader.spend, whole.end - whole.start)
        unpack(reader, clause.target, item, name_value)
        if all(truth(reader, evaluate(reader, test), test) for test in clause.conditions):
            yield from _iterations(reader, whole, inner) if inner else [None]


def unpack(
    reader: Reader, target: tree.Expr, value: object, bind: Callable[[Reader, Name, object], None]
) -> None:
    """Assign a value to a name, or its items to a pattern of names, each through `bind`."""
    if type(target) is Name and "." not in target.id:
        return bind(reader, target, value)
    if not isinstance(target, (Tuple, tree.List)):
        raise reader.error(target, "only a name, or a tuple of names, can be assigned here")
    targets = list(target.items)
    items = list(guarded(reader, target, items_of, reader, value, len(targets)))
    for n, inner in enumerate(targets):
        if type(inner) is Starred and len(items) >= len(targets) - 1:
            end = len(items) - len(targets) + n + 1
            targets[n], items[n:end] = inner.value, [items[n:end]]
    if len(items) != len(targets):
        values, names = counted(len(items), "value"), counted(len(targets), "name")
        raise reader.error(target, f"{values} cannot be bound to {names}")
    for inner, item in zip(targets, items, strict=True):
        unpack(reader, inner, item, bind)


def name_value(reader: Reader, target: Name, value: object) -> None:
    """Bind a name to a compile-time value."""
    if not isinstance(value, Variable):
        guarded(reader, target, reader.weigh, value)
    reader.define(target.id, value, target)


def _lambda(reader: Reader, part: tree.Lambda) -> object:
    return closure(reader, part, lambda reader: evaluate(reader, part.body))


def closure(
    reader: Reader,
    part: tree.Lambda | tree.FunctionDef,
    body: Callable[[Reader], object],
    hygienic: bool = True,
) -> Closure:
    defaults = {p.name: evaluate(reader, p.default) for p in part.parameters if p.default}
    return Closure(reader, part, body, defaults, hygienic)


def _misplaced(reader: Reader, part: tree.Expr) -> None:
    raise reader.error(part, "this cannot stand here")


HANDLERS: dict[type, Callable[..., Any]] = {
    Name: _name,
    Constant: lambda reader, part: part.value,
    Evaluated: lambda reader, part: part.value,
    Call: _call,
    tree.Subscript: _subscript,
    Binary: _binary,
    tree.Compare: _compare,
    tree.Unary: _unary,
    tree.Conditional: _conditional,
    tree.Attribute: _attribute,
    tree.Slice: _slice,
    Tuple: lambda reader, part: tuple(evaluate_all(reader, part.items)),
    tree.List: lambda reader, part: evaluate_all(reader, part.items),
    tree.Set: lambda reader, part: evaluate_all(reader, part.items),
    tree.Dict: _dict,
    tree.FString: _formatted,
    tree.Comprehension: _comprehension,
    tree.Lambda: _lambda,
    Starred: _misplaced,
}
