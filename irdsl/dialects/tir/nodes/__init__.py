"""TIR's nodes. Importing this package declares them all."""

from . import buffer, layout, prim, stmt

__all__ = ["buffer", "layout", "prim", "stmt"]
