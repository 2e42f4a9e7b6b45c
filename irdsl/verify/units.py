"""Checking a module, a function or a loose node."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable

from irdsl.dialects.relax import nodes as relax
from irdsl.dialects.tir.nodes.stmt import PrimFunc, Stmt
from irdsl.ir.errors import Diagnostic
from irdsl.ir.expr import BaseFunc, GlobalVar, PrimExpr
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node

from .checker import Checker


def check(node: Node) -> list[Diagnostic]:
    """The errors and warnings in a node, in the order of the text that it came from.

    A node that is less than a function may use variables that are defined around it.
    """
    if not isinstance(node, Node):
        raise TypeError(f"check takes a node, not {type(node).__name__}")
    return in_order(findings(node, () if isinstance(node, IRModule | BaseFunc) else [node]))


def findings(
    node: Node, incomplete: Collection[Node], known: Container[str] = ()
) -> list[Diagnostic]:
    """`incomplete` nodes lack some definitions. A GlobalVar among them could not be read."""
    if not isinstance(node, IRModule):
        return _checker(node, None, node not in incomplete).run(node)
    outside = Checker()
    outside.place = node.span
    outside.targets((node.attrs, node.global_infos))
    found = outside.findings
    unread = {it.name for it in incomplete if isinstance(it, GlobalVar)}
    unread |= {name for name, function in node.functions.items() if function in incomplete}
    for name, function in node.functions.items():
        if name in known:
            continue
        checker = _checker(function, node, function not in incomplete)
        checker.unread = unread
        symbol = function.attrs.get("global_symbol", name)
        if isinstance(function, relax.Function) and symbol != name:
            checker.error(f"the function '{name}' has the global_symbol '{symbol}'", function.span)
        found += checker.run(function)
    return found


def in_order(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Each finding once, by position."""
    return sorted(dict.fromkeys(found), key=lambda it: (it.line or 0, it.column or 0))


def _checker(node: Node, module: IRModule | None, complete: bool) -> Checker:
    if isinstance(node, PrimFunc | Stmt | PrimExpr):
        from irdsl.dialects.tir.check import TirChecker

        return TirChecker(module, complete)
    from irdsl.dialects.relax.check import RelaxChecker

    return RelaxChecker(module, complete)
