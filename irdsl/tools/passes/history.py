"""From a stream of dumps to what each pass did. Only the latest dumps are kept."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from irdsl.api import only_unit
from irdsl.compare import Change
from irdsl.compare.changes import changes_between
from irdsl.compare.ignoring import Ignored
from irdsl.compare.places import Side
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.ir.equality import structural_equal
from irdsl.ir.errors import Diagnostic, ParseError
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source
from irdsl.reuse import Revision, reread
from irdsl.sources.units.script import Values
from irdsl.syntax.parser import parse_tree
from irdsl.tools.comparing import as_module
from irdsl.versions.detect import Detection, common_version

from .dumps import CUT_OFF, NO_DUMP_AFTER, Dump

MOST_MODULES = 4


class Options(NamedTuple):
    """With a `function`, nothing else in the dumps is compared."""

    version: str | None = None
    values: Values | None = None
    ignored: Ignored = Ignored()
    function: str | None = None


class Snapshot:
    """A dump, read. If it has no `module`, `problem` says why.

    `error` is set if the dump is complete but its IR is wrong, which is the fault of a pass.
    """

    def __init__(
        self, source: Source | None = None, problem: str = CUT_OFF, values: Values | None = None
    ) -> None:
        self.source, self.values = source, values
        self.revision: Revision | None = None
        self.module: IRModule | None = None
        self.problem: str | None = problem
        self.error: Diagnostic | None = None

    def read(
        self, previous: Revision | None, version: str | None, fitting: Detection | None
    ) -> None:
        """Read the dump, but for the functions that are as in a previous one."""
        if not (source := self.source):
            return
        try:
            revision = reread(
                source, previous, version=version, values=self.values, fitting=fitting
            )
            self.module = as_module(only_unit(source, revision.reading))
            self.revision, self.problem = revision, None
        except ParseError as error:
            if syntax_error := _syntax_error(source):
                self.problem = f"{CUT_OFF} at line {syntax_error.line}"
            elif not _stops_short(source.text, error):
                self.problem, self.error = "the dump cannot be read", error.diagnostic

    def adopt_version_of(self, later: Snapshot) -> None:
        """Read the dump again, if a later one shows that both come from an older TVM."""
        if self.revision and later.revision:
            ours, theirs = self.revision.reading, later.revision.reading
            if common_version(ours.detection, theirs.detection) not in (None, ours.version):
                self.read(None, theirs.version, None)

    def with_own_spans(self, names: Collection[str]) -> IRModule:
        """The module, in which some functions are sure to have the lines of this very dump."""
        assert self.source and self.revision and self.module is not None
        if self.revision.source is self.source and self.revision.fresh >= self.names & set(names):
            return self.module
        version = self.revision.reading.version
        revision = reread(
            self.source, self.revision, version=version, values=self.values, afresh=names
        )
        return as_module(only_unit(self.source, revision.reading))

    @property
    def names(self) -> set[str]:
        return set(self.module or ())


def _syntax_error(source: Source) -> ParseError | None:
    try:
        parse_tree(source)
    except ParseError as error:
        return error
    return None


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
        snapshots: tuple[Snapshot | None, Snapshot | None],
        note: str | None,
        options: Options,
    ) -> None:
        self.index = 0
        self.name, self.filename, self.line = dump.name, dump.filename, dump.line
        self.before, self.after = snapshots
        if self.before and self.after:
            self.before.adopt_version_of(self.after)
        self.note = note
        self.options = options

    def is_named(self, wanted: str) -> bool:
        """By its number, or by its name with or without a namespace such as `tirx.`."""
        return wanted in (str(self.index), self.name, self.name.rpartition(".")[2])

    @property
    def names(self) -> set[str]:
        """The functions on either side."""
        return {name for it in (self.before, self.after) if it for name in it.names}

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

    @cached_property
    def changed(self) -> bool | None:
        if self.modules is None:
            return None
        a, b = ((it.attrs, it.global_infos) for it in self._compared)
        return any(self.functions.values()) or not structural_equal(a, b, True)

    @cached_property
    def _names_to_compare(self) -> set[str]:
        """A function that was reused is the same node on both sides, and cannot have changed."""
        a, b = self.modules or (IRModule(), IRModule())
        if self.options.ignored.private_names and a is not b:  # any may be renamed or be a caller
            return self.names
        differing = {n for n in (*a, *b) if a.functions.get(n) is not b.functions.get(n)}
        return {name for name in differing if self.options.function in (None, name)}

    @cached_property
    def _compared(self) -> tuple[IRModule, IRModule]:
        return self._narrowed(*self.modules) if self.modules else (IRModule(), IRModule())

    def _narrowed(self, a: IRModule, b: IRModule) -> tuple[IRModule, IRModule]:
        """Two modules without what need not be compared."""
        names = self._names_to_compare
        a, b = self.options.ignored.removed_from(_with_only(a, names), _with_only(b, names))
        if name := self.options.function:
            a, b = (IRModule(_with_only(it, {name}).functions, span=it.span) for it in (a, b))
        return a, b

    def changes(self) -> list[Change]:
        if not (self.changed and self.before and self.after):
            return []
        snapshots = self.before, self.after
        modules = self._narrowed(*(it.with_own_spans(self._names_to_compare) for it in snapshots))
        left, right = (
            Side(it, it.span.filename if it.span else "", as_read=True) for it in modules
        )
        return changes_between(left, right)


def _with_only(module: IRModule, names: Collection[str]) -> IRModule:
    return module.replace(functions={name: module[name] for name in module if name in names})


class _Baselines:
    """The latest dump of each of a few modules, since a pass may run others on a new module."""

    def __init__(self) -> None:
        self.latest: deque[Snapshot] = deque(maxlen=MOST_MODULES)
        # A pipeline may split a module, and go on with the host's and the device's parts in turn.
        self.before_split: deque[Snapshot] = deque(maxlen=1)
        self.has_gap = False

    def advance(self, new: Snapshot) -> tuple[Snapshot | None, str | None]:
        """The dump to compare a new one with, and a note if that is not simply the one before."""
        last = self.latest[-1] if self.latest else None
        had_gap, self.has_gap = self.has_gap, new.module is None
        if new.module is None:
            return last, new.problem
        alike = (it for it in (*reversed(self.latest), *self.before_split) if it.names & new.names)
        related = last if last and last.names == new.names else next(alike, None)
        if related and related in self.latest:
            self.latest.remove(related)
            if new.names < related.names:
                self.before_split.append(related)
        self.latest.append(new)
        if last is None:
            return None, "there is no dump before it"
        if related:
            is_direct = related is last and not had_gap
            return related, None if is_direct else "since the last readable dump of this module"
        if not new.names:
            return None, "the dump is of an empty module"
        return last, "no function is left of the dump before, so this may be another module"


def passes(dumps: Iterable[Dump], options: Options) -> Iterator[Pass]:
    """The passes in order, numbered from 1."""
    for index, each in enumerate(_steps(dumps, options), 1):
        each.index = index
        yield each


def _steps(dumps: Iterable[Dump], options: Options) -> Iterator[Pass]:
    """Each step from one dump to the next belongs to the pass that ended or began there."""
    unfinished: list[str] = []  # the passes that were listed when a pass inside them began
    started: Dump | None = None  # the previous dump, if it was taken before a pass
    baselines, previous = _Baselines(), None
    for dump, snapshot in _snapshots(dumps, options):
        before, note = baselines.advance(snapshot)
        if started:
            if not (dump.is_after and dump.name == started.name):
                unfinished.append(started.name)
            elif previous and (previous.module is not None or before is None):
                before, note = previous, snapshot.problem or previous.problem
            yield Pass(started, (before, snapshot), note, options)
        elif dump.is_after:
            found = Pass(dump, (before, snapshot), note, options)
            if dump.name in unfinished and not found.changed:
                unfinished.remove(dump.name)
            else:
                yield found
        started, previous = None if dump.is_after else dump, snapshot
    if started:
        yield Pass(started, (previous, None), NO_DUMP_AFTER, options)


def _snapshots(dumps: Iterable[Dump], options: Options) -> Iterator[tuple[Dump, Snapshot]]:
    """Most passes leave the text as it is, and then it is not read again."""
    snapshot, recent = Snapshot(), deque[Revision](maxlen=MOST_MODULES)
    for dump, following in pairwise(chain(dumps, [None])):
        assert dump
        before, is_last = snapshot, following is None
        old, new = (it.text.strip() if it else "" for it in (before.source, dump.source))
        if new and new == old:
            snapshot = copy(before)
            snapshot.source = dump.source
        elif is_last and _is_cut_prefix(new, old):
            snapshot = Snapshot(problem=dump.problem)
        else:
            snapshot = Snapshot(dump.source, dump.problem, options.values)
            evidence = recent[-1].reading.detection if recent else None
            snapshot.read(_most_alike(recent, new), options.version, evidence)
            recent.extend(filter(None, [snapshot.revision]))
            if is_last and _lacks_its_end(snapshot.module, before.module):
                snapshot = Snapshot()
        yield dump, snapshot


def _most_alike(revisions: Sequence[Revision], text: str) -> Revision | None:
    """The latest revision of about the same length. Those between are of other modules."""
    alike = (it for it in reversed(revisions) if 0.5 < len(text) / len(it.source.text) < 2)
    return next(alike, revisions[-1] if revisions else None)


def _is_cut_prefix(new: str, old: str) -> bool:
    """Whether a text is an earlier one up to the middle of a function, and so was cut off there."""
    return old.startswith(new) and not old[len(new) :].lstrip().startswith("@")


def _lacks_its_end(new: IRModule | None, old: IRModule | None) -> bool:
    """TIR can stop after any statement, so a cut shows only in the public function that is gone."""
    if new is None or old is None or not (new.functions and old.functions):
        return False
    name, last = list(old.functions.items())[-1]
    ends_in_tir = isinstance(list(new.functions.values())[-1], PrimFunc)
    return ends_in_tir and name not in new and "global_symbol" in last.attrs
