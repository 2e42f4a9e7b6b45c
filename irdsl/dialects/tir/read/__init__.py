"""Reading TIR. Each module here adds its names to the table `T`."""

from . import attributes, blocks, buffers, expressions, function, statements  # noqa: F401
from .library import T

__all__ = ["T"]
