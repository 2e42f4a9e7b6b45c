"""Buffers: their declarations and layouts, and accesses to them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes.buffer import (
    BUFFER_DATA,
    DEFAULT_ALIGNMENT,
    Buffer,
    BufferForm,
    BufferLoad,
    BufferRegion,
    RowMajor,
)
from irdsl.dialects.tir.nodes.layout import AXES, ComposeLayout, Iter, TileLayout
from irdsl.dialects.tir.nodes.prim import Call, Ramp, is_call
from irdsl.dialects.tir.nodes.stmt import AllocBuffer, BufferStore, DeclBuffer
from irdsl.ir.expr import Expr, IntImm, PrimExpr, Range, Var
from irdsl.ir.node import Node
from irdsl.ir.traverse import walk
from irdsl.ir.types import PrimType
from irdsl.printer import EXPRESSIONS, STATEMENTS, Printer, one_or_tuple
from irdsl.syntax import tree

from .expressions import creation, is_constant, is_first, is_scalar, member
from .ranges import as_slice, range_end
from .state import State, TirStyle

ALLOCATORS = {"shared": "T.alloc_shared", "local": "T.alloc_local"}


def variables_in(*parts: Node | None) -> list[Var]:
    """Each occurrence of a scalar variable."""
    inside = [part for part in parts if part is not None and type(part) is not IntImm]
    return [node for part in inside for node in walk(part) if type(node) is Var] if inside else []


def declaration(
    p: Printer,
    buffer: Buffer,
    name: tree.Name,
    data: Expr | None = None,
    *,
    stride_dtype: str = "int32",
    dim: Callable[[PrimExpr], tree.Expr] | None = None,
) -> tuple[list[tree.Expr], dict[str, object]]:
    """The arguments that make a buffer.

    A new variable that only a stride or the offset holds goes by `name.strides[0]` and the like.
    The other new ones are declared first.
    """
    ty = buffer.ty
    offset, own_offset = ty.elem_offset, False
    inline: set[Var] = set()
    declared: dict[Var, tree.Name] = {}
    if variables := variables_in(*ty.shape, *ty.strides, offset):
        uses = Counter(variables)
        new = [var for var in uses if not p.is_known(var) and p.can_define(var)]
        inline = {v for v in new if uses[v] == 1 and v.dtype == stride_dtype and v in ty.strides}
        own_offset = offset in new and uses[offset] == 1 and offset.dtype == ty.symbol_dtype
        bare = (*ty.shape, *ty.strides, None if own_offset else offset)
        declared = {var: p.define(var) for var in new if var in bare and var not in inline}
    args: list[tree.Expr] = [tree.Tuple([dim(d) for d in ty.shape] if dim else p.exprs(ty.shape))]
    if ty.dtype != "float32" or dim:
        args.append(tree.Constant(ty.dtype))
    options: dict[str, object] = {} if data is None else {"data": p.expr(data)}
    if ty.strides:
        strides = [_stride(p, name, n, s, s in inline) for n, s in enumerate(ty.strides)]
        options["strides"] = tree.Tuple(strides)
    if own_offset and isinstance(offset, Var):
        p.alias(offset, member(name, "elem_offset"))
    elif ty.offset_factor != 1 or not is_constant(offset, 0, ty.index_dtype):
        options["elem_offset"] = p.value(offset)
    if declared:
        creations = one_or_tuple([creation(p, var) for var in declared])
        p.emit(tree.Assign([one_or_tuple([*declared.values()])], creations))
    return args, options | _plain_options(p, buffer, own_offset)


def _stride(p: Printer, name: tree.Name, axis: int, stride: PrimExpr, inline: bool) -> tree.Expr:
    if not (inline and isinstance(stride, Var)):
        return p.expr(stride)
    p.alias(stride, tree.Subscript(member(name, "strides"), tree.Constant(axis)))
    return tree.Constant(stride.name)


def _plain_options(p: Printer, buffer: Buffer, own_offset: bool) -> dict[str, object]:
    ty, options = buffer.ty, dict[str, object]()
    if ty.storage_scope != "global":
        options["scope"] = ty.storage_scope
    if ty.data_alignment != DEFAULT_ALIGNMENT:
        options["align"] = ty.data_alignment
    if own_offset or ty.offset_factor != 1:
        options["offset_factor"] = ty.offset_factor
    laid_out = p.state[State].has_layouts
    has_default = laid_out and not ty.storage_scope.startswith("trn.")
    if isinstance(form := ty.layout, BufferForm):
        options |= {name: it for name in form.positional if (it := getattr(form, name))}
    elif ty.layout is None and laid_out:
        options["layout"] = None
    elif ty.layout and not (isinstance(ty.layout, RowMajor) and has_default):
        from irdsl.dialects.tir.buffers.layouts import layout_of

        options["layout"] = layout_of(ty)
    if addresses := ty.allocated_addr:
        options["allocated_addr"] = addresses[0] if len(addresses) == 1 else addresses
    return options


def define_buffer(
    p: Printer,
    buffer: Buffer,
    function: str,
    *first: tree.Expr,
    data: Expr | None = None,
    stride_dtype: str = "int32",
) -> None:
    name = p.define(buffer, "buffer")
    args, options = declaration(p, buffer, name, data, stride_dtype=stride_dtype)
    p.emit(tree.Assign([name], p.call(function, *first, *args, **options)))


@EXPRESSIONS.register(Buffer)
def _buffer(p: Printer, buffer: Buffer) -> tree.Expr:
    """A mutable scalar, whose name stands for its value, or else a buffer with no definition."""
    if name := p.state[State].scalars.get(buffer):
        return member(name, "source")

    def declare(name: tree.Name) -> tree.Stmt:
        p.escaping.update(v for v in variables_in(buffer.ty) if not p.is_known(v))
        args, options = declaration(p, buffer, name)
        return tree.Assign([name], p.call("T.Buffer", *args, **options))

    return p.use_undefined(buffer, declare)


def _define_scalar(p: Printer, buffer: Buffer) -> tree.Name:
    name = p.state[State].scalars[buffer] = p.define(buffer, "buffer")
    del p.docs[buffer]
    return name


def _name(p: Printer, buffer: Buffer) -> tree.Expr:
    return p.docs.get(buffer) or p.state[State].scalars.get(buffer) or p.expr(buffer)


def _indexed(name: tree.Expr, indices: list[tree.Expr]) -> tree.Expr:
    return tree.Subscript(name, indices[0] if len(indices) == 1 else tree.Tuple(indices))


@EXPRESSIONS.register(BufferLoad)
def _load(p: Printer, load: BufferLoad) -> tree.Expr:
    name = p.docs.get(load.buffer)
    if name is None:
        if (scalar := p.state[State].scalars.get(load.buffer)) and is_first(load.indices):
            return scalar
        name = _name(p, load.buffer)
    if p.style[TirStyle].sliced_loads and "vscale" not in load.dtype:
        return _indexed(name, [_store_index(p, index) for index in load.indices])
    return _indexed(name, p.exprs(load.indices))


@STATEMENTS.register(BufferStore)
def _store(p: Printer, store: BufferStore) -> None:
    target, value = _name(p, store.buffer), p.expr(store.value)
    if not (is_first(store.indices) and is_scalar(store.buffer) and store.value.dtype != "handle"):
        target = _indexed(target, [_store_index(p, index) for index in store.indices])
    p.emit(tree.Assign([target], value))


def _store_index(p: Printer, index: PrimExpr) -> tree.Expr:
    if type(index) is not Ramp or type(index.stride) is not IntImm or index.stride.value < 1:
        return p.expr(index)
    length = fold.cast(index.base.dtype, fold.mul(index.lanes, index.stride))
    stop = range_end(Range(index.base, length))
    if stop is None:
        return p.expr(index)
    step = None if index.stride.value == 1 else p.expr(index.stride)
    return tree.Slice(p.expr(index.base), p.expr(stop), step)


@EXPRESSIONS.register(BufferRegion)
def _region(p: Printer, region: BufferRegion) -> tree.Expr:
    return _indexed(p.expr(region.buffer), [_slice(p, part) for part in region.region])


def _slice(p: Printer, part: Range) -> tree.Expr:
    return p.expr(part.min) if is_constant(part.extent, 1, part.min.dtype) else as_slice(p, part)


def is_local_scalar(alloc: AllocBuffer) -> bool:
    ty = alloc.buffer.ty
    plain = is_scalar(alloc.buffer) and is_constant(ty.elem_offset, 0, "int32")
    return plain and ty.storage_scope == "local" and not alloc.annotations and ty.dtype != "handle"


def define_local(p: Printer, buffer: Buffer, value: PrimExpr | None) -> None:
    initial = p.expr(value) if value else None
    p.emit(tree.AnnAssign(_define_scalar(p, buffer), p.expr(PrimType(buffer.dtype)), initial))


@STATEMENTS.register(AllocBuffer)
def _allocation(p: Printer, alloc: AllocBuffer) -> None:
    if is_local_scalar(alloc):
        return define_local(p, alloc.buffer, None)
    name = p.define(alloc.buffer, "buffer")
    args, options = declaration(p, alloc.buffer, name)
    function = ALLOCATORS.get(alloc.buffer.ty.storage_scope)
    if function:
        del options["scope"]
    if alloc.annotations:
        options["annotations"] = dict(alloc.annotations)  # its reader boxes plain numbers
    p.emit(tree.Assign([name], p.call(function or "T.alloc_buffer", *args, **options)))


def _as_method(p: Printer, decl: DeclBuffer) -> tree.Expr | None:
    """A call such as `A.view(64)`, if there is one that declares this buffer."""
    from irdsl.dialects.tir.buffers.sugar import find_view

    data = decl.data
    parent = data.args[0] if isinstance(data, Call) and is_call(data, BUFFER_DATA.name) else None
    if not (isinstance(parent, Buffer) and parent in p.docs) or is_scalar(decl.buffer):
        return None
    if not (view := find_view(decl.buffer.ty, parent.ty)):
        return None
    layout = [tree.Keyword("layout", p.value(view.layout))] if view.layout else []
    method = member(p.expr(parent), view.method.__name__)
    return tree.Call(method, [p.value(arg) for arg in view.args], layout)


@STATEMENTS.register(DeclBuffer)
def _view(p: Printer, decl: DeclBuffer) -> None:
    buffer, ty = decl.buffer, decl.buffer.ty
    if view := _as_method(p, decl):
        return p.emit(tree.Assign([p.define(buffer, "buffer")], view))
    if not is_scalar(buffer) or variables_in(ty.elem_offset) == [ty.elem_offset]:
        data = None if ty.storage_scope == "tmem" else decl.data
        return define_buffer(p, buffer, "T.decl_buffer", data=data)
    options = {"data": decl.data, "elem_offset": ty.elem_offset, "scope": ty.storage_scope}
    value = p.call("T.decl_scalar", PrimType(ty.dtype), **options)
    p.emit(tree.Assign([_define_scalar(p, buffer)], value))


def _sum(terms: Iterable[tree.Expr]) -> tree.Expr:
    return reduce(lambda left, right: tree.Binary("+", left, right), terms)


def _along(p: Printer, value: PrimExpr, axis: str) -> tree.Expr:
    if axis == "m":
        return p.expr(value)
    if axis in AXES:
        return tree.Binary("@", p.expr(value), tree.Name(f"Axis.{axis}"))
    return tree.Binary("@", p.expr(value), tree.Call(tree.Name("Axis.get"), [p.value(axis)], []))


def _iterators(p: Printer, head: str, iters: tuple[Iter, ...]) -> tree.Expr:
    extents = one_or_tuple([p.expr(it.extent) for it in iters])
    strides = one_or_tuple([_along(p, it.stride, it.axis) for it in iters])
    return tree.Subscript(p.paths[head], tree.Slice(extents, strides, None))


@EXPRESSIONS.register(TileLayout)
def _tile_layout(p: Printer, layout: TileLayout) -> tree.Expr:
    parts = {"T.S": layout.shard, "T.R": layout.replica}
    terms = [_iterators(p, head, iters) for head, iters in parts.items() if iters]
    if not terms:
        return p.call(
            "T.TileLayout.from_iters", **{"offset": dict(layout.offset)} if layout.offset else {}
        )
    if layout.offset:
        terms.append(_sum(_along(p, value, axis) for axis, value in layout.offset.ordered()))
    return p.call("T.TileLayout", _sum(terms))


@EXPRESSIONS.register(ComposeLayout)
def _swizzled(p: Printer, layout: ComposeLayout) -> tree.Expr:
    sizes = layout.per_element, layout.swizzle_len, layout.atom_len
    options = {} if layout.swizzle_inner else {"swizzle_inner": False}
    return p.call("T.ComposeLayout", *sizes, layout.tile_layout, **options)


EXPRESSIONS.add({Iter: lambda p, it: p.call("T.Iter", it.extent, it.stride, it.axis)})
