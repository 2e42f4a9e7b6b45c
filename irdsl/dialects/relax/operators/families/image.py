"""Resizing and sampling images."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import product

from irdsl.ir.display import show
from irdsl.ir.expr import Expr, FloatImm, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import Type

from ..layouts import Layout
from ..meaning import Array, Shape, along, np, widened
from ..parameters import BOOL, DTYPE, FLOAT, INT, SHAPE, TENSOR, TEXT, Parameter, attribute
from ..shapes import Dims, dim, require_rank, require_same_dims, shape_type, shaped, with_dtype
from ..table import row
from ..values import as_float, as_list, as_shape


def _resize(
    standard: str, data: TensorType, size: Expr, layout: str, out_dtype: str | None, **_: object
) -> Type:
    if shape_type(size).ndim != len(standard) - 2:
        raise IRError(f"the size must have {len(standard) - 2} dimensions, but is {show(size.ty)}")
    extents = size.values if isinstance(size, ShapeExpr) else None
    return with_dtype(_resampled(data, Layout(layout, standard), extents), out_dtype or data.dtype)


def _grid_sample(data: TensorType, grid: TensorType, layout: str, **_: object) -> Type:
    standard = "NCDHW" if layout == "NCDHW" else "NCHW"
    if grid.dims is not None and grid.ndim < len(standard):
        raise IRError(f"the grid must have rank {len(standard)}, but has rank {grid.ndim}")
    return _resampled(data, Layout(layout, standard), grid.dims and grid.dims[2 : len(standard)])


def _resampled(data: TensorType, layout: Layout, extents: Dims | None) -> TensorType:
    x = layout.read(data, "the data")
    return shaped(data, x and extents and layout.write((*x[:2], *extents)), layout.ndim)


def _affine_grid(matrices: TensorType, size: Expr, align_corners: bool) -> Type:
    count = shape_type(size).ndim
    if count not in (2, 3):
        raise IRError(f"the size must have 2 or 3 dimensions, but is {show(size.ty)}")
    require_rank(matrices, "the data", 3)
    if dims := matrices.dims:
        wanted = (dims[0], dim(count), dim(count + 1))
        require_same_dims(dims, wanted, "the shape of the matrices and the one that the size needs")
        if isinstance(size, ShapeExpr):
            return shaped(matrices, (*wanted[:2], *size.values))
    return shaped(matrices, None, count + 2)


def _size(count: int) -> Parameter:
    """One extent serves for all axes."""

    def convert(value: object) -> Expr:
        if isinstance(value, Expr) and not isinstance(value, PrimExpr):
            return value
        extents = list(as_list(value))
        return as_shape(extents * count if len(extents) == 1 else extents)

    return Parameter("operand", convert, SHAPE.view)


def _region(count: int) -> Parameter:
    def convert(value: object) -> tuple[FloatImm, ...]:
        edges = value if isinstance(value, tuple | list) else [value or 0.0] * 2 * count
        return tuple(FloatImm("float32", as_float(edge)) for edge in edges)

    return attribute(convert)(0.0)


# The indices that an interpolation reads along one axis, each with its weight.
Taps = list[tuple[Array, Array]]


def linear_taps(at: Array) -> Taps:
    low = np.floor(at)
    return [(low, 1 - (at - low)), (low + 1, at - low)]


def _cubic_taps(at: Array, alpha: float) -> Taps:
    """Keys' cubic convolution kernel."""

    def weight(distance: Array) -> Array:
        near = ((alpha + 2) * distance - (alpha + 3)) * distance**2 + 1
        far: Array = alpha * (distance - 1) * (distance - 2) ** 2
        return np.asarray(np.where(distance <= 1, near, far))

    return [(index := np.floor(at) + step, weight(abs(at - index))) for step in (-1, 0, 1, 2)]


def interpolated(x: Array, axis: int, taps: Taps) -> Array:
    """An index outside the axis reads its nearest end."""
    terms = (x.take(i.astype(int), axis, mode="clip") * along(w, [axis], x.ndim) for i, w in taps)
    return np.asarray(reduce(np.add, terms))


def _source_coordinates(mode: str, old: int, new: int, start: float, end: float) -> Array:
    """Where each of the `new` pixels lies among the `old`. TVM computes this in float32."""
    x: Array = np.arange(new, dtype="float32")
    scale = np.float32(old) / np.float32(new)
    match mode:
        case "pytorch_half_pixel" | "align_corners" if new == 1:
            return x
        case "half_pixel" | "pytorch_half_pixel":
            return (x + 0.5) * scale - 0.5
        case "align_corners":
            return x * (np.float32(old - 1) / np.float32(new - 1))
        case "asymmetric":
            return x * scale
        case "tf_half_pixel_for_nn":
            return (x + 0.5) * scale
        case "tf_crop_and_resize" if new == 1:
            return x + 0.5 * (start + end) * (old - 1)
        case "tf_crop_and_resize":
            return start * (old - 1) + x * (end - start) * (old - 1) / (new - 1)
    raise NotImplementedError(f"the coordinate_transformation_mode {mode!r} is not known")


def _nearest(at: Array, rounding: str) -> Array:
    match rounding:
        case "round":
            return np.rint(at)
        case "round_prefer_floor":
            return np.ceil(at - 0.5)
        case "round_prefer_ceil":
            return np.floor(at + 0.5)
        case "floor":
            return np.floor(at + 1e-5)
        case "ceil":
            return np.ceil(at - 1e-5)
    raise NotImplementedError(f"the rounding_method {rounding!r} is not known")


def _resized(
    standard: str,
    data: Array,
    size: Shape,
    *,
    roi: Sequence[FloatImm],
    layout: str,
    method: str,
    coordinate_transformation_mode: str,
    rounding_method: str,
    cubic_alpha: float,
    cubic_exclude: int,
    extrapolation_value: float,
) -> object:
    """Resizes one axis after the other."""
    mode, arrangement = coordinate_transformation_mode, Layout(layout, standard)
    x, outside = arrangement.unpack(data).astype("float32"), np.zeros((), bool)
    edges = [(roi[i].value, roi[i + len(size)].value) for i in range(len(size))]
    if len(size) == 3:  # TVM reads the region of a volume from the last axis to the first
        edges.reverse()
    for axis, (new, (start, end)) in enumerate(zip(size, edges, strict=True), 2):
        old = x.shape[axis]
        at = _source_coordinates(mode, old, new, start, end)
        outside = outside[..., None] | (at < 0) | (at > old - 1)
        match method.lower():
            case "nearest_neighbor":
                rounding = rounding_method or ("round" if mode == "align_corners" else "floor")
                taps = [(_nearest(at, rounding), np.ones_like(at))]
            case "linear":
                taps = linear_taps(at)
            case "cubic":
                taps = _cubic_taps(at, cubic_alpha)
                if cubic_exclude:
                    taps = [(i, weight * ((i >= 0) & (i < old))) for i, weight in taps]
                    taps = [(i, weight / sum(w for _, w in taps)) for i, weight in taps]
            case _:
                raise NotImplementedError(f"the method {method!r} is not known")
        x = interpolated(x, axis, taps)
    if mode == "tf_crop_and_resize":
        x = np.where(outside, extrapolation_value, x)
    return arrangement.pack(x)


def _sample_grid(
    data: Array, grid: Array, method: str, layout: str, padding_mode: str, align_corners: bool
) -> object:
    """The grid's second axis holds coordinates from -1 to 1, that of the last axis first."""
    if layout not in ("NCHW", "NCDHW") or padding_mode not in ("zeros", "border", "reflection"):
        raise NotImplementedError(f"TVM cannot sample {layout} with {padding_mode!r} padding")

    def confined(at: Array, extent: int) -> Array:
        if padding_mode == "reflection":
            low, span = (0, max(extent - 1, 1)) if align_corners else (-0.5, extent)
            at = low + span - abs(abs(at - low) % (2 * span) - span)
        return at if padding_mode == "zeros" else np.clip(at, 0, extent - 1)

    each_axis = []
    for unit, extent in zip(widened(grid).swapaxes(0, 1)[::-1], data.shape[2:], strict=True):
        at = (unit + 1) * (extent - 1) / 2 if align_corners else (unit + 1) * extent / 2 - 0.5
        match method:
            case "nearest":
                taps = [(np.rint(confined(at, extent)), np.ones_like(at))]
            case "bilinear":
                taps = linear_taps(confined(at, extent))
            case "bicubic":
                taps = [(confined(i, extent), weight) for i, weight in _cubic_taps(at, -0.75)]
            case _:
                raise NotImplementedError(f"the method {method!r} is not known")
        inside = [(i, weight, (i >= 0) & (i < extent)) for i, weight in taps]
        each_axis.append([(np.where(ok, i, 0).astype(int), w * ok) for i, w, ok in inside])
    batch, x = along(np.arange(len(data)), [0], data.ndim - 1), np.moveaxis(widened(data), 1, -1)
    total = np.zeros((), x.dtype)
    for corner in product(*each_axis):
        indices, weights = zip(*corner, strict=True)
        total = total + x[batch, *indices] * reduce(np.multiply, weights)[..., None]
    return np.moveaxis(total, -1, 1)


def _transform_grid(matrices: Array, size: Shape, align_corners: bool) -> object:
    lines = [np.linspace(-1, 1, n) * (1 if align_corners else 1 - 1 / n) for n in size]
    points = np.stack([*reversed(np.meshgrid(*lines, indexing="ij")), np.ones(size)])
    return np.tensordot(widened(matrices), points, 1)


for count, standard, rounding in ((2, "NCHW", "round"), (3, "NCDHW", "")):
    row(
        f"image.resize{count}d",
        f"Resizes {count} spatial axes by nearest-neighbor, linear or cubic interpolation.",
        partial(_resize, standard),
        partial(_resized, standard),
        data=TENSOR,
        size=_size(count),
        roi=_region(count),
        layout=TEXT(standard),
        method=TEXT("linear"),
        coordinate_transformation_mode=TEXT("half_pixel"),
        rounding_method=TEXT(rounding),
        cubic_alpha=FLOAT(-0.75),
        cubic_exclude=INT(0),
        extrapolation_value=FLOAT(0.0),
        out_dtype=DTYPE(),
    )
row(
    "image.grid_sample",
    "Samples an image at a grid of coordinates that run from -1 to 1.",
    _grid_sample,
    _sample_grid,
    data=TENSOR,
    grid=TENSOR,
    method=TEXT("bilinear"),
    layout=TEXT("NCHW"),
    padding_mode=TEXT("zeros"),
    align_corners=BOOL(False),
)
row(
    "image.affine_grid",
    "The grid of coordinates that each affine matrix gives, for R.image.grid_sample.",
    _affine_grid,
    _transform_grid,
    data=TENSOR,
    size=_size(2),
    align_corners=BOOL(True),
)
