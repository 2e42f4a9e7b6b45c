"""Equality in one walk over both sides, generated for each node class from its fields.

It answers as comparing the two canonical forms would, in half the time, but by recursion.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from irdsl.ir.attrs import Attrs
from irdsl.ir.construct import define
from irdsl.ir.expr import Variable
from irdsl.ir.fields import Field
from irdsl.ir.node import Node

from .canonical import Numbering, scalar_token
from .compiled import CHAINED, SHARED, definition_lines, is_chained


class Pairing(Numbering):
    """`pairs` maps the left side's variables, and shared nodes found equal, to the right side's."""

    def __init__(self) -> None:
        super().__init__()
        self.pairs: dict[Node, Node] = {}
        self.taken: set[Node] = set()

    def pair(self, a: Variable, b: object) -> bool:
        """Make two variables one another's, if neither has a partner yet."""
        if a in self.pairs or not isinstance(b, Variable) or b in self.taken:
            return False
        self.pairs[a] = b
        self.taken.add(b)
        self.variables.append(a)
        return a.in_dataflow == b.in_dataflow


Test = Callable[[Any, Any, dict[Node, Node], Pairing], bool]


class _Tests(dict[type, Test]):
    def __missing__(self, cls: type) -> Test:
        if not issubclass(cls, Node):
            return self.setdefault(cls, _same_scalar)
        return self.setdefault(cls, _same_chain if is_chained(cls) else _generate(cls))


def _same_scalar(a: object, b: object, pairs: object, numbering: Pairing) -> bool:
    if isinstance(a, float):
        return isinstance(b, float) and scalar_token(a) == scalar_token(b)
    return type(a) is type(b) and a == b


def _same_tuple(
    a: tuple[object, ...], b: object, pairs: dict[Node, Node], numbering: Pairing
) -> bool:
    if type(b) is not tuple or len(a) != len(b):
        return False
    for x, y in zip(a, b, strict=False):  # noqa: SIM110 (a generator would double the time)
        if not TESTS[type(x)](x, y, pairs, numbering):
            return False
    return True


def _same_map(a: Attrs, b: object, pairs: dict[Node, Node], numbering: Pairing) -> bool:
    if type(b) is not Attrs or len(a) != len(b):
        return False
    for key, x in a.items():
        if type(key) is not str:
            return _same_tuple(tuple(a.ordered()), tuple(b.ordered()), pairs, numbering)
        if key not in b or not TESTS[type(x)](x, b[key], pairs, numbering):
            return False
    return True


def _same_chain(a: Any, b: Any, pairs: dict[Node, Node], numbering: Pairing) -> bool:
    operands = []
    while type(a) in CHAINED:
        if type(a) is not type(b):
            return False
        operands.append((a.b, b.b))
        a, b = a.a, b.a
    operands.append((a, b))
    for x, y in reversed(operands):
        if not (pairs.get(x) is y or TESTS[type(x)](x, y, pairs, numbering)):
            return False
    return True


TESTS = _Tests({tuple: _same_tuple, Attrs: _same_map})

_ANY = "TESTS[x.__class__](x, y, pairs, numbering)"
_NODE = f"if not (x in pairs and pairs[x] is y or {_ANY}): return False"


def _generate(cls: type[Node]) -> Test:
    if issubclass(cls, Variable):
        body = ["if a in pairs: return pairs[a] is b", "if not numbering.pair(a, b): return False"]
        body.append("if b.compared is not a.compared and not alike(a, b): return False")
    else:
        body = ["if b.__class__ is not cls: return False"]
    body += [line for field in cls.compared for line in _field_lines(field)]
    if issubclass(cls, SHARED):
        body.append("pairs[a] = b")
    lines = ["def test(a, b, pairs, numbering):", *(f" {line}" for line in body), " return True"]
    return define("test", lines, {"TESTS": TESTS, "cls": cls, "alike": _have_same_fields})


def _have_same_fields(a: Node, b: Node) -> bool:
    """Variables of two classes can be equal: a scalar is the same in Relax and in TIR."""
    return [field.name for field in a.compared] == [field.name for field in b.compared]


def _field_lines(field: Field) -> list[str]:
    item, many, optional = field.form
    load = f"x = a.{field.name}; y = b.{field.name}"
    if item in (str, int, bool, bytes):
        lines = [f"if a.{field.name} != b.{field.name}: return False"]
    elif item is None or not issubclass(item, Node) or (many and optional):
        lines = [load, f"if not {_ANY}: return False"]
    elif many:
        lines = [load, "if len(x) != len(y): return False", "if x:", " for x, y in zip(x, y):"]
        lines.append(f"  {_NODE}")
    else:
        lines = (
            [load, "if x is not None or y is not None:", f" {_NODE}"] if optional else [load, _NODE]
        )
    return definition_lines(field, "a", lines)
