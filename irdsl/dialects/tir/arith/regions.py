"""What a block reads and writes, for blocks that leave out `T.reads` or `T.writes`."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import partial

from irdsl.dialects.tir.nodes import stmt
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferLoad, BufferRegion, MatchBufferRegion
from irdsl.dialects.tir.nodes.prim import BinaryOp, Call, Not, is_call
from irdsl.dialects.tir.nodes.stmt import SBlock, UnknownBuffer, UnknownScope
from irdsl.ir.expr import Expr, IntImm, PrimExpr, Range, Var, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.scope import ScopeWalker, Visit, bound_variables
from irdsl.ir.traverse import children
from irdsl.ir.types import Type

from . import fold
from .intervals import Interval, Values, relaxed, union, values
from .refold import substitute
from .simplify import MAX_NODES, is_larger

Regions = tuple[BufferRegion, ...]
Accesses = dict[Buffer, list[Values]]

READ, WRITE = 1, 2

# TVM leaves `0 * 16` standing where a constant takes a variable's place in an index.
_inlined = partial(substitute, folding=False)


def infer_regions(
    block: SBlock, visible: Container[Buffer] | None = None
) -> tuple[Regions, Regions]:
    """The reads and the writes. Only `visible` buffers count; by default, all from outside.

    Raises IRError if the block uses a buffer's pointer, which hides what it touches.
    """
    collector = _AccessCollector(block, visible)
    collector.walk(block)
    # A reduction does not read what it accumulates into.
    reads = {b: v for b, v in collector.reads.items() if not (block.init and b in collector.writes)}
    return _regions(reads), _regions(collector.writes)


class _AccessCollector(ScopeWalker):
    def __init__(self, block: SBlock, visible: Container[Buffer] | None) -> None:
        super().__init__()
        self.block, self.visible = block, visible
        self.own = set(block.alloc_buffers)
        self.matches: dict[Buffer, MatchBufferRegion] = {}
        for match in block.match_buffers:
            if self.is_tracked(match.source.buffer):
                self.matches[match.buffer] = match
            else:
                self.own.add(match.buffer)
        self.reads: Accesses = {}
        self.writes: Accesses = {}
        self.loops: dict[Var, Values] = {}
        # What conditions say of any variable, which inner conditions build on.
        self.domains: dict[Var, Values] = {}
        self.lets: dict[Var, Expr] = {}

    def is_tracked(self, buffer: Buffer) -> bool:
        if buffer in self.matches:
            return True
        return buffer not in self.own and (self.visible is None or buffer in self.visible)

    def block_parts(self, block: SBlock) -> Visit:
        yield from (axis.dom for axis in block.iter_vars if axis.dom)
        sources = [match.source for match in block.match_buffers]
        for region in (*block.reads, *block.writes, *sources):
            yield from region.region
        if block.init:
            yield block.init
        yield block.body

    def visit(self, node: Node) -> Visit:
        match node:
            case BinaryOp():
                return node.a, node.b
            case BufferLoad():
                self.record(self.reads, node.buffer, self.index_values(node.indices))
                return node.indices
            case stmt.BufferStore():
                self.record(self.writes, node.buffer, self.index_values(node.indices))
                return node.value, *node.indices
            case stmt.For():
                return self.loop(node)
            case stmt.IfThenElse():
                return self.branches(node.condition, node.then_case, node.else_case)
            case stmt.SBlockRealize():
                self.inner_block(node)
            case stmt.Bind():
                self.bind(node.var, node.value)
                return (node.value,)
            case stmt.AttrStmt():
                return node.value, node.body
            case UnknownScope():
                self.define_unknown(node.variables)
                return node.call, node.body
            case UnknownBuffer():
                self.own.add(node.buffer)
            case Call():
                return self.call(node)
            case SBlock() if node is self.block:
                return self.block_parts(node)
            case stmt.AllocBuffer() | stmt.DeclBuffer() | Type():
                pass
            case _:
                # For its own nodes, such as a `Let`, TVM leaves the variable in the region.
                if not node.type_key.startswith(("tirx.", "s_tir.")):
                    self.define_unknown(bound_variables(node))
                return children(node)
        return ()

    def define_unknown(self, variables: Sequence[Node]) -> None:
        """Another dialect's variables may have any value, and its buffers are the block's own."""
        self.loops.update((it, None) for it in variables if isinstance(it, Var))
        self.own.update(it for it in variables if isinstance(it, Buffer))

    def index_values(self, indices: Sequence[PrimExpr]) -> list[Values]:
        return [values(_inlined(index, self.lets), self.loops) for index in indices]

    def bind(self, var: Var, value: Expr) -> None:
        if isinstance(value, PrimExpr):
            value = _inlined(value, self.lets)
            if is_larger(value, MAX_NODES):  # lets that build on each other can grow without end
                self.loops[var] = None
            else:
                self.lets[var] = value

    def loop(self, loop: stmt.For) -> Visit:
        domain = Interval.of(loop.min, loop.extent)
        self.loops[loop.loop_var] = relaxed(domain, self.loops)
        self.domains[loop.loop_var] = domain
        yield from (loop.min, loop.extent, loop.body)
        self.loops.pop(loop.loop_var, None)

    def branches(self, condition: PrimExpr, then: Node, otherwise: Node | None) -> Visit:
        yield condition
        yield from self.guarded(condition, then)
        if otherwise:
            negated = Not(condition) if condition.dtype == "bool" else condition
            yield from self.guarded(negated, otherwise)

    def guarded(self, condition: PrimExpr, body: Node) -> Visit:
        if not self.loops or condition.dtype != "bool":
            yield body
            return
        from .conditions import narrowed

        smaller = narrowed(condition, self.domains)
        saved = [(t, var, t.get(var)) for t in (self.loops, self.domains) for var in smaller]
        self.loops.update({var: it for var, it in smaller.items() if var in self.loops})
        self.domains.update(smaller)
        yield body
        for table, var, domain in saved:
            if var in table:
                table[var] = domain

    def call(self, call: Call) -> Visit:
        args = call.args
        if is_call(call, "tirx.if_then_else") and len(args) == 3 and isinstance(args[0], PrimExpr):
            return self.branches(args[0], args[1], args[2])
        if is_call(call, "tirx.tvm_access_ptr") and len(args) == 5:
            pointer, mask = args[1], args[4]
            if isinstance(pointer, Call) and is_call(pointer, "tirx.buffer_data") and pointer.args:
                pointer = pointer.args[0]
            if isinstance(pointer, Buffer) and isinstance(mask, IntImm):
                self.pointed_at(pointer, mask.value & (READ | WRITE))
                return ()
        return args

    def pointed_at(self, buffer: Buffer, mask: int) -> None:
        if mask == READ | WRITE:
            self.use(buffer)
        elif mask:
            whole: list[Values] = [Interval.of(IntImm("int32", 0), size) for size in buffer.shape]
            self.record(self.reads if mask == READ else self.writes, buffer, whole)

    def use(self, var: Variable) -> None:
        if isinstance(var, Buffer) and self.is_tracked(var):
            raise IRError(
                f"this block uses the pointer of '{var.name}', so what it reads and writes "
                "cannot be inferred; give both T.reads and T.writes"
            )

    def inner_block(self, realize: stmt.SBlockRealize) -> None:
        block = realize.block
        bound = {
            axis.var: it for axis, it in zip(block.iter_vars, realize.iter_values, strict=True)
        }
        for accesses, regions in ((self.reads, block.reads), (self.writes, block.writes)):
            for region in regions:
                parts = (
                    Interval.of(_inlined(part.min, bound), _inlined(part.extent, bound))
                    for part in region.region
                )
                self.record(accesses, region.buffer, [relaxed(it, self.loops) for it in parts])

    def record(self, accesses: Accesses, buffer: Buffer, touched: list[Values]) -> None:
        # With a wrong number of indices, which `check` reports, anything may be touched.
        if len(touched) != len(buffer.shape):
            touched = [None] * len(buffer.shape)
        if match := self.matches.get(buffer):
            buffer, touched = match.source.buffer, self.in_source(match, touched)
        elif not self.is_tracked(buffer):
            return
        if (before := accesses.get(buffer)) is not None:
            touched = [_bounded(union(a, b)) for a, b in zip(before, touched, strict=True)]
        accesses[buffer] = touched

    def in_source(self, match: MatchBufferRegion, touched: list[Values]) -> list[Values]:
        """The part of a matched buffer's source that an access touches."""
        source = match.source.region
        skipped = len(source) - len(touched)
        if skipped < 0 or len(source) != len(match.source.buffer.shape):
            return [None] * len(match.source.buffer.shape)
        parts = [Interval(part.min, part.min) for part in source[:skipped]]
        for outer, interval, size in zip(
            source[skipped:], touched, match.buffer.shape, strict=True
        ):
            inner = interval.covering() if interval else _range(None, size)
            parts.append(Interval.of(fold.add(outer.min, inner.min), inner.extent))
        return [relaxed(part, self.loops) for part in parts]


def _bounded(interval: Values) -> Values:
    """Unions of many unrelated indices would grow with each access, so large ones give up."""
    return None if interval and any(is_larger(end, MAX_NODES) for end in interval) else interval


def _regions(accesses: Accesses) -> Regions:
    return tuple(
        BufferRegion(buffer, tuple(map(_range, touched, buffer.shape)))
        for buffer, touched in accesses.items()
    )


def _range(interval: Values, size: PrimExpr) -> Range:
    return interval.as_range() if interval else Range(IntImm("int32", 0), size)
