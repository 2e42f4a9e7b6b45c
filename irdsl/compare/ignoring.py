"""Taking out of two sides what a comparison was told to ignore."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple, TypeVar

from irdsl.dialects.relax.nodes import ExternFunc
from irdsl.dialects.tir.nodes.stmt import AttrStmt
from irdsl.ir.attrs import Attrs
from irdsl.ir.equality import structural_hash
from irdsl.ir.expr import BaseFunc, GlobalVar
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.traverse import rewrite, walk
from irdsl.transform.functions import with_callees_renamed

from .align import GAP_COST, align, unique_matches

T = TypeVar("T")
N = TypeVar("N", bound=Node)
M = TypeVar("M", bound=IRModule)


class Ignored(NamedTuple):
    """What a comparison leaves out: the names of private functions, and some attributes."""

    private_names: bool = False
    attrs: Collection[str] = ()

    def removed_from(self, a: T, b: T) -> tuple[T, T]:
        keys = [self.attrs] if isinstance(self.attrs, str) else self.attrs
        if keys and isinstance(a, Node) and isinstance(b, Node):
            a, b = _without_attrs(a, keys), _without_attrs(b, keys)
        if self.private_names and isinstance(a, IRModule) and isinstance(b, IRModule):
            b = _with_names_of(a, b)
        return a, b


def _without_attrs(root: N, keys: Collection[str]) -> N:
    """A node without some attributes of its modules, functions, calls, blocks and loops."""

    def strip(node: Node) -> Node | None:
        if isinstance(node, AttrStmt) and node.attr_key in keys:
            return node.body
        for name in ("attrs", "annotations"):
            held = getattr(node, name, None)
            if isinstance(held, Attrs) and any(key in held for key in keys):
                node = node.replace(**{name: held.without(*keys)})
        return node

    return rewrite(root, strip)


def _with_names_of(left: IRModule, right: M) -> M:
    """The right module, with its private functions named as their counterparts on the left."""
    names = {theirs: ours for ours, theirs in _counterparts(left, right)}
    taken = {*names.values(), *right}
    for name in set(names.values()).intersection(right).difference(names):
        names[name] = next(new for n in range(len(taken)) if (new := f"{name}_{n}") not in taken)
        taken.add(names[name])
    renamed = with_callees_renamed(right, names)
    return renamed.replace(functions={names.get(n, n): f for n, f in renamed.functions.items()})


def _is_private(function: BaseFunc) -> bool:
    return "global_symbol" not in function.attrs and not isinstance(function, ExternFunc)


class _PrivateFunctions:
    """A module's private functions, each with a hash that leaves out the private names."""

    def __init__(self, module: IRModule) -> None:
        self.module = module
        blanks = {name: "" for name in module if _is_private(module[name])}
        anonymous = {name: with_callees_renamed(module[name], blanks) for name in blanks}
        self.contents = {name: structural_hash(it, True) for name, it in anonymous.items()}
        self.unpaired = dict(self.contents)

    def called_by(self, caller: str) -> list[str]:
        names = (it.name for it in walk(self.module[caller]) if isinstance(it, GlobalVar))
        return [name for name in names if name in self.contents]


def _counterparts(left: IRModule, right: IRModule) -> list[tuple[str, str]]:
    """Private functions pair by a content that no other has, then by where they are called."""
    ours, theirs = _PrivateFunctions(left), _PrivateFunctions(right)
    pairs = [
        (n, n) for n in left if n in right and n not in ours.unpaired and n not in theirs.unpaired
    ]

    def pair(candidates: Iterator[tuple[str, str]]) -> None:
        for one, other in candidates:
            if one in ours.unpaired and other in theirs.unpaired:
                del ours.unpaired[one], theirs.unpaired[other]
                pairs.append((one, other))

    a, b = list(ours.contents), list(theirs.contents)
    unique = unique_matches([*ours.contents.values()], [*theirs.contents.values()])
    pair((a[i], b[j]) for i, j in unique)
    for one, other in pairs:
        pair(_called_alike(ours, one, theirs, other))
    by_content = defaultdict(list)
    for name, content in reversed(theirs.unpaired.items()):
        by_content[content].append(name)
    pair((n, by_content[c].pop()) for n, c in list(ours.unpaired.items()) if by_content[c])
    pair((name, name) for name in list(ours.unpaired))
    return pairs


def _called_alike(
    ours: _PrivateFunctions, one: str, theirs: _PrivateFunctions, other: str
) -> Iterator[tuple[str, str]]:
    a, b = ours.called_by(one), theirs.called_by(other)
    keys = [ours.contents[name] for name in a], [theirs.contents[name] for name in b]
    return ((a[i], b[j]) for i, j in align([keys], lambda i, j: GAP_COST - (a[i] == b[j])))
