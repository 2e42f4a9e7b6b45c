"""Object detection: boxes, their suppression, and regions of interest."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import TupleType, Type

from ..layouts import Layout
from ..meaning import Array, CallInfo, in_range, lowest, np, widened
from ..parameters import BOOL, FLOAT, INT, TENSOR, TEXT, attribute, choice, ints
from ..shapes import (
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
from ..table import row
from ..values import as_float, as_list
from .image import interpolated, linear_taps
from .neural import softmax
from .reduction import sort_order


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


def _suppression(
    data: TensorType,
    counts: TensorType,
    indices: TensorType,
    *,
    coord_start: int,
    score_index: int,
    id_index: int,
    return_indices: bool,
    soft_nms_sigma: float,
    **_: object,
) -> Type:
    dims = _boxes(data, score_index, id_index, coord_start)
    for role, x, ndim in (("valid_count", counts, 1), ("indices", indices, 2)):
        require_rank(x, role, ndim)
        require_dtype(x.dtype, role, "int32")
        if data.dims and x.dims and not same_dims(x.dims, dims[:ndim]):
            raise IRError(f"{role} must be {show(dims[:ndim])}, but is {show(x.dims)}")
    if not return_indices:
        return shaped(data, data.dims, 3)
    rescored = [(dims, data.dtype)] * (soft_nms_sigma > 0)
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


def _overlaps(boxes: Array, chosen: int) -> Array:
    """The intersection over the union. A box is two opposite corners, in either order."""
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas = (high - low).prod(1)
    shared = np.maximum(np.minimum(high, high[chosen]) - np.maximum(low, low[chosen]), 0).prod(1)
    union = areas[chosen] + areas - shared
    return np.where(union <= 0, 0, shared / union)


def _suppress(
    boxes: Array,
    scores: Array,
    classes: Array,
    floor: float,
    overlap: float,
    most: int,
    sigma: float = 0,
) -> list[int]:
    """The boxes that greedy suppression keeps, best first. With `sigma`, scores decay in place."""
    kept: list[int] = []
    alive = scores > floor
    while alive.any() and len(kept) != most:
        kept.append(best := int(np.where(alive, scores, -np.inf).argmax()))
        alive[best] = False
        rivals, iou = alive & (classes == classes[best]), _overlaps(boxes, best)
        if sigma > 0:
            scores[rivals] *= np.exp(-0.5 / sigma * iou[rivals] ** 2)
        alive &= ~(rivals & (iou >= overlap)) & (scores > floor)
    return kept


def _filled_up(rows: Array, length: int, fill: int = -1) -> Array:
    return np.concatenate([rows, np.full((length - len(rows), *rows.shape[1:]), fill, rows.dtype)])


def _select_per_class(
    boxes: Array, scores: Array, *limits: Array, output_format: str, call: CallInfo
) -> object:
    """Like TVM, it cuts the result of the ONNX format down to the boxes that it kept."""
    batches, classes, count = scores.shape
    call.charge(32 * scores.size * max(count, 4096))
    most, overlap, floor = (limit.item() for limit in limits)
    most = max(most, 0) if overlap > 0 else 0
    picks = [
        (b, c, box)
        for b, c in np.ndindex(batches, classes)
        for box in _suppress(boxes[b], scores[b, c], np.zeros(count), floor, overlap, most)
    ]
    found = np.array(picks, "int64").reshape(-1, 3)
    if output_format == "onnx":
        return found, [len(found)]
    each = [found[found[:, 0] == b] for b in range(batches)]
    return (
        [_filled_up(rows[:, 1:], classes * count, 0) for rows in each],
        [_filled_up(scores[*rows.T], classes * count, 0) for rows in each],
        [len(rows) for rows in each],
    )


def _keep_valid(data: Array, score_threshold: float, id_index: int, score_index: int) -> object:
    valid, count = data[..., score_index] > score_threshold, data.shape[1]
    if id_index >= 0:
        valid &= data[..., id_index] >= 0
    rows = [_filled_up(boxes[mask], count) for boxes, mask in zip(data, valid, strict=True)]
    return valid.sum(1), rows, [_filled_up(np.flatnonzero(mask), count) for mask in valid]


def _select_boxes(
    data: Array,
    counts: Array,
    indices: Array,
    *,
    max_output_size: int,
    iou_threshold: float,
    force_suppress: bool,
    top_k: int,
    coord_start: int,
    score_index: int,
    id_index: int,
    return_indices: bool,
    invalid_to_bottom: bool,
    soft_nms_sigma: float,
    score_threshold: float,
    call: CallInfo,
) -> object:
    length, soft = data.shape[1], soft_nms_sigma > 0
    call.charge(32 * indices.size * max(length, 4096))
    tables, chosen, totals = [], [], []
    for rows, count, names in zip(data, in_range(counts, length + 1), indices, strict=True):
        order = sort_order(rows[:count, score_index], 0, True)[: top_k if top_k > 0 else None]
        rows = rows[order]
        classes = np.zeros(len(rows)) if force_suppress or id_index < 0 else rows[:, id_index]
        boxes, scores = rows[:, coord_start : coord_start + 4], rows[:, score_index]
        floor, most = score_threshold if soft else 0, max_output_size or -1
        kept = _suppress(boxes, scores, classes, floor, iou_threshold, most, soft_nms_sigma)
        if soft or invalid_to_bottom:
            rows = rows[kept]
        else:
            rows = np.where(np.isin(np.arange(len(rows)), kept)[:, None], rows, -1)
        tables.append(_filled_up(rows, length))
        chosen.append(_filled_up(names[order[kept]], length))
        totals.append([len(kept)])
    if not return_indices:
        return tables
    return (tables, chosen, totals) if soft else (chosen, totals)


def _decode_boxes(
    classes: Array,
    offsets: Array,
    anchors: Array,
    *,
    clip: bool,
    threshold: float,
    variances: Sequence[float],
    keep_background: bool,
    apply_softmax: bool,
) -> object:
    """Anchors and offsets have x before y, and the decoded corners have y before x."""
    offsets = offsets.reshape(len(classes), -1, 4) * variances
    low, high = anchors[..., :2], anchors[..., 2:]
    center = offsets[..., :2] * (high - low) + (low + high) / 2
    half = np.exp(offsets[..., 2:]) * (high - low) / 2
    boxes = np.concatenate([(center - half)[..., ::-1], (center + half)[..., ::-1]], -1)
    scores = softmax(classes, 1) if apply_softmax else classes
    scores = scores * (scores >= threshold)
    if not keep_background:
        scores[:, 0] = 0
    return np.clip(boxes, 0, 1) if clip else boxes, scores


def _align_regions(
    data: Array,
    rois: Array,
    *,
    pooled_size: Sequence[int],
    spatial_scale: float,
    sample_ratio: int,
    aligned: bool,
    layout: str,
    mode: str,
    call: CallInfo,
) -> object:
    arrangement = Layout(layout, "NCHW")
    images, (rows, columns) = arrangement.unpack(widened(data)), pooled_size
    result = np.zeros((len(rois), images.shape[1], rows, columns), images.dtype)
    for out, image, roi in zip(result, in_range(rois[:, 0], len(images)), rois, strict=True):
        x, (left, top, right, bottom) = images[image], widened(roi[1:]) * spatial_scale
        for axis, bins, start, end in ((1, rows, top, bottom), (2, columns, left, right)):
            extent = x.shape[axis]
            step = (end - start if aligned else max(end - start, 1)) / bins
            samples = sample_ratio if sample_ratio > 0 else max(int(np.ceil(step)), 0)
            call.charge(scratch=x.size // extent * bins * samples)
            at = start + (np.arange(bins * samples, dtype=start.dtype) + 0.5) * step / samples
            inside = (at >= -1) & (at <= extent)
            taps = linear_taps(np.clip(at, 0, extent - 1))
            x = interpolated(x, axis, [(index, weight * inside) for index, weight in taps])
        cells = x.reshape(len(x), rows, x.shape[1] // rows, columns, x.shape[2] // columns)
        if mode == "max":
            out[...] = cells.max((2, 4), initial=lowest(data))
        elif cells.size:
            out[...] = cells.mean((2, 4))
    return arrangement.pack(result)


def _pool_regions(
    data: Array, rois: Array, pooled_size: Sequence[int], spatial_scale: float
) -> object:
    def spans(first: float, last: float, bins: int) -> list[slice]:
        step = np.float32(max(last - first + 1, 1)) / np.float32(bins)
        edges = np.arange(bins + 1, dtype="float32") * step
        starts, stops = np.floor(edges[:-1]) + first, np.ceil(edges[1:]) + first
        return [slice(max(int(a), 0), max(int(b), 0)) for a, b in zip(starts, stops, strict=True)]

    result = np.zeros((len(rois), data.shape[1], *pooled_size), data.dtype)
    for out, image, roi in zip(result, in_range(rois[:, 0], len(data)), rois, strict=True):
        left, top, right, bottom = np.floor(roi[1:] * spatial_scale + 0.5)
        rows, columns = spans(top, bottom, pooled_size[0]), spans(left, right, pooled_size[1])
        for i, j in np.ndindex(*pooled_size):
            if (cell := data[image, :, rows[i], columns[j]]).size:
                out[:, i, j] = cell.max((1, 2))
    return result


_region_pool = partial(row, data=TENSOR, rois=TENSOR, pooled_size=ints(2), spatial_scale=FLOAT)

row(
    "vision.all_class_non_max_suppression",
    "For each class, the best boxes that do not overlap a better one.",
    _all_class_suppression,
    _select_per_class,
    boxes=TENSOR,
    scores=TENSOR,
    max_output_boxes_per_class=TENSOR,
    iou_threshold=TENSOR,
    score_threshold=TENSOR,
    output_format=TEXT("onnx"),
)
row(
    "vision.get_valid_counts",
    "Counts the boxes that score above a threshold, and moves them to the front.",
    _valid_counts,
    _keep_valid,
    data=TENSOR,
    score_threshold=FLOAT(0.0),
    id_index=INT(0),
    score_index=INT(1),
)
row(
    "vision.non_max_suppression",
    "The best boxes that do not overlap a better one of their class.",
    _suppression,
    _select_boxes,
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
    "Decodes an SSD detector's offsets from its anchors into boxes, with their class scores.",
    _multibox,
    _decode_boxes,
    cls_pred=TENSOR,
    loc_pred=TENSOR,
    anchor=TENSOR,
    clip=BOOL(False),
    threshold=FLOAT(0.0),
    variances=attribute(_as_variances)((1.0,) * 4),
    keep_background=BOOL(True),
    apply_softmax=BOOL(True),
)
_region_pool(
    "vision.roi_align",
    "Pools each region of interest to one size, from bilinear samples.",
    _regions,
    _align_regions,
    sample_ratio=INT(-1),
    aligned=BOOL(False),
    layout=choice("NCHW", "NHWC"),
    mode=choice("avg", "max"),
)
_region_pool(
    "vision.roi_pool",
    "Pools each region of interest to one size, by the maximum of whole pixels.",
    _regions,
    _pool_regions,
    layout=choice("NCHW"),
)
