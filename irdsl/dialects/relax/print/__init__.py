"""Printing Relax. Each module here adds its classes to the printer's tables."""

from . import bindings, calls, function, types, values  # noqa: F401
from .scope import IN_RELAX

__all__ = ["IN_RELAX"]
