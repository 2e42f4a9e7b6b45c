"""The `irdsl` command. Exit status: 0 fine or equal, 1 findings or different, 2 bad input."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from irdsl import __version__

from .console import BAD_INPUT, complain, flush_or_discard, prepare_streams, printable

# Each is a module in `commands`, imported only when it is the one asked for.
COMMANDS = {
    "print": "print a file in TVM's style, for any TVM version, or as JSON",
    "diff": "show every structural difference between two files or folders",
    "hash": "print the structural hash of files",
    "check": "report errors and warnings",
    "find": "search files for a pattern, which is TVMScript with holes",
    "fmt": "format files in Black's style, keeping comments",
    "extract": "list or write out the IR inside a log or a Python file",
    "passes": "show which pass changed what, from a log or a DumpIR folder",
    "run": "run a function on random or given inputs, and summarise its results",
    "reduce": "shrink a file while a command still finds it interesting",
    "graph": "draw a Relax function's dataflow",
    "slice": "cut a module down to what one value needs",
    "place": "place operations on devices, and report the transfers",
    "stats": "count operators, parameter bytes and peak live bytes",
    "lsp": "run the language server on standard input and output",
}
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports those signals


class _Help(argparse.HelpFormatter):
    """Asking for the terminal's width would load several modules at every start."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=88)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def main(arguments: Sequence[str] | None = None) -> int:
    prepare_streams()
    try:
        status = _run(list(sys.argv[1:] if arguments is None else arguments))
        if not sys.stdout.closed:  # the language server closes it
            sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except BAD_INPUT as problem:
        with suppress(OSError):
            complain(problem)
        return 2
    finally:
        flush_or_discard(sys.stdout)
        flush_or_discard(sys.stderr)


def _overview() -> _Parser:
    """For arguments that name no command. It prints help, the version or an error."""
    parser = _Parser(
        prog="irdsl",
        formatter_class=_Help,
        description="Read, print, compare and check TVMScript without TVM.",
        epilog="`-` is standard input. Exit status: 0 fine or equal, 1 findings or different, "
        "2 bad input or usage. `irdsl COMMAND --help` says more.",
    )
    parser.add_argument("--version", action="version", version=f"irdsl {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _run(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        (overview := _overview()).parse_args(arguments)
        overview.error("the command comes first")
    command, summary = arguments[0], COMMANDS[arguments[0]]
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = _Parser(f"irdsl {command}", description=description, formatter_class=_Help)
    module = import_module(f"{__package__}.commands.{command}")
    module.add_arguments(parser)
    options = parser.parse_args(arguments[1:])
    from .files import forget_inputs, note_unused_values

    forget_inputs()
    status: int = module.run(options)
    note_unused_values(name for name, _ in vars(options).get("values", ()))
    return status
