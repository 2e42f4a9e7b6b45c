"""The parts of a function that a reader works out from other parts."""

from __future__ import annotations

from typing import Any

from irdsl.dialects.relax.nodes import Binding
from irdsl.dialects.tir.arith.simplify import same
from irdsl.dialects.tir.nodes.stmt import DeclBuffer, For
from irdsl.ir.equality import structural_equal
from irdsl.ir.fields import IRError

from .outline import Item, Outline
from .pairing import Difference


def types_differ(left: Item, right: Item) -> bool:
    """Whether two items take their types from callees or bodies whose own types differ."""
    pairs = zip(_type_givers(left), _type_givers(right), strict=False)
    return any(not structural_equal(a.ty, b.ty, map_free_vars=True) for a, b in pairs)


def _type_givers(item: Item) -> list[Any]:
    if item.kind == "ret_ty":
        return [_holder(item).body]
    if isinstance(item.step.value, Binding) and item.children:
        return [item.step.value.value]
    return item.callees


def is_in_view(item: Item, difference: Difference) -> bool:
    """Whether a difference is in the type of a view, which follows the buffer that it views."""
    if not isinstance(item.step.value, DeclBuffer):
        return False
    trail = difference.trail
    while trail[3] and trail[3][3]:
        trail = trail[3]
    return trail[2] == "buffer"


def is_inferred_region(item: Item) -> bool:
    """Whether a block's reads or writes are those that its body implies."""
    from irdsl.dialects.tir.arith.regions import infer_regions

    try:
        implied = infer_regions(_holder(item))[item.kind == "writes"]
    except IRError:
        return False
    return structural_equal(item.step.value, implied)


def follows_loop(axis: Item, outline: Outline) -> bool:
    """Whether an axis has the extent of the loop that it is bound to, as `T.axis.remap` gives."""
    variable: Any = axis.parts[-1].value
    definer, dom = outline.definers.get(variable), getattr(axis.step.value, "dom", None)
    loop = definer and definer.step.value
    if not (isinstance(loop, For) and dom):
        return False
    return same(dom.min, loop.min) and same(dom.extent, loop.extent)


def _holder(item: Item) -> Any:
    return item.step.parent and item.step.parent.value
