"""Entries of an unknown kind, which are copied from one table to the next as they are.

The graph does not say which numbers in a node are positions of other nodes. So each that may be
one is followed, and all that is reached keeps its position, which leaves every number true.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from hashlib import blake2b

from irdsl.ir.opaque import Opaque

from .formats import Json

MOST_NODES = 1_000_000  # a table is padded up to the last position that it must keep
CONTAINERS = ("Array", "Map", "List", "Dict")
# Fields that hold a plain number in TVM's own nodes. Following them would only add needless nodes.
NUMBERS = ("ndim", "index", "iter_type", "line", "column", "end_line", "end_column", "v_int64")


def key_of(entry: Json) -> str:
    return str(entry["type_key"] if "type_key" in entry else entry["type"])


def _with_positions(entry: Json, count: int, replace: Callable[[int], int]) -> Json:
    """An entry, with each possible position among `count` nodes replaced."""
    name, textual = key_of(entry).rpartition(".")[2], "type_key" in entry

    def visit(value: Json) -> Json:
        is_number = isinstance(value, str) and value.isdecimal() if textual else type(value) is int
        return [replace(int(value))] if is_number and 0 <= int(value) < count else value

    slot = "attrs" if "attrs" in entry else "data"
    held = entry.get(slot)
    if isinstance(held, dict):
        has_number = name == "FloatImm" or (name == "IntImm" and "ty" not in held)
        plain = (*NUMBERS, "value") if has_number else NUMBERS
        return {**entry, slot: {k: v if k in plain else visit(v) for k, v in sorted(held.items())}}
    if isinstance(held, list) and name in CONTAINERS:
        return {**entry, slot: [replace(int(position)) for position in held]}
    return entry


def kept(nodes: list[Json], root: int) -> Opaque:
    order = {root: 0}  # the rank of each position that was reached
    pending, digest = [root], blake2b(digest_size=16)

    def reach(position: int) -> int:
        if position not in order:
            order[position] = len(order)
            pending.append(position)
        return order[position]

    for position in pending:
        # A newer table lists a node after all that it refers to.
        count = len(nodes) if "type_key" in nodes[position] else position
        digest.update(json.dumps(_with_positions(nodes[position], count, reach)).encode())
    graph = json.dumps([[position, nodes[position]] for position in pending])
    return Opaque(key_of(nodes[root]), digest.hexdigest(), graph)


def entries_of(value: Opaque) -> dict[int, Json]:
    """Its nodes by position, its own first. There are none if `kept` did not make its graph."""
    try:
        entries = dict(json.loads(value.graph))
    except (TypeError, ValueError, RecursionError):
        return {}
    is_sound = all(
        type(at) is int and 0 <= at < MOST_NODES and isinstance(it, dict)
        for at, it in entries.items()
    )
    return entries if is_sound else {}
