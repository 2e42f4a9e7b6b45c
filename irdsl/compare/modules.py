"""The edits between two roots. Modules are compared function by function."""

from __future__ import annotations

import re
from collections.abc import Iterator

from irdsl.ir.equality import canonical_form, structural_equal, structural_hash
from irdsl.ir.equality.canonical import Numbering, Step, tokens
from irdsl.ir.expr import BaseFunc, Variable
from irdsl.ir.module import IRModule

from .edits import Comparison, Edit
from .outline import WHOLE, Item, steps_to
from .pairing import Difference, Pair, Reason


def find_edits(a: object, b: object, map_free_vars: bool) -> list[Edit]:
    """There is none exactly when the roots are equal."""
    search = _Search(map_free_vars)
    if isinstance(a, IRModule) and isinstance(b, IRModule):
        search.compare_modules(a, b)
    else:
        name = name_of(a) if isinstance(a, BaseFunc) else None
        search.compare(name, Step(a), Step(b))
    return search.edits or search.consequences[:1]


class _Search:
    def __init__(self, map_free_vars: bool) -> None:
        self.map_free_vars = map_free_vars
        self.edits: list[Edit] = []
        self.consequences: list[Edit] = []
        self.external: set[tuple[object, object]] = set()

    def compare_modules(self, a: IRModule, b: IRModule) -> None:
        left, right = Step(a), Step(b)
        self.compare(None, left, right)
        for kind, infos in a.global_infos.items():
            pairs = zip(infos, b.global_infos.get(kind, ()), strict=False)
            self.external.update(pair for pair in pairs if not structural_equal(*pair))
        renamed = dict(_renamings(a, b))
        self.external.update(renamed.items())
        other_names = renamed | {new: old for old, new in renamed.items()}
        ours, theirs = Step(a.functions, "functions", left), Step(b.functions, "functions", right)
        for name in a.functions | b.functions:
            one = Step(a[name], name, ours) if name in a else None
            other = Step(b[name], name, theirs) if name in b else None
            if one and other:
                self.compare(name, one, other)
            else:
                edit = Edit(*(Item(it, WHOLE) if it else None for it in (one, other)))
                edit.function, edit.other_name = name, other_names.get(name, "")
                self.edits.append(edit)

    def compare(self, function: str | None, left: Step, right: Step) -> None:
        """Compare two values. Of two modules, only what lies outside their functions counts."""
        a, b = left.value, right.value
        if isinstance(a, IRModule) and isinstance(b, IRModule):
            a, b = (a.attrs, a.global_infos), (b.attrs, b.global_infos)
        if structural_equal(a, b, self.map_free_vars):
            return
        consequences: list[Edit] = []
        if type(a) is not type(b) and any(isinstance(it, BaseFunc | IRModule) for it in (a, b)):
            edits = [_replacement(left, right)]
        else:
            numberings = [] if self.map_free_vars else [canonical_form(a)[1], canonical_form(b)[1]]
            free = {variable for numbering in numberings for _, variable in numbering.free()}
            found = Comparison(left, right, free, self.external)
            edits, consequences = found.edits, found.consequences
        if not (edits or consequences):
            edits = [_first_difference(left, right)]
        for edit in edits + consequences:
            edit.function = function
        self.edits += edits
        self.consequences += consequences


def _renamings(a: IRModule, b: IRModule) -> Iterator[tuple[str, str]]:
    """The removed functions that were added again under another name."""

    def by_content(module: IRModule, other: IRModule) -> dict[int, str]:
        return {structural_hash(unnamed(module[n]), True): n for n in module if n not in other}

    if any(name not in b for name in a) and (added := by_content(b, a)):
        yield from ((name, added[key]) for key, name in by_content(a, b).items() if key in added)


def name_of(function: BaseFunc) -> str:
    """A function's public name, or else the one after its `def`."""
    span = function.span
    written = span and re.compile(r"def\s+(\w+)").match(span.source.text, span.start)
    return str(function.attrs.get("global_symbol", written[1] if written else "main"))


def unnamed(function: BaseFunc) -> BaseFunc:
    """A function without its public name."""
    if "global_symbol" not in function.attrs:
        return function
    return function.replace(attrs=function.attrs.without("global_symbol"))


def _replacement(left: Step, right: Step, reason: Reason = Reason.WRITTEN) -> Edit:
    """The edit that replaces one value by another as a whole."""
    one, other = Item(left, WHOLE), Item(right, WHOLE)
    one.pair(other)
    edit = Edit(one, other)
    edit.differences = [Difference(reason, Pair(left.value, right.value), (left, right))]
    return edit


def _first_difference(left: Step, right: Step) -> Edit:
    """For what an outline does not show, such as where one plain block ends and the next starts."""
    streams = tokens(left.value, Numbering()), tokens(right.value, Numbering())
    for (one, ours), (other, theirs) in zip(*streams, strict=False):
        if one != other:
            return _replacement(_below(left, ours), _below(right, theirs))
    is_variable = isinstance(left.value, Variable)
    return _replacement(left, right, Reason.FREE if is_variable else Reason.WRITTEN)


def _below(top: Step, step: Step) -> Step:
    for inner in steps_to(step)[1:]:
        top = Step(inner.value, inner.key, top)
    return top
