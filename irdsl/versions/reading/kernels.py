"""`tir_vars`. A kernel once took scalars after its outputs, and now takes them before."""

from __future__ import annotations

from typing import Any, TypeVar

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.ir.expr import BaseFunc, GlobalVar, Tuple
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.tensor_types import ShapeExpr, ShapeType
from irdsl.reader.context import Reader
from irdsl.reader.values import Contextual
from irdsl.versions.conversion.kernels import reordered

U = TypeVar("U", bound=IRModule | BaseFunc)

KERNEL_CALLS = (
    *("R.call_tir", "R.call_tir_inplace", "R.call_tir_with_grad"),
    *("R.dist.call_tir", "R.dist.call_tir_local_view"),
)


class LateScalars:
    """Makes operands of the scalars, and then moves the kernels' parameters to match."""

    def __init__(self) -> None:
        # By the start of each call: its kernel, and its numbers of other inputs and of scalars.
        self.calls: dict[int, tuple[str, int, int]] = {}

    def call(self, operator: Contextual, reader: Reader, /, *args: Any, **options: Any) -> object:
        start, scalars = reader.at.start, _scalars(options.pop("tir_vars", None))
        made = operator.function(reader, *args, **options)
        if not (scalars and isinstance(made, Call)):
            return made
        kernel, inputs = made.args
        if not isinstance(inputs, Tuple):
            raise IRError("with tir_vars, the kernel's other arguments must be written out")
        if isinstance(kernel, GlobalVar):
            self.calls[start] = kernel.name, len(inputs.fields), len(scalars)
        return made.replace(args=(kernel, Tuple(inputs.fields + scalars)))

    def moved(self, unit: U) -> U:
        if not (self.calls and isinstance(unit, IRModule)):
            return unit
        start, end = (unit.span.start, unit.span.end) if unit.span else (0, 0)
        kernels = {}
        for at, (name, inputs, scalars) in self.calls.items():
            if start <= at < end and isinstance(kernel := unit.functions.get(name), PrimFunc):
                order = list(range(len(kernel.params)))
                early, late = order[:-scalars], order[-scalars:]
                kernels[name] = reordered(kernel, early[:inputs] + late + early[inputs:])
        return unit.replace(functions=unit.functions | kernels)


def _scalars(given: Any) -> tuple[Any, ...]:
    if given is None:
        return ()
    if isinstance(given, list | tuple):
        return ShapeExpr(tuple(given)).values
    ty = getattr(given, "ty", None)
    if not isinstance(ty, ShapeType) or ty.values is None:
        raise IRError("tir_vars must be a shape whose dimensions are known")
    return ty.values
