"""`irdsl place`."""

from __future__ import annotations

import argparse
import sys
from typing import Final, TypedDict

from irdsl.graph import LoweredGraph
from irdsl.graph.modules import with_devices, with_function
from irdsl.graph.tensors import Sizes, short_type, size_in_bytes, total
from irdsl.ir.errors import counted
from irdsl.tools import graphing
from irdsl.tools.console import print_json, table
from irdsl.tools.settings import add_script_arguments

Transfer = TypedDict(
    "Transfer",
    {"value": str, "type": str, "from": str | None, "to": str | None, "bytes": int | None},
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    graphing.add_input_arguments(parser)
    graphing.add_rule_arguments(parser)
    graphing.add_size_argument(parser)
    add_script_arguments(parser)
    parser.add_argument(
        "--json",
        action="store_true",
        help="print the report as JSON on standard output; the module then needs -o PATH",
    )


@graphing.without_gc
def run(options: argparse.Namespace) -> int:
    source = graphing.InputModule(options)
    name, graph = source.choose()
    sizes = graphing.sizes_for(options, [graph])
    lowered = source.lower(graph)
    module, function = source.module, lowered.graph.to_function()
    if function is not module[name]:
        module = with_function(module, name, function)
    if not options.json or options.output not in (None, "-"):
        source.write(with_devices(module, lowered.devices))
    transfers = _transfers(lowered, sizes)
    count = total(it["bytes"] for it in transfers)
    if options.json:
        print_json({"function": name, "transfers": transfers, "bytes": count})
    else:
        sys.stdout.flush()
        sys.stderr.write(_report(transfers, count))
    return 0


def _transfers(lowered: LoweredGraph, sizes: Sizes) -> list[Transfer]:
    values = lowered.lower_info.values
    found: list[Transfer] = []
    for op in lowered.transfers:
        source = op.slots[0].value if op.slots else None
        found.append(
            {
                "value": source.label if source else "constant",
                "type": short_type(op.var.ty),
                "from": values[source].made_on if source else None,
                "to": lowered.lower_info.operations[op],
                "bytes": size_in_bytes(op.var.ty, sizes),
            }
        )
    return found


def _report(transfers: list[Transfer], count: int | None) -> str:
    if not transfers:
        return "no transfers\n"
    columns: Final = ("value", "type", "from", "to")
    rows = [
        (*(it[key] or "unknown" for key in columns), graphing.in_bytes(it["bytes"]))
        for it in transfers
    ]
    summary = f"{counted(len(rows), 'transfer')}, bytes: {graphing.in_bytes(count)}"
    return f"{table([(*columns, 'bytes'), *rows])}{summary}\n"
