"""The spellings of Relax's nodes that patterns match."""

from __future__ import annotations

from collections.abc import Iterator
from inspect import Parameter, Signature

from irdsl.dialects.tir import match  # noqa: F401 (it spells the nodes that both dialects have)
from irdsl.ir.elements import unpack
from irdsl.ir.expr import Op, TupleGetItem
from irdsl.ir.fields import REQUIRED, IRError
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.toolkit.spellings import CALL, PART, SIGNATURES, SPELLINGS, Spelling, spelling

from . import nodes as relax
from .operators import calls, operator
from .read.calls import OperatorName
from .read.frame import OPERATORS

Spellings = Iterator[object]

SIGNS = {name: sign for sign, name in OPERATORS.items()} | {"negative": "-"}


@SPELLINGS.register(relax.Call)
def _call(call: relax.Call) -> Spellings:
    if not isinstance(call.op, Op | relax.ExternFunc):
        yield Spelling(CALL, call.args, {"ty_args": call.ty_args}, call.op)
        return
    try:
        written = calls.spell(call)
    except (IRError, LookupError):  # one that was built by hand may lack some parts
        name = call.op.name.removeprefix("relax.") if isinstance(call.op, Op) else "call_packed"
        written = operator.Spelling(name, list(call.args), dict(call.attrs))
    options = {name: _held(value) for name, value in written.kwargs.items()}
    args = tuple(map(_held, written.args))
    yield Spelling(f"R.{written.name}", args, {**call.attrs, **options}, call.op)
    if written.name in SIGNS:
        yield Spelling(SIGNS[written.name], call.args)
    if written.name == "astype":
        yield Spelling(CALL, (call.attrs.get("dtype"),), callee=spelling(".astype", *call.args))


def _held(value: object) -> object:
    if isinstance(value, operator.Spelling):
        return Spelling(f"R.{value.name}", tuple(map(_held, value.args)), value.kwargs)
    return tuple(map(_held, value)) if isinstance(value, list | tuple) else value


@SPELLINGS.register(relax.Constant)
def _constant(constant: relax.Constant) -> Spellings:
    ty, dtype = constant.ty, constant.dtype
    is_scalar = isinstance(ty, TensorType) and ty.dims == () and dtype is not None
    try:
        value = unpack(constant.data, str(dtype), 1)[0] if is_scalar else constant
    except IRError:
        value = constant
    yield spelling("R.const", value, dtype or "")


@SPELLINGS.register(relax.VarBinding)
def _binding(binding: relax.VarBinding) -> Spellings:
    value = binding.value
    yield spelling("=", binding.var, value)
    yield spelling(": =", binding.var, binding.var.ty, value)
    if isinstance(value, relax.If):
        branches = (value.true_branch, value.false_branch)
        lines = [tuple(it for block in side.blocks for it in block.bindings) for side in branches]
        yield spelling(PART, spelling("if", value.cond, *lines))


@SPELLINGS.register(relax.MatchCast)
def _match_cast(binding: relax.MatchCast) -> Spellings:
    cast = spelling("R.match_cast", binding.value, binding.ty)
    yield spelling("=", binding.var, cast)
    yield spelling(": =", binding.var, binding.var.ty, cast)


@SPELLINGS.register(relax.DataflowBlock)
def _dataflow(block: relax.DataflowBlock) -> Spellings:
    output = spelling("R.output", *(it.var for it in block.bindings if not it.var.in_dataflow))
    for lines in (block.bindings, (*block.bindings, output)):
        yield spelling(PART, spelling("with", spelling("R.dataflow"), lines))


@SPELLINGS.register(relax.Function)
def _function(function: relax.Function) -> Spellings:
    attrs, result = spelling("R.func_attr", function.attrs), spelling("return", function.body.body)
    yield spelling(PART, attrs, result)


SPELLINGS.add(
    {
        relax.SeqExpr: lambda it: [it.body],
        relax.If: lambda it: [],
        relax.DataTypeImm: lambda it: [it.value, spelling("R.dtype", it.value)],
        relax.ExternFunc: lambda it: [it.global_symbol, spelling("R.ExternFunc", it.global_symbol)],
        ShapeExpr: lambda it: [it.values, spelling("R.shape", it.values)],
        TensorType: lambda it: [
            spelling("R.Tensor", shape=it.shape, dtype=it.dtype, vdevice=it.vdevice, ndim=it.ndim)
        ],
        TupleGetItem: lambda it: [spelling("[]", it.tuple_value, (it.index,))],
    }
)


@SIGNATURES.register(OperatorName)
def _signature(callee: OperatorName) -> Signature:
    """Only operands are required, since a pattern may leave out any attribute."""
    parameters, kind = [], Parameter.POSITIONAL_OR_KEYWORD
    for name, it in callee.operator.parameters.items():
        is_required = it.role == "operand" and it.default is REQUIRED
        if it.role == "operands":
            parameters.append(Parameter(name, Parameter.VAR_POSITIONAL))
            kind = Parameter.KEYWORD_ONLY  # type: ignore[assignment]
        else:
            default = Parameter.empty if is_required else None
            parameters.append(Parameter(name, kind, default=default, annotation=it.convert))
    if "ty_args" not in callee.operator.parameters:
        parameters.append(Parameter("ty_args", Parameter.KEYWORD_ONLY, default=()))
    parameters += [Parameter("attrs", Parameter.VAR_KEYWORD)] * callee.operator.open
    return Signature(parameters, __validate_parameters__=False)
