"""TIR's expressions. The constructors check their operands, and never fold or cast."""

from __future__ import annotations

from typing import Any, ClassVar

from irdsl.ir.attrs import EMPTY, Attrs
from irdsl.ir.dtype import data_type, with_lanes
from irdsl.ir.expr import (
    Cast,
    Expr,
    IntImm,
    Op,
    PrimExpr,
    Range,
    Settling,
    Var,
    as_callee,
)
from irdsl.ir.fields import IRError, binds, field, ignored
from irdsl.ir.node import Node, node
from irdsl.ir.types import Type, scalar_dtype

ITERATION_KINDS = (
    *("DataPar", "ThreadIndex", "CommReduce", "Ordered", "Opaque"),
    *("Unrolled", "Vectorized", "Parallelized", "Tensorized"),
)


@node()
class BinaryOp(PrimExpr):
    chains: ClassVar[bool] = True

    a: PrimExpr
    b: PrimExpr

    def _settle(self: Settling) -> None:
        self.dtype = self.a.dtype
        if self.dtype != self.b.dtype:
            raise IRError(f"mismatched dtypes: {self.dtype} and {self.b.dtype}")


@node()
class Comparison(BinaryOp):
    def _settle(self: Settling) -> None:
        BinaryOp._settle(self)
        self.dtype = data_type(self.dtype).shaped("bool")


@node()
class LogicalOp(BinaryOp):
    def _settle(self) -> None:
        require_boolean(self.a, f"an operand of {type(self).__name__}")
        require_boolean(self.b, f"an operand of {type(self).__name__}")
        BinaryOp._settle(self)


@node("tirx.Add")
class Add(BinaryOp): ...


@node("tirx.Sub")
class Sub(BinaryOp): ...


@node("tirx.Mul")
class Mul(BinaryOp): ...


@node("tirx.Div")
class Div(BinaryOp):
    """Division that rounds integers towards zero."""


@node("tirx.Mod")
class Mod(BinaryOp): ...


@node("tirx.FloorDiv")
class FloorDiv(BinaryOp): ...


@node("tirx.FloorMod")
class FloorMod(BinaryOp): ...


@node("tirx.Min")
class Min(BinaryOp): ...


@node("tirx.Max")
class Max(BinaryOp): ...


@node("tirx.LShift")
class LShift(BinaryOp): ...


@node("tirx.RShift")
class RShift(BinaryOp): ...


@node("tirx.BitwiseAnd")
class BitwiseAnd(BinaryOp): ...


@node("tirx.BitwiseOr")
class BitwiseOr(BinaryOp): ...


@node("tirx.BitwiseXor")
class BitwiseXor(BinaryOp): ...


@node("tirx.EQ")
class EQ(Comparison): ...


@node("tirx.NE")
class NE(Comparison): ...


@node("tirx.LT")
class LT(Comparison): ...


@node("tirx.LE")
class LE(Comparison): ...


@node("tirx.GT")
class GT(Comparison): ...


@node("tirx.GE")
class GE(Comparison): ...


@node("tirx.And")
class And(LogicalOp): ...


@node("tirx.Or")
class Or(LogicalOp): ...


@node("tirx.Not")
class Not(PrimExpr):
    a: PrimExpr

    def _settle(self: Settling) -> None:
        require_boolean(self.a, "the operand of Not")
        self.dtype = self.a.dtype


@node("tirx.BitwiseNot")
class BitwiseNot(PrimExpr):
    a: PrimExpr

    def _settle(self: Settling) -> None:
        self.dtype = self.a.dtype
        if data_type(self.dtype).kind not in ("int", "uint", "bool"):
            raise IRError(f"the operand of BitwiseNot must be an integer, not {self.dtype}")


@node("tirx.Select")
class Select(PrimExpr):
    condition: PrimExpr
    true_value: PrimExpr
    false_value: PrimExpr

    def _settle(self: Settling) -> None:
        require_boolean(self.condition, "the condition of Select")
        self.dtype = self.true_value.dtype
        if self.dtype != self.false_value.dtype:
            raise IRError(f"mismatched dtypes: {self.dtype} and {self.false_value.dtype}")
        if data_type(self.condition.dtype).lanes not in (1, data_type(self.dtype).lanes):
            raise IRError(f"a {self.condition.dtype} cannot select among {self.dtype} values")


@node("tirx.Ramp")
class Ramp(PrimExpr):
    base: PrimExpr
    stride: PrimExpr
    lanes: PrimExpr

    def _settle(self: Settling) -> None:
        _widen(self, self.base)
        stride, dtype = self.stride, self.base.dtype
        if stride.dtype != dtype:
            constant = isinstance(stride, IntImm) and data_type(dtype).is_integer
            self.stride = IntImm(dtype, stride.value) if constant else Cast(dtype, stride)


@node("tirx.Broadcast")
class Broadcast(PrimExpr):
    value: PrimExpr
    lanes: PrimExpr

    def _settle(self) -> None:
        _widen(self, self.value)


@node("tirx.Shuffle")
class Shuffle(PrimExpr):
    vectors: tuple[PrimExpr, ...]
    indices: tuple[PrimExpr, ...]

    def _settle(self: Settling) -> None:
        elements = {data_type(vector.dtype).element for vector in self.vectors}
        if len(elements) != 1 or not self.indices:
            raise IRError("Shuffle takes vectors of one element type, and at least one index")
        self.dtype = with_lanes(elements.pop(), len(self.indices))


@node("tirx.Let")
class Let(PrimExpr):
    var: Var = binds()
    value: PrimExpr
    body: PrimExpr

    def _settle(self: Settling) -> None:
        if self.var.dtype != self.value.dtype:
            raise IRError(f"cannot bind a {self.value.dtype} to a {self.var.dtype} variable")
        self.dtype = self.body.dtype


@node("tirx.Call")
class Call(PrimExpr):
    """A call of an intrinsic or of another function. `ty` may be given as a dtype."""

    ty: Type
    op: Expr = field(convert=as_callee)
    args: tuple[Expr, ...] = ()
    attrs: Attrs = EMPTY

    def _settle(self: Settling) -> None:
        self.dtype = scalar_dtype(self.ty) or "void"


@node("tirx.Verbatim")
class Verbatim(Expr):
    """An argument of an unknown operator that is no expression: a list, a region or None."""

    value: Any


@node("tirx.IterVar")
class IterVar(Node):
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
    lhs: tuple[Var, ...] = binds()
    rhs: tuple[Var, ...] = binds()
    result: tuple[PrimExpr, ...]
    identity_element: tuple[PrimExpr, ...]

    def _settle(self) -> None:
        if (
            len({len(part) for part in (self.lhs, self.rhs, self.result, self.identity_element)})
            > 1
        ):
            raise IRError("a reducer needs two variables and an identity for each result")


@node("tirx.Reduce")
class Reduce(PrimExpr):
    combiner: CommReducer
    source: tuple[PrimExpr, ...]
    axis: tuple[IterVar, ...]
    condition: PrimExpr
    value_index: int = 0
    init: tuple[PrimExpr, ...] = ()

    def _settle(self: Settling) -> None:
        if not 0 <= self.value_index < len(self.source):
            raise IRError(f"a reduction has no source {self.value_index}")
        self.dtype = self.source[self.value_index].dtype


@node("tirx.IndexMap")
class IndexMap(Node):
    initial_indices: tuple[Var, ...] = binds()
    final_indices: tuple[PrimExpr, ...]
    inverse_index_map: IndexMap | None = ignored(default=None)


def require_boolean(value: PrimExpr, role: str) -> None:
    if value.dtype != "bool" and data_type(value.dtype).kind != "bool":
        raise IRError(f"{role} must be a bool, not {value.dtype}")


def is_call(value: object, name: str) -> bool:
    """Whether a value is a call of the named intrinsic."""
    return isinstance(value, Call) and isinstance(value.op, Op) and value.op.name == name


def _widen(vector: Any, scalar: PrimExpr) -> None:
    """Give a vector its dtype, and its lanes their one spelling."""
    if not data_type(scalar.dtype).is_scalar:
        raise IRError(f"a vector is made of scalars, not of {scalar.dtype}")
    lanes, scale = vector.lanes, None
    if isinstance(lanes, Mul):
        lanes, scale = (lanes.a, lanes.b) if isinstance(lanes.a, IntImm) else (lanes.b, lanes.a)
    counted = isinstance(lanes, IntImm) and (scale is None) < lanes.value < 2**15
    if not counted or not (scale is None or is_call(scale, "tirx.vscale")):
        raise IRError("lanes must be a number above 1, or T.vscale() times a number")
    count = IntImm("int32", lanes.value)
    vector.lanes = count if scale is None else Mul(scale, count)
    vector.dtype = with_lanes(scalar.dtype, count.value, scalable=scale is not None)
