"""Read, print, compare and check TVMScript without TVM."""

__version__ = "0.1.0"
