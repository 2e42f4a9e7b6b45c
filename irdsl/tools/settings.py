"""The options for reading and printing, and `[tool.irdsl]` in the nearest `pyproject.toml`."""

import argparse
import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from irdsl.ir.errors import suggestion
from irdsl.ir.fields import IRError
from irdsl.sources.text.pasted import decode
from irdsl.versions import version_named
from irdsl.versions.detect import ProjectVersion

from .console import UsageError

DEFAULT_WIDTH = 100
WIDTH_KEYS = ("width", "line-length")  # the second is Black's and Ruff's word
KEYS = (*WIDTH_KEYS, "exclude", "ignore", "tvm")


class ReadOptions(NamedTuple):
    """What the command line says about reading IR."""

    version: str | None = None
    values: Mapping[str, object] = {}

    def version_for(self, path: str) -> str | None:
        """The `version` with which to read a file: that of `--from`, or else its project's."""
        if self.version is None and (declared := settings_for(path).tvm):
            return ProjectVersion(declared)
        return self.version


def add_read_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--from` and `--set`. `read_options` takes them from the parsed arguments."""
    parser.add_argument(
        "--from",
        "--tvm-version",
        dest="version",
        metavar="VERSION",
        help="the TVM version of the input, such as 0.25 (default: declared or detected)",
    )
    parser.add_argument(
        "--set",
        dest="values",
        action="append",
        type=_name_and_value,
        default=[],
        metavar="NAME=VALUE",
        help="the value of a constant, or of a parameter of the function around a kernel; "
        "may be repeated",
    )


def read_options(arguments: argparse.Namespace) -> ReadOptions:
    return ReadOptions(arguments.version, dict(arguments.values))


def _name_and_value(text: str) -> tuple[str, object]:
    """A value is a Python literal. A bare word, such as `float16`, is a string."""
    from ast import literal_eval

    name, _, value = (it.strip() for it in text.partition("="))
    if not (value and all(map(str.isidentifier, name.split(".")))):
        raise argparse.ArgumentTypeError("expected NAME=VALUE, such as n=128 or dtype=float16")
    try:
        return name, literal_eval(value)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        if re.fullmatch(r"[^\W\d][\w.:-]*", value):
            return name, value
    wanted = "a word, or a Python literal such as 128, True, (2, 3) or 'a text'"
    raise argparse.ArgumentTypeError(f"the value of {name} must be {wanted}")


def add_script_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--to", metavar="VERSION", help="convert to a TVM version, such as 0.27")
    parser.add_argument("--width", type=parse_count, metavar="N", help="wrap lines as Black would")


def parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a number from 1")
    return int(text)


class Settings(NamedTuple):
    """The patterns in `exclude` are relative to the folder `root`."""

    root: str
    width: int = DEFAULT_WIDTH
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    tvm: str | None = None

    def excludes(self, path: str) -> bool:
        from fnmatch import fnmatch
        from pathlib import Path, PurePosixPath

        inner = Path(os.path.realpath(path)).relative_to(self.root)
        names = [part.as_posix() for part in (inner, *inner.parents)]
        patterns = [PurePosixPath(it).as_posix() for it in self.exclude]
        patterns += [it.replace("**/", "") for it in patterns]  # it also stands for no folder
        return any(fnmatch(name, it) for name in names for it in patterns)


def settings_for(path: str) -> Settings:
    """The settings for a file, which need not exist."""
    file = os.path.realpath(path)
    for folder in _parents(file):
        project = os.path.join(folder, "pyproject.toml")
        if os.path.isfile(project) and (table := _table(project)) is not None:
            return _checked(table, project)
    return Settings(os.path.dirname(file))


def _parents(path: str) -> Iterator[str]:
    while path != (parent := os.path.dirname(path)):
        yield (path := parent)


def _table(project: str) -> object:
    with open(project, "rb") as file:
        text = decode(file.read(), project)
    if not re.search(r"tool\W+irdsl|\[tool\]", text):  # loading the parser would slow each start
        return None
    import tomllib

    try:
        tools = tomllib.loads(text).get("tool")
    except ValueError as error:
        raise UsageError(f"{project}: {error}") from None
    return tools.get("irdsl") if isinstance(tools, dict) else None


def _checked(table: object, project: str) -> Settings:
    def wrong(what: str) -> UsageError:
        return UsageError(f"{project}: [tool.irdsl] {what}")

    if not isinstance(table, dict):
        raise wrong("must be a table")

    def strings(key: str, kind: str) -> list[str]:
        items = table.get(key, [])
        if not isinstance(items, list) or not all(isinstance(it, str) for it in items):
            raise wrong(f"needs a list of {kind} as its {key}")
        return items

    for key in sorted(table.keys() - KEYS):
        raise wrong(f"has no setting '{key}'{suggestion(key, KEYS)}")
    width = next((table[key] for key in WIDTH_KEYS if key in table), DEFAULT_WIDTH)
    if type(width) is not int or width < 1:
        raise wrong("needs a number from 1 as its width")
    exclude, ignore = strings("exclude", "patterns"), strings("ignore", "codes")
    if fault := unknown_code(ignore):
        raise wrong(f"ignore: {fault}")
    if not isinstance(table.get("tvm", ""), str):
        raise wrong('needs its version in quotes, as in tvm = "0.20"')
    try:
        tvm = version_named(table["tvm"]).name if "tvm" in table else None
    except IRError as error:
        raise wrong(f"tvm: {error}") from None
    return Settings(os.path.dirname(project), width, tuple(exclude), tuple(ignore), tvm)


def unknown_code(codes: list[str]) -> str | None:
    """The message for the first of some codes that no dialect has."""
    if not codes:
        return None
    from irdsl.verify import known_codes

    known = known_codes()
    unknown = (f"there is no code '{it}'{suggestion(it, known)}" for it in codes if it not in known)
    return next(unknown, None)
