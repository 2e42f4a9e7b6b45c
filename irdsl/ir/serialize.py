"""The JSON form: a table of nodes, in which each refers only to earlier ones."""

from __future__ import annotations

import json
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from math import isfinite
from typing import TypedDict

from . import opaque  # noqa: F401 (no dialect declares its node)
from .attrs import Attrs
from .collector import paused_gc
from .errors import ParseError
from .expr import Variable
from .fields import IRError
from .node import CLASSES, Node
from .registry import dialects, load_extensions
from .span import Source, Span
from .traverse import bottom_up, children, gather

FORMAT = "irdsl"
VERSION = 1
MAX_EXPANSION = 2000  # how many times larger than its table the tree may be, through sharing


class Row(TypedDict):
    type: str
    fields: dict[str, object]


def to_json(node: Node, indent: int | None = None) -> str:
    """Everything but the spans. Shared nodes are written once."""
    positions: dict[Node, int] = {}
    rows: list[object] = []
    with paused_gc():
        for each in bottom_up(node, _held):
            positions[each] = len(rows)
            fields = {name: _encoded(getattr(each, name), positions) for name in each.positional}
            rows.append({"type": each.type_key, "fields": fields})
        return json.dumps({"format": FORMAT, "version": VERSION, "nodes": rows}, indent=indent)


def _held(node: Node) -> list[Node]:
    found: list[Node] = []
    gather(tuple(getattr(node, name) for name in node.positional), found)
    return found


def _encoded(value: object, positions: dict[Node, int]) -> object:
    if isinstance(value, Node):
        return {"node": positions[value]}
    if isinstance(value, tuple):
        return [_encoded(item, positions) for item in value]
    if isinstance(value, dict):
        return {"map": _encoded(tuple(value.items()), positions)}
    if isinstance(value, bytes):
        return {"bytes": b2a_base64(value, newline=False).decode()}
    return {"float": str(value)} if isinstance(value, float) and not isfinite(value) else value


def from_json(text: str, filename: str | None = None) -> Node:
    """The node that `to_json` wrote."""
    source = Source(text, filename)
    try:
        with paused_gc():
            return _built(_rows(json.loads(text)))
    except json.JSONDecodeError as error:
        raise ParseError(f"broken JSON: {error.msg}", Span(source, error.pos, error.pos)) from None
    except RecursionError:
        raise ParseError("this JSON is nested too deeply", Span(source, 0, 0)) from None
    except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError) as error:
        raise ParseError(f"this JSON holds no valid IR: {error}", Span(source, 0, 0)) from None


def _rows(document: object) -> list[Row]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise IRError("irdsl did not write it")
    if document.get("version") != VERSION:
        raise IRError(f"its version is {document.get('version')!r}, and this irdsl reads {VERSION}")
    if not (isinstance(document.get("nodes"), list) and document["nodes"]):
        raise IRError("it has no nodes")
    return list(document["nodes"])


def _built(rows: list[Row]) -> Node:
    nodes: list[Node] = []
    sizes: dict[Node, int] = {}
    for row in rows:
        try:
            fields = {name: _decoded(value, nodes) for name, value in row["fields"].items()}
            if "span" in fields:
                raise IRError("spans are not stored")
            build: Callable[..., Node] = node_class(row["type"])
            node = build(**fields)
        except (TypeError, ValueError, AttributeError, LookupError) as error:
            raise IRError(f"node {len(nodes)}: {error}") from None
        size = 1 + sum(sizes.get(child, 1) for child in children(node))
        if size > MAX_EXPANSION * len(rows):
            raise IRError(f"node {len(nodes)} is vastly larger than the table that holds it")
        sizes[node] = 1 if isinstance(node, Variable) else size
        nodes.append(node)
    return nodes[-1]


def _decoded(value: object, nodes: list[Node]) -> object:
    match value:
        case list():
            return tuple([_decoded(item, nodes) for item in value])
        case {"node": int(position)} if 0 <= position < len(nodes):
            return nodes[position]
        case {"map": list(pairs)}:
            return Attrs({_decoded(key, nodes): _decoded(item, nodes) for key, item in pairs})
        case {"bytes": str(digits)}:
            return a2b_base64(digits, strict_mode=True)
        case {"float": str(name)}:
            return float(name)
        case dict():
            raise IRError("an object here is an earlier node, a map, bytes or a float")
    return value


def node_class(type_key: object) -> type[Node]:
    """The class with a key, among ours and those of the user's code or of an extension."""
    for load in (_load_nodes, load_extensions, _load_nodes):
        if type_key not in CLASSES:
            load()
    if not isinstance(type_key, str) or type_key not in CLASSES:
        raise IRError(f"unknown node type {type_key!r}")
    return CLASSES[type_key]


def _load_nodes() -> None:
    for dialect in dialects():
        dialect.load("nodes")
