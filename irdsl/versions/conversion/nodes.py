"""The conversions of single nodes. A rule gives a node's replacement, or refuses it."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import TypeVar

from irdsl.dialects.relax import nodes as relax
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
from irdsl.ir.dtype import as_dtype, data_type
from irdsl.ir.expr import BaseFunc, Cast, FloatImm, IntImm, Op, Var
from irdsl.ir.node import Node, node
from irdsl.ir.span import Span
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.traverse import children, rewrite
from irdsl.ir.types import HANDLE, PointerType, PrimType
from irdsl.versions import Feature, Version, differences
from irdsl.versions.overlay import ConversionError, Overlay, refusal

RULES: Overlay[type, Callable[..., Node | None]] = Overlay()
ALWAYS = Feature()
Typed = TypeVar("Typed", BufferType, TensorType, PrimType, FloatImm, Cast)

OLD_ALLOCATIONS = {
    differences.CONDITION: "a T.allocate with a condition",
    differences.ELEMENTS: "T.allocate_const",
    differences.UNDECLARED: "a T.Buffer that nothing allocates",
}
NULL_POINTER = Call(HANDLE, Op("tirx.reinterpret"), (IntImm("uint64", 0),))


@node("legacy.SizeType")
class SizeType(PrimType):
    """The type of a size variable."""


class Conversion:
    """That of one function, or of a loose node."""

    def __init__(self, version: Version, root: Node) -> None:
        self.version, self.root, self.rules = version, root, RULES.rules(version)
        attrs = root.attrs if isinstance(root, BaseFunc) else {}
        self.sizes = set(attrs.get(differences.SIZE_VARIABLES, ()))

    def run(self) -> Node:
        return rewrite(self.root, self._apply)

    def _apply(self, part: Node) -> Node:
        """Each rule sees the result of the one before, while that is of the same class."""
        cls = type(part)
        for rule in self.rules.get(cls, ()):
            part = (rule(self, part) if type(part) is cls else None) or part
        return part

    def refuse(self, what: str, part: Node) -> ConversionError:
        return refusal(self.version, what, part.span or self._span_around(part))

    def _span_around(self, part: Node) -> Span | None:
        pending, seen = [(self.root, self.root.span)], set()
        while pending:
            current, span = pending.pop()
            if current is part:
                return span
            if current not in seen:
                seen.add(current)
                pending += [(child, child.span or span) for child in reversed(children(current))]
        return self.root.span


@RULES.add(Version.size_variables, Var)
def _size_variable(c: Conversion, var: Var) -> Node | None:
    return var.replace(ty=SizeType(var.dtype)) if var in c.sizes else None


@RULES.add(Version.only_s_tir, PrimFunc)
def _s_tir_function(c: Conversion, function: PrimFunc) -> Node:
    if "tirx.persistent_kernel" in function.attrs:
        raise c.refuse("a persistent kernel", function)
    return function.replace(attrs=function.attrs | {"s_tir": True})


@RULES.add(ALWAYS, PrimFunc, relax.Function)
def _without_sizes(c: Conversion, function: BaseFunc) -> Node:
    return function.replace(attrs=function.attrs.without(differences.SIZE_VARIABLES))


@RULES.add(~Version.buffer_forms, Buffer)
def _buffer_form(c: Conversion, buffer: Buffer) -> None:
    if isinstance(form := buffer.ty.layout, BufferForm):
        what = "axis_separators" if form.axis_separators else 'buffer_type="auto"'
        raise c.refuse(f"a buffer with {what}", buffer)


@RULES.add(Version.only_s_tir, Buffer)
def _without_layout(c: Conversion, buffer: Buffer) -> Node | None:
    ty = buffer.ty
    if ty.allocated_addr or not isinstance(ty.layout, RowMajor | BufferForm | None):
        raise c.refuse("a buffer with a layout or an address", buffer)
    return buffer.replace(ty=ty.replace(layout=None)) if isinstance(ty.layout, RowMajor) else None


@RULES.add(~Version.nested_definitions, AllocBuffer)
def _old_allocation(c: Conversion, alloc: AllocBuffer) -> None:
    for key in OLD_ALLOCATIONS.keys() & alloc.annotations.keys():
        raise c.refuse(OLD_ALLOCATIONS[key], alloc)


@RULES.add(Version.nested_definitions, AllocBuffer)
def _strided_allocation(c: Conversion, alloc: AllocBuffer) -> Node | None:
    """T.allocate knew only a size, so a buffer with strides is declared over one."""
    buffer, ty = alloc.buffer, alloc.buffer.ty
    if not (ty.strides and ty.shape) or alloc.spelling:
        return None
    size = simplify(reduce(fold.maximum, map(fold.mul, ty.shape, ty.strides)))
    memory_type = BufferType((size,), ty.dtype, ty.storage_scope)
    memory = Buffer(f"{buffer.name}_data", _dtype(c, memory_type) or memory_type)
    allocation = AllocBuffer(memory, alloc.annotations, "allocate", span=alloc.span)
    return SeqStmt((allocation, DeclBuffer(buffer, memory.data, span=alloc.span)))


@RULES.add(Version.pointer_variables, DeclBuffer)
def _view_of_variable(c: Conversion, view: DeclBuffer) -> Node | None:
    data = view.data
    if isinstance(data, Var) or is_call(data, BUFFER_DATA.name) or view.buffer.ty.allocated_addr:
        return None
    pointer = Var(f"{view.buffer.name}_data", view.buffer.data.ty)
    return SeqStmt((Bind(pointer, data, span=view.span), view.replace(data=pointer)))


@RULES.add(~Version.pointer_variables, Bind)
def _typed_pointer(c: Conversion, bind: Bind) -> Node | None:
    """A typed pointer could once be bound to any call that gave a handle."""
    value, ty = bind.value, bind.var.ty
    untyped = isinstance(value, Call) and value.ty is HANDLE and isinstance(ty, PointerType)
    if untyped and is_call(value, "tirx.tvm_struct_get"):
        return bind.replace(value=value.replace(ty=ty))
    return None


@RULES.add(~Version.nested_definitions, AttrStmt)
def _old_scope(c: Conversion, stmt: AttrStmt) -> Node | None:
    if stmt.attr_key == differences.REALIZE:
        raise c.refuse("T.realize", stmt)
    return stmt.body if stmt.attr_key == differences.SCOPE else None


@RULES.add(Version.only_s_tir, AttrStmt, ScopeIdDef, TilePrimitiveCall)
def _tile_statement(c: Conversion, stmt: Node) -> None:
    if not isinstance(stmt, AttrStmt):
        raise c.refuse("the tile dialect", stmt)
    if stmt.attr_key in ("tirx.device_entry", "tirx_hint"):
        raise c.refuse(f"the attribute {stmt.attr_key}", stmt)


@RULES.add(Version.pointer_reductions, AttrStmt)
def _reduce_scope(c: Conversion, stmt: AttrStmt) -> Node | None:
    is_zero = isinstance(stmt.value, IntImm) and stmt.value.value == 0
    return stmt.replace(value=NULL_POINTER) if stmt.attr_key == "reduce_scope" and is_zero else None


@RULES.add(Version.unit_steps, For)
def _step(c: Conversion, loop: For) -> None:
    if loop.step:
        raise c.refuse("a loop with a step", loop)


@RULES.add(Version.signed_counters, For, ScopeIdDef)
def _counter(c: Conversion, stmt: For | ScopeIdDef) -> None:
    if isinstance(stmt, For) and stmt.loop_var.dtype.startswith("uint"):
        raise c.refuse(f"a loop over {stmt.loop_var.dtype}", stmt)
    if isinstance(stmt, ScopeIdDef) and stmt.ids[0].dtype != "int32":
        raise c.refuse(f"a scope id of {stmt.ids[0].dtype}", stmt)


@RULES.add(Version.packed_launches, Call)
def _launch(c: Conversion, call: Call) -> Node | None:
    if not is_call(call, "tirx.call_ffi_kernel"):
        return None
    return Call(call.ty, Op("tirx.tvm_call_packed"), call.args, span=call.span)


class _OldName(str):
    """A dtype that prints by its old name, and still equals the new one that nodes derive."""

    def __eq__(self, other: object) -> bool:
        return as_dtype(str(self)) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(as_dtype(str(self)))


def _spelled(c: Conversion, dtype: str, part: Node) -> str:
    if c.version.minor < differences.NEW_DTYPES.get(data_type(dtype).element, 0):
        raise c.refuse(f"the dtype {dtype}", part)
    name = differences.dtype_name(dtype, c.version)
    return dtype if name == dtype else _OldName(name)


@RULES.add(Version.early_float_codes, BufferType, TensorType, PrimType, FloatImm, Cast)
def _dtype(c: Conversion, part: Typed) -> Typed | None:
    if not part.dtype or (name := _spelled(c, part.dtype, part)) is part.dtype:
        return None
    renamed = part.replace()
    object.__setattr__(renamed, "dtype", name)  # the constructor would restore the new name
    return renamed


@RULES.add(Version.old_float_names, relax.DataTypeImm)
def _dtype_value(c: Conversion, value: relax.DataTypeImm) -> Node:
    return value.replace(value=_spelled(c, value.value, value))


@RULES.add(Version.old_float_names, relax.Call)
def _dtype_attributes(c: Conversion, call: relax.Call) -> Node | None:
    dtypes = {key: it for key in ("dtype", "out_dtype") if (it := call.attrs.get(key))}
    if not any(it.startswith("float8") for it in dtypes.values() if isinstance(it, str)):
        return None
    spelled = {key: _spelled(c, dtype, call) for key, dtype in dtypes.items()}
    return call.replace(attrs=call.attrs | spelled, ty=call.ty)
