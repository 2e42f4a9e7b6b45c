"""The nodes that both dialects use, and the spelling of a node class that has none."""

from __future__ import annotations

from typing import Any

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.simplify import extent, same
from irdsl.ir.expr import GlobalVar, IntImm, MetadataRef, Op, PrimExpr, Range, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import DummyGlobalInfo, Target, VDevice
from irdsl.ir.node import Node
from irdsl.ir.types import OmittedType, StringType
from irdsl.syntax import tree

from .context import EXPRESSIONS, STATEMENTS, Printer


@EXPRESSIONS.register(Node)
def by_fields(p: Printer, node: Node) -> tree.Expr:
    """Any node can be written as its key and its fields."""

    def spelled() -> tree.Expr:
        return p.call("I.node", node.type_key, **{n: getattr(node, n) for n in node.positional})

    if isinstance(node, Variable):
        return p.use_undefined(node, lambda name: tree.Assign([name], spelled()))
    return spelled()


@STATEMENTS.register(Node)
def _as_statement(p: Printer, node: Node) -> None:
    p.emit(tree.ExprStmt(p.expr(node)))


@EXPRESSIONS.register(GlobalVar)
def _global(p: Printer, function: GlobalVar) -> tree.Expr:
    if function.name in p.function_names:
        return tree.Name(f"Module.{p.function_names[function.name]}")
    return p.call("I.GlobalVar", function.name)


def range_end(part: Range) -> PrimExpr | None:
    """Where a range stops, unless reading its two ends would give another extent."""
    try:
        stop = fold.add(part.min, part.extent)
        return stop if same(extent(part.min, stop), part.extent) else None
    except IRError:
        return None


def exact_range(p: Printer, part: Range) -> tree.Expr:
    return p.call("tvm.ir.Range.from_min_extent", part.min, part.extent)


def starts_at_zero(part: Range) -> bool:
    start = part.min
    return isinstance(start, IntImm) and start.value == 0 and start.dtype == part.extent.dtype


@EXPRESSIONS.register(Range)
def _range(p: Printer, part: Range) -> tree.Expr:
    stop = range_end(part)
    inside = len(p.levels) > 2 or p.module is None
    return (
        p.call("T.Range" if inside else "I.Range", part.min, stop) if stop else exact_range(p, part)
    )


@EXPRESSIONS.register(VDevice)
def _device(p: Printer, device: VDevice) -> tree.Expr:
    config = device.target and device.target.config
    return p.call("I.vdevice", config, device.vdevice_id, device.memory_scope)


def _in_metadata(p: Printer, value: Any) -> tree.Expr:
    return p.metadata.reference(value)


EXPRESSIONS.update(
    {
        Op: lambda p, op: p.call("I.Op", op.name),
        Target: lambda p, target: p.call("T.target", target.config),
        DummyGlobalInfo: lambda p, info: p.call("I.dummy_global_info"),
        StringType: lambda p, ty: p.call("I.StringType"),
        MetadataRef: _in_metadata,
        OmittedType: _in_metadata,
    }
)
