"""`irdsl run`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout

from irdsl.compare.numbers import NEEDS_NUMPY, has_numpy
from irdsl.interpreter import RunError
from irdsl.ir.errors import counted
from irdsl.tools.console import UsageError, note, print_json, printable
from irdsl.tools.files import check_output, function_named, load_unit
from irdsl.tools.running import add_run_options, run_options
from irdsl.tools.settings import add_read_arguments, read_options

# What helps with an error of each code.
HINTS = {
    "step-limit": "--max-steps raises the limit",
    "memory-limit": "--max-memory raises the limit",
    "race": "--allow-races runs threads in lockstep, as for a dump from before ThreadSync",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a module or a function")
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="NAME=FILE.npy, NAME=NUMBER, FILE.npz with arrays named as the parameters, "
        "or FILE.npy for the next parameter; the other inputs are random",
    )
    parser.add_argument(
        "-i",
        "--input",
        "--inputs",
        dest="more_inputs",
        action="extend",
        nargs="+",
        default=[],
        metavar="INPUT",
        help="further inputs",
    )
    parser.add_argument(
        "-f",
        "--function",
        metavar="NAME",
        help="the function to run (default: main, or the only entry point)",
    )
    parser.add_argument(
        "-o", "--output", metavar="PATH", help="save the results as .npz, or a single one as .npy"
    )
    parser.add_argument("--save-inputs", metavar="PATH", help="save the inputs as .npz")
    parser.add_argument("--json", action="store_true", help="write the summary as JSON")
    parser.add_argument("--allow-races", action="store_true", help="do not check for races")
    add_read_arguments(parser)
    add_run_options(parser, tolerance=False)


def run(options: argparse.Namespace) -> int:
    if not has_numpy():
        raise UsageError(NEEDS_NUMPY)
    from irdsl.compare.numbers.baseline import entry_points
    from irdsl.compare.numbers.inputs import Recipe
    from irdsl.compare.numbers.trials import Program, best_run
    from irdsl.tools import arrays

    outputs = [os.path.realpath(it) for it in (options.output, options.save_inputs) if it]
    if len(set(outputs)) < len(outputs):
        raise UsageError("-o and --save-inputs name one file; give each its own")
    unit = load_unit(options.file, read_options(options)).node
    name, entries = options.function, entry_points(unit)
    if name is not None:
        function_named(unit, name)
    elif "main" in entries or len(entries) == 1:
        name = "main" if "main" in entries else entries[0]
    else:
        raise UsageError(
            f"name the function with --function: {', '.join(entries) or 'there is none'}"
        )
    try:
        program = Program(unit, name, run_options(options, name))
        program.check_dims()
        program.check_races = not options.allow_races
        given = arrays.read_inputs([*options.inputs, *options.more_inputs], program.params)
        for variable, size in program.drawer(Recipe(), given).sizes.items():
            if (wanted := program.options.dims.get(variable.name, size)) != size:
                flag = f"--dim {variable.name}={wanted}"
                raise UsageError(f"{flag} contradicts the inputs, which make it {size}")
        check_output(options.output)
        check_output(options.save_inputs)
        with redirect_stdout(sys.stderr if options.json or options.output == "-" else sys.stdout):
            done = best_run(program, given)
    except RunError as error:
        return _report(error, options.json)
    inputs = dict(zip((param.name for param in program.params), done.inputs.values, strict=True))
    if options.save_inputs:
        arrays.save(options.save_inputs, inputs)
    results = done.results if options.output and not done.written else done.written
    if options.output:
        arrays.save(options.output, results)
    _remark(len(done.inputs.constants), done.quality, done.written)
    if options.output != "-":
        shown = {it.name: arrays.with_own_dtype(inputs[it.name], it) for it in program.params}
        rows = {"inputs": arrays.summaries(shown), "results": arrays.summaries(done.written)}
        facts = {
            "function": name,
            "seed": options.seed,
            "dims": done.inputs.sizes,
            "steps": done.steps,
        }
        if options.json:
            print_json(facts | rows)
        else:
            sizes = "".join(f", {dim}={size}" for dim, size in done.inputs.sizes.items())
            random = f"seed {options.seed}" if inputs.keys() - given else "given inputs"
            print(printable(f"{name}: {random}{sizes}{done.inputs.recipe.remarks}"))
            sys.stdout.write(arrays.as_table(rows))
    return 0


def _remark(constants: int, quality: float, written: Mapping[str, object]) -> None:
    if constants:
        note(f"{counted(constants, 'omitted constant')} got random contents")
    if not written:
        note("the function writes and returns no value")
    elif not quality:
        note("the results are all NaN or zero")


def _report(error: RunError, as_json: bool) -> int:
    print(error if error.span else f"irdsl: {error}", file=sys.stderr)
    if error.code in HINTS:
        note(HINTS[error.code])
    if as_json:
        found = {
            "message": error.message,
            "code": error.code,
            "is_fault": error.is_fault,
            "line": error.line,
            "index": error.index,
            "variables": error.variables,
        }
        print_json({"error": found})
    return 1 if error.is_fault else 2
