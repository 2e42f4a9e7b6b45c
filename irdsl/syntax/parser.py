"""Text to syntax tree, by a loop over the LALR table that Lark built from the grammar."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from irdsl.errors import ParseError
from irdsl.ir.span import Source, Span
from irdsl.syntax import table
from irdsl.syntax.collector import paused_gc
from irdsl.syntax.depth import refuse_deep
from irdsl.syntax.fault import Fault
from irdsl.syntax.lexer import Lexer, Token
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
        raise ParseError(message, Span(source, 0, 1))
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

    def parse(self) -> File:
        text = self.source.text
        lexer = Lexer(text, self.report, self.expression)
        stack, tokens = _BOTTOM, lexer.lines(0)
        failures = 0
        while True:
            try:
                body: list[Stmt] = _run(stack, tokens)[2][1]
                break
            except _Stuck as stuck:
                stack, cause = stuck.stack, stuck.cause
            failures += 1
            tokens = self.recover(lexer, stack, cause, tokens, give_up=failures >= MAX_ERRORS)
            while table.action(stack[0], "SKIPPED") is None:
                stack = stack[2]
        if failures:
            from irdsl.syntax.recovery import absorb_definitions

            absorb_definitions(body, text)
        refuse_deep(body, text, self.report)
        return File(body, lexer.comments, 0, len(text))

    def recover(
        self, lexer: Lexer, stack: Stack, cause: Token | Fault, rest: Iterator[Token], give_up: bool
    ) -> Iterator[Token]:
        """Report an error, and return the tokens to go on with."""
        from irdsl.syntax.messages import explain
        from irdsl.syntax.recovery import BrokenLine

        text = self.source.text
        if (
            not isinstance(cause, Fault)
            and cause[0] in ("DEDENT", END)
            and text_is_done(lexer, cause)
        ):
            decorator = stack[2][1]
            self.report(
                Fault(
                    "expected a function or class after this decorator",
                    decorator.start,
                    decorator.end,
                )
            )
            return chain(
                [("SKIPPED", Skipped([], [], decorator.start, decorator.end)), cause], rest
            )
        line = BrokenLine(text, lexer.line_start, lexer.indents[-1], _offset(cause))
        if not line.follows_skipped(self.last_skipped_indent):
            self.report(explain(line, cause, lambda terminal: _accepts(stack, terminal)))
        self.last_skipped_indent = lexer.indents[-1]
        end = len(text) if give_up else line.end
        for gap, start in line.gaps:
            lexer.keep_comments(gap, start)
        skipped = Skipped(line.bound_names(), [], line.start, end)
        return chain([("SKIPPED", skipped)], lexer.lines(end, after_skipped=True))

    last_skipped_indent: str | None = None

    def report(self, fault: Fault) -> None:
        error = ParseError(fault.message, Span(self.source, fault.start, fault.end))
        if self.errors is None:
            raise error from None
        self.errors.append(error)

    def expression(self, start: int, end: int) -> Expr:
        """The expression in a field of an f-string."""
        tokens = Lexer(self.source.text, self.report, self.expression).tokens(start, end, depth=1)
        bracketed = [("(", start + 1), *tokens]
        bracketed[-1:] = [(")", end), ("NEWLINE", end), (END, end)]
        try:
            statement = _run(_BOTTOM, iter(bracketed))[2][1][0]
        except _Stuck:
            statement = None
        if not isinstance(statement, ExprStmt) or len(bracketed) == 4:
            raise Fault("expected an expression in this field of an f-string", start - 1, end + 1)
        return statement.value


def text_is_done(lexer: Lexer, token: Token) -> bool:
    return token[0] == "DEDENT" or lexer.line_start > len(lexer.text)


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
