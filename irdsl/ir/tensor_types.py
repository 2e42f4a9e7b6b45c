"""Relax's types, and the shapes inside them."""

from collections.abc import Iterable
from typing import TypeAlias

from .dtype import as_dtype, data_type
from .expr import Cast, Expr, IntImm, PrimExpr, Scalars, as_prim
from .fields import Converted, IRError, binds, field
from .module import VDevice
from .node import node
from .types import ANY, Type, TypeOrDtype

Dims: TypeAlias = Iterable[Expr | int]


def as_dims(values: object) -> tuple[PrimExpr, ...]:
    """Relax counts in int64."""
    # Naming tuple and list spares them the slow abstract check.
    if not isinstance(values, (tuple, list, Iterable)) or isinstance(values, str):
        raise IRError("a shape is a list of dimensions")
    return tuple([v if isinstance(v, PrimExpr) and v.dtype == "int64" else _dim(v) for v in values])


def _dim(value: object) -> PrimExpr:
    if type(value) is int:
        return IntImm("int64", value)
    dim = as_prim(value)
    if not data_type(dim.dtype).is_integer:
        raise IRError(f"a dimension is an integer, not {dim.dtype}")
    if dim.dtype == "int64":
        return dim
    return IntImm("int64", dim.value) if isinstance(dim, IntImm) else Cast("int64", dim)


@node("relax.ShapeType")
class ShapeType(Type):
    """The type of a shape. `ndim` is -1 when the rank is unknown."""

    values: Converted[tuple[PrimExpr, ...] | None, Dims | None] = field(
        default=None, convert=lambda values: None if values is None else as_dims(values)
    )
    ndim: int = -1

    def _settle(self) -> None:
        _settle_rank(self, -1 if self.values is None else len(self.values))


@node("relax.expr.ShapeExpr")
class ShapeExpr(Expr):
    """A shape as a value."""

    values: Scalars = field(convert=as_dims)

    @property
    def ty(self) -> ShapeType:
        return ShapeType(self.values)


def _as_shape(value: object) -> Expr | None:
    return value if value is None or isinstance(value, Expr) else ShapeExpr(as_dims(value))


def _as_element(value: object) -> str | None:
    return None if value is None or value in ("", "void") else as_dtype(value)


@node("relax.TensorType")
class TensorType(Type):
    """The type of a tensor. `shape` is a ShapeExpr or a list, a shape's variable, or None."""

    shape: Converted[Expr | None, Expr | Dims | None] = field(default=None, convert=_as_shape)
    dtype: str | None = field(default=None, convert=_as_element)
    vdevice: VDevice | None = None
    ndim: int = -1

    def _settle(self) -> None:
        if isinstance(self.shape, ShapeExpr):
            _settle_rank(self, len(self.shape.values))
        elif self.shape is None:
            _settle_rank(self, -1)
        elif isinstance(self.shape.ty, ShapeType):
            _settle_rank(self, self.shape.ty.ndim)
        else:
            raise IRError("a tensor's shape is a list of dimensions, or a variable of type R.Shape")

    @property
    def dims(self) -> tuple[PrimExpr, ...] | None:
        """The dimensions, where the type spells them out."""
        return self.shape.values if isinstance(self.shape, ShapeExpr) else None


@node("relax.FuncType")
class FuncType(Type):
    """The type of a function. With no `params`, `derive_func` may name the rule for its result."""

    params: Converted[tuple[Type, ...] | None, Iterable[Type | str] | None] = binds(
        default=None, pattern=True
    )
    ret: TypeOrDtype = field(default=ANY)
    purity: bool = True
    derive_func: str | None = None


def _settle_rank(ty: ShapeType | TensorType, known: int) -> None:
    if ty.ndim < -1 or (ty.ndim != known and -1 not in (ty.ndim, known)):
        raise IRError(f"ndim={ty.ndim} does not fit the shape")
    if known != -1:
        ty.ndim = known
