"""`[tool.irdsl]` in the nearest `pyproject.toml` that has it."""

from __future__ import annotations

import tomllib
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from irdsl.ir.errors import suggestion

from .console import UsageError

DEFAULT_WIDTH = 100
WIDTH_KEYS = ("width", "line-length")  # the second is Black's and Ruff's word
KEYS = (*WIDTH_KEYS, "exclude", "ignore")


class Settings(NamedTuple):
    """The patterns in `exclude` are relative to `root`."""

    root: Path
    width: int = DEFAULT_WIDTH
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def excludes(self, path: str) -> bool:
        inner = Path(path).resolve().relative_to(self.root)
        names = [part.as_posix() for part in (inner, *inner.parents)]
        patterns = [
            PurePosixPath(it).as_posix() for it in self.exclude
        ]  # without "./" or a last "/"
        patterns += [it.replace("**/", "") for it in patterns]  # which also stands for no folder
        return any(fnmatch(name, it) for name in names for it in patterns)


def settings_for(path: str) -> Settings:
    """The settings for a file, which need not exist."""
    file = Path(path).resolve()
    for folder in file.parents:
        project = folder / "pyproject.toml"
        if project.is_file() and (table := _table(project)) is not None:
            return _checked(table, project)
    return Settings(file.parent)


def _table(project: Path) -> object:
    try:
        tools = tomllib.loads(project.read_text("utf-8-sig")).get("tool")
    except ValueError as error:
        raise UsageError(f"{project}: {error}") from None
    return tools.get("irdsl") if isinstance(tools, dict) else None


def _checked(table: object, project: Path) -> Settings:
    def wrong(what: str) -> UsageError:
        return UsageError(f"{project}: [tool.irdsl] {what}")

    if not isinstance(table, dict):
        raise wrong("must be a table")
    for key in table.keys() - KEYS:
        raise wrong(f"has no setting '{key}'{suggestion(key, KEYS)}")
    width = next((table[key] for key in WIDTH_KEYS if key in table), DEFAULT_WIDTH)
    if type(width) is not int or width < 1:
        raise wrong("needs a number from 1 as its width")
    exclude = table.get("exclude", [])
    if not isinstance(exclude, list) or not all(isinstance(it, str) for it in exclude):
        raise wrong("needs a list of patterns as its exclude")
    ignore = table.get("ignore", [])
    if not isinstance(ignore, list) or not all(isinstance(it, str) for it in ignore):
        raise wrong("needs a list of codes as its ignore")
    if fault := unknown_code(ignore):
        raise wrong(f"ignore: {fault}")
    return Settings(project.parent, width, tuple(exclude), tuple(ignore))


def unknown_code(codes: list[str]) -> str | None:
    """The message for the first of some codes that no dialect has."""
    from irdsl.verify import known_codes

    known = known_codes() if codes else {}
    unknown = (f"there is no code '{it}'{suggestion(it, known)}" for it in codes if it not in known)
    return next(unknown, None)
