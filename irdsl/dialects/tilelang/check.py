"""What TVM would refuse, but TileLang prints and lowers."""

from __future__ import annotations

from irdsl.dialects import TILELANG
from irdsl.dialects.tir.nodes.buffer import BufferRegion
from irdsl.dialects.tir.nodes.stmt import AllocBuffer, AttrStmt, Bind, For, SBlock
from irdsl.ir.expr import Variable
from irdsl.ir.node import Node
from irdsl.ir.traverse import children, walk
from irdsl.toolkit import Checker

from .operators import is_operator, is_tilelang


@TILELANG.waiver("unknown-operator")
def _own_operator(path: str, checker: Checker) -> bool:
    return is_operator(path.removeprefix("T.")) and checker.of_root(is_tilelang)


@TILELANG.waiver("undefined-variable", "out-of-scope")
def _defined_elsewhere(var: Variable, checker: Checker) -> bool:
    """Its passes leave stale variables in regions and assumptions, and name a loop's variable or an
    allocation's pointer before the definition. A let's variable may outlive its body."""
    if not checker.of_root(is_tilelang):
        return False
    is_note = any(isinstance(it, BufferRegion) or _is_assumed(it, var) for it in checker.parents)
    return is_note or any(_defines(it, var) for it in checker.of_root(_definitions))


def _is_assumed(node: Node, var: Variable) -> bool:
    is_assumption = isinstance(node, AttrStmt) and node.attr_key == "tl.assume"
    return is_assumption and any(var in walk(it) for it in children(node)[:1])


def _definitions(function: Node) -> list[Node]:
    return [it for it in walk(function) if isinstance(it, For | AllocBuffer | Bind | SBlock)]


def _defines(node: Node, var: Variable) -> bool:
    """The dump declares such a variable ahead, so it has the name of the one defined later."""
    if isinstance(node, For | AllocBuffer):
        defined = node.loop_var if isinstance(node, For) else node.buffer
        return defined.name == var.name and defined is not var
    if isinstance(node, SBlock):
        return var in node.alloc_buffers
    return isinstance(node, Bind) and node.var is var and var.dtype == "handle"
