"""The nodes of TIR. Its intrinsics and dtypes are here too: `tir.exp(x)` is `T.exp(x)`."""

from typing import TYPE_CHECKING

from irdsl.dialects.tile.nodes import LambdaExpr, ScopeIdDef, TilePrimitiveCall
from irdsl.dialects.tir.nodes.buffer import (
    Buffer,
    BufferLoad,
    BufferRegion,
    BufferType,
    Layout,
    MatchBufferRegion,
)
from irdsl.dialects.tir.nodes.layout import ComposeLayout, Iter, TensorMapType, TileLayout
from irdsl.dialects.tir.nodes.prim import (
    EQ,
    GE,
    GT,
    LE,
    LT,
    NE,
    Add,
    And,
    BinaryOp,
    BitwiseAnd,
    BitwiseNot,
    BitwiseOr,
    BitwiseXor,
    Broadcast,
    Call,
    CommReducer,
    Comparison,
    Div,
    FloorDiv,
    FloorMod,
    IndexMap,
    IterVar,
    Let,
    LShift,
    Max,
    Min,
    Mod,
    Mul,
    Not,
    Or,
    Ramp,
    Reduce,
    RShift,
    Select,
    Shuffle,
    Sub,
)
from irdsl.dialects.tir.nodes.stmt import (
    AllocBuffer,
    AssertStmt,
    AttrStmt,
    Bind,
    BufferStore,
    DeclBuffer,
    Evaluate,
    For,
    IfThenElse,
    PrimFunc,
    Return,
    SBlock,
    SBlockRealize,
    SeqStmt,
    Stmt,
    While,
    sequence,
    statements,
)
from irdsl.ir.expr import (
    Cast,
    Expr,
    FloatImm,
    GlobalVar,
    IntImm,
    Op,
    PrimExpr,
    Range,
    StringImm,
    Var,
)
from irdsl.ir.module import Target
from irdsl.ir.types import PointerType, PrimType

__all__ = [
    "EQ",
    "GE",
    "GT",
    "LE",
    "LT",
    "NE",
    "Add",
    "AllocBuffer",
    "And",
    "AssertStmt",
    "AttrStmt",
    "BinaryOp",
    "Bind",
    "BitwiseAnd",
    "BitwiseNot",
    "BitwiseOr",
    "BitwiseXor",
    "Broadcast",
    "Buffer",
    "BufferLoad",
    "BufferRegion",
    "BufferStore",
    "BufferType",
    "Call",
    "Cast",
    "CommReducer",
    "Comparison",
    "ComposeLayout",
    "DeclBuffer",
    "Div",
    "Evaluate",
    "Expr",
    "FloatImm",
    "FloorDiv",
    "FloorMod",
    "For",
    "GlobalVar",
    "IfThenElse",
    "IndexMap",
    "IntImm",
    "Iter",
    "IterVar",
    "LShift",
    "LambdaExpr",
    "Layout",
    "Let",
    "MatchBufferRegion",
    "Max",
    "Min",
    "Mod",
    "Mul",
    "Not",
    "Op",
    "Or",
    "PointerType",
    "PrimExpr",
    "PrimFunc",
    "PrimType",
    "RShift",
    "Ramp",
    "Range",
    "Reduce",
    "Return",
    "SBlock",
    "SBlockRealize",
    "ScopeIdDef",
    "Select",
    "SeqStmt",
    "Shuffle",
    "Stmt",
    "StringImm",
    "Sub",
    "Target",
    "TensorMapType",
    "TileLayout",
    "TilePrimitiveCall",
    "Var",
    "While",
    "sequence",
    "statements",
]


if TYPE_CHECKING:  # the common ones; a `__getattr__` would let any misspelt name pass

    def _any(*args: object, **options: object) -> PrimExpr: ...

    exp = exp2 = exp10 = log = log1p = log2 = log10 = sqrt = rsqrt = pow = erf = sigmoid = _any
    sin = cos = tan = sinh = cosh = tanh = asin = acos = atan = asinh = acosh = atanh = _any
    atan2 = copysign = hypot = ldexp = nextafter = fmod = fma = popcount = clz = _any
    abs = fabs = floor = ceil = trunc = round = nearbyint = isnan = isinf = isfinite = _any
    min = max = min_value = max_value = infinity = all = any = if_then_else = likely = _any
    floordiv = floormod = truncdiv = truncmod = ceildiv = div = indexdiv = indexmod = _any
    bitwise_not = bitwise_and = bitwise_or = bitwise_xor = shift_left = shift_right = _any
    cast = const = reinterpret = broadcast = ramp = vscale = address_of = assume = undef = _any
    call_extern = call_pure_extern = call_llvm_intrin = call_llvm_pure_intrin = _any
    call_packed = call_intrin = tvm_access_ptr = tvm_storage_sync = atomic_add = _any
    int8 = int16 = int32 = int64 = uint8 = uint16 = uint32 = uint64 = bool = _any
    float16 = bfloat16 = float32 = float64 = _any
else:

    def __getattr__(name: str) -> object:
        from irdsl.dialects import TIR
        from irdsl.ir.errors import suggestion

        found = None if name.startswith("_") else TIR.lookup(name)
        if not callable(found):
            hint = "" if name.startswith("_") else suggestion(name, [*__all__, *TIR.names()])
            hint = "; write it in the text of irdsl.build" if found else hint
            raise AttributeError(f"module 'irdsl.tir' has no attribute {name!r}{hint}")
        return found
