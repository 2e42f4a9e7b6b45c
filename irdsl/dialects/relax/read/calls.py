"""Calls of the operators under `R.`."""

from __future__ import annotations

from irdsl.dialects import RELAX
from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.relax.operators import table
from irdsl.dialects.relax.operators.operator import Mismatch, Operator
from irdsl.reader.context import Reader
from irdsl.reader.macros import Closure
from irdsl.reader.values import Contextual

from .frame import Body, ReadingContext

# Looking one of these up as an operator would load every family, and every extension.
NAMESPACES = frozenset(
    ("builtin", "ccl", "dist", "grad", "image", "inspect", "memory", "nn", "op", "vision", "vm")
)


class OperatorName(Contextual):
    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self.calls_kernel = "call_tir" in operator.name
        self.maps_indices = "index_map" in operator.parameters
        super().__init__(self._call)

    def _call(self, reader: Reader, /, *args: object, **options: object) -> Call:
        frame, ty = reader.frame, None
        if isinstance(frame, Body):
            ty = frame.annotation if reader.at is frame.value else None
            if self.calls_kernel and args:
                args = (frame.as_function(reader, args[0]), *args[1:])
        if self.maps_indices:
            args = tuple([_traced(reader, arg) for arg in args])
            options = {name: _traced(reader, value) for name, value in options.items()}
        try:
            return self.operator.make(args, options, ReadingContext(reader), ty)
        except Mismatch as refusal:  # `check` reports it
            return refusal.call


def _traced(reader: Reader, value: object) -> object:
    """A lambda is an index map."""
    from irdsl.dialects.tir.read.expressions import index_map

    return index_map(reader, value) if isinstance(value, Closure) else value


def _find(name: str) -> object:
    if name in NAMESPACES:
        return None
    if operator := table.built_in(name):
        return OperatorName(operator)
    from irdsl.dialects.relax.operators.devices import DEVICE_FUNCTIONS

    if name in DEVICE_FUNCTIONS:
        return DEVICE_FUNCTIONS[name]
    operator = table.lookup(name)
    return operator and OperatorName(operator)


def _more() -> list[str]:
    from irdsl.dialects.relax.operators.devices import DEVICE_FUNCTIONS

    return [*table.script_names(), *DEVICE_FUNCTIONS]


def _generic(reader: Reader, name: str, args: list[object], options: dict[str, object]) -> object:
    return OperatorName(table.generic(name)).function(reader, *args, **options)


RELAX.find, RELAX.more, RELAX.generic = _find, _more, _generic
