"""From a name, perhaps dotted, to its value."""

from __future__ import annotations

import re

from irdsl.ir.attrs import describe
from irdsl.ir.errors import suggestion
from irdsl.ir.expr import Expr, Var
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.span import Span
from irdsl.ir.types import prim_type
from irdsl.syntax import tree

from .context import BAD_VALUE, Abandoned, Module, NeedsRuntime, Reader, UndefinedName
from .library import is_prefix, names_under, predefined
from .omitted import OMITTED
from .operators import PLAIN
from .python import BUILTINS
from .scope import BROKEN, MISSING, RUN_TIME, TYPE_VARIABLE, Namespace, Use
from .values import ATTRIBUTES, Value

MAX_SUGGESTIONS = 100  # to a function; each searches all the names in sight
DIMENSION = r"\.(Tensor|Shape|Buffer)\([(\[][^()\[\]]*\Z"  # the text before a dimension
HINTS = {
    "cls": "write `cls = Module` first, with the name of the module's class",
    "Tensor": "write R.Tensor; Relax had the bare name only before TVM 0.12",
    "math": "write `import math` first",
    "print": "nothing is run while the text is read",
}


def resolve(reader: Reader, name: tree.Name) -> object:
    """The value of a name that `reader.quick` does not hold."""
    first, *rest = name.id.split(".")
    is_outside = rest and _names_outside_dialect(reader, first, rest[0])
    end = name.start + len(first)
    root: object = BROKEN
    try:
        value = root = Namespace(first) if is_outside else _plain(reader, first, name)
    finally:  # a name with no known value still has a definition to go to
        if reader.recording and not reader.in_string:
            span = Span(reader.source, name.start, end)
            reader.uses.append(Use(span, root, reader.definition(first)))
    constant = type(root) is Namespace and not is_outside
    if constant and (known := reader.scope.values.get(name.id)):
        return known
    for part in rest:
        start, end = end + 1, end + 1 + len(part)
        reader.at = tree.Name(part, start, end)
        try:
            value = attribute(reader, value, part)
        except BAD_VALUE as problem:
            raise reader.located(reader.at, problem) from None
    if constant and rest:
        reader.scope.remember(name.id, value)
    return value


def _names_outside_dialect(reader: Reader, first: str, member: str) -> bool:
    """An outside dialect's prefix needs no import, and a variable of that name hides it only
    where the variable has the member: a dialect `A` must work beside a buffer `A`."""
    value = reader.scope.values.get(first, MISSING)
    if value is MISSING or value is RUN_TIME:
        return is_prefix(first)
    if not isinstance(value, Node) or (type(value), member) in ATTRIBUTES:
        return False
    try:
        attribute(reader, value, member)
    except BAD_VALUE:
        is_outside = first not in predefined() and is_prefix(first)
        return is_outside and member in {it.split(".")[0] for it in names_under(first)}
    return False


def _plain(reader: Reader, first: str, name: tree.Name) -> object:
    value = reader.scope.values.get(first, MISSING)
    if value is BROKEN:
        raise Abandoned
    if value is RUN_TIME:
        span = Span(reader.source, name.start, name.start + len(first))
        raise NeedsRuntime(f"only running Python can give '{first}'", span)
    if value is TYPE_VARIABLE and reader.function_level is not None:
        span = Span(reader.source, name.start, name.start + len(first))
        value = Var(
            first, prim_type(reader.frame.declared_dtype(reader, first) or "int64"), span=span
        )
        reader.scope.define(first, value, reader.function_level)
    if value is MISSING:
        place = tree.Name(first, name.start, name.start + len(first))
        value = reader.frame.undefined(reader, place)
        if value is MISSING and (value := _fallback(reader, first)) is MISSING:
            error = _undefined(reader, first, reader.span(place))
            if reader.errors is not None:  # once is enough
                reader.scope.define(first, BROKEN, reader.function_level or -1)
            raise error
    return value


def _undefined(reader: Reader, name: str, span: Span) -> UndefinedName:
    ended = reader.scope.ended.get(name)
    if isinstance(ended, Node) and ended.span:
        message = f"'{name}' is out of scope here: the block that defines it has ended"
        return UndefinedName(message, span, ((f"'{name}' is defined here", ended.span),))
    failures = reader.failures - reader.earlier_failures
    if name in HINTS:
        return UndefinedName(f"undefined name '{name}'; {HINTS[name]}", span)
    known = reader.scope.names() if failures < MAX_SUGGESTIONS else []
    hint = suggestion(name, known)
    if not hint and re.search(DIMENSION, span.source.text[max(span.start - 200, 0) : span.start]):
        hint = f'; a new symbolic dimension is written in quotes, as "{name}"'
    if not hint and span.source.text.startswith(f"@{name}.", span.start - 1):
        hint = "; no installed dialect has this prefix"
    return UndefinedName(f"undefined name '{name}'{hint}", span)


def _fallback(reader: Reader, name: str) -> object:
    if name in reader.given:
        return reader.given[name]
    return OMITTED if name == "metadata" else BUILTINS.get(name, MISSING)


def attribute(reader: Reader, value: object, name: str) -> object:
    """`value.name`. Only what a table lists can be reached, and a node's declared fields."""
    if type(value) is Namespace:
        return reader.lookup(f"{value.path}.{name}")
    if type(value) is Module:
        return value.member(reader, name)
    for cls in type(value).__mro__:
        if getter := ATTRIBUTES.get((cls, name)):
            return getter(value)
    if isinstance(value, Node):
        if (found := reader.frame.attribute(reader, value, name)) is not MISSING:
            return found
        if name in value.positional or (name in ("ty", "dtype") and isinstance(value, Expr)):
            return getattr(value, name)
    elif isinstance(value, Value):
        return value.member(reader, name)
    elif type(value) in PLAIN and not name.startswith("_") and name in dir(type(value)):
        raise reader.needs_python(f"give the '{name}' of {describe(value)}")
    raise IRError(f"{describe(value)} has no attribute '{name}'")
