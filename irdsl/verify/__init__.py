"""Well-formedness and lints."""

from .units import check

__all__ = ["check"]
