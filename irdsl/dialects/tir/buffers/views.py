"""Views: the type of a buffer that sees the memory of another in a new way."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.casts import Operand
from irdsl.dialects.tir.arith.simplify import prove_equal, simplify
from irdsl.dialects.tir.intrinsics.intrinsic import plain
from irdsl.dialects.tir.nodes.buffer import ROW_MAJOR, BufferType, Layout
from irdsl.dialects.tir.nodes.layout import ComposeLayout, Iter
from irdsl.ir.dtype import as_dtype, data_type
from irdsl.ir.expr import Expr, IntImm, PrimExpr, as_prim
from irdsl.ir.fields import IRError

from . import layouts
from .layouts import Groups, layout_of, product, tile_of


def _viewed(
    ty: BufferType, shape: Iterable[Operand], layout: object, **changes: object
) -> BufferType:
    dims = tuple([as_prim(extent) for extent in shape])
    if is_tensor_memory(ty):
        changes |= {"strides": (), "elem_offset": None, "offset_factor": 1}
    else:
        changes["allocated_addr"] = ()
    layout = layouts.normal_layout(layout, dims, ty.storage_scope)
    return ty.replace(shape=dims, layout=layout, **changes)


def is_tensor_memory(ty: BufferType) -> bool:
    """Such a buffer has an address of its own, and no pointer."""
    return ty.storage_scope == "tmem" and bool(ty.allocated_addr)


def view(ty: BufferType, *shape: Operand, layout: object = None) -> BufferType:
    """The same elements in another shape, where one extent may be -1, or in another dtype."""
    if len(shape) == 1 and layout is None and not isinstance(shape[0], Expr | int):
        return _retyped(ty, as_dtype(shape[0]))
    known = [it for it in shape if plain(it) != -1]
    if layout is None and len(known) == len(shape) - 1:
        rest = fold.floordiv(product(ty.shape), product(known))
        shape = tuple(rest if plain(it) == -1 else it for it in shape)
    return _viewed(ty, shape, layout or layout_of(ty))


def _retyped(ty: BufferType, dtype: str) -> BufferType:
    old, new = data_type(ty.dtype).bits, data_type(dtype).bits
    if not (ty.shape and old and new) or max(old, new) % min(old, new):
        raise IRError(f"this buffer of {ty.dtype} cannot be viewed as {dtype}")
    ratio, layout = max(old, new) // min(old, new), layout_of(ty)
    scaled = fold.floordiv if new > old else fold.mul
    return _viewed(
        ty,
        (*ty.shape[:-1], scaled(ty.shape[-1], ratio)),
        layout and layouts.repacked(layout, ratio, wider=new > old),
        dtype=dtype,
        elem_offset=scaled(as_prim(ty.elem_offset), ratio),
    )


def local(ty: BufferType, *shape: Operand, layout: object = None) -> BufferType:
    """The elements that one thread holds. With no layout, that is its memory in order."""
    if layout is None:
        span = layouts.span(layouts.storage(layout_of(ty)))
        if shape and not prove_equal(product(shape), span):
            raise IRError("the shape does not cover the memory that one thread holds")
        return _viewed(ty, shape or [span], ROW_MAJOR)
    return _viewed(ty, shape or [layouts.size(layouts.storage(layout_of(ty)))], layout)


def permute(ty: BufferType, *dims: int) -> BufferType:
    if not all(type(it) is int for it in dims) or sorted(dims) != list(range(len(ty.shape))):
        raise IRError(f"expected the numbers 0 to {len(ty.shape) - 1} in some order")
    groups = _groups(ty)
    return _viewed(ty, [ty.shape[n] for n in dims], _regrouped(ty, [groups[n] for n in dims]))


def partition(ty: BufferType, *, num_tiles: Sequence[Operand]) -> BufferType:
    """A grid of equal tiles: the grid's dimensions, and then those of one tile."""
    if not isinstance(num_tiles, list | tuple) or len(num_tiles) != len(ty.shape):
        raise IRError("num_tiles has a count for each dimension")
    tile = [fold.floordiv(extent, count) for extent, count in zip(ty.shape, num_tiles, strict=True)]
    inner = [it.stride for it in layouts.dense(ty.shape)]
    strides = (*map(fold.mul, tile, inner), *inner)
    return _viewed(ty, (*num_tiles, *tile), ty.layout and ROW_MAJOR, strides=strides)


def pick(ty: BufferType, dim: int, index: Operand) -> BufferType:
    """One position of a dimension, which goes away."""
    _require_within(ty.shape[dim], index, 1)
    groups = _groups(ty)
    group, offset, rest = groups.pop(dim), as_prim(0), as_prim(index)
    for n, it in enumerate(group, 1):
        inner = product(after.extent for after in group[n:])
        offset = fold.add(offset, fold.mul(fold.floordiv(rest, inner), it.stride))
        rest = rest if prove_equal(inner, 1) else fold.floormod(rest, inner)
    return _moved(ty, ty.shape[:dim] + ty.shape[dim + 1 :], groups, offset)


def narrow(ty: BufferType, dim: int, start: Operand, length: Operand) -> BufferType:
    """A range of one dimension."""
    _require_within(ty.shape[dim], start, length)
    groups = _groups(ty)
    outer, *rest = groups[dim]
    block = product(it.extent for it in rest)
    if not (layouts.divides(block, start) and layouts.divides(block, length)):
        raise IRError("the range cuts through the blocks of the layout")
    groups[dim] = [Iter(fold.floordiv(length, block), outer.stride, outer.axis), *rest]
    shape = (*ty.shape[:dim], length, *ty.shape[dim + 1 :])
    return _moved(ty, shape, groups, fold.mul(fold.floordiv(start, block), outer.stride))


def _require_within(extent: PrimExpr, start: Operand, length: Operand) -> None:
    first, count = as_prim(start), as_prim(length)
    beyond = fold.gt(fold.add(first, count), extent)
    for fault in (fold.lt(first, 0), fold.lt(count, 1), beyond):
        if isinstance(fault, IntImm) and fault.value:
            raise IRError("the index is outside the buffer")


def _groups(ty: BufferType) -> Groups:
    return layouts.grouped(tile_of(layout_of(ty)), ty.shape)


def _regrouped(ty: BufferType, groups: Groups) -> Layout:
    shard = [it for group in groups for it in group]
    return layouts.changed(layout_of(ty), lambda tile: tile.replace(shard=shard))


def _moved(
    ty: BufferType, shape: Iterable[Operand], groups: Groups, offset: PrimExpr
) -> BufferType:
    """A view that starts `offset` elements further on."""
    layout = _regrouped(ty, groups)
    if is_tensor_memory(ty):  # addresses count columns of 32 bits
        columns = simplify(fold.floordiv(fold.mul(offset, data_type(ty.dtype).bits), 32))
        return _viewed(ty, shape, layout, allocated_addr=[fold.add(ty.allocated_addr[0], columns)])
    if isinstance(layout, ComposeLayout) and not _keeps_swizzle(layout, offset):
        tile = layout.tile_layout
        moved = tile.offset | {"m": fold.add(tile.offset.get("m", 0), offset)}
        return _viewed(ty, shape, layout.replace(tile_layout=tile.replace(offset=moved)))
    return _viewed(ty, shape, layout, elem_offset=fold.add(as_prim(ty.elem_offset), offset))


def _keeps_swizzle(layout: ComposeLayout, offset: PrimExpr) -> bool:
    bits = layout.per_element + layout.atom_len + layout.swizzle_len
    return not layout.swizzle_len or layouts.divides(1 << min(bits, 62), offset)
