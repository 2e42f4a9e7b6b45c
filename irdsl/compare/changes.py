"""`irdsl.diff`, and the changes that it returns."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from irdsl.ir.attrs import freeze
from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import MESSAGE_WIDTH, shorten

from .edits import Edit, Kind
from .explain import explain
from .hunks import WIDTH, Style, hunks, path_line
from .ignoring import Ignored
from .listing import edit_listing
from .modules import find_edits
from .places import Place, Side, Sides, locate

MOST_LINES = 6  # that str() shows of each side


class Location(NamedTuple):
    """A place in a side's text, or in its script if it was not read from a text."""

    line: int
    column: int
    filename: str


class Change:
    """One statement, parameter, attribute or function that was changed, added or removed.

    `function` is None outside of functions. `left` is None for what was added, and `right` for
    what was removed. `str()` shows the lines.
    """

    def __init__(self, edit: Edit, sides: Sides) -> None:
        self.kind: Kind = edit.kind
        self.function = edit.function
        self._edit = edit
        self._sides = sides

    @property
    def path(self) -> str:
        """The way to it from the left root, or from the right one for what was added."""
        return self._edit.path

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

    def _heading(self, title: str) -> str:
        places = [f"{it.filename}:{it.line}:{it.column}" for it in (self.left, self.right) if it]
        return f"{title}: {shorten(' -> '.join(places), MESSAGE_WIDTH)}"

    def __str__(self) -> str:
        listing, style = edit_listing(self._edit, self._sides), Style()
        lines = hunks(listing, style, MOST_LINES)
        heading = self._heading(shorten(listing.title, WIDTH))
        return "\n".join([heading, path_line(self._edit, style), *(text for _, text in lines)])

    def __repr__(self) -> str:
        return f"Change({self.kind!r}, function={self.function!r}, path={self.path!r})"


def _location(place: Place | None) -> Location | None:
    if place is None:
        return None
    offset = place.marks[0][0] if place.marks else place.span.start
    return Location(*place.span.source.position(offset), place.span.filename)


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
        a, b = Ignored(ignore_private_names, ignore_attrs).removed_from(left.value, right.value)
        sides = left.with_root(a), right.with_root(b)
        return [Change(edit, sides) for edit in find_edits(a, b, map_free_vars)]
