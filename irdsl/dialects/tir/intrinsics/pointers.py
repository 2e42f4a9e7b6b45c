"""The methods of a buffer that point into it, or load and store vectors."""

from __future__ import annotations

from functools import reduce

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferLoad
from irdsl.dialects.tir.nodes.prim import Call, Ramp
from irdsl.dialects.tir.nodes.stmt import BufferStore
from irdsl.ir.dtype import as_dtype, data_type, with_lanes
from irdsl.ir.expr import IntImm, PrimExpr, as_prim
from irdsl.ir.fields import IRError

from .intrinsic import call_of, pointer, to_type

ACCESS_BITS = {"r": 1, "w": 2}


def access_ptr(
    buffer: Buffer,
    access_mask: object,
    ptr_type: object = "handle",
    content_lanes: object = 1,
    offset: fold.Operand = 0,
    extent: object = None,
) -> Call:
    from . import runtime

    if isinstance(access_mask, str):
        if access_mask.strip("rw"):
            raise IRError('the access is "r", "w" or "rw"')
        access_mask = sum(ACCESS_BITS[letter] for letter in set(access_mask))
    if type(content_lanes) is not int:
        raise IRError("content_lanes is a number")
    dtype, start = buffer.dtype, as_prim(buffer.ty.elem_offset)
    length = _reach(buffer, offset)
    if content_lanes > 1:
        dtype, lanes = with_lanes(data_type(dtype).element, content_lanes), content_lanes
        start, length = fold.div(start, lanes), fold.div(length, lanes)
    else:
        start = fold.add(start, offset)
    call = runtime.access_ptr(
        dtype, buffer.data, start, length if extent is None else extent, access_mask
    )
    element = to_type(ptr_type)
    return call.replace(ty=pointer(getattr(element, "element_type", element), buffer))


def _reach(buffer: Buffer, offset: fold.Operand) -> PrimExpr:
    """How many elements there are from an offset to the end."""
    shape, strides = buffer.shape, buffer.ty.strides
    if not shape:
        return IntImm("int32", 1)
    whole = fold.mul(strides[0], shape[0]) if strides else reduce(fold.mul, shape)
    return fold.sub(whole, offset)


def tensor_memory(buffer: Buffer) -> Call:
    """The pointer that stands for the address of a buffer in tensor memory."""
    return call_of(buffer.data.ty, "reinterpret", *buffer.ty.allocated_addr)


def ptr_to(buffer: Buffer, indices: object) -> Call:
    from . import runtime

    return runtime.address_of(_element(buffer, indices))


def elem_offset_of(buffer: Buffer, indices: object, inner: object = True) -> PrimExpr:
    offset = call_of("int32", "buffer_offset", _element(buffer, indices))
    return offset if inner else fold.add(as_prim(buffer.ty.elem_offset), offset)


def byte_offset_of(buffer: Buffer, indices: object, inner: object = True) -> PrimExpr:
    return in_bytes(buffer, elem_offset_of(buffer, indices, inner))


def in_bytes(buffer: Buffer, elements: object) -> PrimExpr:
    return fold.floordiv(fold.mul(as_prim(elements), data_type(buffer.dtype).bits), 8)


def vload(buffer: Buffer, begin: object, dtype: object = None) -> BufferLoad:
    return BufferLoad(buffer, _vector_indices(buffer, begin, as_dtype(dtype or buffer.dtype)))


def vstore(buffer: Buffer, begin: object, value: object) -> BufferStore:
    stored = as_prim(value)
    return BufferStore(buffer, stored, _vector_indices(buffer, begin, stored.dtype))


def _element(buffer: Buffer, indices: object) -> BufferLoad:
    load = BufferLoad(
        buffer, map(as_prim, indices if isinstance(indices, list | tuple) else [indices])
    )
    if len(load.indices) != len(buffer.shape):
        raise IRError(f"expected {len(buffer.shape)} indices, got {len(load.indices)}")
    return load


def _vector_indices(buffer: Buffer, begin: object, dtype: str) -> tuple[PrimExpr, ...]:
    indices = _element(buffer, begin).indices
    wanted, held = data_type(dtype), data_type(buffer.dtype)
    if wanted.element != held.element or wanted.lanes % held.lanes:
        raise IRError(f"a buffer of {held} holds no {wanted}")
    count = wanted.lanes // held.lanes
    if count == 1 or wanted.scalable or not indices or not data_type(indices[-1].dtype).is_scalar:
        return indices
    return (*indices[:-1], Ramp(indices[-1], as_prim(1), as_prim(count)))
