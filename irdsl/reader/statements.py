"""Running statements through the current frame's table, and going on after an error."""

from __future__ import annotations

from irdsl.ir.errors import ParseError
from irdsl.ir.expr import Variable
from irdsl.syntax import tree
from irdsl.syntax.walk import bound_names, targets_of, walk

from .context import BAD_VALUE, Abandoned, Handler, Reader, Undecided
from .evaluate import evaluate
from .imports import read_import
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
    """Report a problem, check the rest of the statement, and mark what it would have defined."""
    _report(reader, problem)
    from .unread import check_unread

    if reader.function_level is not None and not isinstance(statement, tree.Skipped):
        if isinstance(statement, SIMPLE) and statement.value:
            spoil_dimensions(reader, statement.value)
        check_unread(reader, statement, problem)
    for name in bound_names([statement]):
        reader.scope.define(name, BROKEN)
    if reader.recording and not isinstance(statement, tree.For | tree.With | tree.Skipped):
        for target in targets_of(statement):
            reader.define(target.id, BROKEN, target)


def _report(reader: Reader, problem: ParseError | Abandoned) -> None:
    problem.__suppress_context__ = True
    if reader.call_depth:  # a call fails as a whole, and is reported once
        raise problem
    reader.report(problem)


def spoil_dimensions(reader: Reader, failed: tree.Expr) -> None:
    """Mark the quoted dimensions that a part with an error was to define."""
    shapes = (part for part in walk(failed) if isinstance(part, tree.Tuple | tree.List))
    for item in (item for shape in shapes for item in shape.items):
        if isinstance(item, tree.Constant) and isinstance(item.value, str):
            old = reader.scope.values.get(item.value, MISSING)
            span = old.span if isinstance(old, Variable) else None
            if old is MISSING or (span and failed.start <= span.start < failed.end):
                reader.scope.define(item.value, BROKEN, reader.function_level or -1)


def attempt(reader: Reader, part: tree.Expr) -> object:
    """A header's value, or BROKEN after an error, so that the body below is still read."""
    try:
        return evaluate(reader, part)
    except Undecided:
        raise
    except (ParseError, Abandoned) as problem:
        _report(reader, problem)
        from .unread import check_unread

        check_unread(reader, part, problem, is_header=True)
        return BROKEN


def _misplaced(reader: Reader, statement: tree.Stmt) -> None:
    word = statement.word if isinstance(statement, tree.Word) else type(statement).__name__.lower()
    what = STATEMENT_NAMES.get(type(statement), f"'{word}'")
    raise reader.error(statement, f"{what} cannot stand {reader.frame.place}")


def only_pass(reader: Reader, statement: tree.Word) -> None:
    if statement.word != "pass":
        _misplaced(reader, statement)


def read_augmented(reader: Reader, part: tree.AugAssign) -> None:
    """`a += b` is whatever `a = a + b` is in the current frame."""
    value = tree.Binary(part.op, part.target, part.value, part.start, part.end)
    assign = reader.frame.statements[tree.Assign]
    assign(reader, tree.Assign([part.target], value, part.start, part.end))


def _skipped(reader: Reader, statement: tree.Skipped) -> None:
    raise Abandoned


# What every dialect does alike.
COMMON: dict[type, Handler] = {
    tree.Word: only_pass,
    tree.Import: read_import,
    tree.Nonlocal: lambda reader, statement: None,
    tree.Skipped: _skipped,
}
