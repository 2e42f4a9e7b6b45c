"""The canonical form of a node: one string that equal nodes, and only they, have in common.

It lists the compared fields in order, with variables numbered as they first appear. `tokens`
defines it. `compiled` writes the same string several times as fast, but by recursion.
"""

from __future__ import annotations

from collections.abc import Iterator

from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import Variable
from irdsl.ir.node import Node


class Numbering:
    """The variables met so far, and those of them that have a definition."""

    def __init__(self) -> None:
        self.known: dict[Node, str] = {}
        self.variables: list[Variable] = []
        self.defined: set[Node] = set()

    def introduce(self, variable: Variable) -> str:
        """Number a variable, and give the token for its first appearance."""
        self.known[variable] = f"%{len(self.variables)}"
        self.variables.append(variable)
        return "dataflow" if variable.in_dataflow else "var"

    def define(self, value: object, since: int | None = None) -> None:
        """Note the variables of a binding field, and for a pattern those first met inside it."""
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, Variable):
                self.defined.add(item)
        if since is not None:
            self.defined.update(self.variables[since:])

    def free(self) -> list[tuple[int, Variable]]:
        return [(n, v) for n, v in enumerate(self.variables) if v not in self.defined]


class Step:
    """A value, and the way to it: `key` is a field's name, an index or a map's key."""

    __slots__ = ("value", "key", "parent")

    def __init__(self, value: object, key: object = None, parent: Step | None = None) -> None:
        self.value, self.key, self.parent = value, key, parent


def scalar_token(value: object) -> str:
    if isinstance(value, str):
        return f'{len(value)}"{value}'
    if isinstance(value, float):
        return value.hex()
    if isinstance(value, bytes):
        return f"b{value.hex()}"
    return str(value)


def tokens(root: object, numbering: Numbering) -> Iterator[tuple[str, Step]]:
    """The tokens of the canonical form, each with its place."""
    stack: list[Iterator[Step]] = [iter([Step(root)])]
    while stack:
        if (step := next(stack[-1], None)) is None:
            stack.pop()
            continue
        value = step.value
        if isinstance(value, Variable) and value in numbering.known:
            yield numbering.known[value], step
        elif isinstance(value, Node):
            yield (
                numbering.introduce(value) if isinstance(value, Variable) else value.type_key,
                step,
            )
            stack.append(_fields(value, step, numbering))
        elif isinstance(value, tuple):
            yield f"[{len(value)}", step
            stack.append(iter([Step(item, n, step) for n, item in enumerate(value)]))
        elif isinstance(value, Attrs):
            yield f"{{{len(value)}", step
            stack.append(iter([Step(x, k, step) for k, v in value.ordered() for x in (k, v)]))
        else:
            yield scalar_token(value), step


def _fields(node: Node, step: Step, numbering: Numbering) -> Iterator[Step]:
    for field in node.compared:
        value, since = getattr(node, field.name), len(numbering.variables)
        yield Step(value, field.name, step)
        if field.role != "compared":
            numbering.define(value, since if field.role == "pattern" else None)
