"""Running statements through the current frame's table, and going on after an error."""

from __future__ import annotations

from typing import Any

from irdsl.ir.errors import ParseError
from irdsl.ir.expr import Variable
from irdsl.syntax import tree
from irdsl.syntax.walk import bound_names, walk

from .context import BAD_VALUE, Abandoned, Handler, Reader, UndefinedName
from .evaluate import evaluate, guarded
from .library import at_path
from .scope import BROKEN, MISSING

STATEMENT_NAMES = {
    tree.AnnAssign: "an annotated assignment",
    tree.Assign: "an assignment",
    tree.AugAssign: "an augmented assignment",
    tree.ClassDef: "a class",
    tree.ExprStmt: "an expression",
    tree.FunctionDef: "a function",
}
SIMPLE = (tree.Assign, tree.AnnAssign, tree.AugAssign, tree.ExprStmt, tree.Return)


def run(reader: Reader, statements: list[tree.Stmt]) -> None:
    table = reader.frame.statements
    for statement in statements:
        try:
            table.get(type(statement), _misplaced)(reader, statement)
        except (ParseError, Abandoned) as problem:
            recover(reader, statement, problem)
        except BAD_VALUE as problem:
            recover(reader, statement, reader.located(statement, problem))


def recover(reader: Reader, statement: tree.Stmt, problem: ParseError | Abandoned) -> None:
    """Report a problem, and mark what the statement would have defined."""
    if isinstance(problem, ParseError):
        problem.__suppress_context__ = True
        if reader.call_depth:  # one report for the whole call, not one for each level of it
            raise problem
    reader.report(problem)
    if reader.function_level is not None and isinstance(statement, SIMPLE) and statement.value:
        spoil_dimensions(reader, statement.value)
        _report_undefined(reader, statement.value, getattr(statement, "targets", []))
    for name in bound_names([statement]):
        reader.scope.define(name, BROKEN)


def spoil_dimensions(reader: Reader, failed: tree.Expr) -> None:
    """Mark the quoted dimensions that a part with an error was to define."""
    shapes = (part for part in walk(failed) if isinstance(part, tree.Tuple | tree.List))
    for item in (item for shape in shapes for item in shape.items):
        if isinstance(item, tree.Constant) and isinstance(item.value, str):
            old = reader.scope.values.get(item.value, MISSING)
            span = old.span if isinstance(old, Variable) else None
            if old is MISSING or (span and failed.start <= span.start < failed.end):
                reader.scope.define(item.value, BROKEN, reader.function_level or -1)


def _report_undefined(reader: Reader, value: tree.Expr, targets: list[tree.Expr]) -> None:
    """Report the undefined names in the rest of a statement whose reading has stopped."""
    stored = [target for target in targets if isinstance(target, tree.Subscript)]
    parts = [part for whole in (value, *stored) for part in walk(whole)]
    if any(map(_may_define, parts)):
        return
    for name in (part for part in parts if isinstance(part, tree.Name)):
        try:
            evaluate(reader, name)
        except UndefinedName as error:
            reader.report(error)
        except (ParseError, Abandoned):
            continue


def _may_define(part: tree.Tree) -> bool:
    """Whether a part has names of its own. A match_cast may define its dimensions."""
    name = part.id if isinstance(part, tree.Name) else ""
    return isinstance(part, tree.Lambda | tree.Comprehension) or ".match_" in name


def attempt(reader: Reader, part: tree.Expr) -> Any:
    """A header's value, or BROKEN after an error, so that the body below is still read."""
    try:
        return evaluate(reader, part)
    except (ParseError, Abandoned) as problem:
        recover(reader, tree.Blank(), problem)
        return BROKEN


def _misplaced(reader: Reader, statement: tree.Stmt) -> None:
    word = getattr(statement, "word", type(statement).__name__.lower())
    what = STATEMENT_NAMES.get(type(statement), f"'{word}'")
    raise reader.error(statement, f"{what} cannot stand {reader.frame.place}")


def only_pass(reader: Reader, statement: tree.Word) -> None:
    if statement.word != "pass":
        _misplaced(reader, statement)


def import_names(reader: Reader, statement: tree.Import) -> None:
    """An import only names a path. Nothing is loaded."""
    for name, alias in statement.names:
        path = f"{statement.module}.{name}" if statement.module else name
        if not (statement.module or alias):
            name = path = name.partition(".")[0]
        value = guarded(reader, statement, at_path, path)
        reader.scope.define(alias or name, value)


def _skipped(reader: Reader, statement: tree.Skipped) -> None:
    raise Abandoned


# What every dialect does alike.
COMMON: dict[type, Handler] = {
    tree.Word: only_pass,
    tree.Import: import_names,
    tree.Nonlocal: lambda reader, statement: None,
    tree.Skipped: _skipped,
}
