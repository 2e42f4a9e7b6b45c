"""The dataflow view of a Relax function: uses, edits and placement on devices."""

from .graph import Graph
from .lowered import LoweredGraph, LowerInfo, Residence, has_dynamic_tensor
from .model import Operation, Output, Quantization, Region, Use

__all__ = [
    "Graph",
    "LowerInfo",
    "LoweredGraph",
    "Operation",
    "Output",
    "Quantization",
    "Region",
    "Residence",
    "Use",
    "has_dynamic_tensor",
]
