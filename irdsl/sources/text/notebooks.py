"""The cells and outputs of a Jupyter notebook, with their positions in its JSON text."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from irdsl.ir.errors import Unreadable
from irdsl.ir.span import Source, Span

from .documents import Section, markdown_blocks, sections
from .kinds import has_unit
from .lines import COLOUR, plain

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"(\s*:)?')
_ESCAPE = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.")
_TERMINAL = re.compile(rf"{COLOUR}|\r\n?")
_MARKUP = re.compile(r"(?is)<(style|script)\b.*?(?:</\1>|\Z)|<[a-z/!][^<>]*>|&#?\w+;")
_LINE_BREAK = re.compile(r"(?i)</?(?:br|pre|p|div|tr|li|h\d)\b")
_FORMS = {"text/html": _MARKUP, "text/markdown": _TERMINAL, "text/plain": _TERMINAL}
# A cell magic runs its cell as Python only if it is one of these.
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|timeit|capture|prun|writefile|file|python)")


class _Decoded(NamedTuple):
    """A text, with the offset in the file of each of its characters and of its end."""

    text: str
    offsets: list[int]

    def replaced(self, pattern: re.Pattern[str], replace: Callable[[str], str]) -> _Decoded:
        pieces: list[str] = []
        offsets: list[int] = []
        done = 0
        for found in pattern.finditer(self.text):
            start, new = found.start(), replace(found[0])
            pieces += (self.text[done:start], new)
            offsets += self.offsets[done:start] + [self.offsets[start]] * len(new)
            done = found.end()
        return _Decoded("".join(pieces) + self.text[done:], offsets + self.offsets[done:])


class _Origin:
    """Takes a line and a column in the decoded pieces, one below the other, to the file."""

    def __init__(self, file: Source) -> None:
        self.file = file
        self.lines: list[list[int]] = []

    def add(self, decoded: _Decoded) -> Source:
        decoded = decoded.replaced(_TERMINAL, _shown)
        first_line, start = len(self.lines) + 1, 0
        for line in decoded.text.split("\n"):
            self.lines.append(decoded.offsets[start : start + len(line) + 1])
            start += len(line) + 1
        return Source(plain(decoded.text), self.file.filename, first_line, (), self)

    def __call__(self, line: int, column: int) -> tuple[int, int]:
        offsets = self.lines[min(line, len(self.lines)) - 1]
        return self.file.position(offsets[min(column, len(offsets)) - 1])


def notebook_sections(text: str, filename: str | None) -> Iterator[Section]:
    file = Source(re.sub("\r\n?", "\n", text.removeprefix("\ufeff")), filename)
    origin = _Origin(file)
    for number, cell in enumerate(_cells(file), 1):
        label, kind = f"cell {number}", _decoded(file, _field(cell, "cell_type")).text
        source = origin.add(_decoded(file, _field(cell, "source")))
        if kind == "markdown":
            for section in sections(source, markdown_blocks):
                is_text = section.kind == "text"
                yield Section("text" if is_text else "example", section.source, label)
        else:
            is_python = kind == "code" and not _OTHER_LANGUAGE.match(source.text)
            yield Section("code" if is_python else "text", source, label)
        for output in _outputs(file, _field(cell, "outputs")):
            yield Section("text", origin.add(output), f"output of {label}")


def _cells(file: Source) -> list[object]:
    """The cells, in which each string that is not a key is replaced by its offset, as a string."""
    try:
        json.loads(file.text)
        notebook = json.loads(
            _STRING.sub(lambda it: it[0] if it[2] else f'"{it.start()}"', file.text)
        )
    except json.JSONDecodeError as error:
        message = f"this notebook is not valid JSON: {error.msg.lower()}"
        raise Unreadable(message, Span(file, error.pos, error.pos + 1)) from None
    except (RecursionError, ValueError):
        notebook = None
    if not isinstance(cells := _field(notebook, "cells"), list):
        raise Unreadable("this is not a notebook of format 4: it has no cells", Span(file, 0, 1))
    return cells


def _field(holder: object, name: str) -> object:
    return holder.get(name) if isinstance(holder, dict) else None


def _strings(file: Source, field: object) -> list[re.Match[str]]:
    starts = [int(it) for it in (field if isinstance(field, list) else [field]) if type(it) is str]
    return [found for it in starts if (found := _STRING.match(file.text, it))]


def _holds_unit(file: Source, field: object, markup: re.Pattern[str]) -> bool:
    """A quick test, since an output may be megabytes of something else."""
    text = "".join(json.loads(f'"{it[1]}"') for it in _strings(file, field))
    return has_unit(markup.sub(lambda found: _shown(found[0]), text))


def _decoded(file: Source, field: object) -> _Decoded:
    """The text of a field, which is a string or a list of them."""
    strings = _strings(file, field)
    offsets = [offset for it in strings for offset in range(*it.span(1))]
    end = strings[-1].end(1) if strings else 0
    raw = _Decoded("".join(it[1] for it in strings), [*offsets, end])
    return raw.replaced(_ESCAPE, lambda escape: json.loads(f'"{escape}"'))


def _outputs(file: Source, outputs: object) -> Iterator[_Decoded]:
    """The outputs that hold IR, each in one of its forms. A stream may come in several pieces."""
    stream: list[object] = []
    for output in [*outputs, None] if isinstance(outputs, list) else ():
        if printed := _field(output, "text"):
            stream += printed if isinstance(printed, list) else [printed]
            continue
        if _holds_unit(file, stream, _TERMINAL):
            yield _decoded(file, stream)
        stream = []
        for form, markup in _FORMS.items():
            if _holds_unit(file, field := _field(_field(output, "data"), form), markup):
                yield _decoded(file, field).replaced(markup, _shown)
                break


def _shown(markup: str) -> str:
    """What a browser or a terminal shows for a tag, an entity, a colour code or a line end."""
    if markup[0] == "&":
        return html.unescape(markup)
    return "\n" if markup[0] == "\r" or _LINE_BREAK.match(markup) else ""
