"""`irdsl hash`."""

from __future__ import annotations

import argparse
from functools import partial

from irdsl.ir.equality import structural_hash
from irdsl.ir.errors import MESSAGE_WIDTH, shorten
from irdsl.ir.expr import MetadataRef
from irdsl.ir.traverse import walk
from irdsl.tools.console import note
from irdsl.tools.files import find_ir_files, functions_of, load_unit
from irdsl.tools.jobs import Failure, add_jobs_argument, run_jobs
from irdsl.tools.settings import ReadOptions, add_read_arguments, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="files, or folders of them")
    parser.add_argument("--functions", action="store_true", help="print one line a function")
    add_read_arguments(parser)
    add_jobs_argument(parser)


def run(options: argparse.Namespace) -> int:
    status, paths = 0, find_ir_files(options.files)
    work = partial(_hashes, options=read_options(options), each_function=options.functions)
    for path, result in zip(paths, run_jobs(work, paths, options.jobs), strict=True):
        if isinstance(result, Failure):
            status = 2
            continue
        hashes, omitted = result
        for name, value in hashes:
            print(f"{value:016x}  {shorten(name, MESSAGE_WIDTH)}")
        if omitted:
            note(f"{path} omits its metadata, so the contents of constants were not hashed")
    return status


def _hashes(
    path: str, options: ReadOptions, each_function: bool
) -> tuple[list[tuple[str, int]], bool]:
    """Free variables count by position, as no two files could share one."""
    unit = load_unit(path, options).node
    parts = {f"{path}:{n}": f for n, f in sorted(functions_of(unit).items())}
    hashed = parts.items() if each_function else [(path, unit)]
    hashes = [(name, structural_hash(part, map_free_vars=True)) for name, part in hashed]
    return hashes, any(isinstance(node, MetadataRef) for node in walk(unit))
