"""Whether Relax may call a PrimFunc directly from a pure place."""

from __future__ import annotations

from irdsl.ir.expr import Op
from irdsl.ir.prim import Call
from irdsl.ir.stmt import AllocBuffer, BufferStore, PrimFunc
from irdsl.ir.traverse import walk


def is_pure_kernel(function: PrimFunc) -> bool:
    """It stores only into buffers that it allocates, and calls only pure intrinsics."""
    from irdsl.ops.tir.table import is_pure

    own = set()
    for node in walk(function.body):
        if isinstance(node, AllocBuffer):
            own.add(node.buffer)
        elif (isinstance(node, BufferStore) and node.buffer not in own) or (
            isinstance(node, Call) and not (isinstance(node.op, Op) and is_pure(node.op.name))
        ):
            return False
    return True
