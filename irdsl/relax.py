"""The nodes of Relax, with `call` and `const` to build them and `operator` to declare one."""

from irdsl.dialects.relax.constants import const
from irdsl.dialects.relax.nodes import (
    Binding,
    BindingBlock,
    Call,
    Constant,
    DataflowBlock,
    DataflowVar,
    DataTypeImm,
    DTensorType,
    ExternFunc,
    Function,
    If,
    MatchCast,
    SeqExpr,
    Var,
    VarBinding,
)
from irdsl.dialects.relax.operators.extension import operator
from irdsl.dialects.relax.operators.table import build as call
from irdsl.ir.expr import Expr, GlobalVar, MetadataRef, Op, StringImm, Tuple, TupleGetItem
from irdsl.ir.module import DeviceMesh, DummyGlobalInfo, VDevice
from irdsl.ir.tensor_types import FuncType, ShapeExpr, ShapeType, TensorType
from irdsl.ir.types import AnyType, PrimType, StringType, TupleType, Type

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
