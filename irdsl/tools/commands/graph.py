"""`irdsl graph`."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess

from irdsl.graph.formats import to_dot, to_mermaid
from irdsl.graph.picture import Picture
from irdsl.tools.console import UsageError
from irdsl.tools.files import write_output
from irdsl.tools.graphing import (
    Subject,
    add_rule_arguments,
    add_subject_arguments,
    find_value,
    uncollected,
)
from irdsl.tools.jobs import parse_count

SUFFIXES = {".svg": "svg", ".mmd": "mermaid", ".mermaid": "mermaid"}
OTHER_PICTURES = (".png", ".pdf", ".jpg", ".jpeg", ".gif", ".webp")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_subject_arguments(parser)
    parser.add_argument(
        "--format",
        choices=("dot", "mermaid", "svg"),
        help="default: by the suffix of the output (.svg, .mmd), or else dot; svg needs Graphviz",
    )
    parser.add_argument("--focus", metavar="VALUE", help="draw what leads to and from one value")
    parser.add_argument("--depth", type=parse_count, metavar="N", help="go N steps from the focus")
    add_rule_arguments(parser)


@uncollected
def run(options: argparse.Namespace) -> int:
    if options.depth and not options.focus:
        raise UsageError("--depth needs --focus")
    suffix = os.path.splitext(options.output or "")[1].lower()
    if suffix in OTHER_PICTURES:
        raise UsageError(f"cannot write {suffix}; write .svg, or pipe to `dot -T{suffix[1:]}`")
    subject = Subject(options)
    name, graph = subject.choose(options.focus)
    lowered = subject.lower(graph)
    focus = find_value(lowered.graph, options.focus)[0] if options.focus else None
    picture = Picture(lowered, name, subject.module.functions, focus, options.depth)
    form = options.format or SUFFIXES.get(suffix)
    text = to_mermaid(picture) if form == "mermaid" else to_dot(picture)
    write_output(options.output, _render(text) if form == "svg" else text)
    return 0


def _render(text: str) -> str:
    if not (program := shutil.which("dot")):
        raise UsageError(
            "SVG needs Graphviz, but there is no `dot` on the PATH; "
            "install the package graphviz, or use --format dot or --format mermaid"
        )
    done = subprocess.run([program, "-Tsvg"], input=text, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise UsageError(f"Graphviz failed: {done.stderr.strip() or f'status {done.returncode}'}")
    return done.stdout
