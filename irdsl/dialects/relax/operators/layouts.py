"""Data layouts such as NHWC and NCHW4c, and shapes taken to and from the standard one."""

from __future__ import annotations

import re
from collections.abc import Mapping
from math import prod

from irdsl.dialects.tir.arith import fold
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType

from .meaning import Array, np
from .shapes import Dims, dim, require_rank, require_same, simplified

_BLOCK = r"([1-9]\d{0,8})([a-z])"
_AXIS = r"[A-Z]|[1-9]\d{0,8}[a-z]|\[(?:[1-9]\d{0,8}[a-z])+\]"


class Layout:
    """A capital is an axis of `standard`. `4c` is a block of 4 that is split off axis C."""

    def __init__(self, text: str, standard: str) -> None:
        self.text, self.standard = text, standard
        self.axes: list[str] = re.findall(_AXIS, text) if len(text) < 100 else []
        self.ndim = len(self.axes)
        self.factors = dict.fromkeys(standard, 1)
        blocks = re.findall(_BLOCK, text[:100])
        whole = sorted(axis for axis in self.axes if axis.isupper())
        named = "".join(self.axes) == text and whole == sorted(standard)
        if not named or any(name.upper() not in standard for _, name in blocks):
            raise IRError(f"the layout {text!r} is not an arrangement of {standard}")
        for size, name in blocks:
            self.factors[name.upper()] *= int(size)

    def read(self, x: TensorType, role: str) -> Dims | None:
        """The dimensions of a tensor that has this layout, in the standard one."""
        require_rank(x, f"{role}, in layout {self.text},", self.ndim)
        if x.dims is None:
            return None
        for axis, extent in zip(self.axes, x.dims, strict=True):
            if not axis.isupper():
                require_same(extent, dim(_size(axis)), f"the block {axis} and its axis in {role}")
        found = dict(zip(self.axes, x.dims, strict=True))
        return [simplified(fold.mul(found[axis], self.factors[axis])) for axis in self.standard]

    def write(self, dims: Dims) -> Dims:
        """Standard dimensions, in this layout."""
        found = dict(zip(self.standard, dims, strict=True))
        return [
            simplified(fold.ceildiv(found[axis], self.factors[axis]))
            if axis.isupper()
            else dim(_size(axis))
            for axis in self.axes
        ]

    def unpack(self, x: Array) -> Array:
        """An array that has this layout, in the standard one."""
        outer = {axis: n for axis, n in zip(self.axes, x.shape, strict=True) if axis.isupper()}
        extents, order = self._split(outer)
        standard = [outer[axis] * self.factors[axis] for axis in self.standard]
        return x.reshape(extents).transpose(order).reshape(standard)

    def pack(self, x: Array) -> Array:
        """A standard array in this layout. Zeros fill a last block that is not whole."""
        spare = [(0, -n % size) for n, size in zip(x.shape, self.factors.values(), strict=True)]
        x = np.pad(x, spare) if any(map(any, spare)) else x
        outer = {a: n // self.factors[a] for a, n in zip(self.standard, x.shape, strict=True)}
        extents, order = self._split(outer)
        blocks = x.reshape([extents[part] for part in order]).transpose(np.argsort(order))
        return blocks.reshape([outer.get(axis, _size(axis)) for axis in self.axes])

    def _split(self, outer: Mapping[str, int]) -> tuple[list[int], list[int]]:
        """The extent of each whole axis and each block, and their order in the standard layout."""
        parts = re.findall(r"(\d*)([a-zA-Z])", self.text)
        keys = [(self.standard.index(name.upper()), bool(size)) for size, name in parts]
        extents = [int(size) if size else outer[name] for size, name in parts]
        return extents, sorted(range(len(parts)), key=keys.__getitem__)


def _size(axis: str) -> int:
    return prod(int(factor) for factor, _ in re.findall(_BLOCK, axis))
