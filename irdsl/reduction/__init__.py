"""Shrinks a module or a function while it still shows a fault, as `llvm-reduce` does."""

from .search import reduce

__all__ = ["reduce"]
