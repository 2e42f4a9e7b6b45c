"""Well-formedness and lints."""

from .units import check, known_codes

__all__ = ["check", "known_codes"]
