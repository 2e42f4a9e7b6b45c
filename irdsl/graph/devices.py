"""The devices of a placement, and their names, such as `cuda:0`."""

from __future__ import annotations

import re
from collections.abc import Iterable

from irdsl.dialects.relax.operators.shapes import alike
from irdsl.ir.errors import suggestion
from irdsl.ir.fields import IRError
from irdsl.ir.module import VDevice
from irdsl.ir.targets import DEFAULTS, as_target

ALIASES = {"cpu": "llvm", "gpu": "cuda"}
MAX_PER_KIND = 256


class Devices:
    """As in a script, `cuda:1` is the second declared device of its kind."""

    def __init__(self, declared: Iterable[VDevice] = ()) -> None:
        self.declared = list(declared)
        self._known: dict[VDevice, VDevice] = {}
        self._names: dict[VDevice, str] = {}

    def known(self, device: VDevice) -> VDevice:
        """The one object that stands for a device, which is declared if it was not."""
        if device not in self._known:
            equal = next((it for it in self.declared if alike(it, device)), None)
            if equal is None:
                if device.target and 0 < device.vdevice_id < MAX_PER_KIND:
                    self._numbered(device.target.kind, device.vdevice_id - 1)
                self.declared.append(device)
            self._known[device] = equal or device
        return self._known[device]

    def named(self, name: str | VDevice) -> VDevice:
        if isinstance(name, VDevice) and name.target:
            return self.known(name)
        found = re.fullmatch(r"([^:]+)(?::([0-9]{1,3})(?::([\w.-]+))?)?", str(name))
        if not isinstance(name, str) or not found or int(found[2] or 0) >= MAX_PER_KIND:
            raise IRError(f"{name!r} is not a device, such as 'llvm', 'cuda' or 'cuda:1'")
        kind = ALIASES.get(found[1], found[1])
        if kind not in DEFAULTS and not self._of_kind(kind):
            hint = suggestion(kind, DEFAULTS) or f"; the kinds are {', '.join(DEFAULTS)}"
            raise IRError(f"there is no kind of device '{kind}'{hint}")
        device = self._numbered(kind, int(found[2] or 0))
        return self.known(device.replace(memory_scope=found[3] or device.memory_scope))

    def name(self, device: VDevice) -> str:
        if device not in self._names:
            kind, scope = device.target.kind if device.target else "", device.memory_scope
            known = self.known(device)
            name = f"{kind}:{self._of_kind(kind).index(known)}"
            self._names[device] = name if scope == "global" else f"{name}:{scope}"
        return self._names[device]

    def _of_kind(self, kind: str) -> list[VDevice]:
        return [it for it in self.declared if it.target and it.target.kind == kind]

    def _numbered(self, kind: str, index: int) -> VDevice:
        while len(found := self._of_kind(kind)) <= index:
            number = max((it.vdevice_id + 1 for it in found), default=0)
            self.declared.append(VDevice(found[0].target if found else as_target(kind), number))
        return found[index]
