"""The nodes of Relax, with `call` and `const` to build them and `operator` to declare one."""

from irdsl.ir.expr import Expr, GlobalVar, MetadataRef, Op, StringImm, Tuple, TupleGetItem
from irdsl.ir.module import DeviceMesh, DummyGlobalInfo, VDevice
from irdsl.ir.relax import (
    Binding,
    BindingBlock,
    Call,
    Constant,
    DataflowBlock,
    DataflowVar,
    DataTypeImm,
    ExternFunc,
    Function,
    If,
    MatchCast,
    SeqExpr,
    Var,
    VarBinding,
)
from irdsl.ir.relax_types import DTensorType, FuncType, ShapeExpr, ShapeType, TensorType
from irdsl.ir.tensor import const
from irdsl.ir.types import AnyType, PrimType, StringType, TupleType, Type
from irdsl.ops.relax.extension import operator
from irdsl.ops.relax.table import build as call

__all__ = [
    "AnyType",
    "Binding",
    "BindingBlock",
    "Call",
    "Constant",
    "DTensorType",
    "DataTypeImm",
    "DataflowBlock",
    "DataflowVar",
    "DeviceMesh",
    "DummyGlobalInfo",
    "Expr",
    "ExternFunc",
    "FuncType",
    "Function",
    "GlobalVar",
    "If",
    "MatchCast",
    "MetadataRef",
    "Op",
    "PrimType",
    "SeqExpr",
    "ShapeExpr",
    "ShapeType",
    "StringImm",
    "StringType",
    "TensorType",
    "Tuple",
    "TupleGetItem",
    "TupleType",
    "Type",
    "VDevice",
    "Var",
    "VarBinding",
    "call",
    "const",
    "operator",
]
