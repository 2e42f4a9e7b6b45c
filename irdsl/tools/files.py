"""Reading and writing the files that commands are given. `-` is standard input or output."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from typing import NamedTuple

from irdsl.api import only_unit, read
from irdsl.ir.attrs import describe
from irdsl.ir.errors import suggestion
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.sources.text.pasted import clean, decode

from .console import UsageError

SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages")


class Loaded(NamedTuple):
    """`version` is the TVM version of the text, and None for a JSON export."""

    node: IRModule | BaseFunc
    version: str | None


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


def read_bytes(path: str) -> bytes:
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        head = file.read(2**20)
        if b"\0" * 16 in head:  # no text has that, and a device might never end
            raise UsageError(f"{display_name(path)} holds binary data, not TVMScript")
        return head + file.read()


def read_text(path: str) -> str:
    return decode(read_bytes(path), display_name(path))


def add_version_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        "--tvm-version",
        dest="version",
        metavar="VERSION",
        help="the TVM version that printed the input, such as 0.25 (default: detected)",
    )


def load_unit(path: str, version: str | None = None) -> Loaded:
    """The module or function in a script, or in a JSON export."""
    text, name = read_text(path), display_name(path)
    if re.match(r'\s*\{\s*"', text[:200]):
        from irdsl.ir.serialize import from_json

        node = from_json(text, name)
        if not isinstance(node, IRModule | BaseFunc):
            raise UsageError(f"{name} holds {describe(node)}, not a module or a function")
        return Loaded(node, None)
    source = clean(text, name)
    reading = read(source, version=version)
    for warning in reading.warnings:
        print(warning, file=sys.stderr)
    return Loaded(only_unit(source, reading), reading.version)


def function_named(unit: IRModule | BaseFunc, name: str) -> BaseFunc:
    functions = functions_of(unit)
    if name not in functions:
        known = suggestion(name, functions) or f"; it has {', '.join(list(functions)[:8])}"
        raise UsageError(f"there is no function '{name}'{known}")
    return functions[name]


def functions_of(unit: IRModule | BaseFunc) -> dict[str, BaseFunc]:
    if isinstance(unit, IRModule):
        return unit.functions
    return {unit.attrs.get("global_symbol", "main"): unit}


def find_files(paths: Iterable[str], suffixes: tuple[str, ...] = (".tvms",)) -> list[str]:
    """The paths, with each folder replaced by its files of the given kinds."""
    found = []
    for path in paths:
        if not os.path.isdir(path):
            found.append(path)
        for folder, inner, names in os.walk(path):
            inner[:] = sorted(n for n in inner if n[0] != "." and n not in SKIPPED_FOLDERS)
            found += [os.path.join(folder, n) for n in sorted(names) if n.endswith(suffixes)]
    return found


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace a file whole or not at all. It keeps its mode, and a link to it stays a link."""
    data = content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
        with open(path, "wb") as stream:
            stream.write(data)
        return
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".irdsl-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(temporary, os.stat(target).st_mode)
        os.replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            os.unlink(temporary)


def write_output(path: str | None, text: str) -> None:
    """Write a command's result to `-o PATH`, or else to standard output."""
    if path in (None, "-"):
        sys.stdout.write(text)
    else:
        write_atomically(str(path), text)
