"""Writing to the terminal."""

from __future__ import annotations

import io
import os
import sys
from typing import TextIO

from irdsl.ir.errors import MESSAGE_WIDTH, ParseError, shorten
from irdsl.ir.fields import IRError

STYLES = {"bold": 1, "dim": 2, "mark": 7, "red": 31, "green": 32, "yellow": 33, "cyan": 36}

Json = dict[str, object]


class UsageError(Exception):
    """A command was asked for something that it cannot do."""


# What ends in a message and exit status 2, not in a traceback.
BAD_INPUT = (ParseError, UsageError, IRError, OSError, MemoryError, UnicodeError)


def prepare_streams() -> None:
    """Write UTF-8 in any locale, and give each closed standard stream a stand-in.

    It is the null device. For input and output it is open in the wrong direction, so that using
    the stream fails as any other file would.
    """
    for name, mode, flags in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def flush_or_discard(stream: TextIO) -> None:
    """What cannot be written must not fail once more when Python exits."""
    try:
        if not stream.closed:
            stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def printable(text: str) -> str:
    """A name or a line from the input, without the characters that could drive a terminal."""
    return text if text.isprintable() else shorten(text, len(text))


def use_colour() -> bool:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return not plain and sys.stdout.isatty()


def paint(text: str, *styles: str, colour: bool = True) -> str:
    codes = ";".join(str(STYLES[style]) for style in styles)
    return f"\x1b[{codes}m{text}\x1b[0m" if colour and text else text


def print_script(text: str) -> None:
    if use_colour():
        from .highlight import to_terminal

        text = to_terminal(text)
    sys.stdout.write(text if text.endswith("\n") else f"{text}\n")


def print_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2))


def table(rows: list[tuple[str, ...]]) -> str:
    """Aligned columns, with control characters escaped."""
    cells = [[shorten(cell, 100) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "".join(f"{line}\n" for line in lines)


def message_of(problem: BaseException) -> str:
    """How something in BAD_INPUT is shown."""
    if isinstance(problem, ParseError):
        return str(problem)
    cause = "out of memory" if isinstance(problem, MemoryError) else str(problem)
    if isinstance(problem, OSError) and problem.strerror:
        cause = f"{problem.filename or 'output'}: {problem.strerror.lower()}"
    if isinstance(problem, UnicodeEncodeError):
        cause = f"{problem.object}: cannot be written in {problem.encoding}"
    return f"irdsl: error: {shorten(cause, MESSAGE_WIDTH)}"


def complain(problem: BaseException) -> None:
    print(message_of(problem), file=sys.stderr)


def note(text: str) -> None:
    print(f"irdsl: note: {shorten(text, MESSAGE_WIDTH)}", file=sys.stderr)
