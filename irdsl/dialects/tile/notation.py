"""The notation for layouts: `T.S[(8, 4):(1 @ Axis.laneid, 1)] + T.R[2:64] + 16`."""

from __future__ import annotations

from collections.abc import Mapping

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.buffers.layouts import dense
from irdsl.dialects.tir.nodes.layout import Iter, TileLayout
from irdsl.ir.attrs import Attrs, describe
from irdsl.ir.expr import PrimExpr, as_prim
from irdsl.ir.fields import IRError
from irdsl.reader.context import Reader
from irdsl.reader.values import Value


class Axis(Value):
    def __init__(self, name: str) -> None:
        self.name = name

    def operate(self, op: str, left: object, right: object) -> Term:
        if op != "@" or right is not self:
            raise IRError("an axis comes after a number and `@`, as in 4 @ Axis.laneid")
        return along(left, self)


class Brackets(Value):
    """`T.S` or `T.R`, which fills one field of a layout."""

    def __init__(self, field: str) -> None:
        self.field = field

    def subscript(self, reader: Reader, index: object) -> Term:
        return Term(TileLayout().replace(**{self.field: iterators(index)}))


class Term(Value):
    """Part of a layout. `4 @ Axis.tx` is an offset, unless it stands where a stride does."""

    kind_name = "part of a layout"

    def __init__(self, layout: TileLayout) -> None:
        self.layout = layout

    def operate(self, op: str, left: object, right: object) -> Term:
        if op != "+":
            raise IRError(f"the parts of a layout are joined by `+`, not `{op}`")
        return add(left, right)


def along(value: object, axis: Axis) -> Term:
    return Term(TileLayout(offset=Attrs({axis.name: value})))


def add(left: object, right: object) -> Term:
    a, b = as_layout(left), as_layout(right)
    shared = {
        axis: fold.add(a.offset[axis], b.offset[axis]) for axis in a.offset if axis in b.offset
    }
    offset = Attrs(a.offset | b.offset | shared)
    return Term(TileLayout(a.shard or b.shard, b.replica or a.replica, offset))


def as_layout(value: object) -> TileLayout:
    """A bare number is an offset in memory."""
    return (value if isinstance(value, Term) else along(value, Axis("m"))).layout


def iterators(index: object) -> tuple[Iter, ...]:
    """What is between the brackets: extents, and after a colon their strides."""
    if not isinstance(index, slice):
        return tuple(dense([as_prim(extent) for extent in _items(index)]))
    extents, strides = _items(index.start), _items(index.stop)
    if len(extents) != len(strides) or index.step is not None:
        raise IRError("expected extents, a colon, and as many strides")
    return tuple(Iter(as_prim(n), *_stride(it)) for n, it in zip(extents, strides, strict=True))


def _stride(value: object) -> tuple[PrimExpr, str]:
    if isinstance(value, str):
        return as_prim(1), value
    layout = as_layout(value)
    if layout.shard or layout.replica or len(layout.offset) != 1:
        raise IRError("a stride runs along one axis")
    ((axis, stride),) = layout.offset.items()
    return stride, axis


def _items(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


def axis_name(axis: Axis | str) -> str:
    return axis.name if isinstance(axis, Axis) else axis


def tile_layout(spec: object) -> TileLayout:
    if not isinstance(spec, Term):
        raise IRError(f"expected T.S[...] or T.R[...], got {describe(spec)}")
    return spec.layout


def from_iters(
    shard: tuple[Iter, ...] = (),
    replica: tuple[Iter, ...] = (),
    offset: Mapping[Axis | str, object] | None = None,
) -> TileLayout:
    named = {axis_name(axis): value for axis, value in (offset or {}).items()}
    return TileLayout(shard, replica, Attrs.convert(named))
