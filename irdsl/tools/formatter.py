"""Black's style for TVMScript, with a check that nothing else changed."""

from __future__ import annotations

import re
from collections import Counter

from irdsl.api import read
from irdsl.ir.collector import paused_gc
from irdsl.ir.equality import structural_hash
from irdsl.ir.errors import ParseError
from irdsl.ir.span import Source, Span
from irdsl.printer import wrap_text
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.tree import Constant, ExprStmt, File, Name, Stmt, Tree
from irdsl.versions.detect import detect

BYTE_ORDER_MARK = "\ufeff"
LINE_END = re.compile(r"\r\n?|\n")


def format_source(text: str, width: int = 100, *, filename: str | None = None) -> str:
    """A text in Black's style, with its comments, names, shorthand and paragraph breaks.

    Only the syntax has to be right. The first line end sets the style of them all.
    """
    if width < 1:
        raise ValueError(f"the width must be at least 1, not {width}")
    mark = BYTE_ORDER_MARK * text.startswith(BYTE_ORDER_MARK)
    line_end = found[0] if (found := LINE_END.search(text)) else "\n"
    source = Source(LINE_END.sub("\n", text.removeprefix(mark)), filename)
    with paused_gc():
        tree = parse_tree(source, share=True)
        formatted = wrap_text(source.text, width)
        if formatted != source.text:
            _verify(source, tree, formatted)
    return mark + formatted.replace("\n", line_end)


def _verify(source: Source, tree: File, formatted: str) -> None:
    """The IR is made from the syntax tree and the version, so these must stay as they were."""
    try:
        result = parse_tree(other := Source(formatted), share=True)
    except ParseError as error:
        raise _bug(source, 0, f"the result would not parse ({error.message})") from None
    if (offset := _first_difference(tree, result)) is not None:
        raise _bug(source, offset, "this would change its meaning")
    if [it.text for it in tree.comments] == [it.text for it in result.comments]:
        return
    if _comment_letters(tree) != _comment_letters(result):
        raise _bug(source, 0, "a comment would change")
    # A respelled comment may become one of the header lines that tell the version.
    before, after = detect(source, tree).version.name, detect(other, result).version.name
    if before != after and _hashes(source, tree) != _hashes(other, result):
        message = f"cannot format: the result would read as TVM {after} and not as {before}"
        raise ParseError(f"{message}, with other IR", Span(source, 0, 0))


def _hashes(source: Source, tree: File) -> list[int]:
    units = read(source, tree, recover=True).units
    return [structural_hash(unit.node, map_free_vars=True) for unit in units]


def _bug(source: Source, offset: int, reason: str) -> ParseError:
    message = f"cannot format: {reason}; this is a bug in irdsl, and `# fmt: skip` avoids it"
    return ParseError(message, Span(source, offset, offset))


def _comment_letters(tree: File) -> Counter[str]:
    """Comments may gain a space, or come to share a line."""
    return Counter("".join("".join(comment.text for comment in tree.comments).split()))


def _first_difference(before: File, after: File) -> int | None:
    """The offset of a statement in which two trees differ, apart from their layout."""
    olds: list[object] = [before.body]
    news: list[object] = [after.body]
    compared: dict[int, object] = {}  # repeated calls share their arguments
    offset = 0
    while olds:
        old, new = olds.pop(), news.pop()
        if type(old) is not type(new):
            return offset
        if type(old) is Name and type(new) is Name:
            if old.id != new.id:
                return offset
        elif isinstance(old, Tree):
            if isinstance(old, Stmt):
                offset = old.start
                if (words := _docstring_words(old)) and words == _docstring_words(new):
                    continue
            for field in old.fields:
                olds.append(getattr(old, field))
                news.append(getattr(new, field))
        elif isinstance(old, (list, tuple)) and isinstance(new, (list, tuple)):
            if len(old) != len(new):
                return offset
            if compared.get(id(old)) is not new:
                compared[id(old)] = new
                olds += old
                news += new
        elif old != new:
            return offset
    return None


def _docstring_words(statement: object) -> list[str] | None:
    """A docstring may be indented anew."""
    match statement:
        case ExprStmt(value=Constant(value=str() as text)):
            return ["", *text.split()]
    return None
