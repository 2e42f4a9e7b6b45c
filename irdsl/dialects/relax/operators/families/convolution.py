"""Convolution and pooling, over one to three spatial axes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from math import prod

from irdsl.dialects.tir.arith import fold
from irdsl.ir.expr import PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type

from ..layouts import Layout
from ..meaning import Array, CallInfo, OperandError, divide, lowest, np, widened
from ..parameters import BOOL, COUNT, DTYPE, TENSOR, TEXT, ints
from ..shapes import (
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
from ..table import Shared, row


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
    **window: Sequence[int],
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
    extents = (
        _spread(x[2:], w[2:], **window) if transposed else _positions(x[2:], w[2:], False, **window)
    )
    return tensor(out.write((x[0], channels, *extents)), dtype, device)


def _positions(
    extents: Dims,
    kernel: Dims,
    ceil_mode: bool,
    strides: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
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
    ceil_mode: bool,
    **window: Sequence[int],
) -> Type:
    standard = "NC" + _spatial(len(pool_size))
    x, out = Layout(layout, standard).read(data, "the data"), Layout(out_layout, standard)
    dims = x and out.write(
        (*x[:2], *_positions(x[2:], [*map(dim, pool_size)], ceil_mode, **window))
    )
    return shaped(data, dims, out.ndim)


def _adaptive_pool(
    standard: str, data: TensorType, output_size: Sequence[int] | None, layout: str, out_layout: str
) -> Type:
    x, out = Layout(layout, standard).read(data, "the data"), Layout(out_layout, standard)
    if x is None:
        kept = data.shape is not None and layout == out_layout and output_size is None
        return data if kept else shaped(data, None, out.ndim)
    return shaped(data, out.write((*x[:2], *map(dim, output_size)) if output_size else x))


def _last_axes(x: Array, parts: list[slice]) -> Array:
    return x[tuple([slice(None)] * (x.ndim - len(parts)) + parts)]


class Window:
    """A kernel that slides over the last axes of an array, and stops at `positions` places."""

    def __init__(
        self,
        kernel: Sequence[int],
        positions: Sequence[int],
        strides: Sequence[int],
        padding: Sequence[int],
        dilation: Sequence[int],
    ) -> None:
        if min(*kernel, *strides, *dilation) < 1:
            raise OperandError("a kernel, a stride or a dilation is below 1", "bad-operand")
        self.kernel, self.positions, self.strides = kernel, positions, strides
        self.before, self.after = padding[: len(kernel)], padding[len(kernel) :]
        self.dilation = dilation

    def padded(self, x: Array, fill: float = 0) -> Array:
        """With `ceil_mode`, the last window may reach past the padding that was asked for."""
        extents = x.shape[-len(self.kernel) :]
        parts = (extents, self.before, self.kernel, self.positions, self.strides, self.dilation)
        widths = [
            (before, max((count - 1) * stride + (size - 1) * step + 1 - before - extent, 0))
            for extent, before, size, count, stride, step in zip(*parts, strict=True)
        ]
        return np.pad(x, [(0, 0)] * (x.ndim - len(widths)) + widths, constant_values=fill)

    def unpadded(self, x: Array, extents: Sequence[int]) -> Array:
        return _last_axes(x, [slice(a, a + n) for a, n in zip(self.before, extents, strict=True)])

    def taps(self, padded: Array) -> Iterator[Array]:
        """For each element of the kernel, a view of what it meets at each position."""
        for tap in np.ndindex(*self.kernel):
            parts = zip(tap, self.dilation, self.positions, self.strides, strict=True)
            yield _last_axes(padded, [slice(i * d, i * d + n * s, s) for i, d, n, s in parts])

    def counts(self, extents: Sequence[int], include_padding: bool) -> Array:
        """How many elements an average takes in at each position."""
        window, ones = self, np.ones(extents, "int64")
        if include_padding:
            ones = np.pad(ones, list(zip(self.before, self.after, strict=True)), constant_values=1)
            none = [0] * 2 * len(extents)
            window = Window(self.kernel, self.positions, self.strides, none, self.dilation)
        return np.maximum(reduce(np.add, window.taps(window.padded(ones))), 1)


def _convolve(
    data: Array,
    weight: Array,
    *,
    strides: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    data_layout: str,
    kernel_layout: str,
    out_layout: str,
    output_padding: Sequence[int] | None = None,
    call: CallInfo,
) -> object:
    """Each element of the kernel costs one matrix product. A transposed one scatters its result."""
    spatial = _spatial(len(strides))
    x = Layout(data_layout, "NC" + spatial).unpack(widened(data.astype(call.dtype)))
    w = Layout(kernel_layout, "OI" + spatial).unpack(widened(weight.astype(call.dtype)))
    out = Layout(out_layout, "NC" + spatial)
    extents = [call.shape[out.axes.index(axis)] for axis in spatial]
    positions = extents if output_padding is None else x.shape[2:]
    window = Window(w.shape[2:], positions, strides, padding, dilation)
    call.charge(len(x) * prod(positions) * w.size, scratch=prod(call.shape))
    by_group = (len(x), groups, x.shape[1] // groups, prod(positions))
    matrices = np.moveaxis(w.reshape(*w.shape[:2], -1), -1, 0)
    if output_padding is None:
        result = np.zeros((len(x), len(w), *extents), x.dtype)
        for matrix, tap in zip(matrices, window.taps(window.padded(x)), strict=True):
            grouped = matrix.reshape(groups, -1, by_group[2]).copy()
            result += (grouped @ tap.reshape(by_group)).reshape(result.shape)
        return out.pack(result)
    result = window.padded(np.zeros((len(x), len(w) * groups, *extents), x.dtype))
    for matrix, tap in zip(matrices, window.taps(result), strict=True):
        grouped = matrix.reshape(-1, groups, by_group[2]).swapaxes(0, 1).copy()
        tap += (grouped @ x.reshape(by_group)).reshape(tap.shape)
    return out.pack(window.unpadded(result, extents))


def _apply_pool(
    kind: str,
    data: Array,
    *,
    pool_size: Sequence[int],
    strides: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    count_include_pad: bool,
    layout: str,
    out_layout: str,
    call: CallInfo,
) -> object:
    spatial = _spatial(len(strides))
    x = Layout(layout, "NC" + spatial).unpack(widened(data))
    out = Layout(out_layout, "NC" + spatial)
    positions = [call.shape[out.axes.index(axis)] for axis in spatial]
    window = Window(pool_size, positions, strides, padding, dilation)
    call.charge(32 * prod(pool_size) * max(prod(call.shape), 4096))
    if kind == "max":
        return out.pack(reduce(np.maximum, window.taps(window.padded(x, lowest(data)))))
    total = reduce(np.add, window.taps(window.padded(x)))
    return out.pack(divide(total, window.counts(x.shape[2:], count_include_pad).astype(x.dtype)))


def _apply_adaptive_pool(
    standard: str, data: Array, output_size: Sequence[int] | None, layout: str, out_layout: str
) -> object:
    x, sizes = Layout(layout, standard).unpack(widened(data)), np.ones((), "int32")
    for axis, bins in enumerate(output_size or x.shape[2:], 2):
        extent = x.shape[axis]
        spans = [np.arange(i * extent // bins, -(-(i + 1) * extent // bins)) for i in range(bins)]
        x = np.stack([x.take(span, axis).sum(axis, x.dtype) for span in spans], axis)
        sizes = np.multiply.outer(sizes, [len(span) for span in spans])
    return Layout(out_layout, standard).pack(divide(x, sizes.astype(x.dtype)))


def _declare(count: int) -> None:
    spatial, each = _spatial(count), ints(count)
    standard = "NC" + spatial
    padding = ints(count, 2 * count)(0)  # before each axis, and then after each
    transposed: Shared = {"output_padding": each(0)}
    for suffix, summary, channels, extra in (
        ("", f"A {count}-D convolution, with the kernel not flipped.", "OI", {}),
        ("_transpose", f"The transpose of a {count}-D convolution.", "IO", transposed),
    ):
        row(
            f"nn.conv{count}d{suffix}",
            summary,
            _convolution,
            _convolve,
            data=TENSOR,
            weight=TENSOR,
            strides=each(1),
            padding=padding,
            **extra,
            dilation=each(1),
            groups=COUNT(1),
            data_layout=TEXT(standard),
            kernel_layout=TEXT(channels + spatial),
            out_layout=TEXT(like="data_layout"),
            out_dtype=DTYPE(),
        )
    for kind, word in (("max", "maximum"), ("avg", "mean")):
        row(
            f"nn.{kind}_pool{count}d",
            f"The {word} at each place of a sliding {count}-D window.",
            _pool,
            partial(_apply_pool, kind),
            data=TENSOR,
            pool_size=each(1),
            strides=each(1),
            padding=padding,
            dilation=each(1),
            ceil_mode=BOOL(False),
            count_include_pad=BOOL(kind == "avg" and count != 2),
            layout=TEXT(standard),
            out_layout=TEXT(like="layout"),
            order=["pool_size", "strides", "dilation"],
        )
    row(
        f"nn.adaptive_avg_pool{count}d",
        f"The means of {count}-D windows that are sized to give output_size.",
        partial(_adaptive_pool, standard),
        partial(_apply_adaptive_pool, standard),
        data=TENSOR,
        output_size=each(),
        layout=TEXT(standard),
        out_layout=TEXT(like="layout"),
    )


for count in (1, 2, 3):
    _declare(count)
