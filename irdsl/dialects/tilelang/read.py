"""The names of TVM's to which TileLang gives other arguments."""

from __future__ import annotations

from irdsl.dialects import TILELANG
from irdsl.dialects.tir.intrinsics import generic_call
from irdsl.ir.node import Node


@TILELANG.overload("reduce")
def _reduce(*args: object, **annotations: object) -> Node | None:
    """`T.reduce(source, target, "max", axis, clear)`"""
    return generic_call("reduce", args, annotations) if len(args) >= 5 else None


@TILELANG.overload("ptx_ldmatrix")
def _load_matrix(*args: object) -> Node | None:
    """`T.ptx_ldmatrix(transposed, count, source, target)`"""
    return generic_call("ptx_ldmatrix", args, {}) if len(args) == 4 else None
