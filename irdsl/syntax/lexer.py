"""Text to tokens, with one regular expression made from the grammar's terminals.

A token is a terminal and its value: a leaf of the tree, or an offset for brackets, `,`, `:`, `=`
(their end) and for layout (its start).
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from sys import intern
from typing import Any

from irdsl.syntax import literals
from irdsl.syntax.fault import Fault
from irdsl.syntax.limits import MAX_BRACKETS, MAX_INDENTS
from irdsl.syntax.table import END, LITERALS, PATTERNS, TOKEN
from irdsl.syntax.tree import Comment, Constant, Expr, Name, Skipped

Token = tuple[str, Any]

SPACES = " \t\f"
CUT_OFF = "; is the text cut off?"
_GAP = re.compile(f"{PATTERNS['SPACE']}*(?:{PATTERNS['NEWLINE']})?")
_OPEN_STRING = r"""(?:"{3}|'{3})[\s\S]*|["'][^\\\n]*(?:\\[\s\S]?[^\\\n]*)*"""
# What is no token matches too, so that the pieces of a text always add up to it.
PIECE = re.compile(f"{PATTERNS['SPACE']}*(?:{TOKEN}|{_OPEN_STRING}|.)")

# The first five groups are tested by number in `Lexer.tokens`, where a look-up would show.
_WORD, _SEPARATOR, _OPENING, _CLOSING, _CONSTANT, _NEWLINE, _FSTRING, _IGNORED, _BAD = range(9)
_MARKS = {
    **dict.fromkeys(",:=", _SEPARATOR),
    **dict.fromkeys("([{", _OPENING),
    **dict.fromkeys(")]}", _CLOSING),
}
_CONSTANTS = {"True": True, "False": False, "None": None, "...": ...}
_new = object.__new__
_LARGEST_BATCH = 1 << 15
_LOOKAHEAD = 4  # how many pieces a cut through a token can spoil, as in `1`, `e`, `+`


def pieces(text: str, start: int, stop: int) -> Iterator[str]:
    """The text cut into tokens, each with the spaces before it, and closed by a line end."""
    return chain.from_iterable(_batches(text, start, stop))


def indentation(gap: str) -> str:
    """That of the line after a NEWLINE token. As in Python, a form feed starts it anew."""
    return gap.rpartition("\n")[2].rpartition("\f")[2]


def _batches(text: str, start: int, stop: int) -> Iterator[list[str]]:
    size = 256
    while start + size < stop:
        batch = PIECE.findall(text, start, start + size)
        start += size - sum(map(len, batch[-_LOOKAHEAD:]))
        del batch[-_LOOKAHEAD:]
        yield batch
        size = min(size * 4, _LARGEST_BATCH) if batch else size * 4
    yield PIECE.findall(text[start:stop] + "\n")


def _classify(piece: str) -> tuple[int, str, Any, int, int]:
    """A piece's group, terminal and value, then its length with and without the spaces."""
    text = piece.lstrip(SPACES)
    group, terminal = _WORD, LITERALS.get(text, "NAME")
    value: object = text
    try:
        if text in _CONSTANTS:
            group, value = _CONSTANT, _CONSTANTS[text]
        elif text in LITERALS:
            group = _MARKS.get(text, _WORD)
        elif text.replace(".", "_").isidentifier() and text[0] != ".":
            value = intern(text)
        else:
            group, terminal, value = _classify_pattern(text)
    except ValueError as error:
        group, value = _BAD, str(error)
    return group, terminal, value, len(piece), len(text)


def _classify_pattern(text: str) -> tuple[int, str, object]:
    if text[0] in "\n#":
        return _NEWLINE, "NEWLINE", indentation(text)
    if text[0] in "0123456789.":
        return _CONSTANT, "NUMBER", literals.number(text)
    if text[-1] in "\"'" and _terminal("STRING").fullmatch(text):
        return _CONSTANT, "STRING", literals.string(text)
    if text[0] in "\"'":
        raise ValueError("this string is never closed")
    for terminal, group in (
        ("AUGMENTED", _WORD),
        ("CONTINUATION", _IGNORED),
        ("FSTRING", _FSTRING),
    ):
        if _terminal(terminal).fullmatch(text):
            return group, terminal, text
    odd = next((c for c in text if not f"a{c}".isidentifier() and c != "."), text[0])
    if "\udc80" <= odd <= "\udcff":
        raise ValueError(literals.NOT_UTF8)
    shown = f"'{odd}'" if odd.isprintable() else ""
    code = f"U+{ord(odd):04X}" if not odd.isascii() or not shown else ""
    raise ValueError(" ".join(filter(None, ["unexpected character", shown, code])))


@cache
def _terminal(name: str) -> re.Pattern[str]:
    return re.compile(PATTERNS[name])


class Lexer:
    """`report` takes the faults of indentation, after which the lexer can go on."""

    def __init__(
        self, text: str, report: Callable[[Fault], None], expression: Callable[[int, int], Expr]
    ) -> None:
        self.text = text
        self.comments: list[Comment] = []
        self.line_start = 0  # of the logical line being read
        self.indents: list[str] = []
        self._odd_indents: set[str] = set()
        self._report = report
        self._expression = expression
        self._known: dict[str, tuple[int, str, Any, int, int]] = {}

    def tokens(self, start: int, stop: int, depth: int = 0) -> Iterator[Token]:
        """The tokens between two offsets, inside `depth` brackets."""
        text, known, indents = self.text, self._known, self.indents
        end = start
        for piece in pieces(text, start, stop):
            try:
                group, terminal, value, size, width = known[piece]
            except KeyError:
                group, terminal, value, size, width = known[piece] = _classify(piece)
            end += size
            if group == 0:
                name = _new(Name)  # a call of `__init__` would cost as much as the rest
                name.id, name.start, name.end = value, end - width, end
                yield terminal, name
            elif group == 1:
                yield terminal, end
            elif group == 2:
                depth += 1
                if depth > MAX_BRACKETS:
                    message = f"brackets are nested more than {MAX_BRACKETS} deep"
                    raise Fault(message, end - 1, end)
                yield terminal, end
            elif group == 3:
                depth -= 1
                yield terminal, end
            elif group == 4:
                constant = _new(Constant)
                constant.value, constant.start, constant.end = value, end - width, end
                yield terminal, constant
            elif group == _NEWLINE:
                if "#" in piece:
                    self.keep_comments(piece, end - size)
                if not depth:
                    yield terminal, end - size
                    self.line_start = end
                    opens = text[end - size - 1] == ":"
                    if opens or value != indents[-1] or end > stop:
                        yield from self._layout(value, opens, end - size)
            elif group == _FSTRING:
                yield terminal, self._fstring(value, end - width)
            elif group == _BAD:
                raise Fault(value, end - width, min(end, stop))
        if self.line_start <= len(text):  # the last line never ended
            yield END, stop

    def lines(self, start: int, after_skipped: bool = False) -> Iterator[Token]:
        """The tokens from the start of the text, or from the end of a skipped line."""
        text = self.text
        found = _GAP.match(text, start)
        assert found
        gap, end = found[0], found.end()
        self.keep_comments(gap, start)
        if not after_skipped:
            self.indents.append(indentation(gap))
        at_end = end == len(text)
        self.line_start = end + at_end
        layout = self._layout(indentation(gap), None if after_skipped else False, start)
        return layout if at_end else chain(layout, self.tokens(end, len(text)))

    def keep_comments(self, gap: str, start: int) -> None:
        for found in re.finditer("#.*", gap):
            text, at = found[0].rstrip(), start + found.start()
            if not self.comments or self.comments[-1].start < at:
                self.comments.append(Comment(text, at, at + len(text)))

    def _fstring(self, text: str, start: int) -> Expr:
        try:
            return literals.fstring(text, start, self._expression)
        except ValueError as error:
            raise Fault(str(error), start, start + len(text)) from None

    def _layout(self, indent: str, opens: bool | None, before: int) -> Iterator[Token]:
        """What goes before a new line, given where the one before ended and if it opens a block.

        After a skipped line nobody knows, and `opens` is None.
        """
        indents, start = self.indents, self.line_start
        at_end = start > len(self.text)
        indent = indents[0] if at_end else indent
        block = indents[-1]
        if not (indent.startswith(block) or block.startswith(indent)):
            self._misplaced(indent, start, "mixes tabs and spaces differently from the lines above")
            indent = block + " " * bool(opens)
        if len(indent) > len(block) and opens is not False:
            if len(indents) > MAX_INDENTS:
                raise Fault(f"blocks are nested more than {MAX_INDENTS} deep", start, start + 1)
            indents.append(indent)
            yield "INDENT", start
            return
        if opens:
            message = "expected an indented block after this line" + CUT_OFF * at_end
            self._report(Fault(message, before - 1, before))
            yield from (("INDENT", start), ("SKIPPED", Skipped([], [], before, before)))
            yield "DEDENT", start
        # A line that matches no block joins the nearest one.
        while len(indents) > 1 and 2 * len(indent) < len(indents[-1]) + len(indents[-2]):
            indents.pop()
            yield "DEDENT", start
        if indent != indents[-1]:
            problem = f"is {len(indent)} wide, but the nearest block's is {len(indents[-1])}"
            self._misplaced(indent, start, problem)
        if at_end:
            yield END, start - 1

    def _misplaced(self, indent: str, start: int, problem: str) -> None:
        """Report an indentation, unless the same one was reported before."""
        if indent not in self._odd_indents:
            self._odd_indents.add(indent)
            self._report(Fault(f"this line's indentation {problem}", start, start + 1))
