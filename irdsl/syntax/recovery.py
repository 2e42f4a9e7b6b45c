"""Finding how far a line with a syntax error reaches, and what it would have bound."""

from __future__ import annotations

from typing import NamedTuple

from irdsl.ir.span import Source
from irdsl.syntax.lexer import SPACES, indentation, pieces
from irdsl.syntax.limits import MAX_BRACKETS
from irdsl.syntax.table import LITERALS
from irdsl.syntax.tree import ClassDef, FunctionDef, If, Skipped, Stmt

CLOSERS = {"(": ")", "[": "]", "{": "}"}
_PATIENCE = 400  # tokens, past the error and the line's seeming end, in which brackets may close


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
        self.text = text
        self.start = start
        self.indent = indent
        self.error = error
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
        end, patience = self.start, _PATIENCE
        for raw in pieces(self.text, self.start, len(self.text)):
            end += len(raw)
            text = raw.lstrip(SPACES)
            piece = Piece(text, end - len(text))
            if piece.start <= self.error:
                self.open_at_error = opened[-1] if opened else None
            elif guess and (patience := patience - 1) < 0:
                break
            if len(opened) > MAX_BRACKETS + 1:  # there is nothing more to learn from them
                self.end = Source(self.text).line_bounds(end - 1)[1]
                return
            if text[0] not in "\n#":
                self.words.append(piece)
                self._match(piece, opened)
            elif not opened:
                self.end = end - len(raw)
                return
            else:
                self.gaps.append(piece)
                if not guess and self._seems_to_end(piece):
                    guess = end - len(raw), opened[-1]
        if guess:
            self.end, self.unclosed = guess

    @staticmethod
    def _match(piece: Piece, opened: list[Piece]) -> None:
        if piece.text in CLOSERS:
            opened.append(piece)
        elif piece.text in CLOSERS.values() and opened:
            opened.pop()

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
    blocks = [body]
    for block in blocks:
        kept: list[Stmt] = []
        for statement in block:
            blocks.append(getattr(statement, "body", []))
            if isinstance(statement, If):
                blocks.append(statement.orelse)
            last = kept[-1] if kept else None
            if (
                isinstance(statement, (FunctionDef, ClassDef))
                and isinstance(last, Skipped)
                and text.startswith("@", last.start)
                and not (last.body or last.names)
            ):
                kept[-1] = Skipped([statement.name.id], [statement], last.start, statement.end)
            else:
                kept.append(statement)
        block[:] = kept
