"""Comparing two items field by field, with the variables of one side paired to the other's."""

from __future__ import annotations

from collections.abc import Container, Iterator
from enum import Enum, auto
from typing import NamedTuple

from irdsl.ir.attrs import Attrs
from irdsl.ir.equality.canonical import Step, scalar_token
from irdsl.ir.expr import Cast, FloatImm, GlobalVar, IntImm, Op, StringImm, Variable
from irdsl.ir.fields import Role
from irdsl.ir.module import GlobalInfo
from irdsl.ir.node import Node
from irdsl.ir.types import Type

from .outline import DEFINITION, Item, compared_fields, is_statement

STEPS_PER_USE, DEEPEST_INLINING = 50, 16
_LITERALS = (IntImm, FloatImm, StringImm)
_NAMES = (Op, GlobalVar)


class Reason(Enum):
    """Why two values differ."""

    WRITTEN = auto()  # the scripts say different things
    FREE = auto()  # they are two variables that have no definition
    TYPE = auto()  # a type differs, which may have been inferred
    SCOPE = auto()  # only one of two variables is an output of its dataflow block
    REWIRED = auto()  # a use refers to a variable that was added or removed
    EXTERNAL = auto()  # a device or a callee's name changed, which is reported outside the function


class Pair:
    """The values at one place of both sides. `key` leads to them from `parent`."""

    __slots__ = ("left", "right", "key", "parent", "role", "in_inferred_type")

    def __init__(
        self,
        left: object,
        right: object,
        key: object = None,
        parent: Pair | None = None,
        role: Role = "compared",
        in_inferred_type: bool = False,
    ) -> None:
        self.left, self.right, self.key, self.parent = left, right, key, parent
        self.role, self.in_inferred_type = role, in_inferred_type

    def lineage(self) -> Iterator[Pair]:
        """This pair and those that hold it, innermost first."""
        pair: Pair | None = self
        while pair:
            yield pair
            pair = pair.parent


class Difference(NamedTuple):
    """`starts` are the steps to the outermost values that hold `pair`."""

    reason: Reason
    pair: Pair
    starts: tuple[Step, Step]

    @property
    def values(self) -> tuple[object, object]:
        return self.pair.left, self.pair.right

    def step(self, side: int) -> Step:
        """The step to the left value (0) or to the right one (1)."""
        step = self.starts[side]
        for pair in list(self.pair.lineage())[-2::-1]:
            step = Step(pair.right if side else pair.left, pair.key, step)
        return step


class Pairing:
    """`definers` has each side's explicit definitions. Other variables pair where first met.

    Those in `free` equal only themselves. `external` holds the pairs of devices, and of function
    names, whose difference is reported elsewhere.
    """

    def __init__(
        self,
        definers: tuple[dict[Variable, Item], dict[Variable, Item]],
        free: Container[Variable],
        external: Container[tuple[object, object]],
    ) -> None:
        self.definers = definers
        self.free = free
        self.external = external
        self.partners: tuple[dict[Variable, Variable], dict[Variable, Variable]] = {}, {}
        self._equal_types: set[tuple[object, object]] = set()
        self._inlining_depth = 0
        self._steps_left = 8 * sum(map(len, definers))  # keeps all the searches together linear

    def pair(self, left: Variable, right: Variable) -> None:
        if left not in self.partners[0] and right not in self.partners[1]:
            self.partners[0][left], self.partners[1][right] = right, left

    def differences(self, left: Item, right: Item) -> list[Difference]:
        inferred = left.kind == "ret_ty"
        return [
            Difference(reason, pair, (a, b))
            for a, b in zip(left.parts, right.parts, strict=False)
            for reason, pair in self._compare(
                Pair(a.value, b.value, role=left.role, in_inferred_type=inferred)
            )
        ]

    def differ(self, left: object, right: object) -> bool:
        return any(reason is not Reason.REWIRED for reason, _ in self._compare(Pair(left, right)))

    def unmatched_definer(self, variable: object, side: int) -> Item | None:
        """The item that defines a variable, if the other side has no such item."""
        item = self.definers[side].get(variable) if isinstance(variable, Variable) else None
        return item if item and not item.partner else None

    def _compare(self, top: Pair) -> list[tuple[Reason, Pair]]:
        found: list[tuple[Reason, Pair]] = []
        stack = [top]
        while stack:
            pair = stack.pop()
            left, right = pair.left, pair.right
            reason = None
            if isinstance(left, Variable) or isinstance(right, Variable):
                reason = self._variables(pair, stack)
            elif pair is not top and (is_statement(type(left)) or is_statement(type(right))):
                both = all(it is None or is_statement(type(it)) for it in (left, right))
                reason = None if both else Reason.WRITTEN
            elif isinstance(left, Type) and pair is not top and not _is_inside_type(pair):
                found += self._types(pair)
            elif type(left) is not type(right):
                reason = _other_class(pair, stack)
            elif isinstance(left, _LITERALS) and isinstance(right, _LITERALS):
                if scalar_token(left.value) != scalar_token(right.value):
                    reason = Reason.WRITTEN
                elif left.dtype != right.dtype:
                    reason = Reason.TYPE
            elif isinstance(left, _NAMES) and isinstance(right, _NAMES):
                if (left.name, right.name) in self.external:
                    reason = Reason.EXTERNAL
                elif left.name != right.name:
                    reason = Reason.WRITTEN
            elif isinstance(left, GlobalInfo) and (left, right) in self.external:
                reason = Reason.EXTERNAL
            elif not _push_contents(pair, stack):
                reason = Reason.WRITTEN
            if reason:
                is_inferred = pair.in_inferred_type and reason is Reason.WRITTEN
                found.append((Reason.TYPE if is_inferred else reason, pair))
        return found

    def _types(self, pair: Pair) -> list[tuple[Reason, Pair]]:
        """Types are shared, so most have been compared before."""
        if (pair.left, pair.right) in self._equal_types:
            return []
        found = self._compare(pair)
        if not found:
            self._equal_types.add((pair.left, pair.right))
        return found

    def _variables(self, pair: Pair, stack: list[Pair]) -> Reason | None:
        left, right = pair.left, pair.right
        if not (isinstance(left, Variable) and isinstance(right, Variable)):
            return Reason.REWIRED if self._is_inlined(left, right) else _other_class(pair, stack)
        is_new = left not in self.partners[0] and right not in self.partners[1]
        is_implicit = is_new and left not in self.definers[0] and right not in self.definers[1]
        if pair.role == "compared" and not is_implicit:
            if self.partners[0].get(left) is right:
                return None
            return Reason.REWIRED if self._is_rewired(left, right) else Reason.WRITTEN
        self.pair(left, right)
        if self.partners[0].get(left) is not right:
            return Reason.WRITTEN
        if not _push_fields(pair, stack, pair.in_inferred_type or pair.role == "binds"):
            return Reason.WRITTEN
        if left is not right and (left in self.free or right in self.free):
            return Reason.FREE
        return Reason.SCOPE if left.in_dataflow != right.in_dataflow else None

    def _is_rewired(self, left: Variable, right: Variable) -> bool:
        """Whether two uses are of one value, but for statements that only one side has."""
        if self.unmatched_definer(left, 0) and self.unmatched_definer(right, 1):
            return True
        ours, theirs = self.partners[1].get(right), self.partners[0].get(left)
        return self._depends_on(left, ours, 0) or self._depends_on(right, theirs, 1)

    def _depends_on(self, variable: Variable, source: Variable | None, side: int) -> bool:
        """Whether one variable is computed from another, by bindings that the other side lacks."""
        self._steps_left += STEPS_PER_USE
        queue, seen = [variable], {variable}
        for each in queue:
            item = self.unmatched_definer(each, side)
            if item and item.kind == DEFINITION:
                if source in item.uses or self._steps_left < 0:
                    return source in item.uses
                self._steps_left -= len(item.uses)
                queue += [it for it in item.uses if it not in seen]
                seen.update(item.uses)
        return False

    def _is_inlined(self, left: object, right: object) -> bool:
        """Whether one side spells out a value that only the other side gives a name."""
        values = [left, right]
        for side, value in enumerate(values):
            item = self.unmatched_definer(value, side)
            if item and item.kind == DEFINITION and item.operand is not None:
                values[side] = item.operand
        if (values[0] is left and values[1] is right) or self._inlining_depth > DEEPEST_INLINING:
            return False
        self._inlining_depth += 1
        equal = not self.differ(*values)
        self._inlining_depth -= 1
        return equal


def _is_inside_type(pair: Pair) -> bool:
    """Only outermost types are compared by a call of their own, so deep ones cannot overflow."""
    if (holder := pair.parent) is None:
        return False
    return isinstance(holder.left, Type) or (type(holder.left) is tuple and holder.key == "fields")


def _other_class(pair: Pair, stack: list[Pair]) -> Reason:
    """The reader adds a cast when an operand's dtype changes, so a lone cast counts as a type."""
    if isinstance(pair.left, Cast) == isinstance(pair.right, Cast):
        return Reason.WRITTEN
    left, right = (it.value if isinstance(it, Cast) else it for it in (pair.left, pair.right))
    stack.append(Pair(left, right, pair.key, pair.parent, pair.role, pair.in_inferred_type))
    return Reason.TYPE


def _push_contents(pair: Pair, stack: list[Pair]) -> bool:
    """Queue the contents of two values of one class. False if they differ in themselves."""
    left, right, role, inferred = pair.left, pair.right, pair.role, pair.in_inferred_type
    if isinstance(left, Node):
        return _push_fields(pair, stack, inferred)
    if isinstance(left, tuple) and isinstance(right, tuple):
        if all(is_statement(type(it)) for it in left + right):  # they are items of their own
            return True
        if len(left) == len(right):
            places = range(len(left) - 1, -1, -1)
            stack += [Pair(left[n], right[n], n, pair, role, inferred) for n in places]
        return len(left) == len(right)
    if isinstance(left, Attrs) and isinstance(right, Attrs):
        if len(left) == len(right) and any(isinstance(key, Node) for key in left):
            # Keys such as buffers are not the same objects, so they pair in order, as in equality.
            entries = zip(reversed(left.ordered()), reversed(right.ordered()), strict=True)
            for (key, value), (other_key, other_value) in entries:
                stack.append(Pair(value, other_value, key, pair, role, inferred))
                stack.append(Pair(key, other_key, key, pair, role, inferred))
            return True
        shared = [key for key in reversed(left) if key in right]
        stack += [Pair(left[key], right[key], key, pair, role, inferred) for key in shared]
        return len(left) == len(right) == len(shared)
    return scalar_token(left) == scalar_token(right) if isinstance(left, float) else left == right


def _push_fields(pair: Pair, stack: list[Pair], inferred: bool) -> bool:
    left, right = pair.left, pair.right
    fields = compared_fields(type(left))
    if type(left) is not type(right) and fields != compared_fields(type(right)):
        return False
    # Whether a variable's type is inferred depends on its definition, which the caller knows.
    typed = None if isinstance(left, Variable) else "dtype" if isinstance(left, Cast) else "ty"
    for name, role in fields:
        follows = inferred or (name == typed and role == "compared")
        stack.append(Pair(getattr(left, name), getattr(right, name), name, pair, role, follows))
    return True
