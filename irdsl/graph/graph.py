"""The def-use view of a Relax function."""

from __future__ import annotations

import re
from collections.abc import Iterator

from irdsl.bridge import TvmObject, from_tvm, is_tvm_object
from irdsl.dialects.relax.nodes import DataflowBlock, Function, If, MatchCast, SeqExpr, Var
from irdsl.dialects.relax.operators.algebra import Fit, fit
from irdsl.dialects.relax.operators.table import build
from irdsl.ir.attrs import describe
from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import suggestion
from irdsl.ir.fields import IRError

from .edits import Editor, checked_name, user_of
from .links import Links
from .model import Operation, Output, Region, operator_name
from .rebuild import Rebuilder

MAX_DEPTH = 256  # more than a script can have


class Graph:
    """A function as operations joined by values. Edits change the graph, never the function."""

    def __init__(self, function: Function | TvmObject) -> None:
        if is_tvm_object(function):
            function = from_tvm(function)
        if not isinstance(function, Function):
            raise IRError(f"a graph is made from a Relax function, not from {describe(function)}")
        self.links = Links()
        outside = Region(self, None, function.body, 0)
        self.root = Operation("function", Var("", function.ty), function, outside)
        self._editor = Editor(self.links, self.root)
        with paused_gc():
            self._open(self.root)
        (self.body,) = self.root.regions

    def _open(self, op: Operation) -> None:
        """Make and fill the regions of a function, an `if` or a nested sequence."""
        value = op.value
        if isinstance(value, If):
            bodies = [value.true_branch, value.false_branch]
        elif isinstance(value, Function | SeqExpr):
            bodies = [value.body if isinstance(value, Function) else value]
        else:
            return
        if sum(1 for _ in op.ancestors()) > MAX_DEPTH:
            raise IRError(f"branches and functions are nested more than {MAX_DEPTH} deep")
        op.regions = tuple([Region(self, op, body, index) for index, body in enumerate(bodies)])
        if isinstance(value, Function):
            self._declare(op.regions[0], value)
        for region in op.regions:
            self._fill(region)

    def _declare(self, region: Region, function: Function) -> None:
        region.parameters = [Operation("parameter", var, var, region) for var in function.params]
        for position, op in enumerate(region.parameters, -len(function.params)):
            op.position = position
            self.links.define(op, op.var)
        self.links.define_signature(region)
        for op in region.parameters:
            self.links.connect(op)
        if fit(function.ret_ty, function.body.body.ty) != Fit.ALWAYS:
            region.declared_type = function.ret_ty

    def _fill(self, region: Region) -> None:
        links = self.links
        for block in region.body.blocks:
            for binding in block.bindings:
                is_cast = isinstance(binding, MatchCast)
                name = "match_cast" if is_cast else operator_name(binding.value)
                op = Operation(name, binding.var, binding.value, region)
                op.binding, op.block = binding, block if isinstance(block, DataflowBlock) else None
                region.link(op, region.result.previous)
                if name == "function":  # it may call itself
                    links.define(op, op.var)
                if is_cast:
                    links.define_symbols(op, [op.var.ty])
                else:
                    self._open(op)
                links.connect(op)
                links.define(op, op.var)
        region.result.var = Var("", region.body.body.ty)
        links.connect(region.result)

    @property
    def operations(self) -> list[Operation]:
        """The function's bindings, in order. Those of a branch are in its operation's `regions`."""
        return self.body.operations

    @property
    def inputs(self) -> list[Output]:
        return [output for op in self.body.parameters for output in op.results]

    @property
    def outputs(self) -> list[Output]:
        """The values that the function returns."""
        return self.body.result.inputs

    def walk(self) -> Iterator[Operation]:
        """Every operation at any depth, in post-order."""
        return (op for op in self.root.nested() if op.name not in ("parameter", "return"))

    def __getitem__(self, name: str) -> Output:
        """The value `name`, or the field `name[1]`. See `find` for a name that is bound twice."""
        op, index = self.find(name)
        if not op.results:
            raise KeyError(f"{op.label} gives nothing")
        return op.results[index or 0]

    def __contains__(self, name: object) -> bool:
        try:
            return isinstance(name, str) and bool(self.find(name))
        except KeyError:
            return False

    def __iter__(self) -> Iterator[Operation]:
        return iter(self.operations)

    def find(self, name: str) -> tuple[Operation, int | None]:
        """The operation that binds a name, and the field if one is named.

        Of several, it is the last of the outermost ones, or the one on a line: `name@12`.
        """
        if not isinstance(name, str):
            raise KeyError(f"a value is found by its name, not by {describe(name)}")
        parts = re.fullmatch(r"(?s)(.*?)(?:\[(\d{1,9})\])?(?:@(\d{1,9}))?", name, re.ASCII)
        base, index, line = parts.groups() if parts else (name, None, None)
        found = list(self.links.names.get(base, ()))
        if line:
            found = [op for op in found if op.var.span and op.var.span.line == int(line)]
        if not found:
            known = (it for it, ops in self.links.names.items() if ops)
            raise KeyError(f"there is no value '{name}'{suggestion(base, known)}")
        op = max(found, key=lambda it: (-len(it.order()), it.order()))
        if index and not (op.is_tuple and int(index) < len(op.results)):
            raise KeyError(f"{op.label} has no field {index}")
        return op, int(index) if index else None

    def add(
        self,
        operator: str,
        /,
        *args: object,
        name: str | None = None,
        before: Operation | None = None,
        **attributes: object,
    ) -> Operation:
        """Add a call of `R.operator`. Its arguments are a script's, with Outputs for variables."""
        if not isinstance(operator, str):
            raise IRError(f"an operator is a name such as 'nn.relu', not {describe(operator)}")
        editor = self._editor if before is None else self._binding_editor(before)
        given = {key: editor.as_argument(value) for key, value in attributes.items()}
        operands = [editor.as_argument(arg) for arg in args]
        call = build(operator.removeprefix("R."), *operands, **given)
        return editor.add(call, name if name is None else checked_name(name), before)

    def remove(self, op: Operation) -> None:
        """Remove an operation that nothing uses, even one with an effect."""
        editor = self._binding_editor(op)
        if op.name == "return":
            raise IRError("a return cannot be removed")
        if user := user_of(op):
            raise IRError(f"{op.label} cannot be removed, since {user.label} needs it")
        editor.remove(op)

    def remove_unused(self) -> list[Operation]:
        """Remove the pure operations that nothing needs, and give them in their order."""
        removed = []
        for op in reversed(list(self.walk())):
            if not (op.is_removed or user_of(op) or self._editor.has_effect(op)):
                self._editor.remove(op)
                removed.append(op)
        return removed[::-1]

    def to_function(self) -> Function:
        with paused_gc():
            function = Rebuilder(self.links).compound(self.root)
        assert isinstance(function, Function)
        return function

    def editor_of(self, op: Operation) -> Editor:
        """The editor, provided that the operation is part of this graph."""
        self._editor.check_member(op)
        return self._editor

    def _binding_editor(self, op: Operation) -> Editor:
        editor = self.editor_of(op)
        if op.name == "parameter":
            raise IRError(f"{op.label} is a parameter, not a binding")
        return editor

    def __repr__(self) -> str:
        return f"<Graph of {len(self.operations)} operations>"
