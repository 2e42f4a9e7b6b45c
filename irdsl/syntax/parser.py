"""Text to syntax tree, by a loop over the LALR table that Lark built from the grammar."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from irdsl.ir.collector import paused_gc
from irdsl.ir.errors import ParseError, Unreadable
from irdsl.ir.span import Source, Span
from irdsl.syntax.lexer import CUT_OFF, Lexer
from irdsl.syntax.limits import MAX_CHARACTERS, MAX_ERRORS, skip_too_deep
from irdsl.syntax.table import BOTTOM, Rejected, Stack, Token, accepts, run
from irdsl.syntax.tree import Expr, File, InvalidSyntax, Skipped, Stmt, Tree

SHORTEST_SHARED = 8000  # a shorter text repeats too little to gain from `share`


def parse_tree(source: Source, errors: list[ParseError] | None = None, share: bool = False) -> File:
    """The syntax tree of a text.

    The first error is raised, unless a list is given. Then errors are added to it, and each line
    that cannot be read stands in the tree as a `Skipped`.

    With `share`, repeats of a simple call or subscript, such as `T.int64(1)` or `A[i, j]`, may have
    the very children of the first. That is faster, but those children's offsets are the first's.
    """
    if len(source.text) > MAX_CHARACTERS:
        message = f"the text is longer than the limit of {MAX_CHARACTERS:,} characters"
        raise Unreadable(message, Span(source, 0, 1))
    with paused_gc():
        return _Parser(source, errors).parse(share and len(source.text) >= SHORTEST_SHARED)


class _Parser:
    def __init__(self, source: Source, errors: list[ParseError] | None) -> None:
        self.source, self.errors, self.failures = source, errors, 0

    def parse(self, share: bool) -> File:
        text = self.source.text
        lexer = Lexer(text, self.report, share)
        stack, tokens = BOTTOM, lexer.lines(0)
        inserted: Iterable[Token] = ()
        while True:
            try:
                body: list[Stmt] = run(run(stack, inserted), tokens)[2][1]
                break
            except Rejected as rejected:
                stack, cause = rejected.stack, rejected.cause
            match cause:
                case "SHARED", Expr() as tree:
                    inserted = lexer.taken_apart(tree.start, tree.end)
                    continue
            inserted, tokens = (), self.recover(lexer, stack, cause, tokens)
            stack = _unwound(stack)[0]
        if self.failures:
            from irdsl.syntax.recovery import absorb_definitions

            absorb_definitions(body, text)
        for error in skip_too_deep(body, text):
            self.report(error)
        file = File(body, lexer.comments, 0, len(text))
        file.words = lexer.words()
        return file

    def recover(
        self, lexer: Lexer, stack: Stack, cause: Token | InvalidSyntax, rest: Iterator[Token]
    ) -> Iterator[Token]:
        """Report an error, and return the tokens to go on with."""
        from irdsl.syntax.recovery import BrokenLine, explain

        text = self.source.text
        self.failures += 1
        block_ends = isinstance(cause, tuple) and cause[0] == "DEDENT"
        if isinstance(cause, tuple) and (block_ends or lexer.line_start > len(text)):
            start, end = stack[2][1].start, stack[2][1].end  # only a decorator needs a next line
            message = "expected a function or class after this decorator"
            self.report(InvalidSyntax(message + CUT_OFF * (not block_ends), start, end))
            return chain([("SKIPPED", Skipped([], [], start, end)), cause], rest)
        line = BrokenLine(text, lexer.line_start, lexer.indents[-1], _offset(cause))
        if not (line.is_later_branch and _follows_skipped(stack)):
            self.report(explain(line, cause, lambda terminal: accepts(stack, terminal)))
        end = len(text) if self.failures >= MAX_ERRORS else line.end
        for gap, start in line.gaps:
            lexer.keep_comments(gap, start)
        start = _decorated_start(text, _unwound(stack)[1], line.start)
        skipped = Skipped(line.bound_names(), [], start, end)
        return chain([("SKIPPED", skipped)], lexer.lines(end, after_skipped=True))

    def report(self, invalid: InvalidSyntax) -> None:
        error = Unreadable(invalid.message, Span(self.source, invalid.start, invalid.end))
        if self.errors is None:
            raise error from None
        self.errors.append(error)


def _unwound(stack: Stack) -> tuple[Stack, object]:
    """The stack as it was before the latest statement, and that statement's first value."""
    value = None
    while not accepts(stack, "SKIPPED"):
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


def _offset(cause: Token | InvalidSyntax) -> int:
    where = cause if isinstance(cause, InvalidSyntax) else cause[1]
    assert isinstance(where, int | Tree | InvalidSyntax)
    return where - 1 if isinstance(where, int) else where.start
