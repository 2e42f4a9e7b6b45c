"""The nodes of the tile dialect."""

from __future__ import annotations

from .node import node
from .types import PointerType, Type


@node("tirx.TensorMapType")
class TensorMapType(Type):
    """A descriptor for CUDA's bulk tensor copies. Variables are pointers to one."""


TENSOR_MAP = PointerType(TensorMapType())
