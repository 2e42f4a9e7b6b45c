"""Reading TIR. Each module here adds its names under `T.`."""

from irdsl.dialects import TIR
from irdsl.dialects.tir import intrinsics

from . import attributes, blocks, buffers, expressions, function, operators  # noqa: F401
from .dtypes import DTYPES, scalar_named
from .unknown import unknown_call

TIR.namespaces = frozenset(["axis"])
TIR.find = lambda name: scalar_named(name) or intrinsics.lookup(name)
TIR.more = lambda: [*DTYPES, *intrinsics.names()]
TIR.generic = unknown_call
