"""The state of one run, and the tables through which dialects give their nodes a meaning."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from irdsl.ir.errors import suggestion
from irdsl.ir.expr import BaseFunc, Expr, GlobalVar, MetadataRef, Variable
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.registry import Table

from .errors import LimitExceeded, RunError, Unsupported

if TYPE_CHECKING:
    from .arrays import Array
    from .memory import Heap

MAX_CALL_DEPTH = 100
MAX_NOTES = 5


class Limits(NamedTuple):
    """A step is one operation on arrays, and a large one counts for more. `memory` is in bytes."""

    steps: int = 2_000_000
    memory: int = 2 << 30


def _refuse(context: object, node: Node, *given: object) -> NoReturn:
    raise Unsupported(f"the node {node.type_key} has no meaning to run", node)


# A rule takes the machine, a function and its arguments, and gives the result.
FUNCTIONS: Table[Callable[..., object]] = Table("run", _refuse)
# A rule takes the machine, a scalar expression and the values of its variables.
SCALARS: Table[Callable[..., object]] = Table("run", _refuse)
# A rule takes the frame of the running function, and a statement or an expression in its body.
NODES: Table[Callable[..., object]] = Table("run", _refuse)


class Machine:
    """Runs the functions of one unit, within limits.

    `externs` are Python functions for the packed and external calls of those names.
    `progress` is called now and then with the number of steps so far. Without `check_races`,
    threads run in lockstep and parallel loops in order, whatever they share.
    """

    ELEMENTS_PER_STEP = 4096
    STEPS_PER_REPORT = 1000

    def __init__(
        self,
        unit: Node,
        *,
        limits: Limits | None = None,
        externs: Mapping[str, Callable[..., object]] | None = None,
        progress: Callable[[int], None] | None = None,
        check_races: bool = True,
    ) -> None:
        if not (find_spec("numpy") and find_spec("ml_dtypes")):
            raise Unsupported("running needs NumPy and ml_dtypes: pip install 'irdsl[run]'")
        if not isinstance(unit, IRModule | BaseFunc):
            raise TypeError(f"expected a module or a function, got {type(unit).__name__}")
        self.unit = unit
        self.limits = limits or Limits()
        self.externs = externs or {}
        self.progress = progress
        self.check_races = check_races
        self.steps = 0
        self._next_report = 0
        self.depth = 0

    @cached_property
    def heap(self) -> Heap:
        from .memory import Heap

        return Heap(self.limits.memory)

    def function(self, name: str | GlobalVar | None = None) -> BaseFunc:
        """The function of that name. With none, it is `main`, or the only public function."""
        unit, wanted = self.unit, name.name if isinstance(name, GlobalVar) else name
        if isinstance(unit, BaseFunc):
            if isinstance(name, GlobalVar) and wanted != unit.attrs.get("global_symbol"):
                raise Unsupported(f"the function '{wanted}' is not in this unit", name)
            return unit
        if wanted is None:
            public = [it for it in unit if "global_symbol" in unit[it].attrs]
            choices = ["main"] if "main" in unit else public or list(unit)
            if len(choices) != 1:
                raise Unsupported(f"name the function to run: {', '.join(choices) or 'none'}")
            wanted = choices[0]
        if wanted not in unit:
            raise Unsupported(f"the module has no function '{wanted}'{suggestion(wanted, unit)}")
        return unit[wanted]

    def run(self, *args: object, function: str | None = None) -> object:
        """Call a function of the unit from outside."""
        import numpy as np

        from .arrays import shared_with_numpy

        args = tuple(map(shared_with_numpy, args))
        with np.errstate(all="ignore"):  # overflow wraps, and floats follow IEEE 754
            try:
                result = self.call(self.function(function), args)
            except MemoryError:
                raise LimitExceeded("the run is out of memory", code="memory-limit") from None
            except RecursionError:
                raise LimitExceeded("the program nests too deeply", code="depth-limit") from None
        pending = [result, *args]
        for value in pending:
            if isinstance(value, np.ndarray):
                self.heap.require_untainted(value)
            elif isinstance(value, tuple | list):
                pending += value
        return result

    def call(self, function: BaseFunc, args: Sequence[object]) -> object:
        with self.entering(function):
            return FUNCTIONS[type(function)](self, function, args)

    @contextmanager
    def entering(self, function: BaseFunc, caller: Node | None = None) -> Iterator[None]:
        """Count a call, and give its errors a place."""
        if self.depth >= MAX_CALL_DEPTH:
            raise LimitExceeded(f"calls nest over {MAX_CALL_DEPTH} deep", function, "depth-limit")
        self.depth += 1
        try:
            self.step()
            yield
        except RunError as error:
            error.at(function)
            if len(error.notes) < MAX_NOTES:
                error.note("called here", caller)
            raise
        finally:
            self.depth -= 1

    def evaluate(self, expr: Expr, values: Mapping[Variable, object]) -> object:
        """The Python number that a scalar expression gives. Arrays as values give an array."""
        return SCALARS[type(expr)](self, expr, values)

    def omitted_constant(self, ref: MetadataRef) -> Array:
        """The contents of a constant that the dump left out. A subclass may supply them."""
        message = f'the dump omits metadata["{ref.kind}"][{ref.index}]'
        raise Unsupported(f"{message}; print it with show_meta=True", ref, "omitted-constant")

    def observe(self, node: Node, operands: Sequence[object], result: object) -> None:
        """Told of each finished call in a graph-level function. A subclass may record it."""

    def expect(self, elements: int) -> None:
        """Refuse at once to begin work on more elements than the remaining steps allow."""
        if self.steps + elements // self.ELEMENTS_PER_STEP > self.limits.steps:
            self.step(elements)

    def step(self, elements: int = 0) -> None:
        """Count an operation on so many elements. Call it before doing the work."""
        self.steps += 1 + elements // self.ELEMENTS_PER_STEP
        if self.steps >= self._next_report:
            if self.steps > self.limits.steps:
                message = f"the run takes more than its limit of {self.limits.steps:,} steps"
                raise LimitExceeded(message, code="step-limit")
            self._next_report = min(self.steps + self.STEPS_PER_REPORT, self.limits.steps + 1)
            if self.progress:
                self.progress(self.steps)


def run(
    unit: Node,
    *args: object,
    function: str | None = None,
    limits: Limits | None = None,
    externs: Mapping[str, Callable[..., object]] | None = None,
    progress: Callable[[int], None] | None = None,
    check_races: bool = True,
) -> object:
    """Interpret a function over NumPy arrays, or raise `RunError`.

    A Relax function returns its result, and a PrimFunc writes into the arrays that it is given.
    In a module, `function` defaults to `main`, or else to the only public function.
    """
    machine = Machine(
        unit, limits=limits, externs=externs, progress=progress, check_races=check_races
    )
    return machine.run(*args, function=function)
