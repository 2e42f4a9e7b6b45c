"""Black's style for TVMScript, with a proof that nothing else changed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from irdsl.api import read
from irdsl.ir.collector import paused_gc
from irdsl.ir.equality import structural_hash
from irdsl.ir.errors import ParseError
from irdsl.ir.span import Source, Span
from irdsl.printer import wrap_text
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.tree import Constant, ExprStmt, File, Tree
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
        tree = parse_tree(source)
        formatted = wrap_text(source.text, width)
        if formatted != source.text:
            _verify(source, tree, formatted)
    return mark + formatted.replace("\n", line_end)


def _verify(source: Source, tree: File, formatted: str) -> None:
    """The IR is made from the syntax tree and the version, so these must stay as they were."""
    try:
        result = parse_tree(Source(formatted))
    except ParseError as error:
        raise _bug(source, 0, f"the result would not parse ({error.message})") from None
    for old, new in zip_longest(_outline(tree), _outline(result), fillvalue=(0, None)):
        if old[1] != new[1]:
            raise _bug(source, old[0], "this would change its meaning")
    if _comment_letters(tree) != _comment_letters(result):
        raise _bug(source, 0, "a comment would change")
    other = Source(formatted)
    before, after = detect(source).version.name, detect(other).version.name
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


def _outline(file: File) -> Iterator[tuple[int, object]]:
    """Everything in a tree but its layout, with the place of each piece."""
    pending: list[object] = [file.body]
    offset = 0
    while pending:
        item = pending.pop()
        if type(item) is ExprStmt and type(item.value) is Constant:
            yield item.start, str(item.value.value).split()  # a docstring is indented anew
        elif isinstance(item, Tree):
            offset = item.start
            yield offset, type(item)
            pending += [getattr(item, field) for field in item.fields]
        elif isinstance(item, (list, tuple)):
            yield offset, len(item)
            pending += item
        else:
            yield offset, (type(item), item)
