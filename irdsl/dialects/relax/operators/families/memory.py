"""Storage, and the devices that tensors live on."""

from __future__ import annotations

from collections.abc import Callable

from irdsl.dialects.relax.nodes import Call, DataTypeImm
from irdsl.dialects.relax.operators.devices import Device
from irdsl.dialects.relax.operators.operator import Parts, Spelling
from irdsl.dialects.relax.operators.parameters import (
    INT,
    SCALAR,
    SHAPE,
    TENSOR,
    TEXT,
    VALUE,
    Parameter,
    one_of,
    operand,
)
from irdsl.dialects.relax.operators.shapes import (
    ZERO,
    alike,
    holds,
    known_dims,
    product,
    shape_type,
    tensor,
)
from irdsl.dialects.relax.operators.sharding import same_axes
from irdsl.dialects.relax.operators.table import row
from irdsl.dialects.relax.operators.values import as_dtype_value, as_scalar, as_shape
from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Expr, IntImm, Op, Tuple, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.module import VDevice
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import AnyType, PrimType, TupleType, Type, prim_type

from .calling import anything, nothing
from .elementwise import unchanged

DTYPE_VALUE = operand(as_dtype_value)
ABSENT = Tuple(())
NULL_VALUE = Op("relax.null_value")


def _dtype_of(value: Expr) -> str | None:
    return value.value if isinstance(value, DataTypeImm) else None


def _allocated(shape: Expr, dtype: Expr, *_: Expr) -> Type:
    shape_type(shape)
    return tensor(shape, _dtype_of(dtype))


def _in_storage(storage: Expr, offset: Expr, shape: Expr, dtype: Expr, *_: Expr) -> Type:
    return _allocated(shape, dtype)


def _in_vm_storage(storage: Expr, offset: Expr, shape: Expr, dtype: Expr, *_: Expr) -> Type:
    ty = shape.ty
    return tensor(getattr(ty, "values", None), _dtype_of(dtype), None, getattr(ty, "ndim", -1))


def _view(data: TensorType, shape: Expr, dtype: Expr, offset: Expr = ABSENT) -> Type:
    """An empty tuple, or `R.null_value()`, stands for an operand that is not given."""
    dims, ndim = known_dims(data), data.ndim
    if _given(shape):
        dims, ndim = shape_type(shape).values, shape_type(shape).ndim
    if _given(dtype) and (not isinstance(dtype.ty, AnyType) or _dtype_of(dtype) == "void"):
        raise IRError(f"the dtype of a view is an R.dtype, not {show(dtype.ty)}")
    if _given(offset) and not (isinstance(offset.ty, PrimType) and offset.dtype == "int64"):
        raise IRError(f"the offset of a view is an int64, not {show(offset.ty)}")
    view = tensor(dims, _dtype_of(dtype) if _given(dtype) else data.dtype, data.vdevice, ndim)
    start = as_prim(offset) if _given(offset) else ZERO
    # What the view leaves as it is need not be known.
    counts = [known_dims(data), dims] if _given(shape) or dims is not None else [(), ()]
    sizes = [_size(data.dtype), _size(view.dtype)] if _given(dtype) or data.dtype else [1, 1]
    if counts[0] is not None and counts[1] is not None and sizes[0] and sizes[1]:
        have, need = (fold.mul(product(c or ()), s) for c, s in zip(counts, sizes, strict=True))
        exact = dims is not None and data.dtype is not None
        end = fold.add(need, start) if exact or not (_given(shape) or _given(dtype)) else need
        if holds(fold.gt(end, have)):
            raise IRError(f"the view {show(view)} at byte {show(start)} exceeds {show(data)}")
    return view


def _given(value: Expr) -> bool:
    if isinstance(value, Call) and alike(value.op, NULL_VALUE):
        return False
    ty = value.ty
    return not isinstance(ty, TupleType) or bool(ty.fields)


def _size(dtype: str | None) -> int:
    """The bytes of one element, or 0 if that is not known."""
    found = data_type(dtype or "void")
    return 0 if found.scalable else (found.bits * found.lanes + 7) // 8


def _or_absent(convert: Callable[[object], Expr]) -> Parameter:
    return operand(lambda value: ABSENT if value is None else convert(value))(ABSENT)


def _finish_view(parts: Parts) -> None:
    """TVM gives each view that has no dtype a `null_value` of its own."""
    if len(parts.args) < 4:
        parts.args.insert(2, Call(NULL_VALUE))


def _scalar_of(dtype: str) -> Callable[..., Type]:
    return lambda *_: prim_type(dtype)


def _extent(x: TensorType, axis: Expr) -> Type:
    if isinstance(axis, IntImm) and (axis.value < 0 or 0 <= x.ndim <= axis.value):
        raise IRError(f"{show(x)} has no axis {axis.value}")
    return prim_type("int64")


def _moved(x: TensorType, dst_vdevice: VDevice) -> Type:
    return TensorType(x.shape, x.dtype, dst_vdevice, x.ndim)


def _finish_move(parts: Parts) -> None:
    if isinstance(name := parts.attrs["dst_vdevice"], str):
        parts.attrs["dst_vdevice"] = parts.context.vdevice(name)


def _finish_hint(parts: Parts) -> None:
    device = parts.attrs.pop("dst_vdevice")
    parts.attrs.update(device_type=device.kind, index=device.number)


def _spell_hint(call: Call, spelling: Spelling) -> Spelling:
    name, args, kwargs = spelling
    scope = kwargs.pop("memory_scope", "global")
    return Spelling(name, [*args, Spelling("device", [], kwargs), scope], {})


row(
    "builtin.alloc_tensor",
    _allocated,
    shape=SHAPE,
    dtype=DTYPE_VALUE,
    runtime_device_index=SCALAR,
    storage_scope=VALUE("global"),
)
row(
    "memory.alloc_storage",
    anything,
    size=VALUE,
    virtual_device_index=SCALAR,
    storage_scope=VALUE,
    dtype=DTYPE_VALUE,
)
row(
    "vm.alloc_storage",
    anything,
    shape=VALUE,
    runtime_device_index=SCALAR,
    dtype=DTYPE_VALUE,
    storage_scope=VALUE("global"),
)
for name, rule in (("memory.alloc_tensor", _in_storage), ("vm.alloc_tensor", _in_vm_storage)):
    row(
        name,
        rule,
        storage=VALUE,
        offset=SCALAR,
        shape=VALUE,
        dtype=DTYPE_VALUE,
        runtime_device_ind=SCALAR(0),
    )
row("memory.kill_storage", nothing, storage=VALUE, pure=False)
row("memory.kill_tensor", nothing, tensor=VALUE, pure=False)
row("vm.kill_object", nothing, obj=VALUE, pure=False)
row("memory.ensure_zero_offset", unchanged, shards=same_axes, data=TENSOR)
row(
    "to_vdevice",
    _moved,
    data=TENSOR,
    dst_vdevice=one_of('a device such as "cuda:0"', str, VDevice),
    finish=_finish_move,
)
row(
    "hint_on_device",
    unchanged,
    shards=same_axes,
    data=TENSOR,
    dst_vdevice=Parameter("option", one_of("a device such as R.cuda(0)", Device).convert),
    memory_scope=TEXT("global"),
    device_type=INT(0),
    index=INT(0),
    order=["device_type", "index"],
    finish=_finish_hint,
    respell=_spell_hint,
)
row(
    "memory.view",
    _view,
    data=TENSOR,
    shape=_or_absent(as_shape),
    dtype=Parameter("operand", as_dtype_value, traced=True)(),
    relative_byte_offset=_or_absent(as_scalar),
    finish=_finish_view,
)
row("inspect.tensor_dtype_code inspect.tensor_dtype_bits", _scalar_of("uint8"), tensor=VALUE)
row("inspect.tensor_dtype_lanes", _scalar_of("uint16"), tensor=VALUE)
row("inspect.tensor_ndim", _scalar_of("int32"), tensor=VALUE)
row("inspect.tensor_byte_offset inspect.tensor_elem_offset", _scalar_of("uint64"), tensor=TENSOR)
row("inspect.tensor_shape_i inspect.tensor_stride_i", _extent, tensor=TENSOR, axis=SCALAR)
