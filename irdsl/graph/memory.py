"""Which values share memory, and which operations write into it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.relax.operators.calls import is_pure
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.buffer import BufferLoad
from irdsl.dialects.tir.nodes.stmt import PrimFunc, SBlock
from irdsl.ir.expr import BaseFunc, Expr, GlobalVar, Tuple
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.traverse import walk
from irdsl.ir.types import AnyType

from .model import FORWARDING, STORAGES, Operation, Output, Use
from .tensors import leaf_types

Roots = dict[Output, Collection[Output]]

IN_STORAGE = ("memory.alloc_tensor", "vm.alloc_tensor")
# For each allocation, the position of the argument that holds the device's index.
ALLOCATIONS = {
    **dict.fromkeys(STORAGES, 1),
    **dict.fromkeys(IN_STORAGE, 4),
    "builtin.alloc_tensor": 2,
}
KILLS = ("memory.kill_storage", "memory.kill_tensor", "vm.kill_object")
VIEWS = ("memory.view", "hint_on_device", "vm.builtin.reshape")
# The arguments that these impure calls write. Any other may write all that it is given.
WRITTEN: dict[str | None, tuple[int, ...]] = {
    **dict.fromkeys((*KILLS, "print", "assert_op"), ()),
    **{f"vm.builtin.check_{it}_info": () for it in ("tensor", "shape", "tuple", "func")},
    **{f"vm.builtin.{it}": () for it in ("make_shape", "make_prim_value", "check_prim_value_info")},
    **{f"vm.builtin.{it}": () for it in ("reshape", "shape_of", "to_device", "tensor_to_shape")},
    **dict.fromkeys(("vm.builtin.match_shape", "vm.builtin.match_prim_value"), (1,)),
}


def values_in(op: Operation, part: Expr) -> list[Output]:
    """The values in a part of an operation, such as one argument."""
    if isinstance(part, Tuple):
        return [value for field in part.fields for value in values_in(op, field)]
    return [use.value for use in op.operands.get(part, ())]


def forwarded(output: Output) -> list[Output] | None:
    """The values that an output is an alias of, or None if it is a new value."""
    op = output.node
    if op.name not in FORWARDING or isinstance(op.value, Call):
        return None
    if isinstance(op.value, Tuple) and op.is_tuple:
        return values_in(op, op.value.fields[output.index])
    if op.name != "tuple_get_item" and len(op.slots) == len(op.results):
        return [op.slots[output.index].value]
    return [use.value for use in op.slots]


def shared_with(output: Output) -> list[Output] | None:
    """The values whose memory an output lies in, or None if it has its own."""
    op, call = output.node, output.node.value
    if not isinstance(call, Call):
        return forwarded(output)
    if op.name in VIEWS or op.callee in VIEWS:
        return [use.value for use in op.slots[:1]]
    index = next(iter(call.attrs.get("inplace_indices", ())[output.index :]), -1)
    args = call.args[1:]
    if op.name == "call_tir_inplace" and args and isinstance(args[0], Tuple):
        args = args[0].fields
    return values_in(op, args[index]) if 0 <= index < len(args) else None


def may_share_with(output: Output) -> list[Output] | None:
    """As `shared_with`, but an `if` may give what either branch does."""
    if output.node.name != "if":
        return shared_with(output)
    return [output, *(use.value for it in output.node.regions for use in it.result.slots)]


def memory_roots(
    ops: Iterable[Operation], sources: Callable[[Output], list[Output] | None]
) -> Roots:
    """For each value, those that its memory comes from."""
    roots: Roots = {}
    for op in ops:
        for output in op.results:
            found = sources(output)
            parts = [output] if found is None else found
            roots[output] = dict.fromkeys(root for it in parts for root in roots.get(it, (it,)))
    return roots


class Writes:
    """Tells what calls write. For a kernel among `functions`, its body says so."""

    def __init__(self, functions: Mapping[str, BaseFunc]) -> None:
        self.functions = functions
        self._kernels: dict[PrimFunc, list[int]] = {}

    def written(self, op: Operation) -> list[Output]:
        """The inputs that an operation may change."""
        call = op.value
        if not isinstance(call, Call):
            return []
        callee, args = call.op, call.args
        if op.name == "vm.call_tir_dyn" and len(args) == 2 and isinstance(args[1], Tuple):
            callee, args = args[0], args[1].fields
        kernel = self.functions.get(callee.name) if isinstance(callee, GlobalVar) else None
        if isinstance(kernel, PrimFunc):
            if kernel not in self._kernels:
                self._kernels[kernel] = _written_parameters(kernel)
            positions = tuple(self._kernels[kernel])
        elif is_pure(call) and op.results:
            return []
        else:
            positions = WRITTEN.get(op.name, WRITTEN.get(op.callee, tuple(range(len(args)))))
        values = (value for at in positions if at < len(args) for value in values_in(op, args[at]))
        return [value for value in values if _is_mutable(value)]


def observable_writes(ops: list[Operation]) -> tuple[dict[Operation, list[Use]], Roots]:
    """The writes that later operations or the caller see, and the roots of what they change."""
    writes = Writes({})
    written = {op: set(found) for op in ops if (found := writes.written(op))}
    if not written:
        return {}, {}
    roots = memory_roots(ops, may_share_with)
    last_user = {root: op for op in ops for use in op.slots for root in roots[use.value]}
    slots: dict[Operation, list[Use]] = {}
    changed: set[Output] = set()
    for op, values in written.items():
        for use in op.slots:
            memory = roots[use.value] if use.value in values else ()
            if any(last_user[it] is not op or it.node.name == "parameter" for it in memory):
                slots.setdefault(op, []).append(use)
                changed.update(memory)
    return slots, {it: memory for it, memory in roots.items() if not changed.isdisjoint(memory)}


def _is_mutable(value: Output) -> bool:
    mutable = any(isinstance(it, TensorType | AnyType) for it in leaf_types(value.type))
    return mutable and value.node.name != "null_value"


def _written_parameters(kernel: PrimFunc) -> list[int]:
    """The positions of the parameters that a kernel uses other than by loading from them."""
    mentions: Counter[Node] = Counter()
    for node in walk(kernel.body):
        mentions[node] += 1
        if isinstance(node, BufferLoad):
            mentions[node.buffer] -= 1
        elif isinstance(node, SBlock):
            mentions.subtract(region.buffer for region in node.reads)
        elif isinstance(node, prim.Call) and prim.is_call(node, "tirx.address_of"):
            mentions.update(it.buffer for it in node.args if isinstance(it, BufferLoad))
    return [position for position, param in enumerate(kernel.params) if mentions[param] > 0]
