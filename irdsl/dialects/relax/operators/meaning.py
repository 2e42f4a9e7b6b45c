"""What operators' meanings share. Importing it loads no NumPy.

A meaning is a function of a call's operands: arrays, numbers, shapes and tuples. It gets those
attributes that it names, and a `CallInfo` if it names `call`. The interpreter applies the type rule
to the actual operands first, and converts the result to the dtype that the rule gives.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from irdsl.ir.dtype import integer_range

if TYPE_CHECKING:
    from typing import Protocol

    import numpy as np

    from irdsl.dialects.relax.nodes import Call
    from irdsl.interpreter import Machine
    from irdsl.interpreter import arrays as arrays
    from irdsl.interpreter.arrays import Array, DType
    from irdsl.ir.expr import Expr, Op, Variable
    from irdsl.ir.types import Type

    class CallInfo(Protocol):
        """A running call and its type. `shape` and `dtype` are those of its first result."""

        frame: Frame
        ty: Type
        shape: tuple[int, ...]
        dtype: DType

        def charge(self, multiply_adds: int = 0, scratch: int = 0) -> None:
            """Count work and scratch elements beyond the result against the run's limits."""

    class Frame(Protocol):
        """The running Relax function."""

        machine: Machine
        values: dict[Variable, object]

        def invoke(self, callee: object, args: Sequence[object], call: Call) -> object:
            """Call a function, a closure or the packed function of a name."""

        def apply_operator(self, op: Op, call: Call, operands: Sequence[object]) -> object: ...

        def allocate(self, ty: Type) -> Array:
            """An uninitialised tensor of a type."""

        def release(self, operand: Expr) -> None:
            """Make any later use of a variable a fault."""

else:

    class _LazyModule:
        def __init__(self, name):
            self._name = name

        def __getattr__(self, name):
            return vars(self).setdefault(name, getattr(import_module(self._name), name))

    np, arrays = _LazyModule("numpy"), _LazyModule("irdsl.interpreter.arrays")
    Array = DType = CallInfo = Frame = object

__all__ = ["Array", "CallInfo", "DType", "Frame", "arrays", "np"]

Meaning = Callable[..., object]
Axes = tuple[int, ...] | None


class Control:
    """The meaning of an operator that calls functions or manages memory, and so computes nothing.

    Its function takes the frame, the call and the operands. Its result is left as it is.
    """

    def __init__(self, function: Meaning) -> None:
        self.function = function


class Shape(tuple[int, ...]):
    """The value of an `R.Shape`."""

    __slots__ = ()


class BoundFunction:
    """The value of `R.make_closure`: a function, and the arguments that follow those of a call."""

    def __init__(self, callee: object, last: Sequence[object]) -> None:
        self.callee, self.last = callee, last


class OperandError(ValueError):
    """The values of a call's operands give it no result, which is a fault of the program."""

    def __init__(self, message: str, code: str, index: tuple[int, ...] | None = None) -> None:
        super().__init__(message)
        self.code, self.index = code, index


ALIAS = Control(lambda frame, call, value: value)


def identity(x: Array) -> Array:
    return x


def holds_floats(x: Array) -> bool:
    return "float" in x.dtype.name


def widened(x: Array) -> Array:
    """Floats under 32 bits as float32, in which NumPy sums them better and far faster."""
    return x.astype("float32") if x.itemsize < 4 and holds_floats(x) else x


def lowest(x: Array) -> float | int:
    """The value from which TVM starts a maximum. It is finite."""
    return _limits(x.dtype)[0]


def highest(x: Array) -> float | int:
    return _limits(x.dtype)[1]


def saturated(x: Array, dtype: DType) -> Array:
    return np.clip(x, *_limits(dtype)).astype(dtype)


def _limits(dtype: DType) -> tuple[float, float] | tuple[int, int]:
    if dtype.kind == "b":
        return False, True
    if "float" in dtype.name:
        library = import_module("numpy" if dtype.isbuiltin == 1 else "ml_dtypes")
        largest = float(library.finfo(dtype).max)
        return -largest, largest
    values = integer_range(dtype.name)
    return values[0], values[-1]


def along(vector: Array, axes: Sequence[int], ndim: int) -> Array:
    """An array with its axes placed at `axes` among `ndim`, for broadcasting."""
    padded = vector.reshape(vector.shape + (1,) * (ndim - vector.ndim))
    return np.moveaxis(padded, range(vector.ndim), axes[: vector.ndim])


def require_all(valid: Array, values: Array, problem: str, code: str) -> None:
    """Refuse the first of `values` that is not valid. `problem` has a `{}` for it."""
    if not np.all(valid):
        index = tuple(map(int, np.unravel_index(np.argmin(valid), np.shape(valid))))
        place = f", at {list(index)}" if index else ""
        raise OperandError(problem.format(np.asarray(values)[index]) + place, code, index)


def in_range(indices: Array, extent: int, from_end: bool = False) -> Array:
    """Indices into an axis, checked. With `from_end`, negative ones count from its end."""
    wide = np.asarray(indices).astype("int64")
    valid = (wide >= -extent * from_end) & (wide < extent)
    require_all(valid, indices, f"the index {{}} is outside an axis of {extent}", "out-of-bounds")
    return np.where(wide < 0, wide + extent, wide)


def nonzero(divisor: Array) -> Array:
    require_all(divisor != 0, divisor, "an integer is divided by {}", "division-by-zero")
    return divisor


def divide(a: Array, b: Array | int) -> Array:
    """As in C: a quotient of integers is rounded toward zero."""
    if holds_floats(a):
        return np.asarray(a / b)
    divisor = nonzero(np.asarray(b))
    return np.asarray((a - np.fmod(a, divisor)) // divisor)


def summed(x: Array, axis: Axes, keepdims: bool) -> Array:
    x = widened(x)
    return np.asarray(np.sum(x, axis, x.dtype, keepdims=keepdims))


def mean(x: Array, axis: Axes, keepdims: bool = True) -> Array:
    total = summed(x, axis, keepdims)
    return divide(total, x.size // max(total.size, 1))


def variance(x: Array, axis: Axes, keepdims: bool = True) -> Array:
    return mean(np.square(widened(x) - mean(x, axis)), axis, keepdims)
