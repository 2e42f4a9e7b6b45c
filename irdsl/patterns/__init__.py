"""Finding and replacing IR, with patterns and templates that are written in TVMScript."""

from .replacement import replace
from .search import Match, find

__all__ = ["Match", "find", "replace"]
