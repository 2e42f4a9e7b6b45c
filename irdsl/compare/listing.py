"""The lines of a function on both sides, aligned by structure. Every view of a diff shows these."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source, Span

from .align import Match, longest_increasing
from .edits import Edit
from .explain import explain, explain_briefly
from .marks import Mark
from .outline import WHOLE, Item, is_statement
from .places import MOST_MARKED, Place, Sides, locate, with_decorators

# A function with few edits gets full notes. A block with few edits or rows is no rewrite.
FEW_EDITS, FEW_ROWS = 3, 8
LONGEST_ISLAND = 4  # matched rows that a rewritten block may absorb
LONGEST_STATEMENT = 6  # lines; of a longer one, only the lines around its marks count as changed


class Line(NamedTuple):
    """`marks` are the ranges of `text` that differ."""

    number: int
    text: str
    marks: Sequence[Mark] = ()


class Row(NamedTuple):
    """Two lines that correspond, or one that has no counterpart.

    `edits` are those that start here. A row that is `affected` is no change of its own, but differs
    because of one.
    """

    left: Line | None
    right: Line | None
    changed: bool
    affected: bool = False
    edits: Sequence[Edit] = ()

    @property
    def is_pair(self) -> bool:
        """Whether its lines are one item before and after a change."""
        return bool(self.left and self.right) and any(it.kind == "changed" for it in self.edits)


class Block(NamedTuple):
    """Neighbouring rows that are all changed, or all unchanged.

    A block is `rewritten` if its sides have too little in common to be read line by line.
    """

    rows: list[Row]
    changed: bool
    rewritten: bool = False
    edits: Sequence[Edit] = ()
    notes: Sequence[str] = ()


class Listing(NamedTuple):
    """`sources` are the texts that the lines come from."""

    edits: Sequence[Edit]
    blocks: list[Block]
    sources: tuple[Source | None, Source | None]

    @property
    def title(self) -> str:
        """Such as "changed in main"."""
        first = self.edits[0]
        kind = first.kind if all(it.kind == first.kind for it in self.edits) else "changed"
        if first.function is None:
            return kind + " in the module" * isinstance(_outermost(first.item).step.value, IRModule)
        return f"{kind} {'function' if is_whole_function(first) else 'in'} {first.function}"


def is_whole_function(edit: Edit) -> bool:
    return edit.item.kind == WHOLE and isinstance(edit.item.step.value, BaseFunc)


def function_listings(edits: Sequence[Edit], sides: Sides) -> Iterator[Listing]:
    """One function with all its edits. An edit outside its lines, as in a macro, comes apart."""
    places = {edit: locate(edit, sides) for edit in edits}
    roots = _roots(edits[0])
    spans = [
        side.whole_span(root) if root else None for root, side in zip(roots, sides, strict=True)
    ]
    left, right = columns = tuple(map(_Column.of_definition, roots, spans))
    inside = {
        edit: pair
        for edit, pair in places.items()
        if all(not it or column.holds(it.span) for it, column in zip(pair, columns, strict=True))
    }
    if inside:
        for root, side, column in zip(roots, sides, columns, strict=True):
            for item in root.subtree() if root else ():
                if not item.partner:
                    span = side.span_of(item)
                    column.change(with_decorators(span) if item is root else span)
        anchors = set()
        for item in roots[0].subtree() if roots[0] else ():
            a, b = sides[0].whole_span(item), item.partner and sides[1].whole_span(item.partner)
            if a and b and left.holds(a) and right.holds(b):
                anchors.add((left.row(a.start), right.row(b.start)))
                if item.affected:
                    left.affected.add(left.row(a.start))
                    right.affected.add(right.row(b.start))
        yield _listing(inside, (left, right), anchors, sides)
    yield from (edit_listing(edit, sides) for edit in edits if edit not in inside)


def edit_listing(edit: Edit, sides: Sides) -> Listing:
    """One edit alone, with a line before and after it."""
    left, right = places = locate(edit, sides)
    return _listing({edit: places}, (_Column.around(left), _Column.around(right)), (), sides)


def _outermost(item: Item) -> Item:
    while item.parent:
        item = item.parent
    return item


def _roots(edit: Edit) -> tuple[Item | None, Item | None]:
    """The items of the function or module that an edit lies in."""
    root = _outermost(edit.item)
    return (root, root.partner) if edit.items[0] else (root.partner, root)


class _Column:
    """The lines of one side. A row here is the index of a line in its source."""

    def __init__(self, source: Source | None = None, start: int = 0, end: int = 0) -> None:
        self.source = source
        self.starts = source.line_starts if source else []
        self.rows = (
            range(self.row(start), self.row(max(start, end - 1)) + 1) if source else range(0)
        )
        self.changed: set[int] = set()
        self.affected: set[int] = set()
        self.marks: defaultdict[int, list[Mark]] = defaultdict(list)
        self.edits: defaultdict[int, list[Edit]] = defaultdict(list)

    @classmethod
    def of_definition(cls, root: Item | None, span: Span | None) -> _Column:
        """A function with its decorator, or a module up to its first function."""
        if not (root and span):
            return cls()
        source, start, end = with_decorators(span)
        if isinstance(module := root.step.value, IRModule) and root.kind != WHOLE:
            spans = (function.span for function in module.functions.values())
            inner = [it for it in spans if it and it.source is source and it.start > start]
            end = source.line_bounds(with_decorators(inner[0]).start)[0] - 1 if inner else end
        return cls(source, start, end)

    @classmethod
    def around(cls, place: Place | None) -> _Column:
        if place is None:
            return cls()
        source, start, end = place.span
        before, after = source.line_bounds(start)[0] - 1, source.line_bounds(end)[1] + 2
        return cls(source, max(before, 0), min(after, len(source.text)))

    def row(self, offset: int) -> int:
        assert self.source
        return self.source.row(offset)

    def number(self, row: int) -> int:
        """A row's line in the file. In a notebook, several rows may share one."""
        assert self.source
        return self.source.position(self.starts[row])[0]

    def holds(self, span: Span) -> bool:
        return span.source is self.source and self.row(span.start) in self.rows

    def text(self, row: int) -> str:
        assert self.source
        end = self.starts[row + 1] - 1 if row + 1 < len(self.starts) else None
        return self.source.text[self.starts[row] : end]

    def change(self, span: Span) -> None:
        if self.holds(span):
            last = self.row(max(span.start, span.end - 1))
            self.changed.update(range(self.row(span.start), last + 1))

    def add(self, edit: Edit, place: Place) -> int:
        """Mark an edit's lines as changed, and give the first of them."""
        span, marks = place
        is_long = self.row(span.end) - self.row(span.start) >= LONGEST_STATEMENT
        if is_long and marks and len(edit.differences) <= MOST_MARKED:
            span = span._replace(start=marks[0][0], end=marks[-1][1])
        self.change(span)
        self.edits[first := self.row(span.start)].append(edit)
        is_part = not is_statement(type(edit.item.step.value))
        if is_part and not marks and span.source.text[self.starts[first] : span.start].strip():
            marks = [(span.start, span.end)]  # it is a part of its line, such as a parameter
        for start, end in marks:
            for row in range(self.row(start), self.row(end) + 1):
                self.marks[row].append((start - self.starts[row], end - self.starts[row]))
        return first

    def is_amid_changes(self, row: int) -> bool:
        return row - 1 in self.changed and row + 1 in self.changed

    def lines(self) -> dict[int, Line]:
        """Each line without the indentation that all have in common."""
        texts = {row: self.text(row).rstrip() for row in self.rows}
        margin = min((indentation(text) for text in texts.values() if text), default=0)
        return {
            row: Line(self.number(row), text[margin:], _clipped(self.marks.get(row), text, margin))
            for row, text in texts.items()
        }


def indentation(text: str) -> int:
    return len(text) - len(text.lstrip())


def _clipped(marks: list[Mark] | None, text: str, margin: int) -> list[Mark]:
    """Marks in order and apart, within the code of a line, and counted from the margin."""
    clipped, done = [], indentation(text)
    for start, end in sorted(marks or ()):
        start, end = max(start, done), min(end, len(text))
        if start < end:
            clipped.append((start - margin, end - margin))
            done = end
    return clipped


def _listing(
    places: dict[Edit, tuple[Place | None, Place | None]],
    columns: tuple[_Column, _Column],
    unchanged: Iterable[Match],
    sides: Sides,
) -> Listing:
    """`unchanged` pairs the rows on which matched items start."""
    left, right = columns
    changed = set()
    for edit, (a, b) in places.items():
        i, j = a and left.add(edit, a), b and right.add(edit, b)
        if i is not None and j is not None and not edit.moved:
            changed.add((i, j))
    taken_left, taken_right = {i for i, _ in changed}, {j for _, j in changed}
    others = [(i, j) for i, j in unchanged if i not in taken_left and j not in taken_right]
    anchors = longest_increasing([*changed, *others])
    for i, j in anchors:  # a line that gains a parameter changes on both sides
        if i in left.changed or j in right.changed:
            left.changed.add(i)
            right.changed.add(j)
    ours, theirs = left.lines(), right.lines()
    rows = [
        Row(
            ours.get(i),
            theirs.get(j),
            is_changed,
            i in left.affected or j in right.affected,
            [*dict.fromkeys([*left.edits.get(i, ()), *right.edits.get(j, ())])],
        )
        for i, j, is_changed in _aligned(left, right, anchors)
    ]
    in_full = {
        edit for edit, pair in places.items() if len(places) <= FEW_EDITS or _looks_unchanged(*pair)
    }
    blocks = [_annotated(block, in_full, sides) for block in _blocks(rows)]
    return Listing(list(places), blocks, (left.source, right.source))


_NO_ROW = -1


def _aligned(
    left: _Column, right: _Column, anchors: list[Match]
) -> Iterator[tuple[int, int, bool]]:
    """Pairs of rows, and whether each is changed. Between anchors, rows pair in their order."""
    first, last = (left.rows.start - 1, right.rows.start - 1), (left.rows.stop, right.rows.stop)
    for (i, j), (i_end, j_end) in pairwise([first, *anchors, last]):
        if i in left.rows:
            yield i, j, i in left.changed
        i, j = i + 1, j + 1
        while i < i_end or j < j_end:
            has_left, has_right = i < i_end, j < j_end
            is_same = has_left and has_right and left.text(i).strip() == right.text(j).strip()
            # A line of no item, such as `else:`, belongs to the changes around it.
            ours = has_left and (i in left.changed or (not is_same and left.is_amid_changes(i)))
            theirs = has_right and (
                j in right.changed or (not is_same and right.is_amid_changes(j))
            )
            if ours or theirs:
                has_left, has_right = ours, theirs
            yield i if has_left else _NO_ROW, j if has_right else _NO_ROW, ours or theirs
            i, j = i + has_left, j + has_right


def _looks_unchanged(left: Place | None, right: Place | None) -> bool:
    """Whether the marks of a changed item read the same on both sides."""
    if not (left and right):
        return False
    a, b = ([it.span.source.text[start:end] for start, end in it.marks] for it in (left, right))
    return a == b


def _blocks(rows: list[Row]) -> list[Block]:
    """Lines that match by chance, such as `T.reads()`, do not break up a rewritten block."""
    runs = list(_runs(rows))
    for n in range(1, len(runs) - 1):
        island = runs[n].rows
        is_short = not runs[n].changed and len(island) <= LONGEST_ISLAND
        is_beside_rewrite = runs[n - 1].rewritten or runs[n + 1].rewritten
        if is_short and is_beside_rewrite and not any(map(_has_same_text, island)):
            island[:] = [row._replace(changed=True) for row in island]
    return list(_runs(row for run in runs for row in run.rows))


def _has_same_text(row: Row) -> bool:
    return bool(row.left and row.right and row.left.text == row.right.text)


def _runs(all_rows: Iterable[Row]) -> Iterator[Block]:
    for changed, run in groupby(all_rows, lambda row: row.changed):
        rows = list(run)
        edits = [*dict.fromkeys(edit for row in rows for edit in row.edits)]
        paired = sum(row.is_pair for row in rows)
        is_rewritten = len(edits) > FEW_EDITS and len(rows) > max(2 * paired, FEW_ROWS)
        yield Block(rows, changed, is_rewritten, edits)


def _annotated(block: Block, in_full: set[Edit], sides: Sides) -> Block:
    """A block with its notes. Where it is rewritten, neither notes nor marks would help."""
    if block.rewritten:
        left = [row.left._replace(marks=()) for row in block.rows if row.left]
        right = [row.right._replace(marks=()) for row in block.rows if row.right]
        return block._replace(rows=[Row(a, b, changed=True) for a, b in zip_longest(left, right)])
    notes: dict[str, int] = {}  # each with the line of the first edit that it is about
    rows = {edit: row for row in reversed(block.rows) for edit in row.edits}
    for edit in block.edits:
        row = rows[edit]
        line = row.right if edit.kind == "added" else row.left or row.right
        for note in (explain if edit in in_full else explain_briefly)(edit, sides):
            notes.setdefault(note, line.number if line else 0)
    is_one_line = sum(bool(row.edits) for row in block.rows) == 1
    return block._replace(
        notes=[it if is_one_line else f"line {n}: {it}" for it, n in notes.items()]
    )
