"""Reading an older version. Its names are laid over the newest ones, which all stay valid."""

from __future__ import annotations

from functools import partial

from irdsl.ir.registry import ALIASES
from irdsl.reader.context import Reader, Unit
from irdsl.reader.file import read_file
from irdsl.reader.library import lookup_path
from irdsl.reader.values import Contextual
from irdsl.syntax import tree
from irdsl.versions import Version
from irdsl.versions.differences import DEVICE_KEYWORDS, DTYPES, KEYWORDS, NAMES, old_to_new

from .kernels import KERNEL_CALLS, LateScalars
from .relax import older_operator
from .trees import with_size_notes, with_words


class OlderReading:
    def __init__(self, version: Version) -> None:
        self.version = version
        self.names = old_to_new(NAMES, version)
        self.late_scalars = LateScalars()

    def read(self, reader: Reader, file: tree.File) -> list[Unit]:
        reader.lookup = self.lookup
        reader.renamed_keywords = old_to_new(KEYWORDS + DEVICE_KEYWORDS, self.version)
        text = reader.source.text
        if self.version.size_variables and "is_size_var" in text:
            file = tree.File(with_size_notes(file.body), file.comments)
        # Any name under T.ptx reads as an instruction, so those cannot wait for `lookup`.
        words = {old[2:]: new[2:] for old, new in self.names.items() if old.startswith("T.ptx.")}
        words |= old_to_new(DTYPES, self.version)
        if any(old in text for old in words):
            file = with_words(file, words)
        units = read_file(reader, file)
        return [unit._replace(node=self.late_scalars.moved(unit.node)) for unit in units]

    def lookup(self, path: str) -> object:
        path = ALIASES.get(path, path)
        path = self.names.get(path, path)
        found = lookup_path(path)
        if path.startswith("T.") or path in ("R.func_attr", "I.module_attrs", "I.vdevice"):
            from .tir import older_form

            return older_form(self.version, path, found)
        if not isinstance(found, Contextual):
            return found
        if path in KERNEL_CALLS and self.version.late_scalars:
            return Contextual(partial(self.late_scalars.call, found))
        return older_operator(self.version, path, found)
