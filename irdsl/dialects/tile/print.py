"""The tile dialect: scope ids and primitives."""

from __future__ import annotations

from irdsl.dialects.tir.nodes.buffer import BufferRegion
from irdsl.dialects.tir.print.ranges import as_slice
from irdsl.dialects.tir.print.statements import as_node
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import IntImm, PrimExpr
from irdsl.printer import EXPRESSIONS, STATEMENTS, Printer, by_fields, one_or_tuple
from irdsl.syntax import tree

from .nodes import LambdaExpr, ScopeIdDef, TilePrimitiveCall


@STATEMENTS.register(ScopeIdDef)
def _scope_ids(p: Printer, stmt: ScopeIdDef) -> None:
    if not all(p.can_define(var) for var in stmt.ids):
        return p.emit(tree.ExprStmt(by_fields(p, stmt)))
    options: dict[str, object] = {}
    if stmt.preferred_extents is not None:
        options["preferred"] = stmt.preferred_extents
    if stmt.ids[0].dtype != "int32":
        options["dtype"] = stmt.ids[0].dtype
    value = p.call(f"T.{stmt.kind}", *[stmt.extents] if stmt.extents else [], **options)
    p.emit(tree.Assign([one_or_tuple([p.define(var) for var in stmt.ids])], value))


@STATEMENTS.register(TilePrimitiveCall)
def _primitive(p: Printer, call: TilePrimitiveCall) -> None:
    from .primitives import spell

    if not (spelling := spell(call)):
        return p.emit(tree.ExprStmt(by_fields(p, call)))
    name, args, options = spelling
    values = [_exactly(p, value) for value in args]
    keywords = {key: _exactly(p, value) for key, value in options.items()}
    p.emit(tree.ExprStmt(p.call(f"T.{name}", *values, **keywords)))


def _exactly(p: Printer, value: object) -> tree.Expr:
    """A primitive tells a node from Python's own number or string, and a region from a load."""
    if isinstance(value, tuple | list):
        return tree.List([_exactly(p, item) for item in value])
    if isinstance(value, Attrs):
        return tree.Dict([(_exactly(p, k), _exactly(p, item)) for k, item in value.ordered()])
    if isinstance(value, BufferRegion) and all(_is_one(part.extent) for part in value.region):
        return _single(p, value)
    return p.value(as_node(p, value))


def _is_one(value: PrimExpr) -> bool:
    return isinstance(value, IntImm) and value.value == 1


def _single(p: Printer, region: BufferRegion) -> tree.Expr:
    """A region of one element, written with slices."""
    indices = [as_slice(p, part) for part in region.region]
    buffer = p.expr(region.buffer)
    return tree.Subscript(buffer, one_or_tuple(indices)) if indices else buffer


EXPRESSIONS.add({LambdaExpr: lambda p, it: p.function_of(it.vars, lambda: p.expr(it.pred))})
