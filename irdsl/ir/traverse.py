"""Walking and rewriting, with explicit stacks so that no depth is too great."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from operator import is_
from typing import TypeVar, cast

from .attrs import Attrs
from .expr import Variable
from .fields import SCALARS, Field
from .node import AnyNode, Node, require_node

N = TypeVar("N", bound=Node)
K = TypeVar("K", bound=Node)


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


def walk(node: Node, prune: Callable[[Node], object] | None = None) -> Iterator[Node]:
    """Every node, parents first. A variable comes at each use, and its type after the first.

    What lies inside a node for which `prune` is true is left out.
    """
    require_node(node)
    stack, variables = [node], set()
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Variable):
            if node in variables:
                continue
            variables.add(node)
        if not (prune and prune(node)):
            stack += reversed(children(node))


def bottom_up(root: Node, inside: Callable[[Node], list[Node]] = children) -> Iterator[Node]:
    """Each distinct node once, after all that it holds."""
    require_node(root)
    stack, entered = [(root, False)], set()
    while stack:
        node, finished = stack.pop()
        if finished:
            yield node
        elif node not in entered:
            entered.add(node)
            stack.append((node, True))
            stack += [(child, False) for child in reversed(inside(node)) if child not in entered]


def rewrite(
    node: N,
    function: Callable[[AnyNode], Node | None],
    prune: Callable[[Node], object] | None = None,
) -> N:
    """Rebuild bottom up, with `function` giving each node's replacement, or None to keep it.

    Whatever did not change is shared. The function sees each distinct node once, so a replaced
    variable is replaced at its definition and at every use. The walk does not go inside a node
    for which `prune` is true.
    """

    def inside(part: Node) -> list[Node]:
        return [] if prune and prune(part) else children(part)

    changed: dict[Node, Node] = {}
    for old in bottom_up(node, inside if prune else children):
        is_open = changed and not (prune and prune(old))
        fields = changed_fields(old, child_fields(old.declared), changed.get) if is_open else None
        new = old.replace(**fields) if fields else old
        new = function(new) or new  # type: ignore[arg-type]
        if new is not old:
            changed[old] = new
    return cast(N, changed.get(node, node))


def substitute(node: N, replacements: Mapping[K, Node]) -> N:
    """Put nodes in the place of others, with no regard for scopes or for variables' types."""
    changed: dict[Node, Node] = dict(replacements.items())

    def is_whole(part: Node) -> bool:
        return part in changed or isinstance(part, Variable)

    return rewrite(node, changed.get, is_whole) if changed else node


def changed_fields(
    node: Node, names: Iterable[str], new: Callable[[Node, Node], Node]
) -> dict[str, object]:
    """The fields that change when each child becomes `new(child, child)`, as in a dict's `get`."""
    fields = {}
    for name in names:
        old = getattr(node, name)
        if (value := _updated(old, new)) is not old:
            fields[name] = value
    return fields


def _updated(value: object, new: Callable[[Node, Node], Node]) -> object:
    if isinstance(value, Node):
        return new(value, value)
    if isinstance(value, tuple):
        items = [_updated(item, new) for item in value]
        return value if all(map(is_, items, value)) else tuple(items)
    if isinstance(value, dict):
        made = [(_updated(key, new), _updated(item, new)) for key, item in value.items()]
        is_same = all(a is b and value[a] is item for a, (b, item) in zip(value, made, strict=True))
        return value if is_same else Attrs(made)
    return value
