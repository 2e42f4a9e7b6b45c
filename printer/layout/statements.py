"""Statements in TVM's style: one to a line, however long."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from irdsl.syntax import tree
from irdsl.syntax.tree import Expr, Stmt

from .expressions import bare_text, expression_text, listed, parameters_text

INDENT = "    "
# TVM nests each `if` in the `else` before it. Python stops reading at 100 levels, so a long
# chain of branches prints with `elif`.
LONGEST_NESTED_CHAIN = 16

Block = tuple[str, list[Stmt]]  # a header, and what is indented below it


def statements_text(statements: list[Stmt]) -> str:
    lines: list[str] = []
    stack: list[tuple[str, Iterator[Stmt | Block]]] = [("", iter(statements))]
    while stack:
        indent, items = stack[-1]
        for item in items:
            if write := SIMPLE.get(type(item)):
                lines.append(f"{indent}{write(item)}\n")
            elif type(item) is tree.Blank:
                lines.append("\n")
            elif isinstance(item, tuple):
                lines.append(f"{indent}{item[0]}:\n")
                stack.append((indent + INDENT, iter(_filled(item[1]))))
                break
            else:
                if isinstance(item, (tree.FunctionDef, tree.ClassDef)):
                    lines += [f"{indent}@{expression_text(each)}\n" for each in item.decorators]
                stack.append((indent, iter(COMPOUND[type(item)](item))))
                break
        else:
            stack.pop()
    return "".join(lines)


def _filled(body: list[Stmt]) -> list[Stmt]:
    for statement in body:
        if not isinstance(statement, (tree.Comment, tree.Blank)):
            return body
    return [*body, tree.Word("pass")]


def _optional(prefix: str, expr: Expr | None) -> str:
    return prefix + expression_text(expr) if expr else ""


def _assign(statement: tree.Assign) -> str:
    unpacks = type(statement.targets[-1]) is tree.Tuple
    value = bare_text(statement.value) if unpacks else expression_text(statement.value)
    return " = ".join([*map(bare_text, statement.targets), value])


def _annotated(statement: tree.AnnAssign) -> str:
    target, annotation = expression_text(statement.target), expression_text(statement.annotation)
    if isinstance(value := statement.value, tree.Tuple) and len(value.items) > 1:
        return f"{target}: {annotation} = {bare_text(value)}"
    return f"{target}: {annotation}{_optional(' = ', value)}"


def _import(statement: tree.Import) -> str:
    names = ", ".join(f"{name} as {alias}" if alias else name for name, alias in statement.names)
    return f"from {statement.module} import {names}" if statement.module else f"import {names}"


def _if(statement: tree.If) -> list[Block]:
    chain = [statement]
    while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], tree.If):
        chain.append(rest[0])
    if len(chain) <= LONGEST_NESTED_CHAIN:
        chain, rest = [statement], statement.orelse
    blocks = [
        (f"{'if' if branch is statement else 'elif'} {expression_text(branch.test)}", branch.body)
        for branch in chain
    ]
    return [*blocks, ("else", rest)] if rest else blocks


def _with(statement: tree.With) -> list[Block]:
    items = [expression_text(value) + _optional(" as ", name) for value, name in statement.items]
    return [(f"with {', '.join(items)}", statement.body)]


def _function(statement: tree.FunctionDef) -> list[Block]:
    generic = f"[{parameters_text(statement.type_parameters)}]" if statement.type_parameters else ""
    signature = f"({parameters_text(statement.parameters)}){_optional(' -> ', statement.returns)}"
    return [(f"def {statement.name.id}{generic}{signature}", statement.body)]


def _class(statement: tree.ClassDef) -> list[Block]:
    bases = f"({listed(statement.bases)})" if statement.bases else ""
    return [(f"class {statement.name.id}{bases}", statement.body)]


SIMPLE: dict[type, Callable[..., str]] = {
    tree.ExprStmt: lambda s: expression_text(s.value),
    tree.Assign: _assign,
    tree.AnnAssign: _annotated,
    tree.AugAssign: lambda s: f"{expression_text(s.target)} {s.op}= {expression_text(s.value)}",
    tree.Return: lambda s: f"return{_optional(' ', s.value)}",
    tree.Assert: lambda s: f"assert {expression_text(s.test)}{_optional(', ', s.message)}",
    tree.Word: lambda s: s.word,
    tree.Nonlocal: lambda s: f"{s.word} {', '.join(s.names)}",
    tree.Import: _import,
    tree.Comment: lambda s: s.text,
}
COMPOUND: dict[type, Callable[..., list[Block]]] = {
    tree.If: _if,
    tree.For: lambda s: [(f"for {bare_text(s.target)} in {expression_text(s.source)}", s.body)],
    tree.While: lambda s: [(f"while {expression_text(s.test)}", s.body)],
    tree.With: _with,
    tree.FunctionDef: _function,
    tree.ClassDef: _class,
}
