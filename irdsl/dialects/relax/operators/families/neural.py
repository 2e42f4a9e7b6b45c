"""Softmax, normalisation, attention and other layers of neural networks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import prod

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, FloatImm, Op
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import TupleType, Type

from ..meaning import Array, CallInfo, along, divide, lowest, mean, np, variance, widened
from ..operator import Parts, Spelling
from ..parameters import BOOL, COUNT, FLOAT, INT, INTS, TENSOR, TEXT, attribute
from ..shapes import (
    UNKNOWN,
    agree,
    axes_of,
    axis_of,
    differ,
    number,
    require_float,
    require_multiple,
    require_rank,
    require_same,
    shaped,
    tensor,
)
from ..sharding import unreduced_axes
from ..table import Shared, row
from ..values import as_float
from .elementwise import leaky_relu


def _along_axis(x: TensorType, *_: TensorType, axis: int) -> Type:
    if x.ndim != UNKNOWN:
        require_float(x, "the data")
        axis_of(axis, x.ndim)
    return x


def _norm(x: TensorType, *weights: TensorType, axes: Sequence[int], **_: object) -> TensorType:
    """The weights have the shape of the normalised axes. If that is in doubt, so is the result."""
    require_float(x, "the data")
    if x.ndim != UNKNOWN:
        axes_of(axes, x.ndim)
    _check_weights(x, weights, len(axes))
    shapes = [w.dims for w in weights if w.dims is not None]
    if x.dims is not None:
        shapes.insert(0, tuple(x.dims[axis] for axis in axes))
    agreed = agree(shapes, "the normalised axes and the shape of a weight")
    return x if agreed else shaped(x, None, x.ndim)


def _check_weights(x: TensorType, weights: Sequence[TensorType], ndim: int) -> None:
    for weight in weights:
        if weight.dtype != x.dtype:
            raise IRError(f"the data holds {x.dtype}, but a weight holds {weight.dtype}")
        require_rank(weight, "each weight", ndim, known=True)


def _batch_norm(x: TensorType, *weights: TensorType, axis: int, **_: object) -> Type:
    result = _norm(x, *weights, axes=[axis])
    moving = weights[2:] if result is x else (shaped(x, None, 1),) * 2
    return TupleType((result, *moving))


def _instance_norm(
    x: TensorType, *weights: TensorType, channel_axis: int, axes: Sequence[int], **_: object
) -> Type:
    if x.ndim != UNKNOWN and axis_of(channel_axis, x.ndim) in axes_of(axes, x.ndim):
        raise IRError("the channel axis cannot be one of the normalised axes")
    _check_weights(x, weights, 1)
    for weight in weights:
        if x.dims and weight.dims:
            require_same(x.dims[channel_axis], weight.dims[0], "the channels and a weight's length")
    return x


def _group_norm(
    x: TensorType,
    *weights: TensorType,
    num_groups: int,
    channel_axis: int,
    axes: Sequence[int],
    **_: object,
) -> Type:
    require_float(x, "the data")
    _instance_norm(x, *weights, channel_axis=channel_axis, axes=axes)
    if x.dims:
        require_multiple(x.dims[channel_axis], num_groups, "the number of channels")
    return x


def _attention(
    query: TensorType, key: TensorType, value: TensorType, *more: TensorType, **_: object
) -> Type:
    """Each has the axes batch, position, head and feature."""
    for role, x in (("the query", query), ("the key", key), ("the value", value)):
        require_rank(x, role, 4, known=True)
    q, k, v = query.dims, key.dims, value.dims
    if not (q and k and v):
        return shaped(query, None, 4)
    for role, other in (("key", k), ("value", v)):
        require_same(q[0], other[0], f"the batch sizes of the query and the {role}")
        require_multiple(q[2], other[2], "the number of the query's heads")
    require_same(k[1], v[1], "the lengths of the key and the value")
    require_same(q[3], k[3], "the head sizes of the query and the key")
    if len(more) == 1:
        require_rank(more[0], "the bias", 4, known=True)
        bias, scores = more[0].dims or (), (q[0], q[2], q[1], k[1])
        for axis, (given, wanted) in enumerate(zip(bias, scores, strict=False)):
            if differ(given, wanted) and (axis == 3 or number(given) != 1):
                raise IRError(f"the bias {show(bias)} does not fit the scores {show(scores)}")
    return shaped(query, (*q[:3], v[3]))


def _finish_attention(parts: Parts) -> None:
    parts.op = Op("relax.nn.attention_bias" if len(parts.args) > 3 else "relax.nn.attention")


def _finish_var_len(parts: Parts) -> None:
    """TVM reads seqstart_k after max_seqlen_q, but prints it before. Their ranks tell which."""
    if _ranks(parts.args) == [0, 1]:
        parts.args[4:6] = reversed(parts.args[4:6])


def _spell_var_len(call: Call, spelling: Spelling) -> Spelling:
    if _ranks(call.args) != [1, 0]:
        spelling.args[4:6] = reversed(spelling.args[4:6])
    return spelling


def _ranks(args: Sequence[Expr]) -> list[int | None]:
    return [arg.ty.ndim if isinstance(arg.ty, TensorType) else None for arg in args[4:6]]


def _pixel_shuffle(x: TensorType, upscale_factor: int) -> Type:
    if x.ndim < 3:
        raise IRError("the data must have at least 3 axes")
    if x.dims is None:
        return tensor(None, x.dtype, None, x.ndim)
    *batch, channels, height, width = x.dims
    require_multiple(channels, upscale_factor**2, "the number of channels")
    grown = (fold.mul(extent, upscale_factor) for extent in (height, width))
    return tensor((*batch, fold.div(channels, upscale_factor**2), *grown), x.dtype)


def _as_scale(value: object) -> FloatImm:
    return value if isinstance(value, FloatImm) else FloatImm("float32", as_float(value))


def _below_peak(x: Array, axis: int) -> Array:
    return np.asarray(widened(x) - np.max(widened(x), axis, keepdims=True, initial=lowest(x)))


def softmax(x: Array, axis: int) -> Array:
    powers = np.exp(_below_peak(x, axis))
    return divide(powers, powers.sum(axis, keepdims=True))


def _log_softmax(x: Array, axis: int) -> object:
    shifted = _below_peak(x, axis)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def _shuffled(x: Array, upscale_factor: int, call: CallInfo) -> object:
    blocks = x.reshape(prod(call.shape[:-2]), upscale_factor, upscale_factor, *x.shape[-2:])
    return blocks.transpose(0, 3, 1, 4, 2).reshape(call.shape)


def _standardized(x: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    return divide(x - mean(x, axes), np.sqrt(variance(x, axes) + epsilon))


def _affine(x: Array, gamma: Array, beta: Array, axes: Sequence[int]) -> object:
    return x * along(gamma, axes, x.ndim) + along(beta, axes, x.ndim)


def _apply_rms_norm(x: Array, weight: Array, axes: tuple[int, ...], epsilon: float) -> object:
    x = widened(x)
    return x / np.sqrt(mean(x * x, axes) + epsilon) * along(weight, axes, x.ndim)


def _apply_layer_norm(
    x: Array, gamma: Array, beta: Array, axes: tuple[int, ...], epsilon: float
) -> object:
    """TVM compiles this norm and the next two with both weights, whatever center and scale say."""
    return _affine(_standardized(x, axes, epsilon), gamma, beta, axes)


def _apply_instance_norm(
    x: Array, gamma: Array, beta: Array, channel_axis: int, axes: tuple[int, ...], epsilon: float
) -> object:
    return _affine(_standardized(x, axes, epsilon), gamma, beta, [channel_axis])


def _apply_group_norm(
    x: Array,
    gamma: Array,
    beta: Array,
    num_groups: int,
    channel_axis: int,
    axes: tuple[int, ...],
    epsilon: float,
) -> object:
    at = channel_axis % x.ndim
    grouped = x.reshape(*x.shape[:at], num_groups, x.shape[at] // num_groups, *x.shape[at + 1 :])
    within = (at + 1, *(axis + (axis > at) for axis in axes_of(axes, x.ndim)))
    return _affine(_standardized(grouped, within, epsilon).reshape(x.shape), gamma, beta, [at])


def _apply_batch_norm(
    x: Array,
    gamma: Array,
    beta: Array,
    *moving: Array,
    axis: int,
    epsilon: float,
    center: bool,
    scale: bool,
    momentum: float,
    training: bool,
) -> object:
    used = moving
    if training:
        others = tuple(other for other in range(x.ndim) if other != axis % x.ndim)
        used = mean(x, others, False), variance(x, others, False)
        pairs = zip(moving, used, strict=True)
        moving = tuple((1 - momentum) * old + momentum * new for old, new in pairs)
    average, spread = (along(widened(part), [axis], x.ndim) for part in used)
    gamma, beta = gamma if scale else np.ones_like(gamma), beta if center else np.zeros_like(beta)
    return _affine((x - average) / np.sqrt(spread + epsilon), gamma, beta, [axis]), *moving


def _attend(
    query: Array,
    key: Array,
    value: Array,
    bias: Array | None = None,
    *,
    scale: FloatImm | None,
    causal_mask: str | None,
    window_size: int | None,
    call: CallInfo,
) -> object:
    if window_size is not None or causal_mask not in (None, "TopLeft", "BottomRight"):
        raise NotImplementedError("TVM defines no result for this window_size or causal_mask")
    (batch, rows, heads, features), columns = query.shape, key.shape[1]
    count = batch * heads * rows * columns
    call.charge(count * (features + value.shape[3]), scratch=3 * count)
    q, k, v = (
        widened(x).repeat(heads // x.shape[2], 2).swapaxes(1, 2) for x in (query, key, value)
    )
    scores = q @ k.swapaxes(2, 3) * (features**-0.5 if scale is None else scale.value)
    if bias is not None:
        scores += widened(bias)
    if causal_mask:
        offset = abs(rows - columns) if causal_mask == "BottomRight" else 0
        scores = np.where(np.tri(rows, columns, offset, bool), scores, -np.inf)
    return (softmax(scores, -1) @ v).swapaxes(1, 2)


NORM: Shared = {"epsilon": FLOAT(1e-5), "center": BOOL(True), "scale": BOOL(True)}
ATTENTION: Shared = {"scale": attribute(_as_scale)(), "causal_mask": TEXT(), "window_size": INT()}
_normalization = partial(row, data=TENSOR, gamma=TENSOR, beta=TENSOR)

row(
    "nn.softmax",
    "Exponentials, scaled to sum to 1 along an axis.",
    _along_axis,
    softmax,
    shards=unreduced_axes,
    data=TENSOR,
    axis=INT(-1),
)
row(
    "nn.log_softmax",
    "The logarithm of the softmax along an axis.",
    _along_axis,
    _log_softmax,
    data=TENSOR,
    axis=INT(-1),
)
row(
    "nn.prelu",
    "x if it is positive, and else x times its channel's alpha.",
    _along_axis,
    lambda x, alpha, axis: leaky_relu(x, along(alpha, [axis], x.ndim)),
    data=TENSOR,
    alpha=TENSOR,
    axis=INT(1),
)
row(
    "nn.dropout",
    "The data and a mask. As compiled, it drops nothing, and the mask is all ones.",
    lambda x, rate: TupleType((x, x)),
    lambda x: (x, np.ones_like(x)),
    data=TENSOR,
    rate=FLOAT(0.5),
)
row(
    "nn.pixel_shuffle",
    "Moves channels into blocks of pixels, enlarging the last two axes.",
    _pixel_shuffle,
    _shuffled,
    data=TENSOR,
    upscale_factor=COUNT,
)
row(
    "nn.rms_norm",
    "Divides by the root mean square over some axes, and multiplies by the weight.",
    _norm,
    _apply_rms_norm,
    data=TENSOR,
    weight=TENSOR,
    axes=INTS(-1),
    epsilon=FLOAT(1e-5),
)
_normalization(
    "nn.layer_norm",
    "Standardizes over some axes, then scales by gamma and shifts by beta.",
    _norm,
    _apply_layer_norm,
    axes=INTS,
    **NORM,
)
_normalization(
    "nn.instance_norm",
    "Standardizes each channel over some axes, then scales and shifts it.",
    _instance_norm,
    _apply_instance_norm,
    channel_axis=INT,
    axes=INTS,
    **NORM,
)
_normalization(
    "nn.group_norm",
    "Standardizes each group of channels over some axes, then scales and shifts each channel.",
    _group_norm,
    _apply_group_norm,
    num_groups=COUNT,
    channel_axis=INT,
    axes=INTS,
    **NORM,
)
_normalization(
    "nn.batch_norm",
    "Standardizes each channel over the batch. It also gives the new moving mean and variance.",
    _batch_norm,
    _apply_batch_norm,
    moving_mean=TENSOR,
    moving_var=TENSOR,
    axis=INT,
    **NORM,
    momentum=FLOAT(0.1),
    training=BOOL(True),
)
for name in ("nn.attention", "nn.attention_bias"):
    row(
        name,
        "softmax(query @ key.T * scale + bias) @ value, on axes (batch, position, head, feature).",
        _attention,
        _attend,
        query=TENSOR,
        key=TENSOR,
        value=TENSOR,
        bias=TENSOR(),
        **ATTENTION,
        finish=_finish_attention,
    )
row(
    "nn.attention_var_len",
    "Attention over sequences of different lengths that are packed along one axis.",
    _attention,
    None,
    queries=TENSOR,
    keys=TENSOR,
    values=TENSOR,
    seqstart_q=TENSOR,
    max_seqlen_q=TENSOR,
    seqstart_k=TENSOR(like="seqstart_q"),
    max_seqlen_k=TENSOR(like="max_seqlen_q"),
    **ATTENTION,
    order=["queries", "keys", "values", "seqstart_q", "seqstart_k"],
    finish=_finish_var_len,
    respell=_spell_var_len,
)
