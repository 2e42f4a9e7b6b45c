"""Printing for a version that was asked for. Each module here overrides some of the tables."""

from . import definitions, expressions, functions  # noqa: F401
from .context import TargetPrinter

__all__ = ["TargetPrinter"]
