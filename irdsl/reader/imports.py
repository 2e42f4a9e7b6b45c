"""`import` statements. They name a dialect or another script, and never load Python."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from functools import partial

from irdsl.ir.errors import ParseError, suggestion
from irdsl.ir.registry import ALIASES, load_extensions
from irdsl.ir.span import Source, Span
from irdsl.syntax import tree

from .context import Reader
from .evaluate import guarded
from .library import KNOWN_MODULES, at_path
from .macros import Closure
from .members import Members
from .scope import BROKEN, Namespace
from .values import Contextual

SCRIPT_SUFFIX = ".tvms"
# Packages that a script may import for the sake of Python, and so need no file beside it.
PYTHON_PACKAGES = ("ml_dtypes", "torch", "pytest", "tvm_ffi", "tilelang", "irdsl")


def read_import(reader: Reader, statement: tree.Import) -> None:
    for name, alias in statement.names:
        try:
            names = _imported(reader, statement, name, alias)
        except ParseError:
            for target in statement.names:
                reader.scope.define(target[1] or target[0], BROKEN)
            raise
        for bound, value in names.items():
            reader.scope.define(bound, reader.given.get(bound, value))


def _imported(
    reader: Reader, statement: tree.Import, name: str, alias: str | None
) -> Mapping[str, object]:
    module = statement.module
    is_member = bool(module and module.strip("."))  # `from . import kernels` names a file
    file = reader.import_file(
        module if module and is_member else f"{module or ''}{name}", statement
    )
    if file is None:
        path = f"{module}.{name}" if module else name
        if not (module or alias):
            name = path = name.partition(".")[0]
        return {alias or name: guarded(reader, statement, at_path, path)}
    if not is_member:
        first, *inner = [alias] if alias else name.split(".")
        value = Members(name, file)
        for step in reversed(inner):
            value = Members(first, {step: value})
        return {first: value}
    if name == "*":
        return {key: value for key, value in file.items() if not key.startswith("_")}
    if name not in file:
        raise reader.error(statement, f"{module} defines no '{name}'{suggestion(name, file)}")
    return {alias or name: file[name]}


def imported_path(module: str, place: Span, is_optional: bool) -> str | None:
    """The script that an import at some place means, or None if it means a Python module."""
    root, relative = module.partition(".")[0], module.lstrip(".")
    if root in KNOWN_MODULES:
        return None
    parents = [os.pardir] * (len(module) - len(relative) - 1)
    folder = os.path.dirname(place.filename)
    path = os.path.join(folder, *parents, *relative.split(".")) + SCRIPT_SUFFIX
    if os.path.isfile(path):
        return path
    if is_optional or root in sys.stdlib_module_names or root in PYTHON_PACKAGES:
        return None
    load_extensions()
    if any(it.partition(".")[0] == root for it in ALIASES):
        return None
    raise ParseError(f"cannot import from {module}: there is no file {path}", place)


def exports(reader: Reader) -> dict[str, object]:
    """The names that a script which has been read offers to others."""
    names = {name: reader.scope.values[name] for name in reader.scope.levels[0]}
    return {
        name: Contextual(partial(_call_from, reader.source, names, value))
        if isinstance(value, Closure)
        else value
        for name, value in names.items()
        if not isinstance(value, Namespace)
    }


def _call_from(
    source: Source,
    names: Mapping[str, object],
    function: Closure,
    reader: Reader,
    /,
    *args: object,
    **options: object,
) -> object:
    """Call a macro or a function of another file, among that file's names and positions."""
    outer, reader.source = reader.source, source
    reader.scope.enter()
    try:
        for name, value in names.items() if function.captured else ():
            reader.scope.define(name, value)
        return function.function(reader, *args, **options)
    finally:
        reader.scope.leave()
        reader.source = outer
