"""A walk over a PrimFunc that knows the loops and conditions that lead to each place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from typing import ClassVar

from irdsl.dialects.tir.intrinsics import table
from irdsl.dialects.tir.nodes import prim, stmt
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferLoad
from irdsl.ir.expr import Expr, IntImm, PrimExpr, Statement, Variable
from irdsl.ir.node import Node
from irdsl.ir.scope import ScopeWalker, Visit
from irdsl.ir.span import Span
from irdsl.ir.traverse import bottom_up, children

from .terms import DATA, PARAMETER, Known, Term, Terms, bounds, variables_of
from .witness import USUAL_SIZE, Loop, Path

JUMPS = {
    f"tirx.{it}" for it in ("break_loop", "continue_loop", "thread_return", "loop_break", "ret")
}


class PathWalker(ScopeWalker):
    """Keeps the `path` to the current node. A subclass visits the loads and stores."""

    def __init__(self) -> None:
        super().__init__()
        self.terms = Terms()
        self.path = Path((), {})
        self.jumping: set[Node] = set()  # the statements that may end early
        self.block: stmt.SBlock | None = None  # the innermost one
        self.concurrent: dict[Term, tuple[str, Span | None]] = {}  # the enclosing parallel loops

    def walk_function(self, function: stmt.PrimFunc) -> None:
        self.terms.values |= dict.fromkeys(function.params, PARAMETER)
        for buffer in (it for it in function.params if isinstance(it, Buffer)):
            for size in (it for it in buffer.shape if isinstance(it, Variable)):
                term = self.terms.values[size] = self.terms.make(size)
                self.path.sizes[term] = USUAL_SIZE, USUAL_SIZE
        for node in bottom_up(function.body, _statements_in):
            if _is_jump(node) or (self.jumping and self.jumping.intersection(_statements_in(node))):
                self.jumping.add(node)
        self.place = function.span
        self.walk(function.body)

    def enter_block(self, block: stmt.SBlock) -> None:
        """Called once the block's axes have their values."""

    @contextmanager
    def under(self, *steps: Loop | Term) -> Iterator[None]:
        outer, self.path = self.path, reduce(Path.within, steps, self.path)
        yield
        self.path = outer

    def visit(self, node: Node) -> Visit:
        if visit := self.visits.get(type(node)):
            return visit(self, node)
        inside = children(node)
        return self.guarded(DATA, *inside) if isinstance(node, Statement) else inside

    def guarded(self, condition: Term, *nodes: Node | None) -> Visit:
        with self.under(condition):
            yield from filter(None, nodes)

    def branches(self, test: Expr, then: Node | None, otherwise: Node | None) -> Visit:
        yield test
        condition = self.terms.of(test)
        yield from self.guarded(condition, then)
        yield from self.guarded(self.terms.negated(condition), otherwise)

    def sequence(self, node: stmt.SeqStmt) -> Visit:
        with self.under():
            for part in node.seq:
                yield part
                if isinstance(part, stmt.AssertStmt):
                    self.path = self.path.within(self.terms.of(part.condition))
                elif part in self.jumping or _is_assumption(part):
                    self.path = self.path.within(DATA)

    def let(self, node: stmt.Bind | prim.Let) -> Visit:
        yield node.value
        self.terms.values[node.var] = self.terms.of(node.value)
        yield from [node.body] if isinstance(node, prim.Let) else []

    def loop(self, loop: stmt.For) -> Visit:
        yield from (loop.min, loop.extent)
        stride = loop.step.value if isinstance(loop.step, IntImm) else 0 if loop.step else 1
        kind = loop.thread_binding or ("" if loop.kind in ("serial", "unroll") else loop.kind)
        yield from self.iterate(
            loop, loop.loop_var, self.terms.of(loop.min), loop.extent, stride, kind
        )

    def attribute(self, node: stmt.AttrStmt) -> Visit:
        if isinstance(node.node, prim.IterVar) and node.attr_key == "thread_extent":
            first, thread = self.terms.make(0), node.node
            return self.iterate(node, thread.var, first, node.value, 1, thread.thread_tag)
        return (it for it in children(node) if not isinstance(it, prim.IterVar))

    def iterate(
        self,
        node: stmt.For | stmt.AttrStmt,
        var: Variable,
        first: Term,
        size: PrimExpr,
        stride: int,
        kind: str,
    ) -> Visit:
        extent, term, outer = self.terms.of(size), self.terms.make(var), self.concurrent
        is_plain = stride > 0 and node not in self.jumping and var not in self.terms.values
        self.terms.values[var] = DATA if first.opacity or extent.opacity or not is_plain else term
        repeats = not isinstance(size, IntImm) or size.value > stride
        if kind and repeats and is_plain and not extent.opacity:
            self.concurrent = outer | {term: (kind, var.span)}
        with self.under(Loop(term, first, extent, stride) if is_plain else DATA):
            yield node.body
        self.concurrent = outer
        self.terms.values.pop(var, None)

    def realize(self, node: stmt.SBlockRealize) -> Visit:
        yield from (*node.iter_values, node.predicate)
        block, outer, terms = node.block, self.block, self.terms
        is_true = isinstance(node.predicate, IntImm) and node.predicate.value
        with self.under(*[] if is_true else [terms.of(node.predicate)]):
            for axis, value in zip(block.iter_vars, node.iter_values, strict=True):
                terms.values[axis.var] = terms.of(value)
            self.enter_block(block)
            yield from (match.source for match in block.match_buffers)
            self.block = block
            yield from filter(None, (block.init, block.body))
        self.block = outer

    def call(self, call: prim.Call) -> Visit:
        if prim.is_call(call, "tirx.if_then_else") and len(call.args) == 3:
            return self.branches(*call.args)
        name = prim.op_name(call)
        if name != "tirx.address_of" and table.is_known(name) and table.is_pure(name):
            return children(call)
        # An element may stand for its address here, and is then neither read nor checked.
        return (
            p for it in children(call) for p in (children(it) if type(it) is BufferLoad else [it])
        )

    def when(self, point: Known, terms: list[Term], start: str) -> str:
        """The values of the variables that some terms depend on, in the order of the loops."""
        wanted = variables_of(terms)
        loops = [it.variable for it in self.path.loops if it.variable in wanted]
        sizes = [it for it in self.path.sizes if it in point]
        values = [
            f"{it.head.name} = {point[it][0]}"
            for it in (*sizes, *loops)
            if isinstance(it.head, Variable)
        ]
        return start + ", ".join(values) if values else ""

    def at(self, point: Known, value: Term, subject: str) -> str:
        return f"{self.when(point, [value], 'at ')} {subject} is {bounds(value, point)[0]}".lstrip()

    visits: ClassVar[Mapping[type[Node], Callable[..., Visit]]] = {
        stmt.SeqStmt: sequence,
        stmt.For: loop,
        stmt.AttrStmt: attribute,
        stmt.SBlockRealize: realize,
        stmt.Bind: let,
        stmt.IfThenElse: lambda self, it: self.branches(it.condition, it.then_case, it.else_case),
        **dict.fromkeys(
            (stmt.Evaluate, stmt.Return, stmt.AssertStmt), lambda self, it: children(it)
        ),
        prim.Let: let,
        prim.Call: call,
        prim.Select: lambda self, it: self.branches(it.condition, it.true_value, it.false_value),
        prim.And: lambda self, it: self.branches(it.a, it.b, None),
        prim.Or: lambda self, it: self.branches(it.a, None, it.b),
    }


def _statements_in(node: Node) -> list[Node]:
    return [it for it in children(node) if isinstance(it, Statement)]


def _is_assumption(node: Node) -> bool:
    return isinstance(node, stmt.Evaluate) and prim.is_call(node.value, "tirx.assume")


def _is_jump(node: Node) -> bool:
    is_call = isinstance(node, stmt.Evaluate) and prim.op_name(node.value) in JUMPS
    return is_call or isinstance(node, stmt.Return)
