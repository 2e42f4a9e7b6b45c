"""Loops. As many iterations as fit run at once, until that proves wrong.

The outermost such loop keeps what it needs to undo its writes. When a loop inside it turns out to
carry a dependence, or to need too many lanes, the plan changes and the outermost one starts again.
After a fault it starts again with half as many, so the fault that is raised is the first in order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from irdsl.dialects.tir.nodes.stmt import For, Stmt, While
from irdsl.interpreter import RunError
from irdsl.interpreter.arrays import numpy_dtype
from irdsl.ir.expr import IntImm, Var
from irdsl.ir.node import Node

from .dependences import Speculation, Violation
from .frame import MAX_LANES, Frame, Retry
from .lanes import Integer, Ranking, along, largest, padded
from .races import RaceDetector
from .scratch import own_copies, plan_copies

TILE = 32
# A `while` that reads a value too early may never end, so a long one does not speculate.
SPECULATIVE_ROUNDS = 5000
# It has no bound, so its rounds count for more steps, and an endless one ends sooner.
STEPS_PER_ROUND, STEPS_PER_WIDE_ROUND = 8, 64


class Loop:
    """One run of a `for`. `counts` is each lane's iterations, and `count` the most of those."""

    def __init__(self, frame: Frame, node: For) -> None:
        self.frame, self.node = frame, node
        self.start, extent = frame.integer(node.min), frame.integer(node.extent)
        self.step = frame.integer(node.step) if node.step else 1
        if node.step:
            frame.fault_if(np.asarray(self.step <= 0), "a loop's step is not positive", "bad-step")
            extent = -(-extent // (self.step + (self.step == 0)))
        self.counts: Integer = extent
        self.count = largest(extent, frame.mask)
        self.detector: RaceDetector | None = None

    def run(self) -> None:
        frame, node = self.frame, self.node
        if not frame.speculation:
            work = frame.width * self.count * _inner_iterations(frame, node.body)
            if work > MAX_LANES and not frame.uses(node.body).jumps:
                frame.machine.expect(work)
        with _loop_scope(frame, node) as next_round:
            watchers = frame.watchers
            if node.kind == "parallel" and self.count > 1 and frame.machine.check_races:
                frame.watchers += self._watch()
            done = 0
            while done < self.count and next_round():
                size = self._chunk(self.count - done)
                if size == 1:
                    self._iteration(done)
                elif frame.speculation:
                    self._together(done, size)
                elif not self._attempt(done, size):
                    continue
                done += size
            frame.watchers = watchers

    def _chunk(self, remaining: int) -> int:
        """How many iterations to run at once."""
        frame, variable = self.frame, self.node.loop_var
        if remaining == 1 or variable in frame.serial:
            return 1
        body = self.node.body
        room = MAX_LANES // (frame.width * _inner_iterations(frame, body, at_once=True))
        if not frame.speculation:
            # A square tile of two loops reuses more of what it loads than a strip of one does.
            is_deep = isinstance(body, For) and isinstance(body.body, For)
            return min(remaining, frame.chunks.get(variable, max(room, TILE if is_deep else 1)))
        outermost = frame.axes[frame.speculation.depth]
        if room >= TILE and outermost and outermost.body is self.node:
            return min(remaining, room)
        frame.make_room(frame.width * remaining)
        return remaining

    def _attempt(self, first: int, size: int) -> bool:
        frame, state = self.frame, vars(self.frame).copy()
        speculation = frame.speculation = Speculation(
            len(frame.shape), frame.written_by(self.node.body)
        )
        try:
            self._together(first, size)
        except (Retry, RunError) as reason:
            if isinstance(reason, RunError) and (
                speculation.is_final or reason.code == "step-limit"
            ):
                raise
            speculation.roll_back()
            vars(frame).update(state)
            if not isinstance(reason, Retry):
                frame.chunks[self.node.loop_var] = size // 2
            return False
        frame.speculation = None
        return True

    def _iteration(self, number: int) -> None:
        frame = self.frame
        frame.machine.step()
        if number == 1 and self._is_long_and_serial():
            frame.machine.expect(self.count * frame.machine.ELEMENTS_PER_STEP)
        if self.detector:
            self.detector.ranking = Ranking({}, number)
        self._body(number)

    def _is_long_and_serial(self) -> bool:
        is_serial = self.node.loop_var in self.frame.serial
        return is_serial and self.count > MAX_LANES and not self.frame.uses(self.node.body).jumps

    def _together(self, first: int, size: int) -> None:
        frame, depth = self.frame, len(self.frame.shape) + 1
        assert frame.speculation
        shape, axes, mask, jumps = frame.shape, frame.axes, frame.mask, frame.jumps
        frame.shape, frame.axes = (*shape, size), (*axes, self.node)
        frame.mask, frame.jumps = padded(mask, depth), {}
        frame.machine.step(frame.width)
        if self.detector:
            self.detector.ranking = Ranking({depth - 1: 1}, first)
        frame.speculation.enter_loop()
        with own_copies(frame, self.node):
            self._body(along(np.arange(first, first + size), depth - 1, depth))
        if violation := frame.speculation.leave_loop(frame.shape):
            self._give_up(violation)
        frame.shape, frame.axes, frame.mask, frame.jumps = shape, axes, mask, jumps

    def _body(self, number: Integer) -> None:
        frame, variable, depth = self.frame, self.node.loop_var, len(self.frame.shape)
        value = padded(self.start, depth) + number * padded(self.step, depth)
        typed = np.asarray(value).astype(numpy_dtype(variable.dtype), copy=False)[()]
        loops = frame.loops
        frame.values[variable], frame.loops = typed, (*loops, (variable.name, typed))
        if isinstance(self.counts, int):
            frame.execute(self.node.body)
        else:
            frame.execute_where(number < padded(self.counts, depth), self.node.body)
        frame.loops = loops

    def _give_up(self, violation: Violation) -> None:
        frame, access = self.frame, violation.access
        loop = frame.axes[violation.axis]
        speculation, allocation = frame.speculation, access.view.pointer.allocation
        assert loop and speculation
        # Where threads share the memory, the two accesses may come from different threads.
        is_one_thread = allocation.is_private or not frame.launch
        is_checked = loop.kind == "vectorized" and frame.machine.check_races and is_one_thread
        if is_checked and not frame.is_private(allocation, loop):
            outer = frame.axes[: violation.axis]
            frame.serialize(lambda it: it in outer)
            message = f"a race: iterations of the vectorized loop {loop.loop_var.name} share {{}}"
            speculation.is_final = True  # in order, the race would not show
            raise access.fault(violation.among, message, "race")
        if plan_copies(frame, loop, allocation):
            raise Retry
        frame.serialize(lambda it: it is loop)

    def _watch(self) -> tuple[RaceDetector, ...]:
        frame, node, start, step = self.frame, self.node, self.start, self.step
        if frame.launch:
            return ()
        frame.serialize(lambda outer: outer.kind != "parallel")
        exposed = frame.allocations(frame.uses(node.body).exposed)
        written = {it.memory.shadow for it in exposed if not frame.is_private(it, node)}

        def describe(number: int) -> str:
            return f"the iteration {node.loop_var.name} = {np.max(start + number * step)}"

        self.detector = RaceDetector(written, describe, "other iterations", tolerant=False)
        return (self.detector,)


def _inner_iterations(frame: Frame, body: Stmt, at_once: bool = False) -> int:
    """The iterations of the loops that make up all of a body, as far as their extents are plain.

    With `at_once`, only those loops count that are planned to run so.
    """
    count = 1
    while isinstance(body, For) and not (body.step or body.thread_binding):
        extent = body.extent
        value = extent.value if isinstance(extent, IntImm) else None
        if isinstance(extent, Var) and isinstance(bound := frame.values.get(extent), np.integer):
            value = int(bound)
        if value is None or value < 1:
            break
        count *= 1 if at_once and body.loop_var in frame.serial else value
        body = body.body
    return count


def run_while(frame: Frame, node: While) -> None:
    with _loop_scope(frame, node) as next_round:
        rounds = 0
        while next_round():
            frame.statement = node
            steps = STEPS_PER_WIDE_ROUND if frame.shape else STEPS_PER_ROUND
            frame.machine.step(frame.width + (steps - 1) * frame.machine.ELEMENTS_PER_STEP)
            mask, condition = frame.mask, frame.scalar(node.condition).astype(bool)
            if frame.narrow(~condition):
                frame.jump("break")
                frame.widen(mask)
            if not frame.is_idle:
                frame.execute(node.body)
            if (rounds := rounds + 1) > SPECULATIVE_ROUNDS:
                frame.serialize()


@contextmanager
def _loop_scope(frame: Frame, node: Node) -> Iterator[Callable[[], bool]]:
    """Confines `break` and `continue`. Its function begins a round, if any lane is left."""
    mask, jumps, outer = frame.mask, frame.jumps, frame.loop
    frame.jumps, frame.loop = {kind: it for kind, it in jumps.items() if kind == "return"}, node

    def next_round() -> bool:
        if frame.jumps:
            frame.jumps = {kind: it for kind, it in frame.jumps.items() if kind != "continue"}
        frame.widen(mask)
        return not frame.is_idle

    yield next_round
    returned = frame.jumps.get("return")
    frame.jumps, frame.loop = jumps, outer
    if returned is not None:
        frame.mask = returned
        frame.jump("return")
    frame.widen(mask)
