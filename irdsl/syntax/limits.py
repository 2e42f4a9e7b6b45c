"""How much text the parser takes. The nesting limits keep later stages within Python's stack."""

from __future__ import annotations

from collections.abc import Iterator

from irdsl.syntax.tree import Binary, Definition, Expr, InvalidSyntax, Skipped, Stmt, Tree
from irdsl.syntax.walk import blocks, bound_names, children

MAX_CHARACTERS = 2**30
MAX_BRACKETS = 200  # as in Python, so TVM reads no more
MAX_INDENTS = 100  # likewise
MAX_DEPTH = 250  # blocks, `elif`s and expressions inside one another; `a + b + c` is one level
MAX_FIELDS = 20  # the fields of f-strings inside one another
MAX_DIGITS = 600  # within what `int` converts, however the interpreter is set
MAX_ERRORS = 1000  # the parser stops recovering after so many

# Each level of an expression takes at least one character that is not among these.
_FLAT = bytes(c for c in range(128) if chr(c).isalnum() or chr(c) in "_,\"'")


def skip_too_deep(body: list[Stmt], text: str) -> Iterator[InvalidSyntax]:
    """Put a Skipped in the place of each statement that is nested too deeply, with an error."""
    pending = [(body, MAX_DEPTH)]
    for block, room in pending:
        for index, statement in enumerate(block):
            start, end = statement.start, statement.end
            if end - start <= room and not isinstance(statement, Definition):
                continue  # each level takes a character at least
            if (inner := blocks(statement)) and inner[0]:
                end = inner[0][0].start
                if isinstance(statement, Definition) and statement.decorators:
                    start = statement.decorators[0].start
            if (
                end - start > room
                and len(text[start:end].encode("ascii", "ignore").translate(None, _FLAT)) > room
                and (deep := _too_deep(statement, room))
            ):
                message = f"this is nested more than {MAX_DEPTH} levels deep"
                yield InvalidSyntax(message, deep.start, deep.end)
                block[index] = Skipped(bound_names([statement]), [], statement.start, statement.end)
            elif inner:
                pending += [(each, room - 1) for each in inner]


def _too_deep(statement: Stmt, room: int) -> Tree | None:
    if room <= 0:
        return statement
    pending = [(part, room) for part in children(statement) if not isinstance(part, Stmt)]
    while pending:
        tree, room = pending.pop()
        if room <= 0:
            return tree
        if tree.end - tree.start < room:  # too short to hold so many levels
            continue
        if type(tree) is Binary:
            pending += [(tree.left, room - (type(tree.left) is not Binary)), (tree.right, room - 1)]
        else:
            pending += [(part, room - isinstance(tree, Expr)) for part in children(tree)]
    return None
