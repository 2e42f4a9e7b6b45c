"""Collects the bindings of a function, and brings expressions to TVM's normal form.

In that form every operand is a leaf or a tuple of leaves: a nested call has a binding of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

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
    Var,
    VarBinding,
)
from irdsl.dialects.relax.normal import (
    NOTHING,
    is_leaf,
    is_normal,
    is_untyped_field,
    is_void,
    operands,
)
from irdsl.dialects.relax.operators.algebra import Fit, defined_by, erase, fit
from irdsl.dialects.relax.operators.calls import infer
from irdsl.dialects.relax.operators.operator import Mismatch
from irdsl.ir.expr import Expr, Tuple, TupleGetItem, Variable
from irdsl.ir.expr import Var as ScalarVar
from irdsl.ir.node import Node
from irdsl.ir.span import Span
from irdsl.ir.tensor_types import FuncType
from irdsl.ir.traverse import rewrite
from irdsl.ir.types import PointerType, PrimType, TupleType, Type
from irdsl.reader.limits import MAX_TYPE_DEPTH, MAX_TYPE_SIZE, Refusal


def variable(name: str, ty: Type, span: Span | None = None) -> Variable:
    """A scalar is TIR's kind of variable, so that it can stand in shapes and arithmetic."""
    kind = ScalarVar if isinstance(ty, (PrimType, PointerType)) else Var
    return kind(name, ty, span=span)


class Builder:
    """With `normalize` off, it keeps expressions, types and blocks exactly as they are given."""

    def __init__(self, normalize: bool = True) -> None:
        self.normalize = normalize
        self.blocks: list[tuple[bool, list[Binding]]] = []
        self.bindings: list[Binding] = []
        self.in_dataflow = False
        self.symbols: set[Variable] = set()  # those that a parameter or a match_cast defines
        self.counts = [0, 0]  # of the bindings outside and inside dataflow blocks
        self.measures: dict[Type, tuple[int, int]] = {}
        self.values: dict[Variable, Expr] = {}
        self.named: dict[Expr, Expr] = {}  # the nested expressions of this block

    def bind(
        self,
        value: Expr,
        name: str | None = None,
        ty: Type | None = None,
        name_span: Span | None = None,
        span: Span | None = None,
    ) -> Variable:
        """Bind a value whose operands are normal. The variable has its type, unless given one."""
        if value.__class__ is SeqExpr and self.normalize:
            value = self.splice(value)
        if value.ty.__class__ is TupleType:
            self._measure(value.ty)
        var = self.new_variable(name, ty or value.ty, name_span)
        self.bindings.append(VarBinding(var, value, span=span))
        self.values[var] = value
        return var

    def assign(
        self,
        value: Expr,
        name: str | None,
        annotation: Type | None,
        name_span: Span | None,
        span: Span | None,
    ) -> Variable:
        """Bind a value that has an annotation. As in TVM, only a call takes its type from that.

        An annotation that the value contradicts is kept as well, for `check` to report.
        """
        normal = self.normal(value)
        if self.normalize and annotation is not None and annotation is not normal.ty:
            if fit(annotation, normal.ty) != Fit.NEVER and not is_untyped_field(normal):
                annotation = None
            elif isinstance(normal, Call):
                normal = normal.replace(ty=annotation)
        return self.bind(normal, name, annotation, name_span, span)

    def match_cast(
        self, value: Expr, ty: Type, var_ty: Type, name: str | None, name_span: Span, span: Span
    ) -> Variable:
        value = self.normal(value)
        if isinstance(value, SeqExpr) and self.normalize:
            value = self.splice(value)
        var = self.new_variable(name, var_ty, name_span)
        self.bindings.append(MatchCast(var, value, ty, span=span))
        self.symbols.update(defined_by([ty]))
        return var

    def new_variable(self, name: str | None, ty: Type, span: Span | None) -> Variable:
        in_dataflow = self.in_dataflow
        count = self.counts[in_dataflow]
        self.counts[in_dataflow] = count + 1
        name = name or f"{'lv' if in_dataflow else 'gv'}{count or ''}"
        return DataflowVar(name, ty, span=span) if in_dataflow else variable(name, ty, span)

    def operand(self, value: Expr) -> Expr:
        """A leaf, or a tuple of leaves, for any expression."""
        normal = self.normal(value)
        return self._leaf(value, normal) if self.normalize else normal

    def normal(self, root: Expr) -> Expr:
        """An expression with its nested ones bound, in the order of evaluation."""
        if is_normal(root) or not self.normalize:
            return root
        stack: list[tuple[Expr, Iterator[Expr], list[Expr]]] = [(root, iter(operands(root)), [])]
        while True:
            value, pending, done = stack[-1]
            if (operand := next(pending, None)) is None:
                normal = _with_operands(value, done, self.values)
                stack.pop()
                if not stack:
                    return normal
                stack[-1][2].append(self._leaf(value, normal))
            elif operand in self.named:
                done.append(self.named[operand])
            else:
                stack.append((operand, iter(operands(operand)), []))

    def _leaf(self, written: Expr, normal: Expr) -> Expr:
        if is_leaf(normal):
            return normal
        if written not in self.named:
            var = self.bind(normal, None, None, written.span, written.span)
            self.named[written] = NOTHING if is_void(var) else var
        return self.named[written]

    def start_block(self, dataflow: bool, keep_empty: bool = False) -> None:
        """End the current block. Neighbours of one kind become one block."""
        neighbours = self.normalize and self.blocks and self.blocks[-1][0] == self.in_dataflow
        if neighbours and not (self.in_dataflow and _uses_escaped_variable(self.bindings)):
            self.blocks[-1][1].extend(self.bindings)
        elif self.bindings or keep_empty:
            self.blocks.append((self.in_dataflow, self.bindings))
        self.bindings, self.in_dataflow, self.named = [], dataflow, {}

    def last_binding(self) -> Binding | None:
        bindings = self._last_bindings()
        return bindings[-1] if bindings else None

    def replace_last(self, binding: Binding | None) -> None:
        self._last_bindings()[-1:] = [binding] if binding else []

    def _last_bindings(self) -> list[Binding]:
        return self.bindings or (self.blocks[-1][1] if self.blocks else [])

    def export(self, outputs: Iterable[Variable]) -> dict[Node, Variable]:
        """Make variables of the current dataflow block outlive it, and give their replacements."""
        wanted, bindings = set(outputs), self.bindings
        first = next((n for n, b in enumerate(bindings) if b.var in wanted), len(bindings))
        old = bindings[first:]
        if len(old) == 1 and not isinstance(old[0].value, Function):  # the usual case, and quick
            bindings[-1] = old[0].replace(var=_as_output(old[0].var))
        else:
            bindings[first:] = rewrite(BindingBlock(tuple(old)), _exporter(wanted)).bindings
        return {a.var: b.var for a, b in zip(old, bindings[first:], strict=True)}

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Set the blocks so far aside, while those of a branch or a macro are collected."""
        outer = self.blocks, self.bindings, self.in_dataflow, self.named
        self.blocks, self.bindings, self.named = [], [], {}
        try:
            yield
        finally:
            self.blocks, self.bindings, self.in_dataflow, self.named = outer

    def sequence(self, result: Expr, span: Span | None) -> SeqExpr:
        """The blocks collected, with their result."""
        body = self.operand(result)
        self._measure(body.ty)
        self.start_block(self.in_dataflow)
        blocks = [
            (DataflowBlock if dataflow else BindingBlock)(tuple(bindings), span=_covering(bindings))
            for dataflow, bindings in self.blocks
            if bindings or not self.normalize
        ]
        return SeqExpr(tuple(blocks), body, erase(body.ty, self.symbols), span=span)

    def _measure(self, ty: Type) -> tuple[int, int]:
        """A type's size and depth. Each of a few bindings such as `t = (t, t)` can double it."""
        if not isinstance(ty, (TupleType, FuncType)):
            return 1, 0
        if ty not in self.measures:
            parts = ty.fields if isinstance(ty, TupleType) else (*(ty.params or ()), ty.ret)
            sizes, depths = zip((1, 0), *map(self._measure, parts), strict=True)
            if sum(sizes) > MAX_TYPE_SIZE or max(depths) >= MAX_TYPE_DEPTH:
                limits = f"{MAX_TYPE_SIZE:,} fields in all, or {MAX_TYPE_DEPTH} levels"
                raise Refusal(f"this tuple is too large (over {limits})")
            self.measures[ty] = sum(sizes), max(depths) + 1
        return self.measures[ty]

    def splice(self, sequence: SeqExpr) -> Expr:
        """Take over the bindings of a nested sequence, such as a macro's, and give its result."""
        in_dataflow = self.in_dataflow
        for block in sequence.blocks:
            if isinstance(block, DataflowBlock) != self.in_dataflow:
                self.start_block(not self.in_dataflow)
            self.bindings += block.bindings
        if in_dataflow != self.in_dataflow:
            self.start_block(in_dataflow)
        return sequence.body


def _uses_escaped_variable(bindings: list[Binding]) -> bool:
    """Whether a dataflow block uses a variable that escaped another, which merging would hide."""
    from irdsl.ir.scope import free_variables

    return any(var.in_dataflow for var in free_variables(BindingBlock(bindings)))


def _covering(bindings: list[Binding]) -> Span | None:
    first, last = (bindings[0].span, bindings[-1].span) if bindings else (None, None)
    return first and last and Span(first.source, first.start, max(first.end, last.end))


def _as_output(var: Variable) -> Variable:
    return variable(var.name, var.ty, var.span)


def _exporter(outputs: set[Variable]) -> Callable[[Node], Node | None]:
    """A function for `rewrite` that turns the outputs into plain variables.

    It knows them by name and span, since `rewrite` may have rebuilt one whose type holds another.
    """
    places = {(var.name, var.span) for var in outputs}
    return lambda node: (
        _as_output(node)
        if isinstance(node, DataflowVar) and (node.name, node.span) in places
        else None
    )


def _with_operands(value: Expr, new: Sequence[Expr], bound: Mapping[Variable, Expr]) -> Expr:
    if is_void(value):
        return NOTHING
    if all(a is b for a, b in zip(operands(value), new, strict=True)):
        return value
    if isinstance(value, Call):
        call = Call(new[0], tuple(new[1:]), value.attrs, value.ty_args, span=value.span)
        try:
            return call.replace(ty=infer(call, bound.get))
        except Mismatch:
            return call
    if isinstance(value, TupleGetItem):
        return value.replace(tuple_value=new[0])
    if isinstance(value, If):
        return value.replace(cond=new[0], ty=value.ty)
    return value.replace(**{"fields" if isinstance(value, Tuple) else "args": tuple(new)})
