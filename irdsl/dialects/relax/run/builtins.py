"""The packed functions of TVM's virtual machine that lowered modules call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum

import numpy as np

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.relax.operators.families.memory import reinterpreted
from irdsl.dialects.relax.operators.meaning import BoundFunction, Frame, OperandError, Shape
from irdsl.interpreter.arrays import Array, numpy_dtype
from irdsl.ir.expr import Op

from .values import describe

# Each takes the frame, the call and the arguments.
Builtin = Callable[..., object]


class MatchCode(IntEnum):
    """What to do with one extent, given an immediate number or a slot of the shape heap."""

    EQUALS_IMMEDIATE, STORE, IGNORE, EQUALS_SLOT = range(4)


def _pure(function: Callable[..., object]) -> Builtin:
    return lambda frame, call, *args: function(*args)


def _require(holds: bool, value: object, context: object) -> tuple[()]:
    if not holds:
        raise OperandError(
            f"{describe(value)} does not fit {str(context).strip()}", "type-mismatch"
        )
    return ()


def _match(
    value: object, extents: Sequence[int], heap: Array, codes: Sequence[int], context: str
) -> object:
    _require(2 * len(extents) == len(codes), value, context)
    for extent, code, operand in zip(extents, codes[::2], codes[1::2], strict=True):
        if code == MatchCode.STORE:
            heap[operand] = extent
        elif code != MatchCode.IGNORE:
            wanted = heap[operand] if code == MatchCode.EQUALS_SLOT else operand
            _require(extent == wanted, value, context)
    return ()


def _match_shape(value: Array | Shape, heap: Array, rank: int, *rest: int) -> object:
    extents = value if isinstance(value, Shape) else value.shape
    return _match(value, extents, heap, rest[: 2 * rank], str(rest[-1]))


def _match_scalar(value: int, heap: Array, code: int, operand: int, context: str) -> object:
    return _match(value, [value], heap, [code, operand], context)


def _make_scalar(heap: Array, is_slot: int, operand: int) -> int:
    return int(heap[operand]) if is_slot else operand


def _make_shape(heap: Array, rank: int, *codes: int) -> object:
    return Shape(_make_scalar(heap, *codes[2 * i : 2 * i + 2]) for i in range(rank))


def _check_tensor(value: object, rank: int, *rest: str | None) -> object:
    *dtypes, context = rest
    fits = isinstance(value, np.ndarray) and rank in (-1, value.ndim)
    if isinstance(value, np.ndarray) and dtypes and dtypes[0] not in (None, "void"):
        fits = fits and value.dtype == numpy_dtype(str(dtypes[0]))
    return _require(fits, value, context)


def _check_shape(value: object, rank: int, context: str) -> object:
    return _require(isinstance(value, Shape) and rank in (-1, len(value)), value, context)


def _check_scalar(value: object, dtype: str, context: str) -> object:
    return _require(isinstance(value, int | float), value, context)


def _check_tuple(value: object, size: int, context: str) -> object:
    return _require(type(value) is tuple and len(value) == size, value, context)


def _shape_heap(frame: Frame, call: Call, size: int) -> object:
    """TVM passes it to kernels whole, so all of it counts as initialised."""
    heap = frame.machine.heap.empty([size], "int64")
    frame.machine.heap.record_write(heap, call)
    return heap


def _copy(frame: Frame, call: Call, x: Array, *_: object) -> object:
    heap, copy = frame.machine.heap, x.copy()
    heap.adopt(copy)
    heap.set_tags(copy, heap.tags(x))
    return copy


class KeyValueCache:
    """The rows that an attention layer has seen so far."""

    def __init__(self, initial: Array, reserve: Shape, filled: int = -1) -> None:
        self.rows = (initial[:filled] if filled >= 0 else initial).copy()

    def append(self, rows: Array) -> KeyValueCache:
        self.rows = np.concatenate([self.rows, rows])
        return self

    def view(self, shape: Shape | None = None) -> Array:
        _require(shape in (None, self.rows.shape), self.rows, f"a view of {shape}")
        return self.rows


def _lowered(name: str) -> Builtin:
    """A packed function that has the operands and the meaning of an operator."""
    op = Op(f"relax.{name}")

    def run(frame: Frame, call: Call, *args: object) -> object:
        return frame.apply_operator(op, Call(op, call.args[-len(args) :], span=call.span), args)

    return run


def _call_with_extents(frame: Frame, call: Call, callee: object, *args: Sequence[object]) -> object:
    return frame.invoke(callee, [*args[:-1], *args[-1]], call)


def _call_captured(
    frame: Frame, call: Call, callee: object, args: tuple[object], *rest: object
) -> object:
    """A captured CUDA graph replays the function. A shape may follow the index of the capture."""
    return frame.invoke(callee, [*args, *rest[1:]], call)


_VIRTUAL_MACHINE: dict[str, Builtin] = {
    "alloc_shape_heap": _shape_heap,
    "match_shape": _pure(_match_shape),
    "match_prim_value": _pure(_match_scalar),
    "make_shape": _pure(_make_shape),
    "make_prim_value": _pure(_make_scalar),
    "check_tensor_info": _pure(_check_tensor),
    "check_shape_info": _pure(_check_shape),
    "check_prim_value_info": _pure(_check_scalar),
    "check_tuple_info": _pure(_check_tuple),
    "check_func_info": _pure(lambda value, context: ()),
    "shape_of": _pure(lambda x: Shape(x.shape)),
    "tensor_to_shape": _pure(lambda x: Shape(x.tolist())),
    "reshape": _pure(lambda x, shape: reinterpreted(x, 0, shape, x.dtype)),
    "copy": _pure(lambda value: value),
    "to_device": _copy,
    "ensure_zero_offset": _copy,
    "null_value": _pure(lambda: None),
    "read_if_cond": _pure(bool),
    "make_tuple": _pure(lambda *fields: fields),
    "tuple_getitem": _pure(lambda fields, index: fields[index]),
    "tuple_reset_item": _pure(lambda fields, index: ()),
    "make_closure": _pure(lambda callee, *last: BoundFunction(callee, last)),
    "invoke_closure": lambda frame, call, callee, *args: frame.invoke(callee, args, call),
    "call_py_func": lambda frame, call, pair: frame.invoke(*pair, call),
    "attention_kv_cache_create": _pure(KeyValueCache),
    "attention_kv_cache_append": _pure(KeyValueCache.append),
    "attention_kv_cache_view": _pure(KeyValueCache.view),
    "call_tir_dyn": _call_with_extents,
    "cuda_graph.get_cached_alloc": lambda frame, call, callee, _: frame.invoke(callee, [], call),
    "cuda_graph.run_or_capture": _call_captured,
}
BUILTINS = {f"vm.builtin.{name}": function for name, function in _VIRTUAL_MACHINE.items()} | {
    "runtime.TVMTensorCreateView": _pure(
        lambda x, shape, dtype, offset: reinterpreted(x, offset, shape, numpy_dtype(dtype))
    ),
    "relax.run.shape_to_tensor": _pure(lambda shape: np.array(shape, "int64")),
    **{f"relax.run.{name}": _lowered(name) for name in ("unique", "nonzero", "print", "assert_op")},
}
