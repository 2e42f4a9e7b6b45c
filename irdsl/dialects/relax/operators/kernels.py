"""TIR functions as Relax sees them."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import Call, DTensorType
from irdsl.ir.display import show
from irdsl.ir.errors import counted
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import FuncType
from irdsl.ir.types import TupleType

from .algebra import Fit, call_result, fit
from .families.calling import fields_of


def check_kernel_call(call: Call, kernel: FuncType) -> None:
    """Refuse a `call_tir` whose arguments and outputs do not fit the kernel's parameters."""
    if kernel.params is None or len(call.args) != 2 or len(call.ty_args) != 1:
        return
    args, wanted = fields_of(call.args[1].ty), call.ty_args[0]
    if any(isinstance(ty, DTensorType) for ty in (*args, *fields_of(wanted))):
        return
    inputs, outputs = kernel.params[: len(args)], list(kernel.params[len(args) :])
    for position, index in enumerate(call.attrs.get("inplace_indices", ())):
        if 0 <= index < len(inputs):
            outputs.insert(position, inputs[index])
    if len(inputs) < len(args) or len(outputs) != len(fields_of(wanted)):
        given = f"{counted(len(args), 'argument')} and {counted(len(fields_of(wanted)), 'output')}"
        raise IRError(
            f"the kernel has {counted(len(kernel.params), 'parameter')}, but gets {given}"
        )
    written = outputs[0] if len(outputs) == 1 else TupleType(tuple(outputs))
    result = call_result(FuncType(inputs, written), args)
    if fit(result, wanted) != Fit.ALWAYS:
        raise IRError(f"the kernel writes {show(result)}, but out_ty is {show(wanted)}")
