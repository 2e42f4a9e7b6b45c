"""From a stream of dumps to what each pass did. Only the latest dumps are kept."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from irdsl.api import only_unit, read
from irdsl.compare import Change
from irdsl.compare.changes import changes_between
from irdsl.compare.ignoring import without_ignored
from irdsl.compare.places import Side
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.ir.equality import structural_equal
from irdsl.ir.errors import Diagnostic, ParseError
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source
from irdsl.syntax.parser import parse_tree
from irdsl.tools.comparing import as_module
from irdsl.verify import check

from .dumps import Dump

MOST_MODULES = 4
CUT_OFF = "the dump is cut off or damaged"


class Options(NamedTuple):
    version: str | None = None
    ignore_private_names: bool = False
    ignore_attrs: Collection[str] = ()


class State:
    """A dump, read. With no `module` it has a `problem`, and with an `error` it is to blame."""

    def __init__(self, source: Source | None, version: str | None) -> None:
        self.source = source
        self.module: IRModule | None = None
        self.problem: str | None = CUT_OFF
        self.error: Diagnostic | None = None
        if source:
            self._read(source, version)

    def _read(self, source: Source, version: str | None) -> None:
        try:
            file = parse_tree(source)
        except ParseError as error:
            self.problem = f"{CUT_OFF} at line {error.line}"
            return
        try:
            unit = only_unit(source, read(source, file, version=version))
        except ParseError as error:
            if not _stops_short(source.text, error):
                self.problem, self.error = "the dump cannot be read", error.diagnostic
            return
        self.module = as_module(unit)
        self.problem = None

    @property
    def names(self) -> set[str]:
        return set(self.module or ())

    @cached_property
    def errors(self) -> list[Diagnostic]:
        if self.module is None:
            return [self.error] if self.error else []
        return [it for it in check(self.module) if it.severity == "error"]


def _stops_short(text: str, error: ParseError) -> bool:
    """Whether a text that is valid Python ends in the middle of its IR."""
    code = re.sub(r"(?m)^#.*\n?", "", text).rstrip()
    last = code[code.rfind("\n") + 1 :]
    in_relax = code.rfind(".function") > code.rfind(".prim_func") and last.startswith(" ")
    at_end = not text[error.span.end :].strip() and not text.endswith("\n")
    return at_end or (in_relax and not last.lstrip().startswith("return"))


class Pass:
    """One run of a pass. `before` or `after` is None if the dumps do not show that side.

    `note` says why its effect is unknown, or what is unusual about the dump it is compared with.
    """

    def __init__(
        self,
        dump: Dump,
        states: tuple[State | None, State | None],
        note: str | None,
        options: Options,
    ) -> None:
        self.name, self.filename, self.line = dump.name, dump.filename, dump.line
        self.before, self.after = states
        self.note = note
        self.options = options

    @cached_property
    def modules(self) -> tuple[IRModule, IRModule] | None:
        one, other = (it.module if it else None for it in (self.before, self.after))
        return None if one is None or other is None else (one, other)

    @cached_property
    def functions(self) -> dict[str, list[str]]:
        """The names of the functions that it changed, added and removed."""
        a, b = self._compared
        kept = [name for name in b if name in a]
        return {
            "changed": [name for name in kept if not structural_equal(a[name], b[name], True)],
            "added": [name for name in b if name not in a],
            "removed": [name for name in a if name not in b],
        }

    @property
    def changed(self) -> bool | None:
        if self.modules is None:
            return None
        a, b = ((it.attrs, it.global_infos) for it in self._compared)
        return any(self.functions.values()) or not structural_equal(a, b, True)

    @cached_property
    def _compared(self) -> tuple[IRModule, IRModule]:
        if self.modules is None or self.modules[0] is self.modules[1]:
            return IRModule(), IRModule()
        return without_ignored(*self.modules, *self.options[1:])

    def changes(self) -> list[Change]:
        if not (self.changed and self.before and self.after):
            return []
        # A module may stem from an earlier dump of the same text, whose lines are not these.
        states = (State(it.source, self.options.version) for it in (self.before, self.after))
        a, b = (Side(it.module, self.filename, as_read=True) for it in states)
        return changes_between(a, b, True, *self.options[1:])


class _Baselines:
    """The latest dump of each of a few modules, since a pass may run others on a new module."""

    def __init__(self) -> None:
        self.states: deque[State] = deque(maxlen=MOST_MODULES)
        self.has_gap = False

    def advance(self, state: State) -> tuple[State | None, str | None]:
        """The dump to compare a new one with, and a note if that is not simply the one before."""
        latest = self.states[-1] if self.states else None
        had_gap, self.has_gap = self.has_gap, state.module is None
        if state.module is None:
            return latest, state.problem
        alike = (it for it in reversed(self.states) if it.names & state.names)
        related = latest if latest and latest.names == state.names else next(alike, None)
        if related:
            self.states.remove(related)
        self.states.append(state)
        if latest is None:
            return None, "there is no dump before it"
        if related:
            is_direct = related is latest and not had_gap
            return related, None if is_direct else "since the last readable dump of this module"
        if not state.names:
            return None, "the dump is of an empty module"
        return latest, "no function is left of the dump before, so this may be another module"


def passes(dumps: Iterable[Dump], options: Options) -> Iterator[Pass]:
    """Each step from one dump to the next belongs to the pass that ended or began there."""
    begun: list[str] = []  # the passes that were listed when a pass inside them began
    opening: Dump | None = None
    baselines, state = _Baselines(), None
    for dump, state in _states(dumps, options.version):
        before, note = baselines.advance(state)
        if opening:
            yield Pass(opening, (before, state), note, options)
            if not (dump.is_after and dump.name == opening.name):
                begun.append(opening.name)
        elif dump.is_after:
            found = Pass(dump, (before, state), note, options)
            if dump.name in begun and not found.changed:
                begun.remove(dump.name)
            else:
                yield found
        opening = None if dump.is_after else dump
    if opening:
        yield Pass(opening, (state, None), "there is no dump after it", options)


def _states(dumps: Iterable[Dump], version: str | None) -> Iterator[tuple[Dump, State]]:
    """Most passes leave the text as it is, and then it is not read again."""
    state = State(None, version)
    for dump, following in pairwise(chain(dumps, [None])):
        assert dump
        old, new = (it.text.strip() if it else "" for it in (state.source, dump.source))
        if new != old:
            is_beginning = following is None and _is_beginning(new, old)
            before, state = state, State(None if is_beginning else dump.source, version)
            if following is None and _lacks_its_end(state.module, before.module):
                state = State(None, version)
        else:
            state = copy(state)
            state.source = dump.source
        yield dump, state


def _is_beginning(new: str, old: str) -> bool:
    """Whether a text is an earlier one up to the middle of a function, and so was cut off there."""
    return old.startswith(new) and not old[len(new) :].lstrip().startswith("@")


def _lacks_its_end(new: IRModule | None, old: IRModule | None) -> bool:
    """TIR can stop after any statement, so a cut shows only in the public function that is gone."""
    if new is None or old is None or not (new.functions and old.functions):
        return False
    name, last = list(old.functions.items())[-1]
    ends_in_tir = isinstance(list(new.functions.values())[-1], PrimFunc)
    return ends_in_tir and name not in new and "global_symbol" in last.attrs
