"""Giving each item of one outline its partner in the other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from irdsl.ir.expr import GlobalVar, Op, Variable

from .align import GAP_COST, align, unique_matches
from .outline import Item, Outline, is_statement


def match(left: Outline, right: Outline) -> set[Item]:
    """Set the `partner` of the items that correspond, and return the left ones that moved."""
    _Matcher(left.items, right.items).match()
    moved = _moves(left, right)
    if any(item.children for item in moved):  # parts of their bodies may have matched elsewhere
        gone = {it for top in moved for it in top.subtree()}
        gone |= {it.partner for it in gone if it.partner}
        _Matcher(*([it for it in side.items if it not in gone] for side in (left, right))).match()
    return moved


class _Matcher:
    def __init__(self, left: list[Item], right: list[Item]) -> None:
        self.left, self.right = left, right

    def match(self) -> None:
        for item in self.left + self.right:
            item.partner = None
        kinds_of_key = Item.key, lambda it: it.shape, lambda it: (it.kind, _name(it))
        levels = [(list(map(key, self.left)), list(map(key, self.right))) for key in kinds_of_key]
        for i, j in align(levels, self.cost):
            self.left[i].pair(self.right[j])

    @cached_property
    def unique_keys(self) -> set[int]:
        """The keys of the statements that each side has exactly once."""
        ours, theirs = (
            [it.key() for it in side if is_statement(type(it.step.value))]
            for side in (self.left, self.right)
        )
        return {ours[i] for i, _ in unique_matches(ours, theirs)}

    def cost(self, i: int, j: int) -> int | None:
        """How unlike two items are. Even the worst match costs less than leaving both out."""
        left, right = self.left[i], self.right[j]
        have_better_partners = {left.key(), right.key()} <= self.unique_keys
        if left.kind != right.kind or have_better_partners:
            return None
        price = (
            4 * (left.shape != right.shape)
            + 2 * (_operator(left) != _operator(right))
            + 4 * (left.inputs != right.inputs and bool(left.uses or right.uses))
            + 1 * (left.origins != right.origins)
            + 4 * (left.users != right.users)
            + 3 * (bool(left.users) != bool(right.users))
            + 2 * (left.inside != right.inside)
            + 2 * (_name(left) != _name(right))
        )
        return min(1 + price, 2 * GAP_COST - 1)


def _name(item: Item) -> object:
    return item.defines[0].name if item.defines else item.shape


def _operator(item: Item) -> object:
    callee = getattr(item.operand, "op", None)
    return callee.name if isinstance(callee, Op | GlobalVar | Variable) else type(item.operand)


def _moves(left: Outline, right: Outline) -> set[Item]:
    """Pair the items that were left over, where they do the same to the same variables."""
    waiting: defaultdict[Hashable, list[Item]] = defaultdict(list)
    for item in reversed(_left_over(right)):
        waiting[_effect(item, _operands(item, right))].append(item)
    moved = set()
    for item in _left_over(left):
        operands = [it.partner for it in _operands(item, left) if it]
        candidates = [] if item.partner else waiting.get(_effect(item, operands), [])
        while candidates and candidates[-1].partner:  # it has moved with what is around it
            candidates.pop()
        if candidates:
            for ours, theirs in zip(item.subtree(), candidates.pop().subtree(), strict=False):
                ours.pair(theirs)
            moved.add(item)
    return moved


def _left_over(outline: Outline) -> list[Item]:
    return [it for it in outline.items if not it.partner and (not it.parent or it.parent.partner)]


def _operands(item: Item, outline: Outline) -> list[Item | None]:
    """What defines the variables that an item and its body take from outside."""
    inside = dict.fromkeys(item.subtree())
    definers = (outline.definers.get(variable) for it in inside for variable in it.uses)
    return [it for it in definers if it and it not in inside]


def _effect(item: Item, operands: list[Item | None]) -> Hashable:
    return item.kind, item.shape, item.inside, tuple(operands) or item.users
