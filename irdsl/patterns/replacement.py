"""Replacing each match of a pattern, and repairing the IR around it."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar, cast

from irdsl.dialects.relax import nodes as relax
from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.refold import refolded
from irdsl.dialects.tir.arith.regions import infer_regions
from irdsl.dialects.tir.nodes import stmt as tir
from irdsl.ir.attrs import describe
from irdsl.ir.collector import paused_gc
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import BaseFunc, Expr, FloatImm, IntImm, PrimExpr, Statement, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node, require_node
from irdsl.ir.scope import Visit
from irdsl.ir.traverse import bottom_up, rewrite, walk
from irdsl.ir.types import Type
from irdsl.transform.functions import callees_first
from irdsl.transform.normalization import Normalizer, is_removable
from irdsl.verify import check

from .matcher import Captures, Matcher
from .pattern import Pattern
from .search import (
    Match,
    Statements,
    body_fields,
    given_holes,
    is_searched,
    match_lines,
    search,
    statements_in,
)
from .template import Replacement

N = TypeVar("N", bound=Node)
Callback = Callable[[Match], Node | Sequence[Node] | float | None]


class _Repair(Normalizer):
    """Infers only the types of what has changed, and of the `inserted` bindings."""

    def __init__(self, root: Node, functions: dict[str, BaseFunc], inserted: set[Node]) -> None:
        super().__init__(root, functions)
        self.inserted = inserted

    def is_stale(self, old: Node, new: Node) -> bool:
        return new is not old or old in self.inserted


class _Replacer(_Repair):
    """One pass over a function, from the leaves up. It does not search what it has put in."""

    def __init__(
        self,
        root: Node,
        functions: dict[str, BaseFunc],
        pattern: Pattern,
        template: Replacement | Callback,
        given: Captures,
    ) -> None:
        super().__init__(root, functions, set())
        self.pattern, self.template, self.given = pattern, template, given
        self.matcher = Matcher(self.values)
        self.replaced: set[Node] = set()  # the expressions that a template has taken the place of
        self.type_depth = 0

    def result(self) -> Node:
        new = self.rewritten(self.root)
        if isinstance(new, Statement | relax.Binding) and not isinstance(self.root, tir.SeqStmt):
            new = _single(self._lines((new,), None), new)
        if new is self.root:
            return new
        repair = _Repair(new, self.functions, self.inserted)
        return _without_unused(repair, repair.run(), self.root)

    def visit(self, node: Node) -> Visit:
        self.type_depth += isinstance(node, Type)
        yield from super().visit(node)
        self.type_depth -= isinstance(node, Type)

    def leave(self, node: Node, changes: dict[str, object]) -> Node:
        if isinstance(node, PrimExpr):
            new = refolded(node, changes)
        else:
            new = super().leave(node, changes)
        if self.type_depth:
            return new
        if isinstance(node, relax.VarBinding) and isinstance(new, relax.VarBinding):
            self._forward_alias(node, new)
        new = self._bodies(new)
        if isinstance(new, Expr):
            return self._expression(node, new)
        if isinstance(node, tir.SBlock) and isinstance(new, tir.SBlock) and new is not node:
            return _with_regions(node, new)
        return new

    def _forward_alias(self, old: relax.VarBinding, new: relax.VarBinding) -> None:
        """Where a template gave a bare variable, the uses take that. An output must stay."""
        is_output = isinstance(self.holder, relax.DataflowBlock) and not new.var.in_dataflow
        if old.value in self.replaced and isinstance(new.value, Variable) and not is_output:
            self.current[old.var] = new.value

    def _expression(self, old: Node, node: Expr) -> Node:
        is_line = isinstance(self.holder, tir.Evaluate)  # it is replaced as a statement
        if is_line or len(self.pattern.lines) > 1 or not is_searched(node):
            return node
        captures = self.matcher.at(self.pattern.lines[0], node, self.given)
        if captures is None:
            return node
        match, template = Match((node,), captures, self.place), self.template
        made = template.value(match) if isinstance(template, Replacement) else template(match)
        if made is None:
            return node
        self.replaced.add(old)
        return _in_place_of(node, made)

    def _bodies(self, node: Node) -> Node:
        changes: dict[str, object] = {}
        for name in body_fields(node.declared):
            lines = statements_in(body := getattr(node, name))
            if lines and (new := self._lines(lines, node)) != lines:
                changes[name] = new if body is lines else _single(new, lines[0])
        if changes and isinstance(node, tir.SeqStmt):
            return tir.sequence(cast(Iterable[tir.Stmt], changes["seq"]))
        return node.replace(**changes) if changes else node

    def _lines(self, lines: Statements, parent: Node | None) -> Statements:
        result: list[Node] = []
        start = 0
        while start < len(lines):
            found = None
            if isinstance(lines[start], tir.Evaluate) or not self.pattern.is_expression:
                found = match_lines(self.matcher, self.pattern, lines, start, self.given)
            stop = found[1] if found else start + 1
            made = found and self._statements(Match(lines[start:stop], found[0], self.place))
            result += lines[start:stop] if made is None else self._placed(made, parent)
            start = stop
        return tuple(result)

    def _statements(self, match: Match) -> Sequence[Node] | None:
        if isinstance(self.template, Replacement):
            return self.template.statements(match)
        made = self.template(match)
        if isinstance(made, Expr | int | float) and isinstance(match.node, tir.Evaluate):
            return [tir.Evaluate(made)]
        if isinstance(made, Expr | int | float):
            raise IRError(f"a statement cannot be replaced by {describe(made)}")
        return [made] if isinstance(made, Node) else made

    def _placed(self, made: Sequence[Node], parent: Node | None) -> list[Node]:
        """In a dataflow block, the variables that a template adds are the block's own."""
        if isinstance(parent, relax.DataflowBlock):
            added = [it.var for it in made if isinstance(it, relax.Binding)]
            added = [var for var in added if var not in self.values and var not in self.defined]
            local = {var: relax.DataflowVar(var.name, var.ty) for var in added}
            made = [rewrite(it, local.get) for it in made]
        self.inserted.update(made)
        return list(made)


def _single(statements: Statements, old: Node) -> Node:
    """One node for a field that holds a single statement."""
    if isinstance(old, tir.Stmt):
        return tir.sequence(cast(Iterable[tir.Stmt], statements))
    if isinstance(old, relax.Binding) and len(statements) != 1:
        return relax.BindingBlock(cast(Iterable[relax.Binding], statements))
    if len(statements) != 1:
        raise IRError(f"this body holds one statement, not {len(statements)}")
    return statements[0]


def _in_place_of(old: Expr, new: object) -> Node:
    """A scalar keeps its dtype, so that what is around it still fits."""
    if isinstance(old, PrimExpr) and isinstance(new, Expr | int | float):
        return fold.cast(old.dtype, cast(PrimExpr, new))
    number = new.value if isinstance(new, IntImm | FloatImm) else new
    if isinstance(number, int | float):
        with suppress(IRError):
            return type(old).convert(number)
        raise IRError(f"{describe(old)} cannot be replaced by a bare number; write R.const(...)")
    if not isinstance(new, Expr):
        raise IRError(f"an expression cannot be replaced by {describe(new)}")
    return new


def _with_regions(old: tir.SBlock, new: tir.SBlock) -> tir.SBlock:
    """A block that now touches other elements says so. The root block names no regions."""
    if new.iter_vars or new.reads or new.writes:
        with suppress(IRError):
            reads, writes = infer_regions(new)
            if not structural_equal(infer_regions(old), (reads, writes)):
                return new.replace(reads=reads, writes=writes)
    return new


def _bindings(root: Node) -> list[relax.VarBinding]:
    return [it for it in bottom_up(root) if isinstance(it, relax.VarBinding)]


def _occurrences(node: Node) -> Counter[Node]:
    """How often each variable stands in a node, its definition included."""
    return Counter(it for it in walk(node) if isinstance(it, Variable))


def _without_unused(repair: Normalizer, new: Node, old: Node) -> Node:
    """Drop the pure bindings that nothing uses, apart from those that nothing used before."""
    if not isinstance(new, relax.Function | relax.SeqExpr):
        return new
    before, after = _occurrences(old), _occurrences(new)
    idle = {(it.var.name, it.var.span) for it in _bindings(old) if before[it.var] == 1}
    dropped: set[Node] = set()
    for binding in reversed(_bindings(new)):
        var = binding.var
        if after[var] == 1 and (var.name, var.span) not in idle and is_removable(binding.value):
            dropped.add(binding)
            after.subtract(_occurrences(binding.value))

    def without(node: Node) -> Node | None:
        if not isinstance(node, relax.BindingBlock) or dropped.isdisjoint(node.bindings):
            return None
        return node.replace(bindings=[it for it in node.bindings if it not in dropped])

    return repair.flattened(rewrite(new, without, dropped.__contains__)) if dropped else new


def _report_new_findings(old: Node, new: Node) -> None:
    """An unknown operator may be a fork's, or a misspelling, so it gets only a warning."""
    found = [it for it in check(new) if it.severity == "error" or it.code == "unknown-operator"]
    before = Counter(it.code for it in check(old)) if found else Counter()
    added = Counter(it.code for it in found) - before
    for finding in {it.code: it for it in found if it.code in added}.values():
        if finding.severity == "error":
            raise IRError(f"the replacement would leave the IR ill-formed\n{finding}")
        warnings.warn(f"the replacement has an {finding.message}", stacklevel=4)


def _explain_no_change(pattern: Pattern, node: Node, given: Captures) -> None:
    matches = list(search(pattern, node, given))
    if matches and all(it.is_partial for it in matches):
        raise IRError("this pattern matches only a part of a statement; write the whole one")
    if not matches:
        pattern.require_known(pattern.operators_in(node))


def replace(pattern: str, template: str | Callback, node: N, **nodes: object) -> N:
    """A node with each match of a pattern replaced, inner ones first.

    The template is TVMScript that uses the pattern's holes, or a function that takes the match and
    gives a node, or None to keep it. The result is normalized, and loses the bindings that were
    left unused. One that `check` would find a new error in raises an IRError.
    """
    compiled = Pattern(pattern)
    require_node(node)
    given = given_holes(compiled, nodes)
    maker = template if callable(template) else Replacement(template, compiled, node)
    retyped: dict[str, BaseFunc] = {}
    result: Node
    with paused_gc():
        if isinstance(node, IRModule):
            functions = dict(node.functions)
            for name, old in callees_first(node):
                functions[name] = new = _Replacer(old, retyped, compiled, maker, given).result()
                if isinstance(new, relax.Function) and not structural_equal(new.ty, old.ty):
                    retyped[name] = new
            result = node if functions == node.functions else node.replace(functions=functions)
        else:
            result = _Replacer(node, retyped, compiled, maker, given).result()
    if result is node:
        _explain_no_change(compiled, node, given)
    else:
        _report_new_findings(node, result)
    return cast(N, result)
