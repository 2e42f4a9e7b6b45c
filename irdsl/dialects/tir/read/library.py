"""The table of names under `T.`."""

from __future__ import annotations

from irdsl.dialects.tir import intrinsics
from irdsl.dialects.tir.dtypes import scalar_named
from irdsl.ir.dtype import SMALL_FLOATS
from irdsl.reader.library import Library
from irdsl.reader.scope import MISSING

DTYPES = (
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("bool", "float16", "float32", "float64", "bfloat16", *SMALL_FLOATS),
)


def _tile_names() -> Library:
    from irdsl.dialects.tile.read import TILE

    return TILE


def _find(name: str) -> object:
    """The tile dialect is loaded when a name is neither ours nor the start of one."""
    if found := scalar_named(name) or intrinsics.lookup(name):
        return found
    tile = MISSING if name == "axis" else _tile_names().lookup(name)
    return None if tile is MISSING else tile


T = Library(
    find=_find,
    more=lambda: [*DTYPES, *intrinsics.names(), *_tile_names().names()],
    generic=lambda reader, name, args, options: intrinsics.generic_call(name, args, options),
)
