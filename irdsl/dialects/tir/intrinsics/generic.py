"""Calls of operators that no row describes, such as those of TVM's forks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from irdsl.dialects.tir.nodes.prim import Call, Verbatim
from irdsl.ir.attrs import Attrs
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, Op, PrimExpr, literal
from irdsl.ir.types import Type, prim_type

from .intrinsic import Arguments, is_type, python_value, to_type


def generic_call(name: str, args: Sequence[object], kwargs: Mapping[str, object]) -> Call:
    """A call of an unknown `T.name`, which keeps all its arguments.

    Its type is the first dtype among them, or else a guess from its operands.
    """
    values = [python_value(value) for value in args]
    attrs = Attrs.convert(python_value(dict(kwargs)))
    named = [it for it in (attrs.get("dtype"), *values) if is_type(it)]
    operands = tuple([_operand(value) for value in values])
    ty = to_type(named[0]) if named else _guessed_type(operands)
    return Call(ty, Op(f"tirx.{name}"), operands, attrs)


def generic_arguments(call: Call) -> Arguments:
    args = [python_value(it.value if isinstance(it, Verbatim) else it) for it in call.args]
    return args, {key: python_value(it) for key, it in call.attrs.items()}


def _operand(value: object) -> Expr:
    if isinstance(value, Expr):
        return value
    return literal(value) if isinstance(value, int | float | str) else Verbatim(value)


def _guessed_type(args: Sequence[Expr]) -> Type:
    """That of the first float, as with most functions, or else of the first number."""
    dtypes = [it.dtype for it in args if isinstance(it, PrimExpr)]
    floats = [it for it in dtypes if data_type(it).is_float]
    return prim_type([*floats, *(it for it in dtypes if data_type(it).is_integer), "int32"][0])
