"""Text to nodes and back, with the dialects and a TVM version put together."""

from __future__ import annotations

import os
import warnings
from functools import partial

from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node, require_node
from irdsl.printer import MetadataTable, Printer, render
from irdsl.sources.text.kinds import declared_kind, kind_of
from irdsl.sources.text.pasted import clean, decode
from irdsl.sources.units.script import Reading, Values, only_unit, read
from irdsl.versions import NEWEST, Version, version_named
from irdsl.versions.detect import changes_meaning, declaration

__all__ = ["Reading", "load", "only_unit", "parse", "read", "read_unit", "script"]


def parse(
    text: str,
    filename: str | None = None,
    version: str | None = None,
    values: Values | None = None,
) -> IRModule | BaseFunc:
    """The module or function in a text. `version` overrides the detected TVM version.

    `values` gives constants, and the parameters of a Python function around the unit, by name.
    """
    unit, reading = read_unit(text, filename, version, values)
    for doubt in reading.warnings:
        if doubt.code == "ambiguous-version":
            warnings.warn(f"{doubt.span!r}: {doubt.message}", stacklevel=2)
    return unit


def load(
    path: str | os.PathLike[str], version: str | None = None, values: Values | None = None
) -> IRModule | BaseFunc:
    """The module or function in a file."""
    with open(path, "rb") as file:
        return parse(decode(file.read(), os.fspath(path)), os.fspath(path), version, values)


def read_unit(
    text: str, filename: str | None, version: str | None, values: Values | None
) -> tuple[IRModule | BaseFunc, Reading]:
    """The one unit of a text, with its reading. It is first tried as a script, which is fast."""
    failure = None
    if declared_kind(filename) in (None, "script", "python"):
        try:
            source = clean(text, filename)
            reading = read(source, version=version, values=values)
            return only_unit(source, reading), reading
        except ParseError as error:
            if kind_of(text, filename, strict=True) in ("script", "log"):
                raise
            failure = error
    from irdsl.sources.units.extract import only_embedded_unit

    return only_embedded_unit(text, filename, version, values, failure)


def script(node: Node, width: int | None = None, target: str | None = None) -> str:
    """TVMScript that reads back as the same IR.

    It is in TVM's style, or with a `width` wrapped as Black would. `target` is a TVM version:
    the IR is converted for it, and what it cannot express raises a ParseError. With no target,
    the print is the newest version's, and keeps even what only older ones had. A print
    that would be read back as other IR starts with a comment that declares its version.
    """
    require_node(node)
    version = NEWEST if target is None else version_named(target)
    p = Printer(partial(_metadata_table, version))
    with paused_gc():
        try:
            if target is not None:
                from irdsl.versions.conversion import convert
                from irdsl.versions.printing import printer_for

                p, node = printer_for(version, p.new_metadata), convert(node, version)
            text = render(p, node, width)
        except RecursionError:
            raise IRError("this IR is nested too deeply to be written as a script") from None
        if isinstance(node, IRModule | BaseFunc) and changes_meaning(text, version):
            return f"{declaration(version)}\n{text}"
    return text


def _metadata_table(version: Version) -> MetadataTable:
    from irdsl.versions.metadata.save import Metadata

    return Metadata(version.name)
