"""The comment `# irdsl: ignore[CODE, ...]`, which silences findings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache

from irdsl.ir.errors import Diagnostic, Unreadable
from irdsl.ir.span import Source
from irdsl.syntax import tree
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.walk import walk

IGNORE = re.compile(r"#\s*irdsl:\s*ignore\[([^\]\n]*)\]")

Stretch = tuple[str, int, int]  # a code, and the offsets between which it is ignored


def unsuppressed(findings: Iterable[Diagnostic], ignored: Iterable[str] = ()) -> list[Diagnostic]:
    """The findings that neither a comment nor `ignored` silences. Unreadable input always stays."""
    everywhere, stretches = set(ignored), cache(lambda source: list(_stretches(source)))

    def is_silenced(it: Diagnostic) -> bool:
        places = stretches(it.span.source) if it.span else ()
        at = it.span.start if it.span else 0
        return it.code in everywhere or any(
            it.code == code and a <= at < b for code, a, b in places
        )

    return [it for it in findings if it.code == Unreadable.code or not is_silenced(it)]


def _stretches(source: Source) -> Iterator[Stretch]:
    """After code a comment covers that statement, and on an indented line of its own the next one.
    At the left margin it covers the file."""
    if not IGNORE.search(source.text):
        return
    file = parse_tree(source, [])
    parts = (it for it in walk(file) if not isinstance(it, tree.Comment))
    statements = sorted(_own_text(it) for it in parts if isinstance(it, tree.Stmt))
    for comment in file.comments:
        if not (found := IGNORE.search(comment.text)):
            continue
        line, _ = source.line_bounds(comment.start)
        start, end = 0, len(source.text) + 1
        if comment.start > line:
            covered = [it for it in statements if it[1] > line and it[0] < comment.start]
            covered = covered or [it for it in statements if it[0] > line][:1]
            start, end = (covered[0][0], covered[-1][1]) if covered else (0, 0)
        yield from ((code.strip(), start, end) for code in found[1].split(","))


def _own_text(statement: tree.Stmt) -> tuple[int, int]:
    """Where a statement stands, without its body."""
    body = getattr(statement, "body", None)
    if not body:
        return statement.start, statement.end
    inside = {part for inner in (*body, *getattr(statement, "orelse", ())) for part in walk(inner)}
    header = (part for part in walk(statement) if part is not statement and part not in inside)
    return statement.start, max((part.end for part in header), default=statement.start)
