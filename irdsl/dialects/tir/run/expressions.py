"""The rule of each expression."""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from irdsl.dialects.tir.intrinsics.table import row_of
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.buffer import BUFFER_DATA, Buffer, BufferLoad
from irdsl.interpreter import NODES, Unsupported
from irdsl.interpreter.arrays import Array, converted, is_integer, numpy_dtype
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import Cast, FloatImm, GlobalVar, IntImm, Op, StringImm, Var
from irdsl.ir.node import Node

from .accesses import locate, read
from .builtins import calls, vectors
from .builtins.numbers import choose, where_needed
from .frame import Frame
from .lanes import along, padded, with_axes


def _divide(a: Array, b: Array) -> Array:
    quotient: Array = (a - np.fmod(a, b)) // b if is_integer(a) else a / b
    return quotient


def _unequal(a: Array, b: Array) -> Array:
    """TVM compares in order, so a NaN is not unequal to anything."""
    return a != b if is_integer(a) else (a < b) | (a > b)


def _shift_count(b: Array) -> Array:
    """A count beyond the width has no defined result. It wraps here, as on most processors."""
    return b & b.dtype.type(max(32, 8 * b.itemsize) - 1)  # type: ignore[no-any-return]


_BINARY: dict[type[Node], Callable[[Array, Array], Array]] = {
    prim.Add: operator.add,
    prim.Sub: operator.sub,
    prim.Mul: operator.mul,
    prim.Div: _divide,
    prim.Mod: np.fmod,
    prim.FloorDiv: lambda a, b: a // b if is_integer(a) else np.floor(a / b),
    prim.FloorMod: operator.mod,
    prim.Min: lambda a, b: np.minimum(a, b) if is_integer(a) else np.where(a < b, a, b),
    prim.Max: lambda a, b: np.maximum(a, b) if is_integer(a) else np.where(a > b, a, b),
    prim.LShift: lambda a, b: a << _shift_count(b),
    prim.RShift: lambda a, b: a >> _shift_count(b),
    prim.BitwiseAnd: operator.and_,
    prim.BitwiseOr: operator.or_,
    prim.BitwiseXor: operator.xor,
    prim.EQ: operator.eq,
    prim.NE: _unequal,
    prim.LT: operator.lt,
    prim.LE: operator.le,
    prim.GT: operator.gt,
    prim.GE: operator.ge,
}
_DIVISIONS = (prim.Div, prim.Mod, prim.FloorDiv, prim.FloorMod)


@NODES.register(*_BINARY)
def _binary(frame: Frame, node: prim.BinaryOp) -> Array:
    chain = [node]  # a long sum nests too deeply for recursion
    while type(chain[-1].a) in _BINARY:
        chain.append(chain[-1].a)  # type: ignore[arg-type]
    if chain[-1].a.dtype == "handle":
        raise Unsupported("cannot compute with pointers or strings", node)
    a = frame.evaluate(chain[-1].a)
    for link in reversed(chain):
        b = _divisor(frame, link) if type(link) in _DIVISIONS else frame.evaluate(link.b)
        if a.dtype.kind in "iuf" and a.dtype.isbuiltin == 1:
            a = _BINARY[type(link)](a, b)
        else:  # NumPy lacks some operators for bools and the narrow dtypes
            wide = np.int32 if is_integer(a) else np.float32
            a = converted(_BINARY[type(link)](a.astype(wide), b.astype(wide)), link.dtype)
    return a


def _divisor(frame: Frame, node: prim.BinaryOp) -> Array:
    if type(node.b) is IntImm and node.b.value:
        return _constant(frame, node.b)
    value, taint = frame.tracked(node.b)
    frame.add_taint(taint)
    if is_integer(value) and not value.all():
        is_zero = value == 0 if taint is None else (value == 0) & (taint == 0)
        frame.fault_if(is_zero, "an integer is divided by zero", "division-by-zero", node)
    return value


@NODES.register(prim.And, prim.Or)
def _logical(frame: Frame, node: prim.LogicalOp) -> Array:
    """The second operand counts only where the first leaves the result open."""
    a, is_and = frame.evaluate(node.a), isinstance(node, prim.And)
    b = where_needed(frame, a if is_and else ~a, node.b)
    return a if b is None else a & b if is_and else a | b


@NODES.register(prim.Not, prim.BitwiseNot)
def _invert(frame: Frame, node: prim.Not | prim.BitwiseNot) -> Array:
    a = frame.evaluate(node.a)
    return ~a if a.dtype.kind in "iub" else converted(~a.astype(np.int32), node.dtype)


@NODES.register(IntImm, FloatImm)
def _constant(frame: Frame, node: IntImm | FloatImm) -> Array:
    return numpy_dtype(node.dtype).type(node.value)  # type: ignore[no-any-return]


@NODES.register(StringImm)
def _string(frame: Frame, node: StringImm) -> str:
    return node.value


@NODES.register(Var)
def _variable(frame: Frame, node: Var) -> object:
    try:
        value = frame.values[node]
    except KeyError:
        raise Unsupported(f"nothing gives '{node.name}' a value", code="unbound") from None
    if frame.taints and node in frame.taints:
        frame.add_taint(padded(frame.taints[node], _axes(frame, node)))
    return padded(value, _axes(frame, node)) if type(value) is np.ndarray else value


def _axes(frame: Frame, node: Var) -> int:
    return len(frame.shape) + (data_type(node.dtype).lanes > 1)


@NODES.register(Buffer)
def _buffer(frame: Frame, node: Buffer) -> object:
    return frame.view(node)


@NODES.register(BufferLoad)
def _load(frame: Frame, node: BufferLoad) -> Array:
    return read(frame, locate(frame, node))


@NODES.register(Cast)
def _cast(frame: Frame, node: Cast) -> object:
    if "handle" in (node.dtype, node.value.dtype):
        if node.dtype != node.value.dtype:
            raise Unsupported("cannot cast between a pointer and a number", node)
        return frame.operand(node.value)
    return converted(frame.evaluate(node.value), node.dtype)


@NODES.register(prim.Select)
def _select(frame: Frame, node: prim.Select) -> Array:
    return choose(frame, node.condition, node.true_value, node.false_value)


@NODES.register(prim.Let)
def _let(frame: Frame, node: prim.Let) -> Array:
    frame.bind(node.var, *frame.tracked(node.value))
    return frame.evaluate(node.body)


@NODES.register(prim.Ramp)
def _ramp(frame: Frame, node: prim.Ramp) -> Array:
    base, stride = frame.evaluate(node.base), frame.evaluate(node.stride)
    steps = np.arange(frame.components(node.lanes)).astype(base.dtype)
    return base + along(steps, 0, len(frame.shape) + 1) * stride  # type: ignore[no-any-return]


@NODES.register(prim.Broadcast)
def _broadcast(frame: Frame, node: prim.Broadcast) -> Array:
    value = with_axes(frame.evaluate(node.value), len(frame.shape))
    return np.broadcast_to(value, (frame.components(node.lanes), *value.shape))


@NODES.register(prim.Shuffle)
def _shuffle(frame: Frame, node: prim.Shuffle) -> Array:
    if not all(isinstance(it, IntImm) for it in node.indices):
        raise Unsupported("cannot run a T.Shuffle whose indices are not constants", node)
    return vectors.rearranged(frame, node.vectors, [frame.uniform(it) for it in node.indices])


@NODES.register(prim.Call)
def _call(frame: Frame, node: prim.Call) -> object:
    if isinstance(node.op, GlobalVar):
        return calls.call_function(frame, node, frame.machine.function(node.op), node.args)
    if not isinstance(node.op, Op):
        raise Unsupported("cannot call a function through a variable", node)
    if node.op.name == BUFFER_DATA.name:
        return frame.pointer(node.args[0])
    row = row_of(node.op.name)
    if not (row and row.meaning):
        name = row.name if row else node.op.name.removeprefix("tirx.")
        raise Unsupported(f"the intrinsic T.{name} has no meaning to run", node, "no-meaning")
    if not row.takes(len(node.args)):
        raise Unsupported(f"T.{row.name} does not take {len(node.args)} operands", node)
    return row.meaning(frame, node)
