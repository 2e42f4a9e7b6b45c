"""Layouts of the tile dialect."""

from __future__ import annotations

from collections.abc import Sequence

from irdsl.ir.buffer import Layout
from irdsl.ir.expr import PrimExpr
from irdsl.ir.fields import IRError


def normal_layout(layout: object, shape: Sequence[PrimExpr], scope: str) -> Layout | None:
    if layout is None or isinstance(layout, Layout):
        return layout
    raise IRError("expected a layout")
