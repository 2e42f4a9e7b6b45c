"""The table `R`, and calls of the operators in it."""

from __future__ import annotations

from typing import Any

from irdsl.ir.relax import Call
from irdsl.ops.relax import table
from irdsl.ops.relax.operator import Mismatch, Operator
from irdsl.reader.context import Reader
from irdsl.reader.library import Contextual, Library

from .devices import Devices
from .frame import Body

# Looking one of these up as an operator would load every family, and every extension.
NAMESPACES = frozenset(
    ("builtin", "ccl", "dist", "grad", "image", "inspect", "memory", "nn", "op", "vision", "vm")
)


class OperatorName(Contextual):
    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self.calls_kernel = "call_tir" in operator.name
        super().__init__(self._call)

    def _call(self, reader: Reader, /, *args: Any, **options: Any) -> Call:
        frame, ty = reader.frame, None
        if isinstance(frame, Body):
            ty = frame.annotation if reader.at is frame.value else None
            if self.calls_kernel and args:
                args = (frame.function_meant(reader, args[0]), *args[1:])
        try:
            return self.operator.make(args, options, Devices(reader), ty)
        except Mismatch as refusal:  # `check` reports it
            return refusal.call


def _find(name: str) -> object:
    if name in NAMESPACES:
        return None
    if operator := table.built_in(name):
        return OperatorName(operator)
    from irdsl.ops.relax.devices import DEVICE_FUNCTIONS

    if name in DEVICE_FUNCTIONS:
        return DEVICE_FUNCTIONS[name]
    operator = table.lookup(name)
    return operator and OperatorName(operator)


def _more() -> list[str]:
    from irdsl.ops.relax.devices import DEVICE_FUNCTIONS

    return [*table.script_names(), *DEVICE_FUNCTIONS]


def _generic(reader: Reader, name: str, args: list[Any], options: dict[str, Any]) -> object:
    return OperatorName(table.generic(name)).function(reader, *args, **options)


R = Library(find=_find, more=_more, generic=_generic)
