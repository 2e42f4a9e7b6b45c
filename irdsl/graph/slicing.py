"""The part of a function that one value needs."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping

from irdsl.dialects.relax.nodes import Function, Var
from irdsl.dialects.relax.operators.algebra import defined_by, erase
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import BaseFunc, Expr, Variable
from irdsl.ir.fields import IRError

from .edits import FORCE_PURE
from .graph import Graph
from .links import attach
from .memory import Writes, may_share_with, memory_roots
from .model import Operation, Output
from .rebuild import Rebuilder


def slice_function(
    graph: Graph, target: Operation, index: int | None, functions: Mapping[str, BaseFunc]
) -> Function:
    """A function that returns what `target` gives, or a field of it. This changes the graph.

    A value inside a branch or an inner function is lifted out, with that function's parameters.
    """
    result = _new_return(graph, target, index)
    path = list(result.ancestors())[-2::-1]
    kept = _Dependencies(graph, Writes(functions), result).kept
    if any(op in kept for op in path[:-1]):
        raise IRError(f"{target.label} needs a call of the function that it is in")
    regions = [op.region for op in path]
    ops = [op for region in regions for op in region.operations]
    builder = Rebuilder(graph.links, kept)
    body = builder.sequence(graph.body, ops, result)
    parameters = [op for region in regions for op in region.parameters if op in kept]
    params = tuple([builder.variable(op) for op in parameters])
    ret_ty = erase(body.ty, set(defined_by([param.ty for param in params])))
    around = [op.value for op in result.ancestors() if isinstance(op.value, Function)]
    attrs, pure = _attributes(graph, around[-1].attrs, kept), all(it.is_pure for it in around)
    if pure and any(it.attrs.get(FORCE_PURE) for it in around):
        attrs[FORCE_PURE] = True
    elif not pure:
        attrs.pop(FORCE_PURE, None)
    return Function(params, body, ret_ty, pure, Attrs(attrs))


def _new_return(graph: Graph, target: Operation, index: int | None) -> Operation:
    if not target.results:
        raise IRError(f"{target.label} gives nothing")
    outputs = target.results if index is None else [target.results[index]]
    operand: Expr = target.var if index is None else Var("")
    result = Operation("return", Var(""), operand, target.region)
    result.position = target.region.result.position
    attach(result, operand, outputs)
    graph.editor_of(target).promote(target)
    return result


def _attributes(graph: Graph, attrs: Attrs, kept: set[Operation]) -> dict[str, object]:
    """The attributes, with `num_input` and `params` adjusted to the remaining parameters."""
    changed, parameters = dict(attrs), graph.body.parameters
    if isinstance(count := attrs.get("num_input"), int):
        changed["num_input"] = sum(op in kept for op in parameters[:count])
        weights = attrs.get("params")
        if isinstance(weights, tuple) and len(weights) == len(parameters[count:]):
            pairs = zip(weights, parameters[count:], strict=True)
            changed["params"] = tuple([weight for weight, op in pairs if op in kept])
    return changed


class _Dependencies:
    """All that a result depends on: through operands, through types, and through memory."""

    def __init__(self, graph: Graph, writes: Writes, result: Operation) -> None:
        self.path = set(result.ancestors())
        self.regions = {op.region for op in self.path}
        self.ranks = {op: rank for rank, op in enumerate(graph.root.nested())}
        self.ranks[result] = self.ranks[result.region.result]
        self.writers: dict[Output, deque[Operation]] = {}
        written = [(op, value) for op in self.ranks for value in writes.written(op)]
        self.roots = memory_roots(self.ranks, may_share_with) if written else {}
        for op, value in written:
            for root in self.roots[value] if self._can_run(op) else ():
                self.writers.setdefault(root, deque()).append(op)
        self.kept: set[Operation] = set()
        self.symbols: dict[Variable, Operation] = {}  # those of signatures, with their entries
        self._keep(result)
        self._define_symbols()

    def _can_run(self, op: Operation) -> bool:
        """The other branch of an `if` around the result never runs."""
        return next(it for it in op.ancestors() if it.region in self.regions) not in self.path

    def _keep(self, first: Operation) -> None:
        stack = [first]
        while stack:
            if (op := stack.pop()) in self.kept:
                continue
            self.kept.add(op)
            for use in op.slots:
                stack.append(use.value.node)
                for root in self.roots.get(use.value, ()):
                    writers = self.writers.get(root)
                    while writers and self.ranks[writers[0]] < self.ranks[op]:
                        stack.append(writers.popleft())
            for var, definer in op.needs.items():
                if definer.name == "entry":
                    self.symbols[var] = definer
                else:
                    stack.append(definer)
            for region in op.regions:
                stack += (*region.parameters, region.result)
            if op.region not in self.regions and op.region.owner:
                stack.append(op.region.owner)

    def _define_symbols(self) -> None:
        """Keep an unused parameter if only its type defines a symbolic variable."""
        defined = set(defined_by(op.var.ty for op in self.kept if op.name == "parameter"))
        definers: dict[tuple[Operation, Variable], Operation] = {}
        for op in self.ranks:
            for var in defined_by([op.var.ty]) if op.name == "parameter" else ():
                definers.setdefault((op.region.entry, var), op)
        while self.symbols:
            var, entry = self.symbols.popitem()
            if var not in defined and (found := definers.get((entry, var))):
                defined.update(defined_by([found.var.ty]))
                self._keep(found)
