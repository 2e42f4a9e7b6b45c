"""A picture as DOT and as Mermaid."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .picture import Box, Group, Picture

MERMAID_MAX_EDGES, MERMAID_MAX_CHARACTERS = 500, 50_000  # its default configuration
ALERT = "#b45f06"
DOT_SHAPES = {"operation": "box", "boundary": "box", "transfer": "hexagon"}
MERMAID_SHAPES = {"operation": ("[", "]"), "boundary": ("([", "])"), "transfer": ("{{", "}}")}


def to_dot(picture: Picture) -> str:
    font = 'fontname="Helvetica", fontsize=11'
    lines = [
        f"digraph {_quoted(picture.title)} {{",
        f"  graph [label={_quoted(picture.title)}, labelloc=t, ranksep=0.3, {font}];",
        f'  node [margin="0.12,0.05", height=0.3, color="#666666", {font}];',
        f'  edge [color="#666666", arrowsize=0.7, {font}];',
        *_dot_members(picture.members, "  "),
    ]
    for arrow in picture.arrows:
        options = [f"label={_quoted(arrow.label)}"] * bool(arrow.label)
        options += ["style=dashed"] * arrow.dashed
        listed = f" [{', '.join(options)}]" if options else ""
        lines.append(f"  {picture.keys[arrow.source]} -> {picture.keys[arrow.target]}{listed};")
    return "\n".join([*lines, "}", ""])


def _dot_members(members: list[Box | Group], indent: str) -> Iterator[str]:
    for it in members:
        if isinstance(it, Group):
            yield f"{indent}subgraph cluster_{it.key} {{"
            yield f'{indent}  graph [label={_quoted(it.title)}, color="#aaaaaa"];'
            yield from _dot_members(it.members, f"{indent}  ")
            yield f"{indent}}}"
            continue
        style = ["filled"] + ["rounded"] * (it.role == "boundary") + ["dashed"] * it.dynamic
        options = [f"label={_quoted(*it.lines)}", f"shape={DOT_SHAPES[it.role]}"]
        options += [f'style="{",".join(style)}"', f'fillcolor="{it.colour}"']
        options += [f'color="{ALERT}"'] * it.dynamic + ["penwidth=3"] * it.focused
        yield f"{indent}{it.key} [{', '.join(options)}];"


def _quoted(*lines: str) -> str:
    """Graphviz reads backslash escapes and HTML entities in a label."""
    escaped = (it.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for it in lines)
    return '"' + "\\n".join(escaped) + '"'


def to_mermaid(picture: Picture) -> str:
    lines = ["flowchart TD", *_mermaid_members(picture.members, "  ")]
    for arrow in picture.arrows:
        label = f'|"{_entities(arrow.label)}"|' if arrow.label else ""
        source, target = picture.keys[arrow.source], picture.keys[arrow.target]
        lines.append(f"  {source} {'-.->' if arrow.dashed else '-->'}{label} {target}")
    return "\n".join([*lines, ""])


def mermaid_excess(picture: Picture, text: str) -> str | None:
    """Which of Mermaid's limits a picture and its text exceed, if any."""
    sizes = (
        (len(picture.arrows), MERMAID_MAX_EDGES, "edges"),
        (len(text), MERMAID_MAX_CHARACTERS, "characters"),
    )
    over = [f"{size:,} {unit}, over {limit:,}" for size, limit, unit in sizes if size > limit]
    return " and ".join(over) or None


def _mermaid_members(members: list[Box | Group], indent: str) -> Iterator[str]:
    for it in members:
        if isinstance(it, Group):
            yield f'{indent}subgraph {it.key}["{_entities(it.title) or " "}"]'
            yield from _mermaid_members(it.members, f"{indent}  ")
            yield f"{indent}end"
            continue
        opening, closing = MERMAID_SHAPES[it.role]
        yield f'{indent}{it.key}{opening}"{"<br/>".join(map(_entities, it.lines)) or " "}"{closing}'
        style = [f"fill:{it.colour}", "color:#000000"] + ["stroke-width:3px"] * it.focused
        style += [f"stroke:{ALERT}", "stroke-dasharray:5 3"] * it.dynamic
        yield f"{indent}style {it.key} {','.join(style)}"


def _entities(text: str) -> str:
    """Mermaid reads HTML, Markdown, directives and icons in a label, so few signs are safe."""
    return re.sub(r"[^\w .,:()\[\]+/?=-]|\b_|_\b|:(?! |\d)", lambda it: f"#{ord(it[0])};", text)
