"""Writing the table: what has no spelling in a script, as the JSON graph that TVM loads."""

from __future__ import annotations

import json
import struct
from binascii import b2a_base64
from collections.abc import Callable, Mapping
from typing import Any

from irdsl.dialects.relax.constants import Tensor, tensor_of
from irdsl.dialects.relax.nodes import Constant, DTensorType
from irdsl.ir.attrs import describe
from irdsl.ir.expr import FloatImm, IntImm, MetadataRef, PrimExpr, Range, StringImm
from irdsl.ir.fields import IRError
from irdsl.ir.module import DeviceMesh, Target
from irdsl.ir.node import Node
from irdsl.ir.opaque import Opaque
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import STRING, OmittedType, PrimType, Type, prim_type
from irdsl.printer import BlockString
from irdsl.syntax import tree
from irdsl.versions import version_named
from irdsl.versions.differences import dtype_name

from .formats import Format, Json, format_of, to_bytes
from .unknown import entries_of

NAME = "metadata"
OMITTED_NOTE = "# Metadata omitted. Use show_meta=True in script() method to show it."


class Metadata:
    """The entries that one print refers to."""

    def __init__(self, version: str) -> None:
        self.format = format_of(version_named(version))
        self.entries: dict[str, dict[object, int]] = {}
        # All references to omitted entries share this name, which changes if there is a table.
        self.omitted: tree.Name | None = None

    def reference(self, value: Node | str | bytes) -> tree.Expr:
        """`metadata[kind][index]` for a node, a string, or an entry that was left out."""
        if isinstance(value, MetadataRef | OmittedType):
            table = self.omitted = self.omitted or tree.Name(NAME)
            ours = "relax.expr.Constant" if value.kind == "ir.GenericConst" else value.kind
            kind, index = self.format.keys.get(ours, ours), value.index
        else:
            kind = self.format.keys.get(ours := _kind(value), ours)
            known = self.entries.setdefault(kind, {})
            table, index = tree.Name(NAME), known.setdefault(value, len(known))
        return tree.Subscript(tree.Subscript(table, tree.Constant(kind)), tree.Constant(index))

    def around(self, statements: list[tree.Stmt]) -> list[tree.Stmt]:
        """The statements of a finished print, with the table or the note that there is none."""
        if not self.entries:
            return [*statements, tree.Comment(OMITTED_NOTE)] if self.omitted else statements
        if self.omitted:
            self.omitted.id = "I.omitted_metadata"
        table = {kind: tuple(entries) for kind, entries in self.entries.items()}
        text = BlockString(save_json(table, self.format))
        loaded = tree.Call(tree.Name("tvm.ir.load_json"), [text], [])
        return [tree.Assign([tree.Name(NAME)], loaded), *statements]


def _kind(value: Node | str | bytes) -> str:
    if isinstance(value, Node):
        return value.kind if isinstance(value, Opaque) else value.type_key
    return "ffi.String" if isinstance(value, str) else "ffi.Bytes"


def save_json(table: Mapping[str, tuple[object, ...]], form: Format) -> str:
    graph = _OldGraph(form) if form.textual else _Graph(form)
    graph.copy([it for entries in table.values() for it in entries if isinstance(it, Opaque)])
    return json.dumps(graph.document(graph.add(dict(table))), indent=2)


class _Graph:
    def __init__(self, form: Format) -> None:
        self.format = form
        self.nodes: list[Json] = []
        self.positions: dict[object, int] = {}

    def copy(self, values: list[Opaque]) -> None:
        """Put the nodes of unknown entries where they were. This comes before all else.

        One that comes from a table of another format, or whose place is taken, is later written
        by its fields, which only irdsl reads.
        """
        empty = self.entry("None", None)
        placed = {0: empty} if self.format.textual else {}
        for value in values:
            entries = entries_of(value)
            fits = all(placed.get(position, it) == it for position, it in entries.items())
            if entries and fits and all(it.keys() >= empty.keys() for it in entries.values()):
                placed |= entries
                self.positions[value] = next(iter(entries))
        self.nodes = [placed.get(n, empty) for n in range(max(placed, default=-1) + 1)]
        self.none = self.nodes.index(empty) if empty in self.nodes else self.node("None", None)
        self.positions[None] = self.none

    def document(self, root: int) -> Json:
        about = {"tvm_version": f"{self.format.version.name}.0"}
        return {"root_index": root, "nodes": self.nodes, "metadata": about}

    def add(self, value: object) -> int:
        """The position of a value's node. Nodes are shared by identity, and strings by content."""
        if not isinstance(value, Node | str | None):
            return self._add_plain(value)
        if value not in self.positions:
            self.positions[value] = self._add_plain(value)
        return self.positions[value]

    def _add_plain(self, value: object) -> int:
        if isinstance(value, Node):
            return WRITERS.get(value.type_key, _by_fields)(self, value)
        if isinstance(value, tuple):
            return self.node("ffi.Array", [self.add(item) for item in value])
        if isinstance(value, Mapping):
            return self.map(value)
        if isinstance(value, str | None):
            return self.node("None" if value is None else "ffi.String", value)
        if isinstance(value, int | float):
            return self.scalar(value)
        if isinstance(value, bytes):
            return self.node("ffi.Bytes", value if self.format.textual else _base64(value))
        raise IRError(f"cannot print {describe(value)}")

    def scalar(self, value: int | float) -> int:
        if isinstance(value, int) and value.bit_length() > 63:
            return self.node("ffi.BigInt", str(value))
        return self.node(type(value).__name__, value)

    def map(self, items: Mapping[object, object]) -> int:
        return self.node("ffi.Map", [self.add(part) for pair in items.items() for part in pair])

    def shape(self, extents: tuple[int, ...]) -> int:
        return self.node("ffi.Shape", list(extents))

    def constant_data(self, tensor: Tensor) -> int:
        return _tensor(self, tensor)

    def node(self, key: str, data: object) -> int:
        names = self.format.keys
        if isinstance(data, dict):
            data = {names.get(name, name): value for name, value in data.items()}
        self.nodes.append(self.entry(names.get(key, key), data))
        return len(self.nodes) - 1

    def entry(self, key: str, data: object) -> Json:
        return {"type": key} if data is None else {"type": key, "data": data}

    def spanned(self, key: str, **fields: object) -> int:
        return self.node(key, {"span": self.none, **fields})

    def dtype(self, dtype: str | None) -> object:
        return self.add(dtype and prim_type(dtype)) if self.format.typed else self.spelled(dtype)

    def spelled(self, dtype: str | None) -> str:
        return dtype_name(dtype, self.format.version) if dtype else ""

    def typed(self, value: PrimExpr) -> dict[str, object]:
        """The field in which a scalar has its dtype."""
        if not self.format.typed:
            return {"dtype": self.spelled(value.dtype)}
        untyped_string = value.ty is STRING and not self.format.boxed
        return {"ty": self.add(prim_type("void") if untyped_string else value.ty)}


class _OldGraph(_Graph):
    def __init__(self, form: Format) -> None:
        self.tensors: list[str] = []
        super().__init__(form)

    def document(self, root: int) -> Json:
        about = {"tvm_version": f"{self.format.version.name}.0"}
        return {"root": root, "nodes": self.nodes, "b64ndarrays": self.tensors, "attrs": about}

    def scalar(self, value: int | float) -> int:
        if self.format.tensors_apart:
            return self.add(PrimExpr.convert(value))
        slot = "v_float64" if isinstance(value, float) else "v_int64"
        return self.node(type(value).__name__, {slot: value + 0})

    def map(self, items: Mapping[object, object]) -> int:
        position = self.node("ffi.Map", [self.add(item) for item in items.values()])
        self.nodes[position]["keys"] = list(items)
        return position

    def shape(self, extents: tuple[int, ...]) -> int:
        stream = struct.pack(f"<Q{len(extents)}q", len(extents), *extents)
        return self.node("ffi.Shape", _base64(stream))

    def constant_data(self, tensor: Tensor) -> int:
        if not self.format.tensors_apart:
            return super().constant_data(tensor)
        self.tensors.append(_base64(to_bytes(tensor, self.format.version)))
        return len(self.tensors) - 1

    def entry(self, key: str, data: object) -> Json:
        if isinstance(data, dict):
            if "struct_info_" in data and self.format.tensors_apart:
                data["_checked_type_"] = self._static_type(self.nodes[data["struct_info_"]])
            return {"type_key": key, "attrs": {name: str(data[name]) for name in sorted(data)}}
        if isinstance(data, str | bytes):
            raw = data.encode("utf-8", "replace") if isinstance(data, str) else data
            return {"type_key": key, "repr_b64": _base64(len(raw).to_bytes(8, "little") + raw)}
        return {"type_key": ""} if data is None else {"type_key": key, "data": data}

    def _static_type(self, info: Json) -> int:
        kept = {name: v for name, v in info["attrs"].items() if name in ("dtype", "ndim", "span")}
        key = "relax.DynTensorType" if "dtype" in kept else "relax.ShapeType"
        self.nodes.append(self.entry(key, kept))
        return len(self.nodes) - 1


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def _by_fields(graph: _Graph, value: Node) -> int:
    """A node whose fields have TVM's names."""
    fields = {}
    for name in value.positional:
        item = getattr(value, name)
        fields[name] = item if isinstance(item, int) else graph.add(item)
    key = value.type_key
    return (
        graph.spanned(key, **fields) if isinstance(value, Type | Range) else graph.node(key, fields)
    )


def _number(graph: _Graph, value: IntImm | FloatImm) -> int:
    boxed = graph.format.boxed and isinstance(value, IntImm)
    held = graph.add(value.value) if boxed else value.value
    return graph.spanned(value.type_key, **graph.typed(value), value=held)


def _string(graph: _Graph, value: StringImm) -> int:
    return graph.spanned(value.type_key, **graph.typed(value), value=graph.add(value.value))


def _prim_type(graph: _Graph, ty: PrimType) -> int:
    return graph.spanned(ty.type_key, dtype="" if ty.dtype == "void" else ty.dtype)


def _tensor(graph: _Graph, tensor: Tensor) -> int:
    return graph.node(tensor.type_key, _base64(to_bytes(tensor, graph.format.version)))


def _constant(graph: _Graph, constant: Constant) -> int:
    fields = {"ty": graph.add(constant.ty)}
    fields["value" if graph.format.boxed else "data"] = graph.constant_data(tensor_of(constant))
    return graph.spanned(constant.type_key, **fields)


def _shape(graph: _Graph, shape: ShapeExpr) -> int:
    return graph.spanned(shape.type_key, ty=graph.add(shape.ty), values=graph.add(shape.values))


def _tensor_type(graph: _Graph, ty: TensorType) -> int:
    shape, dtype, vdevice = graph.add(ty.shape), graph.dtype(ty.dtype), graph.add(ty.vdevice)
    return graph.spanned(ty.type_key, shape=shape, dtype=dtype, vdevice=vdevice, ndim=ty.ndim)


def _distributed_type(graph: _Graph, ty: DTensorType) -> int:
    specs = [
        {"axis": -1, "kind": 1} if spec == "R" else {"axis": int(spec[2:-1]), "kind": 0}
        for spec in ty.placement
    ]
    listed = graph.node(
        "ffi.Array", [graph.node("relax.distributed.PlacementSpec", spec) for spec in specs]
    )
    placement = graph.node("relax.distributed.Placement", {"dim_specs": listed})
    mesh, tensor = graph.add(ty.device_mesh), graph.add(ty.tensor_ty)
    return graph.spanned(ty.type_key, device_mesh=mesh, placement=placement, tensor_ty=tensor)


def _mesh(graph: _Graph, mesh: DeviceMesh) -> int:
    fields = {name: graph.add(getattr(mesh, name)) for name in ("device_ids", "device_range")}
    return graph.node(mesh.type_key, {"shape": graph.shape(mesh.shape), **fields})


def _target(graph: _Graph, target: Target) -> int:
    config = target.config
    fields = {
        "kind": graph.node("target.TargetKind", target.kind),
        "tag": graph.add(config.get("tag", "")),
        "keys": graph.add(config.get("keys", ())),
        "attrs": graph.add(config.without("kind", "tag", "keys", "host")),
        "host": graph.add(Target(config["host"]) if "host" in config else None),
    }
    return graph.node(target.type_key, fields)


WRITERS: dict[str, Callable[[_Graph, Any], int]] = {
    IntImm.type_key: _number,
    FloatImm.type_key: _number,
    StringImm.type_key: _string,
    PrimType.type_key: _prim_type,
    Tensor.type_key: _tensor,
    Constant.type_key: _constant,
    ShapeExpr.type_key: _shape,
    TensorType.type_key: _tensor_type,
    DTensorType.type_key: _distributed_type,
    DeviceMesh.type_key: _mesh,
    Target.type_key: _target,
}
