"""Applies an operator's meaning to values, under its type rule and the limits of the run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from inspect import signature
from math import prod

import numpy as np

from irdsl.dialects.relax.nodes import Call, ExternFunc, Var
from irdsl.dialects.relax.operators.families.calling import fields_of
from irdsl.dialects.relax.operators.meaning import Frame, Meaning, OperandError, Shape, saturated
from irdsl.dialects.relax.operators.operator import Operator
from irdsl.interpreter import Fault, Unsupported
from irdsl.interpreter.arrays import Array, converted
from irdsl.interpreter.memory import UNWRITTEN, Heap
from irdsl.ir.expr import Expr, FloatImm, IntImm, Op, StringImm, Tuple, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.types import PrimType, TupleType, Type

from .values import dtype_name, element_type, scalar, tensors_in

MULTIPLY_ADDS_PER_ELEMENT = 32  # BLAS does so many in the time that NumPy takes for one element
# An element of a result that changes from one of these fillings to the other is uninitialised.
FILLINGS = (-3000, 5000)
# What a meaning raises for operands that its type rule lets pass, but that it cannot take.
CANNOT_COMPUTE = (
    NotImplementedError,
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)


class Application:
    """One call of an operator, typed by its actual operands. Meanings know it as `CallInfo`."""

    def __init__(
        self, frame: Frame, operator: Operator, call: Call, operands: Sequence[object]
    ) -> None:
        self.frame, self.call = frame, call
        typed = [_as_operand(*pair) for pair in zip(operands, call.args, strict=True)]
        try:
            self.ty = operator.apply_rule(typed, call.attrs, ())
        except IRError as error:
            raise OperandError(str(error), "type-mismatch") from None
        tensors = [ty for ty in fields_of(self.ty) if isinstance(ty, TensorType)]
        self.shapes = [self._shape(ty) for ty in tensors]
        self.shape = self.shapes[0] if tensors else ()
        self.dtype = element_type((tensors and tensors[0].dtype) or "float32")

    def _shape(self, ty: TensorType) -> tuple[int, ...]:
        """TVM's rules give a negative extent to what is empty, such as a slice from 5 to 2."""
        extents = (scalar(self.frame.machine, dim, self.frame.values) for dim in ty.dims or ())
        return tuple(max(extent, 0) for extent in extents if isinstance(extent, int))

    def charge(self, multiply_adds: int = 0, scratch: int = 0) -> None:
        self.frame.machine.heap.require(scratch * self.dtype.itemsize)
        self.frame.machine.step(multiply_adds // MULTIPLY_ADDS_PER_ELEMENT + scratch)

    def compute(self, meaning: Meaning, operands: Sequence[object]) -> object:
        options = {"call": self, **self.call.attrs}
        wanted = _keywords(meaning)
        if wanted is not None:
            options = {name: value for name, value in options.items() if name in wanted}
        try:
            return _typed_result(meaning(*operands, **options), self.ty, [*tensors_in(operands)])
        except OperandError:
            raise
        except CANNOT_COMPUTE as error:
            kinds = dict.fromkeys(dtype_name(x.dtype) for x in tensors_in(operands))
            name = f"{operator_name(self.call)} on {' and '.join(kinds) or 'these operands'}"
            raise Unsupported(f"cannot run {name}: {error}") from error


def operator_name(call: Call) -> str:
    if isinstance(call.op, ExternFunc):
        return call.op.global_symbol
    return call.op.name.replace("relax.", "R.", 1) if isinstance(call.op, Op) else "the call"


def apply(
    frame: Frame, operator: Operator, meaning: Meaning, call: Call, operands: Sequence[object]
) -> object:
    heap, application = frame.machine.heap, Application(frame, operator, call, operands)
    given = [*tensors_in(operands)]
    size = sum(map(prod, application.shapes))
    heap.require(size * application.dtype.itemsize)
    frame.machine.step(size + sum(x.size for x in given))
    holes = {id(x): mask for x in given if (mask := heap.uninitialised(x)) is not None}
    if not holes:
        result = application.compute(meaning, operands)
        for array in tensors_in(result):
            heap.adopt(array)
            heap.record_write(array, call)
        return result
    culprit = next(x for x in given if id(x) in holes)
    origin = _origin(heap, call, operands, culprit, holes[id(culprit)])
    try:
        one, other = (application.compute(meaning, _filled(operands, holes, it)) for it in FILLINGS)
    except OperandError:
        raise heap.origins.fault(origin) from None
    if isinstance(one, Shape | int | float) and one != other:
        raise heap.origins.fault(origin)
    for array, twin in zip(tensors_in(one), tensors_in(other), strict=True):
        if array.shape != twin.shape:
            raise heap.origins.fault(origin)
        heap.adopt(array)
        stable = (array == twin) | ((array != array) & (twin != twin))
        heap.set_tags(array, np.where(stable, heap.tag(call), -origin))
    return one


def _origin(heap: Heap, call: Call, operands: Sequence[object], x: Array, mask: Array) -> int:
    """The number of the uninitialised read to blame: a kernel's, or else that of this call."""
    first = int(heap.tags(x)[mask][0])
    if first < UNWRITTEN:
        return -first
    names = (arg for arg, value in zip(call.args, operands, strict=True) if value is x)
    name = next((f"'{arg.name}'" for arg in names if isinstance(arg, Variable)), "an operand")
    fault = unwritten(f"{operator_name(call)} reads {name}", mask, call)
    return int(heap.origins.number(call, np.ones((), bool), lambda _: fault))


def unwritten(use: str, mask: Array, node: Node | None = None) -> Fault:
    index = tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))
    fault = Fault(f"{use}, whose element {list(index)} nothing has written", node, "uninitialised")
    fault.index = index
    return fault


def _filled(operands: Sequence[object], holes: dict[int, Array], filling: int) -> list[object]:
    def fill(value: object) -> object:
        if isinstance(value, np.ndarray) and id(value) in holes:
            return np.where(holes[id(value)], saturated(np.array(filling), value.dtype), value)
        return tuple(map(fill, value)) if type(value) is tuple else value

    return [fill(operand) for operand in operands]


@cache
def _keywords(meaning: Callable[..., object]) -> frozenset[str] | None:
    """The names of a function's parameters, or None if it takes any keyword."""
    parameters = signature(meaning).parameters
    takes_any = any(it.kind is it.VAR_KEYWORD for it in parameters.values())
    return None if takes_any else frozenset(parameters)


def _as_operand(value: object, written: Expr | None = None) -> Expr:
    """An expression that tells a type rule all about a value but a tensor's contents."""
    if isinstance(value, np.ndarray):
        return _tensor_variable(value.shape, dtype_name(value.dtype))
    if isinstance(value, Shape):
        return ShapeExpr(tuple(IntImm("int64", extent) for extent in value))
    if isinstance(value, tuple):
        return Tuple(tuple(map(_as_operand, value)))
    if isinstance(value, int | float):
        dtype = written.ty.dtype if written and isinstance(written.ty, PrimType) else None
        if isinstance(value, float):
            return FloatImm(dtype or "float64", value)
        return IntImm(dtype or "int64", value)
    return StringImm(value) if isinstance(value, str) else Var("value")


@lru_cache(1024)
def _tensor_variable(shape: tuple[int, ...], dtype: str) -> Var:
    return Var("tensor", TensorType(shape, dtype))


def _typed_result(result: object, ty: Type, operands: Sequence[Array]) -> object:
    """A tensor gets memory of its own, so that a kernel which writes to it changes no operand."""
    if isinstance(ty, TupleType) and isinstance(result, tuple | list):
        return tuple(_typed_result(*pair, operands) for pair in zip(result, ty.fields, strict=True))
    if isinstance(ty, PrimType):
        return converted(np.asarray(result), ty.dtype).item()
    if not isinstance(ty, TensorType):
        return result
    array = converted(np.asarray(result), ty.dtype) if ty.dtype else np.asarray(result)
    is_shared = not array.flags.owndata or any(array is operand for operand in operands)
    return array.astype(array.dtype, "C", copy=is_shared)
