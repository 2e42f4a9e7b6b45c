"""Putting a changed function back among its callees and callers."""

from __future__ import annotations

from collections.abc import Iterable

from irdsl.dialects.relax.nodes import ExternFunc
from irdsl.ir.expr import BaseFunc, GlobalVar, StringImm
from irdsl.ir.module import IRModule, VDevice
from irdsl.ir.node import Node
from irdsl.ir.traverse import bottom_up
from irdsl.transform.functions import callees, with_callees_renamed


def declared_devices(module: IRModule) -> list[VDevice]:
    return [it for it in module.global_infos.get("vdevice", ()) if isinstance(it, VDevice)]


def with_function(module: IRModule, name: str, function: BaseFunc) -> IRModule:
    """Whatever called the old function calls a private copy of it, since the signature changes."""
    functions = {**module.functions, name: function}
    callers = [key for key, it in functions.items() if name in callees(it)]
    if callers:
        spare = f"{name}_original"
        while spare in functions:
            spare += "_"
        functions[spare] = module[name].replace(attrs=module[name].attrs.without("global_symbol"))
        for key in (*callers, spare):
            functions[key] = with_callees_renamed(functions[key], {name: spare})
    return module.replace(functions=functions)


def with_devices(module: IRModule, devices: Iterable[VDevice]) -> IRModule:
    declared = {"vdevice": found} if (found := tuple(devices)) else {}
    return module.replace(global_infos=module.global_infos | declared)


def reachable_from(module: IRModule, name: str) -> IRModule:
    """A module with one function and all that it calls, by reference or by global symbol."""
    symbols = {it.attrs.get("global_symbol"): key for key, it in module.functions.items()}

    def named_by(node: Node) -> str | None:
        if isinstance(node, ExternFunc):
            return symbols.get(node.global_symbol)
        if isinstance(node, StringImm):
            return symbols.get(node.value)
        return node.name if isinstance(node, GlobalVar) else None

    kept, stack = {name}, [name]
    while stack:
        found = module.functions.keys() & map(named_by, bottom_up(module[stack.pop()]))
        stack += found - kept
        kept |= found
    return module.replace(functions={key: module[key] for key in module if key in kept})
