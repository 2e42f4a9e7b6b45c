"""The names under `R.` that make a value, and are not operators."""

from typing import NamedTuple

from irdsl.dialects import RELAX
from irdsl.dialects.relax.nodes import (
    PACKED_FUNCTION,
    Call,
    Constant,
    DTensorType,
    ExternFunc,
    VarBinding,
)
from irdsl.dialects.relax.operators.calls import infer
from irdsl.dialects.relax.operators.operator import Mismatch
from irdsl.dialects.relax.operators.values import as_dtype_value, as_scalar, as_types, as_value
from irdsl.dialects.tir.arith.ranges import RANGE_CONSTRUCTOR
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import Expr, StringImm, TupleGetItem, Variable, as_callee
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import ShapeExpr
from irdsl.ir.types import Type
from irdsl.reader.context import Reader
from irdsl.reader.library import as_type

from .frame import body_of
from .types import dimensions

NARROWED = {"int64": "int32", "float64": "float32"}


class Cast(NamedTuple):
    """`R.match_cast(value, ty)`, which becomes a binding once it has a name."""

    value: Expr
    ty: Type


@RELAX.function("match_cast")
def _match_cast(value: object, ty: object) -> Cast:
    return Cast(as_value(value), as_type(ty))


@RELAX.contextual("const")
def _const(reader: Reader, value: object, dtype: str | None = None) -> Constant:
    from irdsl.dialects.relax.constants import Tensor, const
    from irdsl.ir.elements import pack
    from irdsl.reader.arrays import Array

    if isinstance(value, Array):  # TVM narrows NumPy's 64 bits, unless it is told a dtype
        dtype = dtype or (None if value.is_tensor else NARROWED.get(value.dtype))
        value = Tensor(pack(value.values, value.dtype), value.shape, value.dtype)
    made = const(value, dtype)
    reader.spend(len(made.data) // 8)
    return made


@RELAX.contextual("dist.const")
def _distributed_const(reader: Reader, value: object, ty: object) -> Constant:
    from irdsl.dialects.relax.constants import tensor_of

    if not isinstance(ty, DTensorType):
        raise IRError("R.dist.const takes the constant's R.DTensor type")
    plain = _const(reader, value, ty.tensor_ty.dtype)
    made = Constant(plain.data, ty)
    if tensor_of(made).shape != tensor_of(plain).shape:
        raise IRError("the constant does not have the shape of its type")
    return made


@RELAX.contextual("shape", "ShapeExpr")
def _shape(reader: Reader, value: object) -> ShapeExpr:
    return ShapeExpr(value.values if isinstance(value, ShapeExpr) else dimensions(reader, value))


@RELAX.function("ExternFunc", "extern")
def _extern(global_symbol: str, ty: object = None, attrs: object = None) -> ExternFunc:
    return ExternFunc(
        global_symbol, PACKED_FUNCTION if ty is None else as_type(ty), Attrs.convert(attrs)
    )


@RELAX.contextual("Call")
def _call(
    reader: Reader, op: Expr | str, args: list[object], attrs: object = None, ty_args: object = None
) -> Call:
    """A call from its parts as they are, whatever an operator's signature would make of them."""
    made = Call(
        as_callee(op),
        tuple([as_value(arg) for arg in args]),
        Attrs.convert(attrs),
        as_types(ty_args),
    )
    frame = body_of(reader)
    try:
        return made.replace(ty=(reader.at is frame.value and frame.annotation) or infer(made))
    except Mismatch:  # `check` reports it
        return made


@RELAX.contextual("emit_with_ty", "emit_with_type", "emit_with_sinfo")
def _call_by_name(reader: Reader, op: str, args: list[object], ty_args: object = None) -> Call:
    return _call(reader, op, args, None, ty_args)


@RELAX.contextual("emit")
def _emit(reader: Reader, value: object, annotate_ty: object = None) -> Variable:
    ty, span = None if annotate_ty is None else as_type(annotate_ty), reader.span(reader.at)
    builder, value = body_of(reader).builder, as_value(value)
    typed = value.replace(ty=ty) if ty and isinstance(value, Call) else value
    return builder.assign(typed, None, ty, span, span)


@RELAX.contextual("emit_match_cast")
def _emit_match_cast(reader: Reader, value: object, ty: object) -> Variable:
    cast, span = _match_cast(value, ty), reader.span(reader.at)
    return body_of(reader).builder.match_cast(cast.value, cast.ty, cast.ty, None, span, span)


@RELAX.contextual("emit_te")
def _emit_te(reader: Reader, *args: object, **options: object) -> None:
    raise reader.needs_python("build an R.emit_te kernel")


@RELAX.contextual("inline")
def _inline(reader: Reader, variable: object) -> Expr:
    """Undo a recent binding, and give its value: an `if` or a `def` has no other way to nest."""
    bindings = body_of(reader).builder.bindings
    for position in reversed(range(len(bindings))):
        if bindings[position].var is variable and isinstance(bindings[position], VarBinding):
            return bindings.pop(position).value
    raise IRError("R.inline takes a variable that this block has bound")


RELAX.define(
    {
        "tuple": lambda *fields: as_value(fields),
        "prim_value": lambda value: as_scalar(value),
        "str": lambda value: StringImm(value),
        "dtype": lambda value: as_dtype_value(value),
        "TupleGetItem": lambda tuple_value, index: TupleGetItem(as_value(tuple_value), index),
        "with_type": lambda value, ty: as_value(value).replace(ty=as_type(ty)),
        "Range": RANGE_CONSTRUCTOR,
    }
)
RELAX.define({"PrimValue": RELAX.values["prim_value"], "StringImm": RELAX.values["str"]})
