"""Reading an older version. Its names are laid over the newest ones, which all stay valid."""

from __future__ import annotations

from functools import partial
from typing import Any

from irdsl.ir.relax_types import TensorType
from irdsl.ir.types import ANY
from irdsl.reader.context import Dialect, Reader
from irdsl.reader.file import Unit, read_file
from irdsl.reader.library import PATHS, Contextual, lookup_path
from irdsl.syntax import tree
from irdsl.versions import Version
from irdsl.versions.differences import DEFAULTS, DTYPES, KEYWORDS, NAMES, old_to_new

from .kernels import KERNEL_CALLS, LateScalars
from .trees import with_dtypes, with_size_notes


class OlderDialect(Dialect):
    def __init__(self, version: Version) -> None:
        self.version = version
        self.names = old_to_new(NAMES, version)
        self.keywords = old_to_new(KEYWORDS, version)
        self.late_scalars = LateScalars()

    def read(self, reader: Reader, file: tree.File) -> list[Unit]:
        text, dtypes = reader.source.text, old_to_new(DTYPES, self.version)
        if self.version.size_variables and "is_size_var" in text:
            file = tree.File(with_size_notes(file.body), file.comments)
        if any(old in text for old in dtypes):
            file = with_dtypes(file, dtypes)
        units = read_file(reader, file)
        return [unit._replace(node=self.late_scalars.moved(unit.node)) for unit in units]

    def lookup(self, path: str) -> object:
        path = PATHS.get(path, path)
        path = self.names.get(path, path)
        found = lookup_path(path)
        if path.startswith("T."):
            from .tir import older_form

            return older_form(self.version, path, found)
        if not isinstance(found, Contextual):
            return found
        if path in KERNEL_CALLS and self.version.late_scalars:
            return Contextual(partial(self.late_scalars.call, found))
        if path == "R.split" and self.version.signed_symbols:
            return Contextual(partial(_split, found))
        for row in DEFAULTS:
            if row.operator == path and self.version.minor <= row.until:
                return Contextual(partial(_with_default, found, row.name, row.value))
        return found


def _split(operator: Any, reader: Reader, /, *args: Any, **options: Any) -> object:
    call = operator.function(reader, *args, **options)
    whole = call.args[0].ty
    typed = call.ty is ANY or call.ty is getattr(reader.frame, "annotation", None)
    if typed or not isinstance(whole, TensorType):
        return call
    return call.replace(ty=operator.operator.rule(whole, **call.attrs, sizes=False))


def _with_default(
    operator: Any, name: str, value: object, reader: Reader, /, *args: Any, **options: Any
) -> object:
    if name not in list(operator.operator.parameters)[: len(args)]:
        options.setdefault(name, value)
    return operator.function(reader, *args, **options)
