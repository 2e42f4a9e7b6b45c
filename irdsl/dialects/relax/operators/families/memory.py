"""Storage, and the devices that tensors live on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

from irdsl.dialects.relax.nodes import Call, DataTypeImm
from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.dtype import SMALL_FLOATS, TYPE_CODES, data_type
from irdsl.ir.expr import Expr, IntImm, Op, Tuple, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.module import VDevice
from irdsl.ir.tensor_types import ShapeType, TensorType
from irdsl.ir.types import AnyType, PrimType, TupleType, Type, prim_type

from ..devices import Device
from ..meaning import (
    ALIAS,
    Array,
    Control,
    DType,
    Frame,
    Meaning,
    OperandError,
    Shape,
    arrays,
    identity,
    np,
)
from ..operator import Parts, Spelling
from ..parameters import INT, SCALAR, SHAPE, TENSOR, TEXT, VALUE, Parameter, one_of, operand
from ..shapes import ZERO, alike, holds, known_dims, product, shape_type, tensor
from ..sharding import same_axes
from ..table import row
from ..values import as_dtype_value, as_scalar, as_shape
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
    ty = shape.ty if isinstance(shape.ty, ShapeType) else ShapeType()
    return tensor(ty.values, _dtype_of(dtype), None, ty.ndim)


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


@Control
def _new_tensor(frame: Frame, call: Call, shape: Shape, dtype: str, *_: object) -> object:
    return frame.machine.heap.empty(shape, dtype)


@Control
def _new_storage(frame: Frame, call: Call, size: Shape, *_: object) -> object:
    return frame.machine.heap.empty([prod(size)], "uint8")


@Control
def _new_vm_storage(
    frame: Frame, call: Call, shape: Shape, _: int, dtype: str, *__: object
) -> object:
    return frame.machine.heap.empty([prod(shape) * _size(dtype)], "uint8")


def reinterpreted(memory: Array, offset: int, shape: Sequence[int], dtype: DType) -> object:
    """A tensor that lies at a byte offset in the memory of another."""
    end = offset + prod(shape) * dtype.itemsize
    if min(offset, *shape, 0) < 0 or end > memory.nbytes:
        message = f"the bytes {offset} to {end} are outside a storage of {memory.nbytes}"
        raise OperandError(message, "out-of-bounds")
    return memory.reshape(-1).view("uint8")[offset:end].view(dtype).reshape(shape)


@Control
def _place_tensor(
    frame: Frame, call: Call, storage: Array, offset: int, shape: Shape, dtype: str, *_: object
) -> object:
    return reinterpreted(storage, offset, shape, arrays.numpy_dtype(dtype))


@Control
def _make_view(
    frame: Frame, call: Call, x: Array, shape: object, dtype: object, offset: object = 0
) -> object:
    return reinterpreted(
        x,
        offset if isinstance(offset, int) else 0,
        shape if isinstance(shape, Shape) else x.shape,
        arrays.numpy_dtype(dtype) if isinstance(dtype, str) else x.dtype,
    )


@Control
def _kill(frame: Frame, call: Call, _: object) -> object:
    frame.release(call.args[0])
    return ()


def _type_code(x: Array) -> int:
    name = x.dtype.name
    return TYPE_CODES.index(name if name in SMALL_FLOATS else data_type(name).kind)


def _byte_offset(x: Array) -> int:
    base = x.base if isinstance(x.base, np.ndarray) else x
    return x.ctypes.data - base.ctypes.data


def _inspection(
    name: str, summary: str, dtype: str, read: Meaning, kind: Parameter = VALUE
) -> None:
    meaning = Control(lambda frame, call, x: read(x))
    row(f"inspect.tensor_{name}", summary, lambda _: prim_type(dtype), meaning, tensor=kind)


_tensor_in = partial(
    row, storage=VALUE, offset=SCALAR, shape=VALUE, dtype=DTYPE_VALUE, runtime_device_ind=SCALAR(0)
)

row(
    "builtin.alloc_tensor",
    "Allocates an uninitialised tensor.",
    _allocated,
    _new_tensor,
    shape=SHAPE,
    dtype=DTYPE_VALUE,
    runtime_device_index=SCALAR,
    storage_scope=VALUE("global"),
)
row(
    "memory.alloc_storage",
    "Allocates so many bytes of planned storage, which tensors may share.",
    anything,
    _new_storage,
    size=VALUE,
    virtual_device_index=SCALAR,
    storage_scope=VALUE,
    dtype=DTYPE_VALUE,
)
row(
    "vm.alloc_storage",
    "Allocates storage in the virtual machine.",
    anything,
    _new_vm_storage,
    shape=VALUE,
    runtime_device_index=SCALAR,
    dtype=DTYPE_VALUE,
    storage_scope=VALUE("global"),
)
_tensor_in("memory.alloc_tensor", "A tensor at an offset in a storage.", _in_storage, _place_tensor)
_tensor_in("vm.alloc_tensor", "A tensor at an offset in a storage.", _in_vm_storage, _place_tensor)
row("memory.kill_storage", "Ends the use of a storage.", nothing, _kill, storage=VALUE, pure=False)
row("memory.kill_tensor", "Ends the use of a tensor.", nothing, _kill, tensor=VALUE, pure=False)
row("vm.kill_object", "Clears the register of an object.", nothing, _kill, obj=VALUE, pure=False)
row(
    "memory.ensure_zero_offset",
    "The tensor, copied if it does not start at the start of its storage.",
    unchanged,
    identity,
    shards=same_axes,
    data=TENSOR,
)
row(
    "to_vdevice",
    "Copies a tensor to a virtual device.",
    _moved,
    identity,
    data=TENSOR,
    dst_vdevice=one_of('a device such as "cuda:0"', str, VDevice),
    finish=_finish_move,
)
row(
    "hint_on_device",
    "The tensor itself, with a hint of the device that it should be on.",
    unchanged,
    ALIAS,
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
    "The same memory with another shape, dtype or offset.",
    _view,
    _make_view,
    data=TENSOR,
    shape=_or_absent(as_shape),
    dtype=Parameter("operand", as_dtype_value, traced=True)(),
    relative_byte_offset=_or_absent(as_scalar),
    finish=_finish_view,
)
_inspection("dtype_code", "DLPack's code for the kind of a tensor's dtype.", "uint8", _type_code)
_inspection("dtype_bits", "The bits of one lane.", "uint8", lambda x: data_type(x.dtype.name).bits)
_inspection("dtype_lanes", "The lanes of one element.", "uint16", lambda x: 1)
_inspection("ndim", "The rank of a tensor.", "int32", lambda x: x.ndim)
_inspection("byte_offset", "The offset in its storage, in bytes.", "uint64", _byte_offset, TENSOR)
_inspection(
    "elem_offset",
    "The offset in its storage, in elements.",
    "uint64",
    lambda x: _byte_offset(x) // x.itemsize,
    TENSOR,
)
_of_axis = partial(row, tensor=TENSOR, axis=SCALAR)
_of_axis("inspect.tensor_shape_i", "The extent of an axis.", _extent, lambda x, axis: x.shape[axis])
_of_axis(
    "inspect.tensor_stride_i",
    "The stride of an axis, in elements.",
    _extent,
    lambda x, axis: prod(x.shape[axis + 1 :]),
)
