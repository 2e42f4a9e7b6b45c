"""What a program uses each value for, which limits the inputs that make sense.

Each use, such as an index into an axis of 1,000, is noted at a variable or a buffer. It then
spreads backwards, along copies, casts and calls, to the parameters that the value comes from.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from math import prod
from typing import Literal, NamedTuple

from irdsl.dialects.relax import nodes as relax
from irdsl.dialects.relax.operators.families.calling import fields_of
from irdsl.dialects.relax.operators.shapes import number
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.buffer import BufferLoad, BufferType
from irdsl.dialects.tir.nodes.stmt import Bind, BufferStore, PrimFunc, SBlockRealize
from irdsl.ir import expr as ir
from irdsl.ir.dtype import data_type
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.traverse import bottom_up, children
from irdsl.ir.types import Type

Kind = Literal["index", "divisor", "shift", "positive", "above one", "within one", "weight"]
Functions = Mapping[str, ir.BaseFunc]


class Use(NamedTuple):
    """`size` is the extent that an index must stay below, or the length of a weighted sum."""

    kind: Kind
    size: int | None = None


# The operand of a Relax operator, or of a TIR intrinsic, that needs certain values.
RESTRICTED: dict[str, tuple[int, Kind]] = {
    **dict.fromkeys(("log", "log2", "log10", "log1p", "sqrt", "rsqrt"), (0, "positive")),
    **dict.fromkeys(("pow", "power", "multinomial_from_uniform"), (0, "positive")),
    **dict.fromkeys(("divide", "floor_divide", "mod", "floor_mod", "fmod"), (1, "divisor")),
    **dict.fromkeys(("left_shift", "right_shift", "shift_left", "shift_right"), (1, "shift")),
    **dict.fromkeys(("quantize", "dequantize"), (1, "positive")),
    **dict.fromkeys(("acos", "asin", "atanh"), (0, "within one")),
    "acosh": (0, "above one"),
    "nn.batch_norm": (4, "positive"),
}
# The positions of an operator's indices and of what they index, and the axis unless it names one.
INDEXED: dict[str, tuple[int, int, int | None]] = {
    **dict.fromkeys(("take", "gather_elements", "scatter_elements"), (1, 0, 0)),
    **dict.fromkeys(("gather_nd", "scatter_nd", "index_tensor", "index_put"), (1, 0, None)),
    "nn.nll_loss": (1, 0, 1),
    "grad.nll_loss_backward": (2, 1, 1),
    "grad.take_backward": (2, 1, 0),
    "reverse_sequence": (1, 0, None),
    "multinomial_from_uniform": (2, 0, 0),
    "vision.non_max_suppression": (1, 0, 1),
}
# Operators whose result holds values of their first operand.
COPYING = {
    *("astype", "broadcast_to", "concat", "expand_dims", "flatten", "flip", "layout_transform"),
    *("permute_dims", "repeat", "reshape", "split", "squeeze", "stack", "strided_slice", "take"),
    *("tile", "to_vdevice", "hint_on_device", "wrap_param", "builtin.stop_lift_params"),
    "vm.builtin.reshape",
}
DIVISIONS = (prim.Div, prim.Mod, prim.FloorDiv, prim.FloorMod)


class Uses:
    """The uses in a function and in all that it calls, and the float dtypes that they name."""

    def __init__(self, nodes: Iterable[Node], functions: Functions) -> None:
        self.functions = functions
        self.floats: set[str] = set()
        self._uses: dict[Hashable, set[Use]] = defaultdict(set)
        self._sources: dict[Hashable, set[Hashable]] = defaultdict(set)
        for node in nodes:
            self._visit(node)
        pending = list(self._uses)
        for place in pending:
            for source in self._sources[place]:
                if not self._uses[place] <= self._uses[source]:
                    self._uses[source] |= self._uses[place]
                    pending.append(source)

    def of(self, place: Hashable) -> set[Use]:
        """A place is a variable, a pair of a place and a tuple's index, or `omitted_key(ref)`."""
        return self._uses[place]

    def _note(self, value: ir.Expr, kind: Kind, size: int | None = None) -> None:
        for place in _places(value):
            self._uses[place].add(Use(kind, size))

    def _flow(self, source: ir.Expr, target: Hashable) -> None:
        self._sources[target].update(_places(source))
        count = len(fields_of(source.ty))
        for index in range(count) if count > 1 else ():
            if isinstance(source, ir.Tuple):
                field = source.fields[index]
            else:
                field = ir.TupleGetItem(source, index)
            self._sources[target, index].update(_places(field))

    def _visit(self, node: Node) -> None:
        if isinstance(node, TensorType | BufferType | ir.Cast) and node.dtype:
            if (dtype := data_type(node.dtype)).is_float:
                self.floats.add(dtype.element)
        elif isinstance(node, BufferLoad | BufferStore):
            for index, extent in zip(node.indices, node.buffer.shape, strict=False):
                self._note(index, "index", number(extent))
            if isinstance(node, BufferStore):
                self._store(node)
        elif isinstance(node, DIVISIONS):
            self._note(node.b, "divisor")
        elif isinstance(node, prim.LShift | prim.RShift):
            self._note(node.b, "shift")
        elif isinstance(node, SBlockRealize):
            for axis, value in zip(node.block.iter_vars, node.iter_values, strict=False):
                self._flow(value, axis.var)
        elif isinstance(node, relax.Binding | Bind | prim.Let):
            self._flow(node.value, node.var)
            if isinstance(node.value, relax.Call):
                self._call(node.value, node.var)
        elif isinstance(node, relax.Call | prim.Call):
            self._operator(node)

    def _store(self, store: BufferStore) -> None:
        match store.value:
            case prim.Add(BufferLoad(buffer), prim.Mul(_, factor)) if buffer is store.buffer:
                spatial = {it for index in store.indices for it in bottom_up(index)}
                for load in (it for it in _terms(factor) if isinstance(it, BufferLoad)):
                    axes = zip(load.indices, load.buffer.shape, strict=False)
                    summed = [n for i, n in axes if isinstance(i, ir.Variable) and i not in spatial]
                    self._note(load, "weight", prod(number(extent) or 1 for extent in summed))
            case value:
                self._flow(value, store.buffer)

    def _operator(self, call: relax.Call | prim.Call) -> None:
        name, args = call_name(call), call.args
        if name in RESTRICTED and RESTRICTED[name][0] < len(args):
            self._note(args[RESTRICTED[name][0]], RESTRICTED[name][1])
        if not isinstance(call, relax.Call) or len(args) < 2 - (name == "one_hot"):
            return
        if name in INDEXED and INDEXED[name][0] < len(args):
            indices, data, axis = INDEXED[name]
            axis, extents = call.attrs.get("axis") or axis, _extents(args[data].ty)
            extents = extents if axis is None else extents[axis:][:1] or extents
            self._note(args[indices], "index", min(extents, default=0) or None)
        elif name == "one_hot":
            self._note(args[0], "index", call.attrs["depth"])
        elif name == "matmul" and (extents := _extents(args[0].ty)):
            self._note(args[1], "weight", extents[-1])
        elif name.startswith("nn.conv") and (extents := _extents(args[1].ty)):
            outputs = extents[str(call.attrs["kernel_layout"]).find("O") % len(extents)]
            self._note(args[1], "weight", prod(extents) // max(outputs, 1))

    def _call(self, call: relax.Call, result: ir.Variable) -> None:
        callee, args = callee_and_arguments(call, self.functions)
        if callee is None:
            return
        for param, arg in zip(callee.params, args, strict=False):
            self._flow(arg, param)
            if not isinstance(call.op, ir.Op) and isinstance(callee, PrimFunc):
                self._flow(param, arg)  # a lowered call, whose outputs are arguments
        if isinstance(callee, relax.Function):
            self._flow(callee.body.body, result)
        outputs = callee.params[len(args) :]
        for index, output in enumerate(outputs):
            self._flow(output, result if len(outputs) == 1 else (result, index))


def callee_and_arguments(
    call: relax.Call, functions: Functions
) -> tuple[relax.Function | PrimFunc | None, Sequence[ir.Expr]]:
    """The function of the module that a call runs, be it directly or through `R.call_tir`."""
    callee, args = call.op, call.args
    if call_name(call).startswith("call_tir") and len(args) > 1 and isinstance(args[1], ir.Tuple):
        callee, args = args[0], args[1].fields
    found = functions.get(callee.name) if isinstance(callee, ir.GlobalVar) else None
    return found if isinstance(found, relax.Function | PrimFunc) else None, args


def reachable(function: ir.BaseFunc, functions: Functions) -> Iterator[Node]:
    """Each node of a function and of those that it refers to, once."""

    def inside(node: Node) -> list[Node]:
        if isinstance(node, ir.GlobalVar):
            return [functions[node.name]] if node.name in functions else []
        return children(node)

    return bottom_up(function, inside)


def omitted_key(ref: ir.MetadataRef) -> tuple[str, int]:
    return ref.kind, ref.index


def call_name(call: relax.Call | prim.Call) -> str:
    if isinstance(call.op, relax.ExternFunc):
        return call.op.global_symbol
    return call.op.name.partition(".")[2] if isinstance(call.op, ir.Op) else ""


def _extents(ty: Type) -> list[int]:
    """A symbolic one counts as 0."""
    return [number(dim) or 0 for dim in (ty.dims or ())] if isinstance(ty, TensorType) else []


def _terms(value: ir.Expr) -> Iterator[ir.Expr]:
    """The parts that a value is copied, converted or summed from."""
    pending = [value]
    for part in pending:
        if isinstance(part, ir.Cast):
            pending.append(part.value)
        elif isinstance(part, prim.Add):
            pending += (part.a, part.b)
        elif isinstance(part, ir.Tuple):
            pending += part.fields
        elif isinstance(part, relax.Call) and call_name(part) in (*COPYING, "add"):
            pending += part.args[: 2 if call_name(part) == "add" else 1]
        else:
            yield part


def _places(value: ir.Expr) -> Iterable[Hashable]:
    for part in _terms(value):
        if isinstance(part, ir.Variable):
            yield part
        elif isinstance(part, BufferLoad):
            yield part.buffer
        elif isinstance(part, ir.MetadataRef):
            yield omitted_key(part)
        elif isinstance(part, ir.TupleGetItem):
            yield from ((whole, part.index) for whole in _places(part.tuple_value))
