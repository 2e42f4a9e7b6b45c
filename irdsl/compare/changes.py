"""The changes between two nodes, function by function."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from irdsl.ir.attrs import freeze
from irdsl.ir.collector import paused_gc
from irdsl.ir.equality import canonical, structural_equal, structural_hash
from irdsl.ir.equality.canonical import Numbering, Step, tokens
from irdsl.ir.expr import BaseFunc, Variable
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node

from .edits import Comparison, Edit, Kind
from .explain import explain
from .ignoring import without_ignored
from .outline import Item
from .pairing import Difference
from .places import Place, Side, locate, steps_to


class Location(NamedTuple):
    """A place in a side's text, or in its script if it was not read from a text."""

    line: int
    column: int
    filename: str


class Change:
    """One statement, parameter, attribute or function that changed, came or went.

    `function` is None outside of functions. `left` is None for what was added, and `right` for
    what was removed. `str()` shows the lines.
    """

    def __init__(self, edit: Edit, function: str | None, sides: tuple[Side, Side]) -> None:
        self.kind: Kind = edit.kind
        self.function = function
        self._edit = edit
        self._sides = sides

    @cached_property
    def path(self) -> str:
        """The way to it from the left root, or from the right one for what was added."""
        edit = self._edit
        step = edit.differences[0].step(0) if edit.differences else edit.item.step
        return "".join(map(_path_part, steps_to(step)[1:])).removeprefix(".") or "<root>"

    @property
    def left(self) -> Location | None:
        return _location(self._places[0])

    @property
    def right(self) -> Location | None:
        return _location(self._places[1])

    @cached_property
    def notes(self) -> list[str]:
        """What differs, in words."""
        return explain(self._edit, self._sides)

    @cached_property
    def _places(self) -> tuple[Place | None, Place | None]:
        return locate(self._edit, self._sides)

    def __str__(self) -> str:
        from .view import render

        return render([self]).rstrip("\n")

    def __repr__(self) -> str:
        return f"Change({self.kind!r}, function={self.function!r}, path={self.path!r})"


def _location(place: Place | None) -> Location | None:
    if place is None:
        return None
    offset = place.marks[0][0] if place.marks else place.span.start
    return Location(*place.span.source.position(offset), place.span.filename)


def _path_part(step: Step) -> str:
    if step.parent and isinstance(step.parent.value, Node):
        return f".{step.key}"
    return f"[{json.dumps(step.key) if isinstance(step.key, str) else repr(step.key)}]"


def diff(
    a: object,
    b: object,
    map_free_vars: bool = False,
    *,
    ignore_private_names: bool = False,
    ignore_attrs: Collection[str] = (),
) -> list[Change]:
    """Each change from one node to another, once. There is none exactly when they are equal.

    Private functions can be matched by content and use, not by name, and attributes left out.
    """
    sides = Side(freeze(a), "<left>"), Side(freeze(b), "<right>")
    return changes_between(*sides, map_free_vars, ignore_private_names, ignore_attrs)


def changes_between(
    left: Side,
    right: Side,
    map_free_vars: bool = True,
    ignore_private_names: bool = False,
    ignore_attrs: Collection[str] = (),
) -> list[Change]:
    with paused_gc():
        left.root, right.root = without_ignored(
            left.root, right.root, ignore_private_names, ignore_attrs
        )
        finder = _Finder(map_free_vars)
        finder.roots(Step(left.root), Step(right.root))
        found = finder.edits or finder.echoes[:1]
        return [Change(edit, function, (left, right)) for function, edit in found]


class _Finder:
    def __init__(self, map_free_vars: bool) -> None:
        self.map_free_vars = map_free_vars
        self.edits: list[tuple[str | None, Edit]] = []
        self.echoes: list[tuple[str | None, Edit]] = []
        self.known: set[tuple[object, object]] = set()

    def roots(self, left: Step, right: Step) -> None:
        a, b = left.value, right.value
        if isinstance(a, IRModule) and isinstance(b, IRModule):
            self.modules(a, b, left, right)
        else:
            name = a.attrs.get("global_symbol", "main") if isinstance(a, BaseFunc) else None
            self.values(name, left, right, a, b)

    def modules(self, a: IRModule, b: IRModule, left: Step, right: Step) -> None:
        self.values(None, left, right, (a.attrs, a.global_infos), (b.attrs, b.global_infos))
        for kind, infos in a.global_infos.items():
            pairs = zip(infos, b.global_infos.get(kind, ()), strict=False)
            self.known.update(pair for pair in pairs if not structural_equal(*pair))
        renamed = dict(_renamings(a, b))
        self.known.update(renamed.items())
        former = {new: old for old, new in renamed.items()}
        ours, theirs = Step(a.functions, "functions", left), Step(b.functions, "functions", right)
        for name in a.functions | b.functions:
            one = Step(a[name], name, ours) if name in a else None
            other = Step(b[name], name, theirs) if name in b else None
            if one and other:
                self.values(name, one, other, one.value, other.value)
            else:
                self.edits.append(
                    (name, edit := Edit(one and Item(one, "whole"), other and Item(other, "whole")))
                )
                if twin := renamed.get(name) or former.get(name):
                    edit.remark = f"but for its name, it is the other side's '{twin}'"

    def values(self, name: str | None, left: Step, right: Step, a: object, b: object) -> None:
        """Compare two values, of which only `a` and `b` count."""
        if structural_equal(a, b, self.map_free_vars):
            return
        classes = type(left.value), type(right.value)
        if classes[0] is not classes[1] and any(
            issubclass(c, BaseFunc | IRModule) for c in classes
        ):
            return self.edits.append((name, _at(left, right)))
        numberings = [] if self.map_free_vars else [canonical(a)[1], canonical(b)[1]]
        free = {variable for numbering in numberings for _, variable in numbering.free()}
        found = Comparison(left, right, free, self.known)
        self.edits += [(name, edit) for edit in found.edits]
        self.echoes += [(name, edit) for edit in found.echoes]
        if not (found.edits or found.echoes):
            self.edits.append((name, _first_difference(left, right)))


def _renamings(a: IRModule, b: IRModule) -> Iterator[tuple[str, str]]:
    """The removed functions that were added again under another name."""

    def contents(module: IRModule, other: IRModule) -> dict[int, str]:
        def nameless(function: BaseFunc) -> Node:
            attrs = function.attrs.without("global_symbol")
            return function.replace(attrs=attrs) if attrs != function.attrs else function

        return {structural_hash(nameless(module[n]), True): n for n in module if n not in other}

    if any(name not in b for name in a) and (added := contents(b, a)):
        yield from ((name, added[key]) for key, name in contents(a, b).items() if key in added)


def _at(left: Step, right: Step, free: bool = False) -> Edit:
    one, other = Item(left, "whole"), Item(right, "whole")
    one.partner, other.partner = other, one
    edit = Edit(one, other)
    trail: Any = left.value, right.value, None, None, "compared", False
    edit.differences = [Difference("free" if free else "written", trail, (left, right))]
    return edit


def _first_difference(left: Step, right: Step) -> Edit:
    """For what an outline does not show, such as where one plain block ends and the next starts."""
    streams = tokens(left.value, Numbering()), tokens(right.value, Numbering())
    for (one, ours), (other, theirs) in zip(*streams, strict=False):
        if one != other:
            return _at(_below(left, ours), _below(right, theirs))
    return _at(left, right, free=isinstance(left.value, Variable))


def _below(top: Step, step: Step) -> Step:
    for inner in steps_to(step)[1:]:
        top = Step(inner.value, inner.key, top)
    return top
