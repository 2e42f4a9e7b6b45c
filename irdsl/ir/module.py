"""Modules, and what they say about devices."""

from __future__ import annotations

from collections.abc import Iterator

from .attrs import EMPTY, Attrs
from .expr import BaseFunc, Range
from .fields import IRError, Many
from .node import Node, node


@node("target.Target")
class Target(Node):
    """What code is compiled for. `config` has `kind`, `keys`, options and perhaps `host`."""

    config: Attrs

    @property
    def kind(self) -> str:
        return str(self.config.get("kind", ""))


@node()
class GlobalInfo(Node):
    """Something that a module declares for all its functions."""


@node("relax.DummyGlobalInfo")
class DummyGlobalInfo(GlobalInfo):
    """A placeholder that TVM's tests use."""


@node("relax.VDevice")
class VDevice(GlobalInfo):
    """A virtual device, on which a tensor can be placed."""

    target: Target | None
    vdevice_id: int = 0
    memory_scope: str = "global"


@node("relax.distributed.DeviceMesh")
class DeviceMesh(GlobalInfo):
    """A grid of devices, over which a tensor can be distributed."""

    shape: Many[int]
    device_ids: Many[int]
    device_range: Range | None = None


@node("ir.IRModule")
class IRModule(Node):
    """A module. `functions` maps names to functions, and `global_infos` names to devices."""

    functions: Attrs = EMPTY
    attrs: Attrs = EMPTY
    global_infos: Attrs = EMPTY

    def _settle(self) -> None:
        for name, function in self.functions.items():
            if not (isinstance(name, str) and isinstance(function, BaseFunc)):
                raise IRError("a module maps names to functions")
        for infos in self.global_infos.values():
            if not (isinstance(infos, tuple) and all(isinstance(i, GlobalInfo) for i in infos)):
                raise IRError("global infos are lists of devices or device meshes")

    def __getitem__(self, name: str) -> BaseFunc:
        function: BaseFunc = self.functions[name]
        return function

    def __contains__(self, name: str) -> bool:
        return name in self.functions

    def __iter__(self) -> Iterator[str]:
        return iter(self.functions)
