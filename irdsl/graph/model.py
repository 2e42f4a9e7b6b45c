"""Operations, their outputs, and the uses that join them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Protocol

from irdsl.dialects.relax.constants import tensor_of
from irdsl.dialects.relax.nodes import (
    Binding,
    BindingBlock,
    Call,
    Constant,
    ExternFunc,
    Function,
    If,
    SeqExpr,
)
from irdsl.dialects.relax.operators.operator import PREFIX
from irdsl.dialects.tir.nodes import prim
from irdsl.ir.attrs import EMPTY, Attrs
from irdsl.ir.expr import (
    Expr,
    GlobalVar,
    IntImm,
    MetadataRef,
    Op,
    PrimExpr,
    Tuple,
    TupleGetItem,
    Var,
    Variable,
)
from irdsl.ir.tensor_types import ShapeExpr
from irdsl.ir.types import TupleType, Type

from . import tensors

KINDS: dict[type, str] = {
    **{Variable: "alias", Tuple: "tuple", TupleGetItem: "tuple_get_item", If: "if"},
    **{Constant: "constant", MetadataRef: "constant", ShapeExpr: "shape", Function: "function"},
    SeqExpr: "sequence",
}
# Operations that compute nothing: their results are their operands under other names.
FORWARDING = ("alias", "tuple", "tuple_get_item", "match_cast")
STORAGES = ("memory.alloc_storage", "vm.alloc_storage")


class Use:
    """An operand slot: `operation.inputs[index]` is `value`."""

    __slots__ = ("operation", "index", "value")

    def __init__(self, operation: Operation, index: int, value: Output) -> None:
        self.operation, self.index, self.value = operation, index, value

    def __repr__(self) -> str:
        return f"<Use of {self.value.label} as input {self.index} of {self.operation.label}>"


class Output:
    """A value: what an operation gives, or one field of the tuple that it gives."""

    __slots__ = ("_node", "_index", "readers")

    def __init__(self, node: Operation, index: int) -> None:
        self._node, self._index = node, index
        self.readers: dict[Use, None] = {}

    @property
    def node(self) -> Operation:
        return self._node

    @property
    def index(self) -> int:
        return self._index

    @property
    def uses(self) -> list[Use]:
        return list(self.readers)

    @property
    def label(self) -> str:
        """The name, with the index if the value is a field."""
        return f"{self.name}[{self.index}]" if self.node.is_tuple else self.name

    @property
    def name(self) -> str:
        return self._node.var.name

    @name.setter
    def name(self, name: str) -> None:
        _editor(self).rename(self.node, name)

    @property
    def type(self) -> Type:
        ty = self._node.var.ty
        return ty.fields[self._index] if isinstance(ty, TupleType) else ty

    @type.setter
    def type(self, ty: Type) -> None:
        _editor(self).set_type(self, ty)

    @property
    def shape(self) -> tuple[int | PrimExpr, ...] | None:
        """Ints for static dimensions and expressions for others, or None if they are unknown."""
        dims = tensors.dims_of(self.type)
        return dims and tuple([it.value if isinstance(it, IntImm) else it for it in dims])

    @shape.setter
    def shape(self, shape: Iterable[int | str | PrimExpr] | None) -> None:
        _editor(self).set_shape(self, shape)

    @property
    def element_type(self) -> str | None:
        return tensors.element_type(self.type)

    @element_type.setter
    def element_type(self, dtype: str | None) -> None:
        _editor(self).set_element_type(self, dtype)

    @property
    def quantization(self) -> Quantization | None:
        return quantization_of(self.node)

    @quantization.setter
    def quantization(self, quantization: Quantization | None) -> None:
        _editor(self).set_quantization(self, quantization)

    @property
    def shape_class(self) -> str | None:
        """One of static, symbolic, rank only and unknown, or None for what has no shape."""
        shapeless = self.node.name in STORAGES or self.node.name == "null_value"
        return None if shapeless else tensors.shape_class(self.type)

    @property
    def is_dynamic(self) -> bool:
        return self.shape_class not in (None, tensors.STATIC)

    def replace_all_uses_with(
        self, new: Output, *, except_in: Collection[Operation] = (), promote: bool = False
    ) -> None:
        """Make every use read `new`, or else raise ValueError and change nothing.

        With `promote`, a dataflow variable becomes an output of its block if it has to.
        """
        _editor(self).replace(self, new, except_in, promote)

    def __repr__(self) -> str:
        return f"<Output {self.label}: {tensors.short_type(self.type)}>"


QuantizationParameter = float | tuple[float, ...] | Output | Expr


class Quantization(NamedTuple):
    """`real = scale * (quantized - zero_point)`.

    Each is a number, a tuple with one for each channel along `axis`, the Output that gives it at
    run time, or the node of a constant that the dump left out.
    """

    scale: QuantizationParameter
    zero_point: QuantizationParameter
    axis: int = -1


class Operation:
    """A binding. A parameter and a `return` are operations too, but `operations` omits them."""

    __slots__ = (
        *("name", "var", "value", "binding", "region", "regions", "block", "is_new", "is_removed"),
        *("position", "previous", "next", "results", "slots", "operands", "needs", "dependents"),
    )

    def __init__(self, name: str, var: Variable, value: Expr, region: Region) -> None:
        self.name, self.var, self.region = name, var, region
        self.value = value  # as written; `operands` maps its variables to the current values
        self.binding: Binding | None = None
        self.regions: tuple[Region, ...] = ()
        self.block: BindingBlock | None = None  # None outside dataflow blocks
        self.is_new = self.is_removed = False
        self.position = 0
        self.previous = self.next = self
        count = 0 if name in ("entry", "return") else arity(var.ty)
        self.results = [Output(self, index) for index in range(1 if count is None else count)]
        self.slots: list[Use] = []
        self.operands: dict[Expr, list[Use]] = {}
        self.needs: dict[Variable, Operation] = {}  # the definers of the variables in its types
        self.dependents: dict[Operation, None] = {}

    @property
    def outputs(self) -> list[Output]:
        return list(self.results)

    @property
    def inputs(self) -> list[Output]:
        """The value in each operand slot, and then in each slot that captures an outer value."""
        inner = (use.value for op in self.nested() for use in op.slots)
        return [use.value for use in self.slots] + [v for v in inner if not self.holds(v.node)]

    @property
    def callee(self) -> str | None:
        """The kernel or the function that a call runs."""
        value = self.value
        if not isinstance(value, Call):
            return None
        if uses := self.operands.get(value.op):
            return uses[0].value.name
        for part in (value.op, *value.args[:1]):
            if isinstance(part, GlobalVar | ExternFunc):
                return part.name if isinstance(part, GlobalVar) else part.global_symbol
        return None

    @property
    def attrs(self) -> Attrs:
        return self.value.attrs if isinstance(self.value, Call) else EMPTY

    @property
    def is_tuple(self) -> bool:
        return isinstance(self.var.ty, TupleType)

    @property
    def label(self) -> str:
        return f"'{self.var.name}'" if self.results else f"'{self.name}'"

    def nested(self) -> Iterator[Operation]:
        """The operations in its regions, in post-order, with parameters and returns."""
        stack = [(op, False) for it in self.regions[::-1] for op in it.members()[::-1]]
        while stack:
            op, opened = stack.pop()
            if opened or not op.regions:
                yield op
            else:
                stack.append((op, True))
                stack += [(inner, False) for it in op.regions[::-1] for inner in it.members()[::-1]]

    def ancestors(self) -> Iterator[Operation]:
        """Itself, and the operations around it, from the inside out."""
        op: Operation | None = self
        while op is not None:
            yield op
            op = op.region.owner

    def holds(self, other: Operation) -> bool:
        return other is not self and self in other.ancestors()

    def precedes(self, other: Operation) -> bool:
        """Whether it dominates `other`. A function dominates its own body."""
        for op in other.ancestors():
            if op.region is self.region:
                if op is self:
                    return op is not other and self.name == "function"
                return self.position < op.position or self.name in ("entry", "parameter")
        return False

    def order(self) -> tuple[float, ...]:
        """A key that sorts operations as `nested` gives them."""
        key: list[float] = [float("inf")]
        for op in self.ancestors():
            key += op.position, op.region.index
        return tuple(reversed(key))

    def __repr__(self) -> str:
        inputs = ", ".join(use.value.label for use in self.slots)
        return f"<Operation {f'{self.var.name} = ' * bool(self.results)}{self.name}({inputs})>"


class Region:
    """A function's body or a branch: a circular list of operations with increasing positions."""

    GAP = 1 << 32

    def __init__(self, graph: Editable, owner: Operation | None, body: SeqExpr, index: int) -> None:
        self.graph, self.owner, self.body, self.index = graph, owner, body, index
        self.parameters: list[Operation] = []
        self.declared_type: Type | None = None  # a return type more precise than the body's
        placeholder = Var("")
        self.entry = Operation("entry", placeholder, placeholder, self)
        self.result = Operation("return", placeholder, body.body, self)
        self._operations: list[Operation] | None = None
        self.link(self.result, self.entry)

    @property
    def operations(self) -> list[Operation]:
        if self._operations is None:
            self._operations, op = [], self.entry.next
            while op is not self.result:
                self._operations.append(op)
                op = op.next
        return list(self._operations)

    def members(self) -> list[Operation]:
        return [*self.parameters, *self.operations, self.result]

    def link(self, op: Operation, after: Operation) -> None:
        op.region, op.previous, op.next = self, after, after.next
        after.next.previous = after.next = op
        self._operations = None
        # Renumber the shortest run that has room, for an amortized logarithmic cost.
        run, start, end = [op], after.position, op.next
        while end is not self.entry and end.position - start <= (len(run) + 1) ** 2:
            run.append(end)
            end = end.next
        step = self.GAP if end is self.entry else (end.position - start) // (len(run) + 1)
        for count, member in enumerate(run, 1):
            member.position = start + count * step

    def unlink(self, op: Operation) -> None:
        op.previous.next, op.next.previous = op.next, op.previous
        self._operations = None


class Editing(Protocol):
    """The edits that an Output's setters delegate. `edits.Editor` implements them."""

    def rename(self, op: Operation, name: str) -> None: ...
    def set_type(self, output: Output, ty: Type) -> None: ...
    def set_shape(self, output: Output, shape: Iterable[int | str | PrimExpr] | None) -> None: ...
    def set_element_type(self, output: Output, dtype: str | None) -> None: ...
    def set_quantization(self, output: Output, wanted: Quantization | None) -> None: ...
    def replace(
        self, old: Output, new: Output, except_in: Collection[Operation], promote: bool
    ) -> None: ...


class Editable(Protocol):
    """The Graph that a region belongs to, as far as this module needs it."""

    def editor_of(self, op: Operation) -> Editing: ...


def arity(ty: Type) -> int | None:
    return len(ty.fields) if isinstance(ty, TupleType) else None


def operator_name(value: Expr) -> str:
    if not isinstance(value, Call | prim.Call):
        return next((name for kind, name in KINDS.items() if isinstance(value, kind)), "value")
    if isinstance(value.op, Op):
        return value.op.name.removeprefix(PREFIX)
    return "call_packed" if isinstance(value.op, ExternFunc) else "call"


def quantization_of(op: Operation) -> Quantization | None:
    call = op.value
    if op.name != "quantize" or not isinstance(call, Call) or len(call.args) != 3:
        return None
    scale, zero_point = (_quantization_parameter(op, arg) for arg in call.args[1:])
    return Quantization(scale, zero_point, call.attrs.get("axis", -1))


def _quantization_parameter(op: Operation, arg: Expr) -> QuantizationParameter:
    if arg in op.operands:
        source = given = op.operands[arg][0].value
        while source.node.name == "alias" and source.node.slots:
            source = source.node.slots[source.index].value
        if source.node.name != "constant":
            return given
        arg = source.node.value
    if not isinstance(arg, Constant):
        return arg
    tensor = tensor_of(arg)
    return tuple(tensor.values()) if tensor.shape else tensor.values()[0]


def _editor(output: Output) -> Editing:
    return output.node.region.graph.editor_of(output.node)
