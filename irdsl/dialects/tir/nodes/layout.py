"""Layouts, which spread a buffer over memory and threads."""

from __future__ import annotations

from irdsl.dialects.tir.nodes.buffer import Layout
from irdsl.ir.attrs import EMPTY, Attrs
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import PrimExpr, as_prim
from irdsl.ir.fields import IRError, Many, field
from irdsl.ir.node import Node, node
from irdsl.ir.types import PointerType, Type

MEMORY_AXES = ("m", "P", "F", "Bank", "TCol", "TLane")
THREAD_AXES = (
    *("bx", "by", "bz", "cbx", "cby", "cbz", "tx"),
    *("warpid", "laneid", "wgid", "tid_in_wg", "wid_in_wg"),
)
AXES = MEMORY_AXES + THREAD_AXES


@node("tirx.TensorMapType")
class TensorMapType(Type):
    """A descriptor for CUDA's bulk tensor copies. Variables are pointers to one."""


TENSOR_MAP = PointerType(TensorMapType())


@node("tirx.Iter")
class Iter(Node):
    """`extent` elements, `stride` apart along an axis of memory or of threads."""

    extent: PrimExpr
    stride: PrimExpr
    axis: str = "m"

    def _settle(self) -> None:
        _require_axis(self.axis)
        _require_index(self.extent)
        _require_index(self.stride)


@node("tirx.TileLayout")
class TileLayout(Layout):
    """`shard` places the elements, `replica` repeats them, and `offset` moves them along axes."""

    shard: Many[Iter] = field(default=())
    replica: Many[Iter] = field(default=())
    offset: Attrs = EMPTY

    def _settle(self) -> None:
        if self.offset:
            self.offset = Attrs(
                {_require_axis(k): _require_index(as_prim(v)) for k, v in self.offset.items()}
            )


@node("tirx.ComposeLayout")
class ComposeLayout(Layout):
    """A tile layout with a swizzle on top. The three sizes are base-2 logarithms."""

    per_element: int
    swizzle_len: int
    atom_len: int
    tile_layout: TileLayout
    swizzle_inner: bool = True

    def _settle(self) -> None:
        if self.per_element < 0 or not 0 <= self.swizzle_len <= self.atom_len:
            raise IRError("a swizzle needs per_element >= 0 and 0 <= swizzle_len <= atom_len")


def _require_index(value: PrimExpr) -> PrimExpr:
    if not (data_type(value.dtype).is_integer and data_type(value.dtype).is_scalar):
        raise IRError(f"a layout holds integers, not {value.dtype}")
    return value


def _require_axis(name: object) -> str:
    if not (isinstance(name, str) and name.isidentifier()):
        raise IRError(f"{name!r} cannot be the name of an axis")
    return name
