"""Diffs as one HTML page that needs no other file and no script."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from html import escape
from itertools import pairwise
from typing import NamedTuple

from pygments import token

from irdsl.compare import Change
from irdsl.compare.hunks import Style
from irdsl.compare.listing import Block, Line, Listing, Row, indentation, is_whole_function
from irdsl.compare.view import listings, summary, tally
from irdsl.ir.errors import counted
from irdsl.ir.span import Source

from .console import printable

CONTEXT = 3  # unchanged lines that stay in view beside a change
LONGEST_OPEN = 40  # lines of an added or removed function; a longer one starts folded
# A kind of token that is not listed has the CSS class of its parent.
TOKEN_CLASSES = {
    token.Keyword.Type: "t",
    token.Keyword.Constant: "m",
    token.Keyword: "k",
    token.Operator.Word: "k",
    token.Name.Decorator: "k",
    token.Name.Builtin: "b",
    token.Name.Function: "f",
    token.Name.Namespace: "c",
    token.Comment: "c",
    token.Number: "m",
    token.String: "s",
}
LEGEND = (
    '<p class="legend"><span class="old">removed or changed</span> '
    '<span class="new">added or changed</span> '
    '<span class="affected">follows from a change</span> '
    "Other lines are equal in structure, whatever their names.</p>"
)
STYLE = """
:root { color-scheme: light dark; --page: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d1d9e0;
  --band: #f6f8fa; --link: #0969da; --old: #ffebe9; --old-mark: #ffbdb8; --new: #dafbe1;
  --new-mark: #9ceab0; --affected: #fff8dc; --keyword: #a1269b; --type: #953800;
  --number: #0550ae; --string: #0a6b42; --call: #4f3cc9; }
@media (prefers-color-scheme: dark) { :root { --page: #0d1117; --ink: #e6edf3; --faint: #9198a1;
  --rule: #3d444d; --band: #151b23; --link: #58a6ff; --old: #351b1e; --old-mark: #76292a;
  --new: #122b1c; --new-mark: #1d5c31; --affected: #292311; --keyword: #ff8fd8; --type: #ffa657;
  --number: #79c0ff; --string: #8ddb9c; --call: #c5b0ff; } }
* { box-sizing: border-box; }
body { margin: 0; display: grid; grid-template-columns: 17rem minmax(0, 1fr); color: var(--ink);
  background: var(--page); font: 14px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
nav { position: sticky; top: 0; height: 100vh; overflow-y: auto; padding: 1rem; font-size: 13px;
  background: var(--band); border-right: 1px solid var(--rule); }
nav ul { margin: 0; padding: 0; list-style: none; }
nav li { margin: .2rem 0; overflow: hidden; color: var(--faint); text-overflow: ellipsis;
  white-space: nowrap; }
nav small { display: block; white-space: normal; } nav details { margin-left: 1rem; }
a { color: var(--link); text-decoration: none; } a:hover { text-decoration: underline; }
main { padding: 1rem 1.25rem 3rem; }
@media (max-width: 60rem) { body { display: block; }
  nav { position: static; height: auto; max-height: 40vh; } }
h1 { margin: 0; font-size: 1.3rem; } h2 { margin: 2rem 0 0; font-size: 1.1rem; }
p { margin: .25rem 0; color: var(--faint); } .legend span { padding: 0 .4em; color: var(--ink); }
pre { padding: .5rem .75rem; overflow-x: auto; background: var(--band); }
pre, .row { font: 12px/1.5 ui-monospace, Menlo, Consolas, monospace; }
summary { cursor: pointer; } summary small { margin-left: .5em; color: var(--faint); }
.function { margin: .75rem 0; border: 1px solid var(--rule); }
.function > summary { position: sticky; top: 0; z-index: 1; padding: .3rem .75rem;
  background: var(--band); box-shadow: 0 1px var(--rule); }
.fold > summary, .note { padding: .1rem .75rem .1rem 3.5rem; color: var(--faint); font-size: 12px;
  background: var(--band); }
.note { color: var(--ink); }
.row { display: grid; grid-template-columns: 6ch minmax(0, 1fr) 6ch minmax(0, 1fr); }
.single .row { grid-template-columns: 6ch minmax(0, 1fr); }
.row > i { padding-right: 1ch; color: var(--faint); font-style: normal; text-align: right;
  user-select: none; }
.row > :nth-child(3) { border-left: 1px solid var(--rule); }
/* Indentation has half its width, and a wrapped line hangs under its own start. */
code { --hang: min(var(--indent, 0) * .5ch + 2ch, 22vw); padding: 0 1ch 0 var(--hang);
  font: inherit; text-indent: calc(-1 * var(--hang)); white-space: pre-wrap; }
.indent { letter-spacing: -.5ch; }
.old { background: var(--old); } .new { background: var(--new); } .void { background: var(--band); }
.affected { background: var(--affected); }
del { background: var(--old-mark); } ins { background: var(--new-mark); }
del, ins { border-radius: 2px; text-decoration: none; }
.k { color: var(--keyword); } .t { color: var(--type); } .b { color: var(--call); }
.m { color: var(--number); } .s { color: var(--string); } .c { color: var(--faint); }
.f { font-weight: 700; }
"""


class Function(NamedTuple):
    """One function that differs. `rows` is HTML."""

    name: str
    tally: str
    rows: str
    is_open: bool


class Section(NamedTuple):
    """One pair of files, or one pass. With no function and no message it is only in the index."""

    heading: str
    remarks: Sequence[str] = ()
    functions: Sequence[Function] = ()
    message: str = ""


def section(changes: Sequence[Change], heading: str = "", remarks: Iterable[str] = ()) -> Section:
    functions = []
    for parts in listings(changes):
        edits = [edit for part in parts for edit in part.edits]
        length = sum(len(block.rows) for block in parts[0].blocks)
        is_open = length <= LONGEST_OPEN or not is_whole_function(edits[0])
        name, rows = edits[0].function or "(module)", "".join(map(_listing, parts))
        functions.append(Function(name, tally(edits, Style()), rows, is_open))
    verdict = summary(changes) if changes else "structurally equal"
    return Section(heading, [verdict, *remarks], functions)


def page(title: str, sections: Sequence[Section], message: str = "") -> str:
    numbered = [(f"s{number}", it) for number, it in enumerate(sections, 1)]
    index = "".join(_index(*it) for it in numbered)
    legend = LEGEND * any(it.functions for it in sections)
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_text(title)}</title>\n<style>{STYLE}</style>\n</head>\n<body>\n"
        f'<nav aria-label="Index"><ul>\n{index}</ul></nav>\n'
        f"<main>\n<h1>{_text(title)}</h1>\n{legend}\n{_message(message)}"
        f"{''.join(line for it in numbered for line in _section(*it))}</main>\n</body>\n</html>\n"
    )


def _index(anchor: str, section: Section) -> str:
    functions = "".join(
        f'<li><a href="#{anchor}-{n}">{_text(it.name)}</a><small>{it.tally}</small></li>\n'
        for n, it in enumerate(section.functions, 1)
    )
    heading = _text(section.heading)
    if not heading:
        return functions
    if not (functions or section.message):
        return f"<li>{heading}<small>{_text('; '.join(section.remarks))}</small></li>\n"
    link = f'<a href="#{anchor}"><b>{heading}</b></a>'
    if len(section.functions) > 1:
        count = counted(len(section.functions), "function")
        return f"<li>{link}<details><summary>{count}</summary><ul>{functions}</ul></details></li>\n"
    return f"<li>{link}</li>\n"


def _section(anchor: str, section: Section) -> Iterator[str]:
    if section.heading and not (section.functions or section.message):
        return
    if section.heading:
        yield f'<h2 id="{anchor}">{_text(section.heading)}</h2>\n'
    yield from (f"<p>{_text(remark)}</p>\n" for remark in section.remarks)
    yield _message(section.message)
    for n, function in enumerate(section.functions, 1):
        yield f'<details class="function" id="{anchor}-{n}"{" open" * function.is_open}>'
        yield f"<summary><b>{_text(function.name)}</b><small>{function.tally}</small></summary>\n"
        yield f"{function.rows}</details>\n"


def _message(text: str) -> str:
    lines = "\n".join(map(_text, text.split("\n")))
    return f"<pre>{lines}</pre>\n" if text else ""


def _listing(listing: Listing) -> str:
    rows = [row for block in listing.blocks for row in block.rows]
    left = _Column(listing.sources[0], [row.left for row in rows], "old", "del")
    right = _Column(listing.sources[1], [row.right for row in rows], "new", "ins")

    def shown(rows: Iterable[Row]) -> str:
        return "".join(
            f'<div class="row"{_tooltip(row)}>'
            f"{left.cells(row.left, row)}{right.cells(row.right, row)}</div>\n"
            for row in rows
        )

    parts = []
    for block in listing.blocks:
        before, folded, after = _split(block, listing)
        parts.append(shown(before))
        if folded:
            label = f"<summary>{len(folded)} lines with no change</summary>\n"
            parts.append(f'<details class="fold">{label}{shown(folded)}</details>\n')
        parts.append(shown(after))
        parts += [f'<div class="note">{_text(note)}</div>\n' for note in block.notes]
    body = "".join(parts)
    return body if all(listing.sources) else f'<div class="single">{body}</div>'


def _split(block: Block, listing: Listing) -> tuple[list[Row], list[Row], list[Row]]:
    """A block's rows before its fold, in it, and after it."""
    rows, end = block.rows, len(block.rows) - CONTEXT * (block is not listing.blocks[-1])
    if block.changed or end - CONTEXT < 3:
        return rows, [], []
    return rows[:CONTEXT], rows[CONTEXT:end], rows[end:]


def _tooltip(row: Row) -> str:
    return f' title="{_text(row.edits[0].path)}"' if row.edits else ""


class _Column:
    """Writes the lines of one side, in colour."""

    def __init__(
        self, source: Source | None, lines: list[Line | None], css_class: str, tag: str
    ) -> None:
        self.source, self.css_class, self.tag = source, css_class, tag
        present = [line for line in lines if line]
        classes = _css_classes([line.text for line in present], source.text) if source else []
        self.classes = {(it.number, it.text): css for it, css in zip(present, classes, strict=True)}

    def cells(self, line: Line | None, row: Row) -> str:
        if line is None:
            return '<i class="void"></i><code class="void"></code>' if self.source else ""
        status = self.css_class if row.changed else "affected" * row.affected
        status = status and f' class="{status}"'
        indent = indentation(line.text)
        code = f'<span class="indent">{" " * indent}</span>{"".join(self._tokens(line, indent))}'
        return f'<i{status}>{line.number}</i><code{status} style="--indent:{indent}">{code}</code>'

    def _tokens(self, line: Line, indent: int) -> Iterator[str]:
        """The code, cut wherever a colour or a mark starts or ends."""
        classes = self.classes[line.number, line.text]
        edges = {at for mark in line.marks for at in mark}
        starts = {start for start, _ in line.marks}
        css_class, is_marked = "", False
        for start, end in pairwise(sorted({0, indent, len(line.text), *classes, *edges})):
            css_class = classes.get(start, css_class)
            is_marked = start in starts if start in edges else is_marked
            if start >= indent:
                text = _text(line.text[start:end])
                text = f"<{self.tag}>{text}</{self.tag}>" if is_marked else text
                yield f'<span class="{css_class}">{text}</span>' if css_class else text


def _css_classes(lines: list[str], whole_text: str) -> list[dict[int, str]]:
    """For each line, the columns at which another CSS class starts."""
    from .lexer import TVMScriptLexer  # which is slow to load

    # The imports at the top of the text tell the lexer which prefixes are those of dialects.
    header = re.findall(r"(?m)^(?:# *)?(?:from|import) .*", whole_text[:2000])
    text = Source("\n".join([*header, *lines]), first_line=-len(header))
    classes: list[dict[int, str]] = [{} for _ in lines]
    current, latest_row = "", -1
    for start, kind, _ in TVMScriptLexer().get_tokens_unprocessed(text.text):
        row, column = text.position(start)
        if row >= 0 and (_css_class(kind), row) != (current, latest_row):
            classes[row][column - 1] = current = _css_class(kind)
            latest_row = row
    return classes


@cache
def _css_class(kind: token._TokenType) -> str:
    return TOKEN_CLASSES.get(kind) or (_css_class(kind.parent) if kind.parent else "")


def _text(text: str) -> str:
    return escape(printable(text))
