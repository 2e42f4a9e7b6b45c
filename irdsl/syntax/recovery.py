"""Error recovery: how far a broken line reaches, what it would have bound, and what is wrong."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from irdsl.ir.errors import shorten
from irdsl.ir.span import Source
from irdsl.syntax.lexer import CUT_OFF, SPACES, indentation, pieces
from irdsl.syntax.limits import MAX_BRACKETS
from irdsl.syntax.table import END, LITERALS, Token
from irdsl.syntax.tree import Definition, InvalidSyntax, Skipped, Stmt
from irdsl.syntax.walk import blocks

CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LOOKAHEAD = 400  # how many tokens past an error and a line's likely end a bracket may still close
_PYTHON_ONLY = {"try", "except", "finally", "raise", "del", "yield", "async", "await"}
_EXPECTED = (",", ")", "]", "}", "(", ":", "=", "in", "else", "import", "def", "class")


class Piece(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class BrokenLine:
    """The logical line that starts at an offset and holds an error.

    If a bracket is never closed, the line is taken to end where the next statement seems to start.
    """

    def __init__(self, text: str, start: int, indent: str, error: int) -> None:
        self.text, self.start, self.indent, self.error = text, start, indent, error
        self.end = len(text)
        self.words: list[Piece] = []
        self.gaps: list[Piece] = []
        self.unclosed: Piece | None = None
        self.open_at_error: Piece | None = None
        self._scan()
        self.words = [word for word in self.words if word.start < self.end]
        self.gaps = [gap for gap in self.gaps if gap.start < self.end]

    def _scan(self) -> None:
        opened: list[Piece] = []
        guess: tuple[int, Piece] | None = None
        end, lookahead = self.start, _LOOKAHEAD
        for raw in pieces(self.text, self.start, len(self.text)):
            end += len(raw)
            text = raw.lstrip(SPACES)
            piece = Piece(text, end - len(text))
            if piece.start <= self.error:
                self.open_at_error = opened[-1] if opened else None
            elif guess and (lookahead := lookahead - 1) < 0:
                break
            if len(opened) > MAX_BRACKETS + 1:  # there is nothing more to learn from them
                self.end = Source(self.text).line_bounds(end - 1)[1]
                return
            if text[0] not in "\n#":
                self.words.append(piece)
                if text in CLOSERS:
                    opened.append(piece)
                elif text in CLOSERS.values() and opened:
                    opened.pop()
            elif not opened:
                self.end = end - len(raw)
                return
            else:
                self.gaps.append(piece)
                if not guess and self._seems_to_end(piece):
                    guess = end - len(raw), opened[-1]
        if guess:
            self.end, self.unclosed = guess

    def _seems_to_end(self, gap: Piece) -> bool:
        indent = indentation(gap.text)
        closes = self.text[gap.end : gap.end + 1] in CLOSERS.values()
        return self.words[-1].text == ":" or (len(indent) <= len(self.indent) and not closes)

    @property
    def first_word(self) -> str:
        return self.words[0].text if self.words else ""

    @property
    def is_later_branch(self) -> bool:
        return self.first_word in ("elif", "else", "except", "finally")

    def bound_names(self) -> list[str]:
        words = [word.text for word in self.words]
        if self.first_word in ("def", "class"):
            bound = words[1:2]
        elif self.first_word in ("import", "from", "async"):
            bound = words
        elif self.first_word in ("for", "with"):
            split = next((i for i, word in enumerate(words) if word in ("in", "as")), len(words))
            bound = words[:split] if self.first_word == "for" else words[split:]
        elif self.first_word in LITERALS and self.first_word != "(":
            bound = []
        else:
            rest = (word for word in words[1:] if not word.isidentifier() and word not in ",*")
            after = next(rest, None)  # `x = `, but not `x[i] = ` or `f(`
            stop = words.index(after, 1) if after else len(words)
            bound = words[: stop - (after in ("(", "["))]
        return [word for word in bound if word.isidentifier() and word not in LITERALS]


def absorb_definitions(body: list[Stmt], text: str) -> None:
    """Move each definition whose decorator was skipped into that Skipped."""
    pending = [body]
    for block in pending:
        kept: list[Stmt] = []
        for statement in block:
            pending += blocks(statement)
            last = kept[-1] if kept else None
            if (
                isinstance(statement, Definition)
                and isinstance(last, Skipped)
                and text.startswith("@", last.start)
                and not (last.body or last.names)
            ):
                kept[-1] = Skipped([statement.name.id], [statement], last.start, statement.end)
            else:
                kept.append(statement)
        block[:] = kept


def explain(
    line: BrokenLine, cause: Token | InvalidSyntax, accepts: Callable[[str], bool]
) -> InvalidSyntax:
    """`accepts` tells whether a terminal could have come in the place of the error."""
    last_line = not line.text[line.end : line.end + 200].strip()
    if isinstance(cause, InvalidSyntax):
        if last_line and cause.end >= len(line.text) - 1 and "never closed" in cause.message:
            cause.message += CUT_OFF
        return cause
    first = line.words[0]
    if first.text in _PYTHON_ONLY or (first.text == "match" and line.words[-1].text == ":"):
        return _at(first, f"Python's '{first.text}' is not part of TVMScript")
    terminal = cause[0]
    bracket = line.unclosed
    if bracket and (
        terminal == END or line.error >= line.end or line.words[-1].start <= line.error
    ):
        return _at(bracket, f"this '{bracket.text}' is never closed{CUT_OFF * last_line}")
    if terminal == END:
        return _at(line.words[-1], f"the text ends in the middle of a statement{CUT_OFF}")
    if terminal == "NEWLINE":
        message = f"expected {_expected(accepts)} at the end of this line"
        cut = line.end == len(line.text)
        return InvalidSyntax(message + CUT_OFF * cut, line.words[-1].end, line.words[-1].end + 1)
    index = next((i for i, word in enumerate(line.words) if word.end > line.error), -1)
    return _at(line.words[index], _misplaced(line, index, accepts))


def _misplaced(line: BrokenLine, index: int, accepts: Callable[[str], bool]) -> str:
    found = line.words[index].text
    before = line.words[index - 1].text if index else ""
    opening = line.open_at_error
    if found in CLOSERS.values() and not opening:
        return f"this '{found}' closes no bracket"
    if opening and found in CLOSERS.values() and found != CLOSERS[opening.text]:
        return f"expected '{CLOSERS[opening.text]}' to close the '{opening.text}', found '{found}'"
    if found in ("elif", "else") and not index:
        return f"this '{found}' follows no 'if'"
    if line.text.startswith(":=", line.words[index].start):
        return "Python's ':=' is not part of TVMScript"
    if before in _PYTHON_ONLY:
        return f"Python's '{before}' is not part of TVMScript"
    in_keywords = not accepts("+") and (accepts("**") or (accepts("=") and not accepts(":")))
    if in_keywords and opening and before != "=" and line.first_word != "def":
        return "a positional argument cannot follow a keyword argument"
    expected = "a statement" if accepts("pass") else _expected(accepts)
    hint = (
        ", which is a keyword" if found in LITERALS and found.isalpha() and accepts("NAME") else ""
    )
    return f"expected {expected}, found '{shorten(found, 40)}'{hint}"


def _expected(accepts: Callable[[str], bool]) -> str:
    if accepts("NUMBER"):
        return "an expression"
    if accepts("NAME"):
        return "a name"
    ends_line = accepts("NEWLINE")
    marks = [mark for mark in _EXPECTED if accepts(mark)]
    if accepts("+"):  # after an operand, leave out whatever would merely continue it
        marks = [mark for mark in marks if mark not in ("(", "in") and not ends_line]
    elif accepts("in"):
        marks = ["in"]
    choices = [f"'{mark}'" for mark in marks] + ["the end of the line"] * ends_line
    return " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]])) or "an operator"


def _at(piece: Piece, message: str) -> InvalidSyntax:
    return InvalidSyntax(message, piece.start, piece.end)
