"""Comparing two items field by field, with the variables of one side paired to the other's."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, Literal, NamedTuple

from irdsl.dialects.relax.nodes import Binding
from irdsl.dialects.tir.nodes.stmt import Bind, DeclBuffer
from irdsl.ir.attrs import Attrs
from irdsl.ir.equality.canonical import Step, scalar_token
from irdsl.ir.expr import Cast, FloatImm, GlobalVar, IntImm, Op, StringImm, Variable
from irdsl.ir.fields import Role
from irdsl.ir.module import GlobalInfo
from irdsl.ir.node import Node
from irdsl.ir.types import Type

from .outline import FIELDS, NESTED, Item

# "type" may have been inferred. "scope" is whether a variable leaves its dataflow block. "rewired"
# uses a variable that was added or removed, and "known" repeats a change outside the function.
Nature = Literal["written", "free", "type", "scope", "rewired", "known"]

ATOMS = (Op, IntImm, FloatImm, StringImm, GlobalVar)
STEPS_PER_USE, DEEPEST_INLINING = 50, 16

# Two values, their key, the trail of what holds them, their field's role, and whether they lie in
# a type that may have been inferred. A plain tuple, since there is one for every value compared.
Trail = tuple[Any, Any, object, Any, Role, bool]


class Difference(NamedTuple):
    nature: Nature
    trail: Trail
    starts: tuple[Step, Step]

    @property
    def values(self) -> tuple[Any, Any]:
        return self.trail[:2]

    @property
    def key(self) -> object:
        return self.trail[2]

    def step(self, side: int) -> Step:
        """The way to the left value (0) or to the right one (1)."""
        trails, trail = [], self.trail
        while trail[3]:
            trails.append(trail)
            trail = trail[3]
        step = self.starts[side]
        for trail in reversed(trails):
            step = Step(trail[side], trail[2], step)
        return step


class Pairing:
    """`definers` has each side's explicit definitions. Other variables pair where first met.

    Those in `free` equal only themselves. `known` holds pairs of devices, and of function names,
    whose difference is reported elsewhere.
    """

    def __init__(
        self,
        definers: tuple[dict[Variable, Item], dict[Variable, Item]],
        free: Container[Variable],
        known: Container[tuple[object, object]],
    ) -> None:
        self.definers = definers
        self.free = free
        self.known = known
        self.partners: tuple[dict[Variable, Variable], dict[Variable, Variable]] = {}, {}
        self._equal_types: set[tuple[Type, Type]] = set()
        self._inlining = 0
        self._steps_left = 8 * sum(map(len, definers))  # keeps all the searches together linear

    def pair(self, left: Variable, right: Variable) -> None:
        if left not in self.partners[0] and right not in self.partners[1]:
            self.partners[0][left], self.partners[1][right] = right, left

    def differences(self, left: Item, right: Item) -> list[Difference]:
        inferred = left.kind == "ret_ty"
        return [
            Difference(nature, trail, (a, b))
            for a, b in zip(left.parts, right.parts, strict=False)
            for nature, trail in self._compare((a.value, b.value, None, None, left.role, inferred))
        ]

    def differ(self, left: object, right: object) -> bool:
        found = self._compare((left, right, None, None, "compared", False))
        return any(nature != "rewired" for nature, _ in found)

    def stranger(self, variable: object, side: int) -> Item | None:
        """The item that defines a variable, if the other side has no such item."""
        item = self.definers[side].get(variable) if isinstance(variable, Variable) else None
        return item if item and not item.partner else None

    def _compare(self, top: Trail) -> list[tuple[Nature, Trail]]:
        found: list[tuple[Nature, Trail]] = []
        stack, equal_types = [top], self._equal_types
        while stack:
            trail = stack.pop()
            left, right, _, _, _, inferred = trail
            nature: Nature | None = None
            if isinstance(left, Variable) or isinstance(right, Variable):
                nature = self._variables(trail, stack)
            elif trail is not top and (isinstance(left, NESTED) or isinstance(right, NESTED)):
                both = all(it is None or isinstance(it, NESTED) for it in (left, right))
                nature = None if both else "written"
            elif isinstance(left, Type) and trail is not top and not _in_type(trail):
                if (left, right) not in equal_types:
                    found += self._types(trail)
            elif type(left) is not type(right):
                nature = _other_class(trail, stack)
            elif isinstance(left, ATOMS):
                nature = self._atoms(left, right)
            elif isinstance(left, GlobalInfo) and (left, right) in self.known:
                nature = "known"
            elif not _opened(trail, stack):
                nature = "written"
            if nature:
                found.append(("type" if inferred and nature == "written" else nature, trail))
        return found

    def _types(self, trail: Trail) -> list[tuple[Nature, Trail]]:
        """Types are shared, so most have been compared before."""
        found = self._compare(trail)
        if not found:
            self._equal_types.add(trail[:2])
        return found

    def _atoms(self, left: Any, right: Any) -> Nature | None:
        if isinstance(left, Op | GlobalVar):
            if left.name == right.name:
                return None
            return "known" if (left.name, right.name) in self.known else "written"
        if scalar_token(left.value) != scalar_token(right.value):
            return "written"
        return None if left.dtype == right.dtype else "type"

    def _variables(self, trail: Trail, stack: list[Trail]) -> Nature | None:
        left, right, _, _, role, inferred = trail
        if not (isinstance(left, Variable) and isinstance(right, Variable)):
            return "rewired" if self._inlined(left, right) else _other_class(trail, stack)
        is_new = left not in self.partners[0] and right not in self.partners[1]
        is_implicit = is_new and left not in self.definers[0] and right not in self.definers[1]
        if role == "compared" and not is_implicit:
            if self.partners[0].get(left) is right:
                return None
            return "rewired" if self._stands_in(left, right) else "written"
        self.pair(left, right)
        if self.partners[0].get(left) is not right:
            return "written"
        if not _push_fields(trail, stack, inferred or role == "binds"):
            return "written"
        if left is not right and (left in self.free or right in self.free):
            return "free"
        return "scope" if left.in_dataflow != right.in_dataflow else None

    def _stands_in(self, left: Variable, right: Variable) -> bool:
        """Whether two uses are of one value, but for statements that only one side has."""
        if self.stranger(left, 0) and self.stranger(right, 1):
            return True
        ours, theirs = self.partners[1].get(right), self.partners[0].get(left)
        return self._stems_from(left, ours, 0) or self._stems_from(right, theirs, 1)

    def _stems_from(self, variable: Variable, source: Variable | None, side: int) -> bool:
        """Whether one variable is computed from another, by bindings that the other side lacks."""
        self._steps_left += STEPS_PER_USE
        queue, seen = [variable], {variable}
        for each in queue:
            item = self.stranger(each, side)
            if item and isinstance(item.step.value, Binding | Bind | DeclBuffer):
                if source in item.uses or self._steps_left < 0:
                    return source in item.uses
                self._steps_left -= len(item.uses)
                queue += [it for it in item.uses if it not in seen]
                seen.update(item.uses)
        return False

    def _inlined(self, left: object, right: object) -> bool:
        """Whether one side spells out a value that only the other side gives a name."""
        values = [left, right]
        for side, value in enumerate(values):
            item = self.stranger(value, side)
            if item and isinstance(item.step.value, Binding | Bind):
                values[side] = item.step.value.value
        if (values[0] is left and values[1] is right) or self._inlining > DEEPEST_INLINING:
            return False
        self._inlining += 1
        equal = not self.differ(*values)
        self._inlining -= 1
        return equal


def _in_type(trail: Trail) -> bool:
    """Whether a type is part of another. Only the outermost is remembered, so none recurses."""
    holder = trail[3]
    return isinstance(holder[0], Type) or (type(holder[0]) is tuple and holder[2] == "fields")


def _other_class(trail: Trail, stack: list[Trail]) -> Nature:
    """A cast on one side may be the reader's answer to an operand's new dtype."""
    left, right, key, holder, role, inferred = trail
    if isinstance(left, Cast) == isinstance(right, Cast):
        return "written"
    bare = [it.value if isinstance(it, Cast) else it for it in (left, right)]
    stack.append((bare[0], bare[1], key, holder, role, inferred))
    return "type"


def _opened(trail: Trail, stack: list[Trail]) -> bool:
    """Queue the insides of two values of one class. False if they differ in themselves."""
    left, right, _, _, role, inferred = trail
    if isinstance(left, Node):
        return _push_fields(trail, stack, inferred)
    if isinstance(left, tuple):
        if all(isinstance(it, NESTED) for it in left + right):  # these are items of their own
            return True
        if len(left) == len(right):
            places = range(len(left) - 1, -1, -1)
            stack += [(left[n], right[n], n, trail, role, inferred) for n in places]
        return len(left) == len(right)
    if isinstance(left, Attrs):
        shared = [key for key in reversed(left) if key in right]
        stack += [(left[key], right[key], key, trail, role, inferred) for key in shared]
        return len(left) == len(right) == len(shared)
    return bool(left.hex() == right.hex() if isinstance(left, float) else left == right)


def _push_fields(trail: Trail, stack: list[Trail], inferred: bool) -> bool:
    left, right = trail[:2]
    fields = FIELDS[type(left)]
    if type(left) is not type(right) and fields != FIELDS[type(right)]:
        return False
    # Whether a variable's type is inferred depends on its definition.
    typed = None if isinstance(left, Variable) else "dtype" if isinstance(left, Cast) else "ty"
    for name, role in fields:
        follows = inferred or (name == typed and role == "compared")
        stack.append((getattr(left, name), getattr(right, name), name, trail, role, follows))
    return True
