"""The `T.` names that make buffers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from irdsl.dialects import TIR
from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.casts import Operand
from irdsl.dialects.tir.nodes.buffer import (
    BUFFER_DATA,
    DEFAULT_ALIGNMENT,
    ROW_MAJOR,
    Buffer,
    BufferForm,
    BufferLoad,
    BufferType,
    Layout,
    MatchBufferRegion,
    access_dtype,
)
from irdsl.dialects.tir.nodes.prim import Call, is_call
from irdsl.dialects.tir.nodes.stmt import AllocBuffer, BufferStore, DeclBuffer
from irdsl.ir.attrs import Attrs, describe
from irdsl.ir.dtype import as_dtype, data_type
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Expr, Op, PrimExpr, Var, Variable, as_prim, literal
from irdsl.ir.fields import IRError
from irdsl.ir.types import PointerType, prim_type
from irdsl.reader.context import Reader
from irdsl.reader.evaluate import evaluate_text
from irdsl.reader.values import ATTRIBUTES, Contextual

from .access import as_region, operand, vector_indices
from .builder import Builder, builder_of

SCOPES_WITH_NO_DEFAULT_LAYOUT = ("trn.sbuf", "trn.psum")


def new_buffer(
    reader: Reader,
    shape: object,
    dtype: str = "float32",
    data: Expr | None = None,
    strides: Sequence[Operand | str] | None = None,
    elem_offset: Operand | None = None,
    byte_offset: Operand | None = None,
    scope: str = "global",
    align: int = 0,
    offset_factor: int = 0,
    layout: object = "default",
    allocated_addr: Any = None,
    *,
    stride_dtype: str = "int32",
    buffer_type: str = "",
    axis_separators: Sequence[int] | None = None,
) -> Buffer:
    """`data` lends only its scope. A string stride, or an `offset_factor`, makes a variable."""
    dims = _dims(reader, shape)
    if axis_separators or buffer_type not in ("", "default"):
        layout = BufferForm("" if buffer_type == "default" else buffer_type, axis_separators or ())
    if data is not None:
        if not isinstance(getattr(data, "ty", None), PointerType):
            raise IRError(f"a buffer's data is a pointer, not {describe(data)}")
        scope = getattr(data.ty, "storage_scope", scope)
    if byte_offset is not None:
        elem_offset = fold.floordiv(fold.mul(byte_offset, 8), data_type(as_dtype(dtype)).bits)
    if elem_offset is None and offset_factor:
        elem_offset = Var("elem_offset", dims[0].ty if dims else prim_type("int32"))
    steps = [Var(s, prim_type(stride_dtype)) if isinstance(s, str) else s for s in strides or ()]
    addresses = allocated_addr if isinstance(allocated_addr, (list, tuple)) else [allocated_addr]
    fields = (
        *(dims, dtype, scope or "global", tuple(steps), elem_offset),
        *(align if align > 0 else DEFAULT_ALIGNMENT, offset_factor or 1),
        _layout(reader, layout, dims, scope),
        () if allocated_addr is None else tuple(addresses),
    )
    return Buffer("", reader.shared(BufferType, *fields))


def _dims(reader: Reader, shape: object) -> tuple[PrimExpr, ...]:
    dims = []
    for dim in shape if isinstance(shape, (tuple, list)) else (shape,):
        if not isinstance(dim, PrimExpr):
            dim = operand(reader, evaluate_text(reader, dim) if isinstance(dim, str) else dim)
        dims.append(dim)
    return tuple(dims)


def _layout(
    reader: Reader, layout: object, dims: tuple[PrimExpr, ...], scope: str
) -> Layout | None:
    if layout is None or layout is ROW_MAJOR:
        return None if layout is None else ROW_MAJOR
    if layout == "default":
        in_s_tir = isinstance(reader.frame, Builder) and reader.frame.s_tir
        return None if in_s_tir or scope in SCOPES_WITH_NO_DEFAULT_LAYOUT else ROW_MAJOR
    from irdsl.dialects.tir.buffers.layouts import normal_layout

    return normal_layout(layout, dims, scope)


class _BufferName(Contextual):
    """`T.Buffer[shape, dtype]` is an old spelling of the call."""

    def subscript(self, reader: Reader, index: object) -> object:
        match index:
            case tuple((shape, str(dtype))):
                return self.function(reader, shape, dtype)
        return self.function(reader, index)


@TIR.contextual("alloc_buffer")
def alloc_buffer(reader: Reader, *args: Any, annotations: object = None, **options: Any) -> Buffer:
    builder, at = builder_of(reader), reader.at
    buffer = new_buffer(reader, *args, **options)
    notes = Attrs.convert(annotations).items()
    boxed = {key: literal(v) if isinstance(v, (int, float)) else v for key, v in notes}
    builder.emit(reader, AllocBuffer(buffer, Attrs(boxed)), at)
    builder.visible.add(buffer)
    return buffer


@TIR.contextual("decl_buffer")
def decl_buffer(
    reader: Reader,
    shape: object,
    dtype: str = "float32",
    data: Expr | None = None,
    *args: Any,
    **options: Any,
) -> Buffer:
    """With no data to view, it allocates."""
    builder, at = builder_of(reader), reader.at
    buffer = new_buffer(reader, shape, dtype, data, *args, **options)
    if buffer.ty.storage_scope == "tmem":
        if data is not None or len(buffer.ty.allocated_addr) != 1:
            raise IRError("a buffer in tmem takes one allocated_addr, and no data")
        data = Call(buffer.data.ty, Op("tirx.reinterpret"), buffer.ty.allocated_addr)
    builder.emit(reader, AllocBuffer(buffer) if data is None else DeclBuffer(buffer, data), at)
    builder.visible.add(buffer)
    return buffer


@TIR.contextual("sblock_alloc_buffer")
def _block_buffer(reader: Reader, *args: Any, **options: Any) -> Buffer:
    builder = builder_of(reader)
    if not builder.s_tir:
        raise IRError("T.sblock_alloc_buffer needs @T.prim_func(s_tir=True)")
    buffer = new_buffer(reader, *args, **options)
    buffer = _declared_ahead(builder, buffer, options.get("data")) or buffer
    (builder.block or builder.root).allocated.append(buffer)
    builder.visible.add(buffer)
    return buffer


def _declared_ahead(builder: Builder, buffer: Buffer, data: object) -> Buffer | None:
    """A buffer that an annotation names before its block is a `T.Buffer` up there, and its
    allocation then says `data=itself.data`."""
    earlier = data.args[0] if isinstance(data, Call) and is_call(data, BUFFER_DATA.name) else None
    if not isinstance(earlier, Buffer) or earlier in builder.visible:
        return None
    return earlier if structural_equal(earlier.ty, buffer.ty) else None


@TIR.contextual("match_buffer")
def _match_buffer(
    reader: Reader,
    param: Expr,
    shape: object = None,
    dtype: str = "float32",
    *args: Any,
    **options: Any,
) -> Buffer:
    """A handle parameter becomes the buffer. A region is viewed by the enclosing block."""
    builder = builder_of(reader)
    is_param = isinstance(param, (Var, Buffer)) and param in builder.params
    if isinstance(param, Var) and not is_param:
        raise IRError("T.match_buffer takes a parameter, or a part of a buffer")
    source = None if is_param else as_region(reader, param)
    if shape is None:
        if source is None:
            raise IRError("T.match_buffer of a parameter needs a shape")
        shape, dtype = [part.extent for part in source.region], source.buffer.dtype
    dims = _dims(reader, shape)
    stride_dtype = dims[0].dtype if dims else "int32"
    buffer = new_buffer(reader, dims, dtype, *args, stride_dtype=stride_dtype, **options)
    if source is None:
        assert isinstance(param, Variable)
        builder.matched[param] = buffer
    elif builder.block is None:
        raise IRError("T.match_buffer of a region belongs in a block")
    else:
        builder.block.matched.append(MatchBufferRegion(buffer, source, span=reader.span(reader.at)))
    builder.visible.add(buffer)
    return buffer


@TIR.contextual("alloc_scalar")
def alloc_scalar(reader: Reader, dtype: str = "float32", scope: str = "global") -> BufferLoad:
    """A mutable scalar is a buffer of one element, and its name stands for the load."""
    buffer = alloc_buffer(reader, (1,), dtype, scope=scope, layout=ROW_MAJOR)
    return BufferLoad(buffer, (operand(reader, 0),))


@TIR.contextual("decl_scalar")
def _decl_scalar(reader: Reader, dtype: str, data: Expr, scope: str, **options: Any) -> BufferLoad:
    buffer = decl_buffer(reader, (1,), dtype, data, scope=scope, layout=ROW_MAJOR, **options)
    return BufferLoad(buffer, (operand(reader, 0),))


def store(reader: Reader, buffer: object, value: object, index: object) -> BufferStore:
    """A store, with the value cast to the buffer's dtype."""
    if isinstance(buffer, BufferLoad):
        buffer = buffer.buffer
    if not isinstance(buffer, Buffer):
        raise IRError(f"only a buffer can be stored to, not {describe(buffer)}")
    indices = vector_indices(reader, index if isinstance(index, (tuple, list)) else (index,))
    stored, dtype = as_prim(value), access_dtype(buffer, indices)
    if stored.dtype != dtype:
        if data_type(stored.dtype)[3:] != data_type(dtype)[3:] or stored.dtype == "handle":
            raise IRError(f"cannot store a {stored.dtype} where a {dtype} is expected")
        stored = fold.cast(dtype, stored)
    return BufferStore(buffer, stored, indices)


TIR.define(dict.fromkeys(("Buffer", "buffer", "buffer_decl"), _BufferName(new_buffer)))
TIR.define(
    {
        "buffer_store": Contextual(
            lambda r, buffer, value, indices: store(r, buffer, value, indices)
        ),
        "alloc_shared": Contextual(partial(alloc_buffer, scope="shared")),
        "smem": Contextual(partial(alloc_buffer, scope="shared")),
        "tmem": Contextual(partial(alloc_buffer, scope="tmem")),
        "alloc_local": Contextual(partial(alloc_buffer, scope="local")),
        "shared_scalar": Contextual(partial(alloc_scalar, scope="shared")),
        "local_scalar": Contextual(partial(alloc_scalar, scope="local")),
    }
)

ATTRIBUTES[Buffer, "data"] = attrgetter("data")
ATTRIBUTES[Buffer, "scope"] = lambda buffer: lambda: buffer.ty.storage_scope
ATTRIBUTES |= {
    (Buffer, name): attrgetter(f"ty.{name}") for name in BufferType.positional if name != "layout"
}
