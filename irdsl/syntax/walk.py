"""Walking and rewriting syntax trees, without recursion."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from irdsl.syntax.tree import Tree


def children(tree: Tree) -> list[Tree]:
    """The trees directly inside a tree, in the order of its fields."""
    found: list[Tree] = []
    for field in tree.fields:
        _gather(getattr(tree, field), found)
    return found


def _gather(value: object, found: list[Tree]) -> None:
    if isinstance(value, Tree):
        found.append(value)
    elif isinstance(value, (list, tuple)):
        for item in value:
            _gather(item, found)


def walk(tree: Tree) -> Iterator[Tree]:
    """Every tree in a tree, parents first."""
    pending = [tree]
    while pending:
        tree = pending.pop()
        yield tree
        pending += reversed(children(tree))


def rewrite(tree: Tree, function: Callable[[Tree], Tree | None]) -> Tree:
    """Replace each tree, children first, by what the function returns. None keeps it.

    The original is left alone, and shares whatever did not change with the result.
    """
    results: dict[int, Tree] = {}
    for old in reversed(list(walk(tree))):
        if id(old) in results:
            continue
        new = old
        if any(results[id(child)] is not child for child in children(old)):
            make: Callable[..., Tree] = type(old)
            fields = (_replaced(getattr(old, field), results) for field in old.fields)
            new = make(*fields, old.start, old.end)
        results[id(old)] = function(new) or new
    return results[id(tree)]


def _replaced(value: Any, results: dict[int, Tree]) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(_replaced(item, results) for item in value)
    return results[id(value)] if isinstance(value, Tree) else value
