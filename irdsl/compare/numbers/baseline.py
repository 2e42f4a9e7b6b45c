"""The comparison of one program with the finished runs of another."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout

from irdsl.dialects.relax.constants import tensor_of
from irdsl.dialects.relax.nodes import ExternFunc
from irdsl.dialects.relax.run.values import array_of
from irdsl.interpreter import Machine, RunError, Unsupported
from irdsl.interpreter.arrays import Array
from irdsl.ir.errors import counted, suggestion
from irdsl.ir.expr import BaseFunc, IntImm, Variable
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.transform.functions import uncalled

from .constants import Form, Key, foldable_calls, pair, present_constants
from .inputs import dims_of, parameters, size_variables
from .judge import describe_inputs, judge
from .report import Comparison, FunctionComparison, Options, place
from .trials import Inputs, Program, Run, best_run, further_runs

Baseline = list[Run]  # the runs of one program, each on other inputs
UNPAIRED = "the inputs cannot be paired"


class CannotPair(Unsupported):
    """Two programs do not take the same inputs."""


def entry_points(unit: Node) -> list[str]:
    """The functions that no other calls. If some of them are public, only those."""
    if not isinstance(unit, IRModule):
        return [str(unit.attrs.get("global_symbol", "main"))] if isinstance(unit, BaseFunc) else []
    roots = [name for name in uncalled(unit) if not isinstance(unit[name], ExternFunc)]
    public = [name for name in roots if "global_symbol" in unit[name].attrs]
    return sorted({*(public or roots), *({"main"} & set(unit))})


def compare_units(old: Node, new: Node, options: Options) -> Comparison:
    ours, theirs = entry_points(old), entry_points(new)
    pairs = [(name, name) for name in ours if name in _names(new)]
    if options.function:
        pairs = [(options.function, options.function)]
    elif not pairs and len(ours) == len(theirs) == 1:
        pairs = [(ours[0], theirs[0])]
    found, sizes = [], set[str]()
    for before, after in pairs:
        try:
            dims = _fixed_sizes(old, before, new, after) | dict(options.dims)
            program = Program(old, before, options._replace(dims=dims))
            sizes.update(variable.name for variable in size_variables(program.function))
            baseline = _start(program)
        except RunError as error:
            found.append(_stopped(after, "the old side", error))
        else:
            found.append(_compare(baseline, new, after, "the new side", allow_races=False)[0])
    if any(it.verdict != "unknown" for it in found) and (stray := options.dims.keys() - sizes):
        name = min(stray)
        return Comparison(problem=f"there is no symbolic size '{name}'{suggestion(name, sizes)}")
    return Comparison(tuple(found), "" if found else "the two sides have no function in common")


def _fixed_sizes(old: Node, before: str, new: Node, after: str) -> dict[str, int]:
    """The symbolic sizes of the old function that are numbers in the new one."""
    try:
        ours = parameters(Machine(old).function(before))
        theirs = parameters(Machine(new).function(after))
    except RunError:  # running that side reports it
        return {}
    return {
        a.name: b.value
        for one, other in zip(ours, theirs, strict=False)
        for a, b in zip(dims_of(one.ty), dims_of(other.ty), strict=False)
        if isinstance(a, Variable) and isinstance(b, IntImm)
    }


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
    reason += "; later dumps are compared with this one"
    return FunctionComparison(name, "unknown", reason), runs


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
        return [first, *further_runs(first)]


def _compare(
    baseline: Baseline, unit: Node, name: str, side: str, allow_races: bool
) -> tuple[FunctionComparison, Baseline | None]:
    """The outcome, and the runs of the new program if it could be run."""
    old = baseline[0].program
    outcomes, runs = [], []
    before = baseline[0]
    try:
        new = Program(unit, name, old.options)
        new.check_races = old.check_races or allow_races
        with redirect_stdout(io.StringIO()):
            for before in baseline:
                if before.inputs.recipe.spread == 1 or new.has_wide_floats:
                    before, inputs = _with_shared_inputs(before, new)
                    runs.append(_run(new, inputs, allow_races))
                    outcomes.append(judge(name, before, runs[-1]))
                    if outcomes[-1].verdict == "different":
                        _require_unfolded(old, new)
    except RunError as error:
        guessed = any(form and not form.certain for form in old.omitted.values())
        unfit = error.code == "bad-argument" or (guessed and error.code == "type-mismatch")
        if unfit or isinstance(error, CannotPair):
            return FunctionComparison(name, "unknown", f"{UNPAIRED}: {error.message}"), None
        stopped = _stopped(name, side, error)
        if error.is_fault:
            return stopped._replace(verdict="different", details=(*describe_inputs(before),)), None
        if not outcomes:
            return stopped, None
    return min(outcomes, key=lambda it: ("different", "same", "unknown").index(it.verdict)), runs


def _require_unfolded(old: Program, new: Program) -> None:
    """A constant that a pass has folded may keep its shape, but not its contents."""
    if foldable_calls(old.nodes) > foldable_calls(new.nodes):
        raise CannotPair("omitted constants may have been folded; print with show_meta=True")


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
        both = f"{len(old.omitted)} and {len(new.omitted)}"
        raise CannotPair(f"the omitted constants ({both}) differ; print with show_meta=True")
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
    tensors = [tensor_of(it) for it in present_constants(program.nodes)]
    return [Form(it.shape, it.dtype) for it in tensors], [array_of(it) for it in tensors]
