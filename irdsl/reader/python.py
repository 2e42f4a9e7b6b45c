"""The few functions of Python's own that a text may call while it is read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial, reduce
from typing import Any

from irdsl.ir.attrs import describe
from irdsl.ir.expr import FloatImm, IntImm, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.operators import builder_for

from .context import Reader
from .operators import PLAIN, binary
from .scope import TYPE_VARIABLE
from .values import ATTRIBUTES, Contextual, MetaVar

# What does the work of one of these functions on a value that is not constant.
IN_TIR = {
    **{"int": "T.int32(...)", "float": "T.float32(...)"},
    **{name: f"T.{name}" for name in ("abs", "ceil", "floor", "sqrt", "exp", "log", "log2", "pow")},
}


def items_of(reader: Reader, value: object, count: int | None = None) -> Sequence[object]:
    """The items of something that can be looped over or unpacked, each counted as a step."""
    if isinstance(value, MetaVar):
        return [MetaVar(item) for item in items_of(reader, value.value)]
    if isinstance(value, Node):
        value = reader.frame.items(reader, value, count)
    if not isinstance(value, (tuple, list, range, str, dict)):
        raise IRError(f"{describe(value)} has no items to go through")
    reader.spend(len(value))
    return value if isinstance(value, (tuple, list)) else list(value)


def plain(value: object) -> Any:
    """A value that must be known now. A constant node gives its number."""
    if isinstance(value, (IntImm, FloatImm)):
        return value.value
    if type(value) not in PLAIN:
        raise IRError(f"the value of {describe(value)} is not known while the text is read")
    return value


def _on_numbers(function: Callable[..., object]) -> Callable[..., object]:
    def call(*values: object) -> object:
        for value in values:
            if isinstance(value, PrimExpr) and not isinstance(value, (IntImm, FloatImm)):
                name = IN_TIR.get(function.__name__)
                hint = f"; use {name}" if name else ""
                raise IRError(f"this takes constants, not {describe(value)}{hint}")
        if not all(isinstance(plain(value), int | float | str) for value in values):
            raise IRError("expected a number")
        return function(*map(plain, values))

    return call


def _on_items(
    function: Callable[..., Iterable[object]], kind: Callable[[Iterable[object]], object] = list
) -> Contextual:
    return Contextual(
        lambda reader, *values, **options: kind(
            function(*(items_of(reader, value) for value in values), **options)
        )
    )


def _total(op: str, empty: int) -> Contextual:
    def total(reader: Reader, values: object, start: object = empty) -> object:
        return reduce(lambda a, b: binary(reader, op, a, b), items_of(reader, values), start)

    return Contextual(total)


def _extreme(choose: Callable[..., object]) -> Contextual:
    def extreme(reader: Reader, *values: object) -> object:
        items = items_of(reader, values[0]) if len(values) == 1 else values
        if not any(isinstance(item, Node) for item in items):
            return choose(items)
        if not (build := builder_for(choose.__name__, *items)):
            raise IRError(f"{choose.__name__} takes numbers or scalar expressions")
        if not all(isinstance(item, (int, float, IntImm, FloatImm)) for item in items):
            name = choose.__name__
            message = f"TVM refuses Python's {name} on values of the program; write T.{name}(a, b)"
            reader.note(reader.at, "refused-spelling", message)
        return reduce(build, items)

    return Contextual(extreme)


def _enumerate(reader: Reader, values: object, start: int = 0) -> object:
    return list(enumerate(items_of(reader, values), start))


def type_variable(name: str) -> object:
    return TYPE_VARIABLE


RANGE = _on_numbers(range)

BUILTINS: dict[str, object] = {
    "range": RANGE,
    **{f.__name__: _on_numbers(f) for f in (abs, bool, divmod, float, int, str)},
    "round": _on_numbers(lambda value, digits=None: round(value, digits and max(digits, -400))),
    "len": Contextual(lambda reader, value: len(items_of(reader, value))),
    "list": _on_items(lambda items=(): items),
    "tuple": _on_items(lambda items=(): items, tuple),
    "dict": lambda items=(), **more: dict(plain(items), **more),
    "zip": _on_items(zip),
    "reversed": _on_items(reversed),
    "sorted": _on_items(lambda items, reverse=False: sorted(map(plain, items), reverse=reverse)),
    "all": _on_items(lambda items: [plain(item) for item in items], all),
    "any": _on_items(lambda items: [plain(item) for item in items], any),
    "enumerate": Contextual(_enumerate),
    "sum": _total("+", 0),
    "min": _extreme(min),
    "max": _extreme(max),
    "pow": Contextual(lambda reader, base, exponent: binary(reader, "**", base, exponent)),
    "TypeVar": type_variable,
}

_MATH = (math.ceil, math.floor, math.sqrt, math.exp, math.log, math.log2, math.gcd, math.pow)
MATH_MEMBERS: dict[str, object] = {
    **{f"math.{function.__name__}": _on_numbers(function) for function in _MATH},
    **{"math.pi": math.pi, "math.e": math.e, "math.inf": math.inf, "math.nan": math.nan},
    "math.prod": _total("*", 1),
}


@cache
def module_members() -> dict[str, object]:
    """What a text may import from Python's own modules, by its path."""
    from .arrays import ARRAY_MEMBERS

    return MATH_MEMBERS | ARRAY_MEMBERS


def _join(reader: Reader, separator: str, items: object) -> str:
    given = items_of(reader, items)
    texts = [it for it in given if isinstance(it, str)]
    if len(texts) < len(given):
        raise IRError("only strings can be joined")
    reader.spend(sum(len(text) + len(separator) for text in texts))
    return separator.join(texts)


def _format(reader: Reader, template: str, *values: object) -> str:
    """Only empty fields, since Python's own can reach attributes."""
    first, *rest = pieces = template.split("{}")
    if len(rest) != len(values) or any("{" in piece or "}" in piece for piece in pieces):
        raise IRError("format takes one value for each `{}`; for more, use an f-string")
    reader.weigh(values)
    filled = (f"{plain(value)}{piece}" for value, piece in zip(values, rest, strict=True))
    return _join(reader, "", [first, *filled])


def _paid(method: Callable[..., object], reader: Reader, text: str, *args: object) -> object:
    reader.spend(len(text))
    return method(text, *args)


def _method(function: Callable[..., object]) -> Callable[[object], Contextual]:
    return lambda value: Contextual(lambda reader, *args: function(reader, value, *args))


_TEXT_METHODS = (str.startswith, str.endswith, str.lower, str.upper, str.split, str.strip)
ATTRIBUTES.update({(str, it.__name__): _method(partial(_paid, it)) for it in _TEXT_METHODS})
ATTRIBUTES[str, "join"] = _method(_join)
ATTRIBUTES[str, "format"] = _method(_format)
ATTRIBUTES[dict, "items"] = lambda table: lambda: list(table.items())
ATTRIBUTES[dict, "keys"] = lambda table: lambda: list(table)
ATTRIBUTES[dict, "values"] = lambda table: lambda: list(table.values())
ATTRIBUTES[dict, "get"] = lambda table: lambda key, default=None: table.get(key, default)
