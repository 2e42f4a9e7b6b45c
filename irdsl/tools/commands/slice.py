"""`irdsl slice`."""

from __future__ import annotations

import argparse

from irdsl.graph.modules import reachable_from, with_function
from irdsl.graph.slicing import slice_function
from irdsl.tools.graphing import InputModule, add_input_arguments, find_value, without_gc
from irdsl.tools.settings import add_script_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "value", help="a variable's name, a field such as 't[1]', or NAME@LINE if it is bound twice"
    )
    add_script_arguments(parser)


@without_gc
def run(options: argparse.Namespace) -> int:
    source = InputModule(options)
    name, graph = source.choose(options.value)
    function = slice_function(graph, *find_value(graph, options.value), source.module.functions)
    source.write(reachable_from(with_function(source.module, name, function), name))
    return 0
