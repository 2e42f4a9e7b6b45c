"""Lets and allocations as they were before TIR had mutable locals and flat definitions."""

from __future__ import annotations

from typing import Any

from irdsl.dialects.tir.nodes.buffer import BUFFER_DATA, Buffer
from irdsl.dialects.tir.nodes.prim import Call, is_call
from irdsl.dialects.tir.nodes.stmt import AllocBuffer, AttrStmt, DeclBuffer
from irdsl.dialects.tir.read.access import as_region
from irdsl.dialects.tir.read.assignments import bind, bind_target, read_annotated, read_assign
from irdsl.dialects.tir.read.buffers import alloc_buffer, decl_buffer, new_buffer
from irdsl.dialects.tir.read.builder import Builder, builder_of, header
from irdsl.dialects.tir.read.statements import STATEMENTS, scoped
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Expr, IntImm, Var, Variable, as_prim
from irdsl.ir.node import Node
from irdsl.ir.types import PrimType
from irdsl.reader.bodies import Header
from irdsl.reader.context import Handler, Reader
from irdsl.reader.evaluate import evaluate, name_value, unpack
from irdsl.reader.library import as_type, lookup_path
from irdsl.reader.values import Contextual, Value
from irdsl.syntax import tree
from irdsl.versions import Version, legacy


def let(reader: Reader, value: Any, type_annotation: Any = None, *, var: Any = None) -> Var:
    return bind(reader, value, type_annotation, var=var)


def allocate(
    reader: Reader,
    extents: Any,
    dtype: Any,
    scope: str = "global",
    condition: Any = None,
    annotations: Any = None,
) -> Call:
    """The pointer of a new buffer, which has no other use."""
    notes = dict(annotations or {})
    if condition is not None and getattr(condition, "value", condition) != 1:
        notes[legacy.CONDITION] = as_prim(condition)
    return _spelled(
        reader, alloc_buffer, "allocate", extents, dtype, scope=scope, annotations=notes
    ).data


def allocate_const(
    reader: Reader, data: Any, dtype: Any, extents: Any, annotations: Any = None
) -> Call:
    elements = [float(it) if "float" in str(dtype) else it for it in data]
    notes = {**(annotations or {}), legacy.ELEMENTS: elements}
    return allocate(reader, extents, dtype, annotations=notes)


def _spelled(reader: Reader, define: Any, spelling: str, /, *args: Any, **options: Any) -> Buffer:
    """Emit a buffer's definition, with a hint of how it was written."""
    builder = builder_of(reader)
    buffer: Buffer = define(reader, *args, **options)
    builder.stmts.append(builder.stmts.pop().replace(spelling=spelling))
    builder.visible.discard(buffer)
    return buffer


def free_buffer(version: Version, reader: Reader, /, *args: Any, **options: Any) -> Buffer:
    """A T.Buffer in a body needed no statement. Now a view needs one, and so does memory."""
    if isinstance(reader.frame, Builder) and reader.frame.depth:
        if options.get("data", args[2] if len(args) > 2 else None) is not None:
            return _spelled(reader, decl_buffer, "Buffer", *args, **options)
        if version.nested_definitions:
            notes = {legacy.UNDECLARED: True}
            return _spelled(reader, alloc_buffer, "Buffer", *args, **options, annotations=notes)
    return new_buffer(reader, *args, **options)


def declare(reader: Reader, /, *args: Any, **options: Any) -> Buffer:
    """An allocation and then a declaration of all of it are what T.decl_buffer alone makes."""
    builder, buffer = builder_of(reader), decl_buffer(reader, *args, **options)
    stmts = builder.stmts
    if isinstance(stmts[-1], DeclBuffer):
        first = stmts[-2] if len(stmts) > 1 else None
        if not (isinstance(first, AllocBuffer) and _declares_all(stmts[-1], first)):
            return buffer
        buffer = first.buffer
        builder.visible.add(buffer)
        stmts.pop()
    stmts.append(stmts.pop().replace(spelling="decl_buffer"))
    return buffer


def _declares_all(view: DeclBuffer, alloc: AllocBuffer) -> bool:
    if alloc.spelling != "allocate" or alloc.annotations:
        return False
    same_type = structural_equal(alloc.buffer.ty, view.buffer.ty)
    return same_type and _pointed_at(view.data) is alloc.buffer


def _pointed_at(value: object) -> Expr | None:
    return value.args[0] if isinstance(value, Call) and is_call(value, BUFFER_DATA.name) else None


def realize(
    reader: Reader, buffer_slice: Any, storage_scope: Any = 0, condition: Any = True
) -> Header:
    part, scope = as_region(reader, buffer_slice), as_prim(storage_scope)
    node = part.buffer, part.region, as_prim(condition)
    return header(lambda body: AttrStmt(node, legacy.REALIZE, scope, body))


def _assign(reader: Reader, part: tree.Assign) -> None:
    if len(part.targets) > 1 or type(part.targets[0]) is tree.Subscript:
        return read_assign(reader, part)
    value = evaluate(reader, part.value)
    reader.at = part
    if isinstance(value, Header):
        return builder_of(reader).open(reader, value, part.targets[0])
    unpack(reader, part.targets[0], value, _bind)


def _bind(reader: Reader, target: tree.Name, value: Any) -> None:
    if isinstance(buffer := _pointed_at(value), Buffer) and not buffer.name:
        reader.define(target.id, buffer, target)
        return reader.scope.define(target.id, value)
    is_new = isinstance(value, Variable) and reader.scope.values.get(value.name) is not value
    is_scalar = isinstance(value, int | float) or isinstance(getattr(value, "ty", None), PrimType)
    if is_scalar and not is_new:
        return reader.define(target.id, bind(reader, value), target)
    bind_target(reader, target, value)


def _annotated(reader: Reader, part: tree.AnnAssign) -> None:
    target, annotation = part.target, evaluate(reader, part.annotation)
    is_type = isinstance(annotation, Var) or (
        isinstance(annotation, Value) and annotation.as_type()
    )
    if not (is_type and part.value and isinstance(target, tree.Name) and "." not in target.id):
        return read_annotated(reader, part)
    value = evaluate(reader, part.value)
    reader.at = part
    name_value(reader, target, bind(reader, value, as_type(annotation)))


def _augmented(reader: Reader, part: tree.AugAssign) -> None:
    value = tree.Binary(part.op, part.target, part.value, part.start, part.end)
    _assign(reader, tree.Assign([part.target], value, part.start, part.end))


# Every assignment to a name is a let.
LETS: dict[type, Handler] = {
    **STATEMENTS,
    tree.Assign: _assign,
    tree.AnnAssign: _annotated,
    tree.AugAssign: _augmented,
}


def _with(reader: Reader, part: tree.With) -> None:
    """The definition becomes the first statement of the body."""
    builder, ((call, target), *others) = builder_of(reader), part.items
    if not (isinstance(call, tree.Call) and _defines(evaluate(reader, call.func))):
        return STATEMENTS[tree.With](reader, part)
    place = call.start, call.end
    first = tree.Assign([target], call, *place) if target else tree.ExprStmt(call, *place)
    rest = [tree.With(others, part.body, part.start, part.end)] if others else part.body
    is_last = isinstance(builder, NestingBuilder) and part in builder.endings
    body = scoped(reader, [first, *rest])
    scope = body if is_last else AttrStmt(0, legacy.SCOPE, IntImm("int32", 1), body)
    builder.emit(reader, scope, part)


def _defines(function: object) -> bool:
    if isinstance(function, Contextual):
        return function.function in (let, allocate, allocate_const, declare)
    return function is lookup_path("T.Assert")


class NestingBuilder(Builder):
    """A `with` can end a definition before its sequence ends."""

    def __init__(self, s_tir: bool) -> None:
        super().__init__(LETS | {tree.With: _with}, s_tir)
        self.endings: set[tree.Stmt] = set()

    def collect(self, reader: Reader, statements: list[tree.Stmt]) -> list[Node]:
        self.endings.update(statements[-1:])
        return super().collect(reader, statements)
