"""`irdsl slice`."""

from __future__ import annotations

import argparse

from irdsl.graph.modules import reachable_from, with_function
from irdsl.graph.slicing import slice_function
from irdsl.tools.graphing import (
    Subject,
    add_script_arguments,
    add_subject_arguments,
    find_value,
    uncollected,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_subject_arguments(parser)
    parser.add_argument(
        "value", help="a variable's name, a field such as 't[1]', or NAME@LINE if it is bound twice"
    )
    add_script_arguments(parser)


@uncollected
def run(options: argparse.Namespace) -> int:
    subject = Subject(options)
    name, graph = subject.choose(options.value)
    function = slice_function(graph, *find_value(graph, options.value), subject.module.functions)
    subject.write(reachable_from(with_function(subject.module, name, function), name))
    return 0
