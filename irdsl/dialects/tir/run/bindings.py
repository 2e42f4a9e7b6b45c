"""Thread bindings, and what their text tells about a kernel before it runs."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import IterVar
from irdsl.dialects.tir.nodes.stmt import (
    AllocBuffer,
    AttrStmt,
    For,
    SBlock,
    SBlockRealize,
    SeqStmt,
    Stmt,
)
from irdsl.interpreter import Unsupported
from irdsl.interpreter.arrays import numpy_dtype
from irdsl.ir.expr import IntImm, PrimExpr, Var, Variable
from irdsl.ir.node import Node

from .frame import THREAD_AXES
from .uses import Uses

BLOCK_TAGS = ("blockIdx.z", "blockIdx.y", "blockIdx.x")
VIRTUAL_TAGS = ("vthread", "cthread")


class Binding(NamedTuple):
    """A statement that binds a variable to a thread's id."""

    tag: str
    variable: Var
    start: PrimExpr | None
    extent: PrimExpr
    body: Stmt

    @property
    def is_virtual(self) -> bool:
        return self.tag.startswith(VIRTUAL_TAGS)


def binding(node: Node) -> Binding | None:
    if isinstance(node, For) and node.thread_binding is not None:
        return Binding(node.thread_binding, node.loop_var, node.min, node.extent, node.body)
    if isinstance(node, AttrStmt) and node.attr_key in ("thread_extent", "virtual_thread"):
        if not isinstance(thread := node.node, IterVar):
            raise Unsupported(f"the attribute {node.attr_key} names no thread", node)
        return Binding(thread.thread_tag, thread.var, None, node.value, node.body)
    return None


def runs_in_one_block(node: Stmt) -> bool:
    """Whether a statement has only serial loops around loops that are bound to threadIdx.

    TVM lifts those bindings out of it, which makes it one kernel.
    """
    if isinstance(node, SeqStmt):
        return all(map(runs_in_one_block, node.seq))
    if not isinstance(node, For):
        return False
    if node.kind == "serial":
        return runs_in_one_block(node.body)
    if node.thread_binding not in THREAD_AXES:
        return False
    threads = filter(None, map(binding, Uses(node).statements))
    return all(it.tag not in BLOCK_TAGS and isinstance(it.extent, IntImm) for it in threads)


def is_lowered(uses: Uses) -> bool:
    """Whether a kernel is past the passes that remove blocks and bound loops."""
    return not any(
        isinstance(it, SBlock) or (isinstance(it, For) and it.thread_binding)
        for it in uses.statements
    )


def allocated(uses: Uses) -> Iterable[tuple[str, int]]:
    """The scopes of the buffers that a kernel allocates, and their bytes as far as constant."""
    for statement in uses.statements:
        own = [statement.buffer] if isinstance(statement, AllocBuffer) else []
        for buffer in statement.alloc_buffers if isinstance(statement, SBlock) else own:
            count = prod(it.value for it in buffer.shape if isinstance(it, IntImm))
            yield buffer.ty.storage_scope, count * numpy_dtype(buffer.dtype).itemsize


def reductions_across_threads(uses: Uses) -> dict[Node, tuple[int, ...]]:
    """The thread axes that a block reduces over, for the block and the buffers that it writes."""
    depends: dict[Variable, set[int]] = {}
    across: dict[Node, tuple[int, ...]] = {}

    def axes_of(expr: Node) -> set[int]:
        return {axis for it in Uses(expr).counts for axis in depends.get(it, ())}

    for statement in uses.statements:
        if (thread := binding(statement)) and thread.tag in THREAD_AXES:
            depends[thread.variable] = {THREAD_AXES[thread.tag]}
        elif isinstance(statement, SBlockRealize):
            block, reduced = statement.block, set()
            for axis, value in zip(block.iter_vars, statement.iter_values, strict=True):
                depends[axis.var] = axes_of(value)
                reduced |= depends[axis.var] if axis.iter_type == "CommReduce" else set()
            if reduced and block.init:
                written = [it for it in Uses(block.init).exposed if isinstance(it, Buffer)]
                across |= dict.fromkeys([block, *written], tuple(sorted(reduced)))
    return across
