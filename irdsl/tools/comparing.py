"""What the tools that show a diff have in common: its options, and its forms of output."""

from __future__ import annotations

import argparse
import shutil
import sys
from collections.abc import Sequence
from typing import Any

from irdsl.compare import Change
from irdsl.compare.view import WIDTH, render, summary
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import BaseFunc, MetadataRef
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.traverse import bottom_up
from irdsl.ir.types import OmittedType

from .console import paint
from .files import functions_of

NOT_COMPARED = (
    "the metadata table was left out, so the contents of constants were not compared; "
    "print with show_meta=True to include them"
)


def add_ignore_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ignore-private-names",
        action="store_true",
        help="match private functions by content and use, not by name",
    )
    parser.add_argument(
        "--ignore-attr",
        "--ignore-attrs",
        dest="ignore_attrs",
        action="extend",
        type=lambda keys: keys.split(","),
        default=[],
        metavar="KEY",
        help="leave out an attribute or annotation, such as op_pattern; may be repeated",
    )


def page_path(path: str) -> str:
    """In `--html a.tvms b.tvms`, the first script would be taken for the page, and be lost."""
    if path.endswith((".tvms", ".py", ".log")):
        raise argparse.ArgumentTypeError(
            f"the page would replace {path}; give --html a path of its own, such as diff.html"
        )
    return path


def as_module(unit: IRModule | BaseFunc) -> IRModule:
    return unit if isinstance(unit, IRModule) else IRModule(Attrs(functions_of(unit)))


def omits_metadata(root: Node) -> bool:
    if root.span and "metadata[" not in root.span.source.text:
        return False
    return any(isinstance(node, MetadataRef | OmittedType) for node in bottom_up(root))


def terminal_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else WIDTH


def as_text(changes: Sequence[Change], width: int, colour: bool, context: int = 1) -> str:
    shown = render(changes, width, context, paint if colour else None)
    return f"{shown}\n{summary(changes)}\n" if changes else ""


def as_json(change: Change) -> dict[str, Any]:
    left, right = (
        it and {"line": it.line, "column": it.column} for it in (change.left, change.right)
    )
    return {
        "kind": change.kind,
        "function": change.function,
        "path": change.path,
        "left": left,
        "right": right,
    }
