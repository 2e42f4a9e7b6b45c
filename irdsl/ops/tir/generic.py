"""Calls of operators that no row describes, such as those of TVM's forks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from irdsl.ir.attrs import Attrs, freeze
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, Op, PrimExpr, StringImm, literal
from irdsl.ir.node import Node
from irdsl.ir.prim import Call, Verbatim
from irdsl.ir.types import Type, prim_type

from .intrinsic import Arguments, as_type, is_type


def generic_call(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
    """A call of an unknown `T.name`, which keeps all its arguments.

    Its type is the first dtype among them, or else a guess from its operands.
    """
    values = [_held(value) for value in args]
    attrs = Attrs({key: freeze(_held(value)) for key, value in kwargs.items()})
    named = [it for it in (attrs.get("dtype"), *values) if is_type(it)]
    operands = tuple([_operand(value) for value in values])
    ty = as_type(named[0]) if named else _guessed_type(operands)
    return Call(ty, Op(f"tirx.{name}"), operands, attrs)


def generic_arguments(call: Call) -> Arguments:
    args = [it.value if isinstance(it, Verbatim) else _text(it) for it in call.args]
    return [_listed(it) for it in args], {key: _listed(it) for key, it in call.attrs.items()}


def _held(value: Any) -> Any:
    """A dtype's constructor is kept as its name."""
    if isinstance(value, list | tuple):
        return [_held(item) for item in value]
    return value if isinstance(value, Node) else getattr(value, "dtype", value)


def _operand(value: Any) -> Expr:
    if isinstance(value, Expr):
        return value
    return literal(value) if isinstance(value, int | float | str) else Verbatim(value)


def _guessed_type(args: Sequence[Expr]) -> Type:
    """That of the first float, as with most functions, or else of the first number."""
    dtypes = [it.dtype for it in args if isinstance(it, PrimExpr)]
    floats = [it for it in dtypes if data_type(it).is_float]
    return prim_type([*floats, *(it for it in dtypes if data_type(it).is_integer), "int32"][0])


def _text(value: Expr) -> object:
    return value.value if isinstance(value, StringImm) else value


def _listed(value: object) -> object:
    return [_listed(item) for item in value] if isinstance(value, tuple) else value
