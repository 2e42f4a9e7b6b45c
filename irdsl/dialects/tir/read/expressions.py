"""The `T.` names that build expressions and types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from irdsl.dialects import TIR
from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.casts import Operand
from irdsl.dialects.tir.arith.ranges import RANGE_CONSTRUCTOR, range_of
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.layout import TENSOR_MAP
from irdsl.dialects.tir.nodes.prim import CommReducer, IndexMap, IterVar
from irdsl.ir.dtype import as_dtype
from irdsl.ir.expr import Cast, FloatImm, IntImm, PrimExpr, StringImm, Var, as_prim, literal
from irdsl.ir.fields import IRError
from irdsl.ir.targets import as_target
from irdsl.ir.types import HANDLE, PointerType, TupleType, Type, prim_type
from irdsl.reader.context import Reader
from irdsl.reader.library import as_type, type_or_dtype
from irdsl.reader.macros import Closure
from irdsl.reader.values import ATTRIBUTES, MetaVar, Value

CONSTRUCTORS = (
    *(prim.Add, prim.Sub, prim.Mul, prim.Div, prim.Mod, prim.FloorDiv, prim.FloorMod),
    *(prim.Min, prim.Max, prim.LShift, prim.RShift),
    *(prim.BitwiseAnd, prim.BitwiseOr, prim.BitwiseXor, prim.BitwiseNot),
    *(prim.EQ, prim.NE, prim.LT, prim.LE, prim.GT, prim.GE, prim.And, prim.Or, prim.Not),
    *(Cast, prim.Select, prim.Ramp, prim.Broadcast, prim.Shuffle, prim.Reduce, CommReducer),
    *(IntImm, FloatImm, StringImm, BufferLoad),
)
TENSOR_MAP_NAMES = ("TensorMap", "tensormap", "CUtensorMap", "cuTensorMap")


def _constructor(cls: Callable[..., object]) -> Callable[..., object]:
    return lambda *args, span=None, **fields: cls(*args, **fields)


class Handle(Value):
    """`T.handle`: a type as it stands, and a variable when called."""

    kind_name = "handle"
    dtype = "handle"

    def __call__(self, dtype: object = None, storage_scope: str = "global") -> object:
        if dtype in TENSOR_MAP_NAMES:
            return Var("", TENSOR_MAP)
        element = prim_type(dtype or "void") if isinstance(dtype, str | None) else as_type(dtype)
        return Var("", PointerType(element, storage_scope))

    def as_type(self) -> Type:
        return HANDLE

    def subscript(self, reader: Reader, index: object) -> object:
        return self(*index) if isinstance(index, tuple) else self(index)


@TIR.function("const")
def _const(value: int | float, dtype: str | None = None) -> PrimExpr:
    return literal(value) if dtype is None else fold.const(value, as_dtype(dtype))


@TIR.function("cast")
def _cast(value: Operand, dtype: str) -> PrimExpr:
    return fold.cast(as_dtype(dtype), value)


@TIR.function("Let")
def _let(expr: PrimExpr, where: dict[Var, PrimExpr]) -> prim.Let:
    if len(where) != 1:
        raise IRError("T.Let binds exactly one variable")
    ((var, value),) = where.items()
    return prim.Let(var, value, expr)


@TIR.function("iter_var")
def _iter_var(v: Var | str, dom: object, iter_type: str, thread_tag: str) -> IterVar:
    domain = None if dom is None else range_of(dom)
    var = Var(v, domain.extent.ty if domain else prim_type("int32")) if isinstance(v, str) else v
    return IterVar(domain, var, "Opaque" if iter_type == "DimInfo" else iter_type, thread_tag)


def traced(reader: Reader, function: object, dtypes: list[str]) -> tuple[tuple[Var, ...], Any]:
    """Call a lambda on new variables, and return them with its result."""
    if not isinstance(function, Closure) or len(function.parameter_names) != len(dtypes):
        raise IRError(f"expected a lambda of {len(dtypes)} parameters")
    variables = tuple(Var("", prim_type(dtype)) for dtype in dtypes)
    return variables, function.function(reader, *variables)


def _many(result: object) -> tuple[PrimExpr, ...]:
    return tuple(map(as_prim, result if isinstance(result, tuple | list) else [result]))


@TIR.contextual("comm_reducer")
def _comm_reducer(reader: Reader, combiner: object, identity: list[object]) -> CommReducer:
    identities = tuple(map(as_prim, identity))
    variables, result = traced(reader, combiner, [item.dtype for item in identities] * 2)
    half = len(identities)
    return CommReducer(variables[:half], variables[half:], _many(result), identities)


@TIR.contextual("index_map")
def index_map(
    reader: Reader, mapping: object, *, inverse_index_map: object = None, index_dtype: str = "int64"
) -> IndexMap:
    if isinstance(mapping, IndexMap):
        return mapping
    count = len(mapping.parameter_names) if isinstance(mapping, Closure) else 1
    variables, result = traced(reader, mapping, [index_dtype] * count)
    inverse = None
    if inverse_index_map:
        inverse = index_map(reader, inverse_index_map, index_dtype=index_dtype)
    return IndexMap(variables, _many(result), inverse)


@TIR.function("static_assert")
def _static_assert(x: object, message: str = "") -> None:
    if not getattr(x, "value", x):
        raise IRError(f"a static assertion fails: {message}")


TIR.define({cls.__name__: _constructor(cls) for cls in CONSTRUCTORS})
TIR.define(dict.fromkeys(("handle", "ptr", "Ptr", "buffer_var"), Handle()))
TIR.define(
    {
        "broadcast": TIR.values["Broadcast"],
        "ramp": TIR.values["Ramp"],
        "reduce": lambda combiner, **fields: prim.Reduce(combiner, **fields),
        "min": lambda a, b, *, dtype=None: fold.minimum(a, b),
        "max": lambda a, b, *, dtype=None: fold.maximum(a, b),
        "Var": lambda name, dtype="int32": Var(name, type_or_dtype(dtype)),
        "var": lambda dtype, name="": Var(name, type_or_dtype(dtype)),
        "Tuple": lambda *fields: TupleType(tuple(map(as_type, fields))),
        "Range": RANGE_CONSTRUCTOR,
        "target": as_target,
        "meta_var": MetaVar,
    }
)

ATTRIBUTES[PrimExpr, "astype"] = lambda value: lambda dtype: _cast(value, dtype)
ATTRIBUTES[PrimExpr, "equal"] = lambda value: lambda other: fold.eq(value, other)
ATTRIBUTES[BufferLoad, "source"] = lambda load: load.buffer
