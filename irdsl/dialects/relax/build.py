"""Reading a piece of a Relax function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from irdsl.dialects import RELAX
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import Expr, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.traverse import walk
from irdsl.ir.types import ANY, Type
from irdsl.reader.context import Frame
from irdsl.reader.evaluate import evaluate
from irdsl.reader.statements import run
from irdsl.syntax import tree
from irdsl.toolkit import Dialect
from irdsl.toolkit.fragments import FRAGMENTS, Fragment

from .nodes import Binding, BindingBlock, Call, DataflowBlock, SeqExpr
from .normal import NOTHING
from .operators.calls import infer
from .operators.operator import Mismatch
from .operators.values import as_value
from .read.frame import Body, body_of
from .read.function import STATEMENTS


class RelaxFragment(Fragment):
    def new_frame(self, dialect: Dialect) -> Frame:
        return Body(STATEMENTS, Frame({}), normalize=True)

    def expression(self, value: object) -> Node | None:
        builder = body_of(self.reader).builder
        if type(value) is tuple:
            value = as_value(value)
        if isinstance(value, Expr) and builder.bindings:  # such as those of R.emit
            value = builder.sequence(value, None)
        made = super().expression(value)
        return made and self._typed(made)

    def statements(self, parts: list[tree.Stmt]) -> list[Node]:
        """The bindings of a block, or a sequence. That ends with a `return` or an expression."""
        *first, last = parts
        body = body_of(self.reader)
        run(self.reader, first if isinstance(last, tree.ExprStmt) else parts)
        if isinstance(last, tree.ExprStmt) and (value := evaluate(self.reader, last.value)):
            body.result = body.builder.normal(as_value(value))
        sequence = self._typed(body.builder.sequence(body.result or NOTHING, None))
        assert isinstance(sequence, SeqExpr)
        if body.result:
            return [sequence]
        if len(sequence.blocks) > 1:
            raise IRError("end this with the expression that is its result")
        block = sequence.blocks[0] if sequence.blocks else BindingBlock(())
        return [block] if isinstance(block, DataflowBlock) else list(block.bindings)

    def emit(self, statements: Sequence[object]) -> None:
        body_of(self.reader).builder.bindings += cast(Sequence[Binding], statements)

    def joined(self, statements: list[Node]) -> Node:
        return (
            statements[0] if len(statements) == 1 else BindingBlock(cast(list[Binding], statements))
        )

    def _typed(self, made: Node) -> Node:
        """In a script, it is left to `check` to report the calls that their operators refuse."""
        for call in walk(made, self._is_given):
            if isinstance(call, Call) and call.ty is ANY and not self._is_given(call):
                try:
                    infer(call)
                except Mismatch as error:
                    raise ParseError(str(error), call.span) if call.span else error from None
        return made

    def _is_given(self, node: Node) -> bool:
        return node in self.given or isinstance(node, Variable | Type)


FRAGMENTS[RELAX] = RelaxFragment
