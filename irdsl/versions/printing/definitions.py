"""Lets, assertions and allocations, as they were written before the tile dialect."""

from __future__ import annotations

import re

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes.buffer import BUFFER_DATA
from irdsl.dialects.tir.nodes.prim import is_call
from irdsl.dialects.tir.nodes.stmt import (
    AllocBuffer,
    AssertStmt,
    AttrStmt,
    Bind,
    DeclBuffer,
    Return,
    SBlockRealize,
    sequence,
    statements,
)
from irdsl.dialects.tir.print.buffers import declaration, define_buffer
from irdsl.dialects.tir.print.expressions import creation
from irdsl.dialects.tir.print.state import State
from irdsl.dialects.tir.print.statements import emit_body
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import IntImm, StringImm, Var
from irdsl.printer import STATEMENTS, identifier
from irdsl.syntax import tree
from irdsl.versions import Version, differences

from .context import OLDER_STATEMENTS, TargetPrinter


def _opened(p: TargetPrinter) -> None:
    """Note that the last statement has a body, which is whatever follows it."""
    if p.version.nested_definitions:
        p.dangling = p.levels[-1].statements[-1]


@OLDER_STATEMENTS.add(Version.only_s_tir, Bind)
def _let(p: TargetPrinter, stmt: Bind) -> None:
    is_text = isinstance(stmt.value, StringImm)
    value = p.call("T.StringImm", stmt.value) if is_text else p.expr(stmt.value)
    ahead = p.fork.pointers.get(stmt.var)
    if ahead and ahead in p.undefined and structural_equal(stmt.var.ty, stmt.value.ty):
        p.alias(stmt.var, p.undefined[ahead].name)
        p.emit(tree.Assign([p.expr(stmt.var)], value))
    elif stmt.var.dtype == "void" and p.can_define(stmt.var):
        p.emit(tree.Assign([p.define(stmt.var)], value))
    elif p.can_define(stmt.var):
        annotation = p.expr(stmt.var.ty)
        p.emit(tree.AnnAssign(p.define(stmt.var), annotation, value))
    else:
        function = "T.LetStmt" if p.version.nested_definitions else "T.bind"
        p.emit(tree.ExprStmt(p.call(function, value, var=stmt.var)))
        if p.version.nested_definitions and p.fork.is_tilelang:
            p.lets.add(p.levels[-1].statements[-1])
    _opened(p)


@OLDER_STATEMENTS.add(Version.nested_definitions, AssertStmt)
def _assert(p: TargetPrinter, stmt: AssertStmt) -> None:
    """The runtime took the kind of an error from the start of its message."""
    parts, p.at = stmt.message_parts, stmt.span
    kind = "" if stmt.error_kind == "RuntimeError" else f"{stmt.error_kind}: "
    texts = [part.value for part in parts if isinstance(part, StringImm)]
    if len(texts) < len(parts) and (kind or len(parts) > 1):
        raise p.refuse("an assertion's message of several parts, some of them unknown")
    message = kind + "".join(texts) if len(texts) == len(parts) else parts[0]
    p.emit(tree.Assert(p.expr(stmt.condition), p.value(message)))
    _opened(p)


@OLDER_STATEMENTS.add(Version.only_s_tir, DeclBuffer)
def _view(p: TargetPrinter, view: DeclBuffer) -> None:
    define_buffer(p, view.buffer, f"T.{view.spelling or 'decl_buffer'}", data=view.data)
    if view.spelling:
        p.views.add(p.levels[-1].statements[-1])
    else:
        _opened(p)


@OLDER_STATEMENTS.add(Version.only_s_tir, AllocBuffer)
def _flat_allocation(p: TargetPrinter, alloc: AllocBuffer) -> None:
    name = p.define(alloc.buffer, "buffer")
    args, options = declaration(p, alloc.buffer, name)
    notes = {"annotations": dict(alloc.annotations)} if alloc.annotations else {}
    p.emit(tree.Assign([name], p.call("T.alloc_buffer", *args, **options, **notes)))


@OLDER_STATEMENTS.add(Version.nested_definitions, AllocBuffer)
def _allocation(p: TargetPrinter, alloc: AllocBuffer) -> None:
    buffer = alloc.buffer
    if differences.UNDECLARED in alloc.annotations:
        return define_buffer(p, buffer, "T.Buffer")
    if alloc.spelling == "allocate" or alloc.annotations:
        made, pointer = _allocator(p, alloc), Var(buffer.name, buffer.data.ty)
        p.state[State].pointers[buffer] = pointer
        ahead = p.fork.pointers.get(buffer)
        if ahead and ahead in p.undefined:
            p.alias(pointer, p.undefined[ahead].name)
        p.emit(tree.Assign([p.docs.get(pointer) or p.define(pointer)], made))
    else:
        define_buffer(p, buffer, "T.decl_buffer")
    _opened(p)


def _allocator(p: TargetPrinter, alloc: AllocBuffer) -> tree.Expr:
    ty, notes = alloc.buffer.ty, alloc.annotations
    others = notes.without(differences.CONDITION, differences.ELEMENTS)
    options = {"annotations": dict(others)} if others else {}
    if differences.ELEMENTS in notes:
        return p.call(
            "T.allocate_const", notes[differences.ELEMENTS], ty.dtype, ty.shape, **options
        )
    condition = [notes[differences.CONDITION]] if differences.CONDITION in notes else []
    return p.call("T.allocate", ty.shape, ty.dtype, ty.storage_scope, *condition, **options)


@OLDER_STATEMENTS.add(Version.calls_ret, Return)
def _return(p: TargetPrinter, stmt: Return) -> None:
    p.emit(tree.ExprStmt(p.call("T.ret", stmt.value)))


@OLDER_STATEMENTS.add(Version.nested_definitions, AttrStmt)
def _attribute(p: TargetPrinter, stmt: AttrStmt) -> None:
    first, *rest = statements(stmt.body)
    if stmt.attr_key != differences.SCOPE:
        STATEMENTS[AttrStmt](p, stmt)
        return
    outer = p.levels[-1]
    names, variables = len(outer.names), len(outer.variables)
    if not isinstance(first, Bind | AssertStmt | AllocBuffer | DeclBuffer):
        return emit_body(p, stmt.body)
    p.statement(first)
    header = _header(p, outer.statements.pop())
    p.open()  # what the header defined ends with this block
    p.levels[-1].names, p.levels[-1].variables = outer.names[names:], outer.variables[variables:]
    del outer.names[names:], outer.variables[variables:]
    emit_body(p, sequence(rest))
    p.emit(tree.With([header], p.close()))


@OLDER_STATEMENTS.add(Version.only_s_tir, SBlockRealize)
def _block(p: TargetPrinter, stmt: SBlockRealize) -> None:
    """An annotation names a buffer of its block by a pointer, which is declared ahead."""
    block, pointers = stmt.block, p.state[State].pointers
    keys = (it for table in block.annotations.values() if isinstance(table, dict) for it in table)
    for key in keys:
        if not (is_call(key, BUFFER_DATA.name) and key.args[0] in block.alloc_buffers):
            continue
        buffer = key.args[0]
        if found := re.fullmatch(r"(.+)_\d+", buffer.name):  # the pointer took the plain name
            pointers[buffer] = Var(found[1], key.ty)
    STATEMENTS[SBlockRealize](p, stmt)


def _header(p: TargetPrinter, definition: tree.Stmt) -> tuple[tree.Expr, tree.Expr | None]:
    """The item of a `with` that makes the same definition as a statement."""
    if isinstance(definition, tree.AnnAssign):
        ty = [definition.annotation] if isinstance(definition.annotation, tree.Call) else []
        return p.call("T.LetStmt", definition.value, *ty), definition.target
    if isinstance(definition, tree.Assert):
        return p.call("T.Assert", definition.test, definition.message), None
    assert isinstance(definition, tree.Assign | tree.ExprStmt)
    return definition.value, definition.targets[0] if isinstance(definition, tree.Assign) else None


def attribute_call(p: TargetPrinter, stmt: AttrStmt) -> tree.Expr | None:
    """There was no T.attr of a dict."""
    if stmt.attr_key == differences.REALIZE:
        return _realize(p, stmt)
    if (
        isinstance(var := stmt.node, Var)
        and var in p.fork.pragmas
        and identifier(var.name or "v") not in p.names.taken
    ):
        return p.call("T.attr", _declared_ahead(p, var), stmt.attr_key, stmt.value)
    return p.call("T.attr", 0, stmt.attr_key, stmt.value) if stmt.node == 0 else None


def _declared_ahead(p: TargetPrinter, var: Var) -> tree.Name:
    """Its name stays free for the loop that follows. It comes before the views of that loop."""
    name, lines = tree.Name(identifier(var.name or "v")), p.levels[-1].statements
    position = len(lines)
    while position and lines[position - 1] in p.views:
        position -= 1
    lines.insert(position, tree.Assign([name], creation(p, var)))
    return name


def _realize(p: TargetPrinter, stmt: AttrStmt) -> tree.Expr:
    buffer, region, condition = stmt.node
    ends = [(part.min, fold.add(part.min, part.extent)) for part in region]
    slices: list[tree.Expr] = [
        tree.Slice(p.expr(start), p.expr(stop), None) for start, stop in ends
    ]
    place = tree.Subscript(p.expr(buffer), slices[0] if len(ends) == 1 else tree.Tuple(slices))
    scope = [] if isinstance(stmt.value, IntImm) else [stmt.value]
    options = {} if getattr(condition, "value", None) == 1 else {"condition": condition}
    return p.call("T.realize", place, *scope, **options)
