"""The body of a Relax function, and what names, calls and operators mean inside it."""

from __future__ import annotations

import builtins
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from irdsl.dialects.relax.nodes import Call, DTensorType
from irdsl.dialects.relax.operators.calls import function_result
from irdsl.dialects.relax.operators.operator import Context, Mismatch
from irdsl.dialects.relax.operators.values import as_int, as_types, as_value
from irdsl.ir.attrs import describe
from irdsl.ir.expr import Expr, GlobalVar, Tuple, TupleGetItem, Var, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import DeviceMesh, VDevice
from irdsl.ir.node import Node
from irdsl.ir.targets import as_target
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import ANY, AnyType, TupleType, Type, prim_type
from irdsl.reader.context import Abandoned, Frame, Handler, Reader
from irdsl.reader.evaluate import call
from irdsl.reader.library import lookup_path
from irdsl.reader.module import lookup_vdevice
from irdsl.reader.python import items_of
from irdsl.reader.scope import BROKEN, MISSING, Namespace
from irdsl.syntax import tree

from .builder import Builder

Callee = TypeVar("Callee")

OPERATORS = {
    **{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide"},
    **{"%": "mod", "**": "power", "@": "matmul", "==": "equal", "!=": "not_equal"},
    **{"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"},
}
REFUSED_OPERATORS = ("@", "==", "!=")
UNDECLARED = "-1"


class Body(Frame):
    place = "in a Relax function"

    def __init__(self, statements: Mapping[type, Handler], outer: Frame, normalize: bool) -> None:
        super().__init__(statements)
        self.builder = Builder(normalize)
        self.attrs: dict[str, object] = {}
        self.result: Expr | None = None
        self.outputs: list[Variable] | None = None  # once the current block has named them
        self.branch_depth = 0
        # The right side of the current statement, and the type that the statement gives it.
        self.value: tree.Expr | None = None
        self.annotation: Type | None = None
        # Names from blocks and branches that have ended. A use reads, and `check` reports it.
        self.ended: dict[str, object] = outer.ended if isinstance(outer, Body) else {}
        # While the signature is read: the variable that a later line declares under a name.
        self.declared_later: Callable[[tree.Name, bool], object] | None = None

    def is_alias(self, value: object) -> bool:
        """Whether assigning an expression only names it, and makes no binding."""
        return False

    def undefined(self, reader: Reader, name: tree.Name) -> object:
        if self.declared_later and (found := self.declared_later(name, False)) is not MISSING:
            return found
        if reader.in_string:
            return new_symbol(reader, name)
        if (found := self.ended.get(name.id, MISSING)) is BROKEN:
            raise Abandoned
        if found is MISSING and self._names_function(reader, name):
            return _global(reader, name.id)
        return found

    def _names_function(self, reader: Reader, name: tree.Name) -> bool:
        """TVM prints a function that is not in the module, or has no module, by its bare name."""
        if not isinstance(part := self.value, tree.Call) or not isinstance(part.func, tree.Name):
            return False
        if part.func.start != name.start:
            first = part.args[0] if part.args and "call_tir" in part.func.id else None
            return isinstance(first, tree.Name) and (first.start, first.id) == (name.start, name.id)
        if reader.module and part.func.id in reader.module.names:
            return True
        as_printed = self.annotation is not None and part.func.id == name.id
        return as_printed and not hasattr(builtins, name.id)

    def as_function(self, reader: Reader, callee: Callee) -> Callee | GlobalVar:
        """In a function that TVM printed without its module, a tensor may hide a kernel's name."""
        if isinstance(callee, Variable) and reader.module is None and _is_tensor(callee):
            return GlobalVar(callee.name)
        return callee

    def call(
        self, reader: Reader, callee: Expr, args: list[object], options: dict[str, object]
    ) -> Call:
        types = as_types(options.pop("ty_args", None))
        if options:
            raise IRError(f"a function takes no argument by name, such as '{next(iter(options))}'")
        if self.annotation is not None:
            callee = self.as_function(reader, callee)
        operands = tuple([as_value(arg) for arg in args])
        ty = self.annotation if reader.at is self.value else None
        try:
            ty = ty or function_result(callee, operands, types)
        except Mismatch:  # `check` reports it
            ty = ANY
        return Call(callee, operands, ty_args=types, ty=ty)

    def operate(self, reader: Reader, op: str, *operands: object) -> object:
        if op == "+" and all(map(_is_tuple, operands)):
            return tuple([item for whole in operands for item in items_of(reader, whole)])
        name = OPERATORS.get(op) if len(operands) == 2 else "negative" if op == "-" else None
        if name is None or not any(map(_may_be_tensor, operands)):
            return super().operate(reader, op, *operands)
        for operand in operands:
            if isinstance(operand, (int, float)):
                raise IRError(
                    f"'{op}' takes tensors; write the number as R.const({operand}, dtype)"
                )
        if op in REFUSED_OPERATORS:
            message = f"TVM refuses '{op}' between tensors; write R.{name}(a, b)"
            reader.note(reader.at, "refused-spelling", message)
        return call(reader, lookup_path(f"R.{name}"), list(operands), {})

    def subscript(self, reader: Reader, value: Expr, index: object) -> object:
        if _is_tensor(value) and not (isinstance(index, int) and self.annotation):
            raise IRError("a tensor cannot be indexed; use R.strided_slice or R.take")
        if isinstance(index, slice):
            return tuple(items_of(reader, value)[index])
        position, ty = as_int(index), value.ty
        if isinstance(value, ShapeExpr) or (isinstance(value, Tuple) and self.builder.normalize):
            items = items_of(reader, value)
            if not -len(items) <= position < len(items):
                raise IRError(f"there is no item {position} among these {len(items)}")
            return items[position]
        if isinstance(ty, TupleType) and -len(ty.fields) <= position < 0:
            position += len(ty.fields)
        annotated = reader.at is self.value and self.annotation is not None
        if not (isinstance(ty, (TupleType, AnyType)) or annotated) or position < 0:
            raise IRError(f"only a tuple has a field {position}, and this is {describe(ty)}")
        return TupleGetItem(value, position)

    def items(self, reader: Reader, value: object, count: int | None = None) -> object:
        if isinstance(value, (ShapeExpr, Tuple)):
            return value.values if isinstance(value, ShapeExpr) else value.fields
        if isinstance(value, Expr) and isinstance(value.ty, (AnyType, TupleType)):
            whole, span = self.builder.operand(value), reader.span(reader.at)
            if isinstance(whole.ty, TupleType):
                count = len(whole.ty.fields)
            if count is not None and isinstance(whole.ty, (AnyType, TupleType)):
                return [TupleGetItem(whole, n, span=span) for n in range(count)]
        return value

    def attribute(self, reader: Reader, value: Node, name: str) -> object:
        if isinstance(value, Expr) and name == "struct_info":
            return value.ty
        if name == "astype" and _may_be_tensor(value):
            return partial(_astype, reader, value)
        if not (isinstance(value, Expr) and _is_tensor(value)):
            return MISSING
        from .fields import is_field

        if is_field(reader, name):
            return self.tensor_field(reader, value, name)
        is_method = name not in (*value.positional, "ty", "dtype")
        if is_method and not isinstance(lookup_path(f"R.{name}"), Namespace):
            raise IRError(f"a tensor has no method '{name}'; write R.{name}(...)")
        return MISSING

    def tensor_field(self, reader: Reader, tensor: Expr, name: str) -> object:
        """A field that is looked up at run time. In new code, a shape is more likely a mistake."""
        if name in ("shape", "ndim"):
            raise IRError(f"a tensor's {name} is part of its type; write .ty.{name}")
        from .fields import field_of

        return field_of(reader, tensor, name)


def body_of(reader: Reader) -> Body:
    if not isinstance(reader.frame, Body):
        raise IRError("this can stand only in a Relax function")
    return reader.frame


def new_symbol(reader: Reader, name: tree.Name) -> Var:
    """A symbolic dimension of the current function."""
    symbol = Var(name.id, prim_type("int64"), span=reader.span(name))
    reader.scope.define(name.id, symbol, reader.function_level or -1)
    return symbol


def _global(reader: Reader, name: str) -> GlobalVar:
    module = reader.module
    return module.member(reader, name) if module and name in module.names else GlobalVar(name)


def _astype(reader: Reader, value: Node, dtype: object) -> object:
    return call(reader, lookup_path("R.astype"), [value, dtype], {})


def _is_tensor(value: object) -> bool:
    return isinstance(value, Expr) and isinstance(value.ty, (TensorType, DTensorType))


def _may_be_tensor(value: object) -> bool:
    return _is_tensor(value) or (isinstance(value, Expr) and isinstance(value.ty, AnyType))


def _is_tuple(value: object) -> bool:
    return isinstance(value, tuple) or isinstance(getattr(value, "ty", None), TupleType)


class ReadingContext(Context):
    """Answers an operator's questions about the text around its call: bindings and devices."""

    __slots__ = ("reader",)

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def definition(self, variable: Variable) -> Expr | None:
        frame = self.reader.frame
        return frame.builder.values.get(variable) if isinstance(frame, Body) else None

    def vdevice(self, name: str) -> VDevice:
        """TVM prints the index -1 for a device that no module around it declares."""
        found = re.fullmatch(r"([^:]+)(?::(-1|\d{1,9})(?::(.*))?)?", name, re.ASCII)
        if not found:
            raise IRError(f'{name!r} is not a device, such as "cuda:0"')
        kind, index, memory_scope = found.groups()
        if index == UNDECLARED:
            return VDevice(as_target(kind), 0, "global" if memory_scope is None else memory_scope)
        return lookup_vdevice(self.reader, kind, int(index or 0))

    def device_mesh(self, name: str) -> DeviceMesh:
        module, found = self.reader.module, re.fullmatch(r"(.+)\[(\d{1,9})\]", name, re.ASCII)
        if module and found:
            for mesh in module.global_infos.get(found[1], ())[int(found[2]) :][:1]:
                if isinstance(mesh, DeviceMesh):
                    return mesh
        raise IRError(f"the module declares no device mesh {name!r}")
