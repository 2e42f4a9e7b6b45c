"""A PrimFunc whose buffers come in through handles."""

from __future__ import annotations

from irdsl.dialects.tir.nodes.buffer import DEFAULT_ALIGNMENT, Buffer, RowMajor
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.dialects.tir.print.buffers import define_buffer, variables_in
from irdsl.dialects.tir.print.function import print_prim_func
from irdsl.ir.expr import IntImm, Var, Variable
from irdsl.ir.types import HANDLE
from irdsl.printer import FUNCTIONS
from irdsl.syntax import tree
from irdsl.versions import Version

from .context import OLDER_FUNCTIONS, TargetPrinter
from .forks import Fork


@OLDER_FUNCTIONS.add(Version.declared_symbols, PrimFunc)
def _quoting_function(p: TargetPrinter, function: PrimFunc, name: str) -> tree.Stmt:
    """TVM 0.26 prints `T.Buffer(("n",))`, but reads it only if `n` is an int32."""
    shapes = (size for it in function.params if isinstance(it, Buffer) for size in it.shape)
    quoted = set(variables_in(*shapes)).difference(function.params)
    readable = all(var.dtype == "int32" for var in quoted)
    return (FUNCTIONS[PrimFunc] if readable else _function)(p, function, name)


@OLDER_FUNCTIONS.add(Version.matched_handles, PrimFunc)
def _function(p: TargetPrinter, function: PrimFunc, name: str) -> tree.Stmt:
    handles: dict[Buffer, tree.Name] = {}
    hints = function.handle_names if len(function.handle_names) == len(function.params) else ()
    p.at, p.fork = function.span, Fork(function)

    def parameter(position: int, param: Variable) -> tree.Parameter:
        if not isinstance(param, Buffer):
            return tree.Parameter(p.define(param).id, _scalar_type(p, function, param), None)
        if _is_plain(param, bool(function.attrs.get("s_tir"))):
            annotation = p.call("T.Buffer", tree.Tuple(p.exprs(param.shape)), param.dtype)
            return tree.Parameter(p.define(param, "buffer").id, annotation, None)
        hint = hints[position] if hints and hints[position] != param.name else f"var_{param.name}"
        handles[param] = p.define(Var(hint, HANDLE))
        return tree.Parameter(handles[param].id, p.expr(HANDLE), None)

    def match() -> None:
        for buffer, handle in handles.items():
            define_buffer(p, buffer, "T.match_buffer", handle, stride_dtype=buffer.ty.symbol_dtype)

    return print_prim_func(
        p, function, name, lambda: [parameter(*it) for it in enumerate(function.params)], match
    )


def _scalar_type(p: TargetPrinter, function: PrimFunc, param: Variable) -> tree.Expr:
    """The result of a packed function was the one handle that said it points at void."""
    packed = function.attrs.get("calling_conv") == 1 and function.params[3:4] == (param,)
    if packed and p.version.pointer_variables:
        return p.call("T.handle", "void", "global")
    return p.expr(param.ty)


def _is_plain(buffer: Buffer, s_tir: bool) -> bool:
    ty, offset = buffer.ty, buffer.ty.elem_offset
    usual_layout = ty.layout is None if s_tir else isinstance(ty.layout, RowMajor)
    if not usual_layout or ty.strides or ty.allocated_addr or variables_in(*ty.shape):
        return False
    options = ty.storage_scope, ty.data_alignment, ty.offset_factor
    at_start = isinstance(offset, IntImm) and offset.value == 0
    return at_start and options == ("global", DEFAULT_ALIGNMENT, 1)
