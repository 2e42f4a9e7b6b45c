"""From operations back to nodes. Whatever no edit has touched is shared with the original."""

from __future__ import annotations

from collections.abc import Container, Sequence
from contextlib import suppress
from itertools import groupby

from irdsl.dialects.relax.nodes import (
    Binding,
    BindingBlock,
    Call,
    DataflowBlock,
    DataflowVar,
    Function,
    If,
    MatchCast,
    SeqExpr,
    VarBinding,
)
from irdsl.dialects.relax.normal import is_leaf
from irdsl.dialects.relax.operators.calls import infer
from irdsl.dialects.relax.read.builder import variable
from irdsl.ir.expr import Expr, Tuple, TupleGetItem, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.traverse import substitute
from irdsl.ir.types import TupleType, Type

from .links import Links, without_regions
from .model import Operation, Output, Region, Use


def new_variable(name: str, ty: Type, in_dataflow: bool) -> Variable:
    return DataflowVar(name, ty) if in_dataflow else variable(name, ty)


class Operands:
    """Gives an operation's value with the operands that its slots hold now."""

    def __init__(self, links: Links) -> None:
        self.links = links

    def variable(self, op: Operation) -> Variable:
        return op.var

    def operand(self, output: Output, user: Operation) -> Expr:
        return self.expression(output)

    def expression(self, output: Output) -> Expr:
        var = self.variable(output.node)
        return TupleGetItem(var, output.index) if output.node.is_tuple else var

    def value(self, op: Operation) -> Expr:
        changes = self.renamed(op)
        for part, uses in op.operands.items():
            if (new := self._current_operand(op, part, uses)) is not part:
                changes[part] = new
        return substitute(without_regions(op), changes)

    def renamed(self, op: Operation) -> dict[Expr, Expr]:
        """The variables in an operation's types that an edit has replaced, with the new ones."""
        values = self.links.values
        current = ((var, self.variable(it)) for var, it in op.needs.items() if var in values)
        return {old: new for old, new in current if old is not new}

    def _current_operand(self, op: Operation, part: Expr, uses: list[Use]) -> Expr:
        first = uses[0].value
        if isinstance(part, TupleGetItem):
            same = self.variable(first.node) is part.tuple_value and first.index == part.index
            return part if same else self.expression(first)
        if not isinstance(part.ty, TupleType):
            return self.operand(first, op)
        if first.node.is_tuple and [use.value for use in uses] == first.node.results:
            return self.variable(first.node)
        return Tuple(tuple([self.operand(use.value, op) for use in uses]))


class Rebuilder(Operands):
    """Builds the nodes of a function. If `kept` is given, other operations are left out."""

    def __init__(self, links: Links, kept: Container[Operation] | None = None) -> None:
        super().__init__(links)
        self.kept = kept
        self.variables: dict[Operation, Variable] = {}
        self.bindings: list[tuple[bool, Binding]] = []  # each with whether it is in dataflow

    def variable(self, op: Operation) -> Variable:
        if not op.needs:
            return op.var
        if op not in self.variables:
            var = self.variables[op] = op.var
            if (ty := substitute(var.ty, self.renamed(op))) is not var.ty:
                self.variables[op] = var.replace(ty=ty)
        return self.variables[op]

    def operand(self, output: Output, user: Operation) -> Expr:
        """An operand must be a leaf, so a field gets a binding of its own."""
        value = self.expression(output)
        if is_leaf(value):
            return value
        in_dataflow = user.block is not None
        var = new_variable(f"{output.name}_{output.index}", value.ty, in_dataflow)
        self.bindings.append((in_dataflow, VarBinding(var, value)))
        return var

    def compound(self, op: Operation) -> Expr:
        """The value of an operation that has regions."""
        value, bodies = op.value, []
        for region in op.regions:
            bodies.append(self.sequence(region, region.operations, region.result))
        if isinstance(value, Function):
            params = tuple([self.variable(it) for it in op.regions[0].parameters])
            if params == value.params and bodies[0] is value.body:
                return value
            links = self.links
            named = (var for var in links.mentions(value.ret_ty) if var in links.values)
            ret_ty = substitute(value.ret_ty, {it: self.variable(links.values[it]) for it in named})
            return value.replace(params=params, body=bodies[0], ret_ty=ret_ty)
        if not isinstance(value, If):
            return bodies[0]
        cond = self.value(op)
        if (cond, *bodies) == (value.cond, value.true_branch, value.false_branch):
            return value
        return If(cond, bodies[0], bodies[1], self.variable(op).ty, span=value.span)

    def sequence(self, region: Region, ops: Sequence[Operation], result: Operation) -> SeqExpr:
        outer, self.bindings = self.bindings, []
        for op in ops:
            if self.kept is None or op in self.kept:
                value = self.compound(op) if op.regions else self.value(op)
                self.bindings.append((op.block is not None, self._binding(op, value)))
        body = self.value(result)
        found, self.bindings, old = self.bindings, outer, region.body
        written = [binding for block in old.blocks for binding in block.bindings]
        if body is old.body and [binding for _, binding in found] == written:
            return old
        blocks = [
            (DataflowBlock if in_dataflow else BindingBlock)(tuple([it for _, it in run]))
            for in_dataflow, run in groupby(found, key=lambda pair: pair[0])
        ]
        return SeqExpr(tuple(blocks), body, span=old.span)

    def _binding(self, op: Operation, value: Expr) -> Binding:
        var, old = self.variable(op), op.binding
        if old and old.var is var and old.value is value:
            return old
        span = old.span if old else None
        if op.name == "match_cast":
            if isinstance(value, Call):  # it has no annotation, so it reads back as inferred
                with suppress(IRError):
                    value = value.replace(ty=infer(value))
            return MatchCast(var, value, var.ty, span=span)
        if isinstance(value, Call) and value.ty is not var.ty:
            value = value.replace(ty=var.ty)
        return VarBinding(var, value, span=span)
