"""Runs of one function on random inputs, drawn again until they give a result worth comparing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from irdsl.dialects.relax.operators.meaning import Shape
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.interpreter import Machine, RunError, Unsupported
from irdsl.interpreter.arrays import Array
from irdsl.ir.errors import suggestion
from irdsl.ir.expr import BaseFunc, MetadataRef
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node

from .constants import Form, Key, omitted_forms
from .inputs import Drawer, Recipe, arguments, parameters, size_variables
from .report import Options
from .tolerance import as_numbers, is_informative
from .uses import Uses, omitted_key, reachable

# What to try next when a run fails with one of these codes.
SIZE_FAULTS = {"type-mismatch", "assertion", "negative-size", "bad-argument"}
OTHER_SIZES = (16, 64, 4, 1)
VALUE_FAULTS = {
    "out-of-bounds",
    "division-by-zero",
    "bad-shift",
    "bad-operand",
    "negative-size",
    "type-mismatch",
}
OTHER_INTEGERS = ((1, 3), (0, 1), (1, 1), (0, 0))
# A run of at most so many steps is repeated on larger floats, to pass thresholds such as relu6's.
CHEAP_RUN, WIDE_SPREAD = 5000, 8
CONSTANT_STREAMS = 1 << 20  # where the random streams of omitted constants start


class Program:
    """A function of a unit, with what its text says about its inputs."""

    def __init__(self, unit: Node, name: str | None, options: Options) -> None:
        self.unit, self.name, self.options = unit, name, options
        self.function: BaseFunc = Machine(unit).function(name)
        self.params = parameters(self.function)
        functions = unit.functions if isinstance(unit, IRModule) else {}
        self.nodes = list(reachable(self.function, functions))
        self.uses = Uses(self.nodes, functions)
        self.omitted = omitted_forms(self.nodes, functions)
        self.check_races = True

    @property
    def has_wide_floats(self) -> bool:
        """Whether it computes in 32 or 64 bits, in which large inputs do not overflow."""
        return bool(self.uses.floats) and self.uses.floats <= {"float32", "float64"}

    def check_dims(self) -> None:
        names = [variable.name for variable in size_variables(self.function)]
        for name in self.options.dims.keys() - names:
            hint = suggestion(name, names) or f"; it has {', '.join(names) or 'none'}"
            raise Unsupported(f"the function has no symbolic size '{name}'{hint}")

    def drawer(self, recipe: Recipe, given: Mapping[str, object]) -> Drawer:
        machine, options = Machine(self.unit, limits=self.options.limits), self.options
        return Drawer(machine, self.function, self.uses, recipe, options.seed, options.dims, given)

    def stand_ins(self, drawer: Drawer, forms: Mapping[Key, Form | None]) -> dict[Key, Array]:
        return {
            key: drawer.tensor(form.shape, form.dtype, self.uses.of(key), CONSTANT_STREAMS + key[1])
            for key, form in forms.items()
            if form
        }


class Inputs(NamedTuple):
    values: Sequence[object]  # one for each of `Program.params`
    constants: Mapping[Key, Array]
    sizes: Mapping[str, object]
    recipe: Recipe


class Run(Machine):
    """One run of a program, on copies of its inputs."""

    def __init__(self, program: Program, inputs: Inputs) -> None:
        options = program.options
        super().__init__(
            program.unit,
            limits=options.limits,
            externs=options.externs,
            progress=options.progress,
            check_races=program.check_races,
        )
        self.program, self.inputs = program, inputs
        self.results: dict[str, Array] = {}
        self.untouched: set[str] = set()  # the results that are arguments which it left alone

    def omitted_constant(self, ref: MetadataRef) -> Array:
        found = self.inputs.constants.get(omitted_key(ref))
        if found is None:
            return super().omitted_constant(ref)
        return found.copy()

    def finish(self) -> Run:
        """The results of a function that returns no tensor are the arrays that it was given."""
        program, before = self.program, self.inputs.values
        values = [it.copy() if isinstance(it, np.ndarray) else it for it in before]
        try:
            result = self.run(*arguments(program.function, values), function=program.name)
        finally:
            if self.progress:
                self.progress(0)
        self.results = dict(_leaves("result", result))
        if isinstance(program.function, PrimFunc) or not self.results:
            for param, old, new in zip(program.params, before, values, strict=True):
                if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
                    namesakes = sum(it.rstrip("'") == param.name for it in self.results)
                    name = param.name + "'" * namesakes
                    self.results[name] = new
                    if old.tobytes() == new.tobytes():
                        self.untouched.add(name)
        return self

    @property
    def written(self) -> dict[str, Array]:
        return {name: it for name, it in self.results.items() if name not in self.untouched}

    @property
    def quality(self) -> float:
        """The share of its results that are numbers, or 0 if they prove nothing."""
        if not any(map(is_informative, self.written.values())):
            return 0
        numbers = [as_numbers(it) for it in self.written.values()]
        total = sum(it.size for it in numbers)
        finite = sum(int(np.isfinite(it).sum()) for it in numbers) / total
        has_nan = any(np.isnan(it).any() for it in numbers)
        return finite if has_nan or finite < 0.4 else 1  # half of a causal mask is -inf


def _leaves(name: str, value: object) -> Iterator[tuple[str, Array]]:
    if isinstance(value, Shape):
        yield name, np.array(value, "int64")
    elif isinstance(value, tuple):
        for index, field in enumerate(value):
            yield from _leaves(f"{name}.{index}", field)
    elif isinstance(value, np.ndarray | int | float):
        yield name, np.asarray(value)


def draw(program: Program, recipe: Recipe, given: Mapping[str, object] = {}) -> Inputs:
    drawer = program.drawer(recipe, given)
    sizes = {variable.name: size for variable, size in drawer.sizes.items()}
    return Inputs(drawer.inputs(), program.stand_ins(drawer, program.omitted), sizes, recipe)


def best_run(program: Program, given: Mapping[str, object] = {}, any_sizes: bool = False) -> Run:
    """A run on the first inputs that suit the program, or else the error of the first attempt.

    The text does not say all that a function needs, such as a size that 16 divides. With
    `any_sizes`, every fault is a reason to try other sizes, and not only a failed check of shapes.
    """
    recipes, errors = [Recipe()], list[RunError]()
    best: Run | None = None
    tried: list[Inputs] = []
    for recipe in recipes:
        try:
            inputs = draw(program, recipe, given)
            if any(_same_inputs(inputs, other) for other in tried):
                continue
            tried.append(inputs)
            run = Run(program, inputs).finish()
        except RunError as error:
            if not (errors or best):
                if error.code in VALUE_FAULTS:
                    recipes += (Recipe(integers=it) for it in OTHER_INTEGERS)
                    recipes.append(Recipe(integers=OTHER_INTEGERS[1], positive=True))
                if error.code == "type-mismatch":
                    recipes.append(Recipe(dtype="int32"))
                if error.code in SIZE_FAULTS or (any_sizes and error.is_fault):
                    recipes += (Recipe(size=it) for it in OTHER_SIZES)
            errors.append(error)
            continue
        if best is None:
            recipes[recipes.index(recipe) + 1 :] = [recipe._replace(positive=True)]
            if not any(it.size for it in run.written.values()):
                recipes += (recipe._replace(size=it) for it in OTHER_SIZES)
        if best is None or run.quality > best.quality:
            best = run
        if best.quality == 1:
            break
    if best is None:
        raise errors[0]
    return best


def further_runs(first: Run) -> Iterator[Run]:
    """Runs on inputs that reach other code: the other branch of a flag, and larger numbers."""
    program, recipe = first.program, first.inputs.recipe
    scalars = [np.asarray(it) for it in first.inputs.values if not isinstance(it, tuple)]
    recipes = []
    if any(it.dtype.kind == "b" and it.size == 1 for it in scalars):
        recipes.append(recipe._replace(flag=False))
    if first.steps <= CHEAP_RUN and program.has_wide_floats:
        recipes.append(recipe._replace(spread=WIDE_SPREAD))
    for recipe in recipes:
        with suppress(RunError):  # the program does not take such inputs
            run = Run(program, draw(program, recipe)).finish()
            if run.quality >= first.quality or recipe.spread == 1:
                yield run


def _same_inputs(a: Inputs, b: Inputs) -> bool:
    pairs = zip([*a.values, *a.constants.values()], [*b.values, *b.constants.values()], strict=True)
    return all(np.array_equal(np.asarray(one), np.asarray(other)) for one, other in pairs)
