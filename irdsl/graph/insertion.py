"""Adding operations, and taking them away."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import Call, Function
from irdsl.dialects.relax.normal import NOTHING, is_leaf, is_normal
from irdsl.dialects.relax.operators import calls
from irdsl.dialects.relax.operators.algebra import Fit, fit
from irdsl.ir.expr import Expr, Tuple, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.traverse import walk

from .edits import Editor, check_scope
from .inference import CURRENT, function_around
from .model import Operation, Output, arity, operator_name
from .rebuild import new_variable

FORCE_PURE = "relax.force_pure"


def as_argument(editor: Editor, given: object) -> object:
    """An Output as an expression. An Operation stands for all that it gives."""
    if isinstance(given, list | tuple):
        return type(given)([as_argument(editor, item) for item in given])
    if not isinstance(given, Output | Operation):
        return given
    editor.function.region.graph.editor_of(given.node if isinstance(given, Output) else given)
    return CURRENT.expression(given) if isinstance(given, Output) else given.var


def add(editor: Editor, call: Call, name: str | None, before: Operation | None) -> Operation:
    """Without `before`, a pure call goes as early as it can, and so is in scope for most."""
    links, top, pure = editor.links, editor.function.regions[0], calls.is_pure(call)
    probe = Operation("call", new_variable("", call.ty, False), call, top)
    operands, mentioned = links.scan(probe)
    variables = [it if isinstance(it, Variable) else it.tuple_value for it in operands]
    sources = [links.values[var] for var in variables]
    for var in mentioned:
        if definer := links.definer(var, before or top.result):
            sources.append(definer)
        elif not any(var in walk(it) for it in call.attrs.values() if hasattr(it, "type_key")):
            raise IRError(f"'{var.name}' is not defined in this function")
    last = max(sources, key=Operation.order, default=top.entry)
    if before is None and not pure:
        before = last.region.result
    after = before.previous if before else last.region.entry if last.name == "parameter" else last
    neighbour = before or (after.next if after is after.region.entry else after)
    probe.region, probe.block = after.region, neighbour.block
    probe.position = after.next.position
    for source in sources:
        if source.is_removed:
            raise IRError(f"{source.label} has been removed")
        check_scope(source, probe)
    if not pure:
        _check_effect(probe, operator_name(call))
    return _bind(editor, call, name, after.next, neighbour)


def _check_effect(place: Operation, name: str) -> None:
    function = function_around(place).value
    if place.block is not None:
        raise IRError(f"R.{name} is impure, so it cannot stand in a dataflow block")
    if isinstance(function, Function) and function.is_pure and not function.attrs.get(FORCE_PURE):
        raise IRError(f"R.{name} is impure, so it cannot stand in a pure function")


def _bind(
    editor: Editor, value: Expr, name: str | None, before: Operation, neighbour: Operation
) -> Operation:
    """Nested calls and fields get bindings of their own first."""

    def leaf(part: Expr) -> Expr:
        if isinstance(part, Tuple):
            return Tuple(tuple([leaf(field) for field in part.fields]))
        if arity(part.ty) == 0:
            return NOTHING
        return part if is_leaf(part) else _bind(editor, part, None, before, neighbour).var

    if isinstance(value, Call) and not is_normal(value):
        value = value.replace(args=tuple([leaf(arg) for arg in value.args]))
        if editor.links.mentions(value.ty):
            value = value.replace(ty=calls.infer(value))
    op = insert(editor, value, name, before.previous, neighbour)
    editor.links.connect(op)
    for use in op.slots:
        editor.expose(use.value.node, op)
    editor.expose_shapes(op)
    return op


def insert(
    editor: Editor, value: Expr, name: str | None, after: Operation, neighbour: Operation
) -> Operation:
    """A new operation with no slots yet, in the block of `neighbour`."""
    kind = operator_name(value)
    var = new_variable(name or kind.rpartition(".")[2], value.ty, neighbour.block is not None)
    op = Operation(kind, var, value, after.region)
    op.block, op.is_new = neighbour.block, True
    after.region.link(op, after)
    editor.links.define(op, var)
    return op


def user_of(op: Operation) -> Operation | None:
    """Something outside an operation that reads it, or needs it for a type or a shape."""
    readers = (use.operation for output in op.results for use in output.readers)
    for group in (readers, op.dependents):
        for user in group:
            if not op.holds(user):
                return user
    return None


def remove(editor: Editor, op: Operation) -> None:
    links = editor.links
    for member in (*op.nested(), op):
        links.disconnect(member)
        links.names.get(member.var.name, {}).pop(member, None)
        member.is_removed = True
        for var in links.mentions(member.var.ty) if member.name == "match_cast" else ():
            if member in links.symbols.get(var, ()):
                links.symbols[var].remove(member)
    op.region.unlink(op)


def has_effect(op: Operation) -> bool:
    """Whether an operation matters even if nothing uses it."""
    if op.name == "function":
        return False
    members = (it for it in op.nested() if function_around(it) is function_around(op))
    return any(map(_acts, (op, *members)))


def _acts(op: Operation) -> bool:
    if op.name == "match_cast" and fit(op.var.ty, CURRENT.value(op).ty) != Fit.ALWAYS:
        return True
    if not isinstance(call := op.value, Call):
        return False
    return not calls.is_pure(call) or not op.results  # a call that gives nothing is there to act
