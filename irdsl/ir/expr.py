"""The expressions that Relax and TIR share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import isfinite
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, cast

from .attrs import EMPTY, Attrs, Described, describe
from .dtype import LARGEST_FLOAT, as_dtype, data_type, integer_range
from .fields import Converted, IRError, OutOfRange, derived, field, ignored
from .node import Node, node
from .registry import Table
from .types import ANY, STRING, TupleType, Type, TypeOrDtype, prim_type, scalar_dtype

# Applies one of Python's operators, given by its sign, to nodes and numbers as the reader would.
OPERATE: Table[Callable[..., object]] = Table("build", lambda *_: NotImplemented)
BINARY_METHODS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "matmul": "@", "and": "&", "or": "|", "xor": "^"},
    **{"lshift": "<<", "rshift": ">>"},
}


@node()
class Expr(Node):
    """An expression. Arithmetic and indexing build what they do in a script; comparing does not."""

    if TYPE_CHECKING:

        def __add__(self, other: Expr | float) -> Expr: ...
        def __neg__(self) -> Expr: ...
        def __getitem__(self, index: int) -> Expr: ...

        __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __matmul__ = __add__
        __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __add__
        __pos__ = __invert__ = __neg__
    else:
        __iter__ = None  # or else Python would iterate through `__getitem__`

    def astype(self, dtype: str) -> Expr:
        """A cast of a scalar or of a tensor."""
        return cast(Expr, OPERATE[type(self)]("astype", self, dtype))

    @property
    def ty(self) -> Type:
        return ANY

    @property
    def struct_info(self) -> Type:
        """The type, by the name that TVM gave it up to 0.25."""
        return self.ty

    @property
    def dtype(self) -> str | None:
        """The dtype of a scalar, or of the elements of a tensor or a buffer."""
        return scalar_dtype(self.ty) or getattr(self.ty, "dtype", None)

    @classmethod
    def convert(cls, value: object) -> Node:
        if isinstance(value, (int, float, str)) and isinstance(made := literal(value), cls):
            return made
        if cls is Expr and isinstance(value, Node) and (operand := value.as_operand()):
            return operand
        return super().convert(value)


def _add_operator(method: str, sign: str, reflected: bool = False) -> None:
    def apply(self: Expr, *others: object) -> object:
        operands = (*others, self) if reflected else (self, *others)
        return OPERATE[type(self)](sign, *operands)

    setattr(Expr, f"__{method}__", apply)


for _method, _sign in BINARY_METHODS.items():
    _add_operator(_method, _sign)
    _add_operator(f"r{_method}", _sign, reflected=True)
for _method, _sign in {"neg": "-", "pos": "+", "invert": "~", "getitem": "[]"}.items():
    _add_operator(_method, _sign)


@node()
class PrimExpr(Expr):
    """A scalar, a vector or a handle."""

    # Whether it has only the operands `a` and `b`, and nests to the left in long sums.
    chains: ClassVar[bool] = False

    dtype: str = derived()

    if TYPE_CHECKING:

        def __set__(self, node: object, value: Expr | float | str) -> None: ...  # see `Converted`
        def __add__(self, other: Expr | float) -> PrimExpr: ...
        def __neg__(self) -> PrimExpr: ...
        def astype(self, dtype: str) -> PrimExpr: ...

        __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __add__
        __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __add__
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __add__
        __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = __add__
        __pos__ = __invert__ = __neg__

    @property
    def ty(self) -> Type:
        return prim_type(self.dtype)

    @classmethod
    def convert(cls, value: object) -> Node:
        return as_prim(value) if cls is PrimExpr else super().convert(value)


# The annotations of fields whose arguments may be Python's literals and lists.
Operand: TypeAlias = Converted[Expr, Expr | float | str]
Operands: TypeAlias = Converted[tuple[Expr, ...], Iterable[Expr | float | str]]
Scalars: TypeAlias = Converted[tuple[PrimExpr, ...], Iterable[Expr | float]]
OptionalScalar: TypeAlias = Converted[PrimExpr | None, Expr | float | None]
Callee: TypeAlias = Converted[Expr, Expr | str]

if TYPE_CHECKING:  # attributes that each subclass declares as fields, in an order of its own

    class _Named:
        name: str

    class _Function:
        params: Any
        body: Any

else:
    _Named = _Function = Described


@node()
class Variable(Expr, _Named):
    """A variable is its identity; its name is a hint for printing."""

    in_dataflow: ClassVar[bool] = False

    @property
    def name_hint(self) -> str:
        return self.name

    def _described(self) -> str:
        kind = _VARIABLE_KINDS.get(self.ty.type_key.rpartition(".")[2], "variable")
        return f"the {kind} '{self.name}'" if self.name else f"a {kind}"


_VARIABLE_KINDS = {"TensorType": "tensor", "TupleType": "tuple", "BufferType": "buffer"}


@node("ir.IntImm")
class IntImm(PrimExpr):
    """An integer or a boolean constant."""

    dtype: str = field(convert=as_dtype)
    value: int

    def _settle(self) -> None:
        self.value = int(self.value)
        if self.value not in integer_range(self.dtype):
            shown = self.value if self.value.bit_length() < 200 else "this number"
            raise OutOfRange(f"{shown} does not fit in {self.dtype}")


@node("ir.FloatImm")
class FloatImm(PrimExpr):
    """A floating-point constant."""

    dtype: str = field(convert=as_dtype)
    value: float

    def _settle(self) -> None:
        found = data_type(self.dtype)
        if not found.is_scalar or not (found.is_float or found.kind.startswith("custom")):
            raise IRError(f"a float constant cannot have dtype {self.dtype}")
        size = abs(self.value)
        if size > LARGEST_FLOAT.get(self.dtype, size) and isfinite(size):
            raise OutOfRange(f"{self.value} does not fit in {self.dtype}")


@node("ir.StringImm")
class StringImm(PrimExpr):
    """A string constant."""

    value: str

    @property
    def ty(self) -> Type:
        return STRING

    def _settle(self) -> None:
        self.dtype = "handle"


@node("ir.Op")
class Op(Expr):
    """An operator, such as `relax.add` or `tirx.exp`."""

    name: str


@node("ir.GlobalVar")
class GlobalVar(Expr):
    """A reference to a function of the module, by its name."""

    name: str
    ty: Type = ignored(default=ANY)

    @property
    def name_hint(self) -> str:
        return self.name


@node("relax.expr.Tuple")
class Tuple(Expr):
    """A tuple of values."""

    fields: Operands
    ty: Type = derived()

    def _settle(self) -> None:
        self.ty = TupleType(tuple([item.ty for item in self.fields]))


@node("relax.expr.TupleGetItem")
class TupleGetItem(Expr):
    """A field of a tuple."""

    tuple_value: Expr
    index: int
    ty: Type = derived()

    def _settle(self) -> None:
        whole = self.tuple_value.ty
        self.ty = ANY
        if isinstance(whole, TupleType):
            if not 0 <= self.index < len(whole.fields):
                raise IRError(f"a tuple of {len(whole.fields)} has no field {self.index}")
            self.ty = whole.fields[self.index]


@node("ir.MetadataRef")
class MetadataRef(Expr):
    """`metadata[kind][index]` of a dump whose table was left out: a constant of unknown content."""

    kind: str
    index: int
    ty: Type = ANY


@node()
class BaseFunc(Expr, _Function):
    """A function of any dialect."""

    @property
    def attrs(self) -> Attrs:
        return EMPTY


@node()
class Statement(Node):
    """A node that stands on a line of its own, in a function's body."""


@node("ir.Range")
class Range(Node):
    """The `extent` integers from `min` on."""

    min: PrimExpr
    extent: PrimExpr


def literal(value: int | float | str) -> PrimExpr:
    """A Python literal as TIR reads it: 32 bits wide, unless it needs 64."""
    if isinstance(value, bool):
        return IntImm("bool", value)
    if isinstance(value, int):
        return IntImm("int32" if -(2**31) <= value < 2**31 else "int64", value)
    if isinstance(value, str):
        return StringImm(value)
    wide = isfinite(value) and abs(value) > LARGEST_FLOAT["float32"]
    return FloatImm("float64" if wide else "float32", value)


def as_prim(value: object) -> PrimExpr:
    """A value as an operand. Any expression of a scalar type serves, such as a tuple's field."""
    if isinstance(value, PrimExpr):
        return value
    if isinstance(value, (int, float, str)):
        return literal(value)
    if isinstance(value, Expr) and scalar_dtype(value.ty):
        return cast(PrimExpr, value)
    if isinstance(value, Node) and (operand := value.as_operand()):
        return as_prim(operand)
    raise IRError(f"expected a scalar expression, got {describe(value)}")


def as_callee(value: object) -> Expr:
    """A string in the place of a callee names an operator."""
    if isinstance(value, str):
        return Op(value)
    if isinstance(value, Expr):
        return value
    raise IRError(f"cannot call {describe(value)}")


@node("tirx.Var")
class Var(Variable, PrimExpr):
    """A variable that holds a scalar, a vector or a pointer. `ty` may be given as a dtype."""

    name: str = ignored()
    ty: TypeOrDtype = field(default=prim_type("int32"))

    if TYPE_CHECKING:

        def __set__(self, node: object, value: Var) -> None: ...  # type: ignore[override]

    def _settle(self) -> None:
        self.dtype = scalar_dtype(self.ty) or "handle"


@node("tirx.Cast")
class Cast(PrimExpr):
    """A value converted to another dtype."""

    dtype: str = field(convert=as_dtype)
    value: PrimExpr

    def _settle(self) -> None:
        if data_type(self.dtype).lanes != data_type(self.value.dtype).lanes:
            raise IRError(f"a cast keeps the lanes: cannot cast {self.value.dtype} to {self.dtype}")
