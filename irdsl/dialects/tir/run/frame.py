"""The state of a running PrimFunc. Every rule of a statement or an expression is given one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import NoReturn, cast

import numpy as np

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import CommReducer
from irdsl.dialects.tir.nodes.stmt import BufferStore, For
from irdsl.interpreter import NODES, Fault, Machine, RunError, Unsupported
from irdsl.interpreter.arrays import Array
from irdsl.interpreter.memory import Shadow
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, IntImm, Var, Variable
from irdsl.ir.node import Node

from .dependences import Speculation
from .lanes import Integer, Mask, both, padded
from .races import Watcher
from .uses import Uses
from .views import Allocation, Pointer, Site, View

# In a kernel, the first axis of the lanes counts blocks, and these count the threads of each.
THREAD_AXES = {"threadIdx.z": 1, "threadIdx.y": 2, "threadIdx.x": 3}
KERNEL_DEPTH = 4
MAX_LANES = 1 << 20
_RULES = cast("dict[type, Callable[[Frame, Node], Array]]", NODES)


class Retry(Exception):
    """Undo the outermost loop that runs at once, and run it again by the changed plan."""


@dataclass
class Launch:
    """A running kernel. `ids` holds each thread tag's values.

    Before TVM lowers a kernel, its barriers `are_implied`. `across` has the thread axes of each
    block that reduces across threads, and of each buffer that such a block writes. `among_threads`
    finds the races inside a block, and `guards` watch the "shared" and "local" memory that has only
    one copy.
    """

    ids: dict[str, Array]
    barriers_are_implied: bool
    across: dict[Node, tuple[int, ...]]
    among_threads: Watcher
    guards: dict[str, Watcher]


class Frame:
    """Evaluates expressions and executes statements, for all active lanes at once.

    A value is a NumPy scalar or array, so a rule that computes with NumPy's elementwise functions
    needs to know nothing of lanes. A rule with an effect of its own calls `serialize` first.
    """

    def __init__(self, machine: Machine, function: Node) -> None:
        self.machine, self.function = machine, function
        self.values: dict[Variable, object] = {}
        self.taints: dict[Variable, Array] = {}
        self.matched: set[Var] = set()  # the sizes that T.match_buffer defines
        self.statement: Node | None = None
        # The lanes. `axes` holds the loop of each speculative axis, and None for a kernel's.
        self.shape: tuple[int, ...] = ()
        self.axes: tuple[For | None, ...] = ()
        self.loops: tuple[tuple[str, Array], ...] = ()
        self.mask: Mask = None
        self.is_idle = False
        # The lanes that have met a "continue", a "break" or a "return", and what they returned.
        self.jumps: dict[str, Array] = {}
        self.result: Array | None = None
        self.loop: Node | None = None
        self.call_depth = 0  # the axes around the running function
        # The origin of each lane's uninitialised operand in the current expression, or zero.
        self.taint: Array | None = None
        self.speculation: Speculation | None = None
        self.watchers: tuple[Watcher, ...] = ()
        self.launch: Launch | None = None
        self.threads: dict[Variable, int] = {}  # the bound variables, with their axes
        self.reducing: tuple[int, ...] = ()  # the thread axes that the current block reduces
        self.reducer: CommReducer | None = None
        # The plan, which is learnt from failed attempts: by loop variable, how many iterations
        # run at once, and of which buffers each has a copy.
        self.serial: set[Variable] = set()
        self.chunks: dict[Variable, int] = {}
        self.scratch: dict[Variable, list[Buffer]] = {}
        self.updates: dict[Node, list[BufferStore]] = {}
        self._uses: dict[Node, Uses] = {}

    def execute(self, statement: Node) -> None:
        self.statement, self.taint = statement, None
        try:
            _RULES[type(statement)](self, statement)
        except RunError as error:
            error.at(statement)
            raise

    def evaluate(self, expr: Node) -> Array:
        """The value of a scalar or a vector."""
        return _RULES[type(expr)](self, expr)

    def operand(self, expr: Node) -> object:
        """The value of any expression, which may be a pointer, a buffer or a string."""
        return self.evaluate(expr)

    def components(self, count: Expr) -> int:
        """The length of a new vector."""
        lanes = self.uniform(count)
        self.make_room(self.width * lanes // 4)
        return lanes

    def pointer(self, expr: Expr) -> Pointer:
        value = self.operand(expr)
        if isinstance(value, View):
            value = value.pointer
        if not isinstance(value, Pointer):
            raise Unsupported("cannot follow a pointer that leads to no buffer", expr)
        return value._replace(offset=padded(value.offset, len(self.shape)))

    def view(self, buffer: Variable) -> View:
        view = self.values.get(buffer)
        if not isinstance(view, View):
            raise Unsupported(f"nothing defines the buffer '{buffer.name}'")
        return view

    def bind(self, variable: Variable, value: object, taint: Array | None = None) -> None:
        self.values[variable] = value
        if taint is not None:
            self.taints[variable] = taint
        elif self.taints:
            self.taints.pop(variable, None)

    # Uninitialised values

    def tracked(self, expr: Node) -> tuple[Array, Array | None]:
        """A value and its taint, which the enclosing expression does not get."""
        outer, self.taint = self.taint, None
        value = self.evaluate(expr)
        taint, self.taint = self.taint, outer
        return value, taint

    def add_taint(self, taint: Array | None) -> None:
        self.taint = joined(self.taint, taint)

    def taint_if(self, among: Array, message: str, node: Node) -> None:
        """Note that an operation has no defined result in some lanes, which is a fault if used."""
        site, lanes = self.site, np.asarray(both(self.mask, among))

        def explain(position: int) -> Fault:
            return site.lane_at(position, lanes.shape).fault(message, "undefined", node)

        if lanes.any():
            self.add_taint(self.machine.heap.origins.number(node, lanes, explain))

    def defined(self, expr: Node) -> Array:
        """A value that decides what the program does, so it must not be tainted."""
        value, taint = self.tracked(expr)
        if taint is not None and (active := both(self.mask, taint > 0)).any():
            fault = self.machine.heap.origins.fault(self.site.lane(active).pick(taint))
            if self.statement and self.statement.span and self.statement.span.line != fault.line:
                fault.note("its value is used here", self.statement)
            raise fault
        return value

    def number(self, expr: Node) -> Array:
        """A defined value that is no pointer and no string."""
        value = self.defined(expr)
        if not isinstance(value, np.ndarray | np.generic):
            raise Unsupported("a number is needed here", expr)
        return value

    def scalar(self, expr: Expr) -> Array:
        """A number that is no vector."""
        value = self.number(expr)
        if value.ndim > len(self.shape):
            require_lanes(1, expr)
        return value

    def index(self, expr: Expr) -> Integer:
        """An index, which may be a vector. It is a Python int if all lanes have the same."""
        if type(expr) is IntImm:
            return expr.value
        value = self.number(expr)
        return value.astype(np.int64, copy=False) if value.ndim else int(value)

    def integer(self, expr: Expr) -> Integer:
        """A size, an offset or a bound, which is a scalar in each lane."""
        if not isinstance(value := self.index(expr), int):
            require_lanes(1, expr)
        return value

    def uniform(self, expr: Expr) -> int:
        """An integer on which all lanes must agree."""
        if isinstance(value := self.integer(expr), int):
            return value
        if value.min() < value.max():
            self.serialize()
            raise Unsupported("this number must be the same for all threads", expr)
        return int(value.min())

    # Masks

    @property
    def site(self) -> Site:
        return Site(self.statement, self.shape, self.mask, self.loops)

    def fault_if(self, among: Array, message: str, code: str, node: Node | None = None) -> None:
        """Raise a fault of the first active lane among some, if there is one."""
        if among.any() and both(self.mask, among).any():
            raise self.site.lane(among).fault(message, code, node)

    def fault(self, message: str, code: str, node: Node | None = None) -> Fault:
        return self.site.lane(np.asarray(True)).fault(message, code, node)

    def narrow(self, condition: Array) -> bool:
        """Keep only the lanes where a condition holds, unless there are none. `widen` undoes it."""
        if not condition.ndim:
            return bool(condition)
        if condition.all():
            return True
        mask = both(self.mask, condition)
        if not mask.any():
            return False
        self.mask = mask
        return True

    def widen(self, mask: Mask) -> None:
        """Go back to an earlier mask, less the lanes that have jumped since."""
        self.mask, self.is_idle = mask, False
        for lanes in self.jumps.values():
            self.is_idle = self.is_idle or not self.narrow(~padded(lanes, len(self.shape)))

    def execute_where(self, condition: Array, statement: Node) -> None:
        mask = self.mask
        if self.narrow(condition):
            self.execute(statement)
            self.widen(mask)

    def jump(self, kind: str) -> None:
        """Make the active lanes skip to the end of the iteration, the loop or the function."""
        lanes = np.asarray(True) if self.mask is None else self.mask
        self.jumps = self.jumps | {kind: self.jumps[kind] | lanes if kind in self.jumps else lanes}
        self.is_idle = True

    @contextmanager
    def changed(self, **state: object) -> Iterator[None]:
        """Give some attributes other values for a while."""
        saved = {name: getattr(self, name) for name in state}
        vars(self).update(state)
        yield
        vars(self).update(saved)

    # The plan

    @property
    def width(self) -> int:
        return prod(self.shape)

    @property
    def undo(self) -> list[Callable[[], None]] | None:
        return self.speculation.undo if self.speculation else None

    def serialize(self, which: Callable[[For], bool] = lambda loop: True) -> None:
        """Make sure that the loops around, or some of them, run one iteration at a time."""
        if loops := [it.loop_var for it in self.axes if it and which(it)]:
            self.serial.update(loops)
            self.chunks.clear()  # they made room for these loops
            raise Retry

    def shrink(self, factor: int) -> NoReturn:
        """Retry with so many times fewer iterations of the outermost speculative loop."""
        loop, count = next(it for it in zip(self.axes, self.shape, strict=True) if it[0])
        assert loop
        self.chunks[loop.loop_var] = max(1, count // max(factor, 2))
        raise Retry

    def make_room(self, elements: int) -> None:
        """Retry with fewer lanes if an array of so many elements is too large, and that helps."""
        if self.speculation and elements > MAX_LANES:
            self.shrink(-(-elements // MAX_LANES))

    def uses(self, node: Node) -> Uses:
        if node not in self._uses:
            self._uses[node] = Uses(node)
        return self._uses[node]

    def allocations(self, variables: Iterable[Variable]) -> set[Allocation]:
        """Those that some variables lead to at present."""
        values = [self.values.get(it) for it in variables]
        pointers = [it.pointer if isinstance(it, View) else it for it in values]
        return {it.allocation for it in pointers if isinstance(it, Pointer)}

    def written_by(self, node: Node) -> set[Shadow]:
        """The memory, of what exists so far, that a statement may write."""
        return {it.memory.shadow for it in self.allocations(self.uses(node).exposed)}

    def is_private(self, allocation: Allocation, loop: For) -> bool:
        """Whether TVM gives each iteration of a loop its own copy of an allocation."""
        buffer = allocation.buffer
        if not (allocation.is_movable and isinstance(buffer, Variable)):
            return False
        return self.uses(loop.body).counts[buffer] == self.uses(self.function).counts[buffer]


def require_lanes(lanes: int, *operands: Expr) -> None:
    """Refuse an operand that is neither a scalar nor a vector of this length."""
    for operand in operands:
        if data_type(operand.dtype or "void").lanes not in (1, lanes):
            wanted = "a scalar" if lanes == 1 else f"a vector of {lanes}"
            raise Unsupported(f"{wanted} is needed here, not a {operand.dtype}", operand)


def joined(a: Array | None, b: Array | None) -> Array | None:
    """The taint of something that is computed from two values."""
    return b if a is None else a if b is None else np.maximum(a, b)
