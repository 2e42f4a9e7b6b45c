"""A small notation for the tests' tables: Python's operators, applied through `fold`."""

import operator

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes import prim
from irdsl.ir.expr import Cast, FloatImm, IntImm, Var

VARIABLES = {
    **dict.fromkeys("nmk", "int64"),
    **dict.fromkeys("ij", "int32"),
    **{"b": "bool", "s": "int8", "u": "uint32", "h": "float16", "x": "float32", "v": "int32x4"},
}
VARIABLES = {name: Var(name, dtype) for name, dtype in VARIABLES.items()}
OPERATORS = {
    **{"add": fold.add, "sub": fold.sub, "mul": fold.mul, "truediv": fold.true_divide},
    **{"floordiv": fold.floordiv, "mod": fold.floormod, "and": fold.bitwise_and},
    **{"lshift": fold.shift_left, "rshift": fold.shift_right},
    **{"lt": fold.lt, "le": fold.le, "gt": fold.gt, "ge": fold.ge, "eq": fold.eq, "ne": fold.ne},
}
SYMBOLS = {
    **{prim.Add: "+", prim.Sub: "-", prim.Mul: "*", prim.FloorDiv: "//", prim.FloorMod: "%"},
    **{prim.LT: "<", prim.LE: "<=", prim.EQ: "==", prim.BitwiseAnd: "&", prim.LShift: "<<"},
    **{prim.And: "and", prim.Or: "or"},
}
MEANINGS = {
    **{prim.Add: operator.add, prim.Sub: operator.sub, prim.Mul: operator.mul},
    **{prim.FloorDiv: operator.floordiv, prim.FloorMod: operator.mod},
    **{prim.Div: fold.truncated, prim.Mod: lambda a, b: a - b * fold.truncated(a, b)},
    **{prim.Min: min, prim.Max: max, prim.LT: operator.lt, prim.LE: operator.le},
    **{prim.EQ: operator.eq, prim.NE: operator.ne, prim.GT: operator.gt, prim.GE: operator.ge},
    **{prim.And: operator.and_, prim.Or: operator.or_},
}


class Held:
    def __init__(self, node):
        self.node = node


def lifted(function):
    return lambda *args: Held(function(*[getattr(arg, "node", arg) for arg in args]))


for name, function in OPERATORS.items():
    setattr(Held, f"__{name}__", lifted(function))
    setattr(Held, f"__r{name}__", lambda a, b, function=function: lifted(function)(b, a))
Held.__neg__ = lifted(fold.neg)

NAMES = {
    **{name: lifted(it) for name, it in vars(fold).items() if callable(it)},
    **{name: Held(var) for name, var in VARIABLES.items()},
    **{"min": lifted(fold.minimum), "max": lifted(fold.maximum), "select": lifted(prim.Select)},
}


def build(formula):
    return eval(formula, dict(NAMES)).node


def spell(node, outer=True):
    """A constant shows its dtype unless it is an int64."""
    if isinstance(node, Var):
        return node.name
    if isinstance(node, IntImm | FloatImm):
        return str(node.value) if node.dtype == "int64" else f"{node.dtype}({node.value})"
    if isinstance(node, Cast | prim.Broadcast):
        return f"{node.dtype}({spell(node.value)})"
    if type(node) not in SYMBOLS:
        return f"{type(node).__name__.lower()}({spell(node.a)}, {spell(node.b)})"
    text = f"{spell(node.a, False)} {SYMBOLS[type(node)]} {spell(node.b, False)}"
    return text if outer else f"({text})"


def value(node, given):
    if isinstance(node, Var | IntImm):
        return given[node] if isinstance(node, Var) else node.value
    return MEANINGS[type(node)](value(node.a, given), value(node.b, given))
