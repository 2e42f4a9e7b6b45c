"""One running Relax function: its variables, its expressions and its calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from traceback import walk_tb

import numpy as np

from irdsl.dialects.relax import nodes as relax
from irdsl.dialects.relax.constants import tensor_of
from irdsl.dialects.relax.nodes import undistributed
from irdsl.dialects.relax.operators.algebra import Fit, fit
from irdsl.dialects.relax.operators.calls import check_parts
from irdsl.dialects.relax.operators.meaning import BoundFunction, Control, OperandError, Shape
from irdsl.dialects.relax.operators.table import lookup_op
from irdsl.interpreter import NODES, Fault, Machine, RunError, Unsupported
from irdsl.interpreter.arrays import Array
from irdsl.ir import expr as ir
from irdsl.ir.display import show
from irdsl.ir.errors import counted
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node
from irdsl.ir.registry import Table
from irdsl.ir.tensor_types import ShapeExpr, TensorType
from irdsl.ir.traverse import bottom_up, children
from irdsl.ir.types import ANY, Type

from .builtins import BUILTINS
from .compute import apply, operator_name, unwritten
from .values import (
    TypeMismatch,
    Values,
    array_of,
    describe,
    element_type,
    from_python,
    match,
    scalar,
    tensors_in,
)

MOST_CALLERS = 4  # that an error points at
RELEASED = object()  # what a variable holds after a call such as `R.vm.kill_object`


class Closure:
    """A local function, with the variables around its definition."""

    def __init__(self, function: relax.Function, captured: Values) -> None:
        self.function, self.captured = function, captured


class Frame:
    def __init__(self, machine: Machine, values: Values) -> None:
        self.machine = machine
        self.values = values

    def evaluate(self, expr: ir.Expr) -> object:
        return EXPRESSIONS[type(expr)](self, expr)

    def run(self, function: relax.Function, args: Sequence[object], is_entry: bool) -> object:
        """Wrong arguments are a fault, unless they come from outside the program."""
        params, types = function.params, [param.ty for param in function.params]
        error, code = (Unsupported, "bad-argument") if is_entry else (Fault, "type-mismatch")
        if len(args) != len(params):
            message = f"the function takes {counted(len(params), 'argument')}, not {len(args)}"
            raise error(message, None, code)
        if is_entry:
            args = list(map(from_python, args, types))
        self.values.update(zip(params, args, strict=True))
        try:
            match(self.machine, types, args, self.values)
        except TypeMismatch as mismatch:
            param = params[mismatch.position]
            raise error(f"argument '{param.name}': {mismatch}", param, code) from None
        result = self.sequence(function.body)
        # Like TVM, it checks only what the types leave open. `check` reports a contradiction.
        if fit(function.ret_ty, function.body.ty) not in (Fit.ALWAYS, Fit.NEVER):
            self.check(function.ret_ty, result, "the function's result")
        return result

    def check(self, ty: Type, value: object, what: str) -> None:
        try:
            match(self.machine, [ty], [value], self.values)
        except TypeMismatch as mismatch:
            raise Fault(f"{what}: {mismatch}", code="type-mismatch") from None

    def sequence(self, body: relax.SeqExpr) -> object:
        bindings = [binding for block in body.blocks for binding in block.bindings]
        for binding, dead in zip(bindings, _last_uses(bindings, body.body), strict=True):
            try:
                self.bind(binding)
            except RunError as error:
                error.at(binding)
                raise
            for variable in dead:
                if not isinstance(self.values[variable], Shape | int | float):  # types use these
                    del self.values[variable]
        return self.evaluate(body.body)

    def bind(self, binding: relax.Binding) -> None:
        value = self.evaluate(binding.value)
        if isinstance(binding, relax.MatchCast):
            self.check(binding.ty, value, "R.match_cast")
        elif isinstance(binding.value, relax.Function) and isinstance(value, Closure):
            value.captured[binding.var] = value  # it may call itself
        self.values[binding.var] = value

    def variable(self, variable: ir.Variable) -> object:
        if variable not in self.values:
            raise Unsupported(f"'{variable.name}' has no value here", code="undefined")
        value = self.values[variable]
        if value is RELEASED:
            raise Fault(f"'{variable.name}' is used after it was killed", code="use-after-free")
        return value

    def release(self, operand: ir.Expr) -> None:
        if isinstance(operand, ir.Variable):
            self.values[operand] = RELEASED

    def branch(self, node: relax.If) -> object:
        condition = self.evaluate(node.cond)
        if not isinstance(condition, np.ndarray | int) or np.size(condition) != 1:
            raise Fault(f"the condition is {describe(condition)}", node, "type-mismatch")
        self.require_written(condition, "the branch tests a value")
        inner = Frame(self.machine, dict(self.values))
        return inner.sequence(node.true_branch if condition else node.false_branch)

    def require_written(self, value: object, use: str) -> None:
        for array in tensors_in(value):
            self.machine.heap.require_untainted(array)
            if (mask := self.machine.heap.uninitialised(array)) is not None:
                raise unwritten(use, mask)

    def field(self, node: ir.TupleGetItem) -> object:
        whole = self.evaluate(node.tuple_value)
        if not isinstance(whole, tuple) or node.index >= len(whole):
            raise Fault(f"{describe(whole)} has no field {node.index}", node, "out-of-bounds")
        return whole[node.index]

    def shape(self, node: ShapeExpr) -> Shape:
        extents = [scalar(self.machine, dim, self.values) for dim in node.values]
        return Shape(extent for extent in extents if isinstance(extent, int))

    def allocate(self, ty: Type) -> Array:
        ty = undistributed(ty)
        shape = self.evaluate(ty.shape) if isinstance(ty, TensorType) and ty.shape else None
        if not (isinstance(ty, TensorType) and ty.dtype and isinstance(shape, Shape)):
            raise Unsupported(f"cannot allocate {show(ty)}, which lacks a shape or a dtype")
        element_type(ty.dtype)
        return self.machine.heap.empty(shape, ty.dtype)

    def call(self, call: relax.Call) -> object:
        operands = [self.evaluate(arg) for arg in call.args]
        try:
            if isinstance(call.op, ir.Op):
                result = self.apply_operator(call.op, call, operands)
            else:
                result = self.invoke(self.evaluate(call.op), operands, call)
        except OperandError as error:
            fault = Fault(f"{operator_name(call)}: {error}", call, error.code)
            fault.index = error.index
            raise fault from error.__cause__
        except RunError as error:
            error.at(call)
            raise
        self.machine.observe(call, operands, result)
        return result

    def apply_operator(self, op: ir.Op, call: relax.Call, operands: Sequence[object]) -> object:
        operator = lookup_op(op.name)
        if operator is None or operator.meaning is None:
            reason = "is not a known operator" if operator is None else "has no meaning to run"
            raise Unsupported(f"{operator_name(call)} {reason}", code="unknown-operator")
        try:
            check_parts(operator, call.args, call.attrs)
        except IRError as error:
            raise Unsupported(str(error)) from None
        if not isinstance(operator.meaning, Control):
            return apply(self, operator, operator.meaning, call, operands)
        self.machine.step()
        return self.control(operator_name(call), operator.meaning.function, call, operands)

    def control(
        self, name: str, function: Callable[..., object], call: relax.Call, args: Sequence[object]
    ) -> object:
        """No type rule guards these functions, so an operand of the wrong kind shows up inside."""
        try:
            return function(self, call, *args)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            if isinstance(error, OperandError) or _passed_through(error, Frame.invoke):
                raise
            given = ", ".join(map(describe, args))
            raise Unsupported(f"{name} cannot take {given}", code="type-mismatch") from error

    def invoke(self, callee: object, args: Sequence[object], call: relax.Call) -> object:
        if isinstance(callee, BoundFunction):
            return self.invoke(callee.callee, [*args, *callee.last], call)
        if isinstance(callee, relax.ExternFunc | str):
            name = callee if isinstance(callee, str) else callee.global_symbol
            return self.invoke_packed(name, args, call)
        if callable(callee) and not isinstance(callee, Node):
            return self.invoke_python("the callee", callee, args, call)
        with _called_from(call):
            if isinstance(callee, Closure):
                self.machine.step()
                return Frame(self.machine, dict(callee.captured)).run(callee.function, args, False)
            if isinstance(callee, ir.BaseFunc):
                result = self.machine.call(callee, args)
                return () if result is None and not isinstance(callee, relax.Function) else result
        raise Fault(f"the callee is {describe(callee)}, not a function", code="type-mismatch")

    def invoke_packed(self, name: str, args: Sequence[object], call: relax.Call) -> object:
        """The caller's function of a name comes first, then TVM's own, and then the module's."""
        if name in self.machine.externs:
            return self.invoke_python(f"'{name}'", self.machine.externs[name], args, call)
        if name in BUILTINS:
            self.machine.step()
            return self.control(name, BUILTINS[name], call, args)
        unit = self.machine.unit
        for function in unit.functions.values() if isinstance(unit, IRModule) else ():
            if function.attrs.get("global_symbol") == name and not isinstance(
                function, relax.ExternFunc
            ):
                return self.invoke(function, args, call)
        raise _not_supplied(name)

    def invoke_python(
        self, name: str, function: Callable[..., object], args: Sequence[object], call: relax.Call
    ) -> object:
        """Nothing tells what it writes, so all that it was given counts as written afterwards."""
        heap, is_dps = self.machine.heap, operator_name(call) == "R.call_dps_packed"
        self.machine.step()
        result = function(*args)
        for array in tensors_in(args):
            heap.require_untainted(array)
            if heap.uninitialised(array) is not None:
                heap.record_write(array, call)
        ty = ANY if is_dps else call.ty
        result = from_python(result, ty)
        self.check(ty, result, f"the result of {name}")
        return result


def call_function(machine: Machine, function: relax.Function, args: Sequence[object]) -> object:
    frame, is_entry = Frame(machine, {}), machine.depth == 1
    result = frame.run(function, args, is_entry)
    if is_entry:
        returned = function.body.body
        try:
            frame.require_written(result, "the function returns a tensor")
        except RunError as error:
            raise error.at(returned) from None
    return result


def call_extern(machine: Machine, function: relax.ExternFunc, args: Sequence[object]) -> object:
    if function.global_symbol not in machine.externs:
        raise _not_supplied(function.global_symbol)
    return machine.externs[function.global_symbol](*args)


def _not_supplied(name: str) -> Unsupported:
    message = f"the packed function '{name}' is not known; irdsl.run takes it in externs="
    return Unsupported(message, code="unknown-function")


@contextmanager
def _called_from(call: relax.Call) -> Iterator[None]:
    try:
        yield
    except RunError as error:
        if error.code == "bad-argument":  # a kernel's, and here the program has passed them
            fault = Fault(error.message, call, "type-mismatch")
            fault.notes = [("the callee is here", error.span)] if error.span else []
            raise fault from None
        if error.span and len(error.notes) < MOST_CALLERS:
            error.note("called from here", call)
        raise


def _passed_through(error: Exception, function: Callable[..., object]) -> bool:
    return any(frame.f_code is function.__code__ for frame, _ in walk_tb(error.__traceback__))


def _last_uses(bindings: Sequence[relax.Binding], result: ir.Expr) -> list[list[ir.Variable]]:
    """For each binding, the variables of the sequence that are dead after it."""

    def operands(node: Node) -> list[Node]:
        return [it for it in children(node) if not isinstance(it, Type)]

    last = {binding.var: position for position, binding in enumerate(bindings)}
    for position, value in enumerate([*(binding.value for binding in bindings), result]):
        for node in bottom_up(value, operands):
            if isinstance(node, ir.Variable) and node in last:
                last[node] = max(position, last[node])
    dead: list[list[ir.Variable]] = [[] for _ in range(len(bindings) + 1)]
    for variable, position in last.items():
        dead[position].append(variable)
    return dead[:-1]


def _constant(frame: Frame, constant: relax.Constant) -> object:
    frame.machine.step(len(constant.data) // 4)
    return array_of(tensor_of(constant))


EXPRESSIONS: Table[Callable[..., object]] = Table(
    "run", lambda frame, node: NODES[type(node)](frame, node)
)
EXPRESSIONS.add(
    {
        **dict.fromkeys((relax.Var, relax.DataflowVar, ir.Var), Frame.variable),
        relax.Call: Frame.call,
        relax.If: Frame.branch,
        relax.SeqExpr: Frame.sequence,
        relax.Constant: _constant,
        relax.DataTypeImm: lambda frame, node: node.value,
        relax.ExternFunc: lambda frame, node: node,
        relax.Function: lambda frame, node: Closure(node, dict(frame.values)),
        ir.GlobalVar: lambda frame, node: frame.machine.function(node),
        ir.MetadataRef: lambda frame, node: frame.machine.omitted_constant(node),
        ir.PrimExpr: lambda frame, node: scalar(frame.machine, node, frame.values),
        ir.StringImm: lambda frame, node: node.value,
        ir.Tuple: lambda frame, node: tuple([frame.evaluate(it) for it in node.fields]),
        ir.TupleGetItem: Frame.field,
        ShapeExpr: Frame.shape,
    }
)
