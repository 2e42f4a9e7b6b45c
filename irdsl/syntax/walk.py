"""Walking and rewriting syntax trees, without recursion."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from irdsl.syntax import tree as t
from irdsl.syntax.tree import Expr, Name, Stmt, Tree


def children(tree: Tree) -> list[Tree]:
    """The trees directly inside a tree, in the order of its fields."""
    found: list[Tree] = []
    for field in tree.fields:
        _gather(getattr(tree, field), found)
    return found


def _gather(value: object, found: list[Tree]) -> None:
    if isinstance(value, Tree):
        found.append(value)
    elif isinstance(value, (list, tuple)):
        for item in value:
            _gather(item, found)


def walk(tree: Tree) -> Iterator[Tree]:
    """Every tree in a tree, parents first."""
    pending = [tree]
    while pending:
        tree = pending.pop()
        yield tree
        pending += reversed(children(tree))


def blocks(statement: Stmt) -> tuple[list[Stmt], ...]:
    """The blocks directly under a statement."""
    if not isinstance(statement, t.COMPOUND):
        return ()
    return (statement.body, statement.orelse) if type(statement) is t.If else (statement.body,)


def rewrite(tree: Tree, function: Callable[[Tree], Tree | None]) -> Tree:
    """Replace each tree, children first, by what the function returns. None keeps it.

    The original is left alone, and shares whatever did not change with the result.
    """
    results: dict[int, Tree] = {}
    for old in reversed(list(walk(tree))):
        if id(old) in results:
            continue
        new = old
        if any(results[id(child)] is not child for child in children(old)):
            make: Callable[..., Tree] = type(old)
            fields = (_replaced(getattr(old, field), results) for field in old.fields)
            new = make(*fields, old.start, old.end)
        results[id(old)] = function(new) or new
    return results[id(tree)]


def _replaced(value: object, results: dict[int, Tree]) -> object:
    if isinstance(value, (list, tuple)):
        return type(value)(_replaced(item, results) for item in value)
    return results[id(value)] if isinstance(value, Tree) else value


def bound_names(statements: Iterable[Stmt]) -> list[str]:
    """The names that statements assign, those in their blocks included."""
    names, pending = [], list(statements)
    while pending:
        statement = pending.pop()
        if isinstance(statement, t.Definition):
            names.append(statement.name.id)
            continue
        if isinstance(statement, t.Skipped):
            names += statement.names
        elif isinstance(statement, t.Assign):
            names += target_names(statement.targets)
        elif isinstance(statement, t.AnnAssign):
            names += target_names([statement.target])
        for block in blocks(statement):
            pending += block
    return names


def target_names(targets: Iterable[Expr]) -> list[str]:
    patterns = (target for target in targets if not isinstance(target, t.Subscript))
    return [part.id for whole in patterns for part in walk(whole) if isinstance(part, Name)]


def targets_of(part: Tree) -> Iterator[Name]:
    """The names that a part binds itself."""
    patterns: list[Expr] = []
    match part:
        case t.Assign():
            patterns += part.targets
        case t.AnnAssign() | t.For() | t.Clause():
            patterns.append(part.target)
        case t.With():
            patterns += (target for _, target in part.items if target)
        case t.FunctionDef() | t.ClassDef():
            patterns.append(part.name)
        case t.Parameter():
            patterns.append(Name(part.name.lstrip("*"), part.start, part.end))
        case t.Import():
            patterns += (Name(alias or name) for name, alias in part.names)
        case t.Skipped():
            patterns += map(Name, part.names)
    for pattern in patterns:
        if isinstance(pattern, Name) and "." not in pattern.id:
            yield pattern
        elif isinstance(pattern, t.Tuple | t.List):
            patterns += pattern.items
        elif isinstance(pattern, t.Starred):
            patterns.append(pattern.value)


def called_name(part: Tree) -> str:
    """The dotted name that an expression is or calls, or else ""."""
    name = part.func if isinstance(part, t.Call) else part
    return name.id if isinstance(name, Name) else ""


def last_word(part: Tree) -> str:
    """`grid` of `T.grid` or of a call of it."""
    return called_name(part).rpartition(".")[2]


def decorators_of(part: Tree) -> list[Expr]:
    return part.decorators if isinstance(part, t.Definition) else []


def start_of(part: Tree) -> int:
    """Where a part starts, with its decorators."""
    return (decorators[0] if (decorators := decorators_of(part)) else part).start
