"""A whole print: a module, a function, or a fragment of one."""

from __future__ import annotations

from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.registry import dialects
from irdsl.ir.traverse import walk
from irdsl.syntax import tree

from .context import STATEMENTS, Expressions, Printer
from .layout import layout
from .module import print_function, print_module, with_header
from .names import identifier

# For a dialect with rules of its own for shared expressions, by the first word of its nodes' keys.
FRAGMENTS: dict[str, Expressions] = {}


def render(p: Printer, node: Node, width: int | None) -> str:
    """The text of a module, a function or a fragment."""
    if isinstance(node, IRModule):
        unit = print_module(p, node)
    elif isinstance(node, BaseFunc):
        unit = print_function(p, node, _own_name(node))
    else:
        return layout(_fragment(p, node), width).rstrip("\n")
    return layout(p.with_metadata(with_header(p, unit)), width)


def _fragment(p: Printer, node: Node) -> list[tree.Stmt]:
    namespaces = (part.type_key.partition(".")[0] for part in walk(node))
    namespace = next((it for it in namespaces if it != "ir"), "")
    for dialect in dialects():
        if dialect.name == namespace:
            dialect.load("print")
    p.table = FRAGMENTS.get(namespace, p.table)
    p.whole(lambda: p.statement(node))
    statements = p.close()
    return statements[-1:] if STATEMENTS[type(node)] is STATEMENTS.default else statements


def _own_name(function: BaseFunc) -> str:
    symbol = function.attrs.get("global_symbol")
    return symbol if isinstance(symbol, str) and symbol and identifier(symbol) == symbol else "main"
