"""A traversal that knows where each node stands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar, cast

from .expr import Statement, Variable
from .node import AnyNode, Node, require_node
from .scope import scoping
from .traverse import children

N = TypeVar("N", bound=Node)


class Cursor:
    """One place of a node. `parent` is the cursor of the node around it, or None at the root.

    `leaving` is true when the traversal comes back to it, after all that lies inside it.
    """

    __slots__ = ("node", "parent", "leaving", "_is_pruned", "_enclosing")

    def __init__(self, node: Node, parent: Cursor | None, leaving: bool = False) -> None:
        self.node = cast(AnyNode, node)
        self.parent = parent
        self.leaving = leaving
        self._is_pruned = False
        self._enclosing: dict[object, tuple[Node, ...]] = {}

    def prune(self) -> None:
        """Leave out what lies inside this node."""
        self._is_pruned = True

    def enclosing(self, kind: type[N] | tuple[type[N], ...]) -> tuple[N, ...]:
        """The nodes of a class around this one, from the outermost in.

        A statement with a body encloses only that: a loop's bounds are not inside the loop.
        """
        path, at = [], self
        while at.parent and kind not in at._enclosing:  # remembered, so that a chain is linear
            path.append((at, at.parent.node))
            at = at.parent
        found = at._enclosing.get(kind, ())
        for at, around in reversed(path):
            if isinstance(around, kind) and not _is_header(at.node, around):
                found += (around,)
            at._enclosing[kind] = found
        return cast(tuple[N, ...], found)


def _is_header(part: Node, whole: Node) -> bool:
    cls: type = type(whole)
    order = scoping(cls) if isinstance(whole, Statement) else None
    return bool(order and order.bodies) and not isinstance(part, Statement)


def traverse(node: Node, leaving: bool = False) -> Iterator[Cursor]:
    """A cursor at each node that `walk` gives. With `leaving`, it comes again after its inside."""
    require_node(node)
    stack, variables = [Cursor(node, None)], set[Node]()
    while stack:
        cursor = stack.pop()
        yield cursor
        if cursor.leaving:
            continue
        if leaving:
            stack.append(Cursor(cursor.node, cursor.parent, leaving=True))
        if not (cursor._is_pruned or cursor.node in variables):
            stack += [Cursor(child, cursor) for child in reversed(children(cursor.node))]
        if isinstance(cursor.node, Variable):
            variables.add(cursor.node)
