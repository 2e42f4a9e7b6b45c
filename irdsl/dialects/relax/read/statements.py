"""Bindings, declarations and `return`."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.relax.operators.values import as_value
from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes import prim
from irdsl.ir.attrs import describe
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import Expr, MetadataRef, Op, Variable
from irdsl.ir.expr import Var as ScalarVar
from irdsl.ir.fields import IRError
from irdsl.ir.span import Span
from irdsl.ir.types import VOID, PrimType, Type, scalar_dtype
from irdsl.reader.context import Handler, Reader
from irdsl.reader.evaluate import evaluate, guarded, name_value, unpack
from irdsl.reader.library import as_type
from irdsl.reader.statements import read_augmented
from irdsl.reader.values import MetaVar
from irdsl.syntax import tree

from .builder import variable
from .frame import Body, body_of
from .values import Cast


def annotation(reader: Reader, part: tree.Expr) -> Type:
    value = evaluate(reader, part)
    ty: Type = value if isinstance(value, Type) else guarded(reader, part, as_type, value)
    return ty


def _value(reader: Reader, body: Body, part: tree.Expr, ty: Type | None) -> object:
    body.value, body.annotation = part, ty
    return evaluate(reader, part)


def _assign(reader: Reader, part: tree.Assign) -> None:
    value = _value(reader, body_of(reader), part.value, None)
    if len(part.targets) > 1:
        raise reader.error(part.targets[1], "a Relax binding has one name")
    unpack(reader, part.targets[0], value, lambda r, name, item: bind(r, name, item, None, part))


def _annotated(reader: Reader, part: tree.AnnAssign) -> None:
    name, ty = part.target, annotation(reader, part.annotation)
    if not isinstance(name, tree.Name) or "." in name.id:
        raise reader.error(name, "only a name can have an annotation")
    if part.value is None:
        return _declare(reader, name, variable("", ty))
    bind(reader, name, _value(reader, body_of(reader), part.value, ty), ty, part)


def _expression(reader: Reader, part: tree.ExprStmt) -> None:
    """A call that stands alone gives nothing. If its operator says otherwise, `check` tells."""
    value = _value(reader, body_of(reader), part.value, VOID)
    if isinstance(value, (Expr, Cast)):
        ty = VOID if isinstance(value, Expr) else None
        _emit(reader, "_", value, ty, reader.span(part), reader.span(part))
    elif value is not None and not isinstance(value, str):
        raise reader.error(part, f"{describe(value)} has no effect here")


def bind(reader: Reader, name: tree.Name, value: object, ty: Type | None, whole: tree.Stmt) -> None:
    if type(value) is not Call:
        if isinstance(value, Variable) and _is_declaration(name, value, whole):
            return _declare(reader, name, value)
        value = _as_bound(value, ty)
        if not isinstance(value, (Expr, Cast)) or body_of(reader).is_alias(value):
            return name_value(reader, name, value.value if isinstance(value, MetaVar) else value)
    var = _emit(reader, name.id, value, ty, reader.span(name), reader.span(whole))
    reader.define(name.id, var, name)


def _is_declaration(name: tree.Name, value: Variable, whole: tree.Stmt) -> bool:
    """`n = T.int64()`, or `n = T.Var("n", "int64")`."""
    is_new = value.span is not None and whole.start <= value.span.start < whole.end
    return not value.name or (isinstance(value, ScalarVar) and value.name == name.id and is_new)


def _as_bound(value: object, ty: Type | None) -> object:
    """The expression that a value is in a binding. A list, a string or a type stays as it is."""
    if type(value) is tuple:
        return as_value(value)
    if isinstance(value, (int, float)):
        from irdsl.dialects.relax.constants import const

        return fold.const(value, ty.dtype) if isinstance(ty, PrimType) else const(value)
    if ty and isinstance(value, MetadataRef):
        return value.replace(ty=ty)
    if ty and isinstance(value, prim.Call) and isinstance(value.op, Op) and not scalar_dtype(ty):
        # TVM prints any operator outside `relax.` with a `T.`, even one on tensors.
        return Call(value.op, value.args, value.attrs, ty=ty, span=value.span)
    return value


def _emit(
    reader: Reader, name: str, value: Expr | Cast, ty: Type | None, name_span: Span, span: Span
) -> Variable:
    body = body_of(reader)
    if body.outputs is not None:
        raise IRError("a binding cannot follow R.output in its block")
    if isinstance(value, Cast):
        return body.builder.match_cast(value.value, value.ty, ty or value.ty, name, name_span, span)
    return body.builder.assign(value, name, ty, name_span, span)


def _declare(reader: Reader, name: tree.Name, new: Variable) -> None:
    """`n = T.int64()`, or a free variable's `x: R.Tensor`. The signature may have made it."""
    old = reader.scope.values.get(name.id)
    if isinstance(old, ScalarVar) and isinstance(new, ScalarVar):
        if old.dtype != new.dtype:
            note = (("it is defined here", old.span),) if old.span else ()
            message = f"'{name.id}' is already a variable of dtype {old.dtype}"
            raise ParseError(message, reader.span(name), note)
        evaluate(reader, name)  # an editor counts it as a use
    elif not (isinstance(old, Variable) and old.span and old.span.start == name.start):
        reader.define(name.id, new, name)


def _return(reader: Reader, part: tree.Return) -> None:
    body = body_of(reader)
    if body.branch_depth:
        raise reader.error(part, "a branch cannot return; bind one name in both, and return that")
    if body.result is not None:
        raise reader.error(part, "a Relax function returns once, at its end")
    value = () if part.value is None else _value(reader, body, part.value, None)
    if isinstance(value, Cast):
        raise reader.error(part, "bind the result of R.match_cast to a name, and return that")
    body.result = body.builder.normal(as_value(value))


BINDINGS: dict[type, Handler] = {
    tree.Assign: _assign,
    tree.AnnAssign: _annotated,
    tree.AugAssign: read_augmented,
    tree.ExprStmt: _expression,
    tree.Return: _return,
}
