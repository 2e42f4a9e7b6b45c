"""The verdict on two runs that had the same inputs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irdsl.dialects.relax.operators.meaning import holds_floats
from irdsl.interpreter import RunError
from irdsl.ir.errors import counted

from .origin import first_difference
from .report import FunctionComparison
from .tolerance import Tolerance, errors, index_of_largest, is_informative
from .trials import Run

# A difference is put down to rounding if it is within this factor of what rounding alone causes.
ROUNDING_MARGIN = 8


class Distance(NamedTuple):
    """How far apart the results of two runs are. `first` names the first result that differs."""

    differing: int = 0
    total: int = 0
    largest: float = 0.0
    place: str = ""
    first: tuple[str, str] | None = None


def judge(name: str, old: Run, new: Run) -> FunctionComparison:
    about = tuple(describe_inputs(old))
    if not (old.check_races and new.check_races):
        about += ("one side has a race, so its threads ran in lockstep",)
    if mismatch := _other_form(old, new):
        return FunctionComparison(name, "different", mismatch, about)
    floats, options = old.program.uses.floats | new.program.uses.floats, old.program.options
    tolerance = Tolerance.suiting(floats, options)
    found = _distance(old, new, tolerance)
    is_exact = not (tolerance.is_chosen or any(map(holds_floats, old.written.values())))
    details = (
        f"largest error: {found.largest:.3g}{found.place}",
        f"tolerance: {'none, for integers' if is_exact else tolerance}",
        *about,
    )
    if found.first:
        verb = "differs" if found.differing == 1 else "differ"
        reason = f"{found.differing:,} of {found.total:,} values {verb}"
        if not tolerance.is_chosen and _is_rounding(old, found, tolerance):
            reason += ", but as many do if the inputs change by a rounding error"
            return FunctionComparison(name, "unknown", reason, details, None, found.largest)
        first = first_difference(old, new, found.first, tolerance)
        return FunctionComparison(name, "different", reason, details, first, found.largest)
    idle = [result for result, array in old.written.items() if not is_informative(array)]
    if len(idle) == len(old.written):
        reason = "the results are all NaN or zero" if found.total else "it gives no value"
        return FunctionComparison(name, "unknown", f"{reason}, which proves nothing", about)
    if idle:
        details += (f"all NaN or zero, which proves nothing: {', '.join(idle)}",)
    agree = "value agrees" if found.total == 1 else "values agree"
    reason = f"{found.total:,} {agree} on random inputs (a test, not a proof)"
    return FunctionComparison(name, "same", reason, details, None, found.largest)


def describe_inputs(run: Run) -> Iterator[str]:
    inputs = run.inputs
    sizes = "".join(f", {name}={size}" for name, size in inputs.sizes.items())
    yield f"inputs: seed {run.program.options.seed}{sizes}{inputs.recipe.remarks}"
    if inputs.constants:
        omitted = counted(len(inputs.constants), "omitted constant")
        yield f"{omitted} got the same contents on both sides; a change to one goes unseen"


def _other_form(old: Run, new: Run) -> str | None:
    if len(old.results) != len(new.results):
        return f"it gives {counted(len(new.results), 'result')}, but gave {len(old.results)}"
    for a, (name, b) in zip(old.results.values(), new.results.items(), strict=True):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            return f"{name} is {b.dtype}{list(b.shape)}, but was {a.dtype}{list(a.shape)}"
    return None


def _distance(old: Run, new: Run, tolerance: Tolerance) -> Distance:
    found = Distance()
    for (old_name, a), (new_name, b) in zip(old.results.items(), new.results.items(), strict=True):
        if not a.size or (old_name in old.untouched and new_name in new.untouched):
            continue
        count, error = int(tolerance.differing(a, b).sum()), errors(a, b)
        found = found._replace(differing=found.differing + count, total=found.total + a.size)
        if count and not found.first:
            found = found._replace(first=(old_name, new_name))
        if error.max() > found.largest:
            place = f", at {new_name}{list(index_of_largest(error)) or ''}"
            found = found._replace(largest=float(error.max()), place=place)
    return found


def _is_rounding(old: Run, found: Distance, tolerance: Tolerance) -> bool:
    """Whether the old program differs as much from itself once its inputs are slightly off."""
    random = np.random.default_rng(old.program.options.seed)

    def disturbed(value: object) -> object:
        if not (isinstance(value, np.ndarray) and holds_floats(value)):
            return value
        factors = 1 + tolerance.rounding * random.integers(-2, 3, value.shape)
        return np.asarray(value * factors).astype(value.dtype)

    inputs = old.inputs._replace(values=[disturbed(value) for value in old.inputs.values])
    try:
        again = Run(old.program, inputs).finish()
    except RunError:
        return False
    if _other_form(old, again):
        return False
    noise = _distance(old, again, tolerance)
    is_as_common = found.differing <= ROUNDING_MARGIN * noise.differing
    return is_as_common and found.largest <= ROUNDING_MARGIN * noise.largest
