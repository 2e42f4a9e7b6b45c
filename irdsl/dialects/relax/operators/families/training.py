"""Losses, and the operators of automatic differentiation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from math import prod

from irdsl.dialects.relax.nodes import Call
from irdsl.ir.expr import Expr, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type

from ..layouts import Layout
from ..meaning import ALIAS, Array, CallInfo, in_range, lowest, np, widened
from ..parameters import BOOL, INT, INTS, TENSOR, TEXT, VALUE, choice
from ..shapes import (
    UNKNOWN,
    common_device,
    common_dtype,
    known_dims,
    rank_plus,
    replaced,
    require_integer,
    require_rank,
    require_same_dims,
    shared_rank,
    tensor,
)
from ..table import row
from .convolution import Window


def _cross_entropy(predictions: TensorType, labels: TensorType) -> Type:
    shared_rank(predictions, labels)
    require_same_dims(known_dims(predictions), known_dims(labels), "the shapes")
    dtype = common_dtype(predictions.dtype, labels.dtype)
    return tensor((), dtype, common_device(predictions.vdevice, labels.vdevice))


def _likelihood(
    predictions: TensorType,
    targets: TensorType,
    weights: TensorType | None = None,
    *,
    reduction: str,
    ignore_index: int,
) -> Type:
    """The targets have the shape of the predictions without the axis of classes."""
    require_integer(targets, "the targets")
    if predictions.ndim == 0:
        raise IRError("the predictions need an axis of classes")
    if UNKNOWN not in (predictions.ndim, targets.ndim):
        extra = max(predictions.ndim - 2, 0)
        require_rank(targets, "the targets", *([extra + 1] if extra else [0, 1]))
    dims, axis = known_dims(predictions), int(predictions.ndim > 1)
    each = dims and replaced(dims, axis)
    require_same_dims(each, known_dims(targets), "the shape of the targets and the one needed")
    dtype, device = predictions.dtype, predictions.vdevice
    if weights is not None:
        require_rank(weights, "the weights", 1)
        classes = dims and [dims[axis]]
        require_same_dims(classes, known_dims(weights), "the classes and the shape of the weights")
        dtype, device = common_dtype(dtype, weights.dtype), common_device(device, weights.vdevice)
    if reduction != "none":
        return tensor((), dtype, device)
    return tensor(predictions.dims and each, dtype, device, rank_plus(predictions, -1))


def _marked(value: Expr) -> Type:
    if not isinstance(value, Variable | Call):
        raise IRError("only a variable can be a checkpoint")
    return value.ty


def _gradient(output_grad: Expr, of: Expr, *_: Expr, **__: object) -> Type:
    return of.ty


def _mean_cross_entropy(predictions: Array, labels: Array) -> object:
    return -np.sum(widened(predictions) * labels) / (len(labels) if labels.ndim > 1 else 1)


def _target_weights(
    predictions: Array, targets: Array, weights: Array | None, ignore_index: int
) -> tuple[Array, Array]:
    """A mask of each target's class among the predictions, and its weight, or 0 if ignored."""
    axis = int(predictions.ndim > 1)
    count, used = predictions.shape[axis], np.asarray(targets.astype("int64") != ignore_index)
    classes = in_range(np.where(used, targets, 0), count)
    mask = np.moveaxis((classes[..., None] == np.arange(count)) & used[..., None], -1, axis)
    return mask, used * (np.float32(1) if weights is None else widened(weights)[classes])


def _nll_loss(
    predictions: Array,
    targets: Array,
    weights: Array | None = None,
    *,
    reduction: str,
    ignore_index: int,
) -> object:
    mask, weight = _target_weights(predictions, targets, weights, ignore_index)
    losses = -np.where(mask, widened(predictions), 0).sum(int(predictions.ndim > 1)) * weight
    if reduction == "none":
        return losses
    return losses.sum() / (weight.sum() if reduction == "mean" else 1)


def _nll_loss_backward(
    grad: Array,
    predictions: Array,
    targets: Array,
    weights: Array | None = None,
    *,
    reduction: str,
    ignore_index: int,
) -> object:
    mask, weight = _target_weights(predictions, targets, weights, ignore_index)
    each = -weight * widened(grad) / (weight.sum() if reduction == "mean" else 1)
    return np.where(mask, np.expand_dims(each, int(predictions.ndim > 1)), 0)


def _pool_backward(
    kind: str,
    grad: Array,
    data: Array,
    *,
    pool_size: Sequence[int],
    strides: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    count_include_pad: bool,
    layout: str,
    call: CallInfo,
) -> object:
    arrangement = Layout(layout, "NCHW")
    grad, x = (arrangement.unpack(widened(part)) for part in (grad, data))
    window = Window(pool_size, grad.shape[2:], strides, padding, dilation)
    taps, result = prod(pool_size), window.padded(np.zeros_like(x))
    call.charge(32 * taps * max(grad.size, 4096), scratch=taps * grad.size)
    shares: Iterable[Array]
    if kind == "max":
        winner = np.argmax([*window.taps(window.padded(x, lowest(data)))], 0)
        shares = (np.where(winner == tap, grad, 0) for tap in range(taps))
    else:
        shares = [grad / (taps if count_include_pad else window.counts(x.shape[2:], False))] * taps
    for tap, share in zip(window.taps(result), shares, strict=True):
        tap += share
    return arrangement.pack(window.unpadded(result, x.shape[2:]))


def _take_backward(grad: Array, x: Array, indices: Array, axis: int | None) -> object:
    result = np.zeros(x.size if axis is None else x.shape, x.dtype)
    at = (axis or 0) % result.ndim
    slices = np.moveaxis(grad, range(at, at + indices.ndim), range(indices.ndim))
    np.add.at(np.moveaxis(result, at, 0), in_range(indices, result.shape[at]), slices)
    return result.reshape(x.shape)


row(
    "nn.cross_entropy_with_logits",
    "-sum(predictions * labels), divided by the batch size.",
    _cross_entropy,
    _mean_cross_entropy,
    predictions=TENSOR,
    labels=TENSOR,
)
row(
    "nn.nll_loss",
    "The negative log-likelihood of the target classes.",
    _likelihood,
    _nll_loss,
    predictions=TENSOR,
    targets=TENSOR,
    weights=TENSOR(),
    reduction=choice("mean", "sum", "none"),
    ignore_index=INT(-100),
)
_marker = partial(row, input=VALUE)
_marker("grad.no_grad", "The value itself. No gradient flows through it.", lambda x: x.ty, ALIAS)
_marker("grad.start_checkpoint", "Starts a part that the backward pass recomputes.", _marked, ALIAS)
_marker("grad.end_checkpoint", "Ends a part that the backward pass recomputes.", _marked, ALIAS)
row(
    "grad.nll_loss_backward",
    "The gradient of R.nn.nll_loss with respect to the predictions.",
    _gradient,
    _nll_loss_backward,
    output_grad=VALUE,
    predictions=VALUE,
    targets=VALUE,
    weights=VALUE(),
    reduction=TEXT("mean"),
    ignore_index=INT(-100),
)
for kind in ("max", "avg"):
    row(
        f"grad.{kind}_pool2d_backward",
        f"The gradient of R.nn.{kind}_pool2d with respect to the data.",
        _gradient,
        partial(_pool_backward, kind),
        output_grad=VALUE,
        data=VALUE,
        pool_size=INTS((1, 1)),
        strides=INTS((1, 1)),
        padding=INTS((0, 0, 0, 0)),
        dilation=INTS((1, 1)),
        ceil_mode=BOOL(False),
        count_include_pad=BOOL(False),
        layout=TEXT("NCHW"),
        out_layout=TEXT(like="layout"),
        order=["pool_size", "strides", "dilation"],
    )
# TVM prints `mode`, although its own function does not take it.
row(
    "grad.take_backward",
    "The gradient of R.take with respect to x.",
    _gradient,
    _take_backward,
    output_grad=VALUE,
    x=VALUE,
    indices=VALUE,
    axis=INT(),
    mode=TEXT(""),
)
