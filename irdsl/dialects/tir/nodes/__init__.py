"""TIR's nodes. Importing this package declares them all."""

from . import buffer, layout, prim, stmt, unknown

__all__ = ["buffer", "layout", "prim", "stmt", "unknown"]
