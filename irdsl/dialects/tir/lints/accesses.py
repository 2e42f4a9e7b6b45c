"""Mistakes in the loads and stores of a PrimFunc."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import ClassVar

from irdsl.dialects.tir.arith.simplify import same
from irdsl.dialects.tir.nodes import prim, stmt
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferLoad, BufferRegion
from irdsl.ir.display import show
from irdsl.ir.expr import IntImm, PrimExpr, Variable
from irdsl.ir.node import Node
from irdsl.ir.scope import Visit
from irdsl.ir.span import Span
from irdsl.ir.traverse import walk
from irdsl.toolkit import Checker

from .paths import PathWalker
from .terms import Term, bounds, variables_of
from .witness import Search

Access = BufferLoad | stmt.BufferStore

PLAIN_SCOPES = ("global", "shared", "shared.dyn", "local")  # a device may fill any other
UNDETECTED = "tirx.script_parsing_detect_access"  # on a block whose regions TVM did not infer


class AccessWalker(PathWalker):
    def __init__(self, checker: Checker, function: stmt.PrimFunc) -> None:
        super().__init__()
        self.checker, self.function, self.search = checker, function, Search()
        # Where each parameter or flat allocation begins.
        self.born = {it: self.path for it in function.params if isinstance(it, Buffer)}
        self.unwritten: dict[Buffer, BufferLoad | None] = {}  # with the first load of each

    def check(self) -> None:
        self.walk_function(self.function)
        for buffer, load in self.unwritten.items():
            if load:
                message = f"'{buffer.name}' is read, but nothing writes it"
                self.checker.warn("never-written", message, load.span, declared_at(buffer))

    def enter_block(self, block: stmt.SBlock) -> None:
        for axis in block.iter_vars:
            self.check_axis(axis, self.terms.values[axis.var])
        for buffer in block.alloc_buffers:
            self.allocate(buffer)

    def use(self, var: Variable) -> None:
        """A buffer that is neither loaded nor stored here may be written through its pointer."""
        if isinstance(var, Buffer):
            self.unwritten.pop(var, None)

    def check_axis(self, axis: prim.IterVar, value: Term) -> None:
        if axis.dom is None:
            return
        outside = self.terms.outside(
            value, self.terms.of(axis.dom.min), self.terms.of(axis.dom.extent)
        )
        if point := self.search.witness(self.path, outside):
            subject = f"the axis '{axis.var.name}' of extent {show(axis.dom.extent)}"
            message = f"{subject} leaves its range: {self.at(point, value, 'it')}"
            self.checker.warn("axis-out-of-range", message, axis.var.span or self.place)
            # No index repeats the finding.
            self.path = self.path.within(self.terms.negated(outside))

    def allocate(self, buffer: Buffer) -> None:
        if buffer.ty.storage_scope in PLAIN_SCOPES and not buffer.ty.allocated_addr:
            self.unwritten[buffer] = None

    def allocation(self, node: stmt.AllocBuffer) -> Visit:
        self.born[node.buffer] = self.path
        if not node.annotations:  # they may hold a constant's elements
            self.allocate(node.buffer)
        return node.buffer.shape

    def load(self, node: BufferLoad) -> Visit:
        if node.buffer in self.unwritten:
            self.unwritten[node.buffer] = self.unwritten[node.buffer] or node
        self.check_access(node)
        return node.indices

    def store(self, node: stmt.BufferStore) -> Visit:
        self.unwritten.pop(node.buffer, None)
        if indices := self.check_access(node):
            self.check_accumulation(node, indices)
        return *node.indices, node.value

    def check_access(self, node: Access) -> list[Term] | None:
        buffer, terms = node.buffer, self.terms
        # Merging dynamic shared memory moves its indices, and leaves the shapes of its views.
        is_merged = buffer.ty.storage_scope == "shared.dyn" and len(buffer.shape) == 1
        if len(node.indices) != len(buffer.shape) or (is_merged and buffer not in self.born):
            return None
        for axis, (index, size) in enumerate(zip(node.indices, buffer.shape, strict=True)):
            if isinstance(index, IntImm) and (index.value < 0 or isinstance(size, IntImm)):
                continue  # the checker reports a constant, even where it is never reached
            for lane in self.lanes(index)[: 2 if len(buffer.shape) == 1 else 1]:
                point = self.search.witness(
                    self.path, terms.outside(lane, terms.make(0), terms.of(size))
                )
                if point and self.checker.is_first((buffer, lane, axis)):
                    where = f"axis {axis} of '{buffer.name}', whose size is {show(size)}"
                    witness = self.at(point, lane, "the index")
                    message = f"an index is out of bounds for {where}: {witness}"
                    self.checker.warn("out-of-bounds", message, self.place, declared_at(buffer))
                    break
        indices = [terms.of(index) for index in node.indices]
        self.check_declared(node, indices)
        return indices

    def lanes(self, index: PrimExpr) -> list[Term]:
        """The first and the last of a vector of indices. It may run on into a matrix's next row."""
        if not (isinstance(index, prim.Ramp) and isinstance(index.lanes, IntImm)):
            return [self.terms.of(index)]
        make, first = self.terms.make, self.terms.of(index.base)
        length = make(prim.Mul, self.terms.of(index.stride), make(index.lanes.value - 1))
        return [first, make(prim.Add, first, length)]

    def check_declared(self, node: Access, indices: list[Term]) -> None:
        block, buffer, is_load = self.block, node.buffer, isinstance(node, BufferLoad)
        if not (block and block.iter_vars) or block.annotations.get(UNDETECTED):
            return
        if is_load and any(type(it) is BufferLoad for it in self.parents[:-1]):
            return  # TVM's own passes leave out the buffers that hold indices
        declared = (*block.reads, *block.writes) if is_load else block.writes
        regions = [it for it in declared if it.buffer is buffer]
        if any(self.starts_at(it, indices) for it in regions) or self.is_own(block, buffer):
            return
        what = "T.reads" if is_load else "T.writes"
        message = f"the block '{block.name_hint}' {what[2:]} '{buffer.name}', but its {what} omits"
        if not regions:
            message += " it"
        elif point := self.search.witness(self.path, self.outside_all(regions, indices)):
            element = ", ".join(str(bounds(it, point)[0]) for it in indices)
            message += f" {buffer.name}[{element}]{self.when(point, indices, ', at ')}"
        else:
            return
        if self.checker.is_first((block, buffer)):
            self.checker.warn("undeclared-access", message, self.place)

    def starts_at(self, region: BufferRegion, indices: list[Term]) -> bool:
        starts = [self.terms.of(part.min) for part in region.region]
        return starts == indices or len(starts) != len(indices) or any(it.opacity for it in indices)

    def is_own(self, block: stmt.SBlock, buffer: Buffer) -> bool:
        """Whether a buffer may be one that a block need not declare, such as a view or a local."""
        holders = (it.block for it in self.parents if isinstance(it, stmt.SBlockRealize))
        outer = [it for holder in holders if holder is not block for it in holder.alloc_buffers]
        return buffer not in outer and buffer not in self.function.params

    def outside_all(self, regions: Sequence[BufferRegion], indices: list[Term]) -> Term:
        terms = self.terms

        def outside(region: BufferRegion) -> Term:
            pairs = zip(indices, region.region, strict=True)
            axes = (terms.outside(i, terms.of(it.min), terms.of(it.extent)) for i, it in pairs)
            return reduce(lambda a, b: terms.make(prim.Or, a, b), axes)

        return reduce(lambda a, b: terms.make(prim.And, a, b), map(outside, regions))

    def check_accumulation(self, store: stmt.BufferStore, indices: list[Term]) -> None:
        """Report `B[i] += ...` where iterations that must be independent all update `B[i]`."""
        block, name = self.block, store.buffer.name
        axes = block.iter_vars if block else ()
        deciding = [*indices, *self.path.guards]
        if not (axes or self.concurrent) or any(it.opacity for it in deciding):
            return
        varying = variables_of(deciding)
        spatial = [(it, self.terms.values[it.var]) for it in axes if it.iter_type == "DataPar"]
        idle = [
            it
            for it, value in spatial
            if self.varies(value) and varying.isdisjoint(value.variables - self.path.sizes.keys())
        ]
        racing = [
            it for it in self.concurrent if it not in varying and self.is_shared(store.buffer, it)
        ]
        if not (idle or racing):
            return
        parts = list(walk(store.value))[1:]  # storing an element back unchanged is harmless
        loads = (it for it in parts if isinstance(it, BufferLoad) and it.buffer is store.buffer)
        if not any(
            len(it.indices) == len(indices) and all(map(same, it.indices, store.indices))
            for it in loads
        ):
            return
        for axis in idle:
            is_global = store.buffer.ty.storage_scope == "global"
            if block and axis.var in parts and is_global and not self.is_own(block, store.buffer):
                message = (
                    f"the axis '{axis.var.name}' is spatial, but all its values accumulate into "
                    f"one element of '{name}'; make it a reduction axis"
                )
                return self.checker.warn("spatial-reduction", message, axis.var.span or self.place)
        reduces = any(it.iter_type == "CommReduce" for it in axes)
        for loop in racing:
            kind, span = self.concurrent[loop]
            if reduces and kind.startswith("threadIdx"):
                continue  # TVM makes that a cross-thread reduction
            each = f"thread along {kind}" if "." in kind else f"iteration of the {kind} loop"
            message = f"every {each} accumulates into the same element of '{name}'"
            return self.checker.warn("race", message, self.place, [("the loop is here", span)])

    def varies(self, value: Term) -> bool:
        known = self.path.known
        return known is not None and not value.opacity and len(set(bounds(value, known))) > 1

    def is_shared(self, buffer: Buffer, loop: Term) -> bool:
        """Whether all iterations of a loop see one copy of a buffer."""
        born, kind = self.born.get(buffer), self.concurrent[loop][0]
        if "." in kind and any(other == "parallel" for other, _ in self.concurrent.values()):
            return False  # TileLang deals such a loop's iterations out among the threads
        if born is None or any(it.variable is loop for it in born.loops):
            return False
        scope = buffer.ty.storage_scope
        return not kind.startswith("vthread") and (
            scope == "global" or (scope.startswith("shared") and kind.startswith("threadIdx"))
        )

    visits: ClassVar[Mapping[type[Node], Callable[..., Visit]]] = {
        **PathWalker.visits,
        stmt.AllocBuffer: allocation,
        stmt.BufferStore: store,
        BufferLoad: load,
    }


def declared_at(buffer: Buffer) -> list[tuple[str, Span | None]]:
    return [(f"'{buffer.name}' is declared here", buffer.span)]
