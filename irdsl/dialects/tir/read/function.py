"""`@T.prim_func`: the signature, the attributes and the root block. Also `@T.macro`."""

from __future__ import annotations

from irdsl.dialects import TIR
from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import Call
from irdsl.dialects.tir.nodes.stmt import (
    OPTION_ATTRS,
    PrimFunc,
    SBlockRealize,
    Stmt,
    signature_type,
)
from irdsl.ir.attrs import Attrs
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Op, Var, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.traverse import rewrite
from irdsl.ir.types import VOID, Type
from irdsl.reader.context import Reader, Signature
from irdsl.reader.evaluate import closure, evaluate, guarded
from irdsl.reader.functions import Decorator, FunctionScope, add_attrs
from irdsl.reader.library import as_type
from irdsl.reader.macros import Closure
from irdsl.reader.scope import BROKEN
from irdsl.reader.statements import attempt, run
from irdsl.syntax import tree
from irdsl.syntax.walk import walk

from .blocks import TRUE, build_block
from .builder import Builder, builder_of
from .statements import STATEMENTS


def read_signature(
    reader: Reader, part: tree.FunctionDef, options: dict[str, object], frame: Builder | None = None
) -> Signature:
    builder = frame or Builder(STATEMENTS, bool(options["s_tir"]))
    scope = FunctionScope(reader, part, builder)
    with scope.entered():
        builder.header = part
        for parameter in part.parameters:
            _read_parameter(reader, builder, parameter)
        result = VOID if part.returns is None else _annotation(reader, part.returns)
        builder.header = None
    builder.symbols = {name: value for name, value in scope.names.items() if isinstance(value, Var)}

    def define() -> PrimFunc:
        with scope.entered():
            body = _with_root(reader, builder, builder.body(reader, part.body))
        params = tuple(builder.matched.get(param, param) for param in builder.params)
        attrs = guarded(reader, part.name, _attrs, builder, part.name.id, options)
        if builder.matched and _uses_handles(builder, part):
            body = _without_handles(builder, body)
        handles = [param.name for param in builder.params] if builder.matched else []
        return PrimFunc(params, body, result, attrs, tuple(handles))

    return Signature(lambda: signature_type(builder.params, result), result, define)


def _annotation(reader: Reader, part: tree.Expr) -> Type:
    ty: Type = guarded(reader, part, as_type, evaluate(reader, part))
    return ty


def _read_parameter(reader: Reader, builder: Builder, part: tree.Parameter) -> None:
    if part.annotation is None or not part.name.isidentifier():
        raise reader.error(part, "a parameter needs a name and a type, such as `n: T.int32`")
    value = attempt(reader, part.annotation)
    if value is BROKEN:
        return reader.scope.define(part.name, BROKEN)
    if isinstance(value, Buffer):
        buffer = Buffer("", value.ty) if value.name else value
        builder.visible.add(buffer)
        param: Variable = buffer
    else:
        param = Var("", guarded(reader, part.annotation, as_type, value))
        earlier = reader.scope.values.get(part.name)
        if part.name in reader.scope.levels[-1] and getattr(earlier, "dtype", "") == param.dtype:
            param = earlier if isinstance(earlier, Var) else param
    builder.params.append(param)
    reader.define(part.name, param, part)


def _with_root(reader: Reader, builder: Builder, body: Stmt) -> Stmt:
    """Blocks live inside one root block, whose own regions are never inferred."""
    is_root = isinstance(body, SBlockRealize) and not body.block.iter_vars
    if not builder.s_tir or not (builder.root.allocated or (builder.has_blocks and not is_root)):
        return builder.as_root.get(body, body)
    return SBlockRealize(
        (), TRUE, build_block(builder.root, "root", body, body.span), span=body.span
    )


def _uses_handles(builder: Builder, part: tree.FunctionDef) -> bool:
    """Whether a matched handle may be named anywhere but in its own `T.match_buffer`."""
    handles = {handle.name for handle in builder.matched}
    names = (p for statement in part.body for p in walk(statement) if type(p) is tree.Name)
    return sum(name.id in handles for name in names) != len(handles)


def _without_handles(builder: Builder, body: Stmt) -> Stmt:
    """A matched handle is gone from the parameters, so its uses take the buffer's pointer."""

    def replace(node: Node) -> Node | None:
        if not isinstance(node, Var) or node not in builder.matched:
            return None
        data, ty = builder.matched[node].data, node.ty
        return data if structural_equal(ty, data.ty) else Call(ty, Op("tirx.reinterpret"), (data,))

    return rewrite(body, replace)


def _attrs(builder: Builder, name: str, options: dict[str, object]) -> Attrs:
    if options["private"] and "global_symbol" in builder.attrs:
        raise IRError("a private function cannot have a global_symbol")
    implied = {key: True for option, key in OPTION_ATTRS.items() if options[option]}
    return Attrs(({} if options["private"] else {"global_symbol": name}) | implied | builder.attrs)


@TIR.contextual("func_attr")
def _func_attr(reader: Reader, attrs: dict[str, object]) -> None:
    add_attrs(builder_of(reader).attrs, attrs)


def _read_macro(reader: Reader, part: tree.FunctionDef, options: dict[str, object]) -> Closure:

    def expand(reader: Reader) -> None:
        builder_of(reader)
        run(reader, part.body)

    return closure(reader, part, expand, bool(options.get("hygienic", True)))


TIR.define(
    {
        "prim_func": Decorator(
            read_signature, private=False, check_well_formed=True, s_tir=False, persistent=False
        ),
        "macro": Decorator(_read_macro, hygienic=True),
        "inline": Decorator(_read_macro),
    }
)
