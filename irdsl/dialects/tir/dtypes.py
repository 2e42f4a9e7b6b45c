"""`T.int32` and its kin: a type as an annotation, and a constant, cast or variable when called."""

from __future__ import annotations

from typing import Any, NamedTuple

from irdsl.dialects.tir.arith import fold
from irdsl.ir.attrs import describe
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import PrimExpr, Var
from irdsl.ir.fields import IRError
from irdsl.ir.types import Type, prim_type

SHORT_NAMES = {
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{"f16": "float16", "f32": "float32", "f64": "float64", "bf16": "bfloat16", "boolean": "bool"},
}


class LocalArray(NamedTuple):
    """The annotation `T.float32[4]`."""

    dtype: str
    shape: tuple[Any, ...]


class _Constants(dict[Any, PrimExpr]):
    def __init__(self, scalar: Scalar) -> None:
        self.scalar = scalar

    def __missing__(self, value: Any) -> PrimExpr:
        if value is None:
            return self.scalar()
        made = self[value] = self.scalar(value)
        return made


class Scalar:
    """Each reading has its own, so it shares its constants within that reading only."""

    kind_name = "dtype"

    def __init__(self, dtype: str) -> None:
        self.dtype = dtype
        self.constants = _Constants(self)

    def __call__(self, expr: Any = None) -> PrimExpr:
        if expr is None:
            return Var("", prim_type(self.dtype))
        if isinstance(expr, str):
            try:
                expr = float(expr)
            except ValueError:
                raise IRError(f"{expr!r} is not a number") from None
        if isinstance(expr, int | float):
            return fold.const(expr, self.dtype)
        if not isinstance(expr, PrimExpr) and not hasattr(expr, "ty"):
            raise IRError(f"cannot make a {self.dtype} of {describe(expr)}")
        return fold.cast(self.dtype, expr)

    def as_type(self) -> Type:
        return prim_type(self.dtype)

    def subscript(self, shape: Any) -> LocalArray:
        return LocalArray(self.dtype, shape if isinstance(shape, tuple) else (shape,))


def scalar_named(name: str) -> Scalar | None:
    try:
        found = data_type(SHORT_NAMES.get(name, name))
    except IRError:
        return None
    return Scalar(str(found))
