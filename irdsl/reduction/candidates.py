"""Turns an edited unit into a candidate: repaired, printed, read back and checked."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from irdsl.api import parse, read_unit, script
from irdsl.dialects.relax.nodes import Constant
from irdsl.ir.equality import structural_equal
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import BaseFunc, MetadataRef, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.scope import free_variables
from irdsl.ir.traverse import bottom_up, rewrite, walk
from irdsl.transform.normalization import normalize
from irdsl.verify import check
from irdsl.versions import NEWEST

from . import relax, tir
from .generic import Unit, functions_in, parameters_field, with_functions

# Findings that say only that there is more to remove.
HARMLESS = frozenset({"unused-binding"})
# What the printer falls back on for IR that TVMScript cannot express. TVM cannot read or
# compile these.
FALLBACKS = re.compile(
    r"normalize=False|R\.with_type|I\.node|from_min_extent|vdevice=I\.vdevice|T\.call_intrin"
)
# Replacing such a node with a parameter must count as progress.
WEIGHTS = {MetadataRef: 1000, Constant: 20}


class Candidate(NamedTuple):
    """`unit` is what `text` reads as."""

    text: str
    unit: Unit

    @property
    def lines(self) -> int:
        return len(self.text.splitlines())

    @property
    def size(self) -> tuple[int, int, str]:
        """Each step of a reduction lowers this, so a reduction ends."""
        return sum(map(_weight, walk(self.unit))), len(self.text), self.text


def _weight(node: Node) -> int:
    return 2 if isinstance(node, Variable) else WEIGHTS.get(type(node), 1)


class Candidates:
    """A candidate may have the kinds of finding that the original has, and no others."""

    def __init__(self, original: Unit, version: str | None) -> None:
        self.target = None if version == NEWEST.name else version
        self.original = self.printed(original)
        self.allowed = HARMLESS | _flaws(self.original)

    def printed(self, unit: Unit) -> Candidate:
        text = script(unit, None, self.target)
        return Candidate(text, parse(text, version=self.target or NEWEST.name))

    def from_edit(self, old: Unit, new: Unit) -> Candidate | None:
        """None if the edit cannot be made well formed."""
        with suppress(IRError, ParseError):  # it cannot be built, printed or read back
            made = self.printed(_repaired(old, new))
            if _flaws(made) <= self.allowed:
                return made
        return None

    def without_header(self, candidate: Candidate) -> Candidate | None:
        """TVM's commented imports can go, unless they tell the version or name a dialect."""
        text = re.sub(r"\A(?:# from (?:tvm|typing)\b.*\n)+\n?", "", candidate.text)
        if self.target or text == candidate.text:
            return None
        return as_written(text, candidate.unit)


def as_written(text: str, unit: Unit) -> Candidate | None:
    """A text for a unit, unless it needs an option or another file to mean the same."""
    with suppress(ParseError):
        if structural_equal(read_unit(text, None, None, None)[0], unit, True):
            return Candidate(text, unit)
    return None


def _flaws(candidate: Candidate) -> set[str]:
    return {it.code for it in check(candidate.unit)}.union(FALLBACKS.findall(candidate.text))


def _repaired(old: Unit, new: Unit) -> Unit:
    unchanged = set(bottom_up(old))
    were_free = {var.name for var in free_variables(old)}

    def with_parameters(function: BaseFunc) -> BaseFunc:
        """What an edit left undefined becomes a parameter."""
        field = None if function in unchanged else parameters_field(function)
        while field and (free := [v for v in free_variables(function) if v.name not in were_free]):
            # A tensor's type may define a free size. Any other size goes ahead of its users.
            sizes = {size for it in free for size in free_variables(it.ty)}
            added, params = [it for it in free if it not in sizes], getattr(function, field)
            leading = {size for it in params for size in free_variables(it.ty)}
            params = (*(it for it in added if it in leading), *params)
            function = function.replace(**{field: tuple(dict.fromkeys([*params, *added]))})
        return function

    new = rewrite(new, lambda node: tir.with_new_regions(node, unchanged))
    new = rewrite(new, lambda node: relax.repaired(node, unchanged))
    functions = {name: with_parameters(it) for name, it in functions_in(new).items()}
    return normalize(with_functions(new, functions))
