"""Reading the table that `tvm.ir.load_json` holds."""

from __future__ import annotations

import json
import re
import struct
from binascii import a2b_base64
from collections.abc import Callable

from irdsl.dialects.relax.constants import Tensor, tensor_of
from irdsl.dialects.relax.nodes import Constant, DataTypeImm, DTensorType
from irdsl.ir.attrs import Attrs, describe, freeze
from irdsl.ir.expr import FloatImm, IntImm, Range, StringImm, Var
from irdsl.ir.fields import IRError
from irdsl.ir.module import DeviceMesh, Target, VDevice
from irdsl.ir.node import CLASSES, Node
from irdsl.ir.registry import dialects
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import PrimType
from irdsl.reader.limits import Refusal
from irdsl.versions import METADATA, NEWEST, Version

from .formats import Json, UnknownKind, from_bytes
from .unknown import kept, key_of

DEEPEST = 64
SHARDED = 0
# The first words of TVM's own type keys. A fork's kind may share the last word with one of those.
NAMESPACES = ("", "ffi", "ir", "object", "prim", "relax", "runtime", "target", "tir", "tirx")
_BROKEN = (RecursionError, struct.error)


def load_json(text: object) -> object:
    """The value at the root of a graph; for a dump, a map from kinds to tuples of entries."""
    if not isinstance(text, str):
        raise IRError(f"load_json takes a string, not {describe(text)}")
    try:
        document = json.loads(text, strict=False)
        graph = _OldGraph(document) if "root" in document else _Graph(document)
        return graph.at(document.get("root", document.get("root_index")))
    except IRError as error:
        raise Refusal(f"in the metadata: {error}") from None
    except json.JSONDecodeError as error:
        raise Refusal(f"the metadata is not JSON: {error}") from None
    except KeyError as error:
        raise Refusal(f"the metadata lacks a field {error}") from None
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError, *_BROKEN):
        raise Refusal("the metadata is not a graph of nodes as TVM writes it") from None


class _Graph:
    """Builds each node when it is first needed, so unused ones, such as spans, cost nothing."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self.nodes = document["nodes"]
        about = document.get("metadata") or document.get("attrs") or {}
        stated = re.match(r"0\.(\d+)", about.get("tvm_version", ""))
        self.version = Version(int(stated[1])) if stated else NEWEST
        self.built: dict[int, tuple[object, int]] = {}
        self.heights: dict[int, int] = {}  # of the nodes being built, outermost first

    def at(self, position: Json) -> Json:
        position = int(position)
        if position not in self.built:
            self._enter(position)
            try:
                value = self._entry(position)
            finally:
                height = self.heights.pop(position)
            self.built[position] = value, height
        value, height = self.built[position]
        if self.heights:
            parent = next(reversed(self.heights))
            self.heights[parent] = max(self.heights[parent], height + 1)
        if height > DEEPEST:
            raise IRError(f"nodes nest more than {DEEPEST} deep")
        return value

    def _enter(self, position: int) -> None:
        if not 0 <= position < len(self.nodes):
            raise IRError(f"there is no node {position}")
        if position in self.heights:
            raise IRError(f"node {position} contains itself")
        if len(self.heights) > DEEPEST:
            raise IRError(f"nodes nest more than {DEEPEST} deep")
        self.heights[position] = 0

    def _entry(self, position: int) -> object:
        """An object with an unknown kind anywhere inside it is kept whole."""
        try:
            return self.build(self.nodes[position])
        except UnknownKind:
            around = (key_of(self.nodes[it]) for it in self.heights if it != position)
            if not all(key.endswith(("Array", "Map")) for key in around):
                raise
            return kept(self.nodes, position)

    def build(self, entry: Json) -> object:
        return self.make(entry["type"], entry.get("data"))

    def make(self, key: str, data: Json) -> object:
        namespace, _, name = key.rpartition(".")
        if namespace.partition(".")[0] not in NAMESPACES:
            raise UnknownKind
        if name in BUILDERS:
            return BUILDERS[name](self, data)
        for dialect in dialects():
            dialect.load("nodes")
        if not (cls := CLASSES.get(key) or CLASSES.get(f"tirx.{name}")):
            raise UnknownKind
        fields = self._fields(cls, data)
        try:
            return cls(**fields)
        except TypeError:  # this version of TVM gives it other fields
            raise UnknownKind from None

    def _fields(self, cls: type[Node], data: Json) -> dict[str, Json]:
        """Of a node whose fields have TVM's names."""
        fields: dict[str, Json] = {}
        for field in cls.declared:
            name, (item, many, _) = field.name, field.form
            if name not in cls.positional:
                continue
            if name == "dtype":
                fields[name] = self.dtype(data)
            elif name in data:
                inline = item in (int, bool, float) and not many
                fields[name] = self.number(data[name]) if inline else self.at(data[name])
        return fields

    def number(self, value: Json) -> Json:
        return value

    def text(self, value: Json) -> Json:
        return self.at(value)

    def stream(self, value: Json) -> bytes | None:
        """The binary form of a constant's tensor, unless it holds something else."""
        entry = self.nodes[value]
        return a2b_base64(entry["data"]) if entry["type"] == "ffi.Tensor" else None

    def dtype(self, data: Json) -> Json:
        """A string up to 0.25, and then a type."""
        found = data.get("dtype", data.get("ty"))
        return found if isinstance(found, str) else getattr(self.at(found), "dtype", None)

    def integer(self, value: Json) -> Json:
        """From 0.27 on, the value of an IntImm is a node, since it may be very wide."""
        return self.at(value) if self.version.minor >= 27 else value

    def field(self, data: Json, *names: str) -> Json:
        """The first of a field's names that is there."""
        return self.at(data[next((name for name in names if name in data), names[0])])


class _OldGraph(_Graph):
    def at(self, position: Json) -> Json:
        return None if position == "null" else super().at(position)

    def build(self, entry: Json) -> object:
        key = entry["type_key"]
        if "keys" in entry:
            return Attrs(zip(entry["keys"], map(self.at, entry.get("data", [])), strict=True))
        if read := FROM_BYTES.get(key.rpartition(".")[2]):
            return read(self, _repr_bytes(entry))
        if key in ("int", "bool", "float", "DataType"):
            (text,) = entry["attrs"].values()
            return self.make(key, text if key == "DataType" else self.number(text))
        return self.make(key or "None", entry.get("attrs", entry.get("data", [])))

    def number(self, value: Json) -> Json:
        return int(value) if value.lstrip("-").isdecimal() else float(value)

    integer = number

    def text(self, value: Json) -> Json:
        return self.at(value) if value.isdecimal() else value

    def stream(self, value: Json) -> bytes:
        if tensors := self.document.get("b64ndarrays"):
            return a2b_base64(tensors[int(value)])
        return a2b_base64(_repr_bytes(self.nodes[int(value)]))


def _repr_bytes(entry: Json) -> bytes:
    """Those that are not printable are stored in base 64, after their length."""
    if "repr_b64" in entry:
        return a2b_base64(entry["repr_b64"])[8:]
    return str(entry.get("repr_str", "")).encode()


def _shape(stream: bytes) -> object:
    return struct.unpack_from(f"<{len(stream) // 8 - 1}q", stream, 8)


def _tensor(graph: _Graph, data: str | bytes) -> Tensor:
    return from_bytes(a2b_base64(data), graph.version)


def _constant(graph: _Graph, data: Json) -> Node:
    held = data["value"] if "value" in data else data["data"]
    if (stream := graph.stream(held)) is None:
        if not isinstance(value := graph.at(held), PrimType):
            raise UnknownKind
        return DataTypeImm(value.dtype)
    ty = graph.field(data, "ty", "struct_info_")
    declared = (ty.tensor_ty if isinstance(ty, DTensorType) else ty).dtype
    tensor = from_bytes(stream, graph.version, declared)
    constant = Constant(tensor.data, ty)
    described = tensor_of(constant)
    if (described.shape, described.dtype) != (tensor.shape, tensor.dtype):
        raise IRError("a constant's type does not describe its data")
    return constant


def _variable(graph: _Graph, data: Json) -> Var:
    """Only a scalar one has a node that stands without its definition."""
    if "name" not in data or not (dtype := graph.dtype(data)):
        raise UnknownKind
    return Var(graph.text(data["name"]), dtype)


def _map(graph: _Graph, data: Json) -> Attrs:
    items = [graph.at(position) for position in data]
    return Attrs(zip(items[::2], items[1::2], strict=True))


def _target(graph: _Graph, data: Json) -> Target:
    config = {name: graph.at(data[name]) for name in ("kind", "tag", "keys")}
    options = graph.at(data["attrs"]).items()
    config |= {name: v.value if isinstance(v, IntImm) else v for name, v in options}
    if host := graph.at(data["host"]):
        config["host"] = host.config
    return Target(Attrs.convert(config))


def _tensor_type(graph: _Graph, data: Json) -> TensorType:
    shape, vdevice = graph.at(data["shape"]), graph.at(data["vdevice"])
    return TensorType(shape, graph.dtype(data), vdevice, graph.number(data["ndim"]))


def _distributed_type(graph: _Graph, data: Json) -> DTensorType:
    tensor = graph.field(data, "tensor_ty", "tensor_sinfo")
    return DTensorType(tensor, graph.at(data["device_mesh"]), graph.at(data["placement"]))


def _mesh(graph: _Graph, data: Json) -> DeviceMesh:
    ids = [it.value if isinstance(it, IntImm) else it for it in graph.at(data["device_ids"])]
    return DeviceMesh(graph.at(data["shape"]), tuple(ids), graph.at(data["device_range"]))


def _placement(graph: _Graph, data: Json) -> str:
    return f"S[{graph.number(data['axis'])}]" if graph.number(data["kind"]) == SHARDED else "R"


def _from_fields(cls: Callable[..., object], *names: str) -> Callable[[_Graph, Json], object]:
    return lambda graph, data: cls(*[graph.at(data[name]) for name in names])


# By the last part of the type key, since the prefixes change between versions.
BUILDERS: dict[str, Callable[[_Graph, Json], object]] = {
    "None": lambda graph, data: None,
    **dict.fromkeys(("String", "SmallStr", "TargetKind", "Axis"), lambda graph, data: "" + data),
    **dict.fromkeys(("int", "BigInt"), lambda graph, data: int(data)),
    "bool": lambda graph, data: bool(data),
    "float": lambda graph, data: float(data),
    "DataType": lambda graph, data: PrimType(data),
    "Shape": lambda graph, data: freeze([int(extent) for extent in data]),
    "Array": lambda graph, data: tuple([graph.at(position) for position in data]),
    "Map": _map,
    "Tensor": _tensor,
    "GenericConst": _constant,
    "Constant": _constant,
    "StringImm": lambda graph, data: StringImm(graph.text(data["value"])),
    "IntImm": lambda graph, data: IntImm(graph.dtype(data), graph.integer(data["value"])),
    "FloatImm": lambda graph, data: FloatImm(graph.dtype(data), graph.number(data["value"])),
    "Var": _variable,
    "Bytes": lambda graph, data: a2b_base64(data),
    "ShapeExpr": _from_fields(ShapeExpr, "values"),
    "Range": _from_fields(Range, "min", "extent"),
    "TensorType": _tensor_type,
    "TensorStructInfo": _tensor_type,
    "DTensorType": _distributed_type,
    "DTensorStructInfo": _distributed_type,
    "DeviceMesh": _mesh,
    "Placement": _from_fields(tuple, "dim_specs"),
    "PlacementSpec": _placement,
    "Target": _target,
    "VDevice": lambda graph, data: VDevice(
        graph.at(data["target"]), graph.number(data["vdevice_id"]), graph.text(data["memory_scope"])
    ),
}
# What an old table stores as a string of bytes.
FROM_BYTES: dict[str, Callable[[_Graph, bytes], object]] = {
    **dict.fromkeys(("String", "TargetKind"), lambda graph, data: data.decode("utf-8", "replace")),
    **dict.fromkeys(("Shape", "ShapeTuple"), lambda graph, data: _shape(a2b_base64(data))),
    "NDArray": _tensor,
    "Bytes": lambda graph, data: data,
    "BoxInt": lambda graph, data: int(data),
    "BoxFloat": lambda graph, data: float.fromhex(data.decode()),
    "BoxBool": lambda graph, data: data == b"true",
}

METADATA.define({"load_json": lambda json_str: load_json(json_str)})
