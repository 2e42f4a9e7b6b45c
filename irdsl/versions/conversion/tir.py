"""The rules that convert TIR, and the attributes of any function."""

from __future__ import annotations

from functools import reduce
from typing import Any

from irdsl.dialects.relax.nodes import Function
from irdsl.dialects.tile.nodes import ScopeIdDef, TilePrimitiveCall
from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.simplify import simplify
from irdsl.dialects.tir.nodes.buffer import BUFFER_DATA, Buffer, BufferForm, BufferType, RowMajor
from irdsl.dialects.tir.nodes.prim import Call, is_call
from irdsl.dialects.tir.nodes.stmt import (
    AllocBuffer,
    AttrStmt,
    Bind,
    DeclBuffer,
    For,
    PrimFunc,
    SeqStmt,
)
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Cast, FloatImm, IntImm, Op, Var
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import HANDLE, PointerType
from irdsl.versions import legacy
from irdsl.versions.differences import NEW_DTYPES

from .rules import Conversion, Rule

OLD_ALLOCATIONS = {
    legacy.CONDITION: "a T.allocate with a condition",
    legacy.ELEMENTS: "T.allocate_const",
    legacy.UNDECLARED: "a T.Buffer that nothing allocates",
}
NULL_POINTER = Call(HANDLE, Op("tirx.reinterpret"), (IntImm("uint64", 0),))


def _function(c: Conversion, function: PrimFunc | Function) -> Node | None:
    attrs = function.attrs
    if isinstance(function, PrimFunc) and c.version.only_s_tir:
        if "tirx.persistent_kernel" in attrs:
            raise c.refuse("a persistent kernel", function)
        attrs = attrs.convert(attrs | {"s_tir": True})
    return function.replace(attrs=attrs.without(legacy.SIZE_VARIABLES))


def _buffer(c: Conversion, buffer: Buffer) -> Node | None:
    ty = buffer.ty
    if isinstance(ty.layout, BufferForm):
        if not c.version.buffer_forms:
            what = "axis_separators" if ty.layout.axis_separators else 'buffer_type="auto"'
            raise c.refuse(f"a buffer with {what}", buffer)
    elif c.version.only_s_tir and (ty.layout or ty.allocated_addr):
        if ty.allocated_addr or not isinstance(ty.layout, RowMajor):
            raise c.refuse("a buffer with a layout or an address", buffer)
        return buffer.replace(ty=ty.replace(layout=None))
    return None


def _allocation(c: Conversion, alloc: AllocBuffer) -> Node | None:
    """T.allocate knew only a size, so a buffer with strides is declared over one."""
    for key, what in OLD_ALLOCATIONS.items():
        if key in alloc.annotations and not c.version.nested_definitions:
            raise c.refuse(what, alloc)
    buffer, ty = alloc.buffer, alloc.buffer.ty
    if not (c.version.nested_definitions and ty.strides and ty.shape) or alloc.spelling:
        return None
    size = simplify(reduce(fold.maximum, map(fold.mul, ty.shape, ty.strides)))
    memory = Buffer(f"{buffer.name}_data", BufferType((size,), ty.dtype, ty.storage_scope))
    allocation = AllocBuffer(memory, alloc.annotations, "allocate", span=alloc.span)
    return SeqStmt((allocation, DeclBuffer(buffer, memory.data, span=alloc.span)))


def _view(c: Conversion, view: DeclBuffer) -> Node | None:
    data = view.data
    if not c.version.pointer_variables or isinstance(data, Var) or is_call(data, BUFFER_DATA.name):
        return None
    if view.buffer.ty.allocated_addr:
        return None
    pointer = Var(f"{view.buffer.name}_data", view.buffer.data.ty)
    return SeqStmt((Bind(pointer, data, span=view.span), view.replace(data=pointer)))


def _bind(c: Conversion, bind: Bind) -> Node | None:
    """A typed pointer could once be bound to any call that gave a handle."""
    value, ty = bind.value, bind.var.ty
    untyped = isinstance(value, Call) and value.ty is HANDLE and isinstance(ty, PointerType)
    if untyped and not c.version.pointer_variables and is_call(value, "tirx.tvm_struct_get"):
        return bind.replace(value=value.replace(ty=ty))
    return None


def _attribute(c: Conversion, stmt: AttrStmt) -> Node | None:
    key, version = stmt.attr_key, c.version
    if key == legacy.REALIZE and not version.nested_definitions:
        raise c.refuse("T.realize", stmt)
    if key == legacy.SCOPE and not version.nested_definitions:
        return stmt.body
    if key in ("tirx.device_entry", "tirx_hint") and version.only_s_tir:
        raise c.refuse(f"the attribute {key}", stmt)
    is_zero = isinstance(stmt.value, IntImm) and stmt.value.value == 0
    if key == "reduce_scope" and is_zero and version.pointer_reductions:
        return stmt.replace(value=NULL_POINTER)
    return None


def _loop(c: Conversion, loop: For) -> None:
    if loop.step and c.version.unit_steps:
        raise c.refuse("a loop with a step", loop)
    if loop.loop_var.dtype.startswith("uint") and c.version.signed_counters:
        raise c.refuse(f"a loop over {loop.loop_var.dtype}", loop)


def _call(c: Conversion, call: Call) -> Node | None:
    if is_call(call, "tirx.call_ffi_kernel") and c.version.packed_launches:
        return Call(call.ty, Op("tirx.tvm_call_packed"), call.args, span=call.span)
    return None


def _typed(c: Conversion, part: Any) -> None:
    since = NEW_DTYPES.get(data_type(part.dtype).element, 0) if part.dtype else 0
    if c.version.minor < since:
        raise c.refuse(f"the dtype {part.dtype}", part)


def _tile(c: Conversion, stmt: Node) -> None:
    if c.version.only_s_tir:
        raise c.refuse("the tile dialect", stmt)
    for var in stmt.ids if isinstance(stmt, ScopeIdDef) and c.version.signed_counters else ():
        if var.dtype != "int32":
            raise c.refuse(f"a scope id of {var.dtype}", stmt)


RULES: dict[type, Rule] = {
    PrimFunc: _function,
    Function: _function,
    Buffer: _buffer,
    AllocBuffer: _allocation,
    DeclBuffer: _view,
    Bind: _bind,
    AttrStmt: _attribute,
    For: _loop,
    Call: _call,
    **dict.fromkeys((BufferType, TensorType, FloatImm, Cast), _typed),
    ScopeIdDef: _tile,
    TilePrimitiveCall: _tile,
}
