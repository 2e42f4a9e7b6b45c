"""`irdsl print`."""

from __future__ import annotations

import argparse

from irdsl.api import script
from irdsl.tools.console import print_script
from irdsl.tools.files import function_named, load_unit, write_output
from irdsl.tools.jobs import parse_count
from irdsl.tools.settings import add_read_arguments, read_options
from irdsl.versions import NEWEST


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a script or a JSON export; - is standard input")
    parser.add_argument("--to", metavar="VERSION", help="convert to a TVM version, such as 0.27")
    parser.add_argument("--width", type=parse_count, metavar="N", help="wrap lines as Black would")
    parser.add_argument("--function", metavar="NAME", help="print only this function")
    parser.add_argument("--json", action="store_true", help="write the nodes as versioned JSON")
    parser.add_argument("-o", "--output", metavar="PATH", help="write to a file")
    add_read_arguments(parser)


def run(options: argparse.Namespace) -> int:
    unit, version = load_unit(options.file, read_options(options))
    if options.function:
        unit = function_named(unit, options.function)
    target = options.to or (None if version == NEWEST.name else version)
    if options.json:
        from irdsl.ir.serialize import to_json

        write_output(options.output, f"{to_json(unit)}\n")
    elif options.output:
        write_output(options.output, script(unit, options.width, target))
    else:
        print_script(script(unit, options.width, target))
    return 0
