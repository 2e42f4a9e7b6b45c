"""Saying what is wrong with a line that the grammar refuses."""

from __future__ import annotations

from collections.abc import Callable

from irdsl.ir.errors import shorten
from irdsl.syntax.fault import Fault
from irdsl.syntax.lexer import CUT_OFF, Token
from irdsl.syntax.recovery import CLOSERS, BrokenLine, Piece
from irdsl.syntax.table import END, LITERALS

_PYTHON_ONLY = {"try", "except", "finally", "raise", "del", "yield", "async", "await"}
_EXPECTED = (",", ")", "]", "}", "(", ":", "=", "in", "else", "import", "def", "class")


def explain(line: BrokenLine, cause: Token | Fault, accepts: Callable[[str], bool]) -> Fault:
    """`accepts` tells whether a terminal could have come in the place of the error."""
    last_line = not line.text[line.end : line.end + 200].strip()
    if isinstance(cause, Fault):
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
        return Fault(message + CUT_OFF * cut, line.words[-1].end, line.words[-1].end + 1)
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


def _at(piece: Piece, message: str) -> Fault:
    return Fault(message, piece.start, piece.end)
