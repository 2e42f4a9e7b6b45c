"""What changed between two functions, without what merely follows from another change."""

from __future__ import annotations

import json
from collections.abc import Container, Iterator
from typing import Literal

from irdsl.dialects.tir.arith.simplify import same
from irdsl.dialects.tir.nodes.prim import IterVar
from irdsl.dialects.tir.nodes.stmt import DeclBuffer, For, SBlock
from irdsl.ir.equality import structural_equal
from irdsl.ir.equality.canonical import Step
from irdsl.ir.expr import Expr, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node

from .matching import match
from .outline import DEFINITION, Item, Outline, steps_to
from .pairing import Difference, Pairing, Reason

MOST_FILTERED = 100  # differences in one item; filtering costs the depth of each

Kind = Literal["changed", "added", "removed"]


class Edit:
    """One item that changed, or that only one side has.

    `retyped` counts the later types that change with it, and `rewired` holds the statements that
    use what it defines where the other side has something else.
    """

    def __init__(self, left: Item | None, right: Item | None) -> None:
        self.items = left, right
        self.kind: Kind = "changed" if left and right else "removed" if left else "added"
        self.function: str | None = None
        self.differences: list[Difference] = []
        self.moved = False
        self.retyped = 0
        self.rewired: list[Item] = []
        self.other_name = ""  # of an added or removed function that the other side has too
        self.shared_names: set[str] = set()  # of the variables that both items have

    @property
    def item(self) -> Item:
        """The left item, or else the right one."""
        return next(item for item in self.items if item)

    @property
    def path(self) -> str:
        step = self.differences[0].step(0) if self.differences else self.item.step
        return "".join(map(_path_part, steps_to(step)[1:])).removeprefix(".") or "<root>"


def _path_part(step: Step) -> str:
    if step.parent and isinstance(step.parent.value, Node):
        return f".{step.key}"
    if isinstance(step.key, Variable):
        return f"[{step.key.name}]"
    return f"[{json.dumps(step.key) if isinstance(step.key, str) else repr(step.key)}]"


class Comparison:
    """`edits` are the changes between two values, and `consequences` what follows from a change."""

    def __init__(
        self,
        left: Step,
        right: Step,
        free: Container[Variable],
        external: Container[tuple[object, object]],
    ) -> None:
        self.outlines = Outline(left), Outline(right)
        definers = self.outlines[0].definers, self.outlines[1].definers
        self.pairing = Pairing(definers, free, external)
        self.edits: list[Edit] = []
        self.consequences: list[Edit] = []
        self._unmatched: dict[Item, Edit] = {}  # the edit that adds or removes each such item
        self._causes: dict[Variable, Edit] = {}  # the edit that gave a left variable another type
        self._rewired_variables: set[Variable] = set()
        self._moved = match(*self.outlines)
        for item in self.outlines[0].items:
            counterparts = item.partner.defines if item.partner else []
            for variables in zip(item.defines, counterparts, strict=False):
                self.pairing.pair(*variables)
        edits = [edit for items in self._merged() if (edit := self._edit(*items))]
        for edit in edits:
            self._note_rewiring(edit)
        for edit in edits:
            self._classify(edit)

    def _merged(self) -> Iterator[tuple[Item | None, Item | None]]:
        """Each left item with its partner, and between them those that only the right side has."""
        theirs = iter(self.outlines[1].items)
        moved = {it for top in self._moved for it in top.subtree()}
        for item in self.outlines[0].items:
            if item in moved:
                item.affected = True
            elif item.partner:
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
        if parent and parent in self._unmatched:
            self._unmatched[item] = self._unmatched[parent]
        elif not (parent and _lost_its_body(parent)):
            self._unmatched[item] = Edit(left, right)
            return self._unmatched[item]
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
        """Whether an item changed places, other than by a parent's being added or removed."""
        ours, theirs = left.parent, right.parent
        if ours and theirs and ours.partner and theirs.partner and left not in self._moved:
            return ours.partner is not theirs or left.slot != right.slot
        return left in self._moved

    def _rewirings(self, edit: Edit) -> Iterator[tuple[Edit, Item, Difference]]:
        """The added or removed statements that an edit's items use, each with its user."""
        for difference in edit.differences:
            if difference.reason is Reason.REWIRED:
                for side, user in enumerate(edit.items):
                    definer = self.pairing.unmatched_definer(difference.values[side], side)
                    if user and definer and definer in self._unmatched:
                        yield self._unmatched[definer], user, difference

    def _note_rewiring(self, edit: Edit) -> None:
        for definition, user, difference in self._rewirings(edit):
            definition.rewired.append(user)
            self._rewired_variables.update(v for v in difference.values if isinstance(v, Variable))

    def _classify(self, edit: Edit) -> None:
        left, right = edit.items
        if not (left and right):
            self.edits.append(edit)
            return
        cause = self._cause(edit, left, right)
        own = [it for it in edit.differences if self._is_own(it, left, right, cause)]
        if edit.moved or (own and not self._is_inferred(left, right, own)):
            cause = edit
            edit.differences = _worth_showing(own)
            self.edits.append(edit)
        else:
            left.affected = True
            self.consequences.append(edit)
        if cause:
            self._record_cause(cause, left, counts=cause is not edit)

    def _cause(self, edit: Edit, left: Item, right: Item) -> Edit | None:
        """The edit that explains why an item has another type, if one does."""
        for variable in left.uses:
            if variable in self._causes:
                return self._causes[variable]
        for definition, _, _ in self._rewirings(edit):
            return definition
        is_external = any(it.reason is Reason.EXTERNAL for it in edit.differences)
        # An edit in a callee or a body is not at hand, so one that is never shown stands for it.
        return Edit(left, right) if is_external or _type_sources_differ(left, right) else None

    def _is_own(self, difference: Difference, left: Item, right: Item, cause: Edit | None) -> bool:
        if difference.reason is Reason.TYPE or _is_in_view_type(left, difference):
            return cause is None
        if difference.reason is Reason.SCOPE:
            same_block = left.parent is not None and left.parent.partner is right.parent
            return same_block and self._rewired_variables.isdisjoint(difference.values)
        return difference.reason in (Reason.WRITTEN, Reason.FREE)

    def _is_inferred(self, left: Item, right: Item, own: list[Difference]) -> bool:
        """Whether both sides have what the reader works out for a block, if it is not written."""
        if left.kind in ("reads", "writes"):
            return _is_inferred_region(left) and _is_inferred_region(right)
        if left.kind == "iter_vars" and all(it.starts[0] is left.step for it in own):
            return all(map(_follows_loop, (left, right), self.outlines))
        return False

    def _record_cause(self, cause: Edit, item: Item, counts: bool) -> None:
        """Note an edit as the cause for the variables that have another type from this item on."""
        implicit = [it for it in item.uses if it not in self.outlines[0].definers]
        for variable in [*item.defines, *implicit]:
            partner = self.pairing.partners[0].get(variable)
            if partner and self.pairing.differ(variable.ty, partner.ty):
                self._causes.setdefault(variable, cause)
                cause.retyped += counts and variable in item.defines


def _lost_its_body(item: Item) -> bool:
    """Whether a branch or a nested function became a plain value, which is one change."""
    return item.kind == DEFINITION and item.partner is not None and not item.partner.children


def _worth_showing(differences: list[Difference]) -> list[Difference]:
    """Written differences hide those of types, and another callee hides the rest of its call."""
    written = [it for it in differences if it.reason is not Reason.TYPE] or differences
    calls = {it.pair.parent for it in written if it.pair.key == "op"}
    if len(written) > MOST_FILTERED:
        return written
    return [it for it in written if it.pair.key == "op" or calls.isdisjoint(it.pair.lineage())]


def _type_sources_differ(left: Item, right: Item) -> bool:
    """Whether two items take their types from callees or bodies whose own types differ."""
    return any(
        isinstance(a, Expr) and isinstance(b, Expr) and not structural_equal(a.ty, b.ty, True)
        for a, b in zip(_type_sources(left), _type_sources(right), strict=False)
    )


def _type_sources(item: Item) -> list[object]:
    if item.kind == "ret_ty":
        return [getattr(_holder(item), "body", None)]
    return [item.operand] if item.kind == DEFINITION and item.children else [*item.callees]


def _is_in_view_type(item: Item, difference: Difference) -> bool:
    """The type of a view follows from the buffer that it views."""
    if not isinstance(item.step.value, DeclBuffer):
        return False
    return any(it.key == "buffer" for it in list(difference.pair.lineage())[-2:])


def _is_inferred_region(item: Item) -> bool:
    """Whether a block's reads or writes are those that its body implies."""
    from irdsl.dialects.tir.arith.regions import infer_regions  # which is slow to load

    if not isinstance(block := _holder(item), SBlock):
        return False
    try:
        reads, writes = infer_regions(block)
    except IRError:
        return False
    return structural_equal(item.step.value, writes if item.kind == "writes" else reads)


def _follows_loop(item: Item, outline: Outline) -> bool:
    """Whether an axis has the extent of the loop that it is bound to, as `T.axis.remap` gives."""
    axis, value = item.step.value, item.parts[-1].value
    definer = outline.definers.get(value) if isinstance(value, Variable) else None
    loop = definer and definer.step.value
    if not (isinstance(loop, For) and isinstance(axis, IterVar) and axis.dom):
        return False
    return same(axis.dom.min, loop.min) and same(axis.dom.extent, loop.extent)


def _holder(item: Item) -> object:
    return item.step.parent and item.step.parent.value
