"""What Python's operators build from scalar expressions."""

from __future__ import annotations

from typing import Any

from irdsl.dialects.tir.nodes import prim
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import FloatImm, IntImm, PrimExpr, as_prim

from .fold import Binary


def _unfolded(build: type[prim.Comparison]) -> Binary:
    """`==` and `!=` neither fold nor cast. Only a literal adapts, and a scalar spreads."""

    def compare(a: Any, b: Any) -> PrimExpr:
        a, b = _adapted(a, b), _adapted(b, a)
        return build(a, b) if a.dtype == b.dtype else build(_spread(a, b), _spread(b, a))

    return compare


def _adapted(value: Any, other: Any) -> PrimExpr:
    if not isinstance(value, int | float):
        return as_prim(value)
    like = data_type(as_prim(other).dtype)
    if like.is_float:
        return FloatImm(like.element, value)
    return as_prim(value) if isinstance(value, float) else IntImm(like.element, value)


def _spread(value: PrimExpr, other: PrimExpr) -> PrimExpr:
    lanes = data_type(other.dtype).lanes
    alone = data_type(value.dtype).is_scalar and lanes > 1
    return prim.Broadcast(value, IntImm("int32", lanes)) if alone else value


def _logical(build: type[prim.LogicalOp], on_vectors: Binary) -> Binary:
    def join(a: Any, b: Any) -> Any:
        a, b = as_prim(a), as_prim(b)
        scalars = data_type(a.dtype).is_scalar and data_type(b.dtype).is_scalar
        return build(a, b) if scalars else on_vectors(a, b)

    return join
