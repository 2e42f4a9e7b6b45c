"""What `irdsl diff` and `irdsl passes` have in common: options, and the forms of their output."""

from __future__ import annotations

import argparse
import sys

from irdsl.compare import Change
from irdsl.compare.hunks import WIDTH, Style
from irdsl.compare.modules import name_of
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import BaseFunc, MetadataRef
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.traverse import bottom_up
from irdsl.ir.types import OmittedType

from .console import Json, paint
from .settings import parse_count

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


def add_style_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stat", action="store_true", help="print one line for each function, not its changes"
    )
    parser.add_argument("--paths", action="store_true", help="show each change's path in the IR")
    parser.add_argument(
        "-U",
        "--context",
        type=lambda text: 0 if text == "0" else parse_count(text),
        default=1,
        metavar="N",
        help="unchanged lines to show around the changes (default: 1)",
    )
    parser.add_argument("--width", type=parse_count, metavar="N", help="shorten longer lines")


def style_of(options: argparse.Namespace, colour: bool) -> Style:
    width = WIDTH
    if sys.stdout.isatty():
        from shutil import get_terminal_size

        width = get_terminal_size().columns
    return Style(options.width or width, options.context, options.paths, paint if colour else None)


def page_path(path: str) -> str:
    """In `--html a.tvms b.tvms`, the first script would be taken for the page, and be lost."""
    if path.endswith((".tvms", ".py", ".log", ".tir")):
        raise argparse.ArgumentTypeError(
            f"the page would replace {path}; give --html a path of its own, such as diff.html"
        )
    return path


def as_module(unit: IRModule | BaseFunc) -> IRModule:
    if isinstance(unit, IRModule):
        return unit
    return IRModule(Attrs({name_of(unit): unit}), span=unit.span)


def omits_metadata(root: object) -> bool:
    if not isinstance(root, Node) or (root.span and "metadata[" not in root.span.source.text):
        return False
    return any(isinstance(node, MetadataRef | OmittedType) for node in bottom_up(root))


def as_json(change: Change) -> Json:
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
