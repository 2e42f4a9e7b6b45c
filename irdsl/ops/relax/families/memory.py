"""Storage, and the devices that tensors live on."""

from __future__ import annotations

from irdsl.ir.expr import Expr
from irdsl.ir.module import VDevice
from irdsl.ir.relax import Call, DataTypeImm
from irdsl.ir.relax_types import TensorType
from irdsl.ir.types import Type

from ..devices import Device
from ..operator import Parts, Spelling
from ..parameters import SCALAR, SHAPE, TENSOR, TEXT, VALUE, attribute, operand
from ..shapes import shape_type, tensor
from ..table import row
from ..values import as_dtype_value, refuse
from .calling import anything, nothing
from .elementwise import unchanged

DTYPE_VALUE = operand(as_dtype_value)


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


def _moved(x: TensorType, dst_vdevice: VDevice) -> Type:
    return TensorType(x.shape, x.dtype, dst_vdevice, x.ndim)


def _finish_move(parts: Parts) -> None:
    device = parts.attrs["dst_vdevice"]
    if isinstance(device, str):
        parts.attrs["dst_vdevice"] = parts.context.vdevice(device)
    elif not isinstance(device, VDevice):
        raise refuse('a device such as "cuda:0"', device)


def _finish_hint(parts: Parts) -> None:
    device = parts.attrs.pop("dst_vdevice")
    if not isinstance(device, Device):
        raise refuse("a device such as R.cuda(0)", device)
    parts.attrs = {"device_type": device.kind, "index": device.number, **parts.attrs}


def _spell_hint(call: Call, spelling: Spelling) -> Spelling:
    name, args, kwargs = spelling
    scope = kwargs.pop("memory_scope", "global")
    return Spelling(name, [*args, Spelling("device", [], kwargs), scope], {})


AS_GIVEN = attribute(lambda value: value)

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
row("memory.ensure_zero_offset", unchanged, data=TENSOR)
row("to_vdevice", _moved, data=TENSOR, dst_vdevice=AS_GIVEN, finish=_finish_move)
row(
    "hint_on_device",
    unchanged,
    data=TENSOR,
    dst_vdevice=AS_GIVEN,
    memory_scope=TEXT("global"),
    finish=_finish_hint,
    respell=_spell_hint,
)
