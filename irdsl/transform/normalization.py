"""Bringing IR that a pass has edited back to the form that the reader gives."""

from __future__ import annotations

from typing import TypeVar, cast

from irdsl.dialects.relax import nodes as relax
from irdsl.dialects.relax.normal import is_normal
from irdsl.dialects.relax.operators.algebra import Fit, erase, fit, join
from irdsl.dialects.relax.operators.calls import infer, is_pure
from irdsl.dialects.relax.operators.operator import Mismatch
from irdsl.dialects.relax.operators.shapes import alike
from irdsl.dialects.relax.read.builder import Builder, variable
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.stmt import SBlock
from irdsl.ir.collector import paused_gc
from irdsl.ir.expr import BaseFunc, Expr, GlobalVar, MetadataRef, Statement, Tuple, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.scope import ScopeRewriter, ScopeWalker, Visit
from irdsl.ir.span import Span
from irdsl.ir.traverse import rewrite
from irdsl.ir.types import ANY, AnyType, Type

from .functions import callees_first

N = TypeVar("N", bound=Node)


class Normalizer(ScopeRewriter):
    """Normalizes one function. `functions` are those of its module, as far as they are done."""

    def __init__(self, root: Node, functions: dict[str, BaseFunc]) -> None:
        super().__init__()
        self.root = root
        self.functions = functions
        self.values: dict[Variable, Expr] = {}  # of the new bindings
        self.defined: set[Variable] = set()
        self.names: set[str] = set()

    def run(self) -> Node:
        new = self.rewritten(self.root)
        if isinstance(self.root, relax.Function) or not isinstance(self.root, BaseFunc):
            if isinstance(new, Expr) and not isinstance(new, BaseFunc) and not is_normal(new):
                new = relax.SeqExpr((), new)
            new = self.flattened(new)
        return new

    @property
    def holder(self) -> Node:
        """The node around the current one, or at the root that one itself."""
        return self.parents[-2:][0]

    def is_stale(self, old: Node, new: Node) -> bool:
        """Whether a node's type has to be inferred again."""
        return True

    def renewed(self, var: Variable) -> Variable:
        new, repeats = super().renewed(var), var in self.defined
        self.defined.add(var)
        self.names.add(var.name)
        return var.replace() if new is var and repeats and self._defines_once() else new

    def _defines_once(self) -> bool:
        """A thread's variable may be launched twice, and a reducer's may serve several."""
        is_statement = isinstance(self.parents[-1], Statement | relax.Binding | BaseFunc)
        return is_statement or isinstance(self.holder, SBlock)

    def leave(self, node: Node, changes: dict[str, object]) -> Node:
        new = super().leave(node, changes)
        if isinstance(new, GlobalVar) and new.name in self.functions:
            ty = self.functions[new.name].ty
            return new if alike(ty, new.ty) else new.replace(ty=ty)
        if not self.is_stale(node, new):
            if isinstance(new, relax.VarBinding):
                self.values[new.var] = new.value
            return new
        if isinstance(new, relax.Call):
            return self._call(new)
        if isinstance(node, relax.VarBinding) and isinstance(new, relax.VarBinding):
            return self._binding(node, new)
        if isinstance(new, relax.SeqExpr):
            return _with_type(new, erase(new.body.ty, _Outside(self)))
        if isinstance(new, relax.If):
            return _with_type(new, join(new.true_branch.ty, new.false_branch.ty))
        if isinstance(node, relax.Function) and isinstance(new, relax.Function):
            return self._function(node, new)
        return new

    def _call(self, call: relax.Call) -> relax.Call:
        try:
            ty = infer(call, self.values.get)
        except Mismatch as error:
            if any(map(self._is_omitted, call.args)):
                return call
            raise IRError(f"{call.span!r}: {error}" if call.span else str(error)) from None
        if fit(ty, call.ty) == Fit.ALWAYS:
            is_same = fit(call.ty, ty) == Fit.ALWAYS  # as `n + 1` and `1 + n` are
            if is_same or isinstance(ty, AnyType) or any(map(self._is_omitted, call.args)):
                return call
        return call.replace(ty=ty)

    def _is_omitted(self, value: Expr) -> bool:
        """Whether an operand holds a constant that a dump left out, and its type with it."""
        if isinstance(value, Tuple):
            return any(map(self._is_omitted, value.fields))
        bound = self.values.get(value) if isinstance(value, Variable) else value
        return isinstance(bound, MetadataRef)

    def _binding(self, old: relax.VarBinding, new: relax.VarBinding) -> relax.VarBinding:
        var, value = new.var, new.value
        if not (isinstance(value.ty, AnyType) or alike(var.ty, value.ty)):
            ty = value.ty
            typed = var.replace(ty=ty) if var.in_dataflow else variable(var.name, ty, var.span)
            if isinstance(value, relax.Function):  # it may call itself
                value = rewrite(value, {var: typed}.get)
            self.current[old.var] = typed
            new = new.replace(var=typed, value=value)
        self.values[new.var] = new.value
        return new

    def _function(self, old: relax.Function, new: relax.Function) -> relax.Function:
        """While the returned value keeps its type, a finer or a coarser declared one stays."""
        result, declared = new.body.ty, new.ret_ty
        agrees = Fit.ALWAYS in (fit(result, declared), fit(declared, result))
        stays = agrees and alike(new.body.body.ty, old.body.body.ty)
        return new if stays or alike(result, declared) else new.replace(ret_ty=result)

    def flattened(self, root: Node) -> Node:
        """Bind the nested expressions, and export the dataflow variables that are used outside."""
        while True:
            root = rewrite(root, self._sequence)
            walker = _Dataflow()
            walker.walk(root)
            if not walker.misplaced:
                return root
            outputs = {var: variable(var.name, var.ty, var.span) for var in walker.misplaced}
            root = rewrite(root, outputs.get)

    def _sequence(self, node: Node) -> Node | None:
        if isinstance(node, relax.If) and node.ty is ANY:  # rebuilding it has reset its type
            return _with_type(node, join(node.true_branch.ty, node.false_branch.ty))
        if not isinstance(node, relax.SeqExpr):
            return None
        builder = _Flattener(self.names)
        for block in node.blocks:
            builder.start_block(isinstance(block, relax.DataflowBlock))
            for binding in block.bindings:
                builder.add(binding)
        builder.start_block(dataflow=False)
        new = builder.sequence(node.body, node.span)
        is_same = new.body is node.body and _contents(new) == _contents(node)
        return None if is_same else new.replace(ty=node.ty)


class _Flattener(Builder):
    """Takes over finished bindings. The variables that it adds get none of the `taken` names."""

    def __init__(self, taken: set[str]) -> None:
        super().__init__()
        self.taken = taken

    def add(self, binding: relax.Binding) -> None:
        value = self.normal(binding.value)
        if isinstance(value, relax.SeqExpr):
            has_bindings, value = bool(value.blocks), self.splice(value)
            last = self.bindings[-1] if has_bindings and self.bindings else None
            names_result = isinstance(last, relax.VarBinding) and last.var is value
            if last and names_result and not isinstance(last.value, relax.Function):
                value = self.bindings.pop().value
        self.bindings.append(binding if value is binding.value else binding.replace(value=value))
        if isinstance(binding, relax.VarBinding):
            self.values[binding.var] = value

    def splice(self, sequence: relax.SeqExpr) -> Expr:
        """Pure bindings join the dataflow block around them, where others would split it."""
        bindings = [binding for block in sequence.blocks for binding in block.bindings]
        if self.in_dataflow and all(is_removable(it.value) for it in bindings):
            inlined = relax.SeqExpr((relax.DataflowBlock(tuple(bindings)),), sequence.body)
            local = {it.var: relax.DataflowVar(it.var.name, it.var.ty) for it in bindings}
            sequence = rewrite(inlined, local.get)
        return super().splice(sequence)

    def new_variable(self, name: str | None, ty: Type, span: Span | None) -> Variable:
        while (var := super().new_variable(name, ty, span)).name in self.taken and not name:
            pass
        self.taken.add(var.name)
        return var


def is_removable(value: Expr) -> bool:
    """Whether a bound value is there only for its result. A branch may hide an effect."""
    if isinstance(value, relax.Call):
        return is_pure(value)
    return not isinstance(value, relax.If | relax.SeqExpr | prim.Call)


class _Outside:
    """The variables whose scope has not ended, which a type can therefore mention."""

    def __init__(self, normalizer: Normalizer) -> None:
        self.normalizer = normalizer

    def __contains__(self, var: object) -> bool:
        normalizer = self.normalizer
        return var in normalizer.live or not (var in normalizer.ended or var in normalizer.values)


def _contents(sequence: relax.SeqExpr) -> list[object]:
    return [(type(block), block.bindings) for block in sequence.blocks]


def _with_type(expr: N, ty: Type) -> N:
    assert isinstance(expr, Expr)
    return expr if alike(expr.ty, ty) else expr.replace(ty=ty)


class _Dataflow(ScopeWalker):
    """Finds the dataflow variables that stand outside a dataflow block, or in a type."""

    def __init__(self) -> None:
        super().__init__()
        self.misplaced: set[Variable] = set()

    def visit(self, node: Node) -> Visit:
        yield from super().visit(node)
        if isinstance(node, relax.BindingBlock):
            local = [binding.var for binding in node.bindings if binding.var.in_dataflow]
            self.end(local, "block")
            if not isinstance(node, relax.DataflowBlock):
                self.misplaced.update(local)

    def use(self, var: Variable) -> None:
        is_shape = bool(self.parents) and isinstance(self.parents[-1], Type)
        if var.in_dataflow and (is_shape or (var in self.ended and var not in self.live)):
            self.misplaced.add(var)


def normalize(unit: N) -> N:
    """IR in the form that the reader gives, after a pass has edited it.

    In Relax, each nested call gets a binding, all types are inferred again, and a dataflow variable
    that is used after its block becomes an output. In any dialect, a variable that is defined a
    second time gets a copy there. An operator that refuses its operands raises an IRError.
    """
    with paused_gc():
        if not isinstance(unit, IRModule):
            return cast(N, Normalizer(unit, {}).run())
        functions = dict(unit.functions)
        for name, function in callees_first(unit):
            functions[name] = Normalizer(function, functions).run()
        return unit if functions == unit.functions else unit.replace(functions=functions)
