"""Object detection: boxes, their suppression, and regions of interest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irdsl.dialects.relax.operators.parameters import (
    BOOL,
    FLOAT,
    INT,
    TENSOR,
    TEXT,
    attribute,
    choice,
    ints,
)
from irdsl.dialects.relax.operators.shapes import (
    ONE,
    Dims,
    dim,
    number,
    product,
    require_dtype,
    require_multiple,
    require_rank,
    require_same,
    require_same_dims,
    same_dims,
    shaped,
    shared_dtype,
    tensor,
)
from irdsl.dialects.relax.operators.table import row
from irdsl.dialects.relax.operators.values import as_float, as_list
from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import TupleType, Type


def _all_class_suppression(
    boxes: TensorType, scores: TensorType, *_: TensorType, output_format: str
) -> Type:
    require_rank(boxes, "the boxes", 3, known=True)
    require_rank(scores, "the scores", 3, known=True)
    if not (boxes.dims and scores.dims):
        raise IRError("the shapes of the boxes and the scores must be known")
    batch, count, classes = *boxes.dims[:2], scores.dims[1]
    if output_format == "onnx":
        return _results(
            boxes, ((product([batch, classes, count]), dim(3)), "int64"), ([ONE], "int64")
        )
    each = (batch, product([classes, count]))
    return _results(boxes, ((*each, dim(2)), "int64"), (each, "float32"), ([batch], "int64"))


def _results(x: TensorType, *parts: tuple[Dims, str | None]) -> Type:
    """Tensors of these shapes and dtypes. If the shape of `x` is unknown, only the ranks hold."""
    return TupleType(
        tuple(tensor(x.dims and dims, dtype, x.vdevice, len(dims)) for dims, dtype in parts)
    )


def _boxes(
    data: TensorType, score_index: int, id_index: int, coord_start: int | None = None
) -> Dims:
    """The dimensions of a batch of boxes, each of which is a row with these fields."""
    require_rank(data, "the data", 3)
    if data.dims and (width := number(data.dims[2])) is not None:
        corners = coord_start is None or 0 <= coord_start < width - 3
        if not (corners and 0 <= score_index < width and -1 <= id_index < width):
            raise IRError(f"a field's index is outside a box's row of {width}")
    return data.dims or (ONE,) * 3


def _valid_counts(
    data: TensorType, score_threshold: float, id_index: int, score_index: int
) -> Type:
    dims = _boxes(data, score_index, id_index)
    return _results(data, (dims[:1], "int32"), (dims, data.dtype), (dims[:2], "int32"))


def _suppression(data: TensorType, counts: TensorType, indices: TensorType, **attrs: Any) -> Type:
    dims = _boxes(data, attrs["score_index"], attrs["id_index"], attrs["coord_start"])
    for role, x, ndim in (("valid_count", counts, 1), ("indices", indices, 2)):
        require_rank(x, role, ndim)
        require_dtype(x.dtype, role, "int32")
        if data.dims and x.dims and not same_dims(x.dims, dims[:ndim]):
            raise IRError(f"{role} must be {show(dims[:ndim])}, but is {show(x.dims)}")
    if not attrs["return_indices"]:
        return shaped(data, data.dims, 3)
    rescored = [(dims, data.dtype)] * (attrs["soft_nms_sigma"] > 0)
    return _results(data, *rescored, (dims[:2], "int32"), ((dims[0], ONE), "int32"))


def _multibox(classes: TensorType, offsets: TensorType, anchors: TensorType, **_: object) -> Type:
    for role, x, ndim in (
        ("cls_pred", classes, 3),
        ("loc_pred", offsets, 2),
        ("anchor", anchors, 3),
    ):
        require_rank(x, role, ndim)
        shared_dtype(classes, x)
    batch, _kinds, count = dims = classes.dims or (ONE,) * 3
    if offsets.dims:
        require_multiple(offsets.dims[1], 4, "the length of loc_pred")
    if anchors.dims:
        wanted = (ONE, count if classes.dims else anchors.dims[1], dim(4))
        require_same_dims(anchors.dims, wanted, "the shape of anchor and the one needed")
    if classes.dims:
        wanted_offsets = (batch, fold.mul(count, 4))
        require_same_dims(offsets.dims, wanted_offsets, "the shape of loc_pred and the one needed")
    return _results(classes, ((batch, count, dim(4)), classes.dtype), (dims, classes.dtype))


def _as_variances(value: object) -> tuple[float, ...]:
    if len(as_list(value)) != 4:
        raise IRError("expected 4 numbers")
    return tuple(map(as_float, as_list(value)))


def _regions(
    data: TensorType, rois: TensorType, pooled_size: Sequence[int], layout: str, **_: object
) -> Type:
    require_rank(data, "the data", 4)
    require_rank(rois, "the rois", 2)
    if rois.dims:
        require_same(
            rois.dims[1], dim(5), "the length of a region and that of (batch, x1, y1, x2, y2)"
        )
    if not (data.dims and rois.dims):
        return shaped(data, None, 4)
    height, width = map(dim, pooled_size)
    extents = {"N": rois.dims[0], "C": data.dims[layout.index("C")], "H": height, "W": width}
    return shaped(data, [extents[axis] for axis in layout])


REGIONS: dict[str, Any] = {
    "data": TENSOR,
    "rois": TENSOR,
    "pooled_size": ints(2),
    "spatial_scale": FLOAT,
}

row(
    "vision.all_class_non_max_suppression",
    _all_class_suppression,
    boxes=TENSOR,
    scores=TENSOR,
    max_output_boxes_per_class=TENSOR,
    iou_threshold=TENSOR,
    score_threshold=TENSOR,
    output_format=TEXT("onnx"),
)
row(
    "vision.get_valid_counts",
    _valid_counts,
    data=TENSOR,
    score_threshold=FLOAT(0.0),
    id_index=INT(0),
    score_index=INT(1),
)
row(
    "vision.non_max_suppression",
    _suppression,
    data=TENSOR,
    valid_count=TENSOR,
    indices=TENSOR,
    max_output_size=INT(-1),
    iou_threshold=FLOAT(0.5),
    force_suppress=BOOL(False),
    top_k=INT(-1),
    coord_start=INT(2),
    score_index=INT(1),
    id_index=INT(0),
    return_indices=BOOL(True),
    invalid_to_bottom=BOOL(False),
    soft_nms_sigma=FLOAT(0.0),
    score_threshold=FLOAT(0.0),
)
row(
    "vision.multibox_transform_loc",
    _multibox,
    cls_pred=TENSOR,
    loc_pred=TENSOR,
    anchor=TENSOR,
    clip=BOOL(False),
    threshold=FLOAT(0.0),
    variances=attribute(_as_variances)((1.0,) * 4),
    keep_background=BOOL(True),
    apply_softmax=BOOL(True),
)
row(
    "vision.roi_align",
    _regions,
    **REGIONS,
    sample_ratio=INT(-1),
    aligned=BOOL(False),
    layout=choice("NCHW", "NHWC"),
    mode=choice("avg", "max"),
)
row("vision.roi_pool", _regions, **REGIONS, layout=choice("NCHW"))
