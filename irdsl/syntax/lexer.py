"""Text to tokens, with one regular expression made from the grammar's terminals.

A token's value is a tree, or an offset for brackets, `,`, `:`, `=` (their end) and for layout (its
start).
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from sys import intern
from typing import Any

from irdsl.syntax import literals
from irdsl.syntax.limits import MAX_BRACKETS, MAX_INDENTS
from irdsl.syntax.table import BOTTOM, END, LITERALS, PATTERNS, Rejected, Token, run
from irdsl.syntax.tree import Call, Comment, Constant, Expr, InvalidSyntax, Name, Skipped, Subscript

SPACES = " \t\f"
CUT_OFF = "; is the text cut off?"
_GAP = re.compile(f"{PATTERNS['SPACE']}*(?:{PATTERNS['NEWLINE']})?")
_FSTRING_START = re.compile(f"{PATTERNS['SPACE']}*({PATTERNS['FSTRING']})")
_NAME_AND_BRACKET = re.compile(r"""([^\n#"'(\[]+)([(\[])""")
_LARGEST_BATCH = 1 << 15
_LONGEST_WORD = 1000
_LOOKAHEAD = 4  # how many pieces a cut through a token can spoil, as in `1`, `e`, `+`

# `Lexer.tokens` tests the first five by number, which is faster than by name.
_WORD, _SEPARATOR, _OPENING, _CLOSING, _SHARED, _CONSTANT, _NEWLINE, _FSTRING, _IGNORED = range(9)
# A piece's group, terminal and value, then its length with and without the spaces.
_Entry = tuple[int, str, Any, int, int]
_GROUPS = {
    **dict.fromkeys(",:=", _SEPARATOR),
    **dict.fromkeys("([{", _OPENING),
    **dict.fromkeys(")]}", _CLOSING),
    "FSTRING": _FSTRING,
    "CONTINUATION": _IGNORED,
}
_CONSTANTS = {"True": True, "False": False, "None": None, "...": ...}
# The group, terminal and value of each keyword and mark.
_FIXED: dict[str, tuple[int, str, object]] = {
    **{word: (_GROUPS.get(it, _WORD), it, word) for word, it in LITERALS.items()},
    **{word: (_CONSTANT, LITERALS[word], value) for word, value in _CONSTANTS.items()},
}
# The entries of the pieces that nearly every text has.
_MARKS: dict[str, _Entry] = {
    piece: (*_FIXED[piece.strip()], len(piece), len(piece.strip()))
    for piece in (*"()[],:=@", " (", " =", " +", " *", " in", "def", "for", "with", "return")
}
_NOT_SIMPLE = {"==", *filter(str.isalpha, LITERALS)} - _CONSTANTS.keys()
_COMMON_FIRST = [*dict.fromkeys(["NUMBER", "STRING", "NEWLINE", *PATTERNS])]
_AFTER_SIGN = run(BOTTOM, [("-", None)])  # a stack on which an operand can be parsed by itself
_new = object.__new__


def _simple_brackets() -> str:
    """Matches the brackets of a call or subscript that hold names, literals and lists of them.

    Nothing in there becomes a node with a span of its own. A call that starts with a variable is
    left out, since it seldom repeats.
    """
    atom = r'[A-Za-z0-9_.,:= ]++|\([0-9.]++\)|(?<!\w)"(?!"")[^"\\\n]*+"|(?<=[(\[ =])-[0-9]'
    inner = rf"(?<=[(\[ =])[(\[{{](?>{atom})*[])}}]"
    return rf"(?:\[|\((?![a-z0-9_]++,))(?>{atom}|{inner})*[])]"


@cache
def _piece_pattern(share: bool) -> re.Pattern[str]:
    """Matches a token with the spaces before it.

    What is no token matches too, so that the pieces of a text always add up to it.
    """
    brackets = rf"\([0-9]++\)|(?=[(\[]){_simple_brackets()}|" if share else ""
    marks = sorted((text for text in LITERALS if not text.isalpha()), key=len, reverse=True)
    choices = [
        r"[][(),:]|[-+*=](?= )|\n *+(?![\s#])",  # the commonest come first, for speed
        rf"""(?>{PATTERNS["NAME"]})(?:{brackets}(?!["']))""",
        *(pattern for name, pattern in PATTERNS.items() if name != "SPACE"),
        *map(re.escape, marks),
        r"""(?:"{3}|'{3})[\s\S]*|["'][^\\\n]*(?:\\[\s\S]?[^\\\n]*)*|.""",
    ]
    return re.compile(f"{PATTERNS['SPACE']}*(?:{'|'.join(choices)})")


def pieces(text: str, start: int, stop: int, share: bool = False) -> Iterator[str]:
    """The text cut into tokens, each with the spaces before it, and closed by a line end.

    With `share`, a simple call or subscript is one piece.
    """
    return chain.from_iterable(_batches(text, start, stop, _piece_pattern(share)))


def _batches(text: str, start: int, stop: int, pattern: re.Pattern[str]) -> Iterator[list[str]]:
    size = 1024
    while True:
        part = text[start : min(start + size, stop)] + "\n" * (start + size >= stop)
        batch = pattern.findall(part)
        if _FSTRING_START.match(batch[-1]):
            at = start + len(part) - len(batch[-1])
            start, size = _fstring_end(text, at), 256
            batch[-1] = text[at:start]
        elif start + size >= stop:
            yield batch
            return
        else:
            start += size - sum(map(len, batch[-_LOOKAHEAD:]))
            del batch[-_LOOKAHEAD:]
            size = min(size * 4, _LARGEST_BATCH) if batch else size * 4
        yield batch


def _fstring_end(text: str, at: int) -> int:
    """A broken f-string takes the rest of the line in which it breaks."""
    found = _FSTRING_START.match(text, at)
    assert found
    try:
        return literals.fstring_end(text, found.start(1))
    except InvalidSyntax as error:
        return end if (end := text.find("\n", error.end)) >= 0 else len(text)


def indentation(gap: str) -> str:
    """That of the line after a NEWLINE token. As in Python, a form feed starts it anew."""
    return gap.rpartition("\n")[2].rpartition("\f")[2]


def terminal_of(text: str) -> str:
    """The terminal of a piece without its spaces, or "" if it is no token."""
    if text in LITERALS:
        return LITERALS[text]
    if text.replace(".", "_").isidentifier() and text[0] != ".":
        return "NAME"
    for terminal in _COMMON_FIRST:  # so that a start compiles few of the patterns
        if _terminal_pattern(terminal).fullmatch(text):
            return terminal
    return ""


@cache
def _terminal_pattern(terminal: str) -> re.Pattern[str]:
    return re.compile(PATTERNS[terminal])


def _classify(word: str, start: int) -> tuple[int, str, object]:
    """The group, terminal and value of a piece without its spaces that is not in `_FIXED`."""
    match terminal := terminal_of(word):
        case "NAME":
            return _WORD, terminal, literals.name(word, start)
        case "NUMBER":
            return _CONSTANT, terminal, literals.number(word)
        case "STRING" | "BYTES":
            return _CONSTANT, terminal, literals.string(word)
        case "NEWLINE":
            return _NEWLINE, terminal, indentation(word)
        case "" if word[0] in "\"'":
            raise ValueError(literals.NEVER_CLOSED)
        case "":
            raise literals.unexpected(word, start)
    return _GROUPS.get(terminal, _WORD), terminal, word


class Lexer:
    """`report` takes the errors of indentation, after which the lexer can go on."""

    def __init__(self, text: str, report: Callable[[InvalidSyntax], None], share: bool) -> None:
        self.text = text
        self._share = share
        self.comments: list[Comment] = []
        self.line_start = 0  # of the logical line being read
        self.indents: list[str] = []
        self._odd_indents: set[str] = set()
        self._report = report
        self._known = dict(_MARKS)
        self._trees: dict[str, Expr | None] = {}  # of SHARED pieces; None if one is no expression

    def tokens(self, source: Iterable[str], end: int, depth: int = 0) -> Iterator[Token]:
        """The tokens of the pieces that follow an offset, inside `depth` brackets."""
        text, known, indents = self.text, self._known, self.indents
        for piece in source:
            try:
                group, terminal, value, size, width = known[piece]
            except KeyError:
                group, terminal, value, size, width = known[piece] = self._entry(piece, end)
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
                    raise InvalidSyntax(message, end - 1, end)
                yield terminal, end
            elif group == 3:
                depth -= 1
                yield terminal, end
            elif group == 4:
                if not value or depth > MAX_BRACKETS - 3:
                    yield from self.taken_apart(end - width, end, depth)
                elif type(value) is Call:
                    call = _new(Call)
                    call.func, call.args, call.keywords = value.func, value.args, value.keywords
                    call.start, call.end = end - width, end
                    yield terminal, call
                else:
                    yield terminal, Subscript(value.value, value.index, end - width, end)
            elif group == _CONSTANT:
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
                    if opens or value != indents[-1] or end > len(text):
                        yield from self._layout(value, opens, end - size)
            elif group == _FSTRING:
                yield terminal, literals.fstring(text, end - width, self._field)

    def _entry(self, piece: str, start: int) -> _Entry:
        word, size = piece.lstrip(SPACES), len(piece)
        width = len(word)
        start += size - width
        if word in _FIXED:
            return *_FIXED[word], size, width
        if word.isascii() and word.replace(".", "_").isidentifier() and word[0] != ".":
            return _WORD, "NAME", intern(word), size, width
        if word[0] == "\n" and word[1:].count(" ") == width - 1:
            return _NEWLINE, "NEWLINE", word[1:], size, width
        if word[-1] in ")]" and (head := _NAME_AND_BRACKET.match(word)):
            return _SHARED, "SHARED", self._shared(head, start), size, width
        try:
            return *_classify(word, start), size, width
        except ValueError as error:
            raise InvalidSyntax(str(error), start, min(start + width, len(self.text))) from None

    def _shared(self, head: re.Match[str], start: int) -> Expr | None:
        """The tree of a simple call or subscript, or None if a keyword makes it something else."""
        word, name = head.string, head[1]
        # `B[i, j]` takes the index of `A[i, j]`, since far fewer indices differ than buffers.
        is_access = head[2] == "[" and name.isascii() and name.isidentifier() and name not in _FIXED
        key = word[len(name) :] if is_access else word
        if key not in self._trees:
            parts = [*head.groups(), *_piece_pattern(True).findall(word, head.end())]
            is_simple = _NOT_SIMPLE.isdisjoint(map(str.strip, parts))
            self._trees[key] = _operand(self.tokens(parts, start)) if is_simple else None
        first = self._trees[key]
        if is_access and isinstance(first, Subscript):
            end = first.value.end
            return Subscript(Name(intern(name), end - len(name), end), first.index)
        return first

    def words(self) -> str:
        """Each distinct token so far, run together, but for long ones such as a metadata table."""
        known = self._known.items()
        return " ".join([it for it, of in known if of[0] != _SHARED and of[3] < _LONGEST_WORD])

    def taken_apart(self, start: int, end: int, depth: int = 0) -> Iterator[Token]:
        """The tokens of a SHARED piece that is no expression, as in `def f(x)`."""
        return self.tokens(_piece_pattern(False).findall(self.text, start, end), start, depth)

    def _field(self, start: int, end: int) -> Expr:
        """The expression in a field of an f-string, read as if the braces were parentheses."""
        inside = list(self.tokens(pieces(self.text, start, end), start, depth=1))
        if inside and (value := _operand([("(", start + 1), *inside, (")", end)])):
            return value
        raise InvalidSyntax(
            "expected an expression in this field of an f-string", start - 1, end + 1
        )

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
        if at_end:
            return layout
        rest = pieces(text, end, len(text), self._share)
        return chain(layout, self.tokens(rest, end), self._unfinished())

    def _unfinished(self) -> Iterator[Token]:
        if self.line_start <= len(self.text):  # the last line never ended
            yield END, len(self.text)

    def keep_comments(self, gap: str, start: int) -> None:
        for found in re.finditer("#.*", gap):
            text, at = found[0].rstrip(), start + found.start()
            if not self.comments or self.comments[-1].start < at:
                self.comments.append(Comment(text, at, at + len(text)))

    def _layout(self, indent: str, opens: bool | None, before: int) -> Iterator[Token]:
        """What goes before a new line, given where the one before ended and if it opens a block.

        After a skipped line that is unknown, and `opens` is None.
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
                raise InvalidSyntax(
                    f"blocks are nested more than {MAX_INDENTS} deep", start, start + 1
                )
            indents.append(indent)
            yield "INDENT", start
            return
        if opens:
            message = "expected an indented block after this line" + CUT_OFF * at_end
            self._report(InvalidSyntax(message, before - 1, before))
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
            self._report(InvalidSyntax(f"this line's indentation {problem}", start, start + 1))


def _operand(tokens: Iterable[Token]) -> Expr | None:
    """The tree of tokens that make up one operand, or None if they have an error."""
    try:
        tree: Expr = run(_AFTER_SIGN, chain(tokens, [(".", None)]))[2][1]  # the dot completes it
    except Rejected:
        return None
    return tree
