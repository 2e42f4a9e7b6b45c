"""The units of IR in a log, a document or a Python file. An error in one does not stop the rest."""

from __future__ import annotations

from collections.abc import Iterator

from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source, Span
from irdsl.sources.text.documents import Section, markdown_blocks, rst_blocks, sections
from irdsl.sources.text.kinds import has_unit, kind_of
from irdsl.sources.text.lines import plain
from irdsl.sources.text.passages import find_passages

from .program import Extracted, Found, Options, Program
from .script import Reading, Values, no_units, several_units

__all__ = ["Extracted", "Found", "extract", "find_units", "only_embedded_unit"]


def extract(
    text: str,
    filename: str | None = None,
    version: str | None = None,
    values: Values | None = None,
) -> list[Extracted]:
    """The units in a log, a notebook, a document or a Python file, in order. Nothing is executed.

    `values` gives constants, and the parameters of the functions around a unit, by name.
    """
    return [found.unit for found in find_units(text, filename, version, values=values)]


def find_units(
    text: str,
    filename: str | None = None,
    version: str | None = None,
    record: bool = False,
    values: Values | None = None,
) -> Iterator[Found]:
    options, page = Options(version, values or {}, record), Source(plain(text), filename)
    kind = kind_of(page.text, filename)
    if kind == "python":
        if not has_unit(page.text):  # most Python is not worth parsing
            return iter(())
        return iter(Program([Section("code", page)], options).units())
    if kind in ("script", "log"):
        return _in_text(Section("text", page), options)
    if kind == "notebook":
        from irdsl.sources.text.notebooks import notebook_sections

        pieces = list(notebook_sections(text, filename))
    else:
        pieces = list(sections(page, rst_blocks if kind == "rst" else markdown_blocks))
    code = [it for it in pieces if it.kind != "text"]
    found = Program(code, options).units() if any(has_unit(it.source.text) for it in code) else []
    found += (unit for it in pieces if it.kind == "text" for unit in _in_text(it, options))
    return iter(sorted(found, key=lambda it: it.unit.line))


def _in_text(text: Section, options: Options) -> Iterator[Found]:
    page = text.source
    for source, preface in find_passages(page.text.split("\n"), page.filename, page.first_line):
        source.origin = page.origin
        heading = next((line for line in reversed(preface) if not line.startswith("```")), "")
        yield from Program([Section("text", source, text.label or heading)], options).units()


def only_embedded_unit(
    text: str,
    filename: str | None,
    version: str | None,
    values: Values | None,
    failure: ParseError | None,
) -> tuple[IRModule | BaseFunc, Reading]:
    """The one unit in a larger text. `failure` is why the text could not be read as a script."""
    found = list(find_units(text, filename, version, values=values))
    if not found:
        raise failure or no_units(Source("", filename))
    # Each reading has its own copy of a function that a module takes in, so their places count.
    modules = (it.unit.node for it in found if isinstance(it.unit.node, IRModule))
    taken = {function.span for module in modules for function in module.functions.values()}
    found = [it for it in found if it.unit.node is None or it.unit.node.span not in taken]
    if len(found) > 1:
        raise several_units([(it.unit.name, it.unit.line, _place(it.unit)) for it in found])
    [(unit, reading, _)] = found
    if unit.node is None:
        raise unit.error or no_units(Source("", filename))
    return unit.node, reading


def _place(unit: Extracted) -> Span:
    span = unit.error.span if unit.error else unit.node and unit.node.span
    return span or Span(Source(""), 0, 0)
