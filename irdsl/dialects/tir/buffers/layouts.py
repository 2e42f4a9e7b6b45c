"""What can be done to a layout: the default one, grouping, packing and measuring."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.simplify import prove, prove_equal, same, simplify
from irdsl.dialects.tir.nodes.buffer import ROW_MAJOR, BufferType, Layout, RowMajor
from irdsl.dialects.tir.nodes.layout import THREAD_AXES, ComposeLayout, Iter, TileLayout
from irdsl.ir.attrs import describe
from irdsl.ir.expr import IntImm, PrimExpr, as_prim
from irdsl.ir.fields import IRError

Shape = Sequence[PrimExpr]
Groups = list[list[Iter]]

# Trainium's buffers have at most this many partitions, and PSUM this many elements in a bank.
PARTITIONS, BANK_SIZE = 128, 512


def product(factors: Iterable[fold.Operand]) -> PrimExpr:
    return reduce(fold.mul, factors, as_prim(1))


def dense(shape: Shape, axis: str = "m") -> list[Iter]:
    """The iterators of row-major order."""
    stride: PrimExpr = IntImm(next((it.dtype for it in shape if it.dtype != "int32"), "int32"), 1)
    iters = []
    for extent in reversed(shape):
        iters.append(Iter(extent, stride, axis))
        if len(iters) < len(shape):
            stride = fold.mul(stride, extent)
    return iters[::-1]


def normal_layout(layout: object, shape: Shape, scope: str) -> Layout | None:
    """What a buffer's type holds for `layout=`. The default of its shape is ROW_MAJOR."""
    if isinstance(layout, str):
        if layout == "default":
            return None if scope.startswith("trn.") else ROW_MAJOR
        if scope not in ("trn.sbuf", "trn.psum"):
            raise IRError(f"a buffer in {scope} memory takes a layout, not a string")
        return to_banks(trainium(layout, shape)) if scope == "trn.psum" else trainium(layout, shape)
    if not (layout is None or isinstance(layout, Layout)):
        raise IRError(f"expected a layout, got {describe(layout)}")
    return ROW_MAJOR if isinstance(layout, TileLayout) and _is_dense(layout, shape) else layout


def _is_dense(layout: TileLayout, shape: Shape) -> bool:
    if layout.replica or layout.offset or len(layout.shard) != len(shape):
        return False
    return all(
        a.axis == "m" and same(a.extent, b.extent) and same(a.stride, b.stride)
        for a, b in zip(layout.shard, dense(shape), strict=True)
    )


def layout_of(ty: BufferType) -> Layout | None:
    """A buffer's layout, written out even when it is the default."""
    return TileLayout(tuple(dense(ty.shape))) if isinstance(ty.layout, RowMajor) else ty.layout


def tile_of(layout: Layout | None) -> TileLayout:
    """The layout under any swizzle."""
    if isinstance(layout, ComposeLayout):
        return layout.tile_layout
    if not isinstance(layout, TileLayout):
        raise IRError("this needs a buffer that has a layout")
    return layout


def changed(layout: Layout | None, change: Callable[[TileLayout], TileLayout]) -> Layout:
    """A layout with its tile changed, and its swizzle kept."""
    tile = change(tile_of(layout))
    return layout.replace(tile_layout=tile) if isinstance(layout, ComposeLayout) else tile


def has_threads(layout: Layout | None) -> bool:
    return isinstance(layout, TileLayout) and any(it.axis in THREAD_AXES for it in layout.shard)


def storage(layout: Layout | None) -> TileLayout:
    """The part of a layout that lies in the memory of one thread."""
    tile = tile_of(layout)
    shard, replica = (
        tuple(it for it in iters if it.axis not in THREAD_AXES)
        for iters in (tile.shard, tile.replica)
    )
    return TileLayout(shard, replica, tile.offset.without(*THREAD_AXES))


def size(layout: TileLayout) -> PrimExpr:
    return product(it.extent for it in layout.shard)


def span(layout: TileLayout) -> PrimExpr:
    """How much memory the elements reach over, gaps included."""
    reaches = [fold.mul(fold.sub(it.extent, 1), it.stride) for it in layout.shard + layout.replica]
    return simplify(reduce(fold.add, [*reaches, *layout.offset.values()], as_prim(1)))


def divides(a: fold.Operand, b: fold.Operand) -> bool:
    return prove_equal(fold.floormod(b, a), 0)


def grouped(layout: TileLayout, shape: Shape) -> Groups:
    """The iterators that make up each dimension, split where one covers two dimensions."""
    groups: Groups = [[]]
    covered = as_prim(1)
    for it in layout.shard:
        extent, covered = it.extent, fold.mul(covered, it.extent)
        while len(groups) <= len(shape) and divides(shape[len(groups) - 1], covered):
            covered = simplify(fold.floordiv(covered, shape[len(groups) - 1]))
            if not divides(covered, extent):
                raise IRError("the layout does not divide along the buffer's dimensions")
            outer, stride = fold.floordiv(extent, covered), fold.mul(it.stride, covered)
            groups[-1].append(Iter(simplify(outer), simplify(stride), it.axis))
            groups.append([])
            extent = covered
        if not prove_equal(extent, 1):
            groups[-1].append(Iter(simplify(extent), simplify(it.stride), it.axis))
    if groups.pop() or len(groups) != len(shape):
        raise IRError("the layout does not divide along the buffer's dimensions")
    return groups


def repacked(layout: Layout, ratio: int, wider: bool) -> Layout:
    """The layout of the same memory, for elements `ratio` times as wide or as narrow."""
    if isinstance(layout, ComposeLayout):
        shift = ratio.bit_length() - 1
        layout = layout.replace(per_element=layout.per_element + (-shift if wider else shift))
    return changed(layout, lambda tile: (_packed if wider else _unpacked)(tile, ratio))


def _packed(tile: TileLayout, ratio: int) -> TileLayout:
    last = tile.shard[-1] if tile.shard else None
    if not (last and prove_equal(last.stride, 1) and divides(ratio, last.extent)):
        raise IRError(f"the innermost elements do not lie together in groups of {ratio}")
    shard = [it.replace(stride=fold.floordiv(it.stride, ratio)) for it in tile.shard[:-1]]
    return tile.replace(
        shard=[*shard, Iter(fold.floordiv(last.extent, ratio), as_prim(1), last.axis)]
    )


def _unpacked(tile: TileLayout, ratio: int) -> TileLayout:
    shard = [it.replace(stride=fold.mul(it.stride, ratio)) for it in tile.shard]
    return tile.replace(shard=[*shard, Iter(as_prim(ratio), as_prim(1))])


def trainium(letters: str, shape: Shape) -> TileLayout:
    """Each dimension goes across partitions (P) or along one (F, for free)."""
    if len(letters) != len(shape) or letters.strip("PF"):
        raise IRError(f"expected a P or an F for each of the {len(shape)} dimensions")
    dims = list(zip(letters, shape, strict=True))
    at = letters.find("P")
    overflows = letters.count("P") == 1 and prove(fold.gt(shape[at], PARTITIONS))
    if overflows:  # the rounds of partitions become the outermost free dimension
        dims[at] = "P", as_prim(PARTITIONS)
        dims.insert(0, ("F", fold.floordiv(shape[at], PARTITIONS)))
    iters = {axis: dense([n for letter, n in dims if letter == axis], axis) for axis in "PF"}
    shard = [iters[letter].pop(0) for letter, _ in dims]
    if overflows:
        shard.insert(at, shard.pop(0))
    return TileLayout(tuple(shard))


def to_banks(layout: TileLayout) -> TileLayout:
    return TileLayout(tuple(part for it in layout.shard for part in _banked(it)))


def _banked(it: Iter) -> list[Iter]:
    if it.axis != "F":
        return [it]
    if divides(BANK_SIZE, it.stride):
        return [Iter(it.extent, simplify(fold.floordiv(it.stride, BANK_SIZE)), "Bank")]
    if divides(it.stride, BANK_SIZE):
        room = simplify(fold.floordiv(BANK_SIZE, it.stride))
        if prove(fold.lt(it.extent, room)):
            return [it]
        if divides(room, it.extent):
            banks = simplify(fold.floordiv(it.extent, room))
            return [Iter(banks, as_prim(1), "Bank"), Iter(room, it.stride, "F")]
    raise IRError(f"the layout does not divide into banks of {BANK_SIZE}")
