"""Finding an edit in the text of each side."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from irdsl.api import parse, read, script
from irdsl.dialects.relax.nodes import DataflowBlock
from irdsl.dialects.tir.nodes.stmt import SBlockRealize
from irdsl.ir.attrs import Attrs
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
from .marks import Mark, callee, differing_words, logical_line, occurrences
from .outline import RESULT, Item, is_statement, steps_to

MOST_MARKED = 8  # differences in one item
# How the fields and attributes that have no span start in the text, unless by their own name.
SPELLINGS = {
    "ret_ty": r"->",
    "ret_type": r"->",
    "is_pure": r"@",
    "reads": r"\w+\.reads\(",
    "writes": r"\w+\.writes\(",
    "predicate": r"\w+\.where\(",
    "global_symbol": r"\bprivate\b",
    "relax.force_pure": r"@",
    "s_tir": r"\bs_tir\b",
}
_DICT_KEY = re.compile(r"""(["'])((?:(?!\1)[^\\\n]|\\.)*)\1(\s*:)?""")


class Place(NamedTuple):
    """The text of an item, and the ranges of it that differ."""

    span: Span
    marks: list[Mark]


class Side:
    """One root of a comparison. It is `as_read` if it is unchanged since it was read from text.

    A root with no such text is located in its own print, under the file name `label`.
    """

    def __init__(self, root: object, label: str, as_read: bool = False) -> None:
        self.value = self._original = root
        self.label = label
        self.as_read = as_read
        self._keys: dict[Span, dict[str, int]] = {}

    def with_root(self, root: object) -> Side:
        """The side for a copy of the root from which the ignored parts were removed."""
        side = Side(self._original, self.label, self.as_read)
        side.value = root
        return side

    @property
    def root(self) -> IRModule | BaseFunc:
        """The value, for a caller that gave a whole unit. `irdsl.diff` also takes its parts."""
        assert isinstance(self.value, IRModule | BaseFunc)
        return self.value

    @property
    def name(self) -> str:
        return self.label if self.as_read or not self.source else self.source.filename

    @property
    def source(self) -> Source | None:
        root = self._located_root
        return root.span.source if isinstance(root, Node) and root.span else None

    @cached_property
    def _located_root(self) -> object:
        """The root if its spans are true, or else a copy that was read from its print."""
        original = self._original
        if isinstance(original, Node) and original.span and (self.as_read or _is_as_read(original)):
            return self.value
        if not isinstance(self.value, IRModule | BaseFunc):
            return None
        try:
            return parse(script(self.value), self.label)
        except (ParseError, IRError):
            return None

    def located(self, step: Step) -> Step | None:
        """The same step, or as much of it as exists, through nodes that have true spans."""
        if self._located_root is None:
            return None
        if self._located_root is self.value:
            return step
        copy = Step(self._located_root)
        for key in [it.key for it in steps_to(step)[1:]]:
            holder = copy.value
            if isinstance(holder, Node) and any(key == field.name for field in holder.declared):
                copy = Step(getattr(holder, str(key)), key, copy)
            elif isinstance(holder, tuple) and isinstance(key, int) and key < len(holder):
                copy = Step(holder[key], key, copy)
            elif isinstance(holder, Attrs) and key in holder:
                copy = Step(holder.get(key), key, copy)
            else:
                break
        return copy

    def span_of(self, item: Item) -> Span:
        """The text of an item, without that of children which the other side has too."""
        span = self.whole_span(item)
        if span is None:
            text = fragment(item.step.value)
            span = Span(Source(text, self.label), 0, len(text))
        has_body = item.children or not item.parts
        is_kept = any(it.partner for it in item.subtree())
        return logical_line(span.source, span.start) if has_body and is_kept else span

    def whole_span(self, item: Item) -> Span | None:
        """The text of an item and its children. One that is implied has its owner's first line."""
        step = self.located(item.step)
        if step is None:
            return None
        value, holder = step.value, step.parent
        while holder and not _span(holder.value):
            holder = holder.parent
        own, outer = _span(value), _span(holder.value) if holder else None
        if own and (is_statement(type(value)) or isinstance(value, BaseFunc | IRModule)):
            return _statement_span(value, own, outer)
        if item.kind == RESULT and outer and holder is step.parent:
            return _result_span(outer)
        defined = item.defines and _span(_defined_variable(value))
        if isinstance(step.key, int) and defined:
            is_parameter = step.parent is not None and step.parent.key == "params"
            return logical_line(defined.source, defined.start, until_comma=is_parameter)
        if not (holder and outer):
            return own
        if written := self._field_span(step, holder.value, outer):
            return written
        owner = item.parent and self.whole_span(item.parent)
        if owner and owner.line != outer.line:  # an implicit root block starts at its comment
            outer = owner
        return logical_line(outer.source, outer.start)

    def _field_span(self, step: Step, owner: object, span: Span) -> Span | None:
        """Where a field or an attribute is written, if it is."""
        source, key = span.source, str(step.key)
        within = with_decorators(span)
        if isinstance(owner, SBlockRealize):
            owner = owner.block
        body = _span(getattr(owner, "body", None))
        if body and not isinstance(owner, BaseFunc):  # a nested block has fields of the same names
            within = within._replace(end=body.start)
        is_entry = step.parent is not None and isinstance(step.parent.value, Attrs)
        start = self._dict_keys(within).get(key) if is_entry else None
        if start is None:
            spelling = SPELLINGS.get(key, rf"\b{re.escape(key)}=" if key.isidentifier() else "")
            found = spelling and re.compile(spelling).search(source.text, *within[1:])
            if not found:
                return None
            start = found.start()
        return logical_line(source, start, until_comma=is_entry)

    def _dict_keys(self, span: Span) -> dict[str, int]:
        """Where each string first stands as a key. One scan serves all the keys of a large map."""
        if span not in self._keys:
            strings = _DICT_KEY.finditer(span.source.text, span.start, span.end)
            self._keys[span] = {it[2]: it.start() for it in reversed(list(strings)) if it[3]}
        return self._keys[span]


Sides = tuple[Side, Side]


def _is_as_read(node: Node) -> bool:
    """A changed copy of a node keeps its span, so only reading the text again can tell."""
    try:
        units = read(node.span.source).units if node.span else []
    except ParseError:
        return False
    inner = (it for unit in reversed(units) for it in walk(unit.node))
    again = next((it for it in inner if it.span == node.span and type(it) is type(node)), None)
    return again is not None and structural_equal(again, node, map_free_vars=True)


def fragment(value: object) -> str:
    """The script of any value that a node can hold."""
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


def locate(edit: Edit, sides: Sides) -> tuple[Place | None, Place | None]:
    pairs = zip(edit.items, sides, strict=True)
    left, right = (side.span_of(item) if item else None for item, side in pairs)
    if not (left and right):
        return left and Place(left, []), right and Place(right, [])
    marks: tuple[set[Mark], set[Mark]] = set(), set()
    differences = edit.differences[:MOST_MARKED]
    named = {it.name for d in differences for it in d.values if isinstance(it, Variable)}
    for difference in differences:
        a = _narrowed(sides[0].located(difference.step(0)), left)
        b = _narrowed(sides[1].located(difference.step(1)), right)
        if (a is left) != (b is right):
            a, b = left, right
        if difference.pair.key == "op" and a is not left:
            a, b = callee(a), callee(b)
        found = differing_words(a, b, edit.shared_names - named)
        for side, span in enumerate((a, b)):
            marks[side].update(found[side])
            value = difference.values[side]
            if not found[side] and isinstance(value, Variable):  # the same name on both sides
                marks[side].update(occurrences(span, value.name))
    return Place(left, sorted(marks[0])), Place(right, sorted(marks[1]))


def with_decorators(span: Span) -> Span:
    """The span of a function or a module starts at `def` or `class`, after its decorator."""
    text = span.source.text
    if not text.startswith(("def ", "class "), span.start):
        return span
    return span._replace(start=max(text.rfind("@", 0, span.start), 0))


def _span(value: object) -> Span | None:
    return value.span if isinstance(value, Node) else None


def _defined_variable(value: object) -> object:
    """The variable of a parameter, an axis or a matched buffer."""
    if isinstance(value, Node) and not isinstance(value, Variable):
        return next((getattr(value, it.name) for it in value.compared), None)
    return value


def _narrowed(step: Step | None, whole: Span) -> Span:
    """The span nearest to a value, inside that of its item. A use of a variable has none."""
    while step and not is_statement(type(step.value)):
        span = None if isinstance(step.value, Variable) else _span(step.value)
        if span and span.source is whole.source and whole.start <= span.start < whole.end:
            return span
        step = step.parent
    return whole


def _statement_span(statement: object, span: Span, outer: Span | None) -> Span:
    """A dataflow block and an implicit root block have the span of their body, so widen it."""
    text, opening = span.source.text, -1
    if isinstance(statement, DataflowBlock):
        opening = text.rfind("with", 0, max(text.rfind(".dataflow(", 0, span.start), 0))
    elif isinstance(statement, SBlockRealize) and statement.block.body.span == span and outer:
        opening = text.rfind("# with ", outer.start, span.start)
    return span._replace(start=opening) if opening >= 0 else span


def _result_span(span: Span) -> Span:
    """The `return` of a function, or the last statement of a branch."""
    source, start, end = span
    returns = list(re.compile(r"\breturn\b").finditer(source.text, start, end))
    if returns and (last := logical_line(source, returns[-1].start())).end >= end:
        return last
    first, stop = source.line_bounds(end)
    return logical_line(source, stop - len(source.text[first:stop].lstrip()))
