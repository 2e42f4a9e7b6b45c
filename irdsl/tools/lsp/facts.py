"""What the sound bindings of a Relax function took and gave, so that they can be recalled."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from irdsl.api import Reading
from irdsl.dialects.relax import nodes as relax
from irdsl.dialects.relax.operators.calls import is_pure
from irdsl.dialects.relax.operators.table import lookup_op
from irdsl.ir.expr import BaseFunc, Expr, GlobalVar, Op, TupleGetItem, Var, Variable
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.traverse import children
from irdsl.ir.types import TupleType, Type
from irdsl.reader.context import Module
from irdsl.reader.scope import Namespace, Use
from irdsl.versions.differences import DTYPES

from .ties import LATE_SCALARS

TARGET = re.compile(r"(\w+) *[=:]")
STRING = re.compile(r"""["'].*?["']""")

# An older dialect deals with these before or after it reads the statements.
OLD_WORDS = re.compile("|".join([LATE_SCALARS, "is_size_var", *(it.old for it in DTYPES)]))


class Fact(NamedTuple):
    """`name = f(...)`, or `name = whole[field]`, as it was read and checked without an error.

    `inputs` says what each name stood for: a prefix, the class `Module`, or a variable's type.
    `symbols` are the dimensions in it and in those types, which each reading makes anew.
    """

    text: str
    name: str
    ty: Type
    field: int | None
    operands: list[str]
    inputs: list[tuple[str, object]]
    symbols: list[Var]
    callees: list[tuple[str, BaseFunc | None]]


class Learner:
    """Draws facts from a reading that recorded its names."""

    def __init__(self, reading: Reading, functions: dict[str, BaseFunc]) -> None:
        self.functions = functions
        self.uses = sorted(reading.uses, key=lambda use: use.span.start)
        self.starts = [use.span.start for use in self.uses]
        self.defined = {it.name for it in reading.definitions if not isinstance(it.value, Node)}
        self._variables_in = cache(lambda ty: _variables([ty]))

    def updated(self, facts: dict[str, Fact], function: relax.Function) -> dict[str, Fact]:
        """A function's facts by their first lines: the old of the names it binds, and the new."""
        names = {it.var.name for block in function.body.blocks for it in block.bindings}
        new = list(self._facts(function))
        names -= {fact.name for fact in new}
        kept = {line: fact for line, fact in facts.items() if fact.name in names}
        return kept | {fact.text.partition("\n")[0]: fact for fact in new}

    def _facts(self, function: relax.Function) -> Iterator[Fact]:
        for binding in (it for block in function.body.blocks for it in block.bindings):
            if binding.span and isinstance(binding, relax.VarBinding):
                source, start, end = binding.span
                uses = self.uses[bisect_left(self.starts, start) : bisect_left(self.starts, end)]
                if uses and (fact := self._fact(binding, source.text[start:end], uses)):
                    yield fact

    def _fact(self, binding: relax.VarBinding, text: str, uses: list[Use]) -> Fact | None:
        value, target = binding.value, TARGET.match(text)
        parts = _parts(value)
        if not (parts and target and target[1] == binding.var.name and binding.var.ty is value.ty):
            return None
        operands = _variables(parts)
        tensors = {it for it in operands if not isinstance(it, Var)}
        types = [value.ty, *(it.ty for it in tensors)]
        symbols = {it for ty in types for it in self._variables_in(ty)} | {*operands} - tensors
        inputs: dict[str, object] = {}
        callees = []
        for (source, start, end), meant, _ in uses:
            name = source.text[start:end]
            if isinstance(meant, GlobalVar) and source.text[start - 1] == ".":
                callees.append((name, self.functions.get(name)))
            elif isinstance(meant, Namespace | Module):
                inputs[name] = Module if isinstance(meant, Module) else meant
            elif not (isinstance(meant, Variable) and meant.name == name):
                return None
            elif meant in tensors:
                inputs[name] = meant.ty
            elif meant not in symbols:
                return None
        dimensions = [it for it in symbols if isinstance(it, Var)]
        quoted = re.findall(r"\w+", "".join(STRING.findall(text)))  # their uses are not recorded
        if not (
            all(map(_is_definite, types))
            and all(inputs.get(it.name) is it.ty for it in tensors)
            and len({it.name for it in dimensions}) == len(symbols)
            and self.defined.isdisjoint(quoted)
            and not OLD_WORDS.search(text)
        ):
            return None
        field = value.index if isinstance(value, TupleGetItem) else None
        names = [it.name for it in operands]
        return Fact(text, target[1], value.ty, field, names, [*inputs.items()], dimensions, callees)


def _parts(value: Expr) -> tuple[Node, ...]:
    """What a value is made of, if only their types matter to it and it has no effect."""
    if isinstance(value, TupleGetItem) and isinstance(value.tuple_value.ty, TupleType):
        return (value.tuple_value,) if value.ty is value.tuple_value.ty.fields[value.index] else ()
    if not (isinstance(value, relax.Call) and is_pure(value)):
        return ()
    if isinstance(value.op, Op):
        operator = lookup_op(value.op.name)
        if operator is None or operator.plan.traced:
            return ()
    return (value.op, *value.args, *value.ty_args)


def _is_definite(ty: Type) -> bool:
    """The checker excuses vague types by where they came from."""
    if isinstance(ty, TupleType):
        return bool(ty.fields) and all(map(_is_definite, ty.fields))
    return isinstance(ty, TensorType) and ty.dims is not None


def _variables(nodes: Iterable[Node]) -> list[Variable]:
    """The variables in some nodes, but not those in the types of variables and functions."""
    found, pending = [], list(nodes)
    for node in pending:
        if isinstance(node, Variable):
            found.append(node)
        elif not isinstance(node, GlobalVar):
            pending += children(node)
    return found
