"""Counts and sizes of a function. What cannot be known is None."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import NotRequired, TypedDict

from irdsl.dialects.relax.nodes import Call, Constant, DataTypeImm, DTensorType, Function
from irdsl.dialects.relax.normal import operands
from irdsl.ir.expr import Expr, MetadataRef
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import AnyType

from .graph import Graph
from .links import without_regions
from .memory import IN_STORAGE, forwarded, memory_roots, shared_with
from .model import STORAGES, Output
from .tensors import SHAPE_CLASSES, Sizes, size_in_bytes, total


class Statistics(TypedDict):
    operations: int
    operators: dict[str, int]
    parameters: int
    parameter_bytes: int | None
    weight_bytes: NotRequired[int | None]
    constant_bytes: int | None
    peak_live_bytes: int | None
    peak_live_bytes_at_least: int
    tensors: int
    shapes: dict[str, int]
    dynamic_tensors: list[str]
    quantized_tensors: list[str]


def statistics(graph: Graph, sizes: Sizes) -> Statistics:
    ops = list(graph.walk())
    made = [it for op in graph.root.nested() for it in op.results if _is_new_tensor(it)]
    shapes = Counter(it.shape_class for it in made)
    parameters = [size_in_bytes(op.var.ty, sizes) for op in graph.body.parameters]
    constants = [size_in_bytes(it.ty, sizes) for it in _constants(graph)]
    peak, is_exact = _peak(graph, sizes)
    known = peak + sum(filter(None, constants))
    counts = Counter(op.name for op in ops)
    found: Statistics = {
        "operations": len(ops),
        "operators": dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))),
        "parameters": len(parameters),
        "parameter_bytes": total(parameters),
        "constant_bytes": total(constants),
        "peak_live_bytes": known if is_exact and None not in constants else None,
        "peak_live_bytes_at_least": known,
        "tensors": len(made),
        "shapes": {kind: shapes[kind] for kind in SHAPE_CLASSES},
        "dynamic_tensors": [it.label for it in made if it.is_dynamic],
        "quantized_tensors": [it.label for it in made if it.node.name == "quantize"],
    }
    function = graph.root.value
    if isinstance(function, Function) and isinstance(count := function.attrs.get("num_input"), int):
        found["weight_bytes"] = total(parameters[count:])
    return found


def _is_new_tensor(value: Output) -> bool:
    could_be = isinstance(value.type, TensorType | DTensorType | AnyType) and value.shape_class
    return bool(could_be) and forwarded(value) is None


def _constants(graph: Graph) -> Iterable[Expr]:
    """The distinct constants. An omitted one is identified by its index in the metadata."""
    found: dict[object, Expr] = {}
    for op in graph.root.nested():
        parts = [without_regions(op)]
        for part in parts:
            if isinstance(part, Constant):
                found[part] = part
            elif isinstance(part, MetadataRef) and "Const" in part.kind:
                found[part.kind, part.index] = part
            parts += operands(part)
    return found.values()


def _allocated_in(output: Output) -> list[Output] | None:
    """A tensor costs nothing beyond its storage, and an `if` takes over one branch's result."""
    op = output.node
    if op.name in IN_STORAGE:
        return [use.value for use in op.slots[:1]]
    is_inner_parameter = op.name == "parameter" and len(list(op.ancestors())) > 2
    is_free = is_inner_parameter or op.name in ("constant", "null_value")
    return [] if is_free else shared_with(output)


def _peak(graph: Graph, sizes: Sizes) -> tuple[int, bool]:
    """The most bytes of known size that are live at once, and whether all sizes are known.

    A value lives from its operation to its last use, and parameters from the start.
    """
    ops = list(graph.root.nested())
    roots, start = memory_roots(ops, _allocated_in), len(graph.body.parameters) - 1
    spans: dict[Output, list[int]] = {}
    for step, op in enumerate(ops):
        for root in (root for use in op.slots for root in roots.get(use.value, ())):
            if root in spans:  # a function that calls itself comes after its own body
                spans[root][1] = step
        spans |= {it: [max(step, start)] * 2 for it in op.results if it in roots[it]}
    changes = [0] * (len(ops) + 1)
    counts = {output: _allocated_bytes(output, sizes) for output in spans}
    for output, (first, last) in spans.items():
        changes[first] += counts[output] or 0
        changes[last + 1] -= counts[output] or 0
    return max(accumulate(changes)), None not in counts.values()


def _allocated_bytes(output: Output, sizes: Sizes) -> int | None:
    op = output.node
    if op.name not in STORAGES or not isinstance(op.value, Call):
        return size_in_bytes(output.type, sizes)
    shape = op.value.args[0] if op.value.args else None
    dims = shape.values if isinstance(shape, ShapeExpr) else None
    # A storage's size is in bytes if it has one dimension, and otherwise in elements.
    named = (it.value for it in op.value.args if isinstance(it, DataTypeImm))
    dtype = "uint8" if dims is None or len(dims) == 1 else next(named, None)
    return size_in_bytes(TensorType(shape if dims else None, dtype), sizes)
