"""The code blocks of Markdown and reStructuredText, and the text between them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from irdsl.ir.errors import ParseError
from irdsl.ir.span import Source
from irdsl.syntax.parser import parse_tree

from .kinds import has_unit
from .lines import STATEMENT, without_underlines

_FENCE = re.compile(r"([ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})(.*)")
_DIRECTIVE = re.compile(
    r"\s*\.\. (?:code|code-block|sourcecode|testcode|doctest|ipython|jupyter-execute)::(.*)"
)
_PYTHON = re.compile(r"(?i)\b(?:i?python3?|py3?|pycon|tvms|tvmscript)\b|\{code-cell\}\s*$")
_PROMPT = re.compile(r"\s*(?:>>>|\.\.\.)(?: |$)")


class Section(NamedTuple):
    """A piece of a document.

    Later sections see the names of `code`, but not those of an `example`. A `text` is prose or
    output, in which a dump may stand. `label` says where the piece is.
    """

    kind: Literal["code", "example", "text"]
    source: Source
    label: str = ""


class Block(NamedTuple):
    """A code block's lines by their index, and the characters to cut from the start of each."""

    rows: range
    language: str
    margins: Sequence[int] = ()


def sections(
    page: Source, find_blocks: Callable[[list[str]], Iterable[Block]]
) -> Iterator[Section]:
    lines, done = page.text.split("\n"), 0

    def piece(texts: list[str], row: int, margins: Sequence[int] = ()) -> Source:
        first = page.first_line + row
        return Source("\n".join(texts), page.filename, first, tuple(margins), page.origin)

    for block in find_blocks(lines):
        start = block.rows.start
        texts, margins = _code(lines[start : block.rows.stop], block.margins)
        code = piece(texts, start, margins)
        if _is_python(code, block.language):
            before = lines[done:start]
            yield Section("text", piece(before, done))
            prose = (it.strip() for it in reversed(before) if not _is_markup(it))
            yield Section("code", code, next(prose, ""))
            done = block.rows.stop
    yield Section("text", piece(lines[done:], done))


def _is_markup(line: str) -> bool:
    return not line.strip(" \t=-") or bool(_FENCE.match(line) or re.match(r"\s*(\.\. |:)", line))


def _code(lines: list[str], cuts: Sequence[int]) -> tuple[list[str], list[int]]:
    """The lines at the left margin and without prompts, and how much each has lost."""
    texts = [line[cut:] for line, cut in zip(lines, cuts or [0] * len(lines), strict=True)]
    if any(text.lstrip().startswith(">>>") for text in texts):
        texts = [text[found.end() :] if (found := _PROMPT.match(text)) else "" for text in texts]
    indent = min((_indent(it) for it in texts if it.strip()[:1] not in ("", "#")), default=0)
    texts = [text[min(indent, _indent(text)) :] for text in texts]
    margins = [len(line) - len(text) for line, text in zip(lines, texts, strict=True)]
    return list(map(without_underlines, texts)), margins


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_python(code: Source, language: str) -> bool:
    """A block with no language may be a log, or prose."""
    if language.strip() or not code.text.strip():
        return bool(code.text.strip() and _PYTHON.search(language))
    if not re.match(STATEMENT, code.text.lstrip().partition("\n")[0]):
        return False
    try:
        parse_tree(code)
    except ParseError:
        return not has_unit(code.text)
    return True


def markdown_blocks(lines: list[str]) -> Iterator[Block]:
    """Fenced and indented blocks. A fence such as ```{note} holds more Markdown."""
    row, containers = 0, list[str]()
    while row < len(lines):
        fence = _FENCE.match(lines[row])
        if not fence:
            is_indented = lines[row].startswith(("    ", "\t")) and lines[row].strip()
            if is_indented and not (row and lines[row - 1].strip()):
                end = _end_of_indented(lines, row, until_fence=True)
                yield Block(range(row, end), "")
                row = end - 1
        elif containers and (fence[2], fence[3].strip()) == (containers[-1], ""):
            containers.pop()
        elif re.match(r"\{(?!code|\.)[\w-]+\}", fence[3]) and not _PYTHON.search(fence[3]):
            containers.append(fence[2])
        else:
            closing = re.compile(rf"[ \t>]*{fence[2]}+\s*$")
            ends = (it for it in range(row + 1, len(lines)) if closing.match(lines[it]))
            rows = range(row + 1, next(ends, len(lines)))
            quote = re.compile(r"(?:[ \t]*>)" * fence[1].count(">"))
            cuts = [found.end() if (found := quote.match(lines[it])) else 0 for it in rows]
            yield Block(rows, fence[3], cuts)
            row = rows.stop
        row += 1


def rst_blocks(lines: list[str]) -> Iterator[Block]:
    """Code directives, literal blocks after `::`, and doctest paragraphs."""
    row = 0
    while row < len(lines):
        line, start = lines[row], row + 1
        directive = _DIRECTIVE.match(line)
        if directive or (line.rstrip().endswith("::") and not line.lstrip().startswith("..")):
            while start < len(lines) and re.fullmatch(r"\s*|\s+:[\w-]+:.*", lines[start]):
                start += 1
            if start < len(lines) and _indent(lines[start]) > _indent(line):
                end = _end_of_indented(lines, start)
                yield Block(range(start, end), directive[1] if directive else "")
                start = end
        elif line.lstrip().startswith(">>> "):
            while start < len(lines) and lines[start].strip():
                start += 1
            yield Block(range(row, start), "python")
        row = start


def _end_of_indented(lines: list[str], start: int, until_fence: bool = False) -> int:
    indent = _indent(lines[start])
    for row in range(start + 1, len(lines)):
        line = lines[row]
        if line.strip() and (_indent(line) < indent or (until_fence and _FENCE.match(line))):
            return row
    return len(lines)
