"""The search for values of the loop variables at which a condition holds."""

from __future__ import annotations

from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from irdsl.dialects.tir.nodes import prim

from .terms import Bounds, Known, Opacity, Term, bounds, variables_of

USUAL_SIZE, HUGE_SIZE = 1024, 2**20
MAX_STEPS = 200  # boxes that one search may look at
MAX_TOTAL_STEPS = 3000  # and all searches in one function


class Loop(NamedTuple):
    variable: Term
    first: Term
    extent: Term
    stride: int = 1


class Path:
    """The loops and the conditions between a function's entry and a place in it."""

    def __init__(self, steps: tuple[Loop | Term, ...], sizes: Known) -> None:
        self.steps = steps
        self.sizes = sizes  # the usual value of each symbolic size

    def within(self, step: Loop | Term) -> Path:
        return Path((*self.steps, step), self.sizes)

    @cached_property
    def guards(self) -> list[Term]:
        return [it for it in self.steps if isinstance(it, Term)]

    @cached_property
    def loops(self) -> list[Loop]:
        return [it for it in self.steps if isinstance(it, Loop)]

    @cached_property
    def terms(self) -> list[Term]:
        """Those that decide whether this place is reached."""
        return self.guards + [it for loop in self.loops for it in (loop.first, loop.extent)]

    @cached_property
    def is_certain(self) -> bool:
        """A condition on the parameters alone is taken to hold for some call."""
        return all(map(_is_decidable, self.terms))

    @cached_property
    def known(self) -> Known | None:
        """Bounds that hold here at the usual sizes, or None if this place is never reached."""
        return narrowed(self.steps, self.sizes)


def _is_decidable(term: Term) -> bool:
    return not term.opacity or (term.opacity is Opacity.PARAMETERS and not term.variables)


def narrowed(steps: tuple[Loop | Term, ...], box: Known) -> Known | None:
    """What is known after some steps, given bounds on variables. None if no point passes them."""
    known = dict(box)
    for step in steps:
        if isinstance(step, Loop):
            if step.first.opacity or step.extent.opacity:
                continue
            first, extent = bounds(step.first, known), bounds(step.extent, known)
            low, high = box.get(step.variable, (first[0], first[1] + extent[1] - 1))
            low, high = max(low, first[0]), min(high, first[1] + extent[1] - 1)
            if first[0] == first[1]:
                low += (first[0] - low) % step.stride
                high -= (high - first[0]) % step.stride
            if low > high or extent[1] <= 0:
                return None
            known[step.variable] = low, high
        elif not step.opacity:
            if bounds(step, known) == (0, 0):
                return None
            _assume(step, known)
    return known


def _assume(condition: Term, known: Known) -> None:
    if condition.head is prim.And:
        for part in condition.operands:
            _assume(part, known)
    elif condition.head in (prim.LT, prim.LE, prim.EQ):
        a, b = condition.operands
        x, y, gap = bounds(a, known), bounds(b, known), int(condition.head is prim.LT)
        if x[0] + gap <= y[1]:
            _clip(a, (x[0], min(x[1], y[1] - gap)), known)
            _clip(b, (max(y[0], x[0] + gap), y[1]), known)


def _clip(term: Term, values: Bounds, known: Known) -> None:
    known[term] = values
    if term.head is prim.Add and type(offset := term.operands[1].head) is int:
        known[term.operands[0]] = values[0] - offset, values[1] - offset


class Search:
    """Bisects the variables' ranges, and drops each box in which the bounds rule the goal out."""

    def __init__(self) -> None:
        self.steps_left = MAX_TOTAL_STEPS

    def witness(self, path: Path, goal: Term) -> Known | None:
        """The first point at which a goal holds. It must hold whatever the symbolic sizes are."""
        known = path.known
        if goal.opacity or known is None or bounds(goal, known)[1] < 1 or not path.is_certain:
            return None
        wanted = variables_of([goal, *path.terms])
        symbols = [it for it in path.sizes if it in wanted]
        ones = dict.fromkeys(symbols, (1, 1))
        huge = [ones | {it: (HUGE_SIZE, HUGE_SIZE)} for it in symbols]
        samples = [ones, path.sizes, *huge] if symbols else [{}]
        found = list(takewhile(bool, (self._search(path, goal, wanted, it) for it in samples)))
        return found[0] if len(found) == len(samples) else None

    def _search(
        self, path: Path, goal: Term, wanted: frozenset[Term], sizes: Known
    ) -> Known | None:
        variables, boxes = [it.variable for it in path.loops if it.variable in wanted], [sizes]
        for _ in range(min(MAX_STEPS, self.steps_left)):
            if not boxes:
                break
            self.steps_left -= 1
            box = boxes.pop()
            known = narrowed(path.steps, box)
            if known is None or bounds(goal, known)[1] < 1:
                continue
            undecided = next((it for it in variables if _is_open(it, box)), None)
            if undecided is None:
                decidable = (it for it in (goal, *path.guards) if not it.opacity)
                if all(bounds(it, known)[0] > 0 for it in decidable):
                    return known
                continue
            low, high = known[undecided]
            middle = (low + high) // 2
            halves = [(middle + 1, high), (low + 1, middle), (low, low)]
            boxes += [box | {undecided: it} for it in halves if it[0] <= it[1]]
        return None


def _is_open(variable: Term, box: Known) -> bool:
    return variable not in box or box[variable][0] < box[variable][1]
