"""The Python file around units of IR: where they are, and what its names mean to them.

Nothing is evaluated here. A name either leads to the one statement that gave it its value, which
the reader can then try, or has a reason why only running the file could tell.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from irdsl.ir.registry import ALIASES, dialects, load_extensions
from irdsl.ir.span import Source
from irdsl.reader.library import at_path, libraries, names_under
from irdsl.reader.scope import Namespace
from irdsl.sources.text.prefixes import starts_unit
from irdsl.syntax import tree
from irdsl.syntax.walk import bound_names, target_names, walk

Definition = tree.FunctionDef | tree.ClassDef
_MUTATORS = {
    "append",
    "extend",
    "insert",
    "pop",
    "remove",
    "clear",
    "sort",
    "reverse",
    "update",
    "setdefault",
}


class Binding:
    """What a statement gave some names. With a `reason`, the value is not known.

    `needs` has what each name in the statement stood for just before it: None if not yet defined.
    """

    def __init__(
        self, order: int, names: list[str], statement: tree.Stmt, reason: str, scope: Names
    ) -> None:
        self.order = order
        self.names = names
        self.statement = statement
        self.reason = reason
        self.scope = scope
        self.needs = {} if reason else {name: scope.get(name) for name in _mentioned(statement)}

    def is_stale(self, caller: Names) -> bool:
        """Whether this is a function that Python would run with other values than the reader.

        Python looks its names up when it is called, and the reader when it is defined.
        """
        statement = self.statement
        is_plain = isinstance(statement, tree.FunctionDef) and not statement.decorators
        return (is_plain or isinstance(getattr(statement, "value", None), tree.Lambda)) and any(
            self.scope.get(name) is not (need or caller.get(name))
            for name, need in self.needs.items()
        )


Names = ChainMap[str, Binding]


class Site(NamedTuple):
    """A unit. `path` names the functions and classes around it."""

    name: str
    binding: Binding
    needs: list[Binding]
    path: tuple[str, ...]
    must_fail: bool


class _Place(NamedTuple):
    names: Names
    path: tuple[str, ...]
    functions: list[tuple[tree.FunctionDef, tuple[str, ...]]]  # to visit once this scope is whole
    must_fail: bool = False


class Host:
    def __init__(self, source: Source, file: tree.File) -> None:
        self.source = source
        self.file = file
        self.has_star_import = False
        self._order = count()
        self._shared = {
            name
            for statement in _statements(file.body)
            if isinstance(statement, tree.Nonlocal)
            for name in statement.names
        }

    def sites(self) -> Iterator[Site]:
        """The units, each after those that it may use."""
        return self._function(self.file.body, ChainMap(), ())

    def _function(
        self, body: list[tree.Stmt], names: Names, path: tuple[str, ...]
    ) -> Iterator[Site]:
        place = _Place(names, path, [])
        yield from self._block(body, place)
        for function, inner_path in place.functions:
            inner = names.new_child()
            parameters = [parameter.name.lstrip("*") for parameter in function.parameters]
            self._bind(inner, parameters, function, f"is a parameter of {function.name.id}")
            yield from self._function(function.body, inner, inner_path)

    def _block(self, body: list[tree.Stmt], place: _Place) -> Iterator[Site]:
        for statement in body:
            if name := self.unit_name(statement, place.names):
                binding = self._bind(place.names, [name], statement)
                needs = _closure(binding, place.names)
                yield Site(name, binding, needs, place.path, place.must_fail)
            elif isinstance(statement, tree.FunctionDef):
                self._bind(place.names, [statement.name.id], statement)
                place.functions.append((statement, (*place.path, statement.name.id)))
            elif isinstance(statement, tree.ClassDef):
                name = statement.name.id
                inner = place._replace(names=place.names.new_child(), path=(*place.path, name))
                self._bind(place.names, [name], statement, "is a Python class")
                yield from self._block(statement.body, inner)
            elif isinstance(statement, tree.With):
                targets = target_names(target for _, target in statement.items if target)
                self._bind(place.names, targets, statement, self._at("is set by `with`", statement))
                raises = any(_last_word(value) == "raises" for value, _ in statement.items)
                inner = place._replace(must_fail=place.must_fail or raises)
                yield from self._block(statement.body, inner)
            elif isinstance(statement, tree.If | tree.For | tree.While | tree.Skipped):
                yield from self._branching(statement, place)
            else:
                self._simple(statement, place.names)

    def _branching(
        self, statement: tree.If | tree.For | tree.While | tree.Skipped, place: _Place
    ) -> Iterator[Site]:
        """What a block assigns is known further down in it, but not after it or next time round."""
        varying = bound_names([statement])
        for inner in _statements([statement], into_definitions=False):
            varying += _changed(inner)
        reason = self._at("depends on the statement", statement)
        if not isinstance(statement, tree.If):
            self._bind(place.names, varying, statement, reason)
        for body in (statement.body, getattr(statement, "orelse", [])):
            yield from self._block(body, place)
            self._bind(place.names, varying, statement, reason)

    def _simple(self, statement: tree.Stmt, names: Names) -> None:
        if isinstance(statement, tree.Import):
            for name, alias in statement.names:
                self._import(
                    tree.Import(statement.module, [(name, alias)], statement.start, statement.end),
                    names,
                )
        elif changed := _changed(statement):
            self._bind(names, changed, statement, self._at("is changed", statement))
        elif isinstance(statement, tree.Assign | tree.AnnAssign) and statement.value:
            bound, reason = bound_names([statement]), ""
            if self._shared.intersection(bound):
                reason = "may be changed by a function"
            elif _calls_into_tvm(statement.value, names):
                reason = self._at("is computed by Python", statement)
            self._bind(names, bound, statement, reason)

    def _import(self, statement: tree.Import, names: Names) -> None:
        name, path = _imported(statement)
        self.has_star_import = self.has_star_import or name == "*"
        reason = "" if _is_known(path) else f"is imported from {statement.module or path}"
        self._bind(names, [name], statement, reason)

    def _bind(
        self, names: Names, bound: list[str], statement: tree.Stmt, reason: str = ""
    ) -> Binding:
        binding = Binding(next(self._order), bound, statement, reason, names)
        names.update(dict.fromkeys(bound, binding))
        return binding

    def _at(self, what: str, statement: tree.Stmt) -> str:
        return f"{what} on line {self.source.position(statement.start)[0]}"

    def unit_name(self, statement: tree.Stmt, names: Names | None = None) -> str | None:
        if isinstance(statement, tree.Skipped):
            is_unit = starts_unit(self.source.text, statement.start)
            return next(iter(statement.names), "?") if is_unit else None
        if isinstance(statement, Definition) and any(
            _is_ir_decorator(decorator, names or ChainMap()) for decorator in statement.decorators
        ):
            return statement.name.id
        return None


def _is_ir_decorator(decorator: tree.Expr, names: Names) -> bool:
    """Other libraries have a `function` too, as in `@tf.function`."""
    word = _last_word(decorator)
    if word != "function":
        load_extensions()
        return any(word in it.decorators for it in dialects())
    head = next(part.id for part in walk(decorator) if isinstance(part, tree.Name)).split(".")[0]
    if head not in names:
        return head != word
    return isinstance(names[head].statement, tree.Import) and not names[head].reason


def _last_word(part: tree.Expr) -> str:
    name = part.func if isinstance(part, tree.Call) else part
    return name.id.rpartition(".")[2] if isinstance(name, tree.Name) else ""


def _is_known(path: str) -> bool:
    """Whether an import names something of the reader's, or a package on the way to it."""
    value = at_path(path)
    if not isinstance(value, Namespace) or value.path == "math":
        return True
    prefix, dot, name = value.path.partition(".")
    if libraries(prefix):
        return not dot or any(known.startswith(f"{name}.") for known in names_under(prefix))
    return any(known.startswith(f"{value.path}.") for known in ALIASES)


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


def _changed(statement: tree.Stmt) -> list[str]:
    """The names that a statement changes in place, or binds as a loop or a context does."""
    targets: list[tree.Expr] = []
    if isinstance(statement, tree.AugAssign | tree.For):
        targets = [statement.target]
    elif isinstance(statement, tree.With):
        targets = [target for _, target in statement.items if target]
    elif isinstance(statement, tree.Assign):
        if any(
            isinstance(part, tree.Subscript | tree.Attribute) or "." in getattr(part, "id", "")
            for target in statement.targets
            for part in walk(target)
        ):
            targets = statement.targets
    elif isinstance(statement, tree.ExprStmt) and _last_word(statement.value) in _MUTATORS:
        targets = [getattr(statement.value, "func", statement.value)]
    changed = []
    while targets:
        target, *targets = targets
        if isinstance(target, tree.Name):
            changed.append(target.id.partition(".")[0])
        elif isinstance(target, tree.Tuple | tree.List):
            targets += target.items
        elif isinstance(target, tree.Subscript | tree.Attribute | tree.Starred):
            targets.append(target.value)
    return changed


def _mentioned(statement: tree.Stmt) -> Iterable[str]:
    """The names that a statement may read from around it."""
    used: dict[str, None] = {}
    defined = set()
    whole = getattr(statement, "value", None) or statement
    for part in walk(whole):
        if isinstance(part, tree.Name):
            used[part.id.partition(".")[0]] = None
        elif isinstance(part, Definition):
            defined.add(part.name.id)
    if isinstance(statement, tree.FunctionDef) and not statement.decorators:
        parameters = statement.parameters
        defined.update(bound_names(statement.body), (p.name for p in parameters if not p.default))
    return [name for name in used if name not in defined]


def _closure(binding: Binding, names: Names) -> list[Binding]:
    """All that a binding needs, in the order in which Python would have run it."""
    found, pending = {binding}, [binding]
    while pending:
        current = pending.pop()
        if not current.reason and current.is_stale(names):
            current.reason = "is a function that uses a name with several values"
        for name, need in current.needs.items() if not current.reason else ():
            need = need or names.get(name)
            if need and need not in found:
                found.add(need)
                pending.append(need)
    return sorted(found - {binding}, key=lambda need: need.order)


def _statements(body: list[tree.Stmt], into_definitions: bool = True) -> Iterator[tree.Stmt]:
    pending = list(body)
    for statement in pending:
        yield statement
        if into_definitions or not isinstance(statement, Definition):
            pending += [*getattr(statement, "body", ()), *getattr(statement, "orelse", ())]
