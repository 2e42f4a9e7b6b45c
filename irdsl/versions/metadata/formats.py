"""How each version of TVM writes the graph, and the binary form of a tensor in it.

Up to 0.21 a node is `{"type_key", "attrs"}` with every field a string. Later it is
`{"type", "data"}`. In both, a field that holds an object is the position of another node.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

from irdsl.dialects.relax.constants import Tensor
from irdsl.ir.dtype import SMALL_FLOATS, TYPE_CODES, as_dtype, data_type, with_lanes
from irdsl.ir.elements import byte_count, pack, stored_size, unpack
from irdsl.ir.fields import IRError
from irdsl.versions import NEWEST, Version

Json = Any  # a part of a document that nothing has checked yet


class Format(NamedTuple):
    keys: Mapping[str, str]  # its type keys and field names, where they are not ours
    typed: bool = False  # a dtype is a PrimType node
    boxed: bool = False  # the value of an IntImm is a node
    textual: bool = False  # every field is a string
    tensors_apart: bool = False  # a constant's data is in a list of its own
    version: Version = NEWEST


_0_26 = {"ir.StringImm": "tirx.StringImm"}
_0_25 = _0_26 | {
    "ty": "struct_info_",
    "tensor_ty": "tensor_sinfo",
    "relax.TensorType": "relax.TensorStructInfo",
    "relax.ShapeType": "relax.ShapeStructInfo",
    "relax.DTensorType": "relax.DTensorStructInfo",
}
_0_23 = _0_25 | {"ir.StringImm": "tir.StringImm"}
_0_21 = _0_23 | {"ffi.Tensor": "ffi.NDArray"}
_0_20 = _0_21 | {
    **{f"ir.{name}": name for name in ("IntImm", "FloatImm", "Range")},
    **{"ffi.Array": "Array", "ffi.Map": "Map", "ffi.String": "runtime.String"},
    **{"ffi.Tensor": "runtime.NDArray", "ffi.Shape": "runtime.ShapeTuple"},
    **{"relax.VDevice": "VDevice", "target.Target": "Target", "target.TargetKind": "TargetKind"},
}
_DEVICE = {"relax.VDevice": "ir.VDevice"}
# Each serves the versions above the next one, up to its own.
FORMATS = {
    27: Format({"relax.expr.Constant": "ir.GenericConst"}, typed=True, boxed=True),
    26: Format(_DEVICE | _0_26, typed=True),
    25: Format(_DEVICE | _0_25),
    23: Format(_DEVICE | _0_23),
    21: Format(_DEVICE | _0_21, textual=True),
    20: Format(_0_20, textual=True, tensors_apart=True),
}


def format_of(version: Version) -> Format:
    return FORMATS[min(last for last in FORMATS if last >= version.minor)]._replace(version=version)


MAGIC = 0xDD5E40F096B4A13F
# The magic number, a reserved word, the device's type and number, the rank, and the dtype.
HEADER = struct.Struct("<QQiiiBBH")
CPU = 1
FLOAT4 = "float4_e2m1fn"


class UnknownKind(IRError):
    """A value in a table that no node here can hold."""


def _type_codes(version: Version) -> tuple[str, ...]:
    if version.early_float_codes:
        return (*TYPE_CODES[:6], "float8_e4m3fn", "float8_e5m2", FLOAT4)
    return TYPE_CODES


def to_bytes(tensor: Tensor, version: Version) -> bytes:
    found, codes = data_type(tensor.dtype), _type_codes(version)
    kind, bits = (found.element if found.element in SMALL_FLOATS else found.kind), found.bits
    if kind == "bool" and version.one_bit_bools:
        kind, bits = "uint", 1
    if kind not in codes:
        raise IRError(f"cannot store a tensor of dtype {tensor.dtype}")
    rank, data = len(tensor.shape), _stored(tensor)
    header = HEADER.pack(MAGIC, 0, CPU, 0, rank, codes.index(kind), bits, found.lanes)
    return header + struct.pack(f"<{rank + 1}q", *tensor.shape, len(data)) + data


def from_bytes(stream: bytes, version: Version, declared: str | None = None) -> Tensor:
    """`declared` is the dtype in a constant's type. It settles codes that changed their meaning."""
    try:
        magic, _, _, _, rank, code, bits, lanes = HEADER.unpack_from(stream)
        if magic != MAGIC or rank not in range(256):
            raise IRError("the data is not a tensor")
        *shape, size = struct.unpack_from(f"<{rank + 1}q", stream, HEADER.size)
    except struct.error:
        raise IRError("a tensor's header is broken") from None
    dtypes = [_dtype(it, code, bits, lanes) for it in (version, NEWEST, Version(20))]
    dtype = declared if declared and declared in dtypes else dtypes[0] or dtypes[1]
    if dtype is None:
        raise UnknownKind
    data = stream[HEADER.size + 8 * (rank + 1) :][:size]
    return _compact(Tensor(data, tuple(shape), dtype))


def _dtype(version: Version, code: int, bits: int, lanes: int) -> str | None:
    codes = _type_codes(version)
    if code >= len(codes) or codes[code] == "complex":
        return None
    kind = (
        "bool" if (codes[code], bits, version.one_bit_bools) == ("uint", 1, True) else codes[code]
    )
    element = kind if kind in ("bool", "handle", *SMALL_FLOATS) else f"{kind}{bits}"
    return as_dtype(with_lanes(element, lanes))


def _stored(tensor: Tensor) -> bytes:
    """A stream has a byte for each four-bit element, where a node packs two into one.

    An integer takes its byte. Floats stay packed in the first half, and TVM ignores the rest.
    """
    count, found = prod(tensor.shape), data_type(tensor.dtype)
    if (
        found.bits != 4
        or not found.is_scalar
        or len(tensor.data) != byte_count(tensor.dtype, count)
    ):
        return tensor.data
    if tensor.dtype == FLOAT4:
        return tensor.data.ljust(count, b"\0")
    return pack(tensor.values(), f"{found.kind}8")


def _compact(tensor: Tensor) -> Tensor:
    """The inverse of `_stored`. Bytes that it would not give back stay as they are."""
    count, found = prod(tensor.shape), data_type(tensor.dtype)
    if (
        found.bits != 4
        or not found.is_scalar
        or len(tensor.data) != stored_size(tensor.dtype, count)
    ):
        return tensor
    if tensor.dtype == FLOAT4:
        return tensor.replace(data=tensor.data[: byte_count(FLOAT4, count)])
    try:
        return tensor.replace(data=pack(unpack(tensor.data, f"{found.kind}8", count), tensor.dtype))
    except IRError:
        return tensor
