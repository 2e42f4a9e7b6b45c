"""Python values as the operands and attributes of Relax calls."""

from __future__ import annotations

from collections.abc import Sequence

from irdsl.dialects.relax.nodes import Constant, DataTypeImm, ExternFunc
from irdsl.ir.attrs import describe
from irdsl.ir.dtype import as_dtype, data_type
from irdsl.ir.expr import Expr, FloatImm, IntImm, PrimExpr, StringImm, Tuple
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import ShapeExpr, as_dims
from irdsl.ir.types import Type
from irdsl.reader.values import Value

INT64 = range(-(2**63), 2**63)


def refuse(wanted: str, value: object) -> IRError:
    return IRError(f"expected {wanted}, got {describe(value)}")


def as_value(value: object) -> Expr:
    """Numbers are 64 bits wide here, and a list or a tuple is a Tuple.

    A boolean stays one: TVM prints it as `True`, which must read back.
    """
    if isinstance(value, Expr):
        return value
    if isinstance(value, int):
        return IntImm("bool" if isinstance(value, bool) else "int64", value)
    if isinstance(value, float):
        return FloatImm("float64", value)
    if isinstance(value, str):
        return StringImm(value)
    if isinstance(value, (tuple, list)):
        return Tuple(tuple([as_value(item) for item in value]))
    raise refuse("a Relax expression", value)


def as_scalar(value: object) -> Expr:
    """What `R.prim_value` makes."""
    if isinstance(value, (Expr, int, float)):
        return as_value(value)
    raise refuse("a number", value)


def as_tensor(value: object) -> Expr:
    """A bare number passes, since that is how TVM prints a scalar operand."""
    if isinstance(value, Expr):
        return value
    if isinstance(value, (int, float)):
        return FloatImm("float32", value) if isinstance(value, float) else as_value(value)
    raise refuse("a tensor", value)


def as_tuple(value: object) -> Expr:
    if isinstance(value, (Expr, tuple, list)):
        return as_value(value)
    raise refuse("a tuple", value)


def as_shape(value: object) -> Expr:
    if isinstance(value, (tuple, list)):
        return ShapeExpr(as_dims(value))
    if isinstance(value, Expr) and not isinstance(value, PrimExpr):
        return value
    raise refuse("a shape", value)


def as_function(value: object) -> Expr:
    """A string names a packed function."""
    if isinstance(value, (str, Expr)):
        return ExternFunc(value) if isinstance(value, str) else value
    raise refuse("a function or its name", value)


def as_dtype_value(value: object) -> Expr:
    return value if isinstance(value, Expr) else DataTypeImm(as_dtype(value))


def as_type(value: object) -> Type:
    """A type, or a name that stands for one, such as a bare `R.Tensor`."""
    if isinstance(value, Type):
        return value
    if isinstance(value, Value) and (ty := value.as_type()):
        return ty
    raise refuse("a type", value)


def as_types(value: object) -> tuple[Type, ...]:
    return () if value is None else tuple([as_type(item) for item in as_list(value)])


def as_list(value: object) -> Sequence[object]:
    """One value stands for a list of one."""
    return value if isinstance(value, (tuple, list, range)) else (value,)


def as_int(value: object) -> int:
    if isinstance(value, int):
        if value not in INT64:
            raise IRError("the number does not fit in int64")
        return int(value)
    if isinstance(value, IntImm):
        return value.value
    if isinstance(value, Constant):
        held = data_type(value.dtype or "void")
        if held.is_integer and len(value.data) * 8 == held.bits:
            return int.from_bytes(value.data, "little", signed=held.kind == "int")
    raise refuse("an integer", value)


def as_count(value: object) -> int:
    if (count := as_int(value)) < 1:
        raise IRError(f"expected a number above 0, got {count}")
    return count


def as_ints(value: object) -> tuple[int, ...]:
    return tuple([as_int(item) for item in as_list(value)])


def as_float(value: object) -> float:
    if isinstance(value, FloatImm):
        return value.value
    if isinstance(value, float):
        return value
    if value in ("inf", "-inf", "nan"):  # as TVM prints them
        return float(str(value))
    if isinstance(value, (int, IntImm)):
        return float(as_int(value))
    raise refuse("a number", value)


def as_bool(value: object) -> bool:
    if isinstance(value, (int, IntImm)):
        return bool(as_int(value))
    raise refuse("True or False", value)


def as_text(value: object) -> str:
    if isinstance(value, (str, StringImm)):
        return value if isinstance(value, str) else value.value
    raise refuse("a string", value)


def as_element(value: object) -> str | None:
    """A dtype attribute. Up to 0.25, TVM spells an unset one "void"."""
    if value is None:
        return None
    dtype = as_dtype(value.value if isinstance(value, DataTypeImm) else value)
    return None if dtype == "void" else dtype
