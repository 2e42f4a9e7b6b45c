"""Convolution and pooling, over one to three spatial axes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from irdsl.dialects.relax.operators.layouts import Layout
from irdsl.dialects.relax.operators.parameters import (
    BOOL,
    COUNT,
    DTYPE,
    TENSOR,
    TEXT,
    ints,
    padding,
)
from irdsl.dialects.relax.operators.shapes import (
    Dims,
    common_device,
    common_dtype,
    dim,
    require_multiple,
    require_same,
    shaped,
    simplified,
    tensor,
)
from irdsl.dialects.relax.operators.table import row
from irdsl.dialects.tir.arith import fold
from irdsl.ir.expr import PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type


def _spatial(count: int) -> str:
    return "DHW"[-count:]


def _convolution(
    data: TensorType,
    weight: TensorType,
    *,
    groups: int,
    data_layout: str,
    kernel_layout: str,
    out_layout: str,
    out_dtype: str | None,
    **window: Any,
) -> Type:
    spatial, transposed = _spatial(len(window["strides"])), "output_padding" in window
    x = Layout(data_layout, "NC" + spatial).read(data, "the data")
    w = Layout(kernel_layout, "OI" + spatial).read(weight, "the weight")
    out = Layout(out_layout, "NC" + spatial)
    dtype = out_dtype or common_dtype(data.dtype, weight.dtype)
    device = common_device(data.vdevice, weight.vdevice)
    if x is None or w is None:
        return tensor(None, dtype, device, out.ndim)
    taken = w[1] if transposed else fold.mul(w[1], groups)
    require_same(x[1], taken, "the channels of the data and those that the weight takes")
    require_multiple(w[1] if transposed else w[0], groups, "the number of the weight's channels")
    channels = fold.mul(w[0], groups) if transposed else w[0]
    extents = (_spread if transposed else _positions)(x[2:], w[2:], **window)
    return tensor(out.write((x[0], channels, *extents)), dtype, device)


def _positions(
    extents: Dims,
    kernel: Dims,
    strides: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool = False,
) -> Iterable[PrimExpr]:
    """How many places a window takes along each axis."""
    for i, (extent, size, stride) in enumerate(zip(extents, kernel, strides, strict=True)):
        before, after = padding[i :: len(strides)]
        room = fold.sub(fold.sub(fold.add(extent, before + after), _span(size, dilation[i])), 1)
        count = fold.add(fold.floordiv(fold.add(room, (stride - 1) * ceil_mode), stride), 1)
        if ceil_mode:  # the last window must not start in the padding
            fewer = fold.sub(count, 1)
            outside = fold.ge(fold.mul(fewer, stride), fold.add(extent, before))
            count = fold.if_then_else(outside, fewer, count)
        yield simplified(count)


def _spread(
    extents: Dims,
    kernel: Dims,
    strides: Sequence[int],
    padding: Sequence[int],
    output_padding: Sequence[int],
    dilation: Sequence[int],
) -> Iterable[PrimExpr]:
    """The extents that a transposed convolution fills."""
    for i, (extent, size, stride) in enumerate(zip(extents, kernel, strides, strict=True)):
        if output_padding[i] >= stride:
            raise IRError("the output_padding must be less than the strides")
        inner = fold.sub(fold.mul(fold.sub(extent, 1), stride), sum(padding[i :: len(strides)]))
        outer = fold.add(fold.add(inner, _span(size, dilation[i])), output_padding[i])
        yield simplified(fold.add(outer, 1))


def _span(size: PrimExpr, dilation: int) -> PrimExpr:
    return fold.mul(dilation, fold.sub(size, 1))


def _pool(
    data: TensorType,
    *,
    pool_size: Sequence[int],
    count_include_pad: bool,
    layout: str,
    out_layout: str,
    **window: Any,
) -> Type:
    standard = "NC" + _spatial(len(pool_size))
    x, out = Layout(layout, standard).read(data, "the data"), Layout(out_layout, standard)
    dims = x and out.write((*x[:2], *_positions(x[2:], [*map(dim, pool_size)], **window)))
    return shaped(data, dims, out.ndim)


def _adaptive_pool(
    count: int, data: TensorType, output_size: Sequence[int] | None, layout: str, out_layout: str
) -> Type:
    standard = "NC" + _spatial(count)
    x, out = Layout(layout, standard).read(data, "the data"), Layout(out_layout, standard)
    if x is None:
        kept = data.shape is not None and layout == out_layout and output_size is None
        return data if kept else shaped(data, None, out.ndim)
    return shaped(data, out.write((*x[:2], *map(dim, output_size)) if output_size else x))


def _declare(count: int) -> None:
    spatial, each = _spatial(count), ints(count)
    for suffix, channels, more in (
        ("", "OI", {}),
        ("_transpose", "IO", {"output_padding": each(0)}),
    ):
        extra: dict[str, Any] = more
        row(
            f"nn.conv{count}d{suffix}",
            _convolution,
            data=TENSOR,
            weight=TENSOR,
            strides=each(1),
            padding=padding(count),
            **extra,
            dilation=each(1),
            groups=COUNT(1),
            data_layout=TEXT("NC" + spatial),
            kernel_layout=TEXT(channels + spatial),
            out_layout=TEXT(like="data_layout"),
            out_dtype=DTYPE(),
        )
    for kind in ("max", "avg"):
        row(
            f"nn.{kind}_pool{count}d",
            _pool,
            data=TENSOR,
            pool_size=each(1),
            strides=each(1),
            padding=padding(count),
            dilation=each(1),
            ceil_mode=BOOL(False),
            count_include_pad=BOOL(kind == "avg" and count != 2),
            layout=TEXT("NC" + spatial),
            out_layout=TEXT(like="layout"),
            order=["pool_size", "strides", "dilation"],
        )
    row(
        f"nn.adaptive_avg_pool{count}d",
        partial(_adaptive_pool, count),
        data=TENSOR,
        output_size=each(),
        layout=TEXT("NC" + spatial),
        out_layout=TEXT(like="layout"),
    )


for count in (1, 2, 3):
    _declare(count)
