"""Operators that users declare, each by the function that is its type rule."""

from __future__ import annotations

from collections.abc import Callable
from types import NoneType, UnionType
from typing import TypeVar, Union, get_args, get_origin, get_type_hints

from irdsl.ir.attrs import describe, freeze
from irdsl.ir.display import show
from irdsl.ir.expr import Expr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import TupleType, Type

from . import parameters as kinds
from .meaning import CallInfo, Meaning, OperandError, np
from .operator import Operator, Rule
from .shapes import number
from .table import OPERATORS, built_in
from .values import as_value

R = TypeVar("R", bound=Rule)

_OPERANDS: dict[object, kinds.Parameter] = {TensorType: kinds.TENSOR, Expr: kinds.VALUE}
_ANY_TYPE = kinds.Parameter("operand", as_value, lambda value: value.ty)
_ATTRIBUTES: dict[object, kinds.Parameter] = {
    int: kinds.INT,
    float: kinds.FLOAT,
    bool: kinds.BOOL,
    str: kinds.TEXT,
    tuple[int, ...]: kinds.INTS,
}


class _Declared(Operator):
    """A user's operator. Unlike a built-in one, it may be declared again."""


def operator(name: str, *, pure: bool = True, meaning: Meaning | None = None) -> Callable[[R], R]:
    """Declare `R.name`. The decorated function gives the type of a call, or raises ValueError.

    Its positional parameters are the operands. Each gets the operand's type, which is checked if
    the annotation is TensorType, or the operand itself if the annotation is Expr. Its keyword-only
    parameters are the attributes. An annotation of int, float, bool, str or tuple[int, ...] checks
    and normalises one. The first line of its docstring describes the operator in an editor.

    With a `meaning`, `irdsl.run` can run the operator. It has the parameters of the rule, gets
    NumPy arrays for tensors, and returns the result or raises ValueError.
    """
    if not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"an operator has a name like 'acme.mish', not {name!r}")
    if not isinstance(built_in(name), _Declared | NoneType):
        raise ValueError(f"R.{name} is an operator of TVM; choose another name")

    def declare(rule: R) -> R:
        parameters = _parameters(rule)
        if meaning and "call" in parameters:
            raise TypeError("an operator that has a meaning cannot have the parameter 'call'")
        summary = (rule.__doc__ or "").strip().partition("\n")[0]
        made = _Declared(name, summary, _guarded(rule), meaning and _checked(meaning), pure=pure)
        made.parameters = parameters  # not as keywords, since one may have the name of an option
        OPERATORS[name] = made
        return rule

    return declare


def _parameters(rule: Rule) -> dict[str, kinds.Parameter]:
    from inspect import signature

    hints, found = get_type_hints(rule), {}
    for name, parameter in signature(rule).parameters.items():
        hint, optional = _without_none(hints.get(name))
        if parameter.kind is parameter.KEYWORD_ONLY and name != "ty_args":
            kind = _ATTRIBUTES.get(hint) or kinds.attribute(freeze)
            kind = kinds.optional(kind.convert) if optional else kind
        elif parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
            kind = _OPERANDS.get(hint, _ANY_TYPE)
        else:
            raise TypeError(f"a type rule cannot have the parameter {parameter}")
        found[name] = kind if parameter.default is parameter.empty else kind(parameter.default)
    return found


def _without_none(hint: object) -> tuple[object, bool]:
    options = get_args(hint) if get_origin(hint) in (UnionType, Union) else ()
    if len(options) == 2 and NoneType in options:
        return options[options[0] is NoneType], True
    return hint, False


def _guarded(rule: Rule) -> Rule:
    def apply(*operands: object, **attrs: object) -> Type:
        try:
            ty: object = rule(*operands, **attrs)
        except ValueError as error:
            raise IRError(str(error)) from None
        if not isinstance(ty, Type):
            raise IRError(f"its type rule returned {describe(ty)}, not a type")
        return ty

    return apply


def _checked(meaning: Meaning) -> Meaning:
    def compute(*operands: object, call: CallInfo, **attrs: object) -> object:
        try:
            result = meaning(*operands, **attrs)
        except ValueError as error:
            raise OperandError(str(error), "bad-operand") from error
        if not _has_type(result, call.ty):
            raise TypeError(f"its meaning does not give the {show(call.ty)} that its rule promises")
        return result

    return compute


def _has_type(value: object, ty: Type) -> bool:
    if isinstance(ty, TupleType):
        fields = value if isinstance(value, tuple | list) else ()
        return len(fields) == len(ty.fields) and all(map(_has_type, fields, ty.fields))
    if not isinstance(ty, TensorType):
        return True
    shape = np.asarray(value).shape
    return value is not None and (ty.dims is None or tuple(map(number, ty.dims)) == shape)
