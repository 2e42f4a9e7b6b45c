"""What `=` means in a PrimFunc: a store, a let, a mutable local or just a name."""

from __future__ import annotations

from irdsl.dialects import TIR
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferLoad
from irdsl.dialects.tir.nodes.prim import Call
from irdsl.dialects.tir.nodes.stmt import Bind
from irdsl.ir.attrs import describe
from irdsl.ir.expr import Expr, PrimExpr, Tuple, Var, Variable, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.types import PrimType, Type
from irdsl.reader.bodies import Header
from irdsl.reader.context import Reader
from irdsl.reader.evaluate import evaluate, name_value, unpack
from irdsl.reader.library import as_type
from irdsl.reader.values import MetaVar, Value
from irdsl.syntax import tree

from .buffers import alloc_buffer, alloc_scalar, store
from .builder import builder_of
from .dtypes import LocalArray
from .unknown import unknown_buffer, unknown_name


class LetAnnotation(Value):
    """`T.let`, or `T.let[type]`."""

    def __init__(self, ty: Type | None = None) -> None:
        self.ty = ty

    def subscript(self, reader: Reader, ty: object) -> LetAnnotation:
        return LetAnnotation(as_type(ty))


TIR.values["let"] = LetAnnotation()


def read_assign(reader: Reader, part: tree.Assign) -> None:
    if len(part.targets) > 1:
        raise reader.error(part, "assign one target at a time")
    target, value = part.targets[0], evaluate(reader, part.value)
    if type(target) is tree.Subscript:
        buffer, index = evaluate(reader, target.value), evaluate(reader, target.index)
        return builder_of(reader).emit(reader, store(reader, buffer, value, index), part)
    if type(target) is tree.Name and _is_storable(value) and _names_cell(reader, target.id):
        cell = evaluate(reader, target)
        return builder_of(reader).emit(reader, store(reader, cell, value, 0), part)
    reader.at = part
    if isinstance(value, Header):
        return builder_of(reader).open(reader, value, target)
    unpack(reader, target, value, bind_target)


def _is_storable(value: object) -> bool:
    if isinstance(value, Variable) and not value.name:
        return False
    if isinstance(value, BufferLoad) and not value.buffer.name:
        return False
    if isinstance(value, Buffer):
        return value.is_cell and value.ty.layout is not None
    return isinstance(value, (int, float)) or (
        isinstance(value, PrimExpr) and value.dtype != "handle"
    )


def _names_cell(reader: Reader, name: str) -> bool:
    held = reader.scope.values.get(name)
    buffer = held.buffer if isinstance(held, BufferLoad) else held
    return isinstance(buffer, Buffer) and buffer.is_cell


def bind_target(reader: Reader, target: tree.Name, value: object) -> None:
    if isinstance(value, Variable) and _is_new(reader, value):
        reader.define(target.id, _declared(reader, target.id, value), target)
    elif isinstance(value, BufferLoad) and not value.buffer.name:
        _name_cell(reader, target, value)
    elif isinstance(value, Header):
        builder_of(reader).open(reader, value, target)
    elif buffer := unknown_buffer(reader, value):
        reader.define(target.id, buffer, target)
    elif isinstance(value, MetaVar):
        name_value(reader, target, value.value)
    elif isinstance(value, (int, float)) or isinstance(getattr(value, "ty", None), PrimType):
        stored = as_prim(value)
        _new_local(reader, target, stored.dtype, stored)
    elif isinstance(value, (str, Expr)):
        _let(reader, target, value, None)
    else:
        for n, item in enumerate(value if isinstance(value, (tuple, list)) else ()):
            if isinstance(item, Variable) and not item.name:
                reader.define(f"{target.id}_{n}", item, target)
        name_value(reader, target, value)


def _is_new(reader: Reader, value: Variable) -> bool:
    """Assigning a scalar that has a name already copies it. A buffer is only ever named."""
    return type(value) is Buffer or reader.scope.values.get(value.name) is not value


def _declared(reader: Reader, name: str, value: Variable) -> Variable:
    """`n = T.int64()` declares the `n` that the signature has used."""
    symbol = builder_of(reader).symbols.get(name)
    in_sight = reader.scope.values.get(name) is symbol
    if symbol is None or not in_sight or value.name or type(value) is not Var or _is_bound(reader):
        return value
    if symbol.dtype != value.dtype:
        raise IRError(f"'{name}' is {symbol.dtype} in the signature, and {value.dtype} here")
    return symbol


def _is_bound(reader: Reader) -> bool:
    """Whether the current assignment's value is more than declarations such as `T.int64()`."""
    value = getattr(reader.at, "value", None)
    items = value.items if isinstance(value, (tree.Tuple, tree.List)) else [value]
    return not all(isinstance(item, tree.Call) and not item.args for item in items)


def _name_cell(reader: Reader, target: tree.Name, load: BufferLoad) -> None:
    reader.define(target.id, load.buffer, target)
    reader.scope.define(target.id, load)


def _new_local(reader: Reader, target: tree.Name, dtype: str, value: object) -> None:
    part, load = reader.at, alloc_scalar(reader, dtype, "local")
    if value is not None:
        builder_of(reader).emit(reader, store(reader, load.buffer, value, 0), part)
    _name_cell(reader, target, load)


def _let(reader: Reader, target: tree.Name, value: object, ty: Type | None) -> None:
    reader.define(target.id, bind(reader, value, ty), target)


def _expression(value: object) -> Expr:
    if isinstance(value, (tuple, list)):
        return Tuple(tuple(map(_expression, value)))
    return value if isinstance(value, Expr) else as_prim(value)


@TIR.contextual("Bind", "bind")
def bind(
    reader: Reader, value: object, type_annotation: object = None, *, var: Var | None = None
) -> Var:
    bound = _expression(value)
    made = var or Var("", bound.ty if type_annotation is None else as_type(type_annotation))
    if isinstance(bound, Call) and unknown_name(bound) and bound.dtype != made.dtype:
        bound = bound.replace(ty=made.ty)  # its own type was only a guess
    builder_of(reader).emit(reader, Bind(made, bound), reader.at)
    return made


def read_annotated(reader: Reader, part: tree.AnnAssign) -> None:
    value = None if part.value is None else evaluate(reader, part.value)
    annotation, target = evaluate(reader, part.annotation), part.target
    reader.at = part
    if not isinstance(target, tree.Name) or "." in target.id:
        raise reader.error(target, "only a name can have an annotation")
    if isinstance(annotation, LetAnnotation):
        if value is None:
            raise IRError("T.let needs a value")
        _let(reader, target, value, annotation.ty)
    elif isinstance(annotation, LocalArray):
        if value is not None:
            raise IRError("a local array takes no initial value")
        array = alloc_buffer(reader, annotation.shape, annotation.dtype, scope="local")
        reader.define(target.id, array, target)
    elif isinstance(ty := as_type(annotation), PrimType):
        _new_local(reader, target, ty.dtype, value)
    else:
        raise IRError(f"a mutable local is a scalar; for {describe(ty)}, write T.let[...]")
