"""Text as people save and paste it, made into a source with true positions."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from json import detect_encoding

from irdsl.ir.errors import ParseError
from irdsl.ir.registry import dialects
from irdsl.ir.span import Source, Span
from irdsl.syntax.parser import parse_tree

from .kinds import starts_unit
from .lines import STATEMENT, plain, without_underlines

_STRAY_LINE = rf"(?m)\n(?![ \t\n]|\Z|{STATEMENT})"
# A dump has no such line, which spares its reading the compilation of the long pattern above.
_UNLIKE_A_DUMP = re.compile(r"\n(?![ \t\n#]|\Z|@\w+\.|(?:def|class) \w+[(:]|[^\W\d]\w* = \w)")
# A text is taken whole only if its first two lines of code start at the margin or open a block.
_ODD_START = re.compile(r"(?:#.*\n|[ \t]*\n)*(?:[ \t]+\S|[^#\n].*(?<![:(\[{,\\])\n+[ \t]+[^\s#])")


def decode(data: bytes, filename: str | None) -> str:
    """The text of a file, with its line ends as they are."""
    with _as_text(io.BufferedReader(io.BytesIO(data)), filename, newline="") as stream:
        return stream.read()


def decode_lines(stream: io.BufferedReader, filename: str | None) -> Iterator[str]:
    """The lines of an open file, one at a time."""
    with _as_text(stream, filename, newline=None) as lines:
        yield from lines


@contextmanager
def _as_text(
    stream: io.BufferedReader, filename: str | None, newline: str | None
) -> Iterator[io.TextIOWrapper]:
    """The one place where bytes become text: UTF-8, UTF-16 or UTF-32.

    A byte that is not UTF-8 is kept as a surrogate. It does no harm in a log line or a comment,
    and the parser refuses it anywhere else.
    """
    text = io.TextIOWrapper(stream, detect_encoding(stream.peek(4)), "surrogateescape", newline)
    try:
        yield text
    except UnicodeDecodeError as error:
        message = f"this is binary data, or {error.encoding} text that is damaged or cut off"
        raise ParseError(message, Span(Source("", filename), 0, 0)) from None
    finally:
        if not stream.closed:
            text.detach()


def _is_binary(text: str) -> bool:
    """A stray NUL, as a crash leaves in a log, does not make a text binary."""
    head = text[:4096]
    return "\0" in head and len(re.findall("[\0-\x08\udc80-\udcff]", head)) > 2


def clean(text: str, filename: str | None = None) -> Source:
    """The code in a text. Log lines around it become empty lines, so that positions stay true."""
    text = plain(text)
    if _is_all_code(text):
        return Source(without_underlines(text), filename)

    from .passages import find_passages

    sources = [passage.source for passage in find_passages(text.split("\n"), filename)]
    return joined(sources) if sources else _without_units(Source(text, filename))


def _is_all_code(text: str) -> bool:
    """A quick test that spares clean text the scan of each line."""
    has_decorator = text.startswith("@") or "\n@" in text
    if not has_decorator or _ODD_START.match(text):
        return False
    lines = f"\n{text}"
    stray = _UNLIKE_A_DUMP.search(lines) and re.search(_STRAY_LINE, lines)
    return not stray or (stray.start() > 0 and _strays_are_in_brackets(text, stray.start() - 1))


def _strays_are_in_brackets(text: str, first: int) -> bool:
    """Inside brackets, code may go on at the margin."""
    before = text[:first]
    if sum(map(before.count, "([{")) <= sum(map(before.count, ")]}")):
        return False
    try:
        body = parse_tree(Source(text)).body
    except ParseError:
        return False
    stray_line = re.compile(_STRAY_LINE)
    return not any(stray_line.match(text, it.start - 1) for it in body if it.start)


def joined(sources: list[Source]) -> Source:
    """One source for several pieces of a text, with empty lines between them."""
    first_line = sources[0].first_line
    texts: list[str] = []
    margins: list[int] = []
    for source in sources:
        gap = source.first_line - first_line - len(margins)
        texts.append("\n" * gap + source.text)
        margins += [0] * gap
        margins += source.margins or [0] * (source.text.count("\n") + 1)
    kept = tuple(margins) if any(margins) else ()
    return Source("\n".join(texts), sources[0].filename, first_line, kept, sources[0].origin)


def _without_units(source: Source) -> Source:
    """Code goes on to the parser, which knows best what is wrong with it. Prose stops here."""
    text = source.text
    if _is_binary(text):
        raise ParseError(
            "this is binary data, not TVMScript", Span(Source("", source.filename), 0, 0)
        )
    if re.match(r'\s*\{\s*"format":\s*"irdsl"', text):
        message = "this is a JSON export; `irdsl print` or irdsl.from_json reads it"
        raise ParseError(message, Span(source, 0, 1))
    quoted = (it for it in re.finditer(r"\\n(@[\w.]+)", text) if starts_unit(it[1]))
    if found := next(quoted, None):
        message = r"the IR here is one quoted string, with '\n' for line ends; print() it first"
        raise ParseError(message, Span(source, *found.span()))
    defines = re.search(r"(?m)^[ \t]*(?:@\w|def \w+[(\[]|class \w+[(:])", text)
    if defines or not re.search(_STRAY_LINE, f"\n{text.lstrip()}"):
        return source
    start = len(text) - len(text.lstrip())
    decorators = (f"@{it.prefix}.{name}" for it in dialects() for name in it.decorators)
    *others, last = sorted(decorators)
    message = f"found no TVMScript: expected {', '.join(others)} or {last}"
    raise ParseError(message, Span(source, start, start + 1))
