"""The passes that need to know what TIR's statements mean."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress

from irdsl.dialects.tir.arith.regions import infer_regions
from irdsl.dialects.tir.nodes.stmt import (
    AllocBuffer,
    For,
    SBlock,
    SBlockRealize,
    SeqStmt,
    Stmt,
    sequence,
)
from irdsl.ir.expr import Expr, IntImm, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.scope import free_variables
from irdsl.ir.traverse import children
from irdsl.transform.simplification import does_nothing
from irdsl.transform.substitution import substitute

from .generic import Choose


def drop_statements(body: SeqStmt, choose: Choose) -> Stmt | None:
    kept = [it for it in body.seq if not choose()]
    return sequence(kept) if len(kept) < len(body.seq) else None


def empty_statement(stmt: Stmt, choose: Choose) -> Stmt | None:
    """For the last statement of a body, which cannot be dropped."""
    is_compound = any(isinstance(it, Stmt) for it in children(stmt))
    return sequence([]) if not (does_nothing(stmt) or is_compound) and choose() else None


def first_iteration(loop: For, choose: Choose) -> Stmt | None:
    return substitute(loop.body, {loop.loop_var: loop.min}) if choose() else None


def make_serial(loop: For, choose: Choose) -> Stmt | None:
    is_chosen = loop.kind != "serial" and choose()
    return loop.replace(kind="serial", thread_binding=None) if is_chosen else None


def inline_block(realize: SBlockRealize, choose: Choose) -> Stmt | None:
    """A block's body, with the values of its axes. Its `T.init` and `T.where` are dropped."""
    block = realize.block
    if block.match_buffers or not choose():
        return None
    axes: dict[Variable, Expr] = {
        axis.var: value for axis, value in zip(block.iter_vars, realize.iter_values, strict=True)
    }
    return sequence([*map(AllocBuffer, block.alloc_buffers), substitute(block.body, axes)])


def drop_axes(realize: SBlockRealize, choose: Choose) -> Stmt | None:
    """Drop the axes that are unused or bound to a constant."""
    block, used = realize.block, set(free_variables(realize.block.body))
    axes = dict(zip(block.iter_vars, realize.iter_values, strict=True))
    idle = (it for it, value in axes.items() if isinstance(value, IntImm) or it.var not in used)
    dropped: dict[Variable, Expr] = {
        it.var: it.dom.min if it.dom and it.var not in used else axes[it] for it in idle if choose()
    }
    if not dropped:
        return None
    kept = tuple([it for it in axes if it.var not in dropped])
    block = substitute(block.replace(iter_vars=kept), dropped)
    return realize.replace(block=block, iter_values=tuple([axes[it] for it in kept]))


def with_new_regions(node: Node, unchanged: Container[Node]) -> Node | None:
    """A block whose body was edited gets the `T.reads` and `T.writes` of its new body."""
    if isinstance(node, SBlock) and (node.reads or node.writes):
        with suppress(IRError):  # the body takes a buffer's address
            if node.body not in unchanged or (node.init and node.init not in unchanged):
                reads, writes = infer_regions(node)
                return node.replace(reads=reads, writes=writes)
    return None
