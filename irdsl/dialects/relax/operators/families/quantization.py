"""Conversion between floats and scaled narrow numbers."""

from __future__ import annotations

from functools import partial

from irdsl.dialects.relax.operators.parameters import DTYPE, INT, TENSOR
from irdsl.dialects.relax.operators.shapes import (
    ONE,
    axis_of,
    known_dims,
    require_dtype,
    same,
    with_dtype,
)
from irdsl.dialects.relax.operators.table import row
from irdsl.ir.display import show
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type

FLOATS = "float16 float32"
NARROW = "int8 uint8 int16 uint16 float8_e4m3fn float8_e5m2"


def _convert(
    taken: str,
    given: str,
    data: TensorType,
    scale: TensorType,
    zero_point: TensorType,
    out_dtype: str,
    axis: int,
) -> Type:
    require_dtype(out_dtype or "void", "out_dtype", given)
    if None in (data.dtype, scale.dtype, zero_point.dtype):
        return with_dtype(data, None)
    require_dtype(data.dtype, "the data", taken)
    require_dtype(scale.dtype, "the scale", FLOATS)
    require_dtype(
        zero_point.dtype, "the zero_point", "int8 uint8 int16 uint16 int32 uint32 float16"
    )
    if data.ndim > 0:
        axis_of(axis, data.ndim)
    for role, parameter in (("scale", scale), ("zero_point", zero_point)):
        dims, channels = known_dims(parameter), known_dims(data)
        if not dims or channels is None or all(same(extent, ONE) for extent in dims):
            continue
        if not channels or not same(dims[0], channels[axis]):
            raise IRError(f"the {role} {show(dims)} does not fit axis {axis} of {show(channels)}")
    return with_dtype(data, out_dtype)


for name, rule, dtype in (
    ("quantize", partial(_convert, FLOATS, NARROW), "int8"),
    ("dequantize", partial(_convert, f"{NARROW} int32 {FLOATS}", FLOATS), "float32"),
):
    row(
        name,
        rule,
        data=TENSOR,
        scale=TENSOR,
        zero_point=TENSOR,
        axis=INT(-1),
        out_dtype=DTYPE(dtype),
        order=["out_dtype"],
    )
