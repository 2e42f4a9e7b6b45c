"""Installed packages that add operators or node classes."""

from __future__ import annotations

from functools import cache

ENTRY_POINT_GROUP = "irdsl.extensions"


@cache
def load_extensions() -> None:
    """Import what installed packages offer. It is slow, so call it only for an unknown name."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:  # one broken package must not stop every parse
            import warnings

            warnings.warn(f"cannot load the irdsl extension {entry.name}: {error}", stacklevel=2)
