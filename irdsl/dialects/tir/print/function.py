"""A PrimFunc: its signature, its attributes and its root block."""

from __future__ import annotations

from collections.abc import Callable

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.stmt import OPTION_ATTRS, PrimFunc, SBlock, SBlockRealize, Stmt
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import IntImm, PrimExpr, Variable
from irdsl.ir.traverse import walk
from irdsl.ir.types import is_void_type
from irdsl.printer import FUNCTIONS, RANKS, Printer, expression_text
from irdsl.syntax import tree

from .blocks import allocate
from .buffers import declaration, variables_in
from .expressions import is_constant
from .state import State, TirStyle
from .statements import emit_body


@FUNCTIONS.register(PrimFunc)
def _function(p: Printer, function: PrimFunc, name: str) -> tree.Stmt:
    return print_prim_func(p, function, name, lambda: _parameters(p, function.params))


def print_prim_func(
    p: Printer,
    function: PrimFunc,
    name: str,
    signature: Callable[[], list[tree.Parameter]],
    after_attributes: Callable[[], None] = lambda: None,
) -> tree.Stmt:
    options = {"private": True} if "global_symbol" not in function.attrs else {}
    options |= {option: True for option, key in OPTION_ATTRS.items() if function.attrs.get(key)}
    implied = [key for key in OPTION_ATTRS.values() if function.attrs.get(key) is True]
    if function.attrs.get("global_symbol") == name and not p.style[TirStyle].explicit_symbols:
        implied.append("global_symbol")
    with p.function():
        p.state[State].has_layouts = "s_tir" not in options
        p.open()
        parameters = signature()
        returns = None if is_void_type(function.ret_type) else p.expr(function.ret_type)
        if attrs := function.attrs.without(*implied):
            p.emit(tree.ExprStmt(p.call("T.func_attr", attrs)))
        after_attributes()
        root = _implicit_root(function.body) if "s_tir" in options else None
        if root:
            p.emit(tree.Comment(f'# with {p.paths["T.sblock"].id}("root"):'))
            allocate(p, root)
        emit_body(p, root.body if root else function.body)
        body = p.close()
    if p.style[TirStyle].only_s_tir:
        options = {} if p.style[TirStyle].explicit_symbols else Attrs(options).without("s_tir")
    decorator = p.call("T.prim_func", **options) if options else p.paths["T.prim_func"]
    return tree.FunctionDef([decorator], tree.Name(name), [], parameters, returns, body)


def _parameters(p: Printer, params: tuple[Variable, ...]) -> list[tree.Parameter]:
    """A symbolic int64 is a TypeVar. Any other is quoted where it first stands."""
    buffers = [param for param in params if isinstance(param, Buffer)]
    parts = [part for b in buffers for part in (*b.shape, *b.ty.strides, b.ty.elem_offset)]
    given = set(params)
    symbols = {
        var: None for var in variables_in(*parts) if var.dtype == "int64" and var not in given
    }
    if p.style[TirStyle].declared_symbols:
        symbols = {}
    p.type_variables |= dict.fromkeys(sorted(p.define(var).id for var in symbols))
    names = {param: p.define(param) for param in params if not isinstance(param, Buffer)}
    introduced: set[Variable] = set()

    def dim(value: PrimExpr) -> tree.Expr:
        if type(value) is IntImm:
            return p.expr(value)
        inside, doc = variables_in(value), p.expr(value)
        quoted = any(v is not value if v in symbols else v not in introduced for v in inside)
        introduced.update(inside)
        return tree.Constant(expression_text(doc)) if quoted else doc

    parameters = []
    for param in params:
        if isinstance(param, Buffer):
            name = p.define(param, "buffer")
            args, options = declaration(p, param, name, dim=dim)
            annotation: tree.Expr = p.call("T.Buffer", *args, **options)
        else:
            name, annotation = names[param], p.expr(param.ty)
            introduced.add(param)
        parameters.append(tree.Parameter(name.id, annotation, None))
    return parameters


def _implicit_root(body: Stmt) -> SBlock | None:
    """The root block, if the reader would add just such a one."""
    if not isinstance(body, SBlockRealize) or body.iter_values:
        return None
    root = body.block
    parts = (root.annotations, root.match_buffers, root.reads, root.writes, root.init)
    if any(parts) or not is_constant(body.predicate, 1, "bool"):
        return None
    if isinstance(root.body, SBlockRealize):
        return root if root.alloc_buffers or root.body.iter_values else None
    return root if root.alloc_buffers or _has_block(root.body) else None


def _has_block(body: Stmt) -> bool:
    inside = walk(body, prune=lambda it: not isinstance(it, Stmt))
    return any(isinstance(it, SBlockRealize) for it in inside)


RANKS.add({PrimFunc: 1})
