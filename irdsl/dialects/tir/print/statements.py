"""Bodies, and the statements that are neither loops, blocks nor about buffers."""

from __future__ import annotations

from irdsl.dialects import TIR
from irdsl.dialects.tir.arith.simplify import same
from irdsl.dialects.tir.nodes.buffer import BUFFER_DATA
from irdsl.dialects.tir.nodes.prim import Call, IterVar, is_call
from irdsl.dialects.tir.nodes.stmt import (
    AllocBuffer,
    AssertStmt,
    AttrStmt,
    Bind,
    BufferStore,
    Evaluate,
    IfThenElse,
    Return,
    SeqStmt,
    Stmt,
    UnknownBuffer,
    UnknownScope,
    While,
    statements,
)
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import IntImm, PrimExpr, StringImm, Var
from irdsl.ir.traverse import walk
from irdsl.printer import STATEMENTS, Printer, one_or_tuple
from irdsl.syntax import tree

from .buffers import define_local, is_local_scalar
from .expressions import is_constant, is_first
from .ranges import starts_at_zero
from .state import State, TirStyle

# From this depth on, an attribute that ends a body opens no block, though TVM's print would.
FLAT_DEPTH = 40


@STATEMENTS.register(SeqStmt)
def emit_body(p: Printer, body: Stmt) -> None:
    """An attribute that holds the rest of the body needs no `with`."""
    while True:
        *first, last = statements(body)
        if type(last) is not AttrStmt or (first and not _is_flat(p)):
            return _emit_all(p, [*first, last])
        _emit_all(p, first)
        header, defined, body = _annotation(p, last)
        p.emit(tree.Assign([p.define(defined)], header) if defined else tree.ExprStmt(header))


def _is_flat(p: Printer) -> bool:
    """Whether a last attribute opens no block even after other statements."""
    return len(p.levels) > FLAT_DEPTH or p.style[TirStyle].only_s_tir


def _emit_all(p: Printer, stmts: list[Stmt]) -> None:
    merged = None
    for n, stmt in enumerate(stmts):
        if type(stmt) is AllocBuffer and (store := _initial_store(stmt, stmts[n + 1 : n + 2])):
            define_local(p, stmt.buffer, store.value)
            merged = n + 1
        elif n != merged:
            p.statement(stmt)


def _initial_store(alloc: AllocBuffer, following: list[Stmt]) -> BufferStore | None:
    store = following[0] if following else None
    if not (isinstance(store, BufferStore) and store.buffer is alloc.buffer):
        return None
    is_whole = is_local_scalar(alloc) and is_first(store.indices)
    return store if is_whole and alloc.buffer not in walk(store.value) else None


def block_of(p: Printer, body: Stmt) -> list[tree.Stmt]:
    p.open()
    emit_body(p, body)
    return p.close()


@STATEMENTS.register(AttrStmt)
def _attribute(p: Printer, stmt: AttrStmt) -> None:
    header, defined, body = _annotation(p, stmt)
    p.open()
    target = p.define(defined) if defined else None
    emit_body(p, body)
    p.emit(tree.With([(header, target)], p.close()))


def _annotation(p: Printer, stmt: AttrStmt) -> tuple[tree.Expr, Var | None, Stmt]:
    """The call that opens an attribute, the variable that it defines, and the body under it."""
    node = stmt.node
    if isinstance(node, IterVar) and _is_launch(p, stmt, node):
        p.state[State].threads[node.var] = node.thread_tag
        if node.var.dtype == stmt.value.dtype and p.can_define(node.var):
            return p.call("T.launch_thread", node.thread_tag, stmt.value), node.var, stmt.body
        return p.call("T.launch_thread", node.var, stmt.value), None, stmt.body
    if stmt.attr_key == "tirx_hint" and isinstance(node, Attrs) and _is_hint(stmt, node):
        message = [node["message"]] if "message" in node else []
        return p.call("T.hint", *message, **node.without("message")), None, stmt.body
    if call := p.style[TirStyle].attribute_call(stmt):
        return call, None, stmt.body
    pairs: dict[str, tree.Expr] = {}
    body: Stmt = stmt
    while isinstance(body, AttrStmt) and _is_zero(body.node) and body.attr_key not in pairs:
        pairs[body.attr_key], body = p.expr(body.value), body.body
    if pairs:
        table = tree.Dict([(tree.Constant(key), value) for key, value in pairs.items()])
        return p.call("T.attr", table), None, body
    return p.call("T.attr", as_node(p, node), stmt.attr_key, stmt.value), None, stmt.body


def as_node(p: Printer, node: object) -> object:
    """A bare number or string would read back as Python's own, not as a node."""
    if isinstance(node, IntImm) and node.dtype == "int32":
        return p.call("T.int32", node.value)
    return p.call("T.StringImm", node.value) if isinstance(node, StringImm) else node


def _is_zero(node: object) -> bool:
    return type(node) is int and node == 0


def _is_hint(stmt: AttrStmt, node: Attrs) -> bool:
    named = all(isinstance(key, str) and key.isidentifier() for key in node)
    return named and node.get("message") != "" and is_constant(stmt.value, 1, "int32")


def _is_launch(p: Printer, stmt: AttrStmt, thread: IterVar) -> bool:
    """Whether `T.launch_thread` would build it. Only a thread's first launch sets its domain."""
    key = "virtual_thread" if thread.thread_tag == "vthread" else "thread_extent"
    if stmt.attr_key != key or thread.iter_type != "ThreadIndex" or thread.dom is None:
        return False
    if p.state[State].first_launches.setdefault(thread.var, stmt) is not stmt:
        return True
    return starts_at_zero(thread.dom) and same(thread.dom.extent, stmt.value)


@STATEMENTS.register(Evaluate)
def _evaluate(p: Printer, stmt: Evaluate) -> None:
    bare = isinstance(stmt.value, Call) and not is_call(stmt.value, BUFFER_DATA.name)
    p.emit(tree.ExprStmt(p.expr(stmt.value) if bare else p.call("T.evaluate", stmt.value)))


@STATEMENTS.register(Bind)
def _bind(p: Printer, stmt: Bind) -> None:
    value = p.expr(stmt.value)
    if not p.can_define(stmt.var):
        return p.emit(tree.ExprStmt(p.call("T.Bind", value, var=stmt.var)))
    annotation = tree.Subscript(p.paths["T.let"], p.expr(stmt.var.ty))
    p.emit(tree.AnnAssign(p.define(stmt.var), annotation, value))


@STATEMENTS.register(AssertStmt)
def _assert(p: Printer, stmt: AssertStmt) -> None:
    condition = p.expr(stmt.condition)
    message = tree.Tuple([tree.Constant(stmt.error_kind), p.value(stmt.message_parts)])
    p.emit(tree.Assert(condition, message))


@STATEMENTS.register(IfThenElse)
def _if(p: Printer, stmt: IfThenElse) -> None:
    test, then_case = _condition(p, stmt.condition), block_of(p, stmt.then_case)
    p.emit(tree.If(test, then_case, block_of(p, stmt.else_case) if stmt.else_case else []))


def _condition(p: Printer, condition: PrimExpr) -> tree.Expr:
    """A bare number would be decided while the text is read."""
    doc = p.expr(condition)
    return p.call("T.int32", doc) if isinstance(doc, tree.Constant) else doc


@STATEMENTS.register(While)
def _while(p: Printer, stmt: While) -> None:
    p.emit(tree.While(p.expr(stmt.condition), block_of(p, stmt.body)))


@STATEMENTS.register(Return)
def _return(p: Printer, stmt: Return) -> None:
    p.emit(tree.Return(p.expr(stmt.value)))


@TIR.prints(UnknownScope)
def _unknown_scope(p: Printer, scope: UnknownScope) -> None:
    header = p.expr(scope.call)
    p.open()
    target = one_or_tuple([p.define(it) for it in scope.variables])
    emit_body(p, scope.body)
    if scope.is_loop:
        p.emit(tree.For(target, header, p.close()))
    else:
        p.emit(tree.With([(header, target if scope.variables else None)], p.close()))


@TIR.prints(UnknownBuffer)
def _unknown_buffer(p: Printer, definition: UnknownBuffer) -> None:
    call = p.expr(definition.call)
    p.emit(tree.Assign([p.define(definition.buffer, "buffer")], call))
