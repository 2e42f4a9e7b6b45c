"""Relax's expressions, bindings and functions."""

from __future__ import annotations

from typing import ClassVar

from irdsl.ir.attrs import EMPTY, Attrs
from irdsl.ir.expr import BaseFunc, Expr, Settling, Variable, as_callee
from irdsl.ir.fields import IRError, binds, field, ignored, inferred
from irdsl.ir.node import Node, node
from irdsl.ir.tensor_types import FuncType
from irdsl.ir.types import ANY, Type

PACKED_FUNCTION = FuncType(None, ANY, False, "tvm.relax.type.infer_by_ty_args")


@node("relax.expr.Var")
class Var(Variable):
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
    value: str


@node("relax.expr.Call")
class Call(Expr):
    """`ty` is the result's type. `relax.call` builds a call with its defaults and that type."""

    op: Expr = field(convert=as_callee)
    args: tuple[Expr, ...] = ()
    attrs: Attrs = EMPTY
    ty_args: tuple[Type, ...] = ()
    ty: Type = ANY


@node()
class Binding(Node):
    var: Variable = binds(outer=True)
    value: Expr


@node("relax.expr.VarBinding")
class VarBinding(Binding): ...


@node("relax.expr.MatchCast")
class MatchCast(Binding):
    """Checks a value against `ty` at run time, and defines the symbolic variables new in it."""

    var: Variable = binds(pattern=True, outer=True)
    value: Expr
    ty: Type = binds(pattern=True)


@node("relax.expr.BindingBlock")
class BindingBlock(Node):
    bindings: tuple[Binding, ...]


@node("relax.expr.DataflowBlock")
class DataflowBlock(BindingBlock):
    """Pure bindings. Those of its variables that are not DataflowVars are its outputs."""


@node("relax.expr.SeqExpr")
class SeqExpr(Expr):
    """A variable is in scope from its binding on, through the later blocks and the body."""

    blocks: tuple[BindingBlock, ...]
    body: Expr
    ty: Type = inferred(default=None)

    @classmethod
    def convert(cls, value: object) -> Node:
        return SeqExpr((), value) if isinstance(value, Expr) else Node.convert(value)

    def _settle(self: Settling) -> None:
        self.ty = self.ty or self.body.ty


@node("relax.expr.If")
class If(Expr):
    cond: Expr
    true_branch: SeqExpr
    false_branch: SeqExpr
    ty: Type = inferred(default=None)

    def _settle(self: Settling) -> None:
        agree = self.true_branch.ty is self.false_branch.ty
        self.ty = self.ty or (self.true_branch.ty if agree else ANY)


@node("relax.expr.Function")
class Function(BaseFunc):
    """With no `ret_ty`, it is the body's type. A public function has a `global_symbol`."""

    params: tuple[Variable, ...] = binds(pattern=True)
    body: SeqExpr
    ret_ty: Type = field(default=None, convert=lambda ty: ty)
    is_pure: bool = True
    attrs: Attrs = EMPTY

    def _settle(self: Settling) -> None:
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
    global_symbol: str
    ty: Type = PACKED_FUNCTION
    attrs: Attrs = EMPTY
