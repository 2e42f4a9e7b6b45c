"""Writers of the canonical form, generated for each node class from its fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from irdsl.ir.attrs import Attrs
from irdsl.ir.construct import define
from irdsl.ir.expr import FloatImm, GlobalVar, IntImm, Op, PrimExpr, Range, Variable
from irdsl.ir.fields import Field
from irdsl.ir.node import Node
from irdsl.ir.types import Type

from .canonical import Numbering, scalar_token

Writer = Callable[[Any, list[str], dict[Node, str], Numbering], None]

# The reader shares these, so the text of each is worth keeping during one comparison.
SHARED = (Type, IntImm, FloatImm, Op, Range, GlobalVar)
# The classes met so far that nest by the thousand in a long sum, so that a loop goes through them.
CHAINED: set[type] = set()


def is_chained(cls: type) -> bool:
    if issubclass(cls, PrimExpr) and cls.chains and cls.positional == ("a", "b"):
        CHAINED.add(cls)
    return cls in CHAINED


class _Writers(dict[type, Writer]):
    def __missing__(self, cls: type) -> Writer:
        if not issubclass(cls, Node):
            return self.setdefault(cls, _write_scalar)
        return self.setdefault(cls, _write_chain if is_chained(cls) else _generate(cls))


def _write_scalar(value: object, out: list[str], known: object, numbering: Numbering) -> None:
    out.append(scalar_token(value))


def _write_tuple(
    items: tuple[object, ...], out: list[str], known: dict[Node, str], numbering: Numbering
) -> None:
    out.append(f"[{len(items)}")
    for item in items:
        WRITERS[type(item)](item, out, known, numbering)


def _write_map(items: Attrs, out: list[str], known: dict[Node, str], numbering: Numbering) -> None:
    out.append(f"{{{len(items)}")
    if items:
        for key, item in items.ordered():
            WRITERS[type(key)](key, out, known, numbering)
            WRITERS[type(item)](item, out, known, numbering)


def _write_chain(node: Any, out: list[str], known: dict[Node, str], numbering: Numbering) -> None:
    operands = []
    while type(node) in CHAINED:
        out.append(node.type_key)
        operands.append(node.b)
        node = node.a
    operands.append(node)
    for x in reversed(operands):
        out.append(known[x]) if x in known else WRITERS[type(x)](x, out, known, numbering)


WRITERS = _Writers({tuple: _write_tuple, Attrs: _write_map})

_ANY = "WRITERS[x.__class__](x, out, known, numbering)"
_NODE = f"out.append(known[x]) if x in known else {_ANY}"


def _generate(cls: type[Node]) -> Writer:
    body = [line for field in cls.compared for line in _field_lines(field)]
    if issubclass(cls, Variable):
        again = "if node in known: return out.append(known[node])"
        body = [again, "out.append(numbering.introduce(node))", *body]
    else:
        body = [f"out.append({cls.type_key!r})", *body]
    if issubclass(cls, SHARED):
        keep = "if count == len(numbering.variables): known[node] = ' '.join(out[start:])"
        body = ["start, count = len(out), len(numbering.variables)", *body, keep]
    lines = ["def write(node, out, known, numbering):", *(f" {line}" for line in body)]
    return define("write", lines, {"WRITERS": WRITERS})


def _field_lines(field: Field) -> list[str]:
    item, many, optional = field.form
    load = f"x = node.{field.name}"
    if item is str and not (many or optional):
        lines = [load, "out.append(f'{len(x)}\"{x}')"]
    elif item is None or not issubclass(item, Node) or (many and optional):
        lines = [load, _ANY]
    elif many:
        each = ["out.append(f'[{len(x)}')", f"for x in node.{field.name}: {_NODE}"]
        lines = [load, *each]
    else:
        lines = [load, f"out.append('None') if x is None else {_NODE}" if optional else _NODE]
    return definition_lines(field, "node", lines)


def definition_lines(field: Field, owner: str, lines: list[str]) -> list[str]:
    """The lines that handle a field, with those that note the variables it defines."""
    value = f"{owner}.{field.name}"
    if field.role == "pattern":
        return ["since = len(numbering.variables)", *lines, f"numbering.define({value}, since)"]
    if field.role == "binds":
        single = field.form.item is not None and not field.form.many
        return [*lines, f"numbering.{'defined.add' if single else 'define'}({value})"]
    return lines


def write(value: object, numbering: Numbering) -> str:
    out: list[str] = []
    WRITERS[type(value)](value, out, numbering.known, numbering)
    return " ".join(out)
