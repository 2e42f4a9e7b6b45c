"""Printing TIR. Each module here adds its classes to the printer's tables."""

from . import blocks, buffers, expressions, function, loops, statements  # noqa: F401
