"""What can be told of a statement without running it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.prim import Call, op_name
from irdsl.dialects.tir.nodes.stmt import Return, SBlock
from irdsl.ir.expr import FloatImm, IntImm, Statement, Variable
from irdsl.ir.node import Node
from irdsl.ir.traverse import children

_JUMPS = ("tirx.break_loop", "tirx.continue_loop", "tirx.thread_return")


class Uses:
    """How often a statement names each variable, and those that it does more with than load from.

    `statements` are all those inside it, parents first.
    """

    def __init__(self, root: Node) -> None:
        self.counts: Counter[Variable] = Counter()
        self.exposed: set[Variable] = set()
        self.statements: list[Statement] = []
        self.jumps = False
        for node in _executed(root):
            if isinstance(node, Variable):
                self.counts[node] += 1
                self.exposed.add(node)
            elif isinstance(node, BufferLoad):
                self.counts[node.buffer] += 1
            elif isinstance(node, Statement):
                self.statements.append(node)
                self.jumps |= isinstance(node, Return)
            elif isinstance(node, Call):
                self.jumps |= op_name(node) in _JUMPS
                if op_name(node) in ("tirx.address_of", "tirx.tvm_thread_allreduce"):
                    self.exposed.update(it.buffer for it in node.args if isinstance(it, BufferLoad))


def _executed(root: Node) -> Iterator[Node]:
    """The nodes that running a statement can reach. A block's regions are only a description."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, BufferLoad):
            stack += node.indices
        elif isinstance(node, SBlock):
            stack += [node.body, *filter(None, [node.init]), *node.match_buffers]
        elif not isinstance(node, Variable | IntImm | FloatImm):
            stack += reversed(children(node))
