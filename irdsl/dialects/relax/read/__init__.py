"""Reading Relax. Each module here adds its names to the table `R`."""

from . import function, types, values  # noqa: F401
from .library import R

__all__ = ["R"]
