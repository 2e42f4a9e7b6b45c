"""Questions about any call, whether of an operator or of a function."""

from __future__ import annotations

from collections.abc import Sequence

from irdsl.dialects.relax.nodes import Call, ExternFunc
from irdsl.ir.attrs import Attrs
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, Op
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import FuncType
from irdsl.ir.types import AnyType, Type

from .algebra import call_result
from .operator import NO_CONTEXT, PREFIX, Definitions, Mismatch, Operator, Spelling, abbreviation
from .shapes import NONEMPTY, alike
from .table import from_ty_args, generic, lookup, lookup_op


def infer(call: Call, definition: Definitions = NO_CONTEXT.definition) -> Type:
    """The type that the callee and the operands give a call, whatever `call.ty` says."""
    if not isinstance(call.op, Op):
        return function_result(call.op, call.args, call.ty_args)
    operator = lookup_op(call.op.name)
    if operator is None:
        return from_ty_args(ty_args=call.ty_args)
    check_parts(operator, call.args, call.attrs)
    _check_attributes(operator, call.attrs)
    return operator.result(call.args, call.attrs, call.ty_args, definition)


def infer_nonempty(call: Call, definition: Definitions) -> tuple[Type, str | None]:
    """As `infer`, with the reason why the call fails unless a symbolic size is 0, if it does."""
    token = NONEMPTY.set(True)
    try:
        return infer(call, definition), None
    except Mismatch as error:
        reason = str(error)
    finally:
        NONEMPTY.reset(token)
    return infer(call, definition), reason


def function_result(callee: Expr, args: Sequence[Expr], ty_args: tuple[Type, ...] = ()) -> Type:
    """The type of `callee(*args)`. A callee of unknown type gives a result of unknown type."""
    ty = callee.ty
    if isinstance(ty, AnyType) or (isinstance(ty, FuncType) and ty.derive_func):
        return from_ty_args(ty_args=ty_args)
    name = getattr(callee, "name", "the callee")
    if not isinstance(ty, FuncType):
        raise Mismatch(f"{name} is not a function, but {show(ty)}")
    try:
        return ty.ret if ty.params is None else call_result(ty, [arg.ty for arg in args])
    except IRError as error:
        raise Mismatch(f"in a call of {name}: {error}") from None


def is_pure(call: Call) -> bool:
    """Whether a call may stand in a pure function. What is unknown is given the benefit."""
    if isinstance(call.op, Op):
        operator = lookup_op(call.op.name)
        return operator is None or operator.pure
    ty = call.op.ty
    return not isinstance(ty, FuncType) or ty.purity


def spell(call: Call) -> Spelling:
    """How to write a call of an operator or of an ExternFunc, so that it reads back."""
    if not isinstance(call.op, Op | ExternFunc):
        raise IRError("only calls of operators and of packed functions are spelled with R.")
    name = call.op.name.removeprefix(PREFIX) if isinstance(call.op, Op) else "call_packed"
    return (lookup(name) or generic(name)).spell(call)


def check_parts(operator: Operator, args: Sequence[Expr], attrs: Attrs) -> None:
    """A call made with `Call(...)` or read from JSON has had no check against the signature."""
    plan = operator.plan
    if len(args) not in plan.counts or operator.rule is abbreviation:
        raise Mismatch(f"{operator} cannot have {len(args)} operands")
    declared = plan.attributes.keys()
    if not (attrs.keys() >= declared if operator.open else attrs.keys() == declared):
        raise Mismatch(f"{operator} cannot have the attributes {sorted(map(str, attrs))}")


def _check_attributes(operator: Operator, attrs: Attrs) -> None:
    for name, parameter in operator.plan.attributes.items():
        value = attrs.get(name)
        if value is None and parameter.default is None and not parameter.like:
            continue
        try:
            if (normal := parameter.convert(value)) != value and not alike(normal, value):
                raise IRError(f"expected it in the form {normal!r}")
        except IRError as error:
            raise Mismatch(f"R.{operator.script_name}, attribute '{name}': {error}") from None
