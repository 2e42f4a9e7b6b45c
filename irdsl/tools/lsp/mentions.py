"""Every place in a syntax tree where a name is written, whether or not it could be read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from keyword import iskeyword
from typing import Literal, NamedTuple

from irdsl.sources.units.bindings import statements_in
from irdsl.syntax import tree
from irdsl.syntax.lexer import pieces
from irdsl.syntax.walk import blocks, children, last_word, walk

# Calls whose strings may name symbolic dimensions, and which argument holds them.
SHAPE_ARGUMENT = {
    "Tensor": 0,
    "DTensor": 0,
    "Shape": 0,
    "Buffer": 0,
    "match_buffer": 1,
    "TypeVar": 0,
}
SHAPE_KEYWORDS = ("shape", "values", "strides")
NAME_IN_STRING = re.compile(r"(?<![\w.])[^\W\d]\w*(?![\w.(])")

Role = Literal["use", "target", "annotated", "parameter", "function", "string"]


class Mention(NamedTuple):
    """`path` may be dotted. `scope` is where the outermost function around it starts, or -1."""

    start: int
    path: str
    role: Role
    scope: int


def mentions(file: tree.File, text: str) -> list[Mention]:
    found: dict[int, Mention] = {}
    pending: list[tuple[tree.Tree, int]] = [(statement, -1) for statement in file.body]
    while pending:
        part, scope = pending.pop()
        if isinstance(part, tree.Definition):
            found[part.name.start] = Mention(part.name.start, part.name.id, "function", scope)
        is_function = isinstance(part, tree.FunctionDef | tree.Skipped) and bool(part.body)
        inner = part.start if is_function and scope < 0 else scope
        for start, path, role in _own_mentions(part, text):
            found.setdefault(start, Mention(start, path, role, inner))
        pending += [(child, inner) for child in children(part)]
    return sorted(found.values())


def branch_results(file: tree.File) -> Iterator[tuple[int, int]]:
    """The places at which both branches of an `if` bind one name, and so make one variable."""
    for statement in statements_in(file.body):
        if isinstance(statement, tree.If):
            first, second = _result(statement.body), _result(statement.orelse)
            if first and second and first.id == second.id:
                yield first.start, second.start


def _result(body: list[tree.Stmt]) -> tree.Name | None:
    """The name that a branch binds last. That may be in a block, and before an `R.output`."""
    while True:
        last = next((it for it in reversed(body) if not isinstance(it, tree.ExprStmt)), None)
        if not isinstance(last, tree.If | tree.With):
            break
        body = last.body
    if isinstance(last, tree.FunctionDef):
        return last.name
    targets = _targets(last) if last and not blocks(last) else []
    return targets[0] if targets and isinstance(targets[0], tree.Name) else None


def _targets(part: tree.Tree) -> list[tree.Expr]:
    if isinstance(part, tree.Assign):
        return part.targets
    if isinstance(part, tree.With):
        return [target for _, target in part.items if target]
    return [part.target] if isinstance(part, tree.AnnAssign | tree.For | tree.Clause) else []


def _name_start(name: tree.Tree, text: str) -> int:
    """A name's span takes in any brackets around it, and a parameter's its stars."""
    start = name.start
    while text[start : start + 1] in ("(", "*", " ", "\n"):
        start += 1
    return start


def _own_mentions(part: tree.Tree, text: str) -> Iterator[tuple[int, str, Role]]:
    if isinstance(part, tree.Name):
        yield _name_start(part, text), part.id, "use"
    elif isinstance(part, tree.Parameter) and (name := part.name.strip("*/")):
        yield _name_start(part, text), name, "parameter"
    elif isinstance(part, tree.Call):
        yield from _dimension_names(part, text)
    elif isinstance(part, tree.Skipped):
        yield from _broken_line(part, text)
    for target in _targets(part):
        if not isinstance(target, tree.Subscript):
            role: Role = "target" if isinstance(part, tree.Assign) else "annotated"
            names = (it for it in walk(target) if isinstance(it, tree.Name))
            yield from ((_name_start(it, text), it.id, role) for it in names)


def _dimension_names(call: tree.Call, text: str) -> Iterator[tuple[int, str, Role]]:
    callee = last_word(call)
    if callee not in SHAPE_ARGUMENT:
        return
    position = SHAPE_ARGUMENT[callee]
    named = [keyword.value for keyword in call.keywords if keyword.name in SHAPE_KEYWORDS]
    for shape in [*call.args[position : position + 1], *named]:
        for item in getattr(shape, "items", [shape] if callee == "TypeVar" else []):
            if isinstance(item, tree.Constant) and isinstance(item.value, str):
                for found in NAME_IN_STRING.finditer(text, item.start, item.end):
                    yield found.start(), found[0], "string"


def _broken_line(line: tree.Skipped, text: str) -> Iterator[tuple[int, str, Role]]:
    """With no tree to go by, any word that is no keyword argument counts."""
    stop = line.body[0].start if line.body else line.end
    end, nesting = line.start, 0
    unbound = set(line.names)
    for piece in pieces(text, line.start, stop):
        end += len(piece)
        word = piece.strip()
        nesting += (word == "(") - (word == ")")
        is_argument = nesting and re.match(r"=[^=]", text[end : end + 2])
        if word.partition(".")[0].isidentifier() and not iskeyword(word) and not is_argument:
            yield end - len(word), word, "annotated" if word in unbound else "use"
            unbound.discard(word)
