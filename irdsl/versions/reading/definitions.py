"""Lets and allocations as they were before TIR had mutable locals and flat definitions."""

from __future__ import annotations

from collections.abc import Callable
from itertools import takewhile

from irdsl.dialects.tir.nodes.buffer import BUFFER_DATA, Buffer
from irdsl.dialects.tir.nodes.prim import Call, is_call
from irdsl.dialects.tir.nodes.stmt import AllocBuffer, AttrStmt, DeclBuffer, SeqStmt, sequence
from irdsl.dialects.tir.read.access import as_region
from irdsl.dialects.tir.read.assignments import bind, bind_target, read_annotated, read_assign
from irdsl.dialects.tir.read.buffers import alloc_buffer, decl_buffer
from irdsl.dialects.tir.read.builder import BlockParts, Builder, builder_of, header
from irdsl.dialects.tir.read.statements import STATEMENTS, scoped
from irdsl.dialects.tir.read.unknown import unknown_buffer
from irdsl.ir.attrs import Attrs
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Expr, IntImm, Var, Variable, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.traverse import gather, walk
from irdsl.ir.types import PrimType
from irdsl.reader import bodies
from irdsl.reader.bodies import Header
from irdsl.reader.context import Handler, Reader
from irdsl.reader.evaluate import evaluate, name_value
from irdsl.reader.library import as_type
from irdsl.reader.values import Value
from irdsl.syntax import tree
from irdsl.versions import Version, differences

from .names import Newest, wraps

SCOPED_DEFINITIONS = ("LetStmt", "allocate", "allocate_const", "decl_buffer", "Assert")


@wraps(Version.nested_definitions, "T.LetStmt")
def _let(
    _: Newest,
    reader: Reader,
    value: object,
    type_annotation: object = None,
    var: Var | None = None,
) -> Var:
    """Binding the pointer of a `T.Buffer` makes that buffer a view."""
    if not isinstance(buffer := _pointed_at(var), Buffer):
        return bind(reader, value, type_annotation, var=var)
    builder, pointer = builder_of(reader), Var(f"{buffer.name}_data", buffer.data.ty)
    bind(reader, value, var=pointer)
    builder.emit(reader, DeclBuffer(buffer, pointer, "Buffer"), reader.at)
    builder.declared_ahead.add(buffer)
    return pointer


@wraps(Version.nested_definitions, "T.allocate")
def _allocate(
    _: Newest,
    reader: Reader,
    extents: object,
    dtype: str,
    scope: str = "global",
    condition: object = True,
    annotations: dict[str, object] | None = None,
) -> Call:
    """The pointer of a new buffer, which has no other use."""
    notes = dict(annotations or {})
    if condition is not None and getattr(condition, "value", condition) != 1:
        notes[differences.CONDITION] = as_prim(condition)
    options = {"scope": scope, "annotations": notes}
    return _spelled(reader, alloc_buffer, "allocate", extents, dtype, **options).data


@wraps(Version.nested_definitions, "T.allocate_const")
def _allocate_const(
    newest: Newest,
    reader: Reader,
    data: list[float],
    dtype: str,
    extents: object,
    annotations: dict[str, object] | None = None,
) -> Call:
    elements = [float(it) if "float" in str(dtype) else it for it in data]
    notes = {**(annotations or {}), differences.ELEMENTS: elements}
    return _allocate(newest, reader, extents, dtype, annotations=notes)


def _spelled(
    reader: Reader,
    define: Callable[..., Buffer],
    spelling: str,
    /,
    *args: object,
    **options: object,
) -> Buffer:
    """Emit a buffer's definition, with a hint of how it was written."""
    builder = builder_of(reader)
    buffer = define(reader, *args, **options)
    builder.stmts.append(builder.stmts.pop().replace(spelling=spelling))
    builder.visible.discard(buffer)
    return buffer


@wraps(Version.pointer_variables, "T.Buffer T.buffer T.buffer_decl")
def _free_buffer(newest: Newest, reader: Reader, /, *args: object, **options: object) -> object:
    """A T.Buffer in a body needed no statement. Now a view needs one, and so does memory."""
    if isinstance(reader.frame, Builder) and reader.frame.depth:
        if options.get("data", args[2] if len(args) > 2 else None) is not None:
            return _spelled(reader, decl_buffer, "Buffer", *args, **options)
        if isinstance(reader.frame, NestingBuilder):
            notes = {differences.UNDECLARED: True}
            return _spelled(reader, alloc_buffer, "Buffer", *args, **options, annotations=notes)
    return newest(reader, *args, **options)


def without_placeholders(defined: set[Buffer], node: Node) -> Node | None:
    """A `T.Buffer` was read as an allocation, before a block or a let turned out to define it."""
    if not isinstance(node, SeqStmt):
        return None
    kept = [it for it in node.seq if not (isinstance(it, AllocBuffer) and it.buffer in defined)]
    if len(kept) == len(node.seq):
        return None
    return SeqStmt(tuple(kept), span=node.span) if len(kept) > 1 else sequence(kept)


@wraps(Version.pointer_variables, "T.sblock_alloc_buffer T.match_buffer")
def _with_own_data(newest: Newest, reader: Reader, /, *args: object, **options: object) -> Buffer:
    """Its `data` can only be its own pointer, which the dump had to declare ahead."""
    builder, data = builder_of(reader), options.get("data")
    buffer = newest(reader, *args, **options)
    assert isinstance(buffer, Buffer)
    if isinstance(data, Var) and data not in builder.params and data not in builder.matched:
        builder.matched[data] = buffer
    elif buffer.name:
        builder.declared_ahead.add(buffer)
    elif data is not None:
        raise IRError("this buffer cannot share another's data; declare it with T.decl_buffer")
    return buffer


@wraps(Version.pointer_variables, "T.sblock")
def _block(newest: Newest, reader: Reader, /, *args: object, **options: object) -> Header:
    """TVM printed a view inside the first block that names it. It belongs before that block."""
    block, builder = newest(reader, *args, **options), builder_of(reader)
    assert isinstance(block, Header)

    def hoisting(body: list[Node]) -> Node | None:
        views = list(takewhile(lambda it: getattr(it, "spelling", "") == "Buffer", body))
        if views and builder.block and _belong_outside(views, builder.block):
            builder.stmts += views
            body = body[len(views) :]
        return block.wrap and block.wrap(body)

    return Header(hoisting, block.value, block.start)


def _belong_outside(views: list[Node], block: BlockParts) -> bool:
    """Whether a block's head names one of the views, and none of them needs the block."""
    head: list[Node] = []
    gather((block.reads, block.writes, tuple(block.matched), Attrs(block.annotations)), head)
    named = {part for it in head for part in walk(it)}
    own = {*(it.var for it in block.axes), *block.allocated, *(it.buffer for it in block.matched)}
    is_named = any(it.buffer in named for it in views if isinstance(it, AllocBuffer | DeclBuffer))
    return is_named and own.isdisjoint(part for it in views for part in walk(it))


@wraps(Version.nested_definitions, "T.decl_buffer")
def _declare(newest: Newest, reader: Reader, /, *args: object, **options: object) -> object:
    """An allocation and then a declaration of all of it are what T.decl_buffer alone makes."""
    builder, buffer = builder_of(reader), newest(reader, *args, **options)
    stmts = builder.stmts
    if isinstance(stmts[-1], DeclBuffer):
        first = stmts[-2] if len(stmts) > 1 else None
        if not (isinstance(first, AllocBuffer) and _declares_all(stmts[-1], first)):
            return buffer
        buffer = first.buffer
        builder.visible.add(first.buffer)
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


@wraps(Version.nested_definitions, "T.realize")
def _realize(
    _: Newest,
    reader: Reader,
    buffer_slice: object,
    storage_scope: object = 0,
    condition: object = True,
) -> Header:
    part, scope = as_region(reader, buffer_slice), as_prim(storage_scope)
    node = part.buffer, part.region, as_prim(condition)
    return header(lambda body: AttrStmt(node, differences.REALIZE, scope, body))


def _assign(reader: Reader, part: tree.Assign) -> None:
    if type(part.targets[0]) is tree.Subscript:
        return read_assign(reader, part)
    bodies.read_assign(reader, part, _bind)


def _bind(reader: Reader, target: tree.Name, value: object) -> None:
    if isinstance(buffer := _pointed_at(value), Buffer) and not buffer.name:
        reader.define(target.id, buffer, target)
        return reader.scope.define(target.id, value)
    is_new = isinstance(value, Variable) and reader.scope.values.get(value.name) is not value
    is_scalar = isinstance(value, int | float) or isinstance(getattr(value, "ty", None), PrimType)
    if is_scalar and not is_new:
        defined = unknown_buffer(reader, value) or bind(reader, value)
        return reader.define(target.id, defined, target)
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


# Every assignment to a name is a let.
LETS: dict[type, Handler] = {
    **STATEMENTS,
    tree.Assign: _assign,
    tree.AnnAssign: _annotated,
}


def _with(reader: Reader, part: tree.With) -> None:
    """The definition becomes the first statement of the body."""
    builder, ((call, target), *others) = builder_of(reader), part.items
    if not (isinstance(call, tree.Call) and _is_definition(call.func)):
        return STATEMENTS[tree.With](reader, part)
    place = call.start, call.end
    first = tree.Assign([target], call, *place) if target else tree.ExprStmt(call, *place)
    rest = [tree.With(others, part.body, part.start, part.end)] if others else part.body
    is_last = isinstance(builder, NestingBuilder) and part in builder.endings
    body = scoped(reader, [first, *rest])
    scope = body if is_last else AttrStmt(0, differences.SCOPE, IntImm("int32", 1), body)
    builder.emit(reader, scope, part)


def _is_definition(callee: tree.Expr) -> bool:
    return isinstance(callee, tree.Name) and callee.id.rpartition(".")[2] in SCOPED_DEFINITIONS


class NestingBuilder(Builder):
    """A `with` can end a definition before its sequence ends."""

    def __init__(self, s_tir: bool) -> None:
        super().__init__(LETS | {tree.With: _with}, s_tir)
        self.endings: set[tree.Stmt] = set()

    def collect(self, reader: Reader, statements: list[tree.Stmt]) -> list[Node]:
        self.endings.update(statements[-1:])
        return super().collect(reader, statements)
