"""The def-use chains of a graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from irdsl.dialects.relax.nodes import Call, Function, If, SeqExpr
from irdsl.dialects.relax.operators.algebra import defined_by
from irdsl.ir.expr import Expr, GlobalVar, IntImm, Op, TupleGetItem, Variable
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import FuncType
from irdsl.ir.traverse import children, gather
from irdsl.ir.types import Type

from .model import Operation, Output, Region, Use


class Links:
    """Maps variables to the operations that define them.

    A variable that is an operand becomes a Use. A variable in a type, and a symbolic one, is
    recorded in the operation's `needs`.
    """

    def __init__(self) -> None:
        self.values: dict[Expr, Operation] = {}  # also by the variables that edits replaced
        self.symbols: dict[Variable, list[Operation]] = {}  # each branch may define its own `n`
        self.names: dict[str, dict[Operation, None]] = {}
        self._mentions: dict[Type, list[Variable]] = {}

    def define(self, op: Operation, var: Variable) -> None:
        self.names.get(op.var.name, {}).pop(op, None)
        self.names.setdefault(var.name, {})[op] = None
        op.var, self.values[var] = var, op

    def define_symbols(self, op: Operation, types: Iterable[Type]) -> None:
        for symbol in defined_by(types):
            if symbol not in self.values:
                definers = self.symbols.setdefault(symbol, [])
                if not (definers and definers[-1].precedes(op)):
                    definers.append(op)

    def define_signature(self, region: Region) -> None:
        self.define_symbols(region.entry, [op.var.ty for op in region.parameters])

    def definer(self, var: Variable, user: Operation) -> Operation | None:
        if var in self.values:
            return self.values[var]
        definers = self.symbols.get(var, ())
        visible = (op for op in reversed(definers) if op is user or op.precedes(user))
        return next(visible, definers[-1] if definers else None)

    def connect(self, op: Operation) -> None:
        operands, mentioned = self.scan(op)
        for part in operands:
            if isinstance(part, TupleGetItem):
                attach(op, part, self.values[part.tuple_value].results[part.index : part.index + 1])
            else:
                attach(op, part, self.values[part].results)
        self._require(op, mentioned)

    def refresh(self, op: Operation) -> None:
        """Update an operation's `needs` after its type has changed."""
        self._require(op, self.scan(op)[1])

    def _require(self, op: Operation, mentioned: list[Variable]) -> None:
        for definer in op.needs.values():
            definer.dependents.pop(op, None)
        op.needs = {}
        for var in mentioned:
            if (found := self.definer(var, op)) and found is not op:
                op.needs[var] = found
                found.dependents[op] = None

    def disconnect(self, op: Operation) -> None:
        for use in op.slots:
            del use.value.readers[use]
        op.slots, op.operands = [], {}
        self._require(op, [])

    def scan(self, op: Operation) -> tuple[list[Variable | TupleGetItem], list[Variable]]:
        """The parts that fill an operation's slots, in order, and the other variables in it."""
        operands: list[Variable | TupleGetItem] = []
        mentioned = list(self.mentions(op.var.ty))
        stack: list[Node] = [without_regions(op)] if op.name != "parameter" else []
        while stack:
            part = stack.pop()
            if isinstance(part, Variable):
                is_value = part in self.values and self.values[part].results
                (operands if is_value else mentioned).append(part)
            elif isinstance(part, Type):
                mentioned += self.mentions(part)
            elif isinstance(part, Call):
                gather(part.attrs, stack)
                stack += (*part.ty_args, *reversed(part.args), part.op)
            elif isinstance(part, TupleGetItem) and self._is_tuple(part.tuple_value):
                operands.append(part)
            elif not isinstance(part, Op | IntImm | GlobalVar):
                stack += reversed(children(part))
        return operands, mentioned

    def _is_tuple(self, value: Expr) -> bool:
        return value in self.values and self.values[value].is_tuple

    def mentions(self, ty: Type) -> list[Variable]:
        """The free variables of a type. A function type binds its own."""
        if ty not in self._mentions:
            found: dict[Variable, None] = {}
            stack: list[Node] = [ty]
            for part in stack:
                if isinstance(part, Variable):
                    found[part] = None
                elif not isinstance(part, FuncType | IntImm):
                    stack += children(part)
            self._mentions[ty] = list(found)
        return self._mentions[ty]


def without_regions(op: Operation) -> Expr:
    """An operation's value without its regions, such as the condition of an `if`."""
    value = op.value
    if op.regions and isinstance(value, If):
        return value.cond
    return Op(op.name) if op.regions and isinstance(value, Function | SeqExpr) else value


def attach(op: Operation, part: Expr, outputs: Sequence[Output]) -> None:
    """Give an operation a slot for each output that a part of its value stands for."""
    uses = [Use(op, index, output) for index, output in enumerate(outputs, len(op.slots))]
    for use in uses:
        use.value.readers[use] = None
    op.slots += uses
    op.operands.setdefault(part, uses)


def repoint(use: Use, new: Output) -> None:
    del use.value.readers[use]
    use.value, new.readers[use] = new, None


def readers_of(op: Operation) -> Iterator[Operation]:
    return (use.operation for output in op.results for use in output.readers)
