"""What TIR means."""

import operator
from collections.abc import Mapping

from irdsl.interpreter import SCALARS, Machine, Unsupported
from irdsl.ir.expr import Cast, FloatImm, IntImm, PrimExpr, Var, Variable

from ..nodes import prim

_OPERATORS = {
    prim.Add: operator.add,
    prim.Sub: operator.sub,
    prim.Mul: operator.mul,
    prim.FloorDiv: operator.floordiv,
    prim.FloorMod: operator.mod,
    prim.Min: min,
    prim.Max: max,
}


@SCALARS.register(PrimExpr)
def _evaluate(machine: Machine, expr: PrimExpr, values: Mapping[Variable, object]) -> object:
    if isinstance(expr, IntImm | FloatImm):
        return expr.value
    if isinstance(expr, Var) and expr in values:
        return values[expr]
    if isinstance(expr, Cast) and expr.dtype == "int64":
        return _evaluate(machine, expr.value, values)
    if isinstance(expr, prim.BinaryOp) and type(expr) in _OPERATORS:
        a, b = (_evaluate(machine, it, values) for it in (expr.a, expr.b))
        return _OPERATORS[type(expr)](a, b)  # type: ignore[operator]
    raise Unsupported(f"cannot evaluate a {expr.type_key}", expr)
