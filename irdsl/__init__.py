"""Read, print, compare and check TVMScript without TVM."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from irdsl import graph, relax, tir, toolkit
    from irdsl.api import load, parse, script
    from irdsl.compare import assert_structural_equal, diff
    from irdsl.ir.equality import structural_equal, structural_hash
    from irdsl.ir.errors import Diagnostic, ParseError
    from irdsl.ir.fields import IRError, binds, derived, field, ignored
    from irdsl.ir.module import IRModule
    from irdsl.ir.node import Node, node
    from irdsl.ir.scope import free_variables
    from irdsl.ir.serialize import from_json, to_json
    from irdsl.ir.traverse import rewrite, walk
    from irdsl.sources.units.extract import extract
    from irdsl.tools.formatter import format_source
    from irdsl.verify import check

# Each name is imported on first use, so that a command loads only what it runs.
_HOMES = {
    "compare": ("assert_structural_equal", "diff"),
    "ir.equality": ("structural_equal", "structural_hash"),
    "ir.errors": ("Diagnostic", "ParseError"),
    "ir.fields": ("IRError", "binds", "derived", "field", "ignored"),
    "ir.module": ("IRModule",),
    "ir.node": ("Node", "node"),
    "ir.scope": ("free_variables",),
    "ir.traverse": ("rewrite", "walk"),
    "api": ("load", "parse", "script"),
    "sources.units.extract": ("extract",),
    "ir.serialize": ("from_json", "to_json"),
    "tools.formatter": ("format_source",),
    "verify": ("check",),
}
_SUBMODULES = ("graph", "relax", "tir", "toolkit")

__all__ = [
    "Diagnostic",
    "IRError",
    "IRModule",
    "Node",
    "ParseError",
    "assert_structural_equal",
    "binds",
    "check",
    "derived",
    "diff",
    "extract",
    "field",
    "format_source",
    "free_variables",
    "from_json",
    "graph",
    "ignored",
    "load",
    "node",
    "parse",
    "relax",
    "rewrite",
    "script",
    "structural_equal",
    "structural_hash",
    "tir",
    "to_json",
    "toolkit",
    "walk",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    for submodule in _SUBMODULES:
        if name == submodule:
            return import_module(f"irdsl.{submodule}")
    for home, names in _HOMES.items():
        if name in names:
            value = getattr(import_module(f"irdsl.{home}"), name)
            setattr(sys.modules[__name__], name, value)
            return value
    raise AttributeError(f"module 'irdsl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
