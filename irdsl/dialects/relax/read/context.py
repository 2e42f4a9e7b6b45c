"""Answers an operator's questions about the text around its call: bindings and devices."""

from __future__ import annotations

import re

from irdsl.dialects.relax.operators.operator import Context
from irdsl.ir.expr import Expr, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import DeviceMesh, VDevice
from irdsl.ir.targets import as_target
from irdsl.reader.context import Reader
from irdsl.reader.module import lookup_vdevice

from .frame import Body

UNDECLARED = "-1"


class ReadingContext(Context):
    __slots__ = ("reader",)

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def definition(self, variable: Variable) -> Expr | None:
        frame = self.reader.frame
        return frame.builder.values.get(variable) if isinstance(frame, Body) else None

    def vdevice(self, name: str) -> VDevice:
        """TVM prints the index -1 for a device that no module around it declares."""
        found = re.fullmatch(r"([^:]+)(?::(-1|\d{1,9})(?::(.*))?)?", name, re.ASCII)
        if not found:
            raise IRError(f'{name!r} is not a device, such as "cuda:0"')
        kind, index, memory_scope = found.groups()
        if index == UNDECLARED:
            return VDevice(as_target(kind), 0, "global" if memory_scope is None else memory_scope)
        return lookup_vdevice(self.reader, kind, int(index or 0))

    def device_mesh(self, name: str) -> DeviceMesh:
        module, found = self.reader.module, re.fullmatch(r"(.+)\[(\d{1,9})\]", name, re.ASCII)
        if module and found:
            for mesh in module.global_infos.get(found[1], ())[int(found[2]) :][:1]:
                if isinstance(mesh, DeviceMesh):
                    return mesh
        raise IRError(f"the module declares no device mesh {name!r}")
