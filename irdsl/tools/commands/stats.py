"""`irdsl stats`."""

from __future__ import annotations

import argparse
import json

from irdsl.graph import Graph
from irdsl.graph.statistics import Statistics, statistics
from irdsl.tools import graphing
from irdsl.tools.console import table
from irdsl.tools.files import write_output
from irdsl.tools.graphing import in_bytes

MAX_NAMES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    graphing.add_input_arguments(parser)
    graphing.add_size_argument(parser)
    parser.add_argument("--json", action="store_true", help="write JSON, with null for unknown")


@graphing.without_gc
def run(options: argparse.Namespace) -> int:
    graphs = {name: Graph(it) for name, it in graphing.InputModule(options).functions.items()}
    sizes = graphing.sizes_for(options, list(graphs.values()))
    found = {name: statistics(graph, sizes) for name, graph in graphs.items()}
    if options.json:
        text = json.dumps({"functions": found}, indent=2) + "\n"
    else:
        text = "\n".join(table(_rows(name, it)) for name, it in found.items())
    write_output(options.output, text)
    return 0


def _rows(name: str, found: Statistics) -> list[tuple[str, ...]]:
    peak, least = in_bytes(found["peak_live_bytes"]), found["peak_live_bytes_at_least"]
    if found["peak_live_bytes"] is None and least:
        peak += f", at least {in_bytes(least)}"
    shapes = ", ".join(f"{count} {kind}" for kind, count in found["shapes"].items() if count)
    weights = [("  of weights", in_bytes(found["weight_bytes"]))] if "weight_bytes" in found else []
    return [
        ("function", name),
        ("operations", f"{found['operations']:,}"),
        *((f"  {operator}", f"{count:,}") for operator, count in found["operators"].items()),
        ("parameters", f"{found['parameters']:,}"),
        ("parameter bytes", in_bytes(found["parameter_bytes"])),
        *weights,
        ("constant bytes", in_bytes(found["constant_bytes"])),
        ("peak live bytes", peak),
        ("tensors", f"{found['tensors']:,} ({shapes})" if shapes else "0"),
        ("dynamic tensors", _listed(found["dynamic_tensors"])),
        ("quantized tensors", _listed(found["quantized_tensors"])),
    ]


def _listed(names: list[str]) -> str:
    shown = names[:MAX_NAMES] + ["..."] * (len(names) > MAX_NAMES)
    return f"{len(names):,} ({', '.join(shown)})" if names else "0"
