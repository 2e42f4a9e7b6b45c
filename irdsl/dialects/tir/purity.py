"""Whether Relax may call a PrimFunc directly from a pure place."""

from __future__ import annotations

from irdsl.ir.traverse import walk

from .nodes.prim import Call, op_name
from .nodes.stmt import AllocBuffer, BufferStore, PrimFunc


def is_pure_kernel(function: PrimFunc) -> bool:
    """It stores only into buffers that it allocates, and calls only pure intrinsics."""
    from .intrinsics.table import is_pure

    nodes = list(walk(function.body))
    own = {node.buffer for node in nodes if isinstance(node, AllocBuffer)}
    is_contained = all(node.buffer in own for node in nodes if isinstance(node, BufferStore))
    return is_contained and all(is_pure(op_name(it)) for it in nodes if isinstance(it, Call))
