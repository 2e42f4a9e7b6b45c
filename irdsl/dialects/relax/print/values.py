"""Relax's leaves: constants, scalars, tuples, shapes and the names of functions."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import (
    PACKED_FUNCTION,
    Constant,
    DataTypeImm,
    ExternFunc,
    undistributed,
)
from irdsl.dialects.relax.operators.shapes import alike
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.print import expressions as tir
from irdsl.ir.expr import Expr, GlobalVar, IntImm, MetadataRef, StringImm, Tuple, TupleGetItem
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import AnyType, TupleType
from irdsl.printer import EXPRESSIONS, RANKS, Printer
from irdsl.syntax import tree

from .scope import IN_RELAX, scope_of
from .types import dimensions

# The dtypes in which TVM writes a scalar constant out. Others go to the metadata.
INLINE_DTYPES = ("int8", "int16", "int32", "int64", "float16", "float32", "float64", "bool")


def operand(p: Printer, value: Expr) -> tree.Expr:
    """Where Relax expects an expression, a bare number is an int64."""
    if doc := p.docs.get(value):
        return doc
    if type(value) is IntImm and value.dtype in ("int64", "bool"):
        return bare(value)
    return p.expr(value)


def bare(number: IntImm) -> tree.Expr:
    return tree.Constant(bool(number.value) if number.dtype == "bool" else number.value)


@IN_RELAX.register(IntImm)
def _integer(p: Printer, number: IntImm) -> tree.Expr:
    return tir.typed(p, number.dtype, bare(number))


def _beside_others(p: Printer, node: Node) -> tree.Expr:
    """A bare number takes the dtype of the other operand."""
    adapts = type(node) is IntImm and node.dtype in ("int32", "int64", "bool")
    return bare(node) if adapts and isinstance(node, IntImm) else p.expr(node)


@IN_RELAX.register(*tir.SPELLINGS)
def _binary(p: Printer, node: prim.BinaryOp) -> tree.Expr:
    return tir.binary(p, node, lambda part: _beside_others(p, part))


@IN_RELAX.register(prim.Call)
def _intrinsic(p: Printer, call: prim.Call) -> tree.Expr:
    if prim.is_call(call, "tirx.if_then_else") and sum(type(a) is IntImm for a in call.args) == 1:
        return p.call("T.if_then_else", *[_beside_others(p, arg) for arg in call.args])
    doc: tree.Expr = EXPRESSIONS[prim.Call](p, call)
    return doc


@IN_RELAX.register(Tuple)
def _tuple(p: Printer, node: Tuple) -> tree.Expr:
    return tree.Tuple([operand(p, f) for f in node.fields]) if node.fields else p.call("R.tuple")


@IN_RELAX.register(TupleGetItem)
def _field(p: Printer, node: TupleGetItem) -> tree.Expr:
    whole = node.tuple_value
    if isinstance(whole, Tuple) or not isinstance(whole.ty, TupleType | AnyType):
        return p.call("R.TupleGetItem", whole, node.index)  # brackets would pick the field at once
    return tree.Subscript(p.expr(whole), tree.Constant(node.index))


@EXPRESSIONS.register(Constant)
def _constant(p: Printer, constant: Constant) -> tree.Expr:
    ty, tensor = constant.ty, undistributed(constant.ty)
    scalar = isinstance(tensor, TensorType) and tensor.dims == () and not tensor.vdevice
    if scalar and (dtype := getattr(tensor, "dtype", None)) in INLINE_DTYPES:
        from irdsl.ir.elements import pack, unpack

        (number,) = unpack(constant.data, dtype, 1)
        if number == number or pack([float("nan")], dtype) == constant.data:
            if ty is tensor:
                return p.call("R.const", number, dtype)
            return p.call("R.dist.const", number, ty)
    return p.metadata.reference(constant)


@IN_RELAX.register(MetadataRef)
def _omitted(p: Printer, reference: MetadataRef) -> tree.Expr:
    from irdsl.reader.omitted import omitted_type

    doc = p.metadata.reference(reference)
    if alike(reference.ty, omitted_type(reference.kind)):
        return doc
    return p.call("R.with_type", doc, reference.ty)


def is_plain(function: ExternFunc) -> bool:
    """Whether its name says all about it."""
    return not function.attrs and alike(function.ty, PACKED_FUNCTION)


@EXPRESSIONS.register(ExternFunc)
def _extern(p: Printer, function: ExternFunc) -> tree.Expr:
    ty = [] if alike(function.ty, PACKED_FUNCTION) else [function.ty]
    attrs = {"attrs": function.attrs} if function.attrs else {}
    return p.call("R.ExternFunc", function.global_symbol, *ty, **attrs)


@IN_RELAX.register(GlobalVar)
def _global(p: Printer, function: GlobalVar) -> tree.Expr:
    scope = scope_of(p)
    if scope is None or function.name not in p.function_names:
        return p.call("I.GlobalVar", function.name)
    if not scope.has_alias:
        scope.has_alias = True
        scope.prelude.append(tree.Assign([tree.Name("cls")], tree.Name("Module")))
    return tree.Name(f"cls.{p.function_names[function.name]}")


IN_RELAX.add({StringImm: lambda p, text: p.call("R.str", text.value)})
EXPRESSIONS.add({DataTypeImm: lambda p, dtype: p.call("R.dtype", dtype.value)})
EXPRESSIONS.add({ShapeExpr: lambda p, shape: p.call("R.shape", dimensions(p, shape.values))})


RANKS.add({ExternFunc: 2})
