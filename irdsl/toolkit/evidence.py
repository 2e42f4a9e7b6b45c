"""Spellings that tell which TVM version wrote a unit, and the search for them.

A spelling counts only where the syntax tree has it. Walking the whole tree would slow every parse,
so the text serves as an index: the tree is entered only where the text has the spelling's word.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import Literal, NamedTuple

from irdsl.ir.registry import ALIASES, dialects
from irdsl.reader.library import predefined
from irdsl.syntax import tree
from irdsl.syntax.walk import blocks, called_name, children, decorators_of, start_of

MOST_USES = 200  # of one spelling that are tested; a dump repeats itself

Ancestry = list[tree.Tree]  # a part of a unit, last, and the parts around it


class Units:
    """The decorated definitions of a file, which are the only code that can be evidence."""

    def __init__(self, text: str, file: tree.File, imports: dict[str, str]) -> None:
        """`imports` maps each imported name to its Python path."""
        self.file = file
        self._names = predefined() | imports
        known = dialects()
        self._prefixes = {it.prefix for it in known}
        self._decorators = {name: it.prefix for it in known[::-1] for name in it.decorators}
        self._members = [
            (member, text[start_of(member) : member.end])
            for unit in self._outermost(file.body)
            for member in (unit.body if isinstance(unit, tree.ClassDef) else [unit])
        ]
        self.vocabulary = file.words or "\n".join(text for _, text in self._members)

    def _outermost(self, body: list[tree.Stmt]) -> Iterator[tree.Stmt]:
        pending = body[::-1]
        while pending:
            statement = pending.pop()
            if isinstance(statement, tree.Skipped) or self._is_unit(statement):
                yield statement
            else:
                pending += [it for block in blocks(statement) for it in block][::-1]

    def _is_unit(self, statement: tree.Stmt) -> bool:
        """It also learns a prefix that only a decorator reveals, as in `@Q.prim_func`."""
        if not isinstance(statement, tree.Definition):
            return False
        for member in (statement, *statement.body * isinstance(statement, tree.ClassDef)):
            for part in decorators_of(member):
                head, _, word = called_name(part).partition(".")
                if word in self._decorators:
                    self._names.setdefault(head, self._decorators[word])
        return any(self.path(it).partition(".")[0] in self._prefixes for it in statement.decorators)

    def path(self, part: tree.Tree) -> str:
        """The name that a part is or calls, with the usual prefix, such as `T.block`."""
        head, *rest = called_name(part).split(".")
        path, *words = [*self._names.get(head, f"?{head}").split("."), *rest]
        for word in words:
            path = ALIASES.get(f"{path}.{word}", f"{path}.{word}")
        return path

    def functions(self) -> Iterator[tree.FunctionDef]:
        return (it for it, _ in self._members if isinstance(it, tree.FunctionDef))

    def around(self, word: str, followed_by: str = "") -> Iterator[Ancestry]:
        """The innermost part at each place of a word. `followed_by` is a regular expression."""
        pattern = _pattern(word, followed_by)
        for member, text in self._members:
            for found in pattern.finditer(text):
                yield _ancestry(member, start_of(member) + found.start())


@cache
def _pattern(word: str, followed_by: str) -> re.Pattern[str]:
    return re.compile(re.escape(word) + followed_by)


def _ancestry(part: tree.Tree, offset: int) -> Ancestry:
    found = [part]
    while True:
        inner = children(part) if not isinstance(part, tree.COMPOUND) else _part_at(part, offset)
        if isinstance(part, tree.Call | tree.Subscript) and inner[0].start < part.start:
            offset += inner[0].start - part.start  # a repeat shares the first one's operands
        if not (inner := [it for it in inner if start_of(it) <= offset < it.end]):
            return found
        part = inner[0]
        found.append(part)


def _part_at(statement: tree.Stmt, offset: int) -> list[tree.Tree]:
    """The children that may hold an offset. A block can be too long to go through."""
    for block in blocks(statement):
        if block and start_of(block[0]) <= offset < block[-1].end:
            return [block[bisect_right(block, offset, key=attrgetter("end"))]]
    return children(statement)


Test = Callable[[Units, Ancestry], object]


class Spelling(NamedTuple):
    """`find` gives its first use in some units. `description` names it in messages.

    One token of every use holds the `word`.
    """

    description: str
    find: Callable[[Units], tree.Tree | None]
    word: str = ""


def _spelling(
    description: str, word: str, followed_by: str, is_use: Test, test: Test | None
) -> Spelling:
    def find(units: Units) -> tree.Tree | None:
        uses = (it for it in units.around(word, followed_by) if is_use(units, it))
        tested = islice(uses, MOST_USES)
        return next((it[-1] for it in tested if not test or test(units, it)), None)

    return Spelling(description, find, word)


def _matches(path: str, pattern: str) -> bool:
    return path.startswith(pattern[:-1]) if pattern.endswith("*") else path == pattern


def name(path: str, test: Test | None = None, followed_by: str = "") -> Spelling:
    """A dialect's name, such as `T.block`, or with a final `*` all names that start so.

    `followed_by` is a regular expression for the text after the name, to spare needless tests.
    """

    def is_use(units: Units, parts: Ancestry) -> bool:
        return isinstance(parts[-1], tree.Name) and _matches(units.path(parts[-1]), path)

    word = path[path.index(".") :].rstrip("*")
    return _spelling(path, word, followed_by or r"\b" * (path[-1] != "*"), is_use, test)


def keyword(callee: str, word: str, test: Test | None = None) -> Spelling:
    """A keyword argument in a call of `callee`, which may end in `*`."""

    def is_use(units: Units, parts: Ancestry) -> bool:
        is_keyword = isinstance(parts[-1], tree.Keyword) and parts[-1].name == word
        return is_keyword and _matches(units.path(parts[-2]), callee)

    return _spelling(f"{word}=", word, r"\s*=", is_use, test)


def attribute_key(key: str, test: Test | None = None) -> Spelling:
    """A key of `T.func_attr({...})`, or with a final `*` all keys that start so."""

    def is_use(units: Units, parts: Ancestry) -> bool:
        match parts:
            case [*_, call, tree.Dict(items=items), tree.Constant(value=str(text)) as part]:
                is_key = any(part is it for it, _ in items) and _matches(text, key)
                return is_key and units.path(call) == "T.func_attr"
        return False

    return _spelling(f'the attribute "{key}"', key.rstrip("*"), "", is_use, test)


def metadata_kind(kind: str) -> Spelling:
    """`metadata["kind"]`."""

    def is_use(units: Units, parts: Ancestry) -> bool:
        match parts:
            case [*_, tree.Subscript(value=tree.Name(id="metadata")), tree.Constant(value=value)]:
                return value == kind
        return False

    return _spelling(f'metadata["{kind}"]', kind, "", is_use, None)


class Evidence(NamedTuple):
    """A spelling, and the first and last minor version of TVM that it points to.

    A `proof` that contradicts another is reported. A `hint` counts only where nothing else
    contradicts it. So does a `dump` row, which also needs TVM's header comment, since people go on
    writing some spellings that TVM no longer prints.
    """

    spelling: Spelling
    since: int | None = None
    until: int | None = None
    strength: Literal["proof", "hint", "dump"] = "proof"
