"""Counts and sizes of a function. What cannot be known is None."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from irdsl.ir.expr import Expr, MetadataRef
from irdsl.ir.normal import operands
from irdsl.ir.relax import Call, Constant, DataTypeImm
from irdsl.ir.relax_types import DTensorType, ShapeExpr, TensorType
from irdsl.ir.types import AnyType

from .graph import Graph
from .links import own_part
from .memory import IN_STORAGE, Memory, forwarded, shared_with
from .model import STORAGES, Operation, Output
from .tensors import SHAPE_CLASSES, Sizes, size_in_bytes, total


def statistics(graph: Graph, sizes: Sizes) -> dict[str, Any]:
    ops = list(graph.walk())
    made = [it for op in graph.root.nested() for it in op.results if _is_new_tensor(it)]
    shapes = Counter(it.shape_class for it in made)
    parameters = [size_in_bytes(op.var.ty, sizes) for op in graph.body.parameters]
    inputs = getattr(graph.root.value, "attrs", {}).get("num_input")
    constants = [size_in_bytes(it.ty, sizes) for it in _constants(graph)]
    peak = _Peak(graph, sizes)
    known = peak.known + sum(filter(None, constants))
    counts = Counter(op.name for op in ops)
    return {
        "operations": len(ops),
        "operators": dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))),
        "parameters": len(parameters),
        "parameter_bytes": total(parameters),
        **({"weight_bytes": total(parameters[inputs:])} if isinstance(inputs, int) else {}),
        "constant_bytes": total(constants),
        "peak_live_bytes": known if peak.is_exact and None not in constants else None,
        "peak_live_bytes_at_least": known,
        "tensors": len(made),
        "shapes": {kind: shapes[kind] for kind in SHAPE_CLASSES},
        "dynamic_tensors": [it.label for it in made if it.is_dynamic],
        "quantized_tensors": [it.label for it in made if it.node.name == "quantize"],
    }


def _is_new_tensor(value: Output) -> bool:
    could_be = isinstance(value.type, TensorType | DTensorType | AnyType) and value.shape_class
    return bool(could_be) and forwarded(value) is None


def _constants(graph: Graph) -> Iterator[Expr]:
    """Each once. An omitted one is known by its place in the table."""
    found: dict[object, Expr] = {}
    for op in graph.root.nested():
        parts = [own_part(op)]
        for part in parts:
            if isinstance(part, Constant):
                found[part] = part
            elif isinstance(part, MetadataRef) and "Const" in part.kind:
                found[part.kind, part.index] = part
            parts += operands(part)
    return iter(found.values())


class _Allocations(Memory):
    """A tensor costs nothing beyond its storage, and an `if` takes over one branch's result."""

    def _sources(self, output: Output) -> list[Output] | None:
        if output.node.name in IN_STORAGE:
            return [use.value for use in output.node.slots[:1]]
        return [] if output.node.name in ("constant", "null_value") else shared_with(output)


class _Peak:
    """A value lives from its operation to its last use, and parameters from the start."""

    def __init__(self, graph: Graph, sizes: Sizes) -> None:
        ops, memory = list(graph.root.nested()), _Allocations({})
        start = len(graph.body.parameters)
        spans: dict[Output, list[int]] = {}
        for step, op in enumerate(ops):
            if op.name == "parameter" and op.region is not graph.body:
                continue  # it is another name for an argument
            for use in op.slots:
                for root in memory.roots(use.value):
                    if root in spans:
                        spans[root][1] = step
            for output in op.results:
                if memory.roots(output) == (output,):
                    spans[output] = [max(step, start - 1)] * 2
        changes = [0] * (len(ops) + 1)
        self.is_exact = True
        for output, (first, last) in spans.items():
            size = _allocated_bytes(output.node, output, sizes)
            self.is_exact &= size is not None
            changes[first] += size or 0
            changes[last + 1] -= size or 0
        self.known = max(accumulate(changes))


def _allocated_bytes(op: Operation, output: Output, sizes: Sizes) -> int | None:
    if op.name not in STORAGES or not isinstance(op.value, Call):
        return size_in_bytes(output.type, sizes)
    shape = op.value.args[0] if op.value.args else None
    dims = shape.values if isinstance(shape, ShapeExpr) else None
    # Of one dimension it counts bytes, and of more it counts elements.
    named = (it.value for it in op.value.args if isinstance(it, DataTypeImm))
    dtype = "uint8" if dims is None or len(dims) == 1 else next(named, None)
    return size_in_bytes(TensorType(shape if dims else None, dtype), sizes)
