"""The run-time devices that `R.hint_on_device` names, by DLPack's numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from irdsl.ir.fields import IRError

from .values import as_int

KINDS = {
    **{"cpu": 1, "cuda": 2, "opencl": 4, "vulkan": 7, "metal": 8, "vpi": 9, "rocm": 10},
    **{"ext_dev": 12, "webgpu": 15, "hexagon": 16},
}
TARGET_KINDS = {"llvm": 1, "c": 1, "nvptx": 2, "cl": 4}


class Device:
    """`R.device("cuda", 1)`, `R.device("cuda:1")` or `R.device(2, 1)`."""

    def __init__(self, device_type: object, index: object = None) -> None:
        if isinstance(device_type, str):
            name, _, number = device_type.partition(":")
            device_type = (KINDS | TARGET_KINDS).get(name)
            if device_type is None or (number and not (number.isdecimal() and len(number) < 9)):
                raise IRError(f"unknown device; the kinds are {', '.join(KINDS)}")
            index = int(number) if number else index
        self.kind = as_int(device_type)
        self.number = as_int(index or 0)


def _numbered(kind: int, dev_id: object = 0) -> Device:
    return Device(kind, dev_id)


DEVICE_FUNCTIONS: dict[str, Callable[..., Device]] = {
    "device": Device,
    **{name: partial(_numbered, kind) for name, kind in KINDS.items()},
}
