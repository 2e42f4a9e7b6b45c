"""Printing TIR. Each module here adds its classes to the printer's tables."""

from irdsl.dialects.tile import print as tile  # noqa: F401

from . import blocks, buffers, expressions, function, loops, statements  # noqa: F401
