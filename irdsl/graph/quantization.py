"""The scale and zero point of what `R.quantize` gives."""

from __future__ import annotations

from math import isfinite
from typing import NamedTuple

from irdsl.dialects.relax.constants import const, tensor_of
from irdsl.dialects.relax.nodes import Call, Constant
from irdsl.ir.expr import Expr
from irdsl.ir.fields import IRError

from .model import Operation, Output

Parameter = float | tuple[float, ...] | Output | Expr


class Quantization(NamedTuple):
    """`real = scale * (quantized - zero_point)`.

    Each is a number, a tuple with one for each channel along `axis`, the Output that gives it at
    run time, or the node of a constant that the dump left out.
    """

    scale: Parameter
    zero_point: Parameter
    axis: int = -1


def quantization_of(op: Operation) -> Quantization | None:
    call = op.value
    if op.name != "quantize" or not isinstance(call, Call) or len(call.args) != 3:
        return None
    scale, zero_point = (_parameter(op, arg) for arg in call.args[1:])
    return Quantization(scale, zero_point, call.attrs.get("axis", -1))


def _parameter(op: Operation, arg: Expr) -> Parameter:
    if arg in op.operands:
        source = given = op.operands[arg][0].value
        while source.node.name == "alias" and source.node.slots:
            source = source.node.slots[source.index].value
        if source.node.name != "constant":
            return given
        arg = source.node.value
    if not isinstance(arg, Constant):
        return arg
    tensor = tensor_of(arg)
    return tuple(tensor.values()) if tensor.shape else tensor.values()[0]


def requantized(op: Operation, wanted: Quantization) -> Call:
    """The call with other parameters. One that is not a number must stay as it is."""
    call, old = op.value, quantization_of(op)
    if old is None or not isinstance(call, Call):
        raise IRError(f"{op.label} does not come from R.quantize, so it has no quantization")
    if not isinstance(wanted, Quantization) or type(wanted.axis) is not int:
        raise IRError("a quantization is a Quantization(scale, zero_point, axis)")
    args = list(call.args)
    for position, role in enumerate(("scale", "zero_point"), 1):
        if (given := getattr(wanted, role)) is not getattr(old, role):
            args[position] = _constant(role, given, args[position].dtype)
    return call.replace(args=tuple(args), attrs=call.attrs | {"axis": wanted.axis})


def _constant(role: str, given: object, dtype: str | None) -> Constant:
    numbers = list(given) if isinstance(given, list | tuple) else [given]
    if not numbers or not all(isinstance(it, int | float) and isfinite(it) for it in numbers):
        raise IRError(f"the {role} is a finite number, or a list with one for each channel")
    made = const(given, dtype or ("float32" if role == "scale" else "int32"))
    stored = tensor_of(made).values()
    if role == "scale" and not all(it > 0 and isfinite(it) for it in stored):
        raise IRError(f"the scale must be positive, and fit in {made.dtype}")
    if role == "zero_point" and stored != numbers:
        raise IRError(f"the zero_point does not fit in {made.dtype}")
    return made
