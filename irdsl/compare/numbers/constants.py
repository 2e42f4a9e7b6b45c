"""The constants that a dump omits: their types, as far as their uses tell, and their pairing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, permutations, product
from typing import NamedTuple

from irdsl.dialects.relax.constants import tensor_of
from irdsl.dialects.relax.nodes import Binding, Call, Constant, Var
from irdsl.dialects.relax.operators.algebra import Fit, fit
from irdsl.dialects.relax.operators.calls import infer
from irdsl.dialects.relax.operators.families.calling import fields_of
from irdsl.dialects.relax.operators.shapes import number
from irdsl.ir.expr import Expr, MetadataRef, Op, Tuple
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import ShapeExpr, TensorType, as_dims
from irdsl.ir.types import Type

from .uses import Functions, call_name, callee_and_arguments, omitted_key

Key = tuple[str, int]
KERNEL_SIZES = (1, 3, 5, 7, 2, 4, 8, 11, 14, 16, 32)


class Form(NamedTuple):
    """A shape and a dtype. One that is not `certain` is merely the first that fits a use."""

    shape: tuple[int, ...]
    dtype: str
    certain: bool = True

    def admits(self, other: Form) -> bool:
        return self[:2] == other[:2] or not (self.certain and other.certain)


def omitted_forms(nodes: Sequence[Node], functions: Functions) -> dict[Key, Form | None]:
    """The omitted tensors among a program's nodes, in the order of their numbers."""
    forms: dict[Key, Form | None] = {}
    aliases: dict[Expr, Expr] = {}

    def learn(operand: Expr, form: Form | None) -> None:
        ref = aliases.get(operand, operand)
        if isinstance(ref, MetadataRef) and isinstance(ref.ty, TensorType):
            known = forms.get(omitted_key(ref))
            forms[omitted_key(ref)] = known if known and (known.certain or not form) else form

    for node in nodes:
        if isinstance(node, MetadataRef):
            learn(node, _static(node.ty))
        elif isinstance(node, Binding) and isinstance(node.value, MetadataRef):
            aliases[node.var] = node.value
    for call in (node for node in nodes if isinstance(node, Call)) if forms else ():
        callee, args = callee_and_arguments(call, functions)
        for arg, ty in zip(args, (callee and callee.ty.params) or (), strict=False):
            learn(arg, _static(ty))
        if callee is None and isinstance(call.op, Op):
            refs = (it for it in _operands(args) if isinstance(it, MetadataRef))
            tensors = (it for it in refs if omitted_key(it) in forms)
            if unknown := [it for it in tensors if forms[omitted_key(it)] is None]:
                form = _guess(call, unknown)
                for ref in unknown:
                    learn(ref, form)
    return dict(sorted(forms.items()))


def present_constants(nodes: Sequence[Node]) -> list[Constant]:
    """The constants that a print without metadata would omit, in order of appearance."""
    return [it for it in nodes if isinstance(it, Constant) and tensor_of(it).shape]


def foldable_calls(nodes: Sequence[Node]) -> int:
    """How many calls have an omitted constant as an operand, and no variable."""
    count = 0
    for call in (node for node in nodes if isinstance(node, Call)):
        operands = _operands(call.args)
        has_omitted = any(isinstance(it, MetadataRef) for it in operands)
        count += has_omitted and not any(isinstance(it, Var) for it in operands)
    return count


def _operands(args: Sequence[Expr]) -> list[Expr]:
    return [it for arg in args for it in (arg.fields if isinstance(arg, Tuple) else [arg])]


def pair(old: Sequence[Form | None], new: Sequence[Form | None]) -> list[int] | None:
    """For each new constant, the position of its old one: in order, or else by shape and dtype."""
    if len(old) != len(new):
        return None
    if all(a is None or b is None or a.admits(b) for a, b in zip(old, new, strict=True)):
        return list(range(len(old)))
    positions: dict[object, list[int]] = defaultdict(list)
    for position, form in enumerate(old):
        positions[form and form[:2]].append(position)
    try:
        return [positions[form and form[:2]].pop(0) for form in new]
    except IndexError:
        return None


def _static(ty: Type) -> Form | None:
    if not (isinstance(ty, TensorType) and ty.dtype and ty.dims is not None):
        return None
    shape = tuple(extent for dim in ty.dims if (extent := number(dim)) is not None)
    return Form(shape, ty.dtype) if len(shape) == ty.ndim else None


def _guess(call: Call, unknown: Sequence[MetadataRef]) -> Form | None:
    """A form for all of some operands, with which the type rule gives the call's written type."""

    def typed(operand: Expr, stand_in: Expr) -> Expr:
        if isinstance(operand, Tuple):
            return Tuple(tuple(typed(field, stand_in) for field in operand.fields))
        return stand_in if operand in unknown else operand

    types = [ty for it in (call, *call.args) for ty in fields_of(it.ty)]
    tensors = [ty for ty in types if isinstance(ty, TensorType) and ty.dtype and ty.dims]
    shapes = [tuple(number(dim) or 1 for dim in ty.dims or ()) for ty in tensors]
    dtypes = dict.fromkeys([*(str(ty.dtype) for ty in tensors), "int64"])
    for dtype, shape in product(dtypes, dict.fromkeys(_candidates(call, shapes)) if shapes else ()):
        stand_in = Var("constant", TensorType(ShapeExpr(as_dims(shape)), dtype))
        try:
            result = infer(call.replace(args=tuple(typed(it, stand_in) for it in call.args)))
        except IRError:
            continue
        if fit(call.ty, result) == Fit.ALWAYS:
            return Form(shape, dtype, certain=False)
    return None


def _candidates(call: Call, shapes: list[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    """Shapes that are made of the extents of a call's result, which is first, and operands."""
    extents = dict.fromkeys(chain(*shapes))
    if isinstance(layout := call.attrs.get("kernel_layout"), str):
        channels = {*extents, *(n // call.attrs["groups"] for n in extents)}
        for size, outputs, inputs in product(KERNEL_SIZES, sorted(channels), sorted(channels)):
            yield tuple({"O": outputs, "I": inputs}.get(axis, size) for axis in layout)
        return
    if call_name(call) == "concat":
        whole, axis = shapes[0], (call.attrs["axis"] or 0) % len(shapes[0])
        rest = whole[axis] - sum(it[axis] for it in shapes[1:] if len(it) == len(whole))
        for count in range(1, len(_operands(call.args)) + 1):
            yield (*whole[:axis], rest // count, *whole[axis + 1 :])
    if call_name(call) == "matmul":
        yield from product(extents, repeat=2)
    yield from ((extent,) for extent in reversed(extents))
    yield from shapes
    yield from permutations(shapes[0][:5])
    yield from product(extents, repeat=2)
