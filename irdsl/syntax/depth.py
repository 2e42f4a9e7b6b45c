"""Refusing trees so deep that the reader or the printer would run out of stack."""

from __future__ import annotations

from collections.abc import Callable

from irdsl.syntax.fault import Fault
from irdsl.syntax.limits import MAX_DEPTH
from irdsl.syntax.tree import Binary, Expr, If, Name, Skipped, Stmt, Subscript, Tree
from irdsl.syntax.walk import children, walk

# Each level of an expression takes at least one character that is not among these.
_FLAT = bytes(c for c in range(128) if chr(c).isalnum() or chr(c) in "_,\"'")


def refuse_deep(body: list[Stmt], text: str, report: Callable[[Fault], None]) -> None:
    """Report each statement that is nested too deeply, and put a Skipped in its place."""
    blocks = [(body, MAX_DEPTH)]
    for block, room in blocks:
        for index, statement in enumerate(block):
            inner = getattr(statement, "body", None)
            start, end = statement.start, inner[0].start if inner else statement.end
            if decorators := getattr(statement, "decorators", None):
                start = decorators[0].start
            if (
                end - start > room
                and len(text[start:end].encode("ascii", "ignore").translate(None, _FLAT)) > room
                and (deep := _too_deep(statement, room))
            ):
                message = f"this is nested more than {MAX_DEPTH} levels deep"
                report(Fault(message, deep.start, deep.end))
                block[index] = Skipped(_names(statement), [], statement.start, statement.end)
            elif inner:
                blocks.append((inner, room - 1))
                if type(statement) is If:
                    blocks.append((statement.orelse, room - 1))


def _names(statement: Stmt) -> list[str]:
    """Those that a statement binds."""
    fields = [getattr(statement, field, None) for field in ("name", "target")]
    targets = [*filter(None, fields), *getattr(statement, "targets", ())]
    patterns = (target for target in targets if not isinstance(target, Subscript))
    return [part.id for whole in patterns for part in walk(whole) if isinstance(part, Name)]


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
