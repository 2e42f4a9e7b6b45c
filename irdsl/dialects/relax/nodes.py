"""Relax's nodes. The types of tensors, shapes and functions are shared, and lie in the core."""

from typing import ClassVar, TypeAlias

from irdsl.ir.attrs import EMPTY, Attrs
from irdsl.ir.expr import (
    BaseFunc,
    Callee,
    Expr,
    Operand,
    Operands,
    PrimExpr,
    Variable,
    as_callee,
)
from irdsl.ir.fields import Converted, IRError, Many, binds, field, ignored, inferred
from irdsl.ir.module import DeviceMesh
from irdsl.ir.node import Node, node
from irdsl.ir.tensor_types import FuncType, TensorType
from irdsl.ir.types import ANY, PrimType, Type, Types


@node("legacy.PrimValueType")
class PrimValueType(PrimType):
    """`R.Prim(value=n)`: up to TVM 0.25, a scalar's type could name its value."""

    value: PrimExpr


@node("relax.DTensorType")
class DTensorType(Type):
    """The type of a distributed tensor. `placement` has "R" or "S[axis]" for each mesh axis."""

    tensor_ty: TensorType
    device_mesh: DeviceMesh
    placement: Many[str]


def undistributed(ty: Type) -> Type:
    """The type of the whole tensor, for a distributed one. Any other type stays as it is."""
    return ty.tensor_ty if isinstance(ty, DTensorType) else ty


PACKED_FUNCTION = FuncType(None, ANY, False, "tvm.relax.type.infer_by_ty_args")


@node("relax.expr.Var")
class Var(Variable):
    """A variable of Relax. One of a scalar type is a `tir.Var`."""

    name: str = ignored()
    ty: Type = ANY


@node("relax.expr.DataflowVar")
class DataflowVar(Var):
    """A variable that ends with its dataflow block."""

    in_dataflow: ClassVar[bool] = True


@node("relax.expr.Constant")
class Constant(Expr):
    """A tensor. `data` holds its elements row by row, little-endian."""

    data: bytes
    ty: Type


@node("relax.expr.DataTypeImm")
class DataTypeImm(Expr):
    """A dtype as a value."""

    value: str


@node("relax.expr.Call")
class Call(Expr):
    """A call, whose result has the type `ty`. `relax.call` fills in that and the defaults."""

    op: Callee = field(convert=as_callee)
    args: Operands = field(default=())
    attrs: Attrs = EMPTY
    ty_args: Types = field(default=())
    ty: Type = ANY


@node()
class Binding(Node):
    """A line of a function that defines a variable."""

    var: Variable = binds(outer=True)
    value: Operand


@node("relax.expr.VarBinding")
class VarBinding(Binding):
    """`var = value`."""


@node("relax.expr.MatchCast")
class MatchCast(Binding):
    """Checks a value against `ty` at run time, and defines the symbolic variables new in it."""

    var: Variable = binds(pattern=True, outer=True)
    value: Operand
    ty: Type = binds(pattern=True)


@node("relax.expr.BindingBlock")
class BindingBlock(Node):
    """Bindings that run in order, and may have effects."""

    bindings: Many[Binding]


@node("relax.expr.DataflowBlock")
class DataflowBlock(BindingBlock):
    """Pure bindings. Those of its variables that are not DataflowVars are its outputs."""


@node("relax.expr.SeqExpr")
class SeqExpr(Expr):
    """Blocks of bindings, and their result. A variable is in scope from its binding on."""

    blocks: Many[BindingBlock]
    body: Operand
    ty: Type = inferred(default=None)

    @classmethod
    def convert(cls, value: object) -> Node:
        return SeqExpr((), value) if isinstance(value, Expr) else Node.convert(value)

    def _settle(self) -> None:
        self.ty = self.ty or self.body.ty


Body: TypeAlias = Converted[SeqExpr, Expr]


@node("relax.expr.If")
class If(Expr):
    """A choice between two sequences, whose result is that of the one taken."""

    cond: Expr
    true_branch: Body
    false_branch: Body
    ty: Type = inferred(default=None)

    def _settle(self) -> None:
        agree = self.true_branch.ty is self.false_branch.ty
        self.ty = self.ty or (self.true_branch.ty if agree else ANY)


@node("relax.expr.Function")
class Function(BaseFunc):
    """A Relax function. `ret_ty` defaults to its body's type. A public one has a global_symbol."""

    params: Many[Variable] = binds(pattern=True)
    body: Body
    ret_ty: Converted[Type, Type | None] = field(default=None, convert=lambda ty: ty)
    is_pure: bool = True
    attrs: Attrs = EMPTY

    def _settle(self) -> None:
        self.ret_ty = self.ret_ty or self.body.ty
        if not isinstance(self.ret_ty, Type):
            raise IRError("a function's ret_ty must be a type")

    @property
    def ty(self) -> FuncType:
        return FuncType(tuple(param.ty for param in self.params), self.ret_ty, self.is_pure)

    @property
    def ret_struct_info(self) -> Type:
        return self.ret_ty


@node("relax.expr.ExternFunc")
class ExternFunc(BaseFunc):
    """A packed function, which is looked up by its name at run time."""

    global_symbol: str
    ty: Type = PACKED_FUNCTION
    attrs: Attrs = EMPTY
