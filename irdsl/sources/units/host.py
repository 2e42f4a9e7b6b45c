"""The Python file around units of IR: where they are, and what its names mean to them.

Nothing is evaluated here. A name either leads to the one statement that gave it its value, which
the reader can then try, or has a reason why only running the file could tell.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from irdsl.ir.registry import ALIASES, dialects
from irdsl.ir.span import Source
from irdsl.reader.file import is_constant
from irdsl.reader.imports import SCRIPT_SUFFIX
from irdsl.reader.library import KNOWN_MODULES, at_path, libraries, names_under
from irdsl.reader.python import module_members
from irdsl.reader.scope import Namespace
from irdsl.sources.text.kinds import is_unit_decorator, starts_unit
from irdsl.syntax import tree
from irdsl.syntax.walk import (
    blocks,
    bound_names,
    called_name,
    decorators_of,
    last_word,
    target_names,
    walk,
)

from .bindings import (
    Binding,
    Names,
    all_needs,
    changed_names,
    statements_in,
)

TILELANG = "it is written in TileLang's own language, of which irdsl reads only the dumps"


class Cell(NamedTuple):
    """A file, a notebook's cell or a code block. Later ones do not see a local one's names."""

    file: tree.File
    is_local: bool = False


class Site(NamedTuple):
    """A unit, with the bindings that it needs in their order.

    `unreadable` says why it is not worth trying, if it is not. `end` is the offset up to which
    a syntax error is the unit's. `place` holds only until the next site is asked for.
    """

    name: str
    binding: Binding
    needs: list[Binding]
    place: Place
    unreadable: str
    end: int


class _Function(NamedTuple):
    """A Python function whose body waits for the scope around it to be complete."""

    definition: tree.FunctionDef
    defaults: dict[str, Binding]
    place: Place


class Place(NamedTuple):
    """A scope. `path` names the functions and classes around it, and `cell` is an index."""

    names: Names
    imports: list[tree.Import]
    functions: list[_Function]
    path: tuple[str, ...] = ()
    cell: int = 0
    must_fail: bool = False
    is_conditional: bool = False


class Host:
    def __init__(self, source: Source, cells: Sequence[Cell]) -> None:
        self.source = source
        self.cells = cells
        self.has_star_import = False
        self._starred_scripts: list[Binding] = []  # any name may come from one of them
        self._order = count()
        self._shared = {
            name
            for statement in statements_in([it for cell in cells for it in cell.file.body])
            if isinstance(statement, tree.Nonlocal)
            for name in statement.names
        }

    def sites(self) -> Iterator[Site]:
        """The units, each after those that it may use."""
        top = Place(ChainMap(), [], [])
        for name in sorted(self._shared):  # a function may be the first to assign one
            self._bind(top.names, [name], tree.Blank(), "may be changed by a function")
        waiting: list[tuple[list[_Function], Names]] = []
        for index, (file, is_local) in enumerate(self.cells):
            place = top._replace(functions=[], cell=index)
            if is_local:
                place = place._replace(names=top.names.new_child(), imports=[*top.imports])
            yield from self._block(file.body, place)
            if place.functions:  # a later cell may add a name that they use, but not change one
                so_far = {**top.names.maps[0], **place.names.maps[0]}
                waiting.append((place.functions, ChainMap(so_far, top.names.maps[0])))
        for functions, names in waiting:
            for function in functions:
                yield from self._function(function, names)

    def _function(self, function: _Function, outer: Names) -> Iterator[Site]:
        definition, defaults, around = function
        names, path = outer.new_child(), (*around.path, definition.name.id)
        for parameter in definition.parameters:
            self._parameter(parameter, definition, defaults.get(parameter.name), names)
        place = Place(names, [*around.imports], [], path, around.cell)
        yield from self._block(definition.body, place)
        for inner in place.functions:
            yield from self._function(inner, names)

    def _defaults(self, function: tree.FunctionDef, names: Names) -> dict[str, Binding]:
        """Python works a default out at the `def`, so it is bound there, under a hidden name."""
        found = {}
        for parameter in function.parameters:
            if value := parameter.default:
                name = tree.Name(f"default {parameter.start}")
                statement = tree.Assign([name], value, value.start, value.end)
                found[parameter.name] = self._assignment(statement, names.new_child())
        return found

    def _parameter(
        self, part: tree.Parameter, owner: tree.FunctionDef, default: Binding | None, names: Names
    ) -> None:
        name, why = part.name.lstrip("*"), f"is a parameter of {owner.name.id}"
        place = part.start, part.start + len(part.name)
        value = tree.Name(default.names[0] if default else "None", *place)
        names.update({value.id: default} if default else {})
        statement = tree.Assign([tree.Name(name, *place)], value, *place)
        binding = self._bind(names, [name], statement, "" if default else why, why)
        binding.is_parameter = True
        binding.is_unset = isinstance(part.default, tree.Constant) and part.default.value is None

    def _block(self, body: list[tree.Stmt], place: Place) -> Iterator[Site]:
        names = place.names
        for index, statement in enumerate(body):
            if (name := self.unit_name(statement, names)) is not None:
                unreadable = TILELANG if _is_tilelang(statement, names) else ""
                binding = self._bind(names, [name], statement)
                needs = all_needs(binding, names, self._starred_scripts)
                end = self._end(statement, body[index + 1 : index + 3])
                yield Site(name, binding, needs, place, unreadable, end)
            elif isinstance(statement, tree.FunctionDef):
                defaults = self._defaults(statement, names)
                place.functions.append(_Function(statement, defaults, place))
                self._bind(names, [statement.name.id], statement)
            elif isinstance(statement, tree.ClassDef):
                self._class(statement, names)
                path = (*place.path, statement.name.id)
                inner = place._replace(names=names.new_child(), path=path)
                yield from self._block(statement.body, inner)
            elif isinstance(statement, tree.With):
                targets = target_names(target for _, target in statement.items if target)
                self._bind(names, targets, statement, self._at("is set by `with`", statement))
                raises = any(last_word(value) == "raises" for value, _ in statement.items)
                inner = place._replace(must_fail=place.must_fail or raises)
                yield from self._block(statement.body, inner)
            elif isinstance(statement, tree.If) and _only_assigns(statement, names, self._shared):
                excuse = self._at("depends on the statement", statement)
                assignments = (it for it in statements_in([statement]) if is_constant(it))
                self._bind(names, bound_names(assignments), statement, excuse=excuse)
            elif isinstance(statement, tree.If | tree.For | tree.While | tree.Skipped):
                if self.source.text[statement.start] not in "%!":  # a notebook's magic
                    yield from self._branching(statement, place)
            elif isinstance(statement, tree.Import):
                self._import(statement, place)
            elif changed := changed_names(statement):
                self._bind(names, changed, statement, self._at("is changed", statement))
            elif isinstance(statement, tree.Assign | tree.AnnAssign) and statement.value:
                self._assignment(statement, names)

    def _end(self, unit: tree.Stmt, following: list[tree.Stmt]) -> int:
        """A stray line may cut through a unit, and leave its rest indented under no header."""
        text = self.source.text
        indent = unit.start - text.rfind("\n", 0, unit.start)
        for statement in following:
            line_start = text.rfind("\n", 0, statement.start)
            margin = text[line_start : statement.start]
            if statement.start - line_start > indent and margin.isspace():
                return statement.end
            if isinstance(statement, tree.Skipped) and statement.body:
                header = text[statement.start : statement.body[0].start]
                if not re.search(r"^@|:[ \t]*(#|\n)", header):
                    return statement.end
        return unit.end

    def _class(self, definition: tree.ClassDef, names: Names) -> None:
        """Only its constants can be read, and only if no decorator gives them another meaning."""
        constants = [it for it in definition.body if is_constant(it)]
        reduced = tree.ClassDef(
            [], definition.name, [], constants, definition.start, definition.end
        )
        why, is_plain = "is a Python class", constants and not definition.decorators
        self._bind(names, [definition.name.id], reduced, "" if is_plain else why, why)

    def _branching(
        self, statement: tree.If | tree.For | tree.While | tree.Skipped, place: Place
    ) -> Iterator[Site]:
        """What a block assigns is known further down in it, but not after it or next time round."""
        varying = bound_names([statement])
        for inner in statements_in([statement], into_definitions=False):
            varying += changed_names(inner)
        reason = self._at("depends on the statement", statement)
        if not isinstance(statement, tree.If):
            self._bind(place.names, varying, statement, reason)
        for body in blocks(statement):
            yield from self._block(body, place._replace(is_conditional=True))
            self._bind(place.names, varying, statement, reason)

    def _assignment(self, statement: tree.Assign | tree.AnnAssign, names: Names) -> Binding:
        bound, reason = bound_names([statement]), ""
        if self._shared.intersection(bound):
            reason = "may be changed by a function"
        elif statement.value and _calls_into_tvm(statement.value, names):
            reason = self._at("is computed by Python", statement)
        return self._bind(names, bound, statement, reason)

    def _import(self, whole: tree.Import, place: Place) -> None:
        for item in whole.names:
            statement = tree.Import(whole.module, [item], whole.start, whole.end)
            name, path = _imported(statement)
            in_script = self.source.filename.endswith(SCRIPT_SUFFIX)
            is_script = in_script and path.partition(".")[0] not in KNOWN_MODULES
            self.has_star_import |= name == "*" and not is_script
            is_known = is_script or _is_known(path)
            if is_known or path.partition(".")[0] == "tvm":  # it may be evidence for a version
                place.imports.append(statement)
            reason = "" if is_known else f"is imported from {statement.module or path}"
            name = f"* {path}" if name == "*" and is_script else name
            binding = self._bind(place.names, [name], statement, reason)
            binding.is_script_import = is_script
            if name.startswith("* "):
                self._starred_scripts.append(binding)

    def _bind(
        self,
        names: Names,
        bound: list[str],
        statement: tree.Stmt,
        reason: str = "",
        excuse: str = "",
    ) -> Binding:
        excuse = excuse or self._at("is computed by Python", statement)
        binding = Binding(next(self._order), bound, statement, names, reason, excuse)
        names.update(dict.fromkeys(bound, binding))
        return binding

    def _at(self, what: str, statement: tree.Stmt) -> str:
        return f"{what} on line {self.source.position(statement.start)[0]}"

    def unit_name(self, statement: tree.Stmt, names: Names | None = None) -> str | None:
        """The name of the unit that a statement defines, if it does. It may be empty."""
        if isinstance(statement, tree.Skipped):
            is_unit = starts_unit(self.source.text, statement.start)
            return next(iter(statement.names), "?") if is_unit else None
        if not isinstance(statement, tree.Definition):
            return None
        names = ChainMap() if names is None else names
        if _has_ir_decorator(statement, names):
            return statement.name.id
        # TileLang's `jit` marks a kernel, or else a function that makes one.
        is_jit = any(last_word(it) == "jit" for it in statement.decorators)
        if is_jit and _is_tilelang(statement, names):
            inner = statements_in(statement.body)
            return None if any(_has_ir_decorator(it, names) for it in inner) else statement.name.id
        return None


def _has_ir_decorator(statement: tree.Stmt, names: Names) -> bool:
    return any(_is_ir_decorator(it, names) for it in decorators_of(statement))


def _is_ir_decorator(decorator: tree.Expr, names: Names) -> bool:
    """Other libraries use common words too, as in `@tf.function`, so their prefix counts."""
    head, word = called_name(decorator).partition(".")[0], last_word(decorator)
    if not is_unit_decorator(word):
        return False
    prefixes = [it.prefix for it in dialects() if word in it.decorators]
    if not prefixes or "_" in word or head in prefixes:
        return bool(prefixes)
    if head not in names:
        return head != word
    return isinstance(names[head].statement, tree.Import) and not names[head].reason


def _is_tilelang(statement: tree.Stmt, names: Names) -> bool:
    for decorator in decorators_of(statement):
        head = called_name(decorator).partition(".")[0]
        origin = names[head].statement if head in names else None
        path = _imported(origin)[1] if isinstance(origin, tree.Import) else head
        if path.partition(".")[0] == "tilelang" and not path.startswith("tilelang.tvm"):
            return True
    return False


def _only_assigns(choice: tree.If, names: Names, shared: set[str]) -> bool:
    """Whether an `if` does no more than choose values, so that the reader can follow it."""
    for statement in statements_in([choice]):
        if isinstance(statement, tree.Assign | tree.AnnAssign):
            reaches_out = changed_names(statement) or shared.intersection(bound_names([statement]))
            if reaches_out or (statement.value and _calls_into_tvm(statement.value, names)):
                return False
        elif isinstance(statement, tree.Skipped):
            if statement.names[:1] != ["raise"]:
                return False
        elif not isinstance(statement, tree.If | tree.Assert | tree.Word | tree.Return):
            return False
    return True


def _is_known(path: str) -> bool:
    """Whether an import names something of the reader's, or a package on the way to it."""
    value = at_path(path)
    if not isinstance(value, Namespace) or value.path in ("math", "numpy"):
        return True
    prefix, dot, name = value.path.partition(".")
    if libraries(prefix):
        return not dot or any(known.startswith(f"{name}.") for known in names_under(prefix))
    return any(known.startswith(f"{value.path}.") for known in (*ALIASES, *module_members()))


def _calls_into_tvm(value: tree.Expr, names: Names) -> bool:
    """Whether it calls TVM's Python API, which the reader would take for an unknown operator."""
    for part in walk(value):
        if isinstance(part, tree.Call) and isinstance(part.func, tree.Name):
            head, dot, rest = part.func.id.partition(".")
            origin = names[head].statement if head in names else None
            if isinstance(origin, tree.Import) and not _is_known(_imported(origin)[1] + dot + rest):
                return True
    return False


def _imported(statement: tree.Import) -> tuple[str, str]:
    """The name that an import of one name binds, and the path that it stands for."""
    [(name, alias)] = statement.names
    if not (statement.module or alias):
        name = name.partition(".")[0]
    return alias or name, f"{statement.module}.{name}" if statement.module else name
