"""Reading a module again after a change, without reading or checking its unchanged functions.

The text is cut into the members of its class. Each unchanged function is replaced by a stub of the
same length, so that the others keep their offsets, and the reader takes it from the earlier
revision. The cut is a guess that the parser confirms: a piece is kept only if it was read as
exactly one function, and is used only if its stub is read as a member of the module.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, partial
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.dialects.tir.purity import is_pure_kernel
from irdsl.ir.collector import paused_gc
from irdsl.ir.equality import structural_equal
from irdsl.ir.errors import Diagnostic, ParseError, Unreadable
from irdsl.ir.expr import BaseFunc, GlobalVar
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source, Span
from irdsl.sources.units.findings import check_reading
from irdsl.sources.units.script import Reading, Values, read
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.verify.suppression import unsuppressed
from irdsl.verify.units import in_order
from irdsl.versions.detect import Detection, detect

MOST_ROUNDS = 4  # a changed type goes up the callers one step a round; after these, all is read
MOST_SOURCES = 16  # a function keeps alive the whole text that it was read from

_STUB = "():0#"  # the lexer passes over a comment faster than over spaces
_HEAD = re.compile(r"[ \t]+(@[\w.]+)(?:.*\n)+?[ \t]+def[ \t]+(\w+)(?=[(\[](?s:.{5}))")
_NO_CODE = re.compile(r"(?:\s+|#.*)*+")


def reread(
    source: Source,
    previous: Revision | None = None,
    *,
    version: str | None = None,
    values: Values | None = None,
    fitting: Detection | None = None,
    recover: bool = False,
    afresh: Collection[str] = (),
) -> Revision:
    """What `read` gives, at the cost of the functions that differ from a previous revision.

    While functions are taken over, so is the evidence for the previous revision's version. The
    version also agrees with `fitting`, the evidence of other texts, if it can. The functions
    named in `afresh` are read in any case, and so get spans in this source. `values` must be those
    of the previous revision.
    """
    layout = Layout(source.text)
    read_source = partial(read, source, version=version, recover=recover, values=values)

    def attempt(kept: Mapping[str, _Entry], evidence: Detection | None) -> Revision | None:
        syntax_errors: list[ParseError] = []
        known = {name: entry.function for name, entry in kept.items()}
        try:
            file = layout.parse(kept, syntax_errors if recover else None)
            detection = _narrowed(detect(source, file, version), evidence)
            reading = read_source(file, detection=detection, known=known)
        except ParseError:
            return None
        if reading.files:  # each imported file has a version of its own
            return None
        errors = [type(it)(it.message, it.span._replace(source=source)) for it in syntax_errors]
        return Revision(source, layout, reading.with_errors(errors), kept)

    with paused_gc():
        for _ in range(MOST_ROUNDS):
            kept = previous.reusable(layout, afresh) if previous else {}
            if not (previous and kept and (revision := attempt(kept, previous.reading.detection))):
                break
            if revision.context != previous.context or kept.keys() - set(revision.module):
                break
            if not (afresh := revision.outdated(previous)):
                return revision
            previous = revision
        if revision := attempt({}, fitting):
            return revision
        # This one raises the error, if there is one, with its exact place.
        return Revision(source, layout, read_source(), {})


def _narrowed(detection: Detection, other: Detection | None) -> Detection:
    """A detection with only the versions that fit other evidence too, if any do."""
    minors = [it for it in detection.minors if other and it in other.minors]
    return detection._replace(minors=range(minors[0], minors[-1] + 1)) if minors else detection


class Piece(NamedTuple):
    """The text of a `def`, from its decorator on. `head` is its length up to the name's end."""

    start: int
    text: str
    head: int
    decorator: str

    def holds(self, offset: int) -> bool:
        return 0 <= offset - self.start < len(self.text)


class Layout:
    """A text cut into the `pieces` of a module's functions, and the `frame` around them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.pieces: dict[str, Piece] = {}
        self.frame: list[str] = []
        done = 0
        for start, end in pairwise(_member_starts(text)):
            head = _HEAD.match(text, start, end)
            if head and head[2] not in self.pieces:
                self.pieces[head[2]] = Piece(start, text[start:end], head.end() - start, head[1])
                self.frame += filter(None, [text[done:start]])
                done = end
        # A decorator may introduce a prefix that other functions use.
        self.frame += [text[done:], *sorted({it.decorator for it in self.pieces.values()})]

    def parse(self, stubbed: Collection[str], errors: list[ParseError] | None) -> tree.File:
        """The syntax tree, with an empty definition for each of some functions.

        Of a run of such functions with one decorator, only the first stub goes through the parser.
        """
        parts: list[str] = []
        others, done, decorator = [], 0, ""
        for name, piece in self.pieces.items():
            if name not in stubbed:
                continue
            head_end, end = piece.start + piece.head, piece.start + len(piece.text)
            if piece.start == done and piece.decorator == decorator:
                start = head_end - len(name)
                stub = tree.FunctionDef([], tree.Name(name, start, head_end), [], [], None, [])
                stub.start, stub.end = start, head_end
                others.append(stub)
                parts.insert(-1, " " * len(piece.text))
            else:
                parts += [self.text[done:head_end], _STUB.ljust(end - head_end - 1), "\n"]
            done, decorator = end, piece.decorator
        text = "".join([*parts, self.text[done:]])
        file = parse_tree(Source(text), errors, share=errors is None)
        for statement in file.body if others else ():
            if isinstance(statement, tree.ClassDef):
                statement.body = sorted([*statement.body, *others], key=attrgetter("start"))
        return file


def _member_starts(text: str) -> list[int]:
    """The lines on which a statement of the class, or one after it, seems to start."""
    first = re.search(r"\n([ \t]+)@", text)
    if not first or "function_names" in text:  # then a function's name is not that of its `def`
        return []
    start = re.compile(rf"\n(?:{first[1]})?+(?!def )[^\s#)\]}}]")
    return [*(found.start() + 1 for found in start.finditer(text, first.start())), len(text)]


class _Entry:
    """A function that was read with no error from `piece`, which lay in `source`."""

    def __init__(self, function: BaseFunc, piece: Piece, source: Source) -> None:
        self.function, self.piece, self.source = function, piece, source
        self.warnings: list[Diagnostic] | None = None  # if they are all that `check` finds in it

    @cached_property
    def words(self) -> set[str]:
        return _words(self.piece.text)

    def holds(self, span: Span | None) -> bool:
        return span is not None and span.source is self.source and self.piece.holds(span.start)


class Revision:
    """A text, read. Its functions that are not `fresh` are the nodes of an earlier revision.

    Their spans lie in an earlier text, and `relocated` gives the same place in this one. `module`
    is empty unless the text's only unit is a module.
    """

    def __init__(
        self, source: Source, layout: Layout, reading: Reading, kept: Mapping[str, _Entry]
    ) -> None:
        self.source, self.layout, self.reading = source, layout, reading
        only = reading.units[0].node if len(reading.units) == 1 else None
        self.module = only if isinstance(only, IRModule) else IRModule()
        self._entries = dict(kept)
        for name, piece in layout.pieces.items():
            if name not in kept and name in self.module and self._fills(self.module[name], piece):
                self._entries[name] = _Entry(self.module[name], piece, source)
        older = {name for name, entry in kept.items() if entry.source is not source}
        self.fresh = self.module.functions.keys() - older

    def _fills(self, function: BaseFunc, piece: Piece) -> bool:
        """Whether a piece holds a function with no error, and nothing else."""
        span, end = function.span, piece.start + len(piece.text)
        if not (span and piece.holds(span.start)) or function in self.reading.incomplete:
            return False
        has_error = any(piece.holds(error.span.start) for error in self.reading.errors)
        is_all = span.end <= end and _NO_CODE.fullmatch(self.source.text, span.end, end)
        return bool(is_all) and not has_error

    def relocated(self, span: Span) -> Span:
        if span.source is self.source or self.reading.files:  # with imports, nothing is reused
            return span
        name = self._owner(span)  # with none, it stands before the functions and has not moved
        shift = self.layout.pieces[name].start - self._entries[name].piece.start if name else 0
        return Span(self.source, span.start + shift, span.end + shift)

    @cached_property
    def _names_by_source(self) -> dict[Source, list[str]]:
        """The functions that were read from each text, in their order there."""
        names: dict[Source, list[str]] = {}
        for name, entry in sorted(self._entries.items(), key=lambda it: it[1].piece.start):
            names.setdefault(entry.source, []).append(name)
        return names

    def _owner(self, span: Span | None) -> str | None:
        """The function in whose text a span starts."""
        if span is None:
            return None
        names = self._names_by_source.get(span.source, [])
        after = bisect_right(names, span.start, key=lambda it: self._entries[it].piece.start)
        return names[after - 1] if after and self._entries[names[after - 1]].holds(span) else None

    def findings(self) -> list[Diagnostic]:
        """What `check` finds in the units, with spans in this text."""
        checked = {name for name, entry in self._entries.items() if entry.warnings is not None}
        earlier = [it for name in checked for it in self._entries[name].warnings or ()]
        found = check_reading(self.reading, checked)
        self._remember(found, self._entries.keys() - checked)
        return in_order(unsuppressed(map(self._relocated_finding, [*found, *earlier])))

    def _remember(self, found: list[Diagnostic], names: set[str]) -> None:
        """An error may name other functions, so a function with one is checked every time."""
        by_owner: dict[str | None, list[Diagnostic]] = {}
        for finding in found:
            by_owner.setdefault(self._owner(finding.span), []).append(finding)
        for name in names if None not in by_owner else ():
            entry, own = self._entries[name], by_owner.get(name, [])
            notes = (span for finding in own for _, span in finding.notes)
            if all(it.severity == "warning" for it in own) and all(map(entry.holds, notes)):
                entry.warnings = own

    def _relocated_finding(self, finding: Diagnostic) -> Diagnostic:
        notes = tuple((note, self.relocated(span)) for note, span in finding.notes)
        return finding._replace(span=finding.span and self.relocated(finding.span), notes=notes)

    @cached_property
    def _macros(self) -> dict[str, str]:
        """The text of each `def` of the module that is no function."""
        unread = {it.name for it in self.reading.incomplete if isinstance(it, GlobalVar)}
        pieces = self.layout.pieces.items()
        return {n: it.text for n, it in pieces if n not in self.module and n not in unread}

    @property
    def context(self) -> tuple[str, dict[str, str]]:
        """What every function may depend on, besides the frame."""
        return self.reading.version, self._macros

    def reusable(self, layout: Layout, afresh: Collection[str]) -> dict[str, _Entry]:
        """The functions that a new text can take over, as far as the texts alone tell."""
        old, new = self.layout.pieces, layout.pieces
        names = (old.keys() | new.keys()) - self._macros.keys()
        helpers = [*self._macros.values(), *(it for it in layout.frame if "def " in it)]
        hides_calls = any(_words(it) & names for it in helpers)
        is_reordered = [it for it in old if it in new] != [it for it in new if it in old]
        if layout.frame != self.layout.frame or is_reordered or hides_calls:
            return {}
        kept = {
            name: entry
            for name, entry in self._entries.items()
            if name in new and new[name].text == entry.piece.text and name not in afresh
        }
        sources = dict(Counter(entry.source for entry in kept.values()).most_common(MOST_SOURCES))
        kept = {name: entry for name, entry in kept.items() if entry.source in sources}
        tied = _tied_by_scalars([*old.items(), *new.items()]) & names
        while True:
            needed = _callees_to_read(layout, kept) | (tied if tied - kept.keys() else set())
            if needed.isdisjoint(kept):
                return kept
            kept = {name: entry for name, entry in kept.items() if name not in needed}

    def outdated(self, previous: Revision) -> set[str]:
        """The functions that were taken over, but may have come out otherwise if read."""
        pieces = self.layout.pieces
        kept = {name: it for name, it in self._entries.items() if it is previous._entries.get(name)}
        retyped, redeclared = set(), set()  # the second matter only to the callers above them
        for name in {*pieces, *previous.layout.pieces} - kept.keys() - self._macros.keys():
            old, new = previous._callee(name), self._callee(name)
            if not (old and new and _has_same_interface(old, new)):
                retyped.add(name)
            elif (
                not _has_fixed_type(new) and previous.layout.pieces[name].text != pieces[name].text
            ):
                redeclared.add(name)
        outdated = {
            name
            for name, entry in (kept.items() if retyped or redeclared else ())
            if not retyped.isdisjoint(entry.words)
            or any(pieces[it].start > pieces[name].start for it in redeclared & entry.words)
        }
        return outdated | (self._near_syntax_errors() & kept.keys())

    def _callee(self, name: str) -> BaseFunc | None:
        """A function whose type can be trusted. An error in a kernel's body leaves that intact."""
        function = self.module[name] if name in self.module and name in self.layout.pieces else None
        is_trusted = function and (name in self._entries or _has_fixed_type(function))
        return function if is_trusted else None

    def _near_syntax_errors(self) -> set[str]:
        """The parser's recovery from an error may reach into the functions beside it."""
        pieces, near = self.layout.pieces, set[str]()
        names = list(pieces)
        for error in self.reading.errors:
            if isinstance(error, Unreadable):
                after = bisect_right(names, error.span.start, key=lambda it: pieces[it].start)
                near.update(names[max(after - 2, 0) : after + 1])
        return near


def _words(text: str) -> set[str]:
    """They include the name of each function that the text calls."""
    return set(re.findall(r"\w+", text))


def _has_fixed_type(function: BaseFunc) -> bool:
    """Whether callers see the same type before and after the function's body is read."""
    return isinstance(function, PrimFunc) and function.ty.ret is function.ret_type


def _has_same_interface(old: BaseFunc, new: BaseFunc) -> bool:
    """Whether a caller is read and checked the same with either function."""
    if type(old) is not type(new) or not structural_equal(old.ty, new.ty, map_free_vars=True):
        return False
    if isinstance(old, PrimFunc) and isinstance(new, PrimFunc):
        is_same = structural_equal((old.params, old.ret_type), (new.params, new.ret_type), True)
        return is_same and is_pure_kernel(old) == is_pure_kernel(new)
    return True


def _callees_to_read(layout: Layout, kept: Mapping[str, _Entry]) -> set[str]:
    """The kept functions that a caller must see as they are declared, not as they were inferred.

    That is any function below its caller, and a kernel that returns a pointer.
    """
    callers = [(it.start, it.text) for name, it in layout.pieces.items() if name not in kept]
    callers += [(0, it) for it in layout.frame[1:]]  # a wrong cut leaves a function's end there
    needed = set()
    for start, text in callers:
        for callee in _words(text) & kept.keys():
            function = kept[callee].function
            is_declared = layout.pieces[callee].start > start or isinstance(function, PrimFunc)
            if is_declared and not _has_fixed_type(function):
                needed.add(callee)
    return needed


def _tied_by_scalars(pieces: Iterable[tuple[str, Piece]]) -> set[str]:
    """A call with `tir_vars` reorders its kernel's parameters, so both are read or neither is."""
    tied = set()
    for name, piece in pieces:
        for call in piece.text.split("call_tir") if "tir_vars" in piece.text else ():
            if "tir_vars" in call:
                tied |= {name, *_words(call)}
    return tied
