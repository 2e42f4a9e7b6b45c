"""The `T.` names of the tile dialect: layouts, scope ids and primitives."""

from __future__ import annotations

from functools import partial

from irdsl.dialects import TILE
from irdsl.dialects.tir.arith.casts import Operand
from irdsl.dialects.tir.buffers import layouts
from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.layout import AXES, TENSOR_MAP, ComposeLayout, Iter, TileLayout
from irdsl.dialects.tir.read.access import as_region
from irdsl.dialects.tir.read.buffers import alloc_buffer
from irdsl.dialects.tir.read.builder import builder_of
from irdsl.dialects.tir.read.expressions import traced
from irdsl.ir.dtype import as_dtype
from irdsl.ir.errors import suggestion
from irdsl.ir.expr import PrimExpr, Var, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.types import Type, prim_type
from irdsl.reader.context import Reader
from irdsl.reader.macros import Closure
from irdsl.reader.values import Builtin, Contextual

from . import notation, primitives
from .nodes import SCOPE_IDS, LambdaExpr, ScopeIdDef, TilePrimitiveCall

# What may stand before the name of a primitive, and the threads that then take part.
PREFIXES = primitives.SCOPES | {f"tile.{name}": it for name, it in primitives.SCOPES.items()}


def _find(name: str) -> object:
    prefix, _, member = name.rpartition(".")
    if prefix == "Axis":
        if member not in AXES:
            raise IRError(f"unknown axis '{member}'{suggestion(member, AXES)}")
        return notation.Axis(member)
    if prefix in PREFIXES and name not in PREFIXES:
        return Contextual(partial(_primitive, member, PREFIXES[prefix]))
    return None


def _more() -> list[str]:
    return primitives.names() + [f"Axis.{name}" for name in AXES]


TILE.find, TILE.more = _find, _more


def _primitive(
    name: str, scope: str, reader: Reader, /, *args: object, **options: object
) -> TilePrimitiveCall:
    def held(value: object) -> object:
        if isinstance(value, list | tuple):
            return [held(item) for item in value]
        if isinstance(value, Type):
            raise IRError("a tile primitive takes no types")
        if isinstance(value, BufferLoad) and len(value.indices) < len(value.buffer.shape):
            return as_region(reader, value)
        if not isinstance(value, Closure):
            return value
        return LambdaExpr(*traced(reader, value, ["int32"] * len(value.parameter_names)))

    keywords = {key: held(value) for key, value in options.items()}
    return primitives.build(name, scope, [held(value) for value in args], keywords)


def _scope_ids(
    kind: str,
    reader: Reader,
    extents: object = None,
    dtype: str = "int32",
    *,
    preferred: tuple[PrimExpr, ...] | None = None,
) -> Var | tuple[Var, ...]:
    if not isinstance(extents, list | tuple | None):
        raise IRError("the extents of a scope are a list, such as [128]")
    ids = tuple(Var("", prim_type(as_dtype(dtype))) for _ in extents or [None])
    sizes = None if extents is None else tuple(extents)
    builder_of(reader).emit(reader, ScopeIdDef(ids, kind, sizes, preferred), reader.at)
    return ids[0] if len(ids) == 1 else ids


@TILE.contextual("scope_id")
def _any_scope_ids(
    reader: Reader, extents: object, parent: str, cur: str, dtype: str = "int32"
) -> object:
    for kind, scopes in SCOPE_IDS.items():
        if scopes == (parent, cur):
            return _scope_ids(kind, reader, None if cur == "cta_pair" else extents, dtype)
    raise IRError("these two scopes have no id")


@TILE.contextual("wg_reg_tile")
def _register_tile(reader: Reader, elem_per_thread: Operand, dtype: str = "float32") -> object:
    layout = _warpgroup_layout(elem_per_thread)
    return alloc_buffer(reader, (128, elem_per_thread), dtype, scope="local", layout=layout)


@TILE.function("wg_local_layout")
def _warpgroup_layout(cols: Operand, rows: Operand = 128) -> TileLayout:
    return TileLayout(
        (Iter(as_prim(rows), as_prim(1), "tid_in_wg"), Iter(as_prim(cols), as_prim(1)))
    )


def _trainium(annotation: str, shape: list[Operand], is_psum: bool = False) -> TileLayout:
    layout = layouts.trainium(annotation, [as_prim(extent) for extent in shape])
    return layouts.to_banks(layout) if is_psum else layout


TILE.define({kind: Contextual(partial(_scope_ids, kind)) for kind in SCOPE_IDS})
TILE.define({name: notation.Axis(name) for name in AXES})
TILE.define(
    {
        "S": notation.Brackets("shard"),
        "R": notation.Brackets("replica"),
        "Axis.get": notation.Axis,
        "Iter": lambda extent, stride, axis: Iter(extent, stride, notation.axis_name(axis)),
        "TileLayout": Builtin(
            "TileLayout", notation.tile_layout, from_iters=notation.from_iters, trainium=_trainium
        ),
        "ComposeLayout": ComposeLayout,
        "ExecScope": lambda name: name,
        "TensorMap": lambda: Var("", TENSOR_MAP),
    }
)
