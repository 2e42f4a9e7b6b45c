"""Finding an edit in the text of each side."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any, NamedTuple

from irdsl.dialects.relax.nodes import DataflowBlock, SeqExpr
from irdsl.dialects.tir.nodes.stmt import SBlock
from irdsl.ir.equality import structural_equal
from irdsl.ir.equality.canonical import Step
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.span import Source, Span
from irdsl.ir.traverse import walk

from .edits import Edit
from .marks import Mark, callee, differing, occurrences, phrase
from .outline import NESTED, Item

MOST_MARKED = 8  # differences in one item
# What introduces a field that has no span of its own.
CUES = {
    "ret_ty": r"->",
    "ret_type": r"->",
    "is_pure": r"@",
    "reads": r"\w+\.reads\(",
    "writes": r"\w+\.writes\(",
    "predicate": r"\w+\.where\(",
}
ATTRIBUTE_CUES = {"global_symbol": r"\bprivate\b", "relax.force_pure": r"@", "s_tir": r"\bs_tir\b"}


class Place(NamedTuple):
    """The text of an item, and the stretches of it that differ."""

    span: Span
    marks: list[Mark]


class Side:
    """One root of a comparison. It is `as_read` if its spans are known to be true."""

    def __init__(self, root: Any, label: str, as_read: bool = False) -> None:
        self.root = self._original = root
        self.label = label
        self.as_read = as_read

    @cached_property
    def _spanned(self) -> Any:
        """The root if its spans show it truly, or else its twin from our own print."""
        from irdsl.api import parse
        from irdsl.printer import script

        original = self._original
        if isinstance(original, Node) and original.span and (self.as_read or _is_as_read(original)):
            return self.root
        try:
            is_unit = isinstance(self.root, IRModule | BaseFunc)
            return parse(script(self.root), self.label) if is_unit else None
        except (ParseError, IRError):
            return None

    def spanned(self, step: Step) -> Step | None:
        """The same way, or as much of it as there is, through nodes that have true spans."""
        if self._spanned is self.root or self._spanned is None:
            return None if self._spanned is None else step
        twin = Step(self._spanned)
        for each in steps_to(step)[1:]:
            holder: Any = twin.value
            try:
                inner = (
                    getattr(holder, str(each.key)) if isinstance(holder, Node) else holder[each.key]
                )
            except (AttributeError, LookupError, TypeError):
                break
            twin = Step(inner, each.key, twin)
        return twin

    def span_of(self, item: Item) -> Span:
        """The text of an item, without that of children which the other side has too."""
        step = self.spanned(item.step)
        span = step and _item_span(step)
        if span is None:
            text = fragment(item.step.value)
            span = Span(Source(text, self.label), 0, len(text))
        has_body = item.children or not item.parts
        is_kept = item.partner or any(it.partner for it in item.descendants())
        return phrase(span.source, span.start) if has_body and is_kept else span


def _is_as_read(node: Node) -> bool:
    """A changed copy of a node keeps its span, so only reading the text again can tell."""
    from irdsl.api import read

    try:
        units = read(node.span.source).units if node.span else []
    except ParseError:
        return False
    inner = (it for unit in reversed(units) for it in walk(unit.node))
    twin = next((it for it in inner if it.span == node.span and type(it) is type(node)), None)
    return twin is not None and structural_equal(twin, node, map_free_vars=True)


def steps_to(step: Step) -> list[Step]:
    """The steps from the root down to one."""
    steps = [step]
    while parent := steps[-1].parent:
        steps.append(parent)
    return steps[::-1]


def fragment(value: object) -> str:
    """The script of any value that a node can hold."""
    from irdsl.printer import script

    if isinstance(value, tuple):
        return f"[{', '.join([*map(fragment, value[:8]), *['...'] * (len(value) > 8)])}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{fragment(k)}: {fragment(v)}' for k, v in value.items())}}}"
    if isinstance(value, Variable):
        return value.name
    try:
        return script(value) if isinstance(value, Node) else repr(value)
    except IRError:
        return repr(value)


def locate(edit: Edit, sides: tuple[Side, Side]) -> tuple[Place | None, Place | None]:
    pairs = zip(edit.items, sides, strict=True)
    left, right = (side.span_of(item) if item else None for item, side in pairs)
    if not (left and right):
        return left and Place(left, []), right and Place(right, [])
    marks: tuple[set[Mark], set[Mark]] = set(), set()
    differences = edit.differences[:MOST_MARKED]
    named = {it.name for d in differences for it in d.values if isinstance(it, Variable)}
    for difference in differences:
        a = _narrowed(sides[0].spanned(difference.step(0)), left)
        b = _narrowed(sides[1].spanned(difference.step(1)), right)
        if (a is left) != (b is right):
            a, b = left, right
        if difference.key == "op" and a is not left:
            a, b = callee(a), callee(b)
        found = differing(a, b, edit.shared_names - named)
        for side, span in enumerate((a, b)):
            marks[side].update(found[side])
            value = difference.values[side]
            if not found[side] and isinstance(value, Variable):  # the same name on both sides
                marks[side].update(occurrences(span, value.name))
    return Place(left, sorted(marks[0])), Place(right, sorted(marks[1]))


def _narrowed(step: Step | None, whole: Span) -> Span:
    """The span nearest to a value, inside that of its item. A use of a variable has none."""
    while step and not isinstance(step.value, NESTED):
        span = None if isinstance(step.value, Variable) else getattr(step.value, "span", None)
        if span and span.source is whole.source and whole.start <= span.start < whole.end:
            narrowed: Span = span
            return narrowed
        step = step.parent
    return whole


def _item_span(step: Step) -> Span | None:
    value = step.value
    holder = step.parent
    while holder and not getattr(holder.value, "span", None):
        holder = holder.parent
    outer: Any = holder and holder.value
    if isinstance(value, DataflowBlock) and value.span:
        return _dataflow_span(value.span)
    if isinstance(value, (*NESTED, BaseFunc, IRModule)) and value.span:
        return value.span
    if isinstance(outer, SeqExpr) and outer.span and holder is step.parent:
        return _result_span(outer.span)
    defined = getattr(value, "var", None) or getattr(value, "buffer", value)
    if isinstance(step.key, int) and isinstance(defined, Variable) and defined.span:
        is_parameter = step.parent is not None and step.parent.key == "params"
        return phrase(defined.span.source, defined.span.start, until_comma=is_parameter)
    if outer is None:
        return getattr(value, "span", None)
    return _field_span(step, outer)


def _dataflow_span(span: Span) -> Span:
    text = span.source.text
    opening = text.rfind(".dataflow(", 0, span.start)
    start = text.rfind("with", 0, opening) if opening >= 0 else span.start
    return span._replace(start=max(start, 0))


def _result_span(span: Span) -> Span:
    """The `return` of a function, or the last statement of a branch."""
    text = span.source.text
    returns = list(re.finditer(r"\breturn\b", text[span.start : span.end]))
    if returns and (last := phrase(span.source, span.start + returns[-1].start())).end >= span.end:
        return last
    first, end = span.source.line_bounds(span.end)
    return phrase(span.source, end - len(text[first:end].lstrip()))


def _field_span(step: Step, outer: Node) -> Span | None:
    """Where a field or an attribute is written, or else the first line of what has it."""
    if not outer.span:
        return None
    source, start, end = outer.span
    is_entry = step.parent is not None and isinstance(step.parent.value, dict)
    key = str(step.key)
    cues = (
        [rf"""["']{re.escape(key)}["']\s*:""", ATTRIBUTE_CUES.get(key)]
        if is_entry
        else [CUES.get(key)]
    )
    block = getattr(outer, "block", outer)
    if isinstance(block, SBlock):
        end = block.body.span.start if block.body.span else end
    else:
        start = max(source.text.rfind("@", 0, start + 1), 0)
    for cue in filter(None, cues):
        if found := re.compile(cue).search(source.text, start, end):
            return phrase(source, found.start(), until_comma=is_entry)
    return phrase(source, outer.span.start)
