"""What makes a kernel of the tile dialect ill-formed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

from irdsl.dialects import TILE
from irdsl.dialects.tir.arith.simplify import prove_different, prove_equal
from irdsl.dialects.tir.nodes.buffer import BufferRegion
from irdsl.dialects.tir.nodes.stmt import AttrStmt
from irdsl.ir.display import show
from irdsl.ir.expr import IntImm, PrimExpr
from irdsl.ir.node import Node
from irdsl.ir.traverse import walk
from irdsl.toolkit import Checker

from . import primitives
from .nodes import SCOPE_IDS, ScopeIdDef, TilePrimitiveCall

WARP_SIZE = 32
WARP_KINDS = ("warp_id", "lane_id", "warpgroup_id", "warp_id_in_wg")

_KINDS = {scopes: kind for kind, scopes in SCOPE_IDS.items()}
# The count of the third kind is the product of the other two, as warps times lanes are threads.
PRODUCTS = [
    (outer, inner, _KINDS[wide, narrow])
    for ((wide, a), outer), ((b, narrow), inner) in product(_KINDS.items(), repeat=2)
    if a == b and (wide, narrow) in _KINDS
]


@TILE.lint("scope-extents", ScopeIdDef, severity="error")
def _scope_ids(node: ScopeIdDef, checker: Checker) -> None:
    """The extents of a kernel's scope ids contradict each other."""
    entries = (it for it in reversed(checker.parents) if _is_device_entry(it))
    if (kernel := next(entries, None)) and checker.complete and checker.is_first(kernel):
        inner = {
            p for it in walk(kernel) if it is not kernel and _is_device_entry(it) for p in walk(it)
        }
        own = [it for it in walk(kernel) if isinstance(it, ScopeIdDef) and it not in inner]
        if fault := _scope_fault(own):
            checker.error("scope-extents", fault[0], fault[1].span)


def _is_device_entry(node: Node) -> bool:
    return isinstance(node, AttrStmt) and node.attr_key == "tirx.device_entry"


def _scope_fault(definitions: Sequence[ScopeIdDef]) -> tuple[str, ScopeIdDef] | None:
    """Why the ids of one kernel contradict each other, and the first at which they do."""
    counts: dict[str, int] = {}
    kinds = {it.kind for it in definitions}
    for it in definitions:
        if it.kind == "cta_id_in_pair" and "cta_id_in_cluster" not in kinds:
            return "T.cta_id_in_pair needs a T.cta_id_in_cluster in the same kernel", it
        constants = [extent.value for extent in it.extents or () if isinstance(extent, IntImm)]
        if len(constants) == len(it.ids) and (fault := _add(counts, it.kind, prod(constants))):
            return fault, it
    threads = counts.get("thread_id", WARP_SIZE)
    if threads % WARP_SIZE and kinds.intersection(WARP_KINDS):
        return f"{threads} threads do not make whole warps of {WARP_SIZE}", definitions[-1]
    return None


def _add(counts: dict[str, int], kind: str, count: int) -> str | None:
    """Note how many ids there are of one kind, and all that follows from it."""
    pending: list[tuple[str, int, int]] = [(kind, count, 1)]
    while pending:
        kind, total, parts = pending.pop()
        if total <= 0:
            return f"T.{kind} needs an extent above zero"
        if total % parts:
            return f"the extents of this kernel leave {total}/{parts} for T.{kind}"
        if kind not in counts:
            counts[kind] = total // parts
            pending += _implied(counts)
        elif counts[kind] != total // parts:
            return (
                f"the extents of this kernel give T.{kind} both {counts[kind]} and {total // parts}"
            )
    return None


def _implied(counts: dict[str, int]) -> Iterator[tuple[str, int, int]]:
    """Kinds, each with its count as a fraction."""
    for outer, inner, whole in PRODUCTS:
        if outer in counts and inner in counts:
            yield whole, counts[outer] * counts[inner], 1
        elif whole in counts and (outer in counts or inner in counts):
            known, missing = (outer, inner) if outer in counts else (inner, outer)
            yield missing, counts[whole], counts[known]


@TILE.lint("unknown-operator", TilePrimitiveCall)
def _known_primitive(call: TilePrimitiveCall, checker: Checker) -> None:
    if (name := call.op.name.removeprefix(primitives.PREFIX)) not in primitives.PARAMETERS:
        checker.unknown_operator("T.tile", name, primitives.PARAMETERS)


@TILE.lint("copy-shape", TilePrimitiveCall, severity="error")
def _copy(call: TilePrimitiveCall, checker: Checker) -> str | None:
    """A copy changes the shape of what it moves, which only a bulk tensor copy may do."""
    copies = call.op.name in ("tirx.tile.copy", "tirx.tile.copy_async")
    shapes = [_squeezed(it) for it in call.args if isinstance(it, BufferRegion)]
    if not copies or len(shapes) != 2 or (call.dispatch or "").startswith("tma_"):
        return None
    target, source = shapes
    if len(target) == len(source) and not any(map(prove_different, target, source)):
        return None
    return f"a region of shape {show(source)} cannot be copied to one of shape {show(target)}"


def _squeezed(region: BufferRegion) -> tuple[PrimExpr, ...]:
    return tuple(part.extent for part in region.region if not prove_equal(part.extent, 1))
