"""The names of a module's functions, and the references to them."""

from __future__ import annotations

from collections.abc import KeysView, Mapping
from typing import TypeVar

from irdsl.ir.expr import BaseFunc, GlobalVar
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.traverse import bottom_up, rewrite

N = TypeVar("N", bound=Node)


def callees(function: Node) -> KeysView[str]:
    """The names of the functions that one refers to, in the order of first use."""
    return {it.name: None for it in bottom_up(function) if isinstance(it, GlobalVar)}.keys()


def uncalled(module: IRModule) -> list[str]:
    """The functions that no other refers to."""
    called = {callee for name in module for callee in callees(module[name]) if callee != name}
    return [name for name in module if name not in called]


def callees_first(module: IRModule) -> list[tuple[str, BaseFunc]]:
    """A module's functions, each after those that it calls."""

    def called(node: Node) -> list[Node]:
        names = module if node is module else callees(node)
        return [module[name] for name in names if name in module]

    order = {function: n for n, function in enumerate(bottom_up(module, called))}
    return sorted(module.functions.items(), key=lambda item: order[item[1]])


def with_callees_renamed(root: N, names: Mapping[str, str]) -> N:
    def rename(node: Node) -> Node | None:
        if isinstance(node, GlobalVar) and names.get(node.name, node.name) != node.name:
            return node.replace(name=names[node.name])
        return None

    return rewrite(root, rename)
