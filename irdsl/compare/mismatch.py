"""An assertion that says where two nodes differ."""

from __future__ import annotations

from irdsl.ir.equality import structural_equal


def assert_structural_equal(a: object, b: object, map_free_vars: bool = False) -> None:
    """Raise an AssertionError with each change's path and lines, unless two nodes are equal."""
    __tracebackhide__ = True  # pytest then points at the caller
    if structural_equal(a, b, map_free_vars):
        return
    from . import diff
    from .view import report

    raise AssertionError(f"the IR differs: {report(diff(a, b, map_free_vars))}")
