"""The options that `run`, `diff --numbers` and `passes --numbers` share."""

from __future__ import annotations

import argparse
import re
import sys
import time
from math import isfinite
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from irdsl.compare.numbers import Options

UNITS = {"": 0, "k": 10, "m": 20, "g": 30, "t": 40}


def add_run_options(parser: argparse.ArgumentParser, tolerance: bool = True) -> None:
    add = parser.add_argument_group("running").add_argument
    add(
        "--dim",
        action="extend",
        type=_sizes,
        default=[],
        metavar="NAME=SIZE",
        help="a symbolic size or an integer parameter; may be repeated (default: small sizes)",
    )
    add("--seed", type=_count, default=0, metavar="N", help="of the random inputs (default: 0)")
    if tolerance:
        add("--rtol", type=_bound, metavar="X", help="the relative tolerance (default: by dtype)")
        add(
            "--atol",
            type=_bound,
            metavar="X",
            help="the absolute tolerance (default: --rtol times a typical element)",
        )
    add("--max-steps", type=_count, metavar="N", help="stop a run after so many array operations")
    add("--max-memory", type=_bytes, metavar="SIZE", help="the memory of one run, such as 8G")
    parser.set_defaults(rtol=None, atol=None)


def run_options(arguments: argparse.Namespace, function: str | None = None) -> Options:
    from irdsl.compare.numbers import Options
    from irdsl.interpreter import Limits

    given = {"steps": arguments.max_steps, "memory": arguments.max_memory}
    limits = Limits(**{name: value for name, value in given.items() if value is not None})
    progress = Progress(limits.steps) if sys.stderr.isatty() else None
    dims, rtol, atol = dict(arguments.dim), arguments.rtol, arguments.atol
    return Options(function, dims, arguments.seed, rtol, atol, limits, progress=progress)


class Progress:
    """A line on the terminal that appears after a second, and that the next output replaces."""

    DELAY, INTERVAL = 1.0, 0.2

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.start = time.monotonic()
        self.due = self.start + self.DELAY
        self.is_shown = False

    def __call__(self, steps: int) -> None:
        if not steps:
            self._show("")
        elif (now := time.monotonic()) >= self.due:
            self.due = now + self.INTERVAL
            self._show(
                f"running: {steps:,} of at most {self.limit:,} steps, {now - self.start:.0f} s"
            )

    def _show(self, line: str) -> None:
        if line or self.is_shown:
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        self.is_shown = bool(line)


def _count(text: str) -> int:
    if not re.fullmatch(r"\d[\d_]{0,17}(?<!_)", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0, got {text[:40]!r}")
    return int(text.replace("_", ""))


def _sizes(text: str) -> list[tuple[str, int]]:
    pairs = [item.strip().partition("=") for item in text.split(",")]
    if not all(name and size for name, _, size in pairs):
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE, such as n=16, got {text[:40]!r}")
    return [(name, _count(size)) for name, _, size in pairs]


def _bound(text: str) -> float:
    try:
        if isfinite(value := float(text)) and value >= 0:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from 0, got {text[:40]!r}")


def _bytes(text: str) -> int:
    if found := re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmgt]?)i?b?", text.lower(), re.ASCII):
        return int(float(found[1]) * 2 ** UNITS[found[2]])
    raise argparse.ArgumentTypeError(f"expected a size such as 512M or 8G, got {text[:40]!r}")
