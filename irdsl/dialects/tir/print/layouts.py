"""Buffers' layouts."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from irdsl.dialects.tir.nodes.layout import AXES, ComposeLayout, Iter, TileLayout
from irdsl.ir.expr import PrimExpr
from irdsl.printer import EXPRESSIONS, Printer, one_or_tuple
from irdsl.syntax import tree


def _sum(terms: Iterable[tree.Expr]) -> tree.Expr:
    return reduce(lambda left, right: tree.Binary("+", left, right), terms)


def _along(p: Printer, value: PrimExpr, axis: str) -> tree.Expr:
    if axis == "m":
        return p.expr(value)
    if axis in AXES:
        return tree.Binary("@", p.expr(value), tree.Name(f"Axis.{axis}"))
    return tree.Binary("@", p.expr(value), tree.Call(tree.Name("Axis.get"), [p.value(axis)], []))


def _iterators(p: Printer, head: str, iters: tuple[Iter, ...]) -> tree.Expr:
    extents = one_or_tuple([p.expr(it.extent) for it in iters])
    strides = one_or_tuple([_along(p, it.stride, it.axis) for it in iters])
    return tree.Subscript(p.paths[head], tree.Slice(extents, strides, None))


@EXPRESSIONS.register(TileLayout)
def _tile_layout(p: Printer, layout: TileLayout) -> tree.Expr:
    parts = {"T.S": layout.shard, "T.R": layout.replica}
    terms = [_iterators(p, head, iters) for head, iters in parts.items() if iters]
    if not terms:
        return p.call(
            "T.TileLayout.from_iters", **{"offset": dict(layout.offset)} if layout.offset else {}
        )
    if layout.offset:
        terms.append(_sum(_along(p, value, axis) for axis, value in layout.offset.ordered()))
    return p.call("T.TileLayout", _sum(terms))


@EXPRESSIONS.register(ComposeLayout)
def _swizzled(p: Printer, layout: ComposeLayout) -> tree.Expr:
    sizes = layout.per_element, layout.swizzle_len, layout.atom_len
    options = {} if layout.swizzle_inner else {"swizzle_inner": False}
    return p.call("T.ComposeLayout", *sizes, layout.tile_layout, **options)


EXPRESSIONS.add({Iter: lambda p, it: p.call("T.Iter", it.extent, it.stride, it.axis)})
