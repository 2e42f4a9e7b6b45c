"""Whether a function survives reading, which normalises it and infers its types as TVM does."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import (
    Binding,
    Call,
    DataflowBlock,
    Function,
    If,
    MatchCast,
    SeqExpr,
)
from irdsl.dialects.relax.normal import is_leaf, is_normal, is_untyped_field, operands
from irdsl.dialects.relax.operators.algebra import Fit, defined_by, erase, fit, join
from irdsl.dialects.relax.operators.shapes import alike
from irdsl.ir.expr import Expr, GlobalVar, Tuple, Variable
from irdsl.ir.module import IRModule
from irdsl.ir.traverse import walk
from irdsl.ir.types import ANY, Type, is_void_type


class NormalFormCheck:
    """Whether a function is in normal form, and which of its void variables are used.

    The reader builds only normal form, so a function built by hand may need `normalize=False`.
    """

    def __init__(self, function: Function, module: IRModule | None = None) -> None:
        self.functions = module.functions if module else {}
        self.is_normal = True
        self.void: set[Variable] = set()
        self.used_void: set[Variable] = set()
        own = set(defined_by([param.ty for param in function.params]))
        self.symbols = set(own)
        body = self._sequence(function.body)
        if (
            not alike(function.ret_ty, erase(body, own))
            and fit(function.ret_ty, body) == Fit.ALWAYS
        ):
            self.is_normal = False

    def _sequence(self, sequence: SeqExpr) -> Type:
        previous = None
        for block in sequence.blocks:
            self.is_normal &= bool(block.bindings) and type(block) is not previous
            previous = type(block)
            for binding in block.bindings:
                reads_back = self._binding(binding, previous is DataflowBlock)
                self.is_normal &= reads_back and is_normal(binding.value)
        self._note_uses(sequence.body)
        body = sequence.body
        self.is_normal &= is_leaf(body) and is_normal(body) and self._keeps_type(body)
        return erase(body.ty, self.symbols)

    def _binding(self, binding: Binding, in_dataflow: bool) -> bool:
        """Whether it is read back with its type, given that its operands are normal."""
        value, ty = binding.value, binding.var.ty
        self._note_uses(value)
        if is_void_type(ty):
            self.void.add(binding.var)
        if isinstance(value, SeqExpr):
            self._sequence(value)
            return False
        if isinstance(binding, MatchCast):
            self.symbols.update(defined_by([binding.ty]))
            return not isinstance(value, If | Function)
        if not self._keeps_type(value):
            return False
        if isinstance(value, If):
            joined = join(self._sequence(value.true_branch), self._sequence(value.false_branch))
            return alike(ty, joined) and not in_dataflow
        if isinstance(value, Function) or alike(ty, value.ty) or is_untyped_field(value):
            return True
        return not isinstance(value, Call) and fit(ty, value.ty) == Fit.NEVER

    def _keeps_type(self, value: Expr) -> bool:
        """A function's name is read with the type that the module gives that function."""
        if isinstance(value, GlobalVar):
            function = self.functions.get(value.name)
            return alike(value.ty, function.ty if function else ANY)
        return not isinstance(value, Tuple) or all(map(self._keeps_type, value.fields))

    def _note_uses(self, value: Expr) -> None:
        """A variable that holds nothing is printed with no name, unless something uses it."""
        if not self.void:
            return
        pending = [value]
        for part in pending:
            if isinstance(part, Variable):
                if part in self.void:
                    self.used_void.add(part)
            elif (part is not value and not is_leaf(part)) or isinstance(part, Function):
                self.used_void.update(self.void.intersection(walk(part)))
            else:
                pending += operands(part)
