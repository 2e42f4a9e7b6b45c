"""TIR's expressions. The constructors check their operands, and never fold or cast."""

from typing import ClassVar

from irdsl.ir.attrs import EMPTY, Attrs
from irdsl.ir.dtype import data_type, with_lanes
from irdsl.ir.expr import (
    Callee,
    Cast,
    Expr,
    IntImm,
    Op,
    Operands,
    PrimExpr,
    Range,
    Scalars,
    Var,
    as_callee,
)
from irdsl.ir.fields import IRError, Many, binds, field, ignored
from irdsl.ir.node import Node, node
from irdsl.ir.types import TypeOrDtype, scalar_dtype

ITERATION_KINDS = (
    *("DataPar", "ThreadIndex", "CommReduce", "Ordered", "Opaque"),
    *("Unrolled", "Vectorized", "Parallelized", "Tensorized"),
)


@node()
class BinaryOp(PrimExpr):
    """An operation on two operands of one dtype."""

    chains: ClassVar[bool] = True

    a: PrimExpr
    b: PrimExpr

    def _settle(self) -> None:
        self.dtype = self.a.dtype
        if self.dtype != self.b.dtype:
            raise IRError(f"mismatched dtypes: {self.dtype} and {self.b.dtype}")


@node()
class Comparison(BinaryOp):
    """A binary operation whose result is a bool."""

    def _settle(self) -> None:
        BinaryOp._settle(self)
        self.dtype = data_type(self.dtype).shaped("bool")


@node()
class LogicalOp(BinaryOp):
    def _settle(self) -> None:
        require_boolean(self.a, f"an operand of {type(self).__name__}")
        require_boolean(self.b, f"an operand of {type(self).__name__}")
        BinaryOp._settle(self)


@node("tirx.Add")
class Add(BinaryOp):
    """`a + b`."""


@node("tirx.Sub")
class Sub(BinaryOp):
    """`a - b`."""


@node("tirx.Mul")
class Mul(BinaryOp):
    """`a * b`."""


@node("tirx.Div")
class Div(BinaryOp):
    """Division that rounds integers towards zero."""


@node("tirx.Mod")
class Mod(BinaryOp):
    """The remainder of Div."""


@node("tirx.FloorDiv")
class FloorDiv(BinaryOp):
    """`a // b`."""


@node("tirx.FloorMod")
class FloorMod(BinaryOp):
    """`a % b`."""


@node("tirx.Min")
class Min(BinaryOp):
    """`T.min(a, b)`."""


@node("tirx.Max")
class Max(BinaryOp):
    """`T.max(a, b)`."""


@node("tirx.LShift")
class LShift(BinaryOp):
    """`a << b`."""


@node("tirx.RShift")
class RShift(BinaryOp):
    """`a >> b`."""


@node("tirx.BitwiseAnd")
class BitwiseAnd(BinaryOp):
    """`a & b`."""


@node("tirx.BitwiseOr")
class BitwiseOr(BinaryOp):
    """`a | b`."""


@node("tirx.BitwiseXor")
class BitwiseXor(BinaryOp):
    """`a ^ b`."""


@node("tirx.EQ")
class EQ(Comparison):
    """`a == b`."""


@node("tirx.NE")
class NE(Comparison):
    """`a != b`."""


@node("tirx.LT")
class LT(Comparison):
    """`a < b`."""


@node("tirx.LE")
class LE(Comparison):
    """`a <= b`."""


@node("tirx.GT")
class GT(Comparison):
    """`a > b`."""


@node("tirx.GE")
class GE(Comparison):
    """`a >= b`."""


@node("tirx.And")
class And(LogicalOp):
    """`a and b`."""


@node("tirx.Or")
class Or(LogicalOp):
    """`a or b`."""


@node("tirx.Not")
class Not(PrimExpr):
    """`not a`."""

    a: PrimExpr

    def _settle(self) -> None:
        require_boolean(self.a, "the operand of Not")
        self.dtype = self.a.dtype


@node("tirx.BitwiseNot")
class BitwiseNot(PrimExpr):
    """`~a`."""

    a: PrimExpr

    def _settle(self) -> None:
        self.dtype = self.a.dtype
        if data_type(self.dtype).kind not in ("int", "uint", "bool"):
            raise IRError(f"the operand of BitwiseNot must be an integer, not {self.dtype}")


@node("tirx.Select")
class Select(PrimExpr):
    """A choice that may evaluate both values, unlike `T.if_then_else`."""

    condition: PrimExpr
    true_value: PrimExpr
    false_value: PrimExpr

    def _settle(self) -> None:
        require_boolean(self.condition, "the condition of Select")
        self.dtype = self.true_value.dtype
        if self.dtype != self.false_value.dtype:
            raise IRError(f"mismatched dtypes: {self.dtype} and {self.false_value.dtype}")
        if data_type(self.condition.dtype).lanes not in (1, data_type(self.dtype).lanes):
            raise IRError(f"a {self.condition.dtype} cannot select among {self.dtype} values")


@node("tirx.Ramp")
class Ramp(PrimExpr):
    """The vector `base`, `base + stride` and so on."""

    base: PrimExpr
    stride: PrimExpr
    lanes: PrimExpr

    def _settle(self) -> None:
        _widen(self, self.base)
        stride, dtype = self.stride, self.base.dtype
        if stride.dtype != dtype:
            if isinstance(stride, IntImm) and data_type(dtype).is_integer:
                self.stride = IntImm(dtype, stride.value)
            else:
                self.stride = Cast(dtype, stride)


@node("tirx.Broadcast")
class Broadcast(PrimExpr):
    """A vector with one value in each lane."""

    value: PrimExpr
    lanes: PrimExpr

    def _settle(self) -> None:
        _widen(self, self.value)


@node("tirx.Shuffle")
class Shuffle(PrimExpr):
    """A vector of lanes that are picked from other vectors."""

    vectors: Scalars
    indices: Scalars

    def _settle(self) -> None:
        elements = {data_type(vector.dtype).element for vector in self.vectors}
        if len(elements) != 1 or not self.indices:
            raise IRError("Shuffle takes vectors of one element type, and at least one index")
        self.dtype = with_lanes(elements.pop(), len(self.indices))


@node("tirx.Let")
class Let(PrimExpr):
    """An expression in which `var` stands for `value`."""

    var: Var = binds()
    value: PrimExpr
    body: PrimExpr

    def _settle(self) -> None:
        if self.var.dtype != self.value.dtype:
            raise IRError(f"cannot bind a {self.value.dtype} to a {self.var.dtype} variable")
        self.dtype = self.body.dtype


@node("tirx.Call")
class Call(PrimExpr):
    """A call of an intrinsic or of another function. `ty` may be given as a dtype."""

    ty: TypeOrDtype
    op: Callee = field(convert=as_callee)
    args: Operands = field(default=())
    attrs: Attrs = EMPTY

    def _settle(self) -> None:
        self.dtype = scalar_dtype(self.ty) or "void"
        if not self.args and is_call(self, "tirx.buffer_data"):
            raise IRError("tirx.buffer_data takes a buffer")


@node("tirx.Verbatim")
class Verbatim(Expr):
    """An argument of an unknown operator that is no expression: a list, a region or None."""

    value: object


@node("tirx.IterVar")
class IterVar(Node):
    """An axis of a block or of a reduction, or a thread."""

    dom: Range | None
    var: Var = binds(outer=True)
    iter_type: str = "DataPar"
    thread_tag: str = ""

    def _settle(self) -> None:
        if self.iter_type not in ITERATION_KINDS:
            raise IRError(f"unknown kind of iteration {self.iter_type!r}")
        if self.dom and self.dom.extent.dtype != self.var.dtype and not self.thread_tag:
            raise IRError(f"an {self.var.dtype} axis has an extent of {self.dom.extent.dtype}")

    def as_operand(self) -> Var:
        return self.var


@node("tirx.CommReducer")
class CommReducer(Node):
    """A commutative and associative way to combine values."""

    lhs: Many[Var] = binds()
    rhs: Many[Var] = binds()
    result: Scalars
    identity_element: Scalars

    def _settle(self) -> None:
        parts = self.lhs, self.rhs, self.result, self.identity_element
        if len(set(map(len, parts))) > 1:
            raise IRError("a reducer needs two variables and an identity for each result")


@node("tirx.Reduce")
class Reduce(PrimExpr):
    """A reduction of `source` over some axes."""

    combiner: CommReducer
    source: Scalars
    axis: Many[IterVar]
    condition: PrimExpr
    value_index: int = 0
    init: Scalars = field(default=())

    def _settle(self) -> None:
        if not 0 <= self.value_index < len(self.source):
            raise IRError(f"a reduction has no source {self.value_index}")
        self.dtype = self.source[self.value_index].dtype


@node("tirx.IndexMap")
class IndexMap(Node):
    """A function from indices to indices."""

    initial_indices: Many[Var] = binds()
    final_indices: Scalars
    inverse_index_map: "IndexMap | None" = ignored(default=None)


# `a > b` is `b < a`.
MIRRORED: dict[object, type[BinaryOp]] = {GT: LT, GE: LE}
# `not a < b` is `b <= a`, and `not (a and b)` is `not a or not b`.
OPPOSITES: dict[object, type[BinaryOp]] = {LT: LE, LE: LT, EQ: NE, NE: EQ, And: Or, Or: And}


def require_boolean(value: PrimExpr, role: str) -> None:
    if value.dtype != "bool" and data_type(value.dtype).kind != "bool":
        raise IRError(f"{role} must be a bool, not {value.dtype}")


def is_call(value: object, name: str) -> bool:
    """Whether a value is a call of the named intrinsic."""
    return isinstance(value, Call) and isinstance(value.op, Op) and value.op.name == name


def op_name(value: object) -> str:
    """The name of the intrinsic that a value calls. It is empty for any other value."""
    return value.op.name if isinstance(value, Call) and isinstance(value.op, Op) else ""


def _widen(vector: Ramp | Broadcast, scalar: PrimExpr) -> None:
    """Give a vector its dtype, and its lanes their one spelling."""
    if not data_type(scalar.dtype).is_scalar:
        raise IRError(f"a vector is made of scalars, not of {scalar.dtype}")
    lanes, scale = vector.lanes, None
    if isinstance(lanes, Mul):
        lanes, scale = (lanes.a, lanes.b) if isinstance(lanes.a, IntImm) else (lanes.b, lanes.a)
    number, fewest = lanes.value if isinstance(lanes, IntImm) else 0, 1 if scale else 2
    if not fewest <= number < 2**15 or not (scale is None or is_call(scale, "tirx.vscale")):
        raise IRError("lanes must be a number above 1, or T.vscale() times a number")
    count = IntImm("int32", number)
    vector.lanes = count if scale is None else Mul(scale, count)
    vector.dtype = with_lanes(scalar.dtype, count.value, scalable=scale is not None)
