"""What a row gives as its `meaning`: a function of the interpreter's frame and the call.

Those functions need NumPy, which reading and printing must not load. So each module's name here
stands in for it, and imports it when one of its functions is first called.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, TypeAlias

from irdsl.dialects.tir.nodes.prim import Call

if TYPE_CHECKING:
    from irdsl.dialects.tir.run.builtins import (
        calls,
        fragments,
        numbers,
        pointers,
        threads,
        vectors,
    )
    from irdsl.dialects.tir.run.frame import Frame
else:

    class _Deferred:
        def __init__(self, name):
            self._module = f"irdsl.dialects.tir.run.builtins.{name}"

        def __getattr__(self, name):
            return lambda *args: getattr(import_module(self._module), name)(*args)

    calls, fragments, numbers, pointers, threads, vectors = map(
        _Deferred, ("calls", "fragments", "numbers", "pointers", "threads", "vectors")
    )

__all__ = ["calls", "elementwise", "fragments", "numbers", "pointers", "threads", "vectors"]

Meaning: TypeAlias = "Callable[[Frame, Call], object]"


def elementwise(function: str | Callable[..., object]) -> Meaning:
    """That of one of NumPy's functions by its name, or of a function of NumPy and the operands."""
    return lambda frame, call: numbers.apply(frame, call, function)
