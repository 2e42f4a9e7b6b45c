"""The functions that must be read along with others, for the findings to be a full reading's."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping

from irdsl.dialects.relax import nodes as relax
from irdsl.ir.expr import BaseFunc

from .parts import Parts

LATE_SCALARS = "tir_vars"


def untied(
    parts: Parts, known: Mapping[str, BaseFunc], broken: Container[str]
) -> dict[str, BaseFunc]:
    """Those of the `known` functions that need no reading. `broken` parts have syntax errors."""
    left = dict(known)
    for index, part in enumerate(parts.all):
        if part.name in broken:  # a bracket or an indentation can reach across their borders
            first = index if part.stub else max(0, index - 1)
            for neighbour in parts.all[first : index + 2]:
                left.pop(neighbour.name, None)
    together = _with_late_scalars(parts)
    while True:
        wanted = _later_callees(parts, left) | (together if together - left.keys() else set())
        if wanted.isdisjoint(left):
            return left
        left = {name: it for name, it in left.items() if name not in wanted}


def _later_callees(parts: Parts, known: Mapping[str, BaseFunc]) -> set[str]:
    """A caller above a Relax function sees the type that it declares, not the one inferred."""
    found, read = set(), []
    for name, part in parts.functions.items():
        if name not in known:
            read.append(part.text)
        elif isinstance(known[name], relax.Function) and any(name in text for text in read):
            found.add(name)
    return found


def _with_late_scalars(parts: Parts) -> set[str]:
    """A call with `tir_vars` reorders its kernel's parameters."""
    found = set()
    for name, part in parts.functions.items():
        if LATE_SCALARS in part.text:
            calls = (it for it in part.text.split("call_tir") if LATE_SCALARS in it)
            found |= {name, *(word for call in calls for word in re.findall(r"\w+", call))}
    return found & parts.functions.keys()
