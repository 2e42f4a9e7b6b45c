"""`irdsl lsp`."""

from __future__ import annotations

import argparse
from importlib.util import find_spec

from irdsl.tools.console import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the default, which some editors pass")
    parser.add_argument(
        "--clientProcessId", type=int, metavar="PID", help="exit when this process ends"
    )


def run(options: argparse.Namespace) -> int:
    if find_spec("pygls") is None:
        raise UsageError("the language server needs pygls: install irdsl with its extra `lsp`")
    from irdsl.tools.lsp.server import Server, watch

    watch(options.clientProcessId)
    server = Server()
    server.start_io()
    return server.protocol.exit_status
