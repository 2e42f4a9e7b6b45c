"""What changed between two functions, without what merely follows from it."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Container, Hashable
from typing import Any, Literal

from irdsl.compare.canonical import Step
from irdsl.ir.expr import Variable
from irdsl.ir.relax import Binding

from .align import GAP_COST, align
from .inferred import follows_loop, is_inferred_region, types_differ
from .outline import Item, Outline
from .pairing import Difference, Pairing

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
        self._moved: set[Item] = set()
        self._lone: dict[Item, Edit] = {}
        self._causes: dict[Variable, Edit] = {}  # of each left variable's other type
        self._passed_over: set[Variable] = set()
        rows = self._aligned()
        self._find_moves()
        edits = [edit for row in rows if (edit := self._edit(*row))]
        for edit in edits:
            self._note_rewiring(edit)
        for edit in edits:
            self._classify(edit)

    def _aligned(self) -> list[tuple[Item | None, Item | None]]:
        ours, theirs = self.outlines[0].items, self.outlines[1].items
        levels = [
            ([key(it) for it in ours], [key(it) for it in theirs])
            for key in (Item.key, lambda it: it.shape, lambda it: (it.kind, _name(it)))
        ]
        rows: list[tuple[Item | None, Item | None]] = []
        i = j = 0
        for k, m in [*align(levels, lambda i, j: _cost(ours[i], theirs[j])), (None, None)]:
            if k != i or m != j:
                rows += [(item, None) for item in ours[i:k]]
                rows += [(None, item) for item in theirs[j:m]]
            if k is not None and m is not None:
                self._match(ours[k], theirs[m])
                rows.append((ours[k], theirs[m]))
                i, j = k + 1, m + 1
        return rows

    def _match(self, left: Item, right: Item) -> None:
        left.partner, right.partner = right, left
        for variables in zip(left.defines, right.defines, strict=False):
            self.pairing.pair(*variables)

    def _find_moves(self) -> None:
        """Pair the items that were left over, where they do the same to the same variables."""

        def key(item: Item, uses: list[Any]) -> Hashable:
            return item.shape, tuple(uses), 0 if uses and not item.children else item.users

        ours, theirs = self.outlines
        waiting: defaultdict[Hashable, deque[Item]] = defaultdict(deque)
        for item in theirs.items:
            if not item.partner and (item.parts or item.children):
                waiting[key(item, [it for it in item.uses if it in theirs.definers])].append(item)
        partners = self.pairing.partners[0]
        for item in ours.items:
            if not item.partner and _can_move(item):
                uses = [partners.get(it) for it in item.uses if it in ours.definers]
                if candidates := waiting.get(key(item, uses)):
                    self._move(item, candidates)

    def _move(self, item: Item, candidates: deque[Item]) -> None:
        holder = item.parent.partner if item.parent else None
        for other in list(candidates)[:16] if len(candidates) < 1000 else [candidates[0]]:
            is_carried = item.parent in self._moved and other.parent is holder
            if (
                is_carried
                or (_stands_alone(item) and item.inside == other.inside)
                or (item.users and item.children)
            ):
                candidates.remove(other)
                self._match(item, other)
                self._moved |= {item, other}
                return

    def _edit(self, left: Item | None, right: Item | None) -> Edit | None:
        if left and left.partner:
            return self._changed(left, left.partner)
        item = left or right
        if not item or item.partner:
            return None
        parent = item.parent
        if parent and parent in self._lone:
            self._lone[item] = self._lone[parent]
        elif not (parent and parent.partner and not parent.partner.children):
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
        """Whether an item changed places. A parent that came, went or moved takes the blame."""
        ours, theirs = left.parent, right.parent
        if not (ours and theirs):
            return left in self._moved
        if not (ours.partner and theirs.partner) or {ours, theirs} & self._moved:
            return left in self._moved and ours not in self._moved
        return left in self._moved or ours.partner is not theirs or left.slot != right.slot

    def _note_rewiring(self, edit: Edit) -> None:
        for difference in edit.differences:
            for side, value in enumerate(difference.values):
                lone = (
                    self.pairing.stranger(value, side) if difference.nature == "rewired" else None
                )
                if lone in self._lone and (user := edit.items[side]):
                    self._lone[lone].rewired.append(user)
                    self._passed_over.update(
                        it for it in difference.values if isinstance(it, Variable)
                    )

    def _classify(self, edit: Edit) -> None:
        left, right = edit.items
        if not (left and right):
            return self.edits.append(edit)
        cause = self._cause(edit, left, right)
        own = [it for it in edit.differences if self._is_own(it, left, right, cause)]
        if edit.moved or (own and not self._is_inferred(left, right, own)):
            cause = edit
            edit.differences = [it for it in own if it.nature != "type"] or own
            self.edits.append(edit)
        else:
            self.echoes.append(edit)
        if cause:
            self._spread(cause, left, counts=cause is not edit)
        return None

    def _cause(self, edit: Edit, left: Item, right: Item) -> Edit | None:
        """The edit that explains why an item has another type, if one does."""
        for variable in left.uses:
            if variable in self._causes:
                return self._causes[variable]
        for difference in edit.differences:
            if difference.nature == "rewired":
                for side, value in enumerate(difference.values):
                    if (lone := self.pairing.stranger(value, side)) and lone in self._lone:
                        return self._lone[lone]
        elsewhere = any(it.nature in ("known", "rewired") for it in edit.differences)
        return Edit(left, right) if elsewhere or types_differ(left, right) else None

    def _is_own(self, difference: Difference, left: Item, right: Item, cause: Edit | None) -> bool:
        if difference.nature == "type":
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


def _name(item: Item) -> object:
    return item.defines[0].name if item.defines else item.shape


def _operator(item: Item) -> object:
    value = getattr(item.step.value, "value", None)
    return getattr(getattr(value, "op", None), "name", None) or type(value)


def _stands_alone(item: Item) -> bool:
    return not item.parent or item.parent.partner is not None or _is_statement(item)


def _is_statement(item: Item) -> bool:
    return isinstance(item.kind, type)


def _can_move(item: Item) -> bool:
    """A field of a block, such as its predicate, moves only with the block."""
    return _is_statement(item) or (item.parent is not None and item.parent.partner is not None)


def _cost(left: Item, right: Item) -> int | None:
    """How unlike two items are. Even the worst match costs less than leaving both out."""
    if left.kind != right.kind:
        return None
    weights = (
        (4, left.shape != right.shape),
        (2, left.kind is Binding and _operator(left) != _operator(right)),
        (4, left.inputs != right.inputs and bool(left.uses or right.uses)),
        (1, left.origins != right.origins),
        (3, left.users != right.users),
        (3, bool(left.users) != bool(right.users)),
        (2, left.inside != right.inside),
        (2, _name(left) != _name(right)),
    )
    return min(1 + sum([weight for weight, differs in weights if differs]), 2 * GAP_COST - 1)
