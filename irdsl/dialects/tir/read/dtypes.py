"""A dtype such as `T.int32`: a type, and when called a constant, a cast or a variable."""

from typing import NamedTuple

from irdsl.dialects.tir.arith import fold
from irdsl.ir.attrs import describe
from irdsl.ir.dtype import SMALL_FLOATS, data_type
from irdsl.ir.expr import Expr, PrimExpr, Var, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.types import Type, prim_type
from irdsl.reader.context import Reader
from irdsl.reader.values import LiteralType

SHORT_NAMES = {
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{"f16": "float16", "f32": "float32", "f64": "float64", "bf16": "bfloat16", "boolean": "bool"},
}


class LocalArray(NamedTuple):
    """The annotation `T.float32[4]`."""

    dtype: str
    shape: tuple[object, ...]


class _Constants(dict[object, PrimExpr]):
    def __init__(self, scalar: "Scalar") -> None:
        self.scalar = scalar

    def __missing__(self, value: object) -> PrimExpr:
        if value is None:
            return self.scalar()
        made = self[value] = self.scalar(value)
        return made


class Scalar(LiteralType):
    """Each reading has its own, so it shares its constants within that reading only."""

    kind_name = "dtype"

    def __init__(self, dtype: str) -> None:
        self.dtype = dtype
        self.constants = _Constants(self)

    def __call__(self, expr: object = None) -> PrimExpr:
        if expr is None:
            return Var("", prim_type(self.dtype))
        if isinstance(expr, str):
            try:
                expr = float(expr)
            except ValueError:
                raise IRError(f"{expr!r} is not a number") from None
        if isinstance(expr, int | float):
            return fold.const(expr, self.dtype)
        if not isinstance(expr, Expr):
            raise IRError(f"cannot make a {self.dtype} of {describe(expr)}")
        return fold.cast(self.dtype, as_prim(expr))

    def as_type(self) -> Type:
        return prim_type(self.dtype)

    def subscript(self, reader: Reader, shape: object) -> LocalArray:
        return LocalArray(self.dtype, shape if isinstance(shape, tuple) else (shape,))


def scalar_named(name: str) -> Scalar | None:
    try:
        found = data_type(SHORT_NAMES.get(name, name))
    except IRError:
        return None
    return Scalar(str(found))


DTYPES = (
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("bool", "float16", "float32", "float64", "bfloat16", *SMALL_FLOATS),
)
