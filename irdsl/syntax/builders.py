"""What each rule of the grammar builds from its children.

A bracket, `,`, `:` or `=` arrives as the offset just after it, and any other mark or keyword as a
Name. An optional child that is left out is None, or is not passed if nothing follows it.
"""

from __future__ import annotations

from typing import TypeVar

from irdsl.syntax import tree as t
from irdsl.syntax.tree import (
    Binary,
    Call,
    Expr,
    InvalidSyntax,
    Keyword,
    Name,
    Stmt,
    Subscript,
    Tuple,
)

Item = TypeVar("Item")
Mark = int
Suite = list[Stmt] | None  # one that may be left out
Context = tuple[Expr, Expr | None]
Entry = tuple[Expr | None, Expr]
Alias = tuple[str, str | None, int]  # with the offset of its end, as `Imported` has
Imported = tuple[list[Alias], int]

# Lists


def empty() -> list[Stmt]:
    return []


def first(value: Item, _: object = None, __: object = None) -> Item:
    return value


def second(_: object, value: Item, *__: object) -> Item:
    return value


def listed(item: Item, _: object = None) -> list[Item]:
    return [item]


def both(one: Item, other: Item) -> list[Item]:
    return [one, other]


def pair(one: Item, _: object, other: Item) -> list[Item]:
    return [one, other]


def added(items: list[Item], _: object, item: Item) -> list[Item]:
    items.append(item)
    return items


def appended(items: list[Item], item: Item, _: object = None) -> list[Item]:
    items.append(item)
    return items


def extended(items: list[Item], more: list[Item]) -> list[Item]:
    items += more
    return items


# Simple statements


def expression_statement(value: Expr) -> Stmt:
    return t.ExprStmt(value, value.start, value.end)


def assignment(left: Expr, _: Mark, value: Expr) -> t.Assign:
    if type(left) is not Name:
        _check_target(left)
    return t.Assign([left], value, left.start, value.end)


def chained_assignment(chain: t.Assign, _: Mark, value: Expr) -> t.Assign:
    _check_target(chain.value)
    chain.targets.append(chain.value)
    chain.value, chain.end = value, value.end
    return chain


def annotated_assignment(
    left: Expr, _: Mark, annotation: Expr, __: Mark | None = None, value: Expr | None = None
) -> Stmt:
    if type(left) is not Name:
        _check_target(left, unpacks=False)
    return t.AnnAssign(left, annotation, value, left.start, (value or annotation).end)


def augmented_assignment(left: Expr, op: Name, value: Expr) -> Stmt:
    _check_target(left, unpacks=False)
    return t.AugAssign(left, op.id[:-1], value, left.start, value.end)


def _check_target(left: Expr, unpacks: bool = True) -> None:
    pending = [left]
    for part in pending:
        if unpacks and isinstance(part, (Tuple, t.List)):
            pending += part.items
        elif unpacks and isinstance(part, t.Starred):
            pending.append(part.value)
        elif not isinstance(part, (Name, Subscript, t.Attribute)):
            hint = "; an element is written with square brackets" * isinstance(part, Call)
            raise InvalidSyntax(f"cannot assign to this expression{hint}", part.start, part.end)


def return_statement(keyword: Name, value: Expr | None = None) -> Stmt:
    return t.Return(value, keyword.start, (value or keyword).end)


def assert_statement(keyword: Name, test: Expr, _: Mark = 0, message: Expr | None = None) -> Stmt:
    return t.Assert(test, message, keyword.start, (message or test).end)


def word(keyword: Name) -> Stmt:
    return t.Word(keyword.id, keyword.start, keyword.end)


def nonlocal_statement(keyword: Name, names: list[Name]) -> Stmt:
    return t.Nonlocal(keyword.id, [name.id for name in names], keyword.start, names[-1].end)


def plain_name(name: Name) -> Name:
    if "." in name.id:
        raise InvalidSyntax("expected a name without dots", name.start, name.end)
    return name


def import_statement(keyword: Name, aliases: list[Alias]) -> Stmt:
    return t.Import(None, [alias[:2] for alias in aliases], keyword.start, aliases[-1][2])


def import_from(keyword: Name, module: Name, _: Name, names: Imported) -> Stmt:
    return t.Import(module.id, [alias[:2] for alias in names[0]], keyword.start, names[1])


def relative_module(dots: Expr, rest: Name | None = None) -> Name:
    path = "." * (dots.end - dots.start) + (rest.id if rest else "")
    return Name(path, dots.start, (rest or dots).end)


def imported(aliases: list[Alias]) -> Imported:
    return aliases, aliases[-1][2]


def imported_in_brackets(_: Mark, aliases: list[Alias], __: object, closing: Mark) -> Imported:
    return aliases, closing


def imported_all(star: Name) -> Imported:
    return [alias(star)], star.end


def alias(name: Name, _: Name | None = None, new: Name | None = None) -> Alias:
    return name.id, new.id if new else None, (new or name).end


# Compound statements


def block(_: int, __: int, body: list[Stmt], ___: int) -> list[Stmt]:
    return body


def skipped(line: t.Skipped, _: int = 0, body: Suite = None, __: int = 0) -> Stmt:
    return t.Skipped(line.names, body, line.start, body[-1].end) if body else line


def first_branch(keyword: Name, test: Expr, _: Mark, body: list[Stmt]) -> list[t.If]:
    return [t.If(test, body, [], keyword.start, body[-1].end)]


def next_branch(
    branches: list[t.If], keyword: Name, test: Expr, colon: Mark, body: list[Stmt]
) -> list[t.If]:
    return extended(branches, first_branch(keyword, test, colon, body))


def if_statement(branches: list[t.If], _: object = 0, __: Mark = 0, orelse: Suite = None) -> Stmt:
    for branch in reversed(branches):
        if orelse:
            branch.orelse, branch.end = orelse, orelse[-1].end
        orelse = [branch]
    return branches[0]


def for_statement(
    keyword: Name, left: Expr, _: Name, source: Expr, __: Mark, body: list[Stmt]
) -> Stmt:
    return t.For(left, source, body, keyword.start, body[-1].end)


def assignable(value: Expr) -> Expr:
    if type(value) is not Name:
        _check_target(value)
    return value


def while_statement(keyword: Name, test: Expr, _: Mark, body: list[Stmt]) -> Stmt:
    return t.While(test, body, keyword.start, body[-1].end)


def with_statement(keyword: Name, contexts: list[Context], _: Mark, body: list[Stmt]) -> Stmt:
    value, name = contexts[0]
    if type(value) is Tuple and value.items and not name and len(contexts) == 1:
        contexts = [(item, None) for item in value.items]
    return t.With(contexts, body, keyword.start, body[-1].end)


def context(value: Expr, _: Name | None = None, name: Expr | None = None) -> Context:
    return value, name


def named_contexts(
    before: Expr | list[Expr] | None, _: Mark | None, value: Expr, __: Name, name: Expr
) -> list[Context]:
    unnamed = [before] if isinstance(before, Expr) else before or []
    return [*map(context, unnamed), (value, name)]


def decorated(decorators: list[Expr], definition: t.Definition) -> Stmt:
    definition.decorators = decorators
    return definition


def function(
    keyword: Name,
    name: Name | None,
    _open_types: Mark | None,
    types: list[t.Parameter] | None,
    _close_types: Mark | None,
    _open: Mark,
    parameters: list[t.Parameter] | None,
    _close: Mark,
    _arrow: Name | None,
    returns: Expr | None,
    _colon: Mark,
    body: list[Stmt],
) -> Stmt:
    start, end = keyword.start, body[-1].end
    name = name or Name("", start, keyword.end)
    return t.FunctionDef([], name, types or [], parameters or [], returns, body, start, end)


def class_definition(
    keyword: Name,
    name: Name,
    _open: Mark | None,
    bases: list[Expr] | None,
    _close: Mark | None,
    _colon: Mark,
    body: list[Stmt],
) -> Stmt:
    return t.ClassDef([], name, bases or [], body, keyword.start, body[-1].end)


def parameter(
    name: Name, _: Mark = 0, kind: Expr | None = None, __: Mark = 0, default: Expr | None = None
) -> t.Parameter:
    end = (default or kind or name).end
    return t.Parameter(name.id, kind, default, name.start, end)


def lambda_parameter(name: Name, _: Mark | None = None, default: Expr | None = None) -> t.Parameter:
    return parameter(name, default=default)


def starred_name(stars: Name, name: Name) -> Name:
    return Name(stars.id + name.id, stars.start, name.end)


# Operators


def conditional(body: Expr, _: Name, test: Expr, __: Name, orelse: Expr) -> Expr:
    return t.Conditional(body, test, orelse, body.start, orelse.end)


def lambda_expression(
    keyword: Name, parameters: list[t.Parameter] | None, _: Mark | None, __: Mark, body: Expr
) -> Expr:
    return t.Lambda(parameters or [], body, keyword.start, body.end)


def binary(left: Expr, op: Name, right: Expr) -> Expr:
    return Binary(op.id, left, right, left.start, right.end)


def unary(op: Name, operand: Expr) -> Expr:
    return t.Unary(op.id, operand, op.start, operand.end)


def starred(star: Name, value: Expr) -> Expr:
    return t.Starred(value, star.start, value.end)


def comparison(left: Expr, op: Name, right: Expr) -> t.Compare:
    return t.Compare([op.id], [left, right], left.start, right.end)


def chained_comparison(chain: t.Compare, op: Name, right: Expr) -> t.Compare:
    chain.ops.append(op.id)
    chain.operands.append(right)
    chain.end = right.end
    return chain


def two_words(one: Name, other: Name) -> Name:
    return Name(f"{one.id} {other.id}", one.start, other.end)


# Attributes, subscripts and calls


def attribute(value: Expr, _: Name, path: Name) -> Expr:
    if type(value) is Name:
        return Name(f"{value.id}.{path.id}", value.start, path.end)
    end = path.start - 1
    for name in path.id.split("."):
        end += len(name) + 1
        value = t.Attribute(value, name, value.start, end)
    return value


def subscript(value: Expr, _: Mark, index: Expr, closing: Mark) -> Expr:
    return Subscript(value, index, value.start, closing)


def slice_position(
    lower: Expr | None,
    colon: Mark,
    upper: Expr | None = None,
    second_colon: Mark | None = None,
    step: Expr | None = None,
) -> Expr:
    end = step.end if step else second_colon or (upper.end if upper else colon)
    return t.Slice(lower, upper, step, lower.start if lower else colon - 1, end)


def call_nothing(func: Expr, _: Mark, closing: Mark) -> Expr:
    return Call(func, [], [], func.start, closing)


def call_one(func: Expr, _: Mark, argument: Expr, closing: Mark) -> Expr:
    return Call(func, [argument], [], func.start, closing)


def call(func: Expr, _: Mark, arguments: list[Expr], closing: Mark) -> Expr:
    return Call(func, arguments, [], func.start, closing)


def call_keywords(func: Expr, _: Mark, keywords: list[Keyword], closing: Mark) -> Expr:
    return call_and_keywords(func, _, [], _, keywords, closing)


def call_one_and_keywords(
    func: Expr, _: Mark, argument: Expr, __: Mark, keywords: list[Keyword], closing: Mark
) -> Expr:
    return call_and_keywords(func, _, [argument], __, keywords, closing)


def call_and_keywords(
    func: Expr, _: Mark, arguments: list[Expr], __: Mark, keywords: list[Keyword], closing: Mark
) -> Expr:
    if len(keywords) > 1:
        seen = set()
        for given in keywords:
            if given.name in seen and given.name not in (None, "*"):
                raise InvalidSyntax(
                    f"the argument '{given.name}' is given twice", given.start, given.end
                )
            seen.add(given.name)
        if "*" in seen:
            arguments += [given.value for given in keywords if given.name == "*"]
            keywords = [given for given in keywords if given.name != "*"]
    return Call(func, arguments, keywords, func.start, closing)


def call_generator(
    func: Expr, opening: Mark, element: Expr, clauses: list[t.Clause], closing: Mark
) -> Expr:
    return call_one(func, opening, generator(opening, element, clauses, closing), closing)


def keyword(name: Name, _: Mark, value: Expr) -> Keyword:
    """The name may have dots, since TileLang prints `tl.option=1`."""
    return Keyword(name.id, value, name.start, value.end)


def late_arguments(keywords: list[Keyword], _: Mark, star: Name, value: Expr) -> list[Keyword]:
    """In `f(a=1, *b)`, `*b` waits among the keywords until the call is built."""
    return appended(keywords, Keyword("*", starred(star, value)))


def unpacked_keywords(stars: Name, value: Expr) -> Keyword:
    return Keyword(None, value, stars.start, value.end)


# Displays


def parenthesised(opening: Mark, value: Expr, closing: Mark) -> Expr:
    value.start, value.end = opening - 1, closing
    return value


def single(item: Expr, comma: Mark) -> Expr:
    return Tuple([item], item.start, comma)


def bare_tuple(items: list[Expr], comma: Mark | None = None) -> Expr:
    return Tuple(items, items[0].start, comma or items[-1].end)


def tuple_display(opening: Mark, items: list[Expr] | None, closing: Mark) -> Expr:
    return Tuple(items or [], opening - 1, closing)


def list_display(opening: Mark, items: list[Expr] | None, closing: Mark) -> Expr:
    return t.List(items or [], opening - 1, closing)


def set_display(opening: Mark, items: list[Expr], closing: Mark) -> Expr:
    return t.Set(items, opening - 1, closing)


def dict_display(opening: Mark, entries: list[Entry] | None, closing: Mark) -> Expr:
    return t.Dict(entries or [], opening - 1, closing)


def entry(key: Expr, _: Mark, value: Expr) -> Entry:
    return key, value


def unpacked_entries(_: Name, value: Expr) -> Entry:
    return None, value


def generator(opening: Mark, element: Expr, clauses: list[t.Clause], closing: Mark) -> Expr:
    return t.Comprehension("()", None, element, clauses, opening - 1, closing)


def list_comprehension(opening: Mark, item: Expr, clauses: list[t.Clause], closing: Mark) -> Expr:
    return t.Comprehension("[]", None, item, clauses, opening - 1, closing)


def brace_comprehension(
    opening: Mark, head: Expr, _: object, value: Expr | None, clauses: list[t.Clause], closing: Mark
) -> Expr:
    key = head if value else None
    return t.Comprehension("{}", key, value or head, clauses, opening - 1, closing)


def clause(keyword: Name, left: Expr, _: Name, source: Expr) -> t.Clause:
    return t.Clause(left, source, [], keyword.start, source.end)


def filtered_clause(loop: t.Clause, _: Name, condition: Expr) -> t.Clause:
    loop.conditions.append(condition)
    loop.end = condition.end
    return loop


def joined_strings(strings: list[t.Constant | t.FString]) -> Expr:
    start, end = strings[0].start, strings[-1].end
    parts: list[str | t.Field] = []
    for string in strings:
        parts += string.parts if isinstance(string, t.FString) else [str(string.value)]
    if any(isinstance(string, t.FString) for string in strings):
        return t.FString(parts, start, end)
    return t.Constant("".join(map(str, parts)), start, end)
