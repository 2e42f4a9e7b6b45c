"""GPU kernels. All threads of a batch of blocks run in lockstep, each statement in turn.

The outermost thread binding launches the kernel, with the extents of all bindings inside it. An
inner binding only names a thread's id. A virtual thread is a serial loop, as TVM makes it one.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import IterVar
from irdsl.dialects.tir.nodes.stmt import (
    AllocBuffer,
    AttrStmt,
    Bind,
    BufferStore,
    For,
    SBlock,
    SBlockRealize,
    SeqStmt,
    Stmt,
)
from irdsl.interpreter import Unsupported
from irdsl.interpreter.arrays import numpy_dtype
from irdsl.interpreter.memory import Shadow
from irdsl.ir.expr import IntImm, PrimExpr, Var, Variable
from irdsl.ir.node import Node

from .buffers import COPIES_BUDGET, bytes_per_block, replicated, spans_tensor
from .frame import KERNEL_DEPTH, THREAD_AXES, Frame, Launch
from .lanes import Ranking, along, padded
from .races import RaceDetector, SharingGuard, Watcher
from .reductions import accumulate, separate_updates
from .uses import Uses
from .views import Allocation

BLOCK_TAGS = ("blockIdx.z", "blockIdx.y", "blockIdx.x")
VIRTUAL_TAGS = ("vthread", "cthread")
# The rest of the lanes are left to the loops inside the kernel.
THREADS_PER_BATCH = 1 << 12
BYTES_PER_THREAD = 64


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


def run_binding(frame: Frame, node: Stmt, thread: Binding) -> None:
    launch = frame.launch
    if launch is None:
        return run_kernel(frame, node)
    if thread.tag not in launch.ids:
        raise Unsupported(f"cannot bind {thread.tag} in a function that a kernel calls")
    ids, variable = padded(launch.ids[thread.tag], len(frame.shape)), thread.variable
    value = np.asarray(ids + (frame.integer(thread.start) if thread.start else 0))
    frame.bind(variable, value.astype(numpy_dtype(variable.dtype))[()])
    is_outermost = not frame.threads
    threads = frame.threads | {variable: THREAD_AXES.get(thread.tag, 0)}
    with frame.changed(loops=(*frame.loops, (variable.name, value)), loop=None, threads=threads):
        frame.execute_where(ids < frame.integer(thread.extent), thread.body)
    if is_outermost:
        launch.among_threads.barrier()


def run_kernel(frame: Frame, statement: Stmt) -> None:
    frame.serialize()
    Kernel(frame, statement).run()


class Kernel:
    """One launch. `on_device` is the shared and local memory that was allocated outside it."""

    def __init__(self, frame: Frame, statement: Stmt) -> None:
        self.frame, self.statement, self.uses = frame, statement, frame.uses(statement)
        sizes = _sizes(frame, self.uses)
        self.grid = [max(sizes.get(it, 1), 0) for it in BLOCK_TAGS]
        self.block = [max(sizes.get(it, 1), 0) for it in THREAD_AXES]
        self.on_device = {
            it: it.memory
            for it in frame.allocations(self.uses.counts)
            if it.buffer and not it.scope.startswith("global")
        }
        exposed = frame.allocations(self.uses.exposed) - self.on_device.keys()
        written = {it.memory.shadow for it in exposed}
        self.among_blocks = _detector(written, "block", BLOCK_TAGS, self.grid)
        self.launch = Launch(
            ids={},
            barriers_are_implied=not _is_lowered(self.uses),
            across=_reductions_across_threads(self.uses),
            among_threads=_detector(written, "thread", THREAD_AXES, self.block),
            guards={"shared": SharingGuard([]), "local": SharingGuard([])},
        )

    def run(self) -> None:
        machine, blocks, threads = self.frame.machine, prod(self.grid), prod(self.block)
        if not (blocks and threads):
            return
        machine.expect(blocks * threads)
        machine.heap.require(threads * BYTES_PER_THREAD)
        buffers = [*((it.scope, it.size) for it in self.on_device), *_allocated(self.uses)]
        copied = [it for it in buffers if not spans_tensor(*it, self.block)]
        largest = max([1, *(bytes_per_block(*it, self.block) for it in copied)])
        room = min(COPIES_BUDGET, machine.heap.limit // 16)
        batch = max(1, min(THREADS_PER_BATCH // threads, room // largest))
        for first in range(0, blocks, batch):
            self._run_batch(first, (min(batch, blocks - first), *self.block))
        for allocation, memory in self.on_device.items():
            allocation.memory, allocation.is_private = memory, False

    def _run_batch(self, first: int, shape: tuple[int, ...]) -> None:
        frame, launch = self.frame, self.launch
        numbers = along(np.arange(first, first + shape[0]), 0, KERNEL_DEPTH)
        launch.ids = dict(zip(BLOCK_TAGS, np.unravel_index(numbers, self.grid), strict=True))
        for tag, axis in THREAD_AXES.items():
            launch.ids[tag] = along(np.arange(shape[axis]), axis, KERNEL_DEPTH)
        by_block, by_thread = Ranking({0: 1}, first), Ranking.in_order(shape, range(KERNEL_DEPTH))
        self.among_blocks.ranking = launch.guards["shared"].ranking = by_block
        launch.among_threads.ranking = launch.guards["local"].ranking = by_thread
        for watcher in launch.among_threads, *launch.guards.values():
            watcher.barrier()
        detectors = [self.among_blocks, launch.among_threads] if frame.machine.check_races else []
        watchers = (*frame.watchers, *detectors, *launch.guards.values())
        lanes = {"shape": shape, "axes": (None,) * KERNEL_DEPTH, "mask": None, "is_idle": False}
        with frame.changed(**lanes, jumps={}, launch=launch, watchers=watchers):
            frame.machine.step(frame.width)
            for allocation, memory in self.on_device.items():
                if not (first and spans_tensor(allocation.scope, allocation.size, self.block)):
                    allocation.memory = memory
                    _move_to_device(frame, allocation)
            frame.execute(self.statement)


def _sizes(frame: Frame, uses: Uses) -> dict[str, int]:
    """The extent of each thread tag."""
    lets = {it.var: it.value for it in uses.statements if isinstance(it, Bind)}

    def is_known(expr: Node) -> bool:
        """Whether it has a value before the launch, once the lets that it uses are bound."""
        for variable in Uses(expr).counts:
            if isinstance(variable, Var) and variable in lets:
                if not is_known(lets[variable]):
                    return False
                frame.bind(variable, *frame.tracked(lets[variable]))
            elif variable not in frame.values or variable in inner:
                return False
        return True

    threads = {it: found for it in uses.statements if (found := binding(it))}
    inner = {it.loop_var for it in uses.statements if isinstance(it, For)}
    inner |= {it.variable for it in threads.values()}
    sizes: dict[str, int] = {}
    for statement, thread in threads.items():
        if thread.is_virtual:
            continue
        if thread.tag not in (*BLOCK_TAGS, *THREAD_AXES):
            raise Unsupported(f"cannot run the thread tag '{thread.tag}'", statement)
        if not is_known(thread.extent):
            message = f"the extent of {thread.tag} is not known when the kernel is launched"
            raise Unsupported(message, statement)
        sizes[thread.tag] = max(frame.uniform(thread.extent), sizes.get(thread.tag, 0))
    return sizes


def _is_lowered(uses: Uses) -> bool:
    """Whether a kernel is past the passes that remove blocks and bound loops."""
    return not any(
        isinstance(it, SBlock) or (isinstance(it, For) and it.thread_binding)
        for it in uses.statements
    )


def _allocated(uses: Uses) -> Iterable[tuple[str, int]]:
    """The scopes of the buffers that a kernel allocates, and their bytes as far as constant."""
    for statement in uses.statements:
        own = [statement.buffer] if isinstance(statement, AllocBuffer) else []
        for buffer in statement.alloc_buffers if isinstance(statement, SBlock) else own:
            count = prod(it.value for it in buffer.shape if isinstance(it, IntImm))
            yield buffer.ty.storage_scope, count * numpy_dtype(buffer.dtype).itemsize


def _reductions_across_threads(uses: Uses) -> dict[Node, tuple[int, ...]]:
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


def _detector(written: set[Shadow], agent: str, tags: Iterable[str], sizes: list[int]) -> Watcher:
    def describe(rank: int) -> str:
        ids = zip(tags, sizes, np.unravel_index(rank % prod(sizes), sizes), strict=True)
        return f"the {agent} " + ", ".join(f"{tag} = {at}" for tag, size, at in ids if size > 1)

    return RaceDetector(written, describe, f"other {agent}s", tolerant=True)


def _move_to_device(frame: Frame, allocation: Allocation) -> None:
    """Give each block or thread a copy of shared or local memory from outside the kernel."""
    assert isinstance(allocation.buffer, Buffer)
    old, dtype = allocation.memory, numpy_dtype(allocation.dtype)
    new, allocation.is_private = replicated(frame, allocation.buffer, allocation.size)
    allocation.memory = new
    if old.shadow.tags is not None:
        source = np.arange(allocation.size // dtype.itemsize)
        target = np.reshape(new.base, (-1, 1)) // dtype.itemsize + source
        new.elements(dtype)[target] = old.elements(dtype)[source]
        new.shadow.write(target, dtype.itemsize, old.shadow.read(source, dtype.itemsize))


def reduce_across_threads(frame: Frame, block: SBlock) -> None:
    """Run the body of a block whose reduction axis is bound to threads, as if they took turns."""
    launch = frame.launch
    assert launch
    shape = tuple(n if axis in frame.reducing else 1 for axis, n in enumerate(frame.shape))
    ranks = Ranking.in_order(shape, range(len(shape))).of(shape)
    parts: Sequence[Stmt] = separate_updates(frame, block.body)
    for part in parts or [block.body]:
        frame.statement = part
        if not (isinstance(part, BufferStore) and accumulate(frame, part)):
            for rank in range(ranks.size):
                frame.execute_where(ranks == rank, part)
    launch.among_threads.barrier()
