"""Nodes to text."""

from .layout import expression_text, layout, wrap_text

__all__ = ["expression_text", "layout", "wrap_text"]
