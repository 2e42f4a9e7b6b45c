"""Reading an older version. Its names are laid over the newest ones, which all stay valid."""

from __future__ import annotations

from irdsl.dialects.tir.read.dtypes import Scalar
from irdsl.ir.registry import ALIASES
from irdsl.reader.context import Reader, Unit
from irdsl.reader.file import read_file
from irdsl.reader.library import lookup_path
from irdsl.reader.names import attribute
from irdsl.reader.values import Contextual
from irdsl.syntax import tree
from irdsl.versions import Version
from irdsl.versions.differences import DEVICE_KEYWORDS, KEYWORDS, NAMES, old_to_new

from . import definitions, tir  # noqa: F401 (each adds its rules)
from .names import MEANINGS, SizeScalar, calling
from .relax import with_early_scalars


class OlderReading:
    def __init__(self, version: Version) -> None:
        self.version = version
        self.names = old_to_new(NAMES, version)
        self.meanings = MEANINGS.rules(version)

    def read(self, reader: Reader, file: tree.File) -> list[Unit]:
        reader.lookup = self.lookup
        reader.renamed_keywords = old_to_new(KEYWORDS + DEVICE_KEYWORDS, self.version)
        units = read_file(reader, file)
        return [unit._replace(node=with_early_scalars(reader, unit.node)) for unit in units]

    def lookup(self, path: str) -> object:
        path = ALIASES.get(path, path)
        path = self.names.get(path, path)
        found = lookup_path(path)
        if path == "T.ptx":
            return _Instructions(self.names, path, found)
        if isinstance(found, Scalar) and self.version.size_variables:
            return SizeScalar(found.dtype)
        for meaning in self.meanings.get(path, ()):
            found = meaning(self.version, found)
        return found


class _Instructions(Contextual):
    """Any name under `T.ptx` is an instruction, so a renamed one must be caught on the way."""

    def __init__(self, names: dict[str, str], path: str, newest: object) -> None:
        super().__init__(calling(newest))
        self.names, self.path, self.newest = names, path, newest

    def member(self, reader: Reader, name: str) -> object:
        path = f"{self.path}.{name}"
        if path in self.names:
            return reader.lookup(path)
        found = attribute(reader, self.newest, name)
        leads_on = any(it.startswith(f"{path}.") for it in self.names)
        return _Instructions(self.names, path, found) if leads_on else found
