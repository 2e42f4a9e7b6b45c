"""Text to syntax tree, by a loop over the LALR table that Lark built from the grammar."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import ParseError, Unreadable
from irdsl.ir.span import Source, Span
from irdsl.syntax import table
from irdsl.syntax.depth import refuse_deep
from irdsl.syntax.fault import Fault
from irdsl.syntax.lexer import CUT_OFF, Lexer, Token
from irdsl.syntax.limits import MAX_CHARACTERS, MAX_ERRORS
from irdsl.syntax.table import END, START
from irdsl.syntax.tree import Expr, ExprStmt, File, Skipped, Stmt

# A linked stack: a row of the table, a value, and the stack under them.
Stack = tuple[table.Row, Any, Any]
_BOTTOM: Stack = (START, None, None)


def parse_tree(source: Source, errors: list[ParseError] | None = None) -> File:
    """The syntax tree of a text.

    The first error is raised, unless a list is given. Then errors are added to it, and each line
    that cannot be read stands in the tree as a `Skipped`.
    """
    if len(source.text) > MAX_CHARACTERS:
        message = f"the text is longer than the limit of {MAX_CHARACTERS:,} characters"
        raise Unreadable(message, Span(source, 0, 1))
    with paused_gc():
        return _Parser(source, errors).parse()


class _Stuck(Exception):
    """The stack at an error, and the token that did not fit or the fault that was found."""

    def __init__(self, stack: Stack, cause: Token | Fault) -> None:
        self.stack = stack
        self.cause = cause


def _run(stack: Stack, tokens: Iterator[Token]) -> Stack:
    """Shift and reduce. The common sizes of rule are written out, as this loop sets the pace."""
    row = stack[0]
    try:
        for terminal, value in tokens:
            while True:
                try:
                    action = row[terminal]
                except KeyError:
                    action = table.action(row, terminal)
                    if action is None:
                        raise _Stuck(stack, (terminal, value)) from None
                if type(action) is dict:
                    break
                size, build, symbol = action
                if size == 3:
                    _, c, (_, b, (_, a, stack)) = stack
                    built = build(a, b, c)
                elif size == 4:
                    _, d, (_, c, (_, b, (_, a, stack))) = stack
                    built = build(a, b, c, d)
                elif size == 1:
                    _, a, stack = stack
                    built = build(a)
                elif size == 2:
                    _, b, (_, a, stack) = stack
                    built = build(a, b)
                else:
                    children = [None] * size
                    while size:
                        size -= 1
                        _, children[size], stack = stack
                    built = build(*children)
                try:
                    row = stack[0][symbol]
                except KeyError:
                    row = table.goto(stack[0], symbol)
                stack = (row, built, stack)
            row = action
            stack = (row, value, stack)
    except Fault as fault:
        raise _Stuck(stack, fault) from None
    return stack


class _Parser:
    def __init__(self, source: Source, errors: list[ParseError] | None) -> None:
        self.source = source
        self.errors = errors
        self.failures = 0

    def parse(self) -> File:
        text = self.source.text
        lexer = Lexer(text, self.report, self.expression)
        stack, tokens = _BOTTOM, lexer.lines(0)
        while True:
            try:
                body: list[Stmt] = _run(stack, tokens)[2][1]
                break
            except _Stuck as stuck:
                stack, cause = stuck.stack, stuck.cause
            tokens = self.recover(lexer, stack, cause, tokens)
            stack = _unwound(stack)[0]
        if self.failures:
            from irdsl.syntax.recovery import absorb_definitions

            absorb_definitions(body, text)
        refuse_deep(body, text, self.report)
        return File(body, lexer.comments, 0, len(text))

    def recover(
        self, lexer: Lexer, stack: Stack, cause: Token | Fault, rest: Iterator[Token]
    ) -> Iterator[Token]:
        """Report an error, and return the tokens to go on with."""
        from irdsl.syntax.messages import explain
        from irdsl.syntax.recovery import BrokenLine

        text = self.source.text
        self.failures += 1
        block_ends = isinstance(cause, tuple) and cause[0] == "DEDENT"
        if isinstance(cause, tuple) and (block_ends or lexer.line_start > len(text)):
            start, end = stack[2][1].start, stack[2][1].end  # only a decorator needs a next line
            message = "expected a function or class after this decorator"
            self.report(Fault(message + CUT_OFF * (not block_ends), start, end))
            return chain([("SKIPPED", Skipped([], [], start, end)), cause], rest)
        line = BrokenLine(text, lexer.line_start, lexer.indents[-1], _offset(cause))
        if not (line.is_later_branch and _follows_skipped(stack)):
            self.report(explain(line, cause, lambda terminal: _accepts(stack, terminal)))
        end = len(text) if self.failures >= MAX_ERRORS else line.end
        for gap, start in line.gaps:
            lexer.keep_comments(gap, start)
        start = _decorated_start(text, _unwound(stack)[1], line.start)
        skipped = Skipped(line.bound_names(), [], start, end)
        return chain([("SKIPPED", skipped)], lexer.lines(end, after_skipped=True))

    def report(self, fault: Fault) -> None:
        error = Unreadable(fault.message, Span(self.source, fault.start, fault.end))
        if self.errors is None:
            raise error from None
        self.errors.append(error)

    def expression(self, start: int, end: int) -> Expr:
        """The expression in a field of an f-string, read as if the braces were brackets."""
        lexer = Lexer(self.source.text, self.report, self.expression)
        tokens = [("(", start + 1), *lexer.tokens(start, end, depth=1)]
        tokens[-1:] = [(")", end), ("NEWLINE", end), (END, end)]
        try:
            statement = _run(_BOTTOM, iter(tokens))[2][1][0]
        except _Stuck:
            statement = None
        if not isinstance(statement, ExprStmt) or len(tokens) == 4:
            raise Fault("expected an expression in this field of an f-string", start - 1, end + 1)
        return statement.value


def _unwound(stack: Stack) -> tuple[Stack, object]:
    """The stack as it was before the latest statement, and that statement's first value."""
    value = None
    while table.action(stack[0], "SKIPPED") is None:
        _, value, stack = stack
    return stack, value


def _decorated_start(text: str, first: object, line_start: int) -> int:
    """A broken line takes with it the decorators above it."""
    first = first[0] if isinstance(first, list) else first
    if isinstance(first, Expr) and first.start < line_start:
        return text.rfind("@", 0, first.start + 1)
    return line_start


def _follows_skipped(stack: Stack) -> bool:
    """Whether the latest statement is a skipped line, alone or with its block."""
    for _ in range(4):
        if isinstance(stack[1], Skipped):
            return True
        stack = stack[2] or stack
    return False


def _offset(cause: Token | Fault) -> int:
    where = cause if isinstance(cause, Fault) else cause[1]
    return where - 1 if isinstance(where, int) else int(where.start)


def _accepts(stack: Stack, terminal: str) -> bool:
    """Whether a terminal could come next."""
    while type(action := table.action(stack[0], terminal)) is tuple:
        size, _, symbol = action
        for _ in range(size):
            stack = stack[2]
        stack = (table.goto(stack[0], symbol), None, stack)
    return action is not None
