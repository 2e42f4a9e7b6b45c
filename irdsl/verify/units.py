"""Checking a module, a function or a loose node."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable

from irdsl.ir.errors import Diagnostic
from irdsl.ir.expr import BaseFunc, GlobalVar
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.registry import dialects, load_extensions

from .checker import CHECKERS, Checker
from .suppression import unsuppressed


def check(node: Node) -> list[Diagnostic]:
    """The errors and warnings in a node, in the order of the text that it came from.

    A node that is less than a function may use variables that are defined around it.
    """
    if not isinstance(node, Node):
        raise TypeError(f"check takes a node, not {type(node).__name__}")
    found = findings(node, () if isinstance(node, IRModule | BaseFunc) else [node])
    return in_order(unsuppressed(found))


def findings(
    node: Node, incomplete: Collection[Node], known: Container[str] = ()
) -> list[Diagnostic]:
    """`incomplete` nodes lack some definitions. A GlobalVar among them could not be read."""
    load_extensions()  # their lints may be about any dialect's nodes
    for dialect in dialects():
        if not dialect.is_built_in:
            dialect.load("check")
    if not isinstance(node, IRModule):
        return CHECKERS[type(node)](None, node not in incomplete).run(node)
    outside = Checker(node)
    outside.place = node.span
    outside.targets((node.attrs, node.global_infos))
    found = outside.findings
    outside.lint(node)
    _distinct_symbols(node, outside)
    unread = {it.name for it in incomplete if isinstance(it, GlobalVar)}
    unread |= {name for name, function in node.functions.items() if function in incomplete}
    for name, function in node.functions.items():
        if name in known:
            continue
        checker = CHECKERS[type(function)](node, function not in incomplete)
        checker.unread = unread
        checker.function_name = name
        found += checker.run(function)
    return found


def _distinct_symbols(module: IRModule, checker: Checker) -> None:
    owners: dict[object, str] = {}
    for name, function in module.functions.items():
        symbol = function.attrs.get("global_symbol")
        if symbol and (first := owners.setdefault(symbol, name)) != name:
            message = f"the functions '{first}' and '{name}' both have the global_symbol '{symbol}'"
            checker.warn("duplicate-symbol", message, checker.name(name))


def in_order(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Each finding once, by position."""
    return sorted(dict.fromkeys(found), key=lambda it: (it.line or 0, it.column or 0))


def known_codes() -> dict[str, str]:
    """What each code of each dialect means."""
    load_extensions()
    for dialect in dialects():
        dialect.load("check")
    return {code: meaning for it in dialects() for code, meaning in it.codes.items()}
