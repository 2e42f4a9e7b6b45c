"""Structural equality and the hash that agrees with it."""

from __future__ import annotations

from collections.abc import Iterator

from irdsl.ir.attrs import freeze
from irdsl.ir.module import IRModule

from .canonical import Numbering, tokens
from .compiled import write

# Part of every hash. It changes whenever the canonical form of some node does.
HASH_VERSION = 1


def canonical(value: object) -> tuple[str, Numbering]:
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
    for left, right in zip(parts(a), parts(b), strict=True):
        if left is right:
            continue
        (one, ours), (other, theirs) = canonical(left), canonical(right)
        if one != other or not (map_free_vars or ours.free() == theirs.free()):
            return False
    return True


def structural_hash(node: object, map_free_vars: bool = False) -> int:
    """A 64-bit hash that equal nodes share, in every process and on every platform."""
    from hashlib import blake2b

    digest = blake2b(digest_size=8, person=b"irdsl-%d" % HASH_VERSION)
    for part in parts(node):
        text, numbering = canonical(part)
        free = "" if map_free_vars else "".join(f" {v.name}" for _, v in numbering.free())
        digest.update(f"{text}{free}\n".encode("utf-8", "surrogatepass"))
    return int.from_bytes(digest.digest())
