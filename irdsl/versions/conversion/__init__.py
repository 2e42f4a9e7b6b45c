"""Rewriting nodes so that a version can express them, or refusing to."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import Function
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.versions import Version

from .kernels import with_late_scalars
from .nodes import Conversion
from .scalars import with_plain_scalars, with_wrapped_scalars


def convert(node: Node, version: Version) -> Node:
    """The same IR, made only of what the version has. It is meant for the printer alone."""
    if isinstance(node, IRModule):
        module = with_late_scalars(node) if version.late_scalars else node
        return module.replace(functions={name: convert(module[name], version) for name in module})
    if isinstance(node, Function):
        scalars = with_wrapped_scalars if version.wrapped_scalars else with_plain_scalars
        node = scalars(version, node)
    return Conversion(version, node).run()
