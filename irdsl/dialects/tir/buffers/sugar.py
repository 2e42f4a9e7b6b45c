"""Finding the view, such as `A.view(64)`, that declares a given buffer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from irdsl.dialects.tir.arith.simplify import prove_equal, same
from irdsl.dialects.tir.nodes.buffer import BufferType
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import PrimExpr
from irdsl.ir.fields import IRError

from . import views
from .layouts import has_threads, layout_of, product, size, span, storage


class View(NamedTuple):
    method: Callable[..., BufferType]
    args: Sequence[object] = ()
    layout: object = None


def find_view(child: BufferType, parent: BufferType) -> View | None:
    """The view that TVM would print, provided that it reads back as the same type."""
    if child.storage_scope != parent.storage_scope or parent.allocated_addr:
        return None
    for view in _candidates(child, parent):
        options = {"layout": view.layout} if view.layout else {}
        try:
            if structural_equal(view.method(parent, *view.args, **options), child):
                return view
        except IRError:
            continue
    return None


def _candidates(child: BufferType, parent: BufferType) -> Iterator[View]:
    if child.dtype != parent.dtype:
        if parent.layout and structural_equal(child.elem_offset, parent.elem_offset):
            yield View(views.view, [child.dtype])
        return
    layout = layout_of(child)
    if layout and has_threads(parent.layout):
        held, flat = storage(parent.layout), len(child.shape) == 1
        if prove_equal(product(child.shape), span(held)):
            yield View(views.local, () if flat else child.shape)
        if not has_threads(layout):
            whole = flat and prove_equal(child.shape[0], size(held))
            yield View(views.local, () if whole else child.shape, layout)
    if len(child.shape) == len(parent.shape):
        order = _order(child.shape, parent.shape)
        if order == list(range(len(child.shape))):
            return
        if order and _moves_whole_iterators(child, parent):
            yield View(views.permute, order)
    if child.shape:
        yield View(views.view, child.shape)
        yield View(views.view, child.shape, layout)


def _order(ours: Sequence[PrimExpr], theirs: Sequence[PrimExpr]) -> list[int] | None:
    """Where each of our extents is among theirs."""
    order: list[int] = []
    for extent in ours:
        places = [n for n, it in enumerate(theirs) if n not in order and same(extent, it)]
        if not places:
            return None
        order.append(places[0])
    return order


def _moves_whole_iterators(child: BufferType, parent: BufferType) -> bool:
    ours, theirs = (getattr(layout_of(ty), "shard", None) for ty in (child, parent))
    return ours is not None and theirs is not None and len(ours) == len(theirs)
