"""Quick fixes for findings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from lsprotocol import types

from irdsl.ir.errors import Diagnostic, Unreadable
from irdsl.ir.span import Span
from irdsl.syntax import tree
from irdsl.syntax.walk import called_name, walk
from irdsl.verify.suppression import IGNORE

from .outline import part_tree
from .view import View

SUGGESTION = re.compile(r"did you mean '([^']+)'")
WORDS = re.compile(r"[^\W\d][\w.-]*\w|\w")

Fix = tuple[str, types.TextEdit]  # with its title


def code_actions(view: View, params: types.CodeActionParams) -> list[types.CodeAction]:
    if params.context.only and not any("quickfix".startswith(it) for it in params.context.only):
        return []
    actions = []
    lines = range(params.range.start.line, params.range.end.line + 1)
    for finding in view.findings():
        if finding.span and finding.span.line - 1 in lines:
            fixes = [*_respelling(view, finding, finding.span), *_output(view, finding)]
            actions += [_action(view, finding, it, True) for it in fixes]
            actions += [_action(view, finding, it, False) for it in _silencing(view, finding)]
    return actions


def _action(view: View, finding: Diagnostic, fix: Fix, is_preferred: bool) -> types.CodeAction:
    return types.CodeAction(
        title=fix[0],
        kind=types.CodeActionKind.QuickFix,
        diagnostics=[view.diagnostic(finding)],
        is_preferred=is_preferred,
        edit=types.WorkspaceEdit(changes={view.uri: [fix[1]]}),
    )


def _respelling(view: View, finding: Diagnostic, span: Span) -> Iterator[Fix]:
    """Replace the word of the finding's text that the message calls unknown."""
    if not (found := SUGGESTION.search(finding.message)):
        return
    meant, complaint = found[1], finding.message[: found.start()]
    named = {it for word in WORDS.findall(complaint) for it in _endings(word)}
    candidates = []
    for line in range(span.line - 1, min(span.end_line, len(view.text.lines))):
        for word in WORDS.finditer(view.text.lines[line]):
            touches = (line + 1, word.end() + 1) > (span.line, span.column)
            is_inside = touches and (line + 1, word.start() + 1) < (span.end_line, span.end_column)
            for old, end in _parts(word) if is_inside else ():
                likeness = SequenceMatcher(None, old, meant).ratio()
                rank = old in named, old.count(".") == meant.count("."), likeness
                candidates.append((rank, -line, -end, old))
    if candidates := [it for it in candidates if it[3] != meant]:
        _, line, end, old = max(candidates)
        where = view.text.range(-line, -end - len(old), len(old))
        yield f"Change '{old}' to '{meant}'", types.TextEdit(where, meant)


def _endings(path: str) -> list[str]:
    return [path.split(".", n)[-1] for n in range(path.count(".") + 1)]


def _parts(word: re.Match[str]) -> Iterator[tuple[str, int]]:
    """Each ending of a dotted name, and its first name, with the column at which it stops."""
    yield from ((it, word.end()) for it in _endings(word[0]))
    first = word[0].partition(".")[0]
    yield first, word.start() + len(first)


def _output(view: View, finding: Diagnostic) -> Iterator[Fix]:
    """Make a variable an output of the dataflow block that defines it."""
    if "R.output" not in finding.message or not (finding.notes and view.document.is_script):
        return
    defined = finding.notes[0][1]
    name = defined.source.text[defined.start : defined.end]
    part = view.document.parts.at(defined.line - 1)
    source, statements = part_tree(part)

    def position(offset: int) -> tuple[int, int]:
        line, column = source.position(offset)
        return part.line + line - 1, column - 1

    blocks = (it for statement in statements for it in walk(statement) if isinstance(it, tree.With))
    around = [
        it for it in blocks if position(it.start)[0] < defined.line <= position(it.end)[0] + 1
    ]
    if not (around and name.isidentifier()):
        return
    block = max(around, key=lambda it: it.start)
    last, header = block.body[-1], block.items[0][0]
    match last:
        case tree.ExprStmt(value=tree.Call() as call) if called_name(call).endswith(".output"):
            at, text = (call.args[-1].end, f", {name}") if call.args else (call.end - 1, name)
            line, column = position(at)
        case _:
            prefix = source.text[header.start : header.end].partition(".")[0]
            first, indent = position(block.body[0].start)
            line = position(last.end)[0]
            column = len(view.text.lines[line])
            text = f"{view.text.line_end}{view.text.lines[first][:indent]}{prefix}.output({name})"
    yield f"Add '{name}' to R.output", types.TextEdit(view.text.range(line, column, 0), text)


def _silencing(view: View, finding: Diagnostic) -> Iterator[Fix]:
    if finding.span is None or finding.code == Unreadable.code:
        return
    comment, number = f"# irdsl: ignore[{finding.code}]", finding.span.line - 1
    line = view.text.lines[number]
    if found := IGNORE.search(line):
        column, text = found.end(1), f", {finding.code}"
    else:
        column, text = len(line), f"  {comment}"
    if not line.endswith("\\"):
        edit = types.TextEdit(view.text.range(number, column, 0), text)
        yield f"Ignore {finding.code} on this line", edit
    top = view.text.range(int(view.text.lines[0].startswith("#!")), 0, 0)
    yield f"Ignore {finding.code} in this file", types.TextEdit(top, comment + view.text.line_end)
