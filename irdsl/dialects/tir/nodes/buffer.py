"""Buffers, and the ways to point into them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias, overload

from irdsl.ir.dtype import as_dtype, data_type, with_lanes
from irdsl.ir.expr import (
    Expr,
    IntImm,
    Op,
    OptionalScalar,
    PrimExpr,
    Range,
    Scalars,
    Variable,
)
from irdsl.ir.fields import IRError, Many, binds, field, ignored
from irdsl.ir.node import AnyNode, Node, node
from irdsl.ir.types import PointerType, Type, prim_type

from .prim import Call, Mul, Ramp

DEFAULT_ALIGNMENT = 64
Index: TypeAlias = Expr | int


@node()
class Layout(Node):
    """How a buffer of the tile dialect is spread over memory and threads."""


@node("tirx.RowMajor")
class RowMajor(Layout):
    """The layout that a buffer has unless it names another, whatever its shape."""


ROW_MAJOR = RowMajor()


@node("legacy.BufferForm")
class BufferForm(Layout):
    """Two options that a buffer had up to TVM 0.25."""

    buffer_type: str = ""
    axis_separators: Many[int] = field(default=())


@node("tirx.BufferType")
class BufferType(Type):
    """The type of a buffer. `elem_offset` defaults to a zero of the shape's dtype."""

    shape: Scalars
    dtype: str = field(default="float32", convert=as_dtype)
    storage_scope: str = "global"
    strides: Scalars = field(default=())
    elem_offset: OptionalScalar = field(default=None)
    data_alignment: int = DEFAULT_ALIGNMENT
    offset_factor: int = 1
    layout: Layout | None = None
    allocated_addr: Scalars = field(default=())

    def _settle(self) -> None:
        # TVM 0.17 lets a handle pass as a stride.
        for size in self.shape + tuple(it for it in self.strides if it.dtype != "handle"):
            if not ((found := data_type(size.dtype)).is_integer and found.is_scalar):
                raise IRError(f"a buffer's shape and strides hold integers, not {size.dtype}")
        if self.elem_offset is None:
            self.elem_offset = IntImm(self.index_dtype, 0)

    @property
    def index_dtype(self) -> str:
        return self.shape[0].dtype if self.shape else "int64"

    @property
    def symbol_dtype(self) -> str:
        """The dtype that TVM gives a variable which it makes for an offset or a stride."""
        return self.shape[0].dtype if self.shape else "int32"


@node("tirx.Buffer")
class Buffer(Variable):
    """A variable for an array in memory. Indexing it gives a load, or with slices a region."""

    name: str = ignored()
    ty: BufferType

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: Index | tuple[Index, ...]) -> "BufferLoad": ...  # type: ignore[overload-overlap]
        @overload
        def __getitem__(self, index: slice | tuple[Index | slice, ...]) -> AnyNode: ...
        def __getitem__(self, index: object) -> Node: ...

    @property
    def shape(self) -> tuple[PrimExpr, ...]:
        return self.ty.shape

    @property
    def dtype(self) -> str:
        return self.ty.dtype

    @property
    def data(self) -> Call:
        """The pointer to the first element."""
        pointer = PointerType(prim_type(self.ty.dtype), self.ty.storage_scope)
        return Call(pointer, BUFFER_DATA, (self,))

    @property
    def is_cell(self) -> bool:
        """Whether it holds one element, for which its name can then stand."""
        shape = self.ty.shape
        return len(shape) == 1 and isinstance(shape[0], IntImm) and shape[0].value == 1

    def as_operand(self) -> "BufferLoad":
        if not (self.is_cell and self.ty.layout):  # only the tile dialect prints it so
            raise IRError("a buffer is not a scalar; index it, or take its pointer with `.data`")
        return BufferLoad(self, (IntImm("int32", 0),))


BUFFER_DATA = Op("tirx.buffer_data")


@node("tirx.BufferLoad")
class BufferLoad(PrimExpr):
    """`buffer[indices]`."""

    buffer: Buffer
    indices: Scalars

    def _settle(self) -> None:
        self.dtype = access_dtype(self.buffer, self.indices)


@node("tirx.BufferRegion")
class BufferRegion(Node):
    """A range along each axis of a buffer."""

    buffer: Buffer
    region: Many[Range]

    def as_operand(self) -> BufferLoad:
        """The load of the whole region, as one vector."""
        return BufferLoad(self.buffer, tuple(_index(part) for part in self.region))


@node("s_tir.MatchBufferRegion")
class MatchBufferRegion(Node):
    """`T.match_buffer` in a block: a buffer that views a region of another."""

    buffer: Buffer = binds(pattern=True, outer=True)
    source: BufferRegion


def access_dtype(buffer: Buffer, indices: Sequence[PrimExpr]) -> str:
    """The dtype of `buffer[indices]`: a vector in the last index multiplies the lanes."""
    dtype = buffer.ty.dtype
    for index in indices:
        if index.dtype == "int64" or index.dtype == "int32":
            continue
        found, held = data_type(index.dtype), data_type(dtype)
        if found.kind == "handle":
            raise IRError("a pointer or a string cannot be an index")
        if not found.is_scalar and index is not indices[-1]:
            raise IRError("only the last index can be a vector")
        dtype = with_lanes(held.element, held.lanes * found.lanes, held.scalable or found.scalable)
    return dtype


def _index(part: Range) -> PrimExpr:
    if isinstance(part.extent, IntImm) and part.extent.value == 1:
        return part.min
    if not isinstance(part.extent, IntImm | Mul):
        raise IRError("a region of unknown extent cannot be loaded as a vector")
    return Ramp(part.min, IntImm(part.min.dtype, 1), part.extent)
