"""The methods of a buffer: views of it, and pointers into it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from irdsl.dialects.tir.buffers import layouts, reshaping, views
from irdsl.dialects.tir.intrinsics import pointers
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferType
from irdsl.dialects.tir.nodes.stmt import DeclBuffer
from irdsl.reader.context import Reader
from irdsl.reader.scope import MISSING
from irdsl.reader.values import Value

from .access import access

VIEWS: dict[str, Callable[..., BufferType]] = {
    "view": views.view,
    "local": views.local,
    "permute": views.permute,
    "partition": views.partition,
}
POINTERS: dict[str, Callable[..., object]] = {
    "access_ptr": pointers.access_ptr,
    "ptr_to": pointers.ptr_to,
    "elem_offset_of": pointers.elem_offset_of,
    "byte_offset_of": pointers.byte_offset_of,
    "vload": pointers.vload,
    "vstore": pointers.vstore,
}


class Indexer(Value):
    """Something that waits for its brackets, such as `A.sub`."""

    def __init__(self, pick: Callable[..., object]) -> None:
        self.pick = pick

    def subscript(self, reader: Reader, index: object) -> object:
        return self.pick(index if isinstance(index, tuple) else (index,))


def buffer_member(
    reader: Reader, declare: Callable[[Buffer, BufferType], Buffer], buffer: Buffer, name: str
) -> object:
    """`buffer.name`, or MISSING."""
    if name in VIEWS:
        return lambda *args, **options: declare(buffer, VIEWS[name](buffer.ty, *args, **options))
    if name in POINTERS:
        return partial(POINTERS[name], buffer)
    match name:
        case "source" | "buffer" if buffer.is_cell:
            return buffer
        case "layout":
            return layouts.layout_of(buffer.ty)
        case "byte_offset":
            return pointers.in_bytes(buffer, buffer.ty.elem_offset)
        case "rearrange":
            return lambda pattern=None, /, **sizes: reshaping.rearrange(
                declare, buffer, pattern or sizes.get("pattern"), sizes
            )
        case "sub":
            return Indexer(partial(reshaping.sub, declare, buffer))
        case "tile":
            return lambda *specs: Indexer(partial(reshaping.tile, declare, buffer, specs))
        case "chunk":
            return lambda spec: Indexer(
                lambda picks: access(reader, buffer, reshaping.chunk(buffer, spec, picks))
            )
    return MISSING


def view_declaration(parent: Buffer, ty: BufferType) -> DeclBuffer:
    buffer = Buffer("", ty)
    data = pointers.tensor_memory(buffer) if views.is_tensor_memory(ty) else parent.data
    return DeclBuffer(buffer, data)
