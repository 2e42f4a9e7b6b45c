"""Losses, and the operators of automatic differentiation."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.relax.operators.parameters import BOOL, INT, INTS, TENSOR, TEXT, VALUE, choice
from irdsl.dialects.relax.operators.shapes import (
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
from irdsl.dialects.relax.operators.table import row
from irdsl.ir.expr import Expr, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type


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


row("nn.cross_entropy_with_logits", _cross_entropy, predictions=TENSOR, labels=TENSOR)
row(
    "nn.nll_loss",
    _likelihood,
    predictions=TENSOR,
    targets=TENSOR,
    weights=TENSOR(),
    reduction=choice("mean", "sum", "none"),
    ignore_index=INT(-100),
)
row("grad.no_grad", lambda value: value.ty, input=VALUE)
row("grad.start_checkpoint grad.end_checkpoint", _marked, input=VALUE)
row(
    "grad.nll_loss_backward",
    _gradient,
    output_grad=VALUE,
    predictions=VALUE,
    targets=VALUE,
    weights=VALUE(),
    reduction=TEXT("mean"),
    ignore_index=INT(-100),
)
row(
    "grad.max_pool2d_backward grad.avg_pool2d_backward",
    _gradient,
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
    _gradient,
    output_grad=VALUE,
    x=VALUE,
    indices=VALUE,
    axis=INT(),
    mode=TEXT(""),
)
