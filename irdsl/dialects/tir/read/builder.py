"""The state of a PrimFunc while its body is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from irdsl.dialects.tir.nodes.buffer import (
    Buffer,
    BufferLoad,
    BufferRegion,
    BufferType,
    MatchBufferRegion,
)
from irdsl.dialects.tir.nodes.prim import Call, IterVar
from irdsl.dialects.tir.nodes.stmt import Evaluate, SeqStmt, Stmt, sequence
from irdsl.ir.expr import Expr, GlobalVar, IntImm, PrimExpr, Range, TupleGetItem, Var, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node, stamp
from irdsl.ir.types import VOID, prim_type
from irdsl.reader.bodies import Body, Header
from irdsl.reader.context import Handler, Reader
from irdsl.reader.evaluate import evaluate
from irdsl.reader.names import attribute
from irdsl.reader.python import plain
from irdsl.reader.scope import MISSING
from irdsl.syntax import tree

from .access import access
from .dtypes import Scalar


def header(
    wrap: Callable[[Stmt], Stmt | None],
    value: object = None,
    start: Callable[[], None] | None = None,
) -> Header:
    """A header whose body is one TIR statement."""
    return Header(lambda stmts: wrap(joined(stmts)), value, start)


class BlockParts:
    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.axes: list[IterVar] = []
        self.values: list[PrimExpr] = []
        self.predicate: PrimExpr | None = None
        self.reads: tuple[BufferRegion, ...] | None = None
        self.writes: tuple[BufferRegion, ...] | None = None
        self.init: Stmt | None = None
        self.allocated: list[Buffer] = []
        self.matched: list[MatchBufferRegion] = []
        self.annotations: dict[str, object] = {}


class Builder(Body):
    place = "in a PrimFunc"

    def __init__(self, statements: Mapping[type, Handler], s_tir: bool) -> None:
        super().__init__(statements)
        self.s_tir = s_tir
        self.attrs: dict[str, object] = {}
        self.params: list[Variable] = []
        self.symbols: dict[str, Var] = {}  # named in the signature before they are declared
        self.header: tree.FunctionDef | tree.For | None = None  # while it is being read
        self.matched: dict[Variable, Buffer] = {}
        self.declared_ahead: set[Buffer] = set()  # by a T.Buffer above the block that allocates it
        self.visible: set[Buffer] = set()
        self.loops: dict[Var, Range] = {}
        self.threads: dict[Var, IterVar] = {}
        self.root = BlockParts(0)
        self.block: BlockParts | None = None
        self.has_blocks = False
        self.methods: dict[str, Callable[..., object]] = {}  # of a buffer, in an older TVM
        self.as_root: dict[Stmt, Stmt] = {}
        self._declarations: dict[tree.Stmt, dict[str, tree.Expr]] = {}

    def join(self, stmts: list[Node]) -> Stmt:
        return joined(stmts)

    def body(self, reader: Reader, statements: list[tree.Stmt]) -> Stmt:
        return joined(self.collect(reader, statements))

    def call(
        self, reader: Reader, callee: Expr, args: list[Any], options: dict[str, object]
    ) -> object:
        if not isinstance(callee, GlobalVar) or options:
            return super().call(reader, callee, args, options)
        signature = reader.module and reader.module.signatures.get(callee.name)
        result = signature.result if signature else getattr(callee.ty, "ret", VOID)
        return Call(result, callee, tuple(args))

    def subscript(self, reader: Reader, value: Expr, index: object) -> object:
        if isinstance(value, BufferLoad) and value.buffer.is_cell:
            return access(reader, value.buffer, index)
        if isinstance(value, PrimExpr) and value.dtype != "handle":
            return super().subscript(reader, value, index)
        return TupleGetItem(value, plain(index))

    def attribute(self, reader: Reader, value: Node, name: str) -> object:
        if isinstance(value, BufferLoad) and value.buffer.is_cell and not hasattr(value, name):
            return attribute(reader, value.buffer, name)
        if not isinstance(value, Buffer):
            return MISSING
        if name in self.methods:
            return partial(self.methods[name], value)
        from .methods import buffer_member

        return buffer_member(reader, partial(self.declare_view, reader), value, name)

    def declare_view(self, reader: Reader, parent: Buffer, ty: BufferType) -> Buffer:
        from .methods import view_declaration

        declaration = view_declaration(parent, ty)
        self.emit(reader, declaration, reader.at)
        self.visible.add(declaration.buffer)
        return declaration.buffer

    def undefined(self, reader: Reader, name: tree.Name) -> object:
        """A variable that a header uses before a later parameter, or the body, declares it."""
        dtype = self.declared_dtype(reader, name.id)
        if not (dtype or (reader.in_string and isinstance(self.header, tree.FunctionDef))):
            return MISSING
        symbol = Var(name.id, prim_type(dtype or "int32"), span=reader.span(name))
        reader.scope.define(name.id, symbol)
        self.symbols[name.id] = symbol
        return symbol

    def declared_dtype(self, reader: Reader, name: str) -> str | None:
        if self.header is None:
            return None
        if self.header not in self._declarations:
            self._declarations[self.header] = _declarations(self.header)
        declared = self._declarations[self.header].get(name)
        found = declared and evaluate(reader, declared)
        return found.dtype if isinstance(found, Scalar) else None


def _declarations(header: tree.FunctionDef | tree.For) -> dict[str, tree.Expr]:
    """The `T.int32` of each `n: T.int32` among the parameters, and each `n = T.int32()` below."""
    pairs = [(p.name, p.annotation) for p in getattr(header, "parameters", ())]
    for statement in header.body:
        if isinstance(statement, tree.Assign):
            sides = (
                getattr(side, "items", [side]) for side in (statement.targets[0], statement.value)
            )
            for target, value in zip(*sides, strict=False):
                if type(target) is tree.Name and type(value) is tree.Call and not value.args:
                    pairs.append((target.id, value.func))
    return {name: ty for name, ty in reversed(pairs) if type(ty) is tree.Name and "." in ty.id}


def builder_of(reader: Reader) -> Builder:
    if not isinstance(reader.frame, Builder):
        raise IRError("this belongs in a @T.prim_func")
    return reader.frame


def joined(nodes: Sequence[Node]) -> Stmt:
    """`T.evaluate(0)` is the empty statement, and vanishes beside others."""
    stmts = [it if isinstance(it, Stmt) else cast(Stmt, Stmt.convert(it)) for it in nodes]
    if len(stmts) == 1 and type(stmts[0]) is not Evaluate:
        return stmts[0]
    joined = sequence(stmt for stmt in stmts if not _is_empty(stmt))
    if joined.span is None and stmts and (first := stmts[0].span) and (last := stmts[-1].span):
        stamp(joined, first._replace(end=last.end) if isinstance(joined, SeqStmt) else first)
    return joined


def _is_empty(stmt: Stmt) -> bool:
    return type(stmt) is Evaluate and isinstance(stmt.value, IntImm) and stmt.value.value == 0
