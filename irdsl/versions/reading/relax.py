"""What older versions meant by Relax's statements and operators."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TypeVar

from irdsl.dialects.relax.constants import tensor_of
from irdsl.dialects.relax.nodes import Call, Constant
from irdsl.dialects.relax.read.calls import OperatorName
from irdsl.dialects.relax.read.fields import field_of
from irdsl.dialects.relax.read.frame import Body
from irdsl.dialects.relax.read.function import read_signature
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.ir.expr import BaseFunc, Expr, GlobalVar, PrimExpr, Tuple, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.tensor_types import ShapeExpr, ShapeType, TensorType
from irdsl.ir.types import ANY
from irdsl.reader.context import Frame, Handler, Reader
from irdsl.reader.functions import Decorator
from irdsl.reader.library import lookup_path
from irdsl.syntax import tree
from irdsl.versions import Feature, Version
from irdsl.versions.conversion.kernels import reordered
from irdsl.versions.differences import DEFAULTS, Default

from .names import MEANINGS, Newest, with_size_variables, wraps

U = TypeVar("U", bound=IRModule | BaseFunc)


class _OlderBody(Body):
    """Up to 0.25 a scalar of TIR was no Relax expression, and a tensor had run-time fields."""

    def __init__(self, statements: Mapping[type, Handler], outer: Frame, normalize: bool) -> None:
        super().__init__(statements, outer, normalize)
        self.statements = with_size_variables(statements, self.attrs)

    def is_alias(self, value: object) -> bool:
        callee = self.value.func if isinstance(self.value, tree.Call) else None
        is_wrapped = isinstance(callee, tree.Name) and callee.id.endswith(WRAPPERS)
        is_scalar = isinstance(value, PrimExpr) and not isinstance(value, Variable)
        return is_scalar and not is_wrapped and self.annotation is None

    def tensor_field(self, reader: Reader, tensor: Expr, name: str) -> object:
        return field_of(reader, tensor, name)


WRAPPERS = ("prim_value", "PrimValue", ".str", "StringImm")


@MEANINGS.add(Version.wrapped_scalars, "R.function")
def _function(version: Version, newest: Decorator) -> Decorator:
    return Decorator(partial(read_signature, frame=_OlderBody), **newest.options)


def _operator(path: str) -> OperatorName:
    found = lookup_path(path)
    assert isinstance(found, OperatorName)
    return found


@wraps(Version.signed_symbols, "R.split")
def _split(newest: Newest, reader: Reader, /, *args: object, **options: object) -> object:
    call, frame = newest(reader, *args, **options), reader.frame
    assert isinstance(call, Call)
    is_typed = call.ty is ANY or (isinstance(frame, Body) and call.ty is frame.annotation)
    if is_typed or not isinstance(whole := call.args[0].ty, TensorType):
        return call
    return call.replace(ty=_operator("R.split").operator.rule(whole, **call.attrs, sizes=False))


@wraps(Version.padding_operand, "R.nn.pad")
def _pad(newest: Newest, reader: Reader, /, data: Expr, *args: object, **options: object) -> object:
    """TVM printed the value before `pad_width=`, and people wrote it after the widths."""
    printed = "pad_width" in options
    order = ("pad_value", "pad_mode") if printed else ("pad_width", "pad_value", "pad_mode")
    options |= dict(zip(order, args, strict=False))
    if isinstance(value := options.get("pad_value"), Constant):
        (options["pad_value"],) = tensor_of(value).values()
    return newest(reader, data, **options)


def _with_default(
    row: Default, newest: Newest, reader: Reader, /, *args: object, **options: object
) -> object:
    if row.name not in list(_operator(row.operator).operator.parameters)[: len(args)]:
        options.setdefault(row.name, row.value)
    return newest(reader, *args, **options)


for _row in DEFAULTS:
    wraps(Feature(until=_row.until), _row.operator)(partial(_with_default, _row))


@wraps(Version.late_scalars, "R.call_tir R.call_tir_inplace R.call_tir_with_grad")
@wraps(Version.late_scalars, "R.dist.call_tir R.dist.call_tir_local_view")
def _kernel_call(
    newest: Newest, reader: Reader, /, *args: object, tir_vars: object = None, **options: object
) -> object:
    """Makes operands of the scalars. `with_early_scalars` then moves the kernel's parameters."""
    start, scalars = reader.at.start, _scalars(tir_vars)
    made = newest(reader, *args, **options)
    if not (scalars and isinstance(made, Call)):
        return made
    kernel, inputs = made.args
    if not isinstance(inputs, Tuple):
        raise IRError("with tir_vars, the kernel's other arguments must be written out")
    if isinstance(kernel, GlobalVar):
        reader.shared(_kernel_calls)[start] = kernel.name, len(inputs.fields), len(scalars)
    return made.replace(args=(kernel, Tuple(inputs.fields + scalars)))


def _kernel_calls() -> dict[int, tuple[str, int, int]]:
    """By the offset of each call with scalars: its kernel, and how many inputs and scalars."""
    return {}


def _scalars(given: object) -> tuple[PrimExpr, ...]:
    if isinstance(given, list | tuple | None):
        return ShapeExpr(tuple(given or ())).values
    if not (isinstance(given, Expr) and isinstance(given.ty, ShapeType)) or given.ty.values is None:
        raise IRError("tir_vars must be a shape whose dimensions are known")
    return given.ty.values


def with_early_scalars(reader: Reader, unit: U) -> U:
    """A kernel once took scalars after its outputs, and now takes them before."""
    calls = reader.shared(_kernel_calls)
    if not (calls and isinstance(unit, IRModule) and unit.span):
        return unit
    kernels = {}
    for at, (name, inputs, scalars) in calls.items():
        kernel = unit.functions.get(name)
        if unit.span.start <= at < unit.span.end and isinstance(kernel, PrimFunc):
            order = list(range(len(kernel.params)))
            early, late = order[:-scalars], order[-scalars:]
            kernels[name] = reordered(kernel, early[:inputs] + late + early[inputs:])
    return unit.replace(functions=unit.functions | kernels)
