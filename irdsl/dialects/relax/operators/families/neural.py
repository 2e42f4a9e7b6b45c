"""Activations, normalisation and attention."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.relax.operators.operator import Parts, Spelling, abbreviation
from irdsl.dialects.relax.operators.parameters import (
    BOOL,
    COUNT,
    FLOAT,
    INT,
    INTS,
    TENSOR,
    TEXT,
    attribute,
)
from irdsl.dialects.relax.operators.shapes import (
    UNKNOWN,
    axes_of,
    axis_of,
    differ,
    number,
    require_float,
    require_multiple,
    require_rank,
    require_same,
    require_same_dims,
    same_dims,
    shaped,
    tensor,
)
from irdsl.dialects.relax.operators.sharding import same_axes, unreduced_axes
from irdsl.dialects.relax.operators.table import build, row
from irdsl.dialects.relax.operators.values import as_float
from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, FloatImm, Op
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import TupleType, Type

from .elementwise import floating, unchanged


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
    for dims in shapes[1:]:
        require_same_dims(shapes[0], dims, "the normalised axes and the shape of a weight")
    return x if all(same_dims(shapes[0], dims) for dims in shapes) else shaped(x, None, x.ndim)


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


def _group_norm(x: TensorType, *weights: TensorType, num_groups: int, **attrs: Any) -> Type:
    require_float(x, "the data")
    _instance_norm(x, *weights, **attrs)
    if x.dims:
        require_multiple(x.dims[attrs["channel_axis"]], num_groups, "the number of channels")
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
    return [getattr(arg.ty, "ndim", None) for arg in args[4:6]]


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


NORM: dict[str, Any] = {"epsilon": FLOAT(1e-5), "center": BOOL(True), "scale": BOOL(True)}
AFFINE: dict[str, Any] = {"data": TENSOR, "gamma": TENSOR, "beta": TENSOR}
ATTENTION: dict[str, Any] = {
    "scale": attribute(_as_scale)(),
    "causal_mask": TEXT(),
    "window_size": INT(),
}

row("nn.relu", unchanged, shards=same_axes, data=TENSOR)
row("nn.relu6", abbreviation, data=TENSOR, finish=lambda p: p.become(build("clip", *p.args, 0, 6)))
row("nn.gelu nn.gelu_tanh nn.selu nn.silu", floating, shards=same_axes, data=TENSOR)
row("nn.leakyrelu", floating, shards=same_axes, data=TENSOR, alpha=FLOAT(0.01))
row("nn.softplus", floating, shards=same_axes, data=TENSOR, beta=FLOAT(1.0), threshold=FLOAT(20.0))
row("nn.softmax", _along_axis, shards=unreduced_axes, data=TENSOR, axis=INT(-1))
row("nn.log_softmax", _along_axis, data=TENSOR, axis=INT(-1))
row("nn.prelu", _along_axis, data=TENSOR, alpha=TENSOR, axis=INT(1))
row("nn.dropout", lambda x, rate: TupleType((x, x)), data=TENSOR, rate=FLOAT(0.5))
row("nn.pixel_shuffle", _pixel_shuffle, data=TENSOR, upscale_factor=COUNT)
row("nn.rms_norm", _norm, data=TENSOR, weight=TENSOR, axes=INTS(-1), epsilon=FLOAT(1e-5))
row("nn.layer_norm", _norm, **AFFINE, axes=INTS, **NORM)
row("nn.instance_norm", _instance_norm, **AFFINE, channel_axis=INT, axes=INTS, **NORM)
row("nn.group_norm", _group_norm, **AFFINE, num_groups=COUNT, channel_axis=INT, axes=INTS, **NORM)
row(
    "nn.batch_norm",
    _batch_norm,
    **AFFINE,
    moving_mean=TENSOR,
    moving_var=TENSOR,
    axis=INT,
    **NORM,
    momentum=FLOAT(0.1),
    training=BOOL(True),
)
row(
    "nn.attention nn.attention_bias",
    _attention,
    query=TENSOR,
    key=TENSOR,
    value=TENSOR,
    bias=TENSOR(),
    **ATTENTION,
    finish=_finish_attention,
)
row(
    "nn.attention_var_len",
    _attention,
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
