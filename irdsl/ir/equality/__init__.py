"""Structural equality and the hash that agrees with it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from irdsl.ir.attrs import freeze
from irdsl.ir.collector import paused_gc
from irdsl.ir.module import IRModule

if TYPE_CHECKING:
    from .canonical import Numbering

# Part of every hash. It changes whenever the canonical form of some node does.
HASH_VERSION = 1


def canonical_form(value: object) -> tuple[str, Numbering]:
    from .canonical import Numbering, tokens
    from .compiled import write

    try:
        numbering = Numbering()
        return write(value, numbering), numbering
    except RecursionError:
        numbering = Numbering()
        return " ".join([token for token, _ in tokens(value, numbering)]), numbering


def parts(value: object) -> Iterator[object]:
    """What is compared separately: each function of a module has variables of its own."""
    if isinstance(value, IRModule):
        names = tuple(sorted(value.functions))
        yield value.type_key, names, value.attrs, value.global_infos
        yield from (value[name] for name in names)
    else:
        yield freeze(value)


def structural_equal(a: object, b: object, map_free_vars: bool = False) -> bool:
    """Whether two nodes are the same IR, whatever their variables are named.

    A variable that has no definition equals only itself, unless `map_free_vars` is set.
    """
    if isinstance(a, IRModule) != isinstance(b, IRModule):
        return False
    with paused_gc():
        sides = zip(parts(a), parts(b), strict=True)
        return all(left is right or _equal(left, right, map_free_vars) for left, right in sides)


def _equal(a: object, b: object, map_free_vars: bool) -> bool:
    from .pairwise import TESTS, Pairing

    try:
        found = Pairing()
        same = TESTS[type(a)](a, b, found.pairs, found)
        return same and (map_free_vars or all(found.pairs[v] is v for _, v in found.free()))
    except RecursionError:
        (one, ours), (other, theirs) = canonical_form(a), canonical_form(b)
        return one == other and (map_free_vars or ours.free() == theirs.free())


def structural_hash(node: object, map_free_vars: bool = False) -> int:
    """A 64-bit hash that equal nodes share, in every process and on every platform."""
    from hashlib import blake2b

    digest = blake2b(digest_size=8, person=b"irdsl-%d" % HASH_VERSION)
    for part in parts(node):
        text, numbering = canonical_form(part)
        free = "" if map_free_vars else "".join(f" {v.name}" for _, v in numbering.free())
        digest.update(f"{text}{free}\n".encode("utf-8", "surrogatepass"))
    return int.from_bytes(digest.digest())
