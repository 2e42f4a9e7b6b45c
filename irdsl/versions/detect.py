"""Which TVM version a unit is read in: the one that is declared, or else the newest that fits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from irdsl.ir.errors import Diagnostic, ParseError
from irdsl.ir.fields import IRError
from irdsl.ir.registry import dialects
from irdsl.ir.span import Source, Span
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.walk import blocks
from irdsl.toolkit import Dialect
from irdsl.toolkit.evidence import Evidence, Units

from . import NEWEST, OLDEST, Version, version_named
from .evidence import AMBIGUITIES, BLOCK_WITHOUT_S_TIR, EARLY_STYLES, EVIDENCE, MODULES, Ambiguity

DECLARATION = r"#\s*irdsl:\s*tvm\s*=\s*[\"']?([^\s\"']*)"
HEADER_LINE = re.compile(
    r"# from (tvm\.script|tvm\.tirx\.layout|typing) import (\w+)(?: as (\w+))?"
)
AMBIGUOUS = "ambiguous-version"
ALL = range(OLDEST.minor, NEWEST.minor + 1)


class ProjectVersion(str):
    """A project's setting. Passed as `version`, it yields to a comment in the text."""


class Detection(NamedTuple):
    """`minors` are the versions that fit. Every command shows `warnings`; `check` also `notes`."""

    minors: range
    warnings: tuple[Diagnostic, ...] = ()
    notes: tuple[Diagnostic, ...] = ()

    @property
    def version(self) -> Version:
        return Version(self.minors[-1])

    def explained(self, error: ParseError) -> ParseError:
        """An error at a spelling that other evidence overruled, with the places of both."""
        for it in self.warnings:
            if it.notes and it.span and it.span.start == error.span.start:
                return type(error)(f"{error.message} ({it.message})", error.span, it.notes)
        return error


class Proof(NamedTuple):
    """A part of a text, and the versions that can have written it."""

    description: str
    part: tree.Tree
    minors: range


def declaration(version: Version) -> str:
    return f"# irdsl: tvm={version.name}"


def common_version(*detections: Detection) -> str | None:
    """The newest version that fits every text, if there is one."""
    shared = ALL
    for detection in detections:
        shared = _overlap(shared, detection.minors)
    return Version(shared[-1]).name if shared else None


def detect(
    source: Source,
    file: tree.File | None = None,
    version: str | None = None,
    imports: Sequence[tree.Import] = (),
) -> Detection:
    """The versions that fit the last unit of a file, and what the units before it need.

    `imports` are those of the Python file around it, where `file` holds only a part of that.
    """
    if version is not None and not isinstance(version, ProjectVersion):
        return _only(version_named(version))
    text = _Text(source, file or parse_tree(source, []), imports)
    if declared := text.declared() or (version and version_named(version)):
        return _only(declared)
    return text.detected()


def changes_meaning(text: str, version: Version) -> bool:
    """Whether a text that was printed for a version would be read as other IR."""
    if version.explicit_symbols and text.count("@T.prim_func") > text.count('"global_symbol":'):
        return True  # a later version takes a function to be public
    doubtful = range(version.minor, NEWEST.minor)
    for module, (_, until) in MODULES.items():
        if until and "# from {} import {} as".format(*module[:-1].rsplit(".", 1)) in text[:500]:
            doubtful = range(version.minor, until)
    if not any(row.until in doubtful and row.spelling.word in text for row in AMBIGUITIES):
        return False  # which spares most prints a parse
    source = Source(text)
    return _Text(source, parse_tree(source, []), ()).is_misread(version)


def _only(version: Version) -> Detection:
    return Detection(range(version.minor, version.minor + 1))


def _between(since: int | None, until: int | None) -> range:
    return range(since or ALL.start, until + 1 if until else ALL.stop)


def _overlap(a: range, b: range) -> range:
    return range(max(a.start, b.start), min(a.stop, b.stop))


def _narrowed(minors: range, hint: range) -> range:
    return _overlap(minors, hint) or minors


class _Text:
    def __init__(self, source: Source, file: tree.File, imports: Sequence[tree.Import]) -> None:
        self.source, self.file = source, file
        self.imports = [*imports, *(it for it in file.body if isinstance(it, tree.Import))]
        last = next((it for it in file.body[::-1] if blocks(it)), None)
        self.comments = [it for it in file.comments if not last or it.start < last.start]
        self.inner = [it for it in file.comments if last and last.start < it.start < last.end]
        self.header = self._header()
        self.is_dump = any(line[1] == "tvm.script" for line in self.header.values())
        names = {line[3] or line[2]: f"{line[1]}.{line[2]}" for line in self.header.values()}
        for statement in self.imports:
            names |= {alias or name: path for name, alias, path in _imported(statement)}
        self.units = Units(source.text, file, names)

    def _header(self) -> dict[tree.Comment, re.Match[str]]:
        """The last run of the lines that TVM prints above a unit."""
        found: dict[tree.Comment, re.Match[str]] = {}
        for comment in reversed(self.comments):
            if line := HEADER_LINE.fullmatch(comment.text.rstrip()):
                if found and "@" in self.source.text[comment.end : min(it.start for it in found)]:
                    break
                found[comment] = line
        return found

    def declared(self) -> Version | None:
        for comment in reversed(self.comments):
            if "irdsl:" in comment.text and (found := re.match(DECLARATION, comment.text)):
                try:
                    return version_named(found[1])
                except IRError as error:
                    raise ParseError(str(error), self._span(comment)) from None
        return None

    def detected(self) -> Detection:
        minors, conflicts = self._fitting()
        minors = _narrowed(minors, self._header_hint())
        if Version(minors[-1]).tir_namespace:
            minors = self._hinted(minors, EARLY_STYLES)
        for doubt, is_severe in self._doubts(minors):  # one is enough
            if is_severe:
                return Detection(minors, warnings=(*conflicts, doubt))
            return Detection(minors, tuple(conflicts), notes=(doubt,))
        return Detection(minors, tuple(conflicts))

    def is_misread(self, version: Version) -> bool:
        """A missing header line is too slight a hint to rest a print on."""
        minors, _ = self._fitting()
        return any(self._ambiguous(range(*sorted((version.minor, minors[-1])))))

    def _fitting(self) -> tuple[range, list[Diagnostic]]:
        """Of two proofs that contradict each other, the one for the later version holds."""
        added = (row for it in dialects() if isinstance(it, Dialect) for row in it.evidence)
        words = self.units.vocabulary
        rows = [row for row in (*EVIDENCE, *added) if row.spelling.word in words]
        proofs = [*self._metadata_proofs(), *self._import_proofs()]
        for spelling, since, until, strength in rows:
            is_news = until or not any(it.minors.start >= (since or 0) for it in proofs)
            if strength == "proof" and is_news and (part := spelling.find(self.units)):
                proofs.append(Proof(spelling.description, part, _between(since, until)))
        proofs.sort(key=lambda it: -it.minors.start)
        minors = reduce(_narrowed, (it.minors for it in proofs), ALL)
        hints = ("hint", "dump") if self.is_dump else ("hint",)
        minors = self._hinted(minors, [it for it in rows if it.strength in hints])
        overruled = (it for it in proofs if it.minors.stop <= proofs[0].minors.start)
        return minors, [self._conflict(it, proofs[0], minors) for it in overruled][:1]

    def _hinted(self, minors: range, hints: Iterable[Evidence]) -> range:
        """A hint that would change nothing is not looked for."""
        for spelling, since, until, _ in hints:
            narrowed = _narrowed(minors, _between(since, until))
            if narrowed != minors and spelling.find(self.units):
                minors = narrowed
        return minors

    def _metadata_proofs(self) -> Iterator[Proof]:
        """A development build, such as 0.25.dev0, may still write as the release before it."""
        for statement in self.file.body:
            match statement:
                case tree.Assign(
                    targets=[tree.Name(id="metadata") as target],
                    value=tree.Call(args=[tree.Constant(value=str(table))]),
                ) if found := re.search(r'"tvm_version": ?"0\.(\d+)\.(dev)?', table):
                    minor = min(max(int(found[1]), ALL.start), ALL[-1])
                    since = max(minor - bool(found[2]), ALL.start)
                    yield Proof("this metadata table", target, _between(since, minor))

    def _import_proofs(self) -> Iterator[Proof]:
        paths: list[tuple[tree.Tree, str]] = []
        paths += [(comment, f"{line[1]}.{line[2]}") for comment, line in self.header.items()]
        paths += [(it, path) for it in self.imports for _, _, path in _imported(it)]
        for part, path in paths:
            for module in filter(f"{path}.".startswith, MODULES):
                yield Proof(f"the module {module[:-1]}", part, _between(*MODULES[module]))

    def _header_hint(self) -> range:
        """Since 0.25, TVM's header imports Axis wherever it imports tirx."""
        imported = [line[2] for line in self.header.values()]
        return _between(24, 24) if "tirx" in imported and "Axis" not in imported else ALL

    def _conflict(self, old: Proof, new: Proof, minors: range) -> Diagnostic:
        since, until = Version(new.minors.start), Version(old.minors[-1])
        message = (
            f"{old.description} belongs to TVM {until.name} or older, but {new.description} to "
            f"{since.name} or newer; the text is read as TVM {Version(minors[-1]).name}"
        )
        note = f"{new.description} belongs to TVM {since.name} or newer", self._span(new.part)
        return Diagnostic("warning", message, self._span(old.part), (note,), "version-conflict")

    def _ambiguous(self, last_minors: range) -> Iterator[tuple[tree.Tree, Ambiguity]]:
        """The uses of spellings whose meaning changed after one of some versions."""
        for row in AMBIGUITIES:
            may_occur = row.until in last_minors and row.spelling.word in self.units.vocabulary
            if may_occur and (part := row.spelling.find(self.units)):
                yield part, row

    def _doubts(self, minors: range) -> Iterator[tuple[Diagnostic, bool]]:
        """Why the version may be wrong, each with whether every command is to say so."""
        for comment in self.inner:
            if "irdsl:" in comment.text and re.match(DECLARATION, comment.text):
                message = "this comment has no effect inside a unit; move it above the decorator"
                yield Diagnostic("warning", message, self._span(comment), code=AMBIGUOUS), False
        for part, row in self._ambiguous(minors[:-1]):
            yield self._doubt(row.message, part, Version(row.until)), row.severe
        may_be_mistake = minors == _between(24, 24) and not self.is_dump
        if may_be_mistake and (block := BLOCK_WITHOUT_S_TIR.find(self.units)):
            message = (
                "this is read as TVM 0.24, where T.sblock needs no s_tir=True; for a later TVM, "
                "write @T.prim_func(s_tir=True)"
            )
            yield self._doubt(message, block, Version(24)), False

    def _doubt(self, message: str, part: tree.Tree, other: Version) -> Diagnostic:
        comments = f"`{declaration(other)}` or `{declaration(NEWEST)}`"
        message = f"{message}; write {comments} above the unit, or pass --from or version="
        return Diagnostic("warning", message, self._span(part), code=AMBIGUOUS)

    def _span(self, part: tree.Tree) -> Span:
        return Span(self.source, part.start, part.end)


def _imported(statement: tree.Import) -> Iterator[tuple[str, str | None, str]]:
    """Each name of an import, with its alias and its path."""
    for name, alias in statement.names:
        yield name, alias, f"{statement.module}.{name}" if statement.module else name
