"""The passes that need to know what Relax's bindings and calls mean."""

from __future__ import annotations

from collections.abc import Container, Mapping
from contextlib import suppress
from math import prod

from irdsl.dialects.relax.nodes import (
    Binding,
    BindingBlock,
    Call,
    Constant,
    DataflowBlock,
    Function,
    If,
    MatchCast,
    SeqExpr,
    Var,
    VarBinding,
)
from irdsl.dialects.relax.normal import operands
from irdsl.dialects.relax.operators.algebra import defined_by, erase
from irdsl.dialects.relax.operators.table import lookup_op
from irdsl.dialects.tir.nodes import prim
from irdsl.ir.elements import byte_count
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import Expr, GlobalVar, IntImm, MetadataRef, Op, Tuple, Variable
from irdsl.ir.fields import REQUIRED, IRError
from irdsl.ir.node import Node
from irdsl.ir.scope import free_variables
from irdsl.ir.tensor_types import FuncType, TensorType
from irdsl.ir.traverse import bottom_up, rewrite
from irdsl.ir.types import Type, is_void_type

from .generic import Choose, Unit, functions_in, parameters_field, with_functions


def drop_bindings(body: SeqExpr, choose: Choose) -> SeqExpr | None:
    """A dropped variable that is still used is left free, and so becomes a parameter.

    If the result is dropped, the last remaining binding takes its place.
    """
    dropped = {it.var for it in _bindings(body) if choose()}
    if not dropped:
        return None
    kept = [it.var for it in _bindings(body) if it.var not in dropped]
    values = [it for it in kept if not is_void_type(it.ty)]
    if values and dropped.intersection(free_variables(body.body)):
        body = body.replace(body=values[-1])
    return _without(body, {it: Var(it.name, it.ty) if it.in_dataflow else it for it in dropped})


def bypass_bindings(body: SeqExpr, choose: Choose) -> SeqExpr | None:
    """Use a binding's operand in its place, which keeps data flowing through the rest."""
    sources: dict[Variable, Variable] = {}
    for binding in _bindings(body):
        parts = [binding.value]
        for part in parts:
            parts += operands(part)
        fitting = (it for it in parts if structural_equal(it.ty, binding.var.ty))
        source = next((it for it in fitting if isinstance(it, Variable)), None)
        if source and choose():
            sources[binding.var] = sources.get(source, source)
    return _without(body, sources) if sources else None


def _bindings(body: SeqExpr) -> list[Binding]:
    return [binding for block in body.blocks for binding in block.bindings]


def _without(body: SeqExpr, replacements: Mapping[Variable, Variable]) -> SeqExpr:
    """Drop the bindings of some variables, and use others in their place."""
    blocks = (
        block.replace(bindings=tuple([it for it in block.bindings if it.var not in replacements]))
        for block in body.blocks
    )
    body = body.replace(blocks=tuple([block for block in blocks if block.bindings]))
    return rewrite(body, replacements.get)


def leave_dataflow(block: DataflowBlock, choose: Choose) -> BindingBlock | None:
    return BindingBlock(block.bindings) if choose() else None


def take_branch(node: If, choose: Choose) -> SeqExpr | None:
    return next((it for it in (node.true_branch, node.false_branch) if choose()), None)


def reset_attributes(call: Call, choose: Choose) -> Call | None:
    operator = lookup_op(call.op.name) if isinstance(call.op, Op) else None
    defaults = {}
    for name, parameter in operator.plan.attributes.items() if operator else ():
        if parameter.default is not REQUIRED and not parameter.like:
            with suppress(IRError):
                value = None if parameter.default is None else parameter.convert(parameter.default)
                if not structural_equal(value, call.attrs.get(name)) and choose():
                    defaults[name] = value
    return call.replace(attrs=call.attrs | defaults) if defaults else None


def free_value(binding: VarBinding, choose: Choose) -> Binding | None:
    """Replace a value with a free variable, which then becomes a parameter."""
    var, is_computed = binding.var, isinstance(binding.value, Call | If)
    if is_computed and not is_void_type(var.ty) and choose():
        return binding.replace(value=Var(f"{var.name}_value", var.ty))
    return None


def free_constant(constant: Constant, choose: Choose) -> Var | None:
    """A scalar stays, since it prints as a number and needs no metadata table."""
    is_scalar = isinstance(constant.ty, TensorType) and constant.ty.ndim == 0
    return Var("constant", constant.ty) if not is_scalar and choose() else None


def free_omitted_constants(unit: Unit, choose: Choose) -> Unit:
    types = _types_of_omitted(unit)

    def free(node: Node) -> Node | None:
        if isinstance(node, MetadataRef) and isinstance(node.ty, TensorType) and choose():
            return Var("constant", types.get(node, node.ty))
        return None

    return rewrite(unit, free)


def _types_of_omitted(unit: Unit) -> dict[Node, Type]:
    """A dump without its metadata gives no type for a constant, so its use has to suggest one.

    That is an annotation, the callee's parameter, or else the type of the operator's result,
    which suits any elementwise operator.
    """
    types: dict[Node, Type] = {}
    for node in bottom_up(unit):
        if isinstance(node, Call):
            callee, args = _callee_and_arguments(node)
            params = callee.ty.params if callee and isinstance(callee.ty, FuncType) else None
            guesses = params or [node.ty] * len(args)
            pairs = zip(args, guesses, strict=False)
        elif isinstance(node, VarBinding | MatchCast):
            pairs = zip([node.value], [node.var.ty], strict=True)
        else:
            continue
        for value, ty in pairs:
            if isinstance(value, MetadataRef) and isinstance(ty, TensorType):
                types.setdefault(value, _static(ty))
    return types


def _static(ty: TensorType) -> TensorType:
    """A constant has no symbolic size, and a size of 1 broadcasts to any."""
    if ty.dims is None:
        return ty
    return ty.replace(shape=[it if isinstance(it, IntImm) else 1 for it in ty.dims])


def _callee_and_arguments(call: Call | prim.Call) -> tuple[GlobalVar | None, tuple[Expr, ...]]:
    match call.op, call.args:
        case GlobalVar() as callee, args:
            return callee, args
        case Op(), (GlobalVar() as callee, Tuple() as packed):
            return callee, packed.fields
    return None, call.args


def drop_parameters(unit: Unit, choose: Choose) -> Unit:
    """Drop unused parameters, in any dialect, with the arguments that calls pass for them."""
    functions = functions_in(unit)
    dropped: dict[str, list[int]] = {}
    for name, function in functions.items():
        if field := parameters_field(function):
            params = getattr(function, field)
            used = set(free_variables(function.replace(**{field: ()})))
            dropped[name] = [at for at, it in enumerate(params) if it not in used and choose()]
            if dropped[name]:
                functions[name] = function.replace(**{field: _except(params, dropped[name])})

    def without_arguments(node: Node) -> Node | None:
        if not isinstance(node, Call | prim.Call):
            return None
        callee, args = _callee_and_arguments(node)
        if not (callee and dropped.get(callee.name)):
            return None
        kept = _except(args, dropped[callee.name])
        return node.replace(args=kept if callee is node.op else (callee, Tuple(kept)))

    return rewrite(with_functions(unit, functions), without_arguments)


def _except(items: tuple[Expr, ...], positions: list[int]) -> tuple[Expr, ...]:
    return tuple([item for at, item in enumerate(items) if at not in positions])


def repaired(node: Node, unchanged: Container[Node]) -> Node | None:
    """Make a node agree with its edited parts."""
    if node in unchanged:
        return None
    if isinstance(node, Constant) and isinstance(ty := node.ty, TensorType) and ty.dtype:
        count = prod(it.value for it in ty.dims or () if isinstance(it, IntImm))
        return node.replace(data=node.data[: byte_count(ty.dtype, count)])
    if isinstance(node, Function):
        ret_ty = erase(node.body.body.ty, set(defined_by(it.ty for it in node.params)))
        return node.replace(ret_ty=ret_ty, attrs=_with_valid_input_count(node))
    return None


def _with_valid_input_count(function: Function) -> Mapping[str, object]:
    count = function.attrs.get("num_input")
    if isinstance(count, int) and count > len(function.params):
        return function.attrs | {"num_input": len(function.params)}
    return function.attrs
