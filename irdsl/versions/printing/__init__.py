"""Printing for a version that was asked for. Each module here overrides some of the rules."""

from __future__ import annotations

from collections.abc import Callable

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.relax.operators.operator import Spelling
from irdsl.dialects.relax.print.scope import RelaxStyle
from irdsl.dialects.tir.nodes.stmt import AttrStmt
from irdsl.dialects.tir.print.state import TirStyle
from irdsl.printer import MetadataTable, Printer
from irdsl.syntax import tree
from irdsl.versions import Version
from irdsl.versions.conversion.scalars import unwrapped

from . import definitions, expressions, functions, operators  # noqa: F401
from .context import TargetPrinter


class _Style(TirStyle, RelaxStyle):
    def __init__(self, p: TargetPrinter) -> None:
        self.p = p
        for flag in vars(Version).keys() & {*vars(TirStyle), *vars(RelaxStyle)}:
            if not flag.startswith("_"):
                setattr(self, flag, getattr(p.version, flag))

    def respelled(self, call: Call, spelling: Spelling) -> Spelling:
        self.p.at = call.span or self.p.at
        return operators.respelled(self.p, spelling)

    def as_read(self, call: Call) -> Call:
        return call.replace(args=tuple(map(unwrapped, call.args)))

    def attribute_call(self, stmt: AttrStmt) -> tree.Expr | None:
        return definitions.attribute_call(self.p, stmt) if self.only_s_tir else None


def printer_for(version: Version, new_metadata: Callable[[], MetadataTable]) -> Printer:
    p = TargetPrinter(version, new_metadata)
    p.style.update(dict.fromkeys((TirStyle, RelaxStyle), _Style(p)))
    return p
