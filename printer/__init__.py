"""Nodes to text."""

from .api import script
from .layout import expression_text, layout, wrap_text

__all__ = ["expression_text", "layout", "script", "wrap_text"]
