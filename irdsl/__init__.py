"""Read, print, compare and check TVMScript without TVM."""

from __future__ import annotations

import sys

__version__ = "0.1.0"
TYPE_CHECKING = False  # so that `typing` loads after the command has tuned the garbage collector

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec

    from irdsl import api as _api
    from irdsl import graph, relax, tir, toolkit
    from irdsl.api import script
    from irdsl.bridge import from_tvm, to_tvm
    from irdsl.compare import assert_structural_equal, diff
    from irdsl.interpreter import Limits, RunError, run
    from irdsl.ir.cursor import Cursor, traverse
    from irdsl.ir.equality import structural_equal, structural_hash
    from irdsl.ir.errors import Diagnostic, ParseError
    from irdsl.ir.fields import IRError, binds, derived, field, ignored
    from irdsl.ir.module import IRModule
    from irdsl.ir.node import AnyNode, Node, node
    from irdsl.ir.scope import free_variables
    from irdsl.ir.serialize import from_json, to_json
    from irdsl.ir.traverse import rewrite, walk
    from irdsl.patterns import Match, find, replace
    from irdsl.sources.units.extract import extract
    from irdsl.toolkit.fragments import build
    from irdsl.tools.formatter import format_source
    from irdsl.transform.normalization import normalize
    from irdsl.transform.simplification import simplify
    from irdsl.transform.substitution import substitute
    from irdsl.verify import check

    _P = ParamSpec("_P")

    def _of_any_class(read: Callable[_P, Node]) -> Callable[_P, AnyNode]:
        """The caller knows whether a text holds a module or a function, and need not prove it."""
        ...

    parse, load = _of_any_class(_api.parse), _of_any_class(_api.load)

# Each name is imported on first use, so that a command loads only what it runs.
_HOMES = {
    "api": ("load", "parse", "script"),
    "bridge": ("from_tvm", "to_tvm"),
    "compare": ("assert_structural_equal", "diff"),
    "interpreter": ("Limits", "RunError", "run"),
    "ir.cursor": ("Cursor", "traverse"),
    "ir.equality": ("structural_equal", "structural_hash"),
    "ir.errors": ("Diagnostic", "ParseError"),
    "ir.fields": ("IRError", "binds", "derived", "field", "ignored"),
    "ir.module": ("IRModule",),
    "ir.node": ("Node", "node"),
    "ir.scope": ("free_variables",),
    "ir.serialize": ("from_json", "to_json"),
    "ir.traverse": ("rewrite", "walk"),
    "patterns": ("Match", "find", "replace"),
    "sources.units.extract": ("extract",),
    "toolkit.fragments": ("build",),
    "tools.formatter": ("format_source",),
    "transform.normalization": ("normalize",),
    "transform.simplification": ("simplify",),
    "transform.substitution": ("substitute",),
    "verify": ("check",),
}
_SUBMODULES = ("graph", "relax", "tir", "toolkit")
# These are handed out in a wrapper that converts TVM's objects among their arguments.
_TAKING_IR = (
    *("assert_structural_equal", "check", "diff", "free_variables", "normalize", "rewrite", "run"),
    *("script", "simplify", "structural_equal", "structural_hash", "substitute", "to_json"),
    *("build", "find", "replace", "to_tvm", "traverse", "walk"),
)

__all__ = [
    "Cursor",
    "Diagnostic",
    "IRError",
    "IRModule",
    "Limits",
    "Match",
    "Node",
    "ParseError",
    "RunError",
    "assert_structural_equal",
    "binds",
    "build",
    "check",
    "derived",
    "diff",
    "extract",
    "field",
    "find",
    "format_source",
    "free_variables",
    "from_json",
    "from_tvm",
    "graph",
    "ignored",
    "load",
    "node",
    "normalize",
    "parse",
    "relax",
    "replace",
    "rewrite",
    "run",
    "script",
    "simplify",
    "structural_equal",
    "structural_hash",
    "substitute",
    "tir",
    "to_json",
    "to_tvm",
    "toolkit",
    "traverse",
    "walk",
]

if not TYPE_CHECKING:  # a type checker would take it to allow any misspelt name

    def __getattr__(name: str) -> object:
        from importlib import import_module

        from irdsl.ir.collector import paused_gc

        if name in _SUBMODULES:
            return import_module(f"irdsl.{name}")
        for home, names in _HOMES.items():
            if name in names:
                with paused_gc():  # an import leaves no garbage to find
                    value = getattr(import_module(f"irdsl.{home}"), name)
                if name in _TAKING_IR:
                    from irdsl.bridge import accepting_tvm

                    value = accepting_tvm(value)
                setattr(sys.modules[__name__], name, value)
                return value
        raise AttributeError(f"module 'irdsl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
