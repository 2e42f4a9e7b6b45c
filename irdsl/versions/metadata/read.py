"""The table that `tvm.ir.load_json` holds: a JSON graph of what has no spelling in a script.

Up to 0.21 a node is `{"type_key", "attrs"}` with every field a string. Later it is
`{"type", "data"}`. In both, a field that holds an object is the position of another node.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from irdsl.dialects.relax.nodes import Constant, DataTypeImm
from irdsl.dialects.relax.types import DTensorType
from irdsl.ir.attrs import Attrs, describe, freeze
from irdsl.ir.expr import FloatImm, IntImm, Range, StringImm, Var
from irdsl.ir.fields import IRError
from irdsl.ir.module import DeviceMesh, Target, VDevice
from irdsl.ir.node import CLASSES, Node
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import PrimType
from irdsl.reader.limits import Refusal
from irdsl.versions import METADATA

DEEPEST = 64
SHARDED = 0


def load_json(text: object) -> Any:
    """The value at the root of a graph; for a dump, a map from kinds to tuples of entries."""
    import json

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
    except (ArithmeticError, AttributeError, IndexError, RecursionError, TypeError, ValueError):
        raise Refusal("the metadata is not a graph of nodes as TVM writes it") from None


class _Graph:
    """Builds each node when it is first needed, so unused ones, such as spans, cost nothing."""

    def __init__(self, document: dict[str, Any]) -> None:
        self.document = document
        self.nodes = document["nodes"]
        self.built: dict[int, tuple[Any, int]] = {}
        self.heights: dict[int, int] = {}  # of the nodes being built, outermost first

    def at(self, position: Any) -> Any:
        position = int(position)
        if position not in self.built:
            self._enter(position)
            value = self.build(self.nodes[position])
            self.built[position] = value, self.heights.pop(position)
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

    def build(self, entry: dict[str, Any]) -> Any:
        return self.make(entry["type"], entry.get("data"))

    def make(self, key: str, data: Any) -> Any:
        name = key.rpartition(".")[2]
        if name in BUILDERS:
            return BUILDERS[name](self, data)
        from irdsl.dialects.tile import nodes as tile  # noqa: F401  (it declares the layouts that a buffer's type holds)

        cls: Any = CLASSES.get(key) or CLASSES.get(f"tirx.{name}")
        if cls is None:
            raise IRError(f"cannot read a node of type {key[:80]!r}")
        return cls(**self._fields(cls, data))

    def _fields(self, cls: type[Node], data: Mapping[str, Any]) -> dict[str, Any]:
        """Of a node whose fields have TVM's names."""
        fields: dict[str, Any] = {}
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

    def number(self, value: Any) -> Any:
        return value

    def text(self, value: Any) -> Any:
        return self.at(value)

    def tensor(self, value: Any) -> Any:
        return self.at(value)

    def dtype(self, data: Mapping[str, Any]) -> Any:
        """A string up to 0.25, and then a type."""
        found = data.get("dtype", data.get("ty"))
        return found if isinstance(found, str) else getattr(self.at(found), "dtype", None)

    def integer(self, value: Any) -> Any:
        """From 0.27 on, the value of an IntImm is a node, since it may be very wide."""
        version = self.document.get("metadata", {}).get("tvm_version", "0.27").split(".")
        return self.at(value) if (int(version[0]), int(version[1])) >= (0, 27) else value

    def field(self, data: Mapping[str, Any], *names: str) -> Any:
        """The first of a field's names that is there."""
        return self.at(data[next((name for name in names if name in data), names[0])])


class _OldGraph(_Graph):
    def build(self, entry: dict[str, Any]) -> Any:
        key = entry["type_key"].removeprefix("runtime.")
        if "keys" in entry:
            return Attrs(zip(entry["keys"], map(self.at, entry.get("data", [])), strict=True))
        if key.endswith(("String", "TargetKind")):
            return self._string(entry)
        return self.make(key or "None", entry.get("attrs", entry.get("data", [])))

    def _string(self, entry: dict[str, Any]) -> Any:
        if "repr_b64" in entry:
            return _from_base64(entry["repr_b64"])[8:].decode("utf-8", "replace")
        return entry.get("repr_str", "")

    def number(self, value: Any) -> Any:
        return int(value) if value.lstrip("-").isdecimal() else float(value)

    integer = number

    def text(self, value: Any) -> Any:
        return self.at(value) if value.isdecimal() else value

    def tensor(self, value: Any) -> Any:
        return _tensor(self, self.document["b64ndarrays"][int(value)])


def _from_base64(text: str) -> bytes:
    from binascii import a2b_base64

    return a2b_base64(text)


def _tensor(_: _Graph, data: str) -> Node:
    from irdsl.dialects.relax.constants import from_bytes

    return from_bytes(_from_base64(data))


def _constant(graph: _Graph, data: Mapping[str, Any]) -> Node:
    from irdsl.dialects.relax.constants import tensor_of

    value = graph.tensor(data["value"] if "value" in data else data["data"])
    if isinstance(value, PrimType):
        return DataTypeImm(value.dtype)
    constant = Constant(value.data, graph.field(data, "ty", "struct_info_"))
    described = tensor_of(constant)
    if (described.shape, described.dtype) != (value.shape, value.dtype):
        raise IRError("a constant's type does not describe its data")
    return constant


def _map(graph: _Graph, data: list[Any]) -> Attrs:
    items = [graph.at(position) for position in data]
    return Attrs(zip(items[::2], items[1::2], strict=True))


def _target(graph: _Graph, data: Mapping[str, Any]) -> Target:
    config = {name: graph.at(data[name]) for name in ("kind", "tag", "keys")}
    options = graph.at(data["attrs"]).items()
    config |= {name: v.value if isinstance(v, IntImm) else v for name, v in options}
    if host := graph.at(data["host"]):
        config["host"] = host.config
    return Target(Attrs.convert(config))


def _tensor_type(graph: _Graph, data: Mapping[str, Any]) -> TensorType:
    shape, vdevice = graph.at(data["shape"]), graph.at(data["vdevice"])
    return TensorType(shape, graph.dtype(data), vdevice, graph.number(data["ndim"]))


def _distributed_type(graph: _Graph, data: Mapping[str, Any]) -> DTensorType:
    tensor = graph.field(data, "tensor_ty", "tensor_sinfo")
    return DTensorType(tensor, graph.at(data["device_mesh"]), graph.at(data["placement"]))


def _placement(graph: _Graph, data: Mapping[str, Any]) -> str:
    return f"S[{graph.number(data['axis'])}]" if graph.number(data["kind"]) == SHARDED else "R"


def _from_fields(cls: Callable[..., Any], *names: str) -> Callable[[_Graph, Any], Any]:
    return lambda graph, data: cls(*[graph.at(data[name]) for name in names])


# By the last part of the type key, since the prefixes change between versions.
BUILDERS: dict[str, Callable[[_Graph, Any], Any]] = {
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
    "Var": lambda graph, data: Var(graph.text(data["name"]), graph.dtype(data)),
    "ShapeExpr": _from_fields(ShapeExpr, "values"),
    "Range": _from_fields(Range, "min", "extent"),
    "TensorType": _tensor_type,
    "TensorStructInfo": _tensor_type,
    "DTensorType": _distributed_type,
    "DTensorStructInfo": _distributed_type,
    "DeviceMesh": _from_fields(DeviceMesh, "shape", "device_ids", "device_range"),
    "Placement": _from_fields(tuple, "dim_specs"),
    "PlacementSpec": _placement,
    "Target": _target,
    "VDevice": lambda graph, data: VDevice(
        graph.at(data["target"]), graph.number(data["vdevice_id"]), graph.text(data["memory_scope"])
    ),
}


METADATA.define({"load_json": lambda json_str: load_json(json_str)})
