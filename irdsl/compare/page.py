"""Changes as one HTML page that needs no other file and no script."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby

from irdsl.ir.errors import shorten

from .changes import Change
from .view import Excerpt, Row, excerpts, short_path, summary

WIDTH, CONTEXT, MOST_ROWS = 400, 2, 200
STYLE = """
:root { color-scheme: light dark; --page: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d1d9e0;
  --band: #f6f8fa; --old: #ffebe9; --old-mark: #ffb3ae; --new: #dafbe1; --new-mark: #8fe6a5; }
@media (prefers-color-scheme: dark) { :root { --page: #0d1117; --ink: #e6edf3; --faint: #9198a1;
  --rule: #3d444d; --band: #151b23; --old: #3a1d20; --old-mark: #86302f; --new: #14301f;
  --new-mark: #216e39; } }
body { margin: 0 auto; padding: 1rem 1.5rem 3rem; max-width: 110rem; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; margin-bottom: 0; } h2 { font-size: 1.15rem; margin: 2rem 0 0; }
p { margin: .25rem 0; color: var(--faint); }
summary { margin-top: 1.25rem; cursor: pointer; font-weight: 600; }
summary span, header code { color: var(--faint); font-weight: 400; }
article { margin: .6rem 0; border: 1px solid var(--rule); border-radius: 6px; overflow: hidden; }
header, ul { margin: 0; padding: .35rem .75rem; background: var(--band); }
header b { margin-right: .5rem; } ul { list-style: none; }
code, table { font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace; }
.sides { display: grid; grid-template: repeat(3, auto) / 1fr 1fr; grid-auto-flow: column;
  align-items: start; column-gap: 4px; border-block: 1px solid var(--rule); }
.sides > :nth-child(3n + 1) { align-self: end; }
@media (max-width: 50rem) { .sides { display: block; } }
table { width: 100%; border-collapse: collapse; table-layout: fixed; color: var(--faint); }
th { width: 4em; padding-right: .75em; text-align: right; vertical-align: top; font-weight: 400;
  color: var(--faint); user-select: none; }
td { white-space: pre-wrap; }
.old { background: var(--old); color: var(--ink); } del { background: var(--old-mark); }
.new { background: var(--new); color: var(--ink); } ins { background: var(--new-mark); }
del, ins { text-decoration: none; border-radius: 2px; }
"""


def page(title: str, sections: Iterable[str]) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_text(title)}</title>\n<style>{STYLE}</style>\n</head>\n"
        f"<body>\n<h1>{_text(title)}</h1>\n{''.join(sections)}</body>\n</html>\n"
    )


def section(changes: Sequence[Change], notes: Iterable[str] = (), heading: str = "") -> str:
    """One pair of files: its changes, side by side and by function."""
    lines = [f"<h2>{_text(heading)}</h2>"] if heading else []
    verdict = summary(changes) if changes else "structurally equal"
    lines += [f"<p>{_text(line)}</p>" for line in (verdict, *notes)]
    for function, group in groupby(changes, lambda change: change.function):
        own = list(group)
        name = f"{_text(function or 'outside of functions')} <span>({len(own)})</span>"
        lines += [f"<details open><summary>{name}</summary>", *map(_article, own), "</details>"]
    return "\n".join([*lines, ""])


def remark(heading: str, text: str) -> str:
    """A section for files that could not be compared."""
    lines = "<br>".join(map(_text, text.split("\n")))
    return f"<h2>{_text(heading)}</h2>\n<p>{lines}</p>\n"


def _article(change: Change) -> str:
    left, right = excerpts(change, WIDTH, CONTEXT, MOST_ROWS)
    sides = "\n".join([*_tables(left, "old", "del"), *_tables(right, "new", "ins")])
    notes = "".join(f"<li>{_text(note)}</li>" for note in change.notes)
    return (
        f"<article><header><b>{change.kind}</b> <code>{_text(short_path(change, WIDTH))}</code>"
        f'</header>\n<div class="sides">{sides}</div>\n'
        f"{notes and f'<ul>{notes}</ul>'}</article>"
    )


def _tables(excerpt: Excerpt | None, style: str, tag: str) -> Iterator[str]:
    """Three cells of the grid, so that the changed lines of both sides start level."""
    for rows, kind in zip(
        excerpt or Excerpt([], [], []), ("context", style, "context"), strict=True
    ):
        yield f'<table class="{kind}">{"".join(_row(row, tag) for row in rows)}</table>'


def _row(row: Row, tag: str) -> str:
    pieces = map(_text, row.pieces)
    code = "".join(f"<{tag}>{it}</{tag}>" if n % 2 else it for n, it in enumerate(pieces))
    return f"<tr><th>{row.number or ''}</th><td>{code}</td></tr>"


def _text(text: str) -> str:
    return escape(shorten(text, 2 * WIDTH))
