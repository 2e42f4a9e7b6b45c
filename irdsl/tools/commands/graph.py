"""`irdsl graph`."""

from __future__ import annotations

import argparse
import os

from irdsl.graph.formats import mermaid_excess, to_dot, to_mermaid
from irdsl.graph.picture import Picture
from irdsl.tools.console import UsageError, note
from irdsl.tools.files import write_output
from irdsl.tools.graphing import (
    InputModule,
    add_input_arguments,
    add_rule_arguments,
    find_value,
    without_gc,
)
from irdsl.tools.settings import parse_count

SUFFIXES = {".svg": "svg", ".mmd": "mermaid", ".mermaid": "mermaid"}
OTHER_PICTURES = (".png", ".pdf", ".jpg", ".jpeg", ".gif", ".webp")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "--format",
        choices=("dot", "mermaid", "svg"),
        help="default: by the suffix of the output (.svg, .mmd), or else dot; svg needs Graphviz",
    )
    parser.add_argument("--focus", metavar="VALUE", help="draw what leads to and from one value")
    parser.add_argument("--depth", type=parse_count, metavar="N", help="go N steps from the focus")
    parser.add_argument("--attrs", action="store_true", help="show the attributes of each call")
    add_rule_arguments(parser)


@without_gc
def run(options: argparse.Namespace) -> int:
    if options.depth and not options.focus:
        raise UsageError("--depth needs --focus")
    suffix = os.path.splitext(options.output or "")[1].lower()
    if suffix in OTHER_PICTURES:
        raise UsageError(f"cannot write {suffix}; write .svg, or pipe to `dot -T{suffix[1:]}`")
    source = InputModule(options)
    name, graph = source.choose(options.focus)
    lowered = source.lower(graph)
    focus = find_value(lowered.graph, options.focus)[0] if options.focus else None
    picture = Picture(lowered, name, source.module.functions, focus, options.depth, options.attrs)
    form = options.format or SUFFIXES.get(suffix)
    text = to_mermaid(picture) if form == "mermaid" else to_dot(picture)
    if form == "mermaid" and (excess := mermaid_excess(picture, text)):
        note(
            f"Mermaid will refuse this graph, which has {excess}; "
            "draw a part of it with --focus VALUE --depth N, or use --format dot"
        )
    write_output(options.output, _render(text) if form == "svg" else text)
    return 0


def _render(text: str) -> str:
    import shutil
    import subprocess

    if not (program := shutil.which("dot")):
        raise UsageError(
            "SVG needs Graphviz, but there is no `dot` on the PATH; "
            "install the package graphviz, or use --format dot or --format mermaid"
        )
    done = subprocess.run([program, "-Tsvg"], input=text, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise UsageError(f"Graphviz failed: {done.stderr.strip() or f'status {done.returncode}'}")
    return done.stdout
