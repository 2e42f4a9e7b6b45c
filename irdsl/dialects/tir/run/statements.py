"""The rule of each statement."""

from __future__ import annotations

import numpy as np

from irdsl.dialects.tir.nodes import stmt
from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import CommReducer, op_name
from irdsl.dialects.tir.nodes.stmt import UnknownBuffer, UnknownScope
from irdsl.interpreter import NODES, Unsupported
from irdsl.ir.expr import IntImm, StringImm

from . import buffers, kernels
from .accesses import locate, write
from .frame import Frame
from .loops import Loop, run_while
from .reductions import accumulate, separate_updates

# Other attributes only annotate their bodies.
_DEFINING_ATTRIBUTES = ("buffer_bind_scope",)
# The annotation in which an older version's T.allocate_const keeps its elements.
CONSTANT_ELEMENTS = "legacy.elements"

NODES.add({stmt.While: run_while})


@NODES.register(stmt.SeqStmt)
def _sequence(frame: Frame, node: stmt.SeqStmt) -> None:
    updates = separate_updates(frame, node) if frame.speculation else ()
    for statement in updates or node.seq:
        frame.execute(statement)
        if frame.is_idle:
            break


@NODES.register(stmt.Evaluate)
def _evaluate(frame: Frame, node: stmt.Evaluate) -> None:
    frame.tracked(node.value)


@NODES.register(stmt.Bind)
def _bind(frame: Frame, node: stmt.Bind) -> None:
    frame.bind(node.var, *frame.tracked(node.value))


@NODES.register(stmt.BufferStore)
def _store(frame: Frame, node: stmt.BufferStore) -> None:
    if not (frame.speculation and accumulate(frame, node)):
        value, taint = frame.tracked(node.value)
        write(frame, locate(frame, node, is_write=True), value, taint)


@NODES.register(stmt.AllocBuffer)
def _allocate(frame: Frame, node: stmt.AllocBuffer) -> None:
    view = buffers.allocate(frame, node.buffer)
    if (elements := node.annotations.get(CONSTANT_ELEMENTS)) is not None:
        frame.serialize()
        values = np.array([getattr(it, "value", it) for it in elements], view.element)
        if frame.shape or values.nbytes != view.pointer.allocation.size:
            raise Unsupported("cannot run a T.allocate_const in a kernel, or one of another size")
        memory = view.pointer.allocation.memory
        memory.elements(view.element)[:] = values
        memory.shadow.default = frame.machine.heap.tag(node)


@NODES.register(stmt.DeclBuffer)
def _declare(frame: Frame, node: stmt.DeclBuffer) -> None:
    buffers.declare(frame, node.buffer, frame.pointer(node.data))


@NODES.register(stmt.AttrStmt)
def _attribute(frame: Frame, node: stmt.AttrStmt) -> None:
    if node.attr_key in _DEFINING_ATTRIBUTES:
        raise Unsupported(f"cannot run the attribute '{node.attr_key}'")
    if node.attr_key == "fragment_shape" and isinstance(node.node, Buffer):
        # TVM prints the allocation inside this attribute, so later lines name this buffer instead.
        buffers.allocate(frame, node.node)
    if thread := kernels.binding(node):
        if not thread.is_virtual:
            return kernels.run_binding(frame, node, thread)
        zero = IntImm(thread.variable.dtype, 0)
        return Loop(frame, stmt.For(thread.variable, zero, node.value, "serial", node.body)).run()
    with frame.changed(reducer=node.node if isinstance(node.node, CommReducer) else frame.reducer):
        frame.execute(node.body)


@NODES.register(stmt.AssertStmt)
def _assert(frame: Frame, node: stmt.AssertStmt) -> None:
    if (fails := ~frame.number(node.condition)).any():
        text = "".join(it.value for it in node.message_parts if isinstance(it, StringImm))
        frame.fault_if(fails, f"an assertion fails: {text}".removesuffix(": "), "assertion")


@NODES.register(stmt.IfThenElse)
def _branch(frame: Frame, node: stmt.IfThenElse) -> None:
    condition = frame.number(node.condition).astype(bool, copy=False)
    if condition.ndim > len(frame.shape):
        raise Unsupported("cannot branch on a vector")
    frame.execute_where(condition, node.then_case)
    if node.else_case and not frame.is_idle:
        frame.execute_where(~condition, node.else_case)


@NODES.register(stmt.For)
def _loop(frame: Frame, node: stmt.For) -> None:
    thread = kernels.binding(node)
    if thread and not thread.is_virtual:
        return kernels.run_binding(frame, node, thread)
    if not frame.launch and kernels.runs_in_one_block(node):
        return kernels.run_kernel(frame, node)
    Loop(frame, node).run()


@NODES.register(stmt.Return)
def _return(frame: Frame, node: stmt.Return) -> None:
    inner = frame.axes[frame.call_depth :]
    frame.serialize(lambda loop: loop in inner)
    value = frame.defined(node.value)
    if frame.mask is not None and frame.result is not None:
        value = np.where(frame.mask, value, frame.result)
    frame.result = value
    frame.jump("return")


@NODES.register(UnknownScope, UnknownBuffer)
def _unknown(frame: Frame, node: UnknownScope | UnknownBuffer) -> None:
    name = op_name(node.call).removeprefix("tirx.") or "?"
    raise Unsupported(f"the statement T.{name} has no meaning to run", code="no-meaning")


@NODES.register(stmt.SBlockRealize)
def _realize(frame: Frame, node: stmt.SBlockRealize) -> None:
    mask, block = frame.mask, node.block
    if not frame.narrow(frame.scalar(node.predicate)):
        return
    for axis, value in zip(block.iter_vars, node.iter_values, strict=True):
        frame.values[axis.var] = frame.scalar(value)
    if frame.launch and block in frame.launch.across:
        with frame.changed(reducing=frame.launch.across[block]):
            _enter(frame, block)
            kernels.reduce_across_threads(frame, block)
    else:
        _block(frame, block)
    frame.widen(mask)


@NODES.register(stmt.SBlock)
def _block(frame: Frame, block: stmt.SBlock) -> None:
    _enter(frame, block)
    if not frame.is_idle:
        frame.execute(block.body)


def _enter(frame: Frame, block: stmt.SBlock) -> None:
    """Define a block's buffers, and run its `init` where all reduction axes are at their start."""
    for buffer in block.alloc_buffers:
        buffers.allocate(frame, buffer, is_movable=True)
    for matched in block.match_buffers:
        buffers.match(frame, matched)
    if block.init:
        is_first = np.asarray(True)
        for axis in block.iter_vars:
            if axis.iter_type == "CommReduce":
                start = frame.integer(axis.dom.min) if axis.dom else 0
                is_first = is_first & (frame.evaluate(axis.var) == start)
        frame.execute_where(is_first, block.init)
