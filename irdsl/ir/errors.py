"""Findings about a text, and the one way they are shown."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

from .span import Span

EXCERPT_WIDTH = 120
MESSAGE_WIDTH = 400


Severity = Literal["error", "warning"]


class _Fields(NamedTuple):
    severity: Severity
    message: str
    span: Span | None = None
    notes: tuple[tuple[str, Span], ...] = ()


class Diagnostic(_Fields):
    """An error or a warning. `notes` point at further places, such as a definition.

    `code` names its kind, such as "unused-binding". It is not among the four that it unpacks to.
    """

    code: str = ""

    def __new__(
        cls,
        severity: Severity,
        message: str,
        span: Span | None = None,
        notes: tuple[tuple[str, Span], ...] = (),
        code: str = "",
    ) -> Self:
        made = super().__new__(cls, severity, message, span, notes)
        made.code = code
        return made

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**{**self._asdict(), "code": self.code, **changes})

    @property
    def filename(self) -> str | None:
        return self.span.filename if self.span else None

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        return self.span.column if self.span else None

    def __str__(self) -> str:
        notes = (_located("note", note, span) for note, span in self.notes)
        return "\n".join([_located(self.severity, self.message, self.span, self.code), *notes])


class ParseError(Exception):
    """A text from which no nodes can be built."""

    code = "invalid-ir"

    def __init__(self, message: str, span: Span, notes: tuple[tuple[str, Span], ...] = ()) -> None:
        super().__init__(message, span, notes)
        self.diagnostic = Diagnostic(
            "error", shorten(message, MESSAGE_WIDTH), span, notes, self.code
        )
        self.message = self.diagnostic.message
        self.span = span

    @property
    def filename(self) -> str:
        return self.span.filename

    @property
    def line(self) -> int:
        return self.span.line

    @property
    def column(self) -> int:
        return self.span.column

    def __str__(self) -> str:
        return str(self.diagnostic._replace(code=""))


class Unreadable(ParseError):
    """Bad input, not a mistake in the IR: broken syntax, metadata or numbers, or a limit."""

    code = "unreadable"


def shorten(text: str, width: int) -> str:
    """A text cut to a width, with nothing in it that could drive a terminal."""
    if len(text) > width:
        text = f"{text[: width - 3]}..."
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """The tail of a message that offers the nearest known name, if one is near."""
    from difflib import get_close_matches
    from itertools import islice

    alike = (other for other in known if abs(len(other) - len(name)) < 8)
    nearest = get_close_matches(name[:80], list(islice(alike, 2000)), n=1, cutoff=0.6)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""


def excerpt(span: Span) -> str:
    """The first line of a span, and carets under the span."""
    first, last = span.source.line_bounds(span.start)
    cut = span.start - first > EXCERPT_WIDTH - 20
    if cut:
        first = span.start - EXCERPT_WIDTH // 2
    line = "..." * cut + span.source.text[first : min(last, first + EXCERPT_WIDTH + 1)]
    line = shorten(line, EXCERPT_WIDTH)
    indent = span.start - first + 3 * cut
    carets = max(1, min(span.end - span.start, len(line) - indent))
    return f"    {line}\n    {' ' * indent}{'^' * carets}"


def _located(severity: str, message: str, span: Span | None, code: str = "") -> str:
    text = f"{severity}: {shorten(message, MESSAGE_WIDTH)}" + f" [{code}]" * bool(code)
    return f"{shorten(repr(span), MESSAGE_WIDTH)}: {text}\n{excerpt(span)}" if span else text
