"""`irdsl print`."""

from __future__ import annotations

import argparse

from irdsl.api import script
from irdsl.tools.files import function_named, load_unit, write_output, write_script
from irdsl.tools.settings import add_read_arguments, add_script_arguments, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a script or a JSON export; - is standard input")
    add_script_arguments(parser)
    parser.add_argument("--function", metavar="NAME", help="print only this function")
    parser.add_argument("--json", action="store_true", help="write the nodes as versioned JSON")
    parser.add_argument("-o", "--output", metavar="PATH", help="write to a file")
    add_read_arguments(parser)


def run(options: argparse.Namespace) -> int:
    loaded = load_unit(options.file, read_options(options))
    unit = function_named(loaded.node, options.function) if options.function else loaded.node
    if options.json:
        from irdsl.ir.serialize import to_json

        write_output(options.output, f"{to_json(unit)}\n")
    else:
        write_script(options.output, script(unit, options.width, options.to or loaded.target))
    return 0
