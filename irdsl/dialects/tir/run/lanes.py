"""Values that differ between lanes.

A lane is one combination of the iterations and threads that run at once. Each loop that runs at
once adds an axis, to the right of those of the loops around it. A value is a NumPy scalar, or an
array with all those axes, which has the length 1 where the value does not vary. The components of
a vector make one more axis, on the left. A mask selects the active lanes, and None selects all.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from irdsl.interpreter.arrays import Array

Mask: TypeAlias = "Array | None"
Integer: TypeAlias = "int | Array"
_Value = TypeVar("_Value")
_NO_RANK = np.int64(1) << 62


def padded(value: _Value, ndim: int) -> _Value:
    """A value from an outer loop, with the axes of the inner ones."""
    if isinstance(value, np.ndarray) and 0 < value.ndim < ndim:
        return value.reshape(value.shape + (1,) * (ndim - value.ndim))  # type: ignore[no-any-return]
    return value


def along(values: Array, axis: int, ndim: int) -> Array:
    """A list of values, laid along one axis."""
    return values.reshape((1,) * axis + (-1,) + (1,) * (ndim - axis - 1))


def with_axes(value: Integer, ndim: int) -> Array:
    """An array with so many axes, where the missing ones are on the left."""
    array = np.asarray(value)
    return array if array.ndim >= ndim else array.reshape((1,) * (ndim - array.ndim) + array.shape)


def both(mask: Mask, condition: Array) -> Array:
    return condition if mask is None else mask & condition


def largest(value: Integer, mask: Mask) -> int:
    """Among the active lanes."""
    if isinstance(value, int):
        return value
    return int((value if mask is None else np.where(mask, value, value.min())).max())


def narrowed(mask: Array, shape: tuple[int, ...]) -> Array:
    """A mask without the axes that a shape does not vary along. A place stays if any lane does."""
    extra = tuple(a for a in range(-mask.ndim, 0) if shape[a] == 1 and mask.shape[a] > 1)
    return np.asarray(mask.any(axis=extra, keepdims=True)) if extra else mask


def flattened(mask: Mask, depth: int, *arrays: Array) -> list[Array]:
    """The arrays' entries for the active lanes, in the order in which the loops would run.

    An axis along which none of the arrays varies counts once. The first array has all axes.
    """
    shape = np.broadcast_shapes(*(it.shape for it in arrays))
    wide = [it if it.shape == shape else np.broadcast_to(it, shape) for it in arrays]
    if mask is not None:
        wide.append(np.broadcast_to(narrowed(mask, shape), shape))
    if len(shape) > depth:
        wide = [np.moveaxis(it, 0, -1) for it in wide]
    return [it.ravel() for it in wide] if mask is None else [it[wide[-1]] for it in wide[:-1]]


class Ranking(NamedTuple):
    """Numbers the lanes: `first`, plus the position along each of some axes times its weight."""

    weights: Mapping[int, int]
    first: int = 0

    @classmethod
    def in_order(cls, shape: tuple[int, ...], axes: range) -> Ranking:
        weights, weight = {}, 1
        for axis in reversed(axes):
            weights[axis], weight = weight, weight * shape[axis]
        return cls(weights)

    def of(self, shape: tuple[int, ...]) -> Array:
        ranks = np.full((1,) * len(shape), self.first)
        for axis, weight in self.weights.items():
            ranks = ranks + along(np.arange(shape[axis]) * weight, axis, len(shape))
        return ranks

    def extremes(self, offsets: Array, mask: Mask, shape: tuple[int, ...]) -> list[Array]:
        """The offsets that active lanes have, each with the least and greatest rank that has it.

        An offset can still occur twice. The work grows with the offsets and the mask, not with
        the number of lanes.
        """
        depth = len(shape)
        own, masked, span = {}, {}, 0
        for axis, weight in self.weights.items():
            if offsets.shape[axis - depth] > 1:
                own[axis] = weight
            elif mask is not None and mask.shape[axis - depth] > 1:
                masked[axis] = weight
            else:
                span += (shape[axis] - 1) * weight
        least = greatest = Ranking(own, self.first).of(shape)
        if masked and mask is not None:
            ranks = Ranking(masked).of(shape)
            axes = tuple(a for a in range(-mask.ndim, 0) if offsets.shape[a] == 1)
            least = least + np.where(mask, ranks, _NO_RANK).min(axes, keepdims=True)
            greatest = greatest + np.where(mask, ranks, -1).max(axes, keepdims=True)
        found = flattened(mask, offsets.ndim, offsets, least, *[greatest] * bool(masked))
        return [found[0], found[1], found[-1] + span if span else found[-1]]


def compacted(offsets: Array) -> tuple[Array, int]:
    """Numbers that are equal where the offsets are, and a bound not far above their count."""
    least, greatest = int(offsets.min()), int(offsets.max())
    if greatest - least < 16 * len(offsets) + 4096:
        return offsets - least, greatest - least + 1
    distinct, numbers = np.unique(offsets, return_inverse=True)
    return numbers, len(distinct)


def are_distinct(offsets: Array) -> bool:
    numbers, bound = compacted(offsets)
    seen = np.zeros(bound, bool)
    seen[numbers] = True
    return int(np.count_nonzero(seen)) == len(numbers)
