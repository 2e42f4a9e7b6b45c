"""Where two runs part: the earliest value that differs on the way to a result that differs.

Passes rename, fuse and reorder, so values are paired by their contents. From the result, the search
goes back through operands that the other run computed nowhere. It ends at a call whose operands are
all known to the other run.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from irdsl.dialects.relax.nodes import Binding, Call, Function
from irdsl.dialects.relax.run.values import tensors_in
from irdsl.interpreter import LimitExceeded, RunError
from irdsl.interpreter.arrays import Array
from irdsl.ir.expr import GlobalVar
from irdsl.ir.node import Node
from irdsl.ir.span import Span
from irdsl.ir.traverse import walk
from irdsl.ir.types import is_void_type

from .report import Difference
from .tolerance import Tolerance, index_of_largest
from .trials import Inputs, Program, Run
from .uses import call_name

MOST_RECORDED = 1 << 29  # bytes of one run


class Value(NamedTuple):
    """The contents of an array just after a call gave or changed it."""

    call: Call
    array: Array
    contents: Array
    operands: Sequence[Value]


class RecordedRun(Run):
    def __init__(self, program: Program, inputs: Inputs) -> None:
        super().__init__(program, inputs)
        self.latest: dict[int, Value] = {}
        self.by_size: dict[int, list[Array]] = defaultdict(list)
        self.recorded = 0
        for array in tensors_in([*inputs.values, *inputs.constants.values()]):
            self.by_size[array.size].append(array)

    def observe(self, node: Node, operands: Sequence[object], result: object) -> None:
        if not isinstance(node, Call):
            return
        given = [self.latest[id(it)] for it in tensors_in(operands) if id(it) in self.latest]
        made = [it for it in tensors_in(result) if self._has_changed(it)]
        if isinstance(node.op, GlobalVar) or call_name(node) == "vm.call_tir_dyn":
            made += (it.array for it in given if self._has_changed(it.array))  # a kernel's outputs
        sources = [it for it in given if not any(it.array is array for array in made)]
        for array in made:
            self.recorded += array.nbytes
            if self.recorded > MOST_RECORDED:
                raise LimitExceeded("the run has too many values to record")
            value = self.latest[id(array)] = Value(node, array, array.copy(), sources)
            if "alloc_" not in call_name(node):
                self.by_size[array.size].append(value.contents)

    def _has_changed(self, array: Array) -> bool:
        last = self.latest.get(id(array))
        return last is None or last.contents.tobytes() != array.tobytes()

    def computed(self, value: Value, tolerance: Tolerance) -> bool:
        flat = value.contents.ravel()
        others = self.by_size[flat.size]
        return any(not tolerance.differing(flat, it.ravel()).any() for it in others)

    def trail(self, result: str, other: RecordedRun, tolerance: Tolerance) -> list[Value]:
        """From a result back, the values that the other run lacks."""
        trail, value = [], self.latest.get(id(self.results[result]))
        while value:
            trail.append(value)
            value = next((it for it in value.operands if not other.computed(it, tolerance)), None)
        return trail

    def name_of(self, value: Value) -> str:
        """That of the variable which the call is bound to, or else of the callee."""
        bindings = (it for it in walk(self.unit) if isinstance(it, Binding))
        bound = next((it.var for it in bindings if it.value is value.call), None)
        if bound and not is_void_type(bound.ty):
            return bound.name
        callees = (it for it in (value.call.op, *value.call.args) if isinstance(it, GlobalVar))
        return next((f"the output of {it.name}" for it in callees), "a value")

    def store_of(self, value: Value, element: tuple[int, ...]) -> Span | None:
        """The statement of a kernel that wrote an element, if nothing has overwritten it since."""
        is_current = value.contents.tobytes() == value.array.tobytes()
        writer = self.heap.writer(value.array, element) if is_current else None
        return writer.span if writer and not isinstance(writer, Call) else None


def first_difference(
    old: Run, new: Run, names: tuple[str, str], tolerance: Tolerance
) -> Difference:
    """`names` are those that each run has for a result that differs."""
    is_relax = isinstance(new.program.function, Function)
    if is_relax and (found := _traced(old, new, names, tolerance)):
        return found
    a, b = old.results[names[0]], new.results[names[1]]
    element = index_of_largest(tolerance.differing(a, b))
    writers = old.heap.writer(a, element), new.heap.writer(b, element)
    before, after = (writer.span if writer else None for writer in writers)
    return Difference(names[1], element, a[element].item(), b[element].item(), before, after)


def _traced(old: Run, new: Run, names: tuple[str, str], tolerance: Tolerance) -> Difference | None:
    before, after = RecordedRun(old.program, old.inputs), RecordedRun(new.program, new.inputs)
    try:
        before.finish()
        after.finish()
    except RunError:
        return None
    old_trail = before.trail(names[0], after, tolerance)
    new_trail = after.trail(names[1], before, tolerance)
    for depth, b in reversed(list(enumerate(new_trail))):
        for a in (*old_trail[depth : depth + 1], *reversed(old_trail)):
            if a.contents.shape == b.contents.shape:
                mask = tolerance.differing(a.contents, b.contents)
                if mask.any():
                    at = index_of_largest(mask)
                    numbers = a.contents[at].item(), b.contents[at].item()
                    places = a.call.span, b.call.span, after.store_of(b, at)
                    return Difference(after.name_of(b), at, *numbers, *places)
    return None
