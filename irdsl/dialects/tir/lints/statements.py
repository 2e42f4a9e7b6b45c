"""Statements that make no sense as they stand."""

from __future__ import annotations

from irdsl.dialects import TIR
from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.prim import EQ, BinaryOp, is_call
from irdsl.dialects.tir.nodes.stmt import Evaluate, For, IfThenElse, Stmt, While
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import IntImm
from irdsl.ir.scope import scoping
from irdsl.toolkit import Checker


@TIR.lint("no-effect", Evaluate)
def _no_effect(node: Evaluate, checker: Checker) -> str | None:
    """A value stands as a statement, without T.evaluate."""
    if node.span and node.span == node.value.span and isinstance(node.value, BinaryOp | BufferLoad):
        return "this has no effect" + "; a store is written with `=`" * (type(node.value) is EQ)
    return None


@TIR.lint("loop-step", For)
def _step(loop: For, checker: Checker) -> str | None:
    """A loop's step is zero or negative."""
    if isinstance(loop.step, IntImm) and loop.step.value <= 0:
        return f"a loop counts upwards, so with a step of {loop.step.value} it never ends"
    return None


@TIR.lint("float-condition", IfThenElse, While)
def _condition(node: IfThenElse | While, checker: Checker) -> None:
    """The condition of an `if` or a `while` is a float."""
    if data_type(dtype := node.condition.dtype).is_float:
        message = f"this condition is a {dtype}; compare it with something"
        checker.warn("float-condition", message, node.condition.span)


@TIR.lint("jump-outside-loop", Evaluate)
def _jump(node: Evaluate, checker: Checker) -> str | None:
    """A `break` or a `continue` has no loop around it."""
    for word in ("break", "continue"):
        if is_call(node.value, f"tirx.{word}_loop") and not any(map(_may_loop, checker.parents)):
            return f"`{word}` stands outside any loop" if checker.complete else None
    return None


def _may_loop(node: object) -> bool:
    """Another dialect's statement with a body may be a loop too."""
    cls: type = type(node)
    is_foreign = isinstance(node, Stmt) and not cls.__module__.startswith(f"{TIR.package}.")
    return isinstance(node, For | While) or (is_foreign and scoping(cls) is not None)
