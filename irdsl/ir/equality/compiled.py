"""Writers of the canonical form, generated for each node class from its fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from irdsl.dialects.tir.nodes.prim import BinaryOp
from irdsl.ir.attrs import Attrs
from irdsl.ir.construct import define
from irdsl.ir.expr import FloatImm, GlobalVar, IntImm, Op, Range, Variable
from irdsl.ir.fields import Field
from irdsl.ir.node import CLASSES, Node
from irdsl.ir.types import Type

from .canonical import Numbering, scalar_token

Writer = Callable[[Any, list[str], dict[Node, str], Numbering], None]

# The reader shares these, so the text of each is worth keeping during one comparison.
SHARED = (Type, IntImm, FloatImm, Op, Range, GlobalVar)
# These nest to the left by the thousand in a long sum, so a loop goes through them.
CHAINED = {c for c in CLASSES.values() if issubclass(c, BinaryOp) and c.positional == ("a", "b")}


class _Writers(dict[type, Writer]):
    def __missing__(self, cls: type) -> Writer:
        writer = self[cls] = _generate(cls) if issubclass(cls, Node) else _write_scalar
        return writer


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
WRITERS.update(dict.fromkeys(CHAINED, _write_chain))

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
