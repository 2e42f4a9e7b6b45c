"""Whether two programs compute the same numbers on random inputs. Importing it loads no NumPy.

`uses` finds what each input is used for, `inputs` draws values that suit it, `constants` stands in
for those that a dump omits, and `trials` runs a function on them. `baseline` runs another
program on the same inputs, `judge` compares the results, and `origin` finds where the runs part.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from importlib.util import find_spec

from irdsl.ir.node import Node

from .report import Comparison, Options

__all__ = ["Comparison", "Options", "compare_numbers", "follow_numbers"]

NEEDS_NUMPY = "running needs NumPy and ml_dtypes: pip install 'irdsl[run]'"


def compare_numbers(old: Node, new: Node, options: Options | None = None) -> Comparison:
    """Run two modules or functions on the same seeded inputs, and compare their results.

    It is a test, not a proof. What cannot be run gives the verdict "unknown", and no exception.
    """
    if not has_numpy():
        return Comparison(problem=NEEDS_NUMPY)
    from .baseline import compare_units

    return compare_units(old, new, options or Options())


def follow_numbers(units: Iterable[Node], options: Options | None = None) -> Iterator[Comparison]:
    """Compare each of a series of dumps with the last one before it that could be run."""
    if not has_numpy():
        return (Comparison(problem=NEEDS_NUMPY) for _ in units)
    from .baseline import follow_units

    return follow_units(units, options or Options())


def has_numpy() -> bool:
    return bool(find_spec("numpy") and find_spec("ml_dtypes"))
