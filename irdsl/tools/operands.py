"""The two units that `irdsl diff` compares: whole files, or parts of them named as `FILE::NAME`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from irdsl.compare.modules import name_of, unnamed
from irdsl.ir.equality import structural_equal
from irdsl.ir.errors import ParseError, suggestion
from irdsl.ir.expr import BaseFunc
from irdsl.ir.module import IRModule
from irdsl.ir.span import Source, Span
from irdsl.sources.units.script import Reading
from irdsl.versions.detect import common_version

from .comparing import as_module
from .console import UsageError
from .files import display_name, function_named, read_text, unit_in, units_in
from .settings import ReadOptions

ABSENT = ("/dev/null", os.devnull)  # how git names the side of a file that is new or gone
MOST_LISTED = 5


class Operand(NamedTuple):
    """One side. `name` is that of its definition, if it was chosen among others.

    `holder` is the module that a function was taken from.
    """

    node: IRModule | BaseFunc
    label: str
    name: str = ""
    holder: IRModule | None = None
    reading: Reading | None = None

    def member(self, function: BaseFunc) -> Operand:
        return self._replace(node=function, holder=as_module(self.node))

    def runnable(self, name: str) -> IRModule | BaseFunc:
        """A function under the given name, in a module with all that it may call."""
        if isinstance(self.node, IRModule):
            return self.node
        holder = self.holder or IRModule()
        return holder.replace(functions=holder.functions | {name: self.node})


class _Unit(NamedTuple):
    """`scope` names the Python functions or the module around it, and ends in its own name."""

    scope: tuple[str, ...]
    line: int
    node: IRModule | BaseFunc | None
    reading: Reading
    error: ParseError | None = None
    holder: IRModule | None = None

    def __str__(self) -> str:
        return f"{'::'.join(self.scope)} (line {self.line})"

    def operand(self, path: str) -> Operand:
        if self.node is None:
            raise self.error or UsageError(f"{self} cannot be read")
        name = self.scope[-1]
        return Operand(self.node, f"{display_name(path)}::{name}", name, self.holder, self.reading)


def load_operands(
    left: str, right: str | None, options: ReadOptions, function: str | None
) -> tuple[Operand, Operand]:
    """Two modules or two functions, where the arguments allow it, in a version that fits both."""
    texts = cache(read_text)  # standard input can be read only once
    a, b = _Units(texts, options).pair(left, right)
    readings = [it.reading for it in (a, b) if it.reading]
    version = common_version(*(it.detection for it in readings))
    if version and any(it.version != version for it in readings):
        a, b = _Units(texts, options._replace(version=version)).pair(left, right)
    for warning in dict.fromkeys(w for it in (a, b) if it.reading for w in it.reading.warnings):
        print(warning, file=sys.stderr)
    if left in ABSENT or right in ABSENT:
        a, b = (it if it.label == os.devnull else _narrowed(it, function, False) for it in (a, b))
        return a._replace(node=as_module(a.node)), b._replace(node=as_module(b.node))
    if function:
        is_mixed = isinstance(a.node, IRModule) != isinstance(b.node, IRModule)
        return _narrowed(a, function, is_mixed), _narrowed(b, function, is_mixed)
    a, b = _counterpart(a, b), _counterpart(b, a)
    return _without_own_names(a, b)


def _split(argument: str) -> tuple[str, tuple[str, ...]]:
    """The path in `FILE::NAME::NAME`, and the names. One colon will do after a file that exists."""
    found = re.fullmatch(r"(.+?)::?(\w+(?:(?:\.|::)\w+)*)", argument)
    if not found or os.path.exists(argument):
        return argument, ()
    is_meant = "::" in argument or os.path.exists(found[1])
    return (found[1], tuple(re.split(r"\.|::", found[2]))) if is_meant else (argument, ())


class _Units:
    """Finds the units that arguments name. `texts` gives the text of a file."""

    def __init__(self, texts: Callable[[str], str], options: ReadOptions) -> None:
        self.texts, self.options = texts, options
        self._in_file = cache(lambda path: list(self._extracted(path)))

    def pair(self, left: str, right: str | None) -> tuple[Operand, Operand]:
        return self._two_of(left) if right is None else (self._one(left), self._one(right))

    def _one(self, argument: str) -> Operand:
        path, names = _split(argument)
        if path in ABSENT:
            return Operand(IRModule(span=Span(Source("", os.devnull), 0, 0)), os.devnull)
        if not names:
            node, reading = unit_in(self.texts(path), path, self.options)
            return Operand(node, display_name(path), reading=reading)
        units = self._in_file(path)
        found = [it for it in units if it.scope[-len(names) :] == names or (str(it.line),) == names]
        found = [it for it in found if it.holder is None] or found
        if not found:
            hint = suggestion(names[-1], [it.scope[-1] for it in units])
            wanted = f"{display_name(path)} has no unit '{'::'.join(names)}'"
            raise UsageError(wanted + (hint or f"; it has {_listed(units)}"))
        if len(found) > 1:
            raise UsageError(
                f"{argument} could be {_listed(found)}; add its scope, or give its line"
            )
        return found[0].operand(path)

    def _two_of(self, argument: str) -> tuple[Operand, Operand]:
        """The only two units of a file or of a test in it, or else its Before and Expected."""
        path, names = _split(argument)
        units = [it for it in self._in_file(path) if it.holder is None]
        units = [it for it in units if not names or it.scope[:-1][-len(names) :] == names]
        usual = [it for it in units if it.scope[-1].lower() in ("before", "expected")]
        if len(usual) == 2 and usual[0].scope[:-1] == usual[1].scope[:-1]:
            units = sorted(usual, key=lambda it: it.scope[-1].lower())
        if len(units) != 2:
            if len(units) < 2:
                raise UsageError(f"{display_name(argument)} holds no two units; give a second side")
            hint = "choose with FILE::TEST, or with FILE::NAME twice"
            held = f"{display_name(argument)} holds {len(units)} units"
            raise UsageError(f"{held}; {hint}: {_listed(units)}")
        return units[0].operand(path), units[1].operand(path)

    def _extracted(self, path: str) -> Iterator[_Unit]:
        for unit, reading, _ in units_in(self.texts(path), path, self.options):
            around = unit.context.split(".") if re.fullmatch(r"[\w.]+", unit.context) else []
            scope = (*around, unit.name)
            yield _Unit(scope, unit.line, unit.node, reading, unit.error)
            if isinstance(module := unit.node, IRModule):
                for name, member in module.functions.items():
                    line = member.span.line if member.span else unit.line
                    yield _Unit((*scope, name), line, member, reading, holder=module)


def _listed(units: Sequence[_Unit]) -> str:
    shown = ", ".join(map(str, units[:MOST_LISTED]))
    return shown + ", ..." * (len(units) > MOST_LISTED) or "none"


def _narrowed(operand: Operand, function: str | None, keep_lone_function: bool) -> Operand:
    """The function that `--function` names."""
    if not function or (keep_lone_function and isinstance(operand.node, BaseFunc)):
        return operand
    try:
        return operand.member(function_named(operand.node, function))
    except UsageError as error:
        raise UsageError(f"{operand.label}: {error}") from None


def _counterpart(operand: Operand, other: Operand) -> Operand:
    """A module that is compared with a function stands for its own version of that function."""
    module, wanted = operand.node, other.node
    if not (isinstance(module, IRModule) and isinstance(wanted, BaseFunc)):
        return operand
    alike = {name: it for name, it in module.functions.items() if type(it) is type(wanted)}
    name, content = name_of(wanted), unnamed(wanted)
    equal = [it for it in alike.values() if structural_equal(unnamed(it), content, True)]
    named = [alike[name]] if name in alike else []
    is_placeholder = name == "main" and content is wanted  # TVM prints a private function so
    ranked = equal + named if is_placeholder else named + equal
    if not ranked and len(alike) != 1:
        missing = f"{operand.label} has no function '{name}' to compare {other.label} with"
        raise UsageError(f"{missing}; choose one with --function{suggestion(name, alike)}")
    return operand.member(next(iter(ranked or alike.values())))


def _without_own_names(a: Operand, b: Operand) -> tuple[Operand, Operand]:
    """Two functions that were chosen by their names differ in them, which is no change."""
    if isinstance(a.node, BaseFunc) and isinstance(b.node, BaseFunc):
        symbols = [it.attrs.get("global_symbol") for it in (a.node, b.node)]
        if symbols == [a.name, b.name] and a.name != b.name:
            renamed = b.node.replace(attrs=b.node.attrs | {"global_symbol": a.name})
            return a, b._replace(node=renamed)
    return a, b
