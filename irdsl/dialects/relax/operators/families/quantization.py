"""Conversion between floats and scaled narrow numbers."""

from __future__ import annotations

from functools import partial

from irdsl.ir.display import show
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type

from ..meaning import Array, CallInfo, along, np, saturated, widened
from ..parameters import DTYPE, INT, TENSOR
from ..shapes import ONE, axis_of, known_dims, require_dtype, same, with_dtype
from ..table import row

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


def _per_channel(parameter: Array, axis: int, ndim: int) -> Array:
    return parameter.reshape(()) if parameter.size == 1 else along(parameter, [axis], ndim)


def _quantize(x: Array, scale: Array, zero_point: Array, axis: int, call: CallInfo) -> object:
    scaled = x / _per_channel(scale, axis, x.ndim)
    rounded = scaled if "float" in call.dtype.name else np.rint(scaled)
    offset = _per_channel(zero_point, axis, x.ndim).astype(scaled.dtype)
    return saturated(widened(np.asarray(rounded + offset)), call.dtype)


def _dequantize(x: Array, scale: Array, zero_point: Array, axis: int, call: CallInfo) -> object:
    centered = x.astype("float64") - _per_channel(zero_point, axis, x.ndim)
    values = centered.astype("float32") * _per_channel(scale, axis, x.ndim).astype("float32")
    return values if call.dtype == "float32" else saturated(values, call.dtype)


_conversion = partial(
    row, data=TENSOR, scale=TENSOR, zero_point=TENSOR, axis=INT(-1), order=["out_dtype"]
)
_conversion(
    "quantize",
    "round(data / scale) + zero_point, limited to the range of out_dtype.",
    partial(_convert, FLOATS, NARROW),
    _quantize,
    out_dtype=DTYPE("int8"),
)
_conversion(
    "dequantize",
    "(data - zero_point) * scale.",
    partial(_convert, f"{NARROW} int32 {FLOATS}", FLOATS),
    _dequantize,
    out_dtype=DTYPE("float32"),
)
