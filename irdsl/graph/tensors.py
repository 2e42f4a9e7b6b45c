"""What a type says about the tensors in it: their shapes, sizes and devices."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import prod

from irdsl.dialects.relax.nodes import undistributed
from irdsl.dialects.relax.operators.shapes import dim, known_dims
from irdsl.dialects.tir.arith.refold import substitute
from irdsl.dialects.tir.arith.simplify import simplify
from irdsl.dialects.tir.nodes.buffer import BufferType
from irdsl.ir.display import show
from irdsl.ir.elements import byte_count
from irdsl.ir.expr import IntImm, PrimExpr, Var
from irdsl.ir.module import VDevice
from irdsl.ir.tensor_types import ShapeType, TensorType
from irdsl.ir.traverse import walk
from irdsl.ir.types import AnyType, PrimType, TupleType, Type

Sizes = Mapping[str, int]  # of symbolic dimensions, by name
SHAPE_CLASSES = STATIC, SYMBOLIC, RANK_ONLY, UNKNOWN = "static", "symbolic", "rank only", "unknown"


def leaf_types(ty: Type) -> list[Type]:
    """The types in a nest of tuples. A distributed tensor counts as the whole tensor."""
    if isinstance(ty, TupleType):
        return [leaf for field in ty.fields for leaf in leaf_types(field)]
    return [undistributed(ty)]


def dims_of(ty: Type) -> tuple[PrimExpr, ...] | None:
    ty = undistributed(ty)
    if isinstance(ty, TensorType):
        return None if (dims := known_dims(ty)) is None else tuple(dims)
    return ty.values if isinstance(ty, ShapeType) else None


def element_type(ty: Type) -> str | None:
    ty = undistributed(ty)
    return ty.dtype if isinstance(ty, TensorType | PrimType | BufferType) else None


def shape_class(ty: Type) -> str | None:
    """The least precise class among a type's shapes, or None if it has no shape."""
    shaped = (it for it in leaf_types(ty) if isinstance(it, TensorType | ShapeType | AnyType))
    return max(map(_leaf_class, shaped), key=SHAPE_CLASSES.index, default=None)


def _leaf_class(ty: Type) -> str:
    if (dims := dims_of(ty)) is None:
        return RANK_ONLY if isinstance(ty, TensorType | ShapeType) and ty.ndim >= 0 else UNKNOWN
    return STATIC if all(isinstance(extent, IntImm) for extent in dims) else SYMBOLIC


def total(counts: Iterable[int | None]) -> int | None:
    """A sum, which is unknown if any of its terms is."""
    terms = list(counts)
    return None if None in terms else sum(filter(None, terms))


def size_in_bytes(ty: Type, sizes: Sizes) -> int | None:
    return total(_leaf_bytes(leaf, sizes) for leaf in leaf_types(ty))


def _leaf_bytes(ty: Type, sizes: Sizes) -> int | None:
    if not isinstance(ty, TensorType):
        return None if isinstance(ty, AnyType) else 0
    if (dims := dims_of(ty)) is None or ty.dtype is None:
        return None
    extents = [found for extent in dims if (found := _number(extent, sizes)) is not None]
    return byte_count(ty.dtype, prod(extents)) if len(extents) == len(dims) else None


def _number(extent: PrimExpr, sizes: Sizes) -> int | None:
    if sizes and not isinstance(extent, IntImm):
        named = (it for it in walk(extent) if isinstance(it, Var) and it.name in sizes)
        extent = simplify(substitute(extent, {it: dim(sizes[it.name]) for it in named}))
    return extent.value if isinstance(extent, IntImm) and extent.value >= 0 else None


def device_of(ty: Type) -> VDevice | None:
    """The device of the first tensor that names one."""
    devices = (leaf.vdevice for leaf in leaf_types(ty) if isinstance(leaf, TensorType))
    return next((it for it in devices if it is not None and it.target is not None), None)


def on_device(ty: Type, device: VDevice, keep: bool = False) -> Type:
    """A type with its tensors on a device. With `keep`, those that have one stay there."""
    if isinstance(ty, TupleType) and ty.fields:
        return TupleType(tuple([on_device(field, device, keep) for field in ty.fields]))
    if isinstance(ty, TensorType) and ty.vdevice is not device and not (keep and device_of(ty)):
        return TensorType(ty.shape, ty.dtype, device, ty.ndim)
    return ty


def short_type(ty: Type) -> str:
    """A type as a picture or a report shows it, such as `float32[n, 4]`."""
    if isinstance(ty, TupleType):
        return f"({', '.join(map(short_type, ty.fields))})"
    ty = undistributed(ty)
    if not isinstance(ty, TensorType | ShapeType):
        return element_type(ty) or type(ty).__name__.removesuffix("Type").lower()
    dims = dims_of(ty)
    extents = map(show, dims) if dims is not None else ["?"] * ty.ndim if ty.ndim >= 0 else ["..."]
    element = "shape" if isinstance(ty, ShapeType) else ty.dtype or "tensor"
    return f"{element}[{', '.join(extents)}]"
