"""The comparison of one program with the finished runs of another."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout

import numpy as np

from irdsl.dialects.relax.constants import tensor_of
from irdsl.dialects.relax.nodes import ExternFunc
from irdsl.dialects.relax.operators.meaning import holds_floats
from irdsl.dialects.relax.run.values import array_of
from irdsl.interpreter import RunError, Unsupported
from irdsl.interpreter.arrays import Array
from irdsl.ir.errors import counted
from irdsl.ir.expr import BaseFunc, GlobalVar
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.traverse import bottom_up

from .constants import Form, Key, pair, present_constants
from .origin import first_difference
from .report import Comparison, FunctionComparison, Options, place
from .tolerance import Tolerance, errors, is_informative
from .trials import Inputs, Program, Run, best_run, draw

# The runs of one program. There is a second if a boolean parameter may choose a branch.
Baseline = list[Run]
UNPAIRED = "the inputs cannot be paired"


class CannotPair(Unsupported):
    """Two programs do not take the same inputs."""


def entry_points(unit: Node) -> list[str]:
    """The functions that no other calls. If some of them are public, only those."""
    if not isinstance(unit, IRModule):
        return [str(unit.attrs.get("global_symbol", "main"))] if isinstance(unit, BaseFunc) else []
    called = {
        node.name
        for name, function in unit.functions.items()
        for node in bottom_up(function)
        if isinstance(node, GlobalVar) and node.name != name
    }
    roots = [name for name in unit if name not in called and not isinstance(unit[name], ExternFunc)]
    public = [name for name in roots if "global_symbol" in unit[name].attrs]
    return sorted({*(public or roots), *({"main"} & set(unit))})


def compare_units(old: Node, new: Node, options: Options) -> Comparison:
    ours, theirs = entry_points(old), entry_points(new)
    pairs = [(name, name) for name in ours if name in _names(new)]
    if options.function:
        pairs = [(options.function, options.function)]
    elif not pairs and len(ours) == len(theirs) == 1:
        pairs = [(ours[0], theirs[0])]
    found = []
    for before, after in pairs:
        try:
            baseline = _start(Program(old, before, options))
        except RunError as error:
            found.append(_stopped(after, "the old side", error))
        else:
            found.append(_compare(baseline, new, after, "the new side", allow_races=False)[0])
    return Comparison(tuple(found), "" if found else "the two sides have no function in common")


def follow_units(units: Iterable[Node], options: Options) -> Iterator[Comparison]:
    baselines: dict[str, Baseline] = {}
    followed = [options.function] if options.function else []
    for unit in units:
        names = [name for name in followed if name in _names(unit)]
        names = names or ([] if options.function else entry_points(unit))
        is_first, found = not baselines, []
        for name in names:
            outcome, runs = None, None
            if name in baselines:
                # A kernel has threads for several passes before one inserts its barriers.
                outcome, runs = _compare(baselines[name], unit, name, "this dump", allow_races=True)
            if runs is None and (outcome is None or outcome.reason.startswith(UNPAIRED)):
                outcome, runs = _restart(unit, name, options, outcome, is_first)
            if runs:
                baselines[name] = runs
            found += [outcome] if outcome else []
        if baselines and not options.function:
            followed = list(dict.fromkeys(followed + names))
        wanted = f"function '{options.function}'" if options.function else "function to run"
        yield Comparison(tuple(found), "" if found else f"this dump has no {wanted}")


def _restart(
    unit: Node, name: str, options: Options, unpaired: FunctionComparison | None, is_first: bool
) -> tuple[FunctionComparison, Baseline | None]:
    try:
        runs = _start(Program(unit, name, options))
    except RunError as error:
        return _stopped(name, "this dump", error), None
    if is_first:
        return FunctionComparison(name, "same", "it is the first dump that runs"), runs
    reason = unpaired.reason if unpaired else "no earlier dump could run it"
    return FunctionComparison(
        name, "unknown", f"{reason}; later dumps are compared with this one"
    ), runs


def _names(unit: Node) -> Iterable[str]:
    return unit.functions if isinstance(unit, IRModule) else entry_points(unit)


def _stopped(name: str, side: str, error: RunError) -> FunctionComparison:
    verb = "faults" if error.is_fault else "cannot be run"
    reason = f"{side} {verb}{place(error.span)}: {error.diagnostic.message}"
    return FunctionComparison(name, "unknown", reason)


def _start(program: Program) -> Baseline:
    with redirect_stdout(io.StringIO()):  # what `R.print` writes is no part of the report
        try:
            first = best_run(program, any_sizes=True)
        except RunError as error:
            if error.code != "race":
                raise
            program.check_races = False
            first = best_run(program, any_sizes=True)
        flags = [np.asarray(it) for it in first.inputs.values if not isinstance(it, tuple)]
        if not any(it.dtype.kind == "b" and it.size == 1 for it in flags):
            return [first]
        try:
            return [
                first,
                Run(program, draw(program, first.inputs.recipe._replace(flag=False))).finish(),
            ]
        except RunError:  # the flag is one that the program asserts
            return [first]


def _compare(
    baseline: Baseline, unit: Node, name: str, side: str, allow_races: bool
) -> tuple[FunctionComparison, Baseline | None]:
    """The outcome, and the runs of the new program if it could be run."""
    old = baseline[0].program
    outcomes, runs = [], []
    try:
        new = Program(unit, name, old.options)
        new.check_races = old.check_races or allow_races
        with redirect_stdout(io.StringIO()):
            for before in baseline:
                before, inputs = _with_shared_inputs(before, new)
                runs.append(_run(new, inputs, allow_races))
                outcomes.append(_judge(name, before, runs[-1]))
    except RunError as error:
        guessed = any(form and not form.certain for form in old.omitted.values())
        if isinstance(error, CannotPair) or error.code == "bad-argument":
            return FunctionComparison(name, "unknown", f"{UNPAIRED}: {error.message}"), None
        stopped = _stopped(name, side, error)
        if error.is_fault and not (guessed and error.code == "type-mismatch"):
            stopped = stopped._replace(
                verdict="different", details=tuple(_about_inputs(baseline[0]))
            )
        return stopped, None
    ranks = ("different", "same", "unknown")
    return min(outcomes, key=lambda it: (ranks.index(it.verdict), -(it.largest_error or 0))), runs


def _run(program: Program, inputs: Inputs, allow_races: bool) -> Run:
    try:
        return Run(program, inputs).finish()
    except RunError as error:
        if not (allow_races and error.code == "race"):
            raise
    program.check_races = False
    return Run(program, inputs).finish()


def _with_shared_inputs(before: Run, new: Program) -> tuple[Run, Inputs]:
    """The old run, repeated if the new program knows more about a constant, and the new inputs."""
    old, inputs = before.program, before.inputs
    if type(old.function) is not type(new.function) or len(old.params) != len(new.params):
        counts = (counted(len(it.params), "parameter") for it in (old, new))
        kinds = (type(it.function).__name__ for it in (old, new))
        raise CannotPair(
            " and ".join(f"a {k} with {n}" for k, n in zip(kinds, counts, strict=True))
        )
    if not (old.omitted or new.omitted):
        return before, inputs._replace(constants={})
    (old_forms, old_arrays), (new_forms, new_arrays) = _constants(old), _constants(new)
    order = pair(old_forms, new_forms)
    if order is None:
        counts = (counted(len(it), "constant") for it in (old_forms, new_forms))
        raise CannotPair(
            f"{' and '.join(counts)} are omitted, which do not match; print with show_meta=True"
        )
    if not new.omitted:
        constants = {key: new_arrays[order.index(i)] for i, key in enumerate(old.omitted)}
    else:
        revised: dict[Key, Form | None] = {}
        for i, key in enumerate(old.omitted):
            form, held = new_forms[order.index(i)], inputs.constants.get(key)
            if form and (
                held is None or (form.certain and (held.shape, held.dtype.name) != form[:2])
            ):
                revised[key] = form
        constants = {**inputs.constants, **old.stand_ins(old.drawer(inputs.recipe, {}), revised)}
    if any(array is not inputs.constants.get(key) for key, array in constants.items()):
        before = Run(old, inputs._replace(constants=constants)).finish()
    arrays = [*old_arrays, *map(constants.get, old.omitted)]
    shared = zip(new.omitted, (arrays[i] for i in order), strict=False)
    return before, inputs._replace(constants={key: it for key, it in shared if it is not None})


def _constants(program: Program) -> tuple[Sequence[Form | None], Sequence[Array]]:
    """The forms of the omitted constants. If there are none, those of the others, with contents."""
    if program.omitted:
        return list(program.omitted.values()), []
    tensors = [tensor_of(it) for it in present_constants(program.unit, program.function)]
    return [Form(it.shape, it.dtype) for it in tensors], [array_of(it) for it in tensors]


def _judge(name: str, old: Run, new: Run) -> FunctionComparison:
    about = tuple(_about_inputs(old))
    if not (old.check_races and new.check_races):
        about += ("one side has a race, so its threads ran in lockstep",)
    if len(old.results) != len(new.results):
        reason = f"it gives {counted(len(new.results), 'result')}, but gave {len(old.results)}"
        return FunctionComparison(name, "different", reason, about)
    tolerance = Tolerance.suiting(
        old.program.uses.floats | new.program.uses.floats, old.program.options
    )
    first: tuple[str, str] | None = None
    differing = total = 0
    largest, where = 0.0, ""
    for (old_name, a), (new_name, b) in zip(old.results.items(), new.results.items(), strict=True):
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            reason = f"{new_name} is {b.dtype}{list(b.shape)}, but was {a.dtype}{list(a.shape)}"
            return FunctionComparison(name, "different", reason, about)
        if not a.size or (old_name in old.untouched and new_name in new.untouched):
            continue
        count, distance = int(tolerance.differing(a, b).sum()), errors(a, b)
        differing, total = differing + count, total + a.size
        first = first or ((old_name, new_name) if count else None)
        if distance.max() > largest:
            element = [*map(int, np.unravel_index(distance.argmax(), a.shape))]
            largest, where = float(distance.max()), f", at {new_name}{element or ''}"
    details = (f"largest error: {largest:.3g}{where}", _about_tolerance(tolerance, old), *about)
    if first:
        reason = f"{differing:,} of {total:,} values {'differs' if differing == 1 else 'differ'}"
        found = first_difference(old, new, first, tolerance)
        return FunctionComparison(name, "different", reason, details, found, largest)
    idle = [it for it, array in old.written.items() if not is_informative(array)]
    if len(idle) == len(old.written):
        reason = "the results are all NaN or zero" if total else "it writes and returns no value"
        return FunctionComparison(name, "unknown", f"{reason}, which proves nothing", about)
    if idle:
        details += (f"all NaN or zero, which proves nothing: {', '.join(idle)}",)
    reason = f"{total:,} {'value agrees' if total == 1 else 'values agree'} on random inputs"
    return FunctionComparison(
        name, "same", f"{reason} (a test, not a proof)", details, None, largest
    )


def _about_tolerance(tolerance: Tolerance, run: Run) -> str:
    is_exact = not (tolerance.covers_integers or any(map(holds_floats, run.written.values())))
    return f"tolerance: {'none, for integers' if is_exact else tolerance}"


def _about_inputs(run: Run) -> Iterator[str]:
    program, inputs = run.program, run.inputs
    sizes = "".join(f", {name}={size}" for name, size in inputs.sizes.items())
    yield f"inputs: seed {program.options.seed}{sizes}{inputs.recipe.remarks}"
    if inputs.constants:
        omitted = counted(len(inputs.constants), "omitted constant")
        yield f"{omitted} got the same contents on both sides; a pass that changes one goes unseen"
