"""What each statement of a Python file binds and uses. Nothing is evaluated here."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator

from irdsl.syntax import tree
from irdsl.syntax.walk import (
    blocks,
    bound_names,
    called_name,
    last_word,
    walk,
)

_MUTATORS = {
    *("append", "extend", "insert", "pop", "remove", "clear"),
    *("sort", "reverse", "update", "setdefault"),
}


class Binding:
    """What a statement gave some names. With a `reason`, the value is not known.

    `excuse` becomes the reason if the reader fails on the statement. `needs` has what each name in
    the statement stood for just before it: None if not yet defined.
    """

    is_parameter = False
    is_unset = False  # a parameter whose default is None
    is_script_import = False

    def __init__(
        self,
        order: int,
        names: list[str],
        statement: tree.Stmt,
        scope: Names,
        reason: str,
        excuse: str,
    ) -> None:
        self.order = order
        self.names = names
        self.statement = statement
        self.scope = scope
        self.reason = reason
        self.excuse = excuse
        self.needs = {} if reason else {name: scope.get(name) for name in _mentioned(statement)}

    @property
    def is_function(self) -> bool:
        """Whether it is a plain `def` or a lambda."""
        statement = self.statement
        if isinstance(statement, tree.FunctionDef):
            return not statement.decorators
        return isinstance(statement, tree.Assign) and isinstance(statement.value, tree.Lambda)

    @property
    def is_macro(self) -> bool:
        decorators = self.statement.decorators if type(self.statement) is tree.FunctionDef else []
        return any(last_word(it) in ("macro", "inline") for it in decorators)

    def is_stale(self, caller: Names) -> bool:
        """Whether this is a function that Python would run with other values than the reader.

        Python looks its names up when it is called, and the reader when it is defined.
        """
        return self.is_function and any(
            self.scope.get(name) is not (need or caller.get(name))
            for name, need in self.needs.items()
        )


Names = ChainMap[str, Binding]


def _is_member(part: tree.Tree) -> bool:
    is_dotted = isinstance(part, tree.Name) and "." in part.id
    return is_dotted or isinstance(part, tree.Subscript | tree.Attribute)


def changed_names(statement: tree.Stmt) -> list[str]:
    """The names that a statement changes in place, or binds as a loop or a context does."""
    targets: list[tree.Expr] = []
    if isinstance(statement, tree.AugAssign | tree.For):
        targets = [statement.target]
    elif isinstance(statement, tree.With):
        targets = [target for _, target in statement.items if target]
    elif isinstance(statement, tree.Assign):
        if any(_is_member(part) for target in statement.targets for part in walk(target)):
            targets = statement.targets
    elif isinstance(statement, tree.ExprStmt) and last_word(statement.value) in _MUTATORS:
        targets = [tree.Name(called_name(statement.value))]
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
    value = statement.value if isinstance(statement, tree.Assign | tree.AnnAssign) else None
    for part in walk(value or statement):
        if isinstance(part, tree.Name):
            used[part.id.partition(".")[0]] = None
        elif isinstance(part, tree.Definition):
            defined.add(part.name.id)
    if isinstance(statement, tree.FunctionDef) and not statement.decorators:
        parameters = statement.parameters
        defined.update(bound_names(statement.body), (p.name for p in parameters if not p.default))
    return [name for name in used if name not in defined]


def all_needs(binding: Binding, names: Names, also: list[Binding]) -> list[Binding]:
    """All that a binding needs, in the order in which Python would have run it."""
    found, pending = {binding, *also}, [binding]
    while pending:
        current = pending.pop()
        if not current.reason and current.is_stale(names):
            current.reason = "is a function that uses a name with several values"
        for name, need in current.needs.items() if not current.reason else ():
            if current.is_function or current.is_macro:  # it may use a later name
                need = need or names.get(name)
            if need and need not in found:
                found.add(need)
                pending.append(need)
    return sorted(found - {binding}, key=lambda need: need.order)


def statements_in(body: list[tree.Stmt], into_definitions: bool = True) -> Iterator[tree.Stmt]:
    pending = list(body)
    for statement in pending:
        yield statement
        if into_definitions or not isinstance(statement, tree.Definition):
            pending += (it for block in blocks(statement) for it in block)
