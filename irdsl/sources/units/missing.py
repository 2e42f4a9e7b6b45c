"""Naming the values without which a unit cannot be read."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from irdsl.ir.errors import ParseError
from irdsl.ir.span import Span
from irdsl.reader.context import NeedsRuntime
from irdsl.reader.library import predefined
from irdsl.reader.python import BUILTINS
from irdsl.syntax import tree
from irdsl.syntax.walk import walk

from .bindings import Binding
from .host import Site

Unknowns = dict[Binding, str]  # each with the reason why its value is not known

MOST_LISTED = 12


class MissingValues(NeedsRuntime):
    """`names` are what `--set` or `values=` must give."""

    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        options = " ".join(f"--set {name}=VALUE" for name in self.names[:MOST_LISTED])
        return f"{super().__str__()}\nnote: give {options}, or values= in Python"


class _Value(NamedTuple):
    """`path` is a name, or an attribute of a parameter such as `self.width`."""

    path: str
    binding: Binding


def missing_values(
    site: Site, unknown: Unknowns, excuses: Sequence[NeedsRuntime], given: Container[str]
) -> ParseError:
    """The error for a unit, given those from each use of an unknown value in it."""
    bindings = {name: need for need in site.needs for name in need.names}
    causes: dict[Binding, list[_Value]] = {}
    for need in filter(unknown.__contains__, site.needs):  # each comes after those that it uses
        uses = [it for it in _uses(need, bindings) if it[0].partition(".")[0] not in given]
        if all(used for _, used in uses):  # an undefined name would stop it all the same
            unknowns = ((path, used) for path, used in uses if used and used in unknown)
            found = (it for path, used in unknowns for it in _traced(path, used, causes))
            causes[need] = list(dict.fromkeys(found))
    values: dict[_Value, Span] = {}
    for span in (it.span for it in excuses):
        written = re.compile(r"(\w+)(?:\.\w+\b(?!\())*").match(span.source.text, span.start)
        used = bindings.get(written[1]) if written and written.end(1) == span.end else None
        if written and used and used in unknown:
            for value in _traced(written[0], used, causes):
                values.setdefault(value, span)
    if not values:
        return excuses[0]
    (path, binding), span = next(iter(values.items()))
    name, paths = path.partition(".")[0], tuple(dict.fromkeys(it.path for it in values))
    listed = ", ".join([*paths[:MOST_LISTED], *["..."] * (len(paths) > MOST_LISTED)])
    others = "" if paths == (name,) else f"; the unit needs {listed}"
    error = MissingValues(f"'{name}' {unknown[binding]}{others}", span)
    error.names = paths
    return error


def _traced(path: str, binding: Binding, causes: dict[Binding, list[_Value]]) -> list[_Value]:
    """What to ask the user for: the parameters that a value follows from, or else the value."""
    if binding.is_parameter:
        return [_Value(path, binding)]
    found = causes.get(binding, [])
    if binding.is_function:
        is_traced = not any(isinstance(it.binding.statement, tree.Import) for it in found)
    else:
        is_traced = all(it.binding.is_parameter for it in found)
    return found if found and is_traced else [_Value(path.partition(".")[0], binding)]


def _uses(need: Binding, bindings: dict[str, Binding]) -> Iterator[tuple[str, Binding | None]]:
    """The names in a statement that come from around it. A method's call counts as its object."""
    parts = list(walk(need.statement)) if need.needs else []
    callees = {it.func for it in parts if isinstance(it, tree.Call)}
    for part in parts:
        if isinstance(part, tree.Name) and (name := part.id.partition(".")[0]) in need.needs:
            used = need.needs[name] or (bindings.get(name) if need.is_function else None)
            if used or not (need.is_function or name in (*need.names, *BUILTINS, *predefined())):
                yield (part.id.rpartition(".")[0] or name) if part in callees else part.id, used
