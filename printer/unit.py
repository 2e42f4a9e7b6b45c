"""Nodes to text."""

from __future__ import annotations

from irdsl.ir.attrs import describe
from irdsl.ir.collector import paused_gc
from irdsl.ir.expr import BaseFunc
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.traverse import walk
from irdsl.syntax import tree
from irdsl.versions import version_named

from .context import STATEMENTS, Printer
from .layout import layout
from .module import print_function, print_module, with_header
from .names import identifier


def script(node: Node, width: int | None = None, target: str | None = None) -> str:
    """TVMScript that reads back as the same IR.

    It is in TVM's style, or with a `width` wrapped as Black would. `target` is a TVM version:
    the IR is converted for it, and what it cannot express raises a ParseError. With no target,
    the print is the newest version's, and keeps even what only older ones had.
    """
    if not isinstance(node, Node):
        raise TypeError(f"expected a node, got {describe(node)}")
    with paused_gc():
        try:
            p, converted = (Printer(), node) if target is None else _for_target(node, target)
            text = p.finished(layout(_statements(p, converted), width))
        except RecursionError:
            raise IRError("this IR is nested too deeply to be written as a script") from None
    return text if isinstance(node, IRModule | BaseFunc) else text.rstrip("\n")


def _for_target(node: Node, target: str) -> tuple[Printer, Node]:
    from irdsl.versions.conversion import convert
    from irdsl.versions.printing import TargetPrinter

    p = TargetPrinter(version_named(target))
    return p, convert(node, p.version)


def _statements(p: Printer, node: Node) -> list[tree.Stmt]:
    if isinstance(node, IRModule):
        return p.with_metadata(with_header(p, print_module(p, node)))
    if isinstance(node, BaseFunc):
        return p.with_metadata(with_header(p, print_function(p, node, _own_name(node))))
    is_tir = node.type_key.startswith("tirx.")
    if not is_tir and any(part.type_key.startswith("relax.") for part in walk(node)):
        from irdsl.dialects.relax.print import RELAX

        p.table = RELAX
    p.whole(lambda: p.statements[type(node)](p, node))
    statements = p.close()
    is_expression = STATEMENTS[type(node)] is STATEMENTS[Node]
    return statements[-1:] if is_expression else statements


def _own_name(function: BaseFunc) -> str:
    symbol = function.attrs.get("global_symbol")
    return symbol if isinstance(symbol, str) and symbol and identifier(symbol) == symbol else "main"
