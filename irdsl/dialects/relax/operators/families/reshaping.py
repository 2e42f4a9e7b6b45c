"""Operators that give a tensor's elements another shape or order."""

from __future__ import annotations

from collections.abc import Sequence

from irdsl.dialects.relax.nodes import DTensorType
from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes import prim
from irdsl.ir.display import show
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Cast, Expr, FloatImm, IntImm, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import ShapeExpr, ShapeType, TensorType
from irdsl.ir.traverse import bottom_up, children
from irdsl.ir.types import AnyType, Type

from ..meaning import Array, CallInfo, Control, Shape, along, in_range, np, widened
from ..operator import Parts
from ..parameters import INT, INTS, SHAPE, TENSOR, one_of, tensor_type
from ..shapes import (
    ONE,
    UNKNOWN,
    Dims,
    alike,
    axes_of,
    check_axis,
    differ,
    dim,
    known_dims,
    number,
    permutation,
    product,
    require_dtype,
    require_rank,
    require_same,
    same,
    shape_type,
    shaped,
    simplified,
    tensor,
    with_dtype,
    without_shape_variable,
)
from ..sharding import permuted_axes, reshaped_axes
from ..table import row
from ..values import as_scalar


def _reshape(x: TensorType, shape: Expr) -> Type:
    old, new = known_dims(x), shape_type(shape).values
    if old is not None and new is not None and differ(product(old), product(new)):
        counts = f"{show(product(old))} elements, not {show(product(new))}"
        raise IRError(f"cannot reshape {show(old)} to {show(new)}: it has {counts}")
    return shaped(x, shape if new is None or isinstance(shape, ShapeExpr) else new)


def _finish_reshape(parts: Parts) -> None:
    """As in NumPy and ONNX, -1 takes what is left over, and 0 keeps a dimension."""
    x, shape = parts.args
    if not isinstance(shape, ShapeExpr):
        return
    marks = [d.value for d in shape.values if isinstance(d, IntImm) and d.value <= 0]
    if not marks or isinstance(x.ty, AnyType):  # the rule refuses that, and `check` tells why
        return
    if min(marks) < -1 or marks.count(-1) > 1:
        raise IRError("only one dimension may be -1, and none below that")
    old = known_dims(x.ty.tensor_ty if isinstance(x.ty, DTensorType) else tensor_type(x))
    is_empty = old is not None and 0 in map(number, old)
    if is_empty and isinstance(ty := parts.annotation, TensorType) and alike(ty.shape, shape):
        return  # a print of an empty result, whose zeros are sizes; TVM cannot read it back
    if old is None or 0 in map(number, shape.values[len(old) :]):
        raise IRError(f"the shape {show(shape.values)} cannot be completed from {show(x.ty)}")
    new = [old[i] if number(d) == 0 else d for i, d in enumerate(shape.values)]
    if -1 in marks:
        given = product(d for d in new if number(d) not in (0, -1))
        rest = simplified(fold.floordiv(product(old), given), sizes=False)
        new = [rest if number(d) == -1 else d for d in new]
    parts.args[1] = ShapeExpr(tuple(new))


def _permute(x: TensorType, axes: Sequence[int] | None) -> Type:
    if x.ndim == UNKNOWN:
        return shaped(x, None)
    if axes is not None and len(axes) != x.ndim:
        raise IRError(f"{len(axes)} axes cannot reorder a tensor of rank {x.ndim}")
    order = permutation(axes, x.ndim)
    if order == sorted(order):
        return x
    return shaped(x, x.dims and [x.dims[axis] for axis in order], x.ndim)


def _expand_dims(x: TensorType, axis: Sequence[int]) -> Type:
    if not axis or x.ndim == UNKNOWN:
        return without_shape_variable(x) if axis else x
    ndim = x.ndim + len(axis)
    new = set(axes_of(axis, ndim))
    if x.dims is None:
        return shaped(x, None, ndim)
    old = iter(x.dims)
    return shaped(x, [ONE if i in new else next(old) for i in range(ndim)])


def _squeeze(x: TensorType, axis: Sequence[int] | None) -> Type:
    """A named axis that is known to be longer than 1 stays."""
    dims = known_dims(x)
    if axis == ():
        return x
    if x.ndim == UNKNOWN or (axis is None and (dims is None or None in map(number, dims))):
        return shaped(x, None)
    named = set(range(x.ndim) if axis is None else axes_of(axis, x.ndim))
    if dims is None:
        return shaped(x, None, x.ndim - len(named))
    kept = [d for i, d in enumerate(dims) if i not in named or number(d) not in (1, None)]
    if len(kept) == len(dims):
        return x
    return shaped(x, x.dims and kept, UNKNOWN if axis is None else len(kept))


def _flatten(x: TensorType) -> Type:
    dims = () if x.ndim == 0 else x.dims
    return x if x.ndim == 1 else shaped(x, None if dims is None else [product(dims)], 1)


def _batch_flatten(x: TensorType) -> Type:
    if x.ndim in (0, 1):
        raise IRError(f"the data must have at least 2 axes, but has {x.ndim}")
    return x if x.ndim == 2 else shaped(x, x.dims and (x.dims[0], product(x.dims[1:])), 2)


def _broadcast_to(x: TensorType, shape: Expr) -> Type:
    old, new = known_dims(x) or (), shape_type(shape)
    pairs = zip(reversed(old), reversed(new.values or ()), strict=False)
    if 0 <= new.ndim < x.ndim or any(number(a) != 1 and differ(a, b) for a, b in pairs):
        raise IRError(f"cannot broadcast {show(x)} to {show(new)}")
    return shaped(x, shape)


def _collapse_to(x: TensorType, shape: Expr) -> Type:
    _check_collapse(known_dims(x), shape_type(shape).values)
    return shaped(x, shape)


def _collapse_like(x: TensorType, target: TensorType) -> Type:
    _check_collapse(known_dims(x), known_dims(target))
    return with_dtype(target, x.dtype)


def _check_collapse(old: Dims | None, new: Dims | None) -> None:
    pairs = zip(reversed(old or ()), reversed(new or ()), strict=False)
    if not all(number(b) == 1 or same(a, b) for a, b in pairs):
        raise IRError(f"cannot sum {show(old or ())} down to {show(new or ())}")


def _flip(x: TensorType, axis: int) -> Type:
    check_axis(x, axis)
    return x


def _reverse_sequence(x: TensorType, lengths: TensorType, seq_axis: int, batch_axis: int) -> Type:
    require_rank(lengths, "seq_lengths", 1)
    require_dtype(lengths.dtype, "seq_lengths", "int32 int64")
    check_axis(x, seq_axis)
    check_axis(x, batch_axis)
    if (dims := known_dims(x)) and (count := known_dims(lengths)):
        require_same(dims[batch_axis], count[0], "the batch size and the number of lengths")
    return x


def _layout_transform(
    x: TensorType, index_map: prim.IndexMap, pad_value: Expr | None, **_: object
) -> Type:
    if pad_value is not None and (dtype := as_scalar(pad_value).dtype) != x.dtype:
        raise IRError(f"the pad_value is {dtype}, but the data holds {x.dtype}")
    require_rank(x, "the data, for this index map,", len(index_map.initial_indices))
    if (dims := known_dims(x)) is None:
        return shaped(x, None, len(index_map.final_indices))
    extents: dict[Node, PrimExpr] = dict(zip(index_map.initial_indices, dims, strict=True))
    return shaped(
        x, [simplified(_reach(index, extents), sizes=False) for index in index_map.final_indices]
    )


def _reach(index: PrimExpr, extents: dict[Node, PrimExpr]) -> PrimExpr:
    """The extent of an axis, with padding, whose index is made by splitting and fusing others."""
    reach: dict[Node, PrimExpr] = {}  # only of the parts that vary
    for part in bottom_up(index):
        if part in extents:
            reach[part] = extents[part]
        elif isinstance(part, Cast) and part.value in reach:
            reach[part] = reach[part.value]
        elif isinstance(part, prim.BinaryOp) and (part.a in reach or part.b in reach):
            reach[part] = _combined_reach(part, reach.get(part.a), reach.get(part.b))
        elif any(child in reach for child in children(part)):
            raise IRError(f"cannot tell the extent of the index {show(index)}")
    if isinstance(index, prim.Mul) and index.a in reach:  # the gap after the last one counts
        return fold.mul(reach[index.a], index.b)
    return reach.get(index, ONE)


def _combined_reach(index: prim.BinaryOp, a: PrimExpr | None, b: PrimExpr | None) -> PrimExpr:
    match index:
        case prim.Add() if a and b:
            return fold.sub(fold.add(a, b), 1)
        case prim.BitwiseXor() if a and b:
            return fold.maximum(a, b)
        case prim.Add() | prim.Sub() if found := a or b:
            return found
        case prim.Mul() if (found := a or b) and not (a and b):
            return fold.add(fold.mul(fold.sub(found, 1), index.b if a else index.a), 1)
        case prim.FloorDiv(prim.Add()) if a and not b:
            return fold.add(fold.floordiv(fold.sub(a, 1), index.b), 1)
        case prim.FloorDiv() if a and not b:  # rounds up, in the form that TVM gives it
            return fold.floordiv(fold.sub(a, fold.floormod(a, fold.neg(index.b))), index.b)
        case prim.FloorMod() if not b:
            return index.b
    raise IRError(f"cannot tell the extent of the index {show(index)}")


def _finish_layout_transform(parts: Parts) -> None:
    """A bare number to pad with has the dtype of the data. TVM 0.25 also had axis separators."""
    for name in parts.attrs.keys() - {"index_map", "pad_value"}:
        if name not in ("axis_separators", "input_axis_separators"):
            raise IRError(f"there is no argument '{name}'")
        if not parts.attrs[name]:
            del parts.attrs[name]
    value, dtype = parts.attrs["pad_value"], parts.args[0].dtype
    if isinstance(value, int | float) and dtype and data_type(dtype).is_float:
        value = FloatImm(dtype, value)
    elif isinstance(value, int) and dtype and data_type(dtype).is_integer:
        value = IntImm(dtype, value)
    parts.attrs["pad_value"] = None if value is None else as_scalar(value)


def _shape_of(x: TensorType) -> Type:
    return ShapeType(x.dims, x.ndim)


def _tensor_to_shape(x: TensorType) -> Type:
    require_rank(x, "the tensor", 1, known=True)
    count = number(x.dims[0]) if x.dims else None
    return ShapeType(None, UNKNOWN if count is None else count)


def _shape_to_tensor(shape: Expr) -> Type:
    return tensor([dim(shape_type(shape).ndim)], "int64")


def _reshaped(x: Array, *_: object, call: CallInfo) -> object:
    return x.reshape(call.shape)


def _collapsed(x: Array, _: object, call: CallInfo) -> object:
    wanted = (1,) * (x.ndim - len(call.shape)) + call.shape[-x.ndim :]
    axes = tuple(axis for axis, extent in enumerate(wanted[: x.ndim]) if extent == 1)
    return widened(x).sum(axes).reshape(call.shape)


def _reverse_prefixes(x: Array, lengths: Array, seq_axis: int, batch_axis: int) -> object:
    position = along(np.arange(x.shape[seq_axis]), [seq_axis], x.ndim)
    length = along(np.minimum(lengths, x.shape[seq_axis]), [batch_axis], x.ndim)
    source = np.where(position < length, length - 1 - position, position)
    return np.take_along_axis(x, source, seq_axis)


def _remapped(
    x: Array, index_map: prim.IndexMap, pad_value: PrimExpr | None, call: CallInfo
) -> object:
    evaluate, values = call.frame.machine.evaluate, dict(call.frame.values)
    values.update(zip(index_map.initial_indices, np.indices(x.shape, sparse=True), strict=True))
    result = np.full(call.shape, 0 if pad_value is None else evaluate(pad_value, values), x.dtype)
    places = [
        np.broadcast_to(in_range(np.asarray(evaluate(index, values)), extent), x.shape)
        for index, extent in zip(index_map.final_indices, call.shape, strict=True)
    ]
    result[tuple(places)] = x
    return result


row(
    "reshape",
    "The same elements in another shape.",
    _reshape,
    _reshaped,
    x=TENSOR,
    shape=SHAPE,
    finish=_finish_reshape,
    shards=reshaped_axes,
)
row(
    "permute_dims",
    "Reorders the axes. By default it reverses them.",
    _permute,
    lambda x, axes: x.transpose(axes),
    x=TENSOR,
    axes=INTS(),
    shards=permuted_axes,
)
row("expand_dims", "Inserts axes of extent 1.", _expand_dims, _reshaped, x=TENSOR, axis=INTS)
row("squeeze", "Removes axes of extent 1.", _squeeze, _reshaped, x=TENSOR, axis=INTS())
row("flatten", "All elements, along one axis.", _flatten, _reshaped, x=TENSOR)
row("nn.batch_flatten", "Merges all axes but the first.", _batch_flatten, _reshaped, data=TENSOR)
row(
    "broadcast_to",
    "Repeats a tensor to fill a shape.",
    _broadcast_to,
    lambda x, shape: np.broadcast_to(x, shape),
    x=TENSOR,
    shape=SHAPE,
)
row(
    "collapse_sum_to",
    "Sums a tensor down to a shape: the reverse of broadcasting.",
    _collapse_to,
    _collapsed,
    data=TENSOR,
    shape=SHAPE,
)
row(
    "collapse_sum_like",
    "Sums a tensor down to the shape of another.",
    _collapse_like,
    _collapsed,
    data=TENSOR,
    collapse_target=TENSOR,
)
row("flip", "Reverses an axis.", _flip, lambda x, axis: np.flip(x, axis), data=TENSOR, axis=INT)
row(
    "reverse_sequence",
    "Reverses the first seq_lengths elements of each sequence in a batch.",
    _reverse_sequence,
    _reverse_prefixes,
    data=TENSOR,
    seq_lengths=TENSOR,
    seq_axis=INT(1),
    batch_axis=INT(0),
)
row(
    "layout_transform",
    "Moves each element to the place that an index map gives, and pads the rest.",
    _layout_transform,
    _remapped,
    x=TENSOR,
    index_map=one_of("an index map or a lambda", prim.IndexMap),
    pad_value=one_of("a number", int, float, PrimExpr)(),
    finish=_finish_layout_transform,
    open=True,
)
row(
    "shape_of",
    "The shape of a tensor.",
    _shape_of,
    Control(lambda frame, call, x: Shape(x.shape)),
    expr=TENSOR,
)
row("size", "The number of elements.", lambda _: tensor((), "int64"), lambda x: x.size, expr=TENSOR)
row(
    "tensor_to_shape",
    "A tensor of extents, as a shape.",
    _tensor_to_shape,
    lambda x: Shape(map(int, x)),
    expr=TENSOR,
)
row(
    "shape_to_tensor",
    "A shape, as a tensor of extents.",
    _shape_to_tensor,
    lambda shape: list(shape),
    expr=SHAPE,
)
