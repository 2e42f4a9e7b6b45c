"""Views that take several steps. Each step declares a buffer, as it does in TVM."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.casts import Operand
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferType
from irdsl.ir.expr import IntImm
from irdsl.ir.fields import IRError

from .views import narrow, permute, pick, view

# Declares a buffer of the given type over the memory of another.
Declare = Callable[[Buffer, BufferType], Buffer]

Index = Operand | slice

WHOLE = slice(None)


def sub(declare: Declare, buffer: Buffer, indices: Sequence[Index]) -> Buffer:
    """`A.sub[...]`: NumPy's indexing, which gives a buffer."""
    if len(indices) > len(buffer.shape):
        raise IRError(f"too many indices for {len(buffer.shape)} dimensions")
    dim = 0
    for index in indices:
        if not isinstance(index, slice):
            buffer = declare(buffer, pick(buffer.ty, dim, index))
            continue
        start, extent = index.start or 0, buffer.shape[dim]
        if index.step not in (None, 1):
            if index.stop is not None:
                raise IRError("a slice with a step cannot have an end")
            factors = [fold.floordiv(extent, index.step), index.step]
            buffer = _reshaped(declare, buffer, dim, 1, factors)
            buffer = declare(buffer, pick(buffer.ty, dim + 1, start))
        elif index.start is not None or index.stop is not None:
            length = fold.sub(extent if index.stop is None else index.stop, start)
            buffer = declare(buffer, narrow(buffer.ty, dim, start, length))
        dim += 1
    return buffer


def tile(
    declare: Declare, buffer: Buffer, specs: Sequence[object], picks: Sequence[Index]
) -> Buffer:
    """`A.tile(dim, factors)[...]`: split dimensions, pick from some factors and merge the rest."""
    splits, rest = {}, list(picks)
    for dim, factors in _splits(specs, len(buffer.shape)):
        splits[dim], rest = (factors, rest[: len(factors)]), rest[len(factors) :]
    if len(picks) != sum(len(factors) for factors, _ in splits.values()):
        raise IRError("expected an index or a colon for each factor")
    for dim, (factors, chosen) in sorted(splits.items(), reverse=True):
        buffer = _reshaped(declare, buffer, dim, 1, factors)
        for n, index in reversed(list(enumerate(chosen))):
            if isinstance(index, slice) and index != WHOLE:
                raise IRError("expected an index or a colon for each factor")
            if not isinstance(index, slice):
                buffer = declare(buffer, pick(buffer.ty, dim + n, index))
        if (kept := chosen.count(WHOLE)) > 1:
            buffer = _reshaped(declare, buffer, dim, kept, [-1])
    return buffer


def _splits(specs: Sequence[Any], rank: int) -> list[tuple[int, Sequence[Operand]]]:
    found: list[tuple[int, Sequence[Operand]]] = []
    for spec in [specs] if specs and isinstance(specs[0], int) else specs:
        match spec:
            case [int(dim), [*factors]] if -rank <= dim < rank and factors:
                found.append((dim % rank, factors))
            case _:
                raise IRError("expected a dimension of the buffer and its factors")
    return found


def chunk(buffer: Buffer, counts: object, picks: Sequence[Index]) -> list[Index]:
    """`A.chunk(counts)[...]`: the indices of one of so many equal parts along each dimension."""
    if not isinstance(counts, list | tuple) or not len(picks) <= len(counts) == len(buffer.shape):
        raise IRError("expected a count or None for each dimension")
    indices = []
    for extent, count, index in zip(buffer.shape, counts, picks, strict=False):
        if count is not None:
            if isinstance(index, slice):
                raise IRError("a dimension with a count takes an index, not a slice")
            size = fold.floordiv(extent, count)
            index = slice(fold.mul(index, size), fold.mul(fold.add(index, 1), size))
        indices.append(index)
    return indices


def rearrange(
    declare: Declare, buffer: Buffer, pattern: object, sizes: Mapping[str, int]
) -> Buffer:
    """`A.rearrange("a (b c) -> (c a) b", c=2)`, as in einops."""
    if not isinstance(pattern, str) or pattern.count("->") != 1:
        raise IRError('expected a pattern such as "a (b c) -> (c a) b"')
    source, target = (
        [(group or name).split() for group, name in re.findall(r"\(([^()]*)\)|(\w+)", side)]
        for side in pattern.split("->")
    )
    before, after = ([name for group in side for name in group] for side in (source, target))
    if len(source) != len(buffer.shape) or sorted(set(before)) != sorted(after):
        raise IRError("the pattern needs a part for each dimension, and one set of names")
    extents: dict[str, int] = {}
    for group, extent in zip(source, buffer.shape, strict=True):
        extents |= _factored(extent, group, sizes)
    buffer = declare(buffer, view(buffer.ty, *[extents[name] for name in before]))
    buffer = declare(buffer, permute(buffer.ty, *map(before.index, after)))
    merged = [prod(extents[name] for name in group) for group in target]
    return declare(buffer, view(buffer.ty, *merged))


def _factored(extent: object, names: list[str], sizes: Mapping[str, int]) -> dict[str, int]:
    known = {name: sizes[name] for name in names if name in sizes}
    unknown = [name for name in names if name not in sizes]
    if isinstance(extent, IntImm) and all(type(it) is int and it > 0 for it in known.values()):
        quotient, remainder = divmod(extent.value, prod(known.values()))
        if not remainder and (len(unknown) == 1 or (not unknown and quotient == 1)):
            return known | dict.fromkeys(unknown, quotient)
    raise IRError(f"cannot work out the sizes of ({' '.join(names)})")


def _reshaped(
    declare: Declare, buffer: Buffer, dim: int, count: int, into: Sequence[Operand]
) -> Buffer:
    shape = (*buffer.shape[:dim], *into, *buffer.shape[dim + count :])
    return declare(buffer, view(buffer.ty, *shape))
