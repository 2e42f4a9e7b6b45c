"""When two arrays count as the same."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from irdsl.dialects.relax.operators.meaning import holds_floats, widened
from irdsl.interpreter.arrays import Array

from .report import Options

# Each leaves room for a sum of a thousand terms that is taken in another order.
RELATIVE = {"float64": 1e-9, "float32": 1e-4, "float16": 3e-2, "bfloat16": 1e-1}
PRECISION = {"float64": 53, "float32": 24, "float16": 11, "bfloat16": 8}
OF_NARROWER_FLOATS = 0.25
MASK_SIZE = 6e4  # larger numbers are taken for the fill value of a mask, and not for data


class Tolerance(NamedTuple):
    """With no `atol`, it is `rtol` times the typical size of the old elements."""

    rtol: float
    atol: float | None
    dtype: str | None  # the float that `rtol` was chosen for
    is_chosen: bool  # by the user, and so for integers too

    @classmethod
    def suiting(cls, floats: Iterable[str], options: Options) -> Tolerance:
        chosen = options.rtol is not None or options.atol is not None
        if options.rtol is not None:
            return cls(options.rtol, options.atol, None, chosen)
        rtol, dtype = max((RELATIVE.get(it, OF_NARROWER_FLOATS), it) for it in {"float64", *floats})
        return cls(rtol, options.atol, dtype, chosen)

    @property
    def rounding(self) -> float:
        """The relative error of one rounding."""
        return 2.0 ** -PRECISION.get(self.dtype or "", 4)

    def __str__(self) -> str:
        absolute = "the same share of a typical element" if self.atol is None else f"{self.atol:g}"
        return f"relative {self.rtol:g}{f' for {self.dtype}' * bool(self.dtype)}, plus {absolute}"

    def differing(self, old: Array, new: Array) -> Array:
        """A mask of the elements that are too far apart. NaN equals NaN."""
        if not (holds_floats(old) or holds_floats(new) or self.is_chosen):
            return np.asarray(old != new)
        a, b = as_numbers(old), as_numbers(new)
        atol = self.rtol * _typical(a) if self.atol is None else self.atol
        with np.errstate(all="ignore"):
            return np.asarray(~np.isclose(b, a, self.rtol, atol, equal_nan=True))


def as_numbers(x: Array) -> Array:
    return widened(x) if holds_floats(x) else x.astype("float64")


def errors(old: Array, new: Array) -> Array:
    """The absolute error of each element. It is infinite where only one side is a number."""
    a, b = as_numbers(old), as_numbers(new)
    with np.errstate(all="ignore"):
        distance = np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, distance)


def index_of_largest(x: Array) -> tuple[int, ...]:
    """Of a mask, that is its first true element."""
    return tuple(map(int, np.unravel_index(x.argmax(), x.shape)))


def is_informative(x: Array) -> bool:
    """Whether it holds more than zeros, NaN and infinities, on which wrong programs agree too."""
    numbers = as_numbers(x)
    return bool((np.isfinite(numbers) & (numbers != 0)).any())


def _typical(x: Array) -> float:
    """The median of the sizes, which a few huge elements cannot raise."""
    sizes = np.abs(x.ravel()[:: max(x.size // 100_000, 1) | 1])
    sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
    data = sizes[sizes < MASK_SIZE]
    usual = data if data.size or np.unique(sizes).size < 2 else sizes
    return float(np.median(usual)) if usual.size else 0.0
