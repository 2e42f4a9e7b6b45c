"""Resizing and sampling images."""

from __future__ import annotations

from functools import partial

from irdsl.dialects.relax.operators.layouts import Layout
from irdsl.dialects.relax.operators.parameters import (
    BOOL,
    DTYPE,
    FLOAT,
    INT,
    SHAPE,
    TENSOR,
    TEXT,
    Parameter,
    attribute,
)
from irdsl.dialects.relax.operators.shapes import (
    Dims,
    dim,
    require_rank,
    require_same_dims,
    shape_type,
    shaped,
    with_dtype,
)
from irdsl.dialects.relax.operators.table import row
from irdsl.dialects.relax.operators.values import as_float, as_list, as_shape
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, FloatImm, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import Type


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


for count, standard, rounding in ((2, "NCHW", "round"), (3, "NCDHW", "")):
    row(
        f"image.resize{count}d",
        partial(_resize, standard),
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
    _grid_sample,
    data=TENSOR,
    grid=TENSOR,
    method=TEXT("bilinear"),
    layout=TEXT("NCHW"),
    padding_mode=TEXT("zeros"),
    align_corners=BOOL(False),
)
row("image.affine_grid", _affine_grid, data=TENSOR, size=_size(2), align_corners=BOOL(True))
