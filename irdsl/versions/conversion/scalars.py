"""Scalars in Relax. Up to 0.25 they were wrapped, and a variable was no symbol of a shape."""

from __future__ import annotations

from collections import Counter

from irdsl.dialects.relax.nodes import (
    Binding,
    Call,
    Function,
    If,
    MatchCast,
    PrimValueType,
    SeqExpr,
    Var,
    VarBinding,
)
from irdsl.ir.expr import Expr, PrimExpr, StringImm, Tuple, Variable
from irdsl.ir.expr import Var as ScalarVar
from irdsl.ir.node import Node, node
from irdsl.ir.traverse import bottom_up, children, rewrite, walk
from irdsl.ir.types import Type, prim_type
from irdsl.versions import Version
from irdsl.versions.overlay import refusal

# The fields that hold operands.
OPERANDS: dict[type, str] = {Call: "args", Tuple: "fields", SeqExpr: "body", If: "cond"}


@node("legacy.PrimValue")
class PrimValue(Expr):
    """`R.prim_value(value)`."""

    value: PrimExpr
    ty: Type


def with_wrapped_scalars(version: Version, function: Function) -> Function:
    """A bound scalar becomes a Relax variable. Where it is also a symbol, its type defines that."""
    parts = list(bottom_up(function))
    if not any(map(_has_scalar, parts)):
        return function
    replacements = _replacements(version, function, parts)

    def operand(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(operand, value))
        if not (isinstance(value, PrimExpr) and _is_scalar(value)):
            return value
        return replacements.get(value) or PrimValue(value, value.ty)

    def wrapped(part: Node) -> Node | None:
        if not _has_scalar(part):
            return None
        fields = {name: operand(getattr(part, name)) for name in _places(part)}
        match part, fields:
            case VarBinding(), {"value": PrimValue() as value, "var": Variable(ty=ty)}:
                fields["value"] = value.replace(ty=ty)
        return part.replace(**fields)

    return rewrite(function, wrapped)


def unwrapped(operand: Expr) -> Expr:
    if isinstance(operand, Tuple):
        return Tuple(tuple(map(unwrapped, operand.fields)))
    return operand.value if isinstance(operand, PrimValue) else operand


def _is_scalar(value: object) -> bool:
    return isinstance(value, PrimExpr) and not isinstance(value, StringImm)


def _places(part: Node) -> tuple[str, ...]:
    if isinstance(part, Binding | Function):
        return ("params",) if isinstance(part, Function) else ("var", "value")
    return (OPERANDS[type(part)],) if type(part) in OPERANDS else ()


def _operands(part: Node) -> list[Node]:
    held = (getattr(part, name) for name in _places(part))
    return [it for one in held for it in (one if type(one) is tuple else (one,))]


def _has_scalar(part: Node) -> bool:
    return any(map(_is_scalar, _operands(part)))


def _replacements(version: Version, function: Function, parts: list[Node]) -> dict[Node, Variable]:
    """A variable's type names its value only where no other type has to follow suit."""
    symbols = {it for part in parts for it in _symbols(part)}
    uses = Counter(it for part in parts if not isinstance(part, Call) for it in _operands(part))
    uses[function.body.body] -= isinstance(function.ret_ty, PrimValueType)
    found: dict[Node, Variable] = {}
    for part in parts:
        for param in part.params if isinstance(part, Function) else ():
            if isinstance(param, ScalarVar) and param in symbols:
                found[param] = Var(f"{param.name}_value", PrimValueType(param.dtype, param))
            elif isinstance(param, ScalarVar):
                found[param] = Var(param.name, param.ty)
        if isinstance(part, Binding) and isinstance(var := part.var, ScalarVar):
            if var in symbols:
                raise refusal(version, f"the computed scalar '{var.name}' as a symbol", part.span)
            value, ty = part.value, var.ty
            named = isinstance(part, VarBinding) and uses[var] == 1 and value not in found
            if named and isinstance(value, PrimExpr) and value.dtype == var.dtype:
                ty = PrimValueType(var.dtype, value)
            found[var] = Var(var.name, ty)
    return found


def _symbols(part: Node) -> list[Node]:
    """The variables in a dimension or in arithmetic, as opposed to whole operands."""
    if isinstance(part, Variable | Binding | Function) or type(part) in OPERANDS:
        return []
    return [child for child in children(part) if isinstance(child, ScalarVar)]


def with_plain_scalars(version: Version, function: Function) -> Function:
    """A parameter of type `R.Prim(value=n)` becomes `n` itself. Other such types lose the value."""
    if not any(isinstance(part, PrimValueType) for part in bottom_up(function)):
        return function
    symbols: dict[Node, Node] = {}
    for part in bottom_up(function):
        for param in part.params if isinstance(part, Function) else ():
            if isinstance(ty := param.ty, PrimValueType):
                if not isinstance(ty.value, Variable) or ty.value in symbols.values():
                    raise refusal(version, "a parameter of a given value", param.span)
                symbols[param] = ty.value
            elif any(isinstance(inner, PrimValueType) for inner in walk(ty)):
                raise refusal(version, "R.Prim(value=...) inside a parameter's type", param.span)
        if isinstance(part, MatchCast) and any(type(it) is PrimValueType for it in walk(part.ty)):
            raise refusal(version, "R.match_cast to R.Prim(value=...)", part.span)
    return rewrite(rewrite(function, symbols.get), _without_value)


def _without_value(part: Node) -> Node | None:
    return prim_type(part.dtype) if isinstance(part, PrimValueType) else None
