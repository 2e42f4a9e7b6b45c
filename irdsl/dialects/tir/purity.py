"""Whether Relax may call a PrimFunc directly from a pure place."""

from __future__ import annotations

from irdsl.ir.expr import Op
from irdsl.ir.traverse import walk

from .nodes.prim import Call
from .nodes.stmt import AllocBuffer, BufferStore, PrimFunc


def is_pure_kernel(function: PrimFunc) -> bool:
    """It stores only into buffers that it allocates, and calls only pure intrinsics."""
    from .intrinsics.table import is_pure

    nodes = list(walk(function.body))
    own = {node.buffer for node in nodes if isinstance(node, AllocBuffer)}
    callees = (node.op for node in nodes if isinstance(node, Call))
    return all(node.buffer in own for node in nodes if isinstance(node, BufferStore)) and all(
        isinstance(callee, Op) and is_pure(callee.name) for callee in callees
    )
