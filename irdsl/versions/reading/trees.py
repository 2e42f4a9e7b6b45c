"""Old spellings that are simplest to replace before they are read."""

from __future__ import annotations

import re
from copy import copy
from typing import Any, cast

from irdsl.ir.expr import Var
from irdsl.reader.context import Reader
from irdsl.reader.evaluate import Evaluated
from irdsl.reader.values import Contextual
from irdsl.syntax import tree
from irdsl.syntax.walk import rewrite
from irdsl.versions.legacy import SIZE_VARIABLES


def with_size_notes(statements: list[tree.Stmt]) -> list[tree.Stmt]:
    """`n = T.int32(is_size_var=True)` becomes a plain declaration and a note on the function."""
    result: list[tree.Stmt] = []
    for statement in statements:
        if isinstance(statement, tree.Assign):
            result += _declaration(statement)
            continue
        for field in {"body", "orelse"}.intersection(statement.fields):
            statement = copy(statement)
            setattr(statement, field, with_size_notes(getattr(statement, field)))
        result.append(statement)
    return result


def _declaration(statement: tree.Assign) -> list[tree.Stmt]:
    target, value, place = statement.targets[0], statement.value, (statement.start, statement.end)
    names, values = getattr(target, "items", [target]), list(getattr(value, "items", [value]))
    notes: list[tree.Stmt] = []
    for n, (name, made) in enumerate(zip(names, values, strict=False)):
        match made:
            case tree.Call(args=[], keywords=[tree.Keyword(name="is_size_var") as flag]):
                values[n] = tree.Call(made.func, [], [], made.start, made.end)
                notes.append(
                    tree.ExprStmt(tree.Call(_NOTE, [name, flag.value], [], *place), *place)
                )
    if not notes:
        return [statement]
    value = values[0] if isinstance(value, tree.Call) else tree.Tuple(values, *place)
    return [tree.Assign(statement.targets, value, *place), *notes]


def _note(reader: Reader, variable: object, is_size: bool) -> None:
    attrs: dict[str, Any] = getattr(reader.frame, "attrs", {})
    if is_size and isinstance(variable, Var):
        attrs[SIZE_VARIABLES] = (*attrs.get(SIZE_VARIABLES, ()), variable)


_NOTE = Evaluated(Contextual(_note))


def with_words(file: tree.File, words: dict[str, str]) -> tree.File:
    """Rename words that stand as strings or after a prefix. A dtype may have lanes."""
    pattern = re.compile(rf"(\w+\.|)({'|'.join(words)})(x\d+|)")

    def renamed(part: tree.Tree) -> tree.Tree | None:
        if not isinstance(part, tree.Name | tree.Constant):
            return None
        word = part.id if isinstance(part, tree.Name) else part.value
        if not (isinstance(word, str) and (found := pattern.fullmatch(word))):
            return None
        return type(part)(f"{found[1]}{words[found[2]]}{found[3]}", part.start, part.end)

    return cast(tree.File, rewrite(file, renamed))
