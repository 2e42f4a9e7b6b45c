"""Seeded random arguments that suit a function's signature, and its uses of them."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import cycle
from math import prod
from typing import NamedTuple

import numpy as np

from irdsl.dialects.relax.nodes import (
    Function,
    MatchCast,
    PrimValueType,
    undistributed,
)
from irdsl.dialects.relax.operators.meaning import Shape
from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.stmt import DeclBuffer, PrimFunc, signature_type
from irdsl.interpreter import Machine, Unsupported
from irdsl.interpreter.arrays import Array, numpy_dtype
from irdsl.ir.display import show
from irdsl.ir.dtype import data_type, integer_range
from irdsl.ir.expr import BaseFunc, IntImm, PrimExpr, Variable
from irdsl.ir.tensor_types import ShapeType, TensorType
from irdsl.ir.traverse import bottom_up
from irdsl.ir.types import AnyType, PrimType, TupleType, Type

from .uses import Use, Uses

# For symbolic sizes, in turn. They differ and are not round, to expose mixed axes and lost tails.
SIZES = (7, 10, 13, 6, 9, 11, 5, 12)
UNKNOWN_RANK = 2


class Recipe(NamedTuple):
    """How to draw inputs. Each field overrides what the uses suggest."""

    size: int | None = None  # of every symbolic dimension
    integers: tuple[int, int] | None = None  # the least and the greatest
    positive: bool = False
    flag: bool = True  # the value of each boolean scalar
    spread: int = 1  # the bound of floats that have no special use
    dtype: str = "float32"  # of a tensor whose type names none

    @property
    def remarks(self) -> str:
        remarks = {
            "integers from {} to {}".format(*(self.integers or (0, 0))): self.integers,
            "positive floats": self.positive,
            "flags off": not self.flag,
            f"floats up to {self.spread}": self.spread > 1,
        }
        return "".join(f", {remark}" for remark, applies in remarks.items() if applies)


class Parameter(NamedTuple):
    """A parameter, or a field of a tuple parameter. `place` is what `Uses` knows it by."""

    name: str
    ty: Type
    place: Hashable


def parameters(function: BaseFunc) -> list[Parameter]:
    """Those of a function, with tuples taken apart."""

    def split(name: str, ty: Type, place: Hashable) -> Iterator[Parameter]:
        if isinstance(ty, TupleType):
            for i, field in enumerate(ty.fields):
                yield from split(f"{name}.{i}", field, (place, i))
        else:
            yield Parameter(name, undistributed(ty), place)

    return [leaf for param, ty in _signature(function) for leaf in split(param.name, ty, param)]


def arguments(function: BaseFunc, leaves: Sequence[object]) -> list[object]:
    """Values for `parameters`, put together again."""
    rest = iter(leaves)

    def build(ty: Type) -> object:
        return tuple([build(it) for it in ty.fields]) if isinstance(ty, TupleType) else next(rest)

    return [build(ty) for _, ty in _signature(function)]


def _signature(function: BaseFunc) -> list[tuple[Variable, Type]]:
    """A pointer stands for the buffer that is declared on it, and a vague type for its cast."""
    if isinstance(function, PrimFunc):
        views = {it.data: it.buffer for it in bottom_up(function) if isinstance(it, DeclBuffer)}
        params = [it if isinstance(it, Buffer) else views.get(it, it) for it in function.params]
        types = signature_type(params, function.ret_type).params or ()
        return list(zip(params, types, strict=True))
    if not isinstance(function, Function):
        raise Unsupported(f"cannot make arguments for a {function.type_key}", function)
    bindings = [binding for block in function.body.blocks for binding in block.bindings]
    casts = {it.value: it.ty for it in reversed(bindings) if isinstance(it, MatchCast)}
    return [(it, casts.get(it, it.ty) if _is_vague(it.ty) else it.ty) for it in function.params]


def _is_vague(ty: Type) -> bool:
    if isinstance(ty, TensorType):
        return ty.dims is None
    return ty.values is None if isinstance(ty, ShapeType) else isinstance(ty, AnyType)


def dims_of(ty: Type) -> Sequence[PrimExpr]:
    if isinstance(ty, TensorType):
        return ty.dims or ()
    if isinstance(ty, PrimValueType):
        return [ty.value]
    return (ty.values or ()) if isinstance(ty, ShapeType) else ()


def size_variables(function: BaseFunc) -> list[Variable]:
    """The symbolic sizes and the integer parameters, which `--dim` can set."""
    found: list[object] = []
    for param in parameters(function):
        found += (node for dim in dims_of(param.ty) for node in bottom_up(dim))
        if isinstance(param.ty, PrimType) and data_type(param.ty.dtype).is_integer:
            found.append(param.place)
    return [it for it in dict.fromkeys(found) if isinstance(it, Variable)]


class Drawer:
    """Draws the inputs of one run. `given` has the values that the user chose, by name."""

    def __init__(
        self,
        machine: Machine,
        function: BaseFunc,
        uses: Uses,
        recipe: Recipe,
        seed: int,
        dims: Mapping[str, int],
        given: Mapping[str, object],
    ) -> None:
        self.machine, self.uses, self.recipe, self.seed = machine, uses, recipe, seed
        self.params, self.given = parameters(function), given
        self.drawn = 0  # bytes
        self.sizes: dict[Variable, object] = {}
        for param in self.params:
            self._learn_sizes(param)
        bounds = function.attrs.get("tir_var_upper_bound") or {}
        for variable, size in zip(size_variables(function), cycle(SIZES)):
            most = bounds.get(variable.name)
            most = most.value if isinstance(most, IntImm) else most
            limits = recipe.size or size, most, self._largest_index(variable)
            default = min(it for it in limits if isinstance(it, int))
            self.sizes.setdefault(variable, dims.get(variable.name, default))

    def _learn_sizes(self, param: Parameter) -> None:
        value = self.given.get(param.name)
        if isinstance(value, int) and isinstance(param.place, Variable):
            self.sizes[param.place] = value
        extents = value.shape if isinstance(value, np.ndarray) else value
        if isinstance(extents, tuple):
            for dim, extent in zip(dims_of(param.ty), extents, strict=False):
                if isinstance(dim, Variable):
                    self.sizes.setdefault(dim, extent)

    def _largest_index(self, variable: Variable) -> int | None:
        """An integer parameter that is an index stays in the lower half, which leaves it room."""
        extents = [it.size for it in self.uses.of(variable) if it.kind == "index" and it.size]
        is_extent = any(variable in bottom_up(dim) for it in self.params for dim in dims_of(it.ty))
        return (min(extents) - 1) // 2 if extents and not is_extent else None

    def inputs(self) -> list[object]:
        return [
            self.given[param.name] if param.name in self.given else self._value(param, position)
            for position, param in enumerate(self.params)
        ]

    def _value(self, param: Parameter, position: int) -> object:
        ty, uses = param.ty, self.uses.of(param.place)
        if isinstance(ty, TensorType):
            shape = self._shape(ty.dims, ty.ndim)
            return self.tensor(shape, ty.dtype or self.recipe.dtype, uses, position)
        if isinstance(ty, ShapeType):
            return self._shape(ty.values, ty.ndim)
        if isinstance(ty, PrimValueType):
            return self.machine.evaluate(ty.value, self.sizes)
        if isinstance(param.place, Variable) and param.place in self.sizes:
            return self.sizes[param.place]
        if isinstance(ty, PrimType) and ty.dtype != "handle":
            return self.tensor((), ty.dtype, uses, position).item()
        if isinstance(ty, AnyType) and not isinstance(param.place, PrimExpr):
            return None
        kind = "a pointer with no buffer" if isinstance(param.place, PrimExpr) else show(ty)
        raise Unsupported(
            f"cannot make a value for '{param.name}', which is {kind}", code="no-input"
        )

    def _shape(self, dims: Sequence[PrimExpr] | None, ndim: int) -> Shape:
        if dims is None:
            return Shape([self.recipe.size or SIZES[0]] * (UNKNOWN_RANK if ndim < 0 else ndim))
        extents = [
            it.value if isinstance(it, IntImm) else self.machine.evaluate(it, self.sizes)
            for it in dims
        ]
        shape = Shape(extent for extent in extents if isinstance(extent, int))
        if min(shape, default=0) < 0:
            raise Unsupported(f"the shape {show(dims)} is {tuple(shape)}", code="negative-size")
        return shape

    def tensor(self, shape: Sequence[int], dtype: str, uses: Collection[Use], stream: int) -> Array:
        """Each `stream` has its own numbers, so that one input does not change with another."""
        element, stored = data_type(dtype), numpy_dtype(dtype)
        shape = (*shape, *[element.lanes] * (element.lanes > 1))
        self.drawn += prod(shape) * stored.itemsize
        self.machine.heap.require(self.drawn)
        random = np.random.default_rng([self.seed, stream])
        if stored.kind == "b" and prod(shape) <= 1:
            values = np.full(shape, self.recipe.flag)
        elif stored.kind == "b":
            values = random.random(shape, "float32") < 0.5
        elif element.is_integer:
            values = self._integers(random, shape, integer_range(element.element), uses)
        else:
            low, high = self._float_range(uses)
            values = random.random(shape, "float64" if element.bits > 32 else "float32")
            values *= high - low
            values += low
        return np.asarray(values).astype(stored, copy=False)

    def _float_range(self, uses: Collection[Use]) -> tuple[float, float]:
        """Weights are scaled so that sums keep their size, and a deep network does not overflow."""
        kinds = {use.kind for use in uses}
        terms = max((use.size or 1 for use in uses if use.kind == "weight"), default=1)
        scale = min((3 / terms) ** 0.5, 1)
        if "above one" in kinds:
            return 1, 3
        if "index" in kinds:
            return 0, 1
        if self.recipe.positive or kinds & {"positive", "divisor"}:
            return 0.1 * scale**2, scale**2
        bound = scale if kinds else self.recipe.spread
        return -bound, bound

    def _integers(
        self,
        random: np.random.Generator,
        shape: Sequence[int],
        possible: range,
        uses: Collection[Use],
    ) -> Array:
        """Data that is unsigned or narrow may be packed bits, so it takes all values."""
        kinds = {use.kind for use in uses}
        low, high = (possible.start, possible.stop) if possible.start >= -128 else (-100, 100)
        if kinds & {"divisor", "positive", "shift"}:
            low, high = int(kinds != {"shift"}), 8
        if "index" in kinds:
            sizes = self.recipe.size or SIZES[0], *self.sizes.values()
            smallest = min(it for it in sizes if isinstance(it, int))
            low, high = 0, min(use.size or smallest for use in uses if use.kind == "index")
        if self.recipe.integers:
            low, high = self.recipe.integers[0], self.recipe.integers[1] + 1
        high = max(min(high, possible.stop), low + 1)
        if "index" in kinds and prod(shape) <= high - low:  # distinct, as a scatter needs
            return np.reshape(low + random.choice(high - low, prod(shape), replace=False), shape)
        narrowest = np.result_type(*map(np.min_scalar_type, (low, high - 1)))
        return random.integers(low, high, shape, narrowest)
