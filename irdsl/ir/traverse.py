"""Walking and rewriting, with explicit stacks so that no depth is too great."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

from .attrs import Attrs
from .expr import Variable
from .fields import SCALARS, Field
from .node import Node

N = TypeVar("N", bound=Node)


@cache
def child_fields(declared: tuple[Field, ...]) -> tuple[str, ...]:
    """The fields of a class that can hold nodes."""
    held = (f for f in declared if f.role not in ("derived", "inferred") and f.name != "span")
    return tuple(f.name for f in held if f.form.item not in SCALARS)


def children(node: Node) -> list[Node]:
    """The nodes directly inside a node, in the order of its fields."""
    found: list[Node] = []
    for name in child_fields(node.declared):
        gather(getattr(node, name), found)
    return found


def gather(value: object, found: list[Node]) -> None:
    """Add the outermost nodes in a field's value to `found`."""
    if isinstance(value, Node):
        found.append(value)
    elif isinstance(value, tuple):
        for item in value:
            gather(item, found)
    elif isinstance(value, dict):
        for pair in value.items():
            gather(pair, found)


def walk(node: Node) -> Iterator[Node]:
    """Every node, parents first. A variable comes at each use, and its type after the first."""
    stack, variables = [node], set()
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Variable):
            if node in variables:
                continue
            variables.add(node)
        stack += reversed(children(node))


def bottom_up(root: Node, inside: Callable[[Node], list[Node]] = children) -> Iterator[Node]:
    """Each distinct node once, after all that it holds."""
    stack, entered = [(root, False)], set()
    while stack:
        node, finished = stack.pop()
        if finished:
            yield node
        elif node not in entered:
            entered.add(node)
            stack.append((node, True))
            stack += [(child, False) for child in reversed(inside(node)) if child not in entered]


def rewrite(node: N, function: Callable[[Any], Node | None]) -> N:
    """Rebuild bottom up, with `function` giving each node's replacement, or None to keep it.

    Whatever did not change is shared. The function sees each distinct node once, so a replaced
    variable is replaced at its definition and at every use.
    """
    changed: dict[Node, Any] = {}
    for old in bottom_up(node):
        new = _rebuilt(old, changed) if changed else old
        new = function(new) or new
        if new is not old:
            changed[old] = new
    result: N = changed.get(node, node)
    return result


def substitute(node: N, replacements: dict[Any, Any]) -> N:
    """Put nodes in the place of others. The types of variables are not looked into."""

    def inside(part: Node) -> list[Node]:
        return [] if part in replacements or isinstance(part, Variable) else children(part)

    changed = dict(replacements)
    for old in bottom_up(node, inside) if changed else ():
        if old not in changed and not isinstance(old, Variable):
            changed[old] = _rebuilt(old, changed)
    result: N = changed.get(node, node)
    return result


def _rebuilt(node: Node, changed: dict[Node, Any]) -> Node:
    fields = {}
    for name in child_fields(node.declared):
        old = getattr(node, name)
        if (new := _updated(old, changed)) is not old:
            fields[name] = new
    return node.replace(**fields) if fields else node


def _updated(value: Any, changed: dict[Node, Any]) -> Any:
    if isinstance(value, Node):
        return changed.get(value, value)
    if isinstance(value, tuple):
        items = [_updated(item, changed) for item in value]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else tuple(items)
    if isinstance(value, dict):
        pairs = tuple(value.items())
        return value if (new := _updated(pairs, changed)) is pairs else Attrs(new)
    return value
