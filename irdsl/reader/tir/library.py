"""The table of names under `T.`."""

from __future__ import annotations

from irdsl.ir.dtype import SMALL_FLOATS
from irdsl.ops import tir as intrinsics
from irdsl.reader.dtypes import scalar_named
from irdsl.reader.library import Library

DTYPES = (
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("bool", "float16", "float32", "float64", "bfloat16", *SMALL_FLOATS),
)

T = Library(
    find=lambda name: scalar_named(name) or intrinsics.lookup(name),
    more=lambda: [*DTYPES, *intrinsics.names()],
    generic=lambda reader, name, args, options: intrinsics.generic_call(name, args, options),
)
