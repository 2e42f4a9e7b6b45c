"""What changed between two functions, without what merely follows from it."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Any, Literal

from irdsl.dialects.relax.nodes import Binding
from irdsl.ir.equality.canonical import Step
from irdsl.ir.expr import Variable

from .inferred import follows_loop, is_in_view, is_inferred_region, types_differ
from .matching import match
from .outline import Item, Outline
from .pairing import Difference, Pairing

MOST_SIFTED = 100  # differences in one item, each of which may lie very deep

Kind = Literal["changed", "added", "removed"]


class Edit:
    """One item that changed, or that only one side has.

    `retyped` counts the later types that change with it, and `rewired` holds the statements that
    use what it defines where the other side has something else.
    """

    def __init__(self, left: Item | None, right: Item | None) -> None:
        self.items = left, right
        self.kind: Kind = "changed" if left and right else "removed" if left else "added"
        self.differences: list[Difference] = []
        self.moved = False
        self.retyped = 0
        self.rewired: list[Item] = []
        self.remark = ""
        self.shared_names: set[str] = set()  # of the variables that both items have

    @property
    def item(self) -> Item:
        """The left item, or else the right one."""
        return next(item for item in self.items if item)


class Comparison:
    """`edits` are the changes between two values, and `echoes` what follows from some change."""

    def __init__(
        self, left: Step, right: Step, free: Container[Variable], known: Container[Any]
    ) -> None:
        self.outlines = Outline(left), Outline(right)
        self.pairing = Pairing((self.outlines[0].definers, self.outlines[1].definers), free, known)
        self.edits: list[Edit] = []
        self.echoes: list[Edit] = []
        self._lone: dict[Item, Edit] = {}
        self._causes: dict[Variable, Edit] = {}  # of each left variable's other type
        self._passed_over: set[Variable] = set()
        self._moved = match(*self.outlines)
        for item in self.outlines[0].items:
            counterparts = item.partner.defines if item.partner else []
            for variables in zip(item.defines, counterparts, strict=False):
                self.pairing.pair(*variables)
        edits = [edit for row in self._rows() if (edit := self._edit(*row))]
        for edit in edits:
            self._note_rewiring(edit)
        for edit in edits:
            self._classify(edit)

    def _rows(self) -> Iterator[tuple[Item | None, Item | None]]:
        """Each left item, and between them those that only the right side has."""
        theirs = iter(self.outlines[1].items)
        moved = {it for top in self._moved for it in (top, *top.descendants())}
        for item in self.outlines[0].items:
            if item.partner and item not in moved:
                while (other := next(theirs)) is not item.partner:
                    if not other.partner:
                        yield None, other
            yield item, item.partner
        yield from ((None, other) for other in theirs if not other.partner)

    def _edit(self, left: Item | None, right: Item | None) -> Edit | None:
        if left and right:
            return self._changed(left, right)
        item = left or right
        assert item
        parent = item.parent
        if parent and parent in self._lone:
            self._lone[item] = self._lone[parent]
        elif not (parent and _lost_its_body(parent)):
            self._lone[item] = Edit(left, right)
            return self._lone[item]
        return None

    def _changed(self, left: Item, right: Item) -> Edit | None:
        differences, moved = self.pairing.differences(left, right), self._has_moved(left, right)
        if not (differences or moved):
            return None
        edit = Edit(left, right)
        edit.differences, edit.moved = differences, moved
        for item, partners in zip((left, right), self.pairing.partners, strict=True):
            edit.shared_names.update(it.name for it in item.defines + item.uses if it in partners)
        return edit

    def _has_moved(self, left: Item, right: Item) -> bool:
        """Whether an item changed places. A parent that came or went takes the blame."""
        ours, theirs = left.parent, right.parent
        if left in self._moved or not (ours and theirs and ours.partner and theirs.partner):
            return left in self._moved
        return ours.partner is not theirs or left.slot != right.slot

    def _rewirings(self, edit: Edit) -> Iterator[tuple[Edit, Item, Difference]]:
        """The added or removed statements that an edit's items use, each with its user."""
        for difference in edit.differences:
            if difference.nature == "rewired":
                for side, user in enumerate(edit.items):
                    definer = self.pairing.stranger(difference.values[side], side)
                    if user and definer and definer in self._lone:
                        yield self._lone[definer], user, difference

    def _note_rewiring(self, edit: Edit) -> None:
        for lone, user, difference in self._rewirings(edit):
            lone.rewired.append(user)
            self._passed_over.update(it for it in difference.values if isinstance(it, Variable))

    def _classify(self, edit: Edit) -> None:
        left, right = edit.items
        if not (left and right):
            self.edits.append(edit)
            return
        cause = self._cause(edit, left, right)
        own = [it for it in edit.differences if self._is_own(it, left, right, cause)]
        if edit.moved or (own and not self._is_inferred(left, right, own)):
            cause = edit
            edit.differences = _foremost(own)
            self.edits.append(edit)
        else:
            self.echoes.append(edit)
        if cause:
            self._spread(cause, left, counts=cause is not edit)

    def _cause(self, edit: Edit, left: Item, right: Item) -> Edit | None:
        """The edit that explains why an item has another type, if one does."""
        for variable in left.uses:
            if variable in self._causes:
                return self._causes[variable]
        for lone, _, _ in self._rewirings(edit):
            return lone
        is_outside = any(it.nature == "known" for it in edit.differences)
        # An edit in a callee or a body is not at hand, so one that is never shown stands for it.
        return Edit(left, right) if is_outside or types_differ(left, right) else None

    def _is_own(self, difference: Difference, left: Item, right: Item, cause: Edit | None) -> bool:
        if difference.nature == "type" or is_in_view(left, difference):
            return cause is None
        if difference.nature == "scope":
            same_block = left.parent is not None and left.parent.partner is right.parent
            return same_block and self._passed_over.isdisjoint(difference.values)
        return difference.nature in ("written", "free")

    def _is_inferred(self, left: Item, right: Item, own: list[Difference]) -> bool:
        if left.kind in ("reads", "writes"):
            return is_inferred_region(left) and is_inferred_region(right)
        if left.kind == "iter_vars" and all(it.starts[0] is left.step for it in own):
            return all(map(follows_loop, (left, right), self.outlines))
        return False

    def _spread(self, cause: Edit, item: Item, counts: bool) -> None:
        """Blame an edit for the variables that have another type from this item on."""
        implicit = [it for it in item.uses if it not in self.outlines[0].definers]
        for variable in [*item.defines, *implicit]:
            partner = self.pairing.partners[0].get(variable)
            if partner and self.pairing.differ(variable.ty, partner.ty):
                self._causes.setdefault(variable, cause)
                cause.retyped += counts and variable in item.defines


def _lost_its_body(item: Item) -> bool:
    """Whether a branch or a nested function became a plain value, which is one change."""
    return item.kind is Binding and item.partner is not None and not item.partner.children


def _foremost(differences: list[Difference]) -> list[Difference]:
    """Those worth showing. A call of something else has other attributes and types anyway."""
    written = [it for it in differences if it.nature != "type"] or differences
    calls = {id(it.trail[3]) for it in written if it.key == "op"}

    def is_in_other_call(difference: Difference) -> bool:
        trail = difference.trail
        while trail and id(trail) not in calls:
            trail = trail[3]
        return bool(trail) and difference.key != "op"

    if len(written) > MOST_SIFTED:
        return written
    return [it for it in written if not is_in_other_call(it)]
