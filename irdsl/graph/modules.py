"""Putting a changed function back among its callees and callers."""

from __future__ import annotations

from collections.abc import Iterable

from irdsl.dialects.relax.nodes import ExternFunc
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import BaseFunc, GlobalVar, StringImm
from irdsl.ir.module import IRModule, VDevice
from irdsl.ir.node import Node
from irdsl.ir.traverse import bottom_up, rewrite


def callees(function: BaseFunc) -> set[str]:
    return {node.name for node in bottom_up(function) if isinstance(node, GlobalVar)}


def declared_devices(module: IRModule) -> list[VDevice]:
    return [it for it in module.global_infos.get("vdevice", ()) if isinstance(it, VDevice)]


def with_function(module: IRModule, name: str, function: BaseFunc) -> IRModule:
    """Whatever called the old function calls a private copy of it, since the signature changes."""
    functions = {**module.functions, name: function}
    callers = [key for key, it in functions.items() if name in callees(it)]
    if not callers:
        return module.replace(functions=Attrs(functions))
    spare = f"{name}_original"
    while spare in functions:
        spare += "_"

    def redirect(node: Node) -> Node | None:
        is_call = isinstance(node, GlobalVar) and node.name == name
        return node.replace(name=spare) if is_call else None

    functions[spare] = module[name].replace(attrs=module[name].attrs.without("global_symbol"))
    functions |= {key: rewrite(functions[key], redirect) for key in (*callers, spare)}
    return module.replace(functions=Attrs(functions))


def with_devices(module: IRModule, devices: Iterable[VDevice]) -> IRModule:
    declared = {"vdevice": found} if (found := tuple(devices)) else {}
    return module.replace(global_infos=Attrs({**module.global_infos, **declared}))


def reachable_from(module: IRModule, name: str) -> IRModule:
    """A module with one function and all that it calls, by reference or by global symbol."""
    symbols = {it.attrs.get("global_symbol"): key for key, it in module.functions.items()}
    kept, stack = {name}, [name]
    while stack:
        for node in bottom_up(module[stack.pop()]):
            found = None
            if isinstance(node, GlobalVar):
                found = node.name
            elif isinstance(node, ExternFunc | StringImm):
                found = symbols.get(
                    node.value if isinstance(node, StringImm) else node.global_symbol
                )
            if found is not None and found in module and found not in kept:
                kept.add(found)
                stack.append(found)
    return module.replace(functions=Attrs({key: module[key] for key in module if key in kept}))
