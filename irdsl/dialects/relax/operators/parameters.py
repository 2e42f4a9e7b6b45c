"""The kinds of parameter that an operator's row can name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from irdsl.ir.display import show
from irdsl.ir.expr import Expr, PrimExpr, as_prim
from irdsl.ir.fields import REQUIRED, IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import PrimType, TupleType

from . import values
from .shapes import shape_type, tensor

# The limit keeps `ndim=10**9` from costing memory.
MAX_RANK = 4096

Convert = Callable[[object], object]
Role = Literal["operand", "operands", "attribute", "option", "types"]


class Parameter:
    """A kind of parameter. Calling it gives it a default: `axis=INT(-1)`.

    `convert` turns a script's argument into what the call holds. `view` turns an operand into
    what the type rule is given.
    A default of None makes it optional: an operand is then left out, and an attribute is None,
    or has the value of the parameter that it is `like`. If it is `traced`, the rule sees the value
    that a variable was bound to. An "option" is an attribute that `finish` takes away again.
    """

    __slots__ = ("role", "convert", "view", "default", "like", "traced")

    def __init__(
        self,
        role: Role,
        convert: Convert,
        view: Callable[[Expr], object] = lambda operand: operand,
        default: object = REQUIRED,
        like: str | None = None,
        traced: bool = False,
    ) -> None:
        self.role = role
        self.convert = convert
        self.view = view
        self.default = default
        self.like = like
        self.traced = traced

    def __call__(self, default: object = None, like: str | None = None) -> Parameter:
        return Parameter(self.role, self.convert, self.view, default, like, self.traced)


def attribute(convert: Convert) -> Parameter:
    return Parameter("attribute", convert)


def operand(convert: Convert) -> Parameter:
    return Parameter("operand", convert)


def one_of(wanted: str, *classes: type) -> Parameter:
    """An attribute that `finish` converts, since that takes more than its value."""

    def check(value: object) -> object:
        if not isinstance(value, classes):
            raise values.refuse(wanted, value)
        return value

    return attribute(check)


def optional(convert: Convert) -> Parameter:
    """An attribute that may be None although its default is not."""
    return attribute(lambda value: None if value is None else convert(value))


def ints(*counts: int) -> Parameter:
    """As many integers as the last of `counts`. One, or any other of `counts`, is repeated."""

    def convert(value: object) -> tuple[int, ...]:
        found = values.as_ints(value)
        if len(found) not in (1, *counts):
            raise IRError(f"expected {' or '.join(map(str, counts))} integers, got {len(found)}")
        return found * (counts[-1] // len(found))

    return attribute(convert)


def choice(*options: str) -> Parameter:
    """One of some strings, by default the first."""

    def convert(value: object) -> str:
        text = values.as_text(value)
        if text not in options:
            raise IRError(f"expected one of {', '.join(map(repr, options))}, got {text!r}")
        return text

    return attribute(convert)(options[0])


def tensor_type(value: Expr) -> TensorType:
    ty = value.ty
    if not isinstance(ty, TensorType):
        raise IRError(f"expected a tensor, got {show(ty)}")
    if ty.ndim > MAX_RANK:
        raise IRError(f"a tensor has at most {MAX_RANK} axes")
    return ty


def _tensor_or_scalar(value: Expr) -> TensorType:
    ty = value.ty
    return tensor((), ty.dtype) if isinstance(ty, PrimType) else tensor_type(value)


def _scalar(value: Expr) -> PrimExpr:
    if not isinstance(value.ty, PrimType):
        raise IRError(f"expected a scalar, got {show(value.ty)}")
    return as_prim(value)


def _shape(value: Expr) -> Expr:
    shape_type(value)
    return value


def tensor_types(value: Expr) -> list[TensorType]:
    ty = value.ty
    fields = ty.fields if isinstance(ty, TupleType) else ()
    tensors = [field for field in fields if isinstance(field, TensorType)]
    if not isinstance(ty, TupleType) or len(tensors) < len(fields):
        raise IRError(f"expected a tuple of tensors, got {show(ty)}")
    if not tensors:
        raise IRError("expected at least one tensor")
    return tensors


# A type rule sees the type of these three, and the expression of any other operand.
TENSOR = Parameter("operand", values.as_tensor, tensor_type)
TENSORS = Parameter("operand", values.as_tuple, tensor_types)
TENSOR_OR_SCALAR = Parameter("operand", values.as_tensor, _tensor_or_scalar)

VALUE = operand(values.as_value)
VALUES = Parameter("operands", values.as_value)
SCALAR = Parameter("operand", values.as_scalar, _scalar)
SHAPE = Parameter("operand", values.as_shape, _shape)
FUNCTION = operand(values.as_function)
TYPES = Parameter("types", values.as_types)

INT = attribute(values.as_int)
COUNT = attribute(values.as_count)
INTS = attribute(values.as_ints)
FLOAT = attribute(values.as_float)
BOOL = attribute(values.as_bool)
TEXT = attribute(values.as_text)
DTYPE = attribute(values.as_element)
