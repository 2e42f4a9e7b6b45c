"""Assignments, dataflow blocks, branches and `return`."""

from __future__ import annotations

from functools import partial
from typing import Any

from irdsl.arith import fold
from irdsl.errors import ParseError
from irdsl.ir import prim
from irdsl.ir.attrs import describe
from irdsl.ir.expr import Expr, MetadataRef, Op, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.normal import is_leaf, is_void
from irdsl.ir.relax import Call, DataflowVar, Function, If, MatchCast, SeqExpr
from irdsl.ir.span import Span
from irdsl.ir.traverse import rewrite, walk
from irdsl.ir.types import VOID, PrimType, Type, scalar_dtype
from irdsl.ops.relax.algebra import join
from irdsl.ops.relax.values import as_scalar, as_value
from irdsl.reader.context import Abandoned, Reader
from irdsl.reader.evaluate import evaluate, guarded, name_value, truth, unpack
from irdsl.reader.library import MetaVar, as_type
from irdsl.reader.scope import BROKEN
from irdsl.reader.statements import COMMON, attempt, run
from irdsl.syntax import tree

from .builder import variable
from .frame import Body, body_of
from .library import R
from .values import Cast


class Block:
    """What `with` can open."""

    kind_name = "block"

    def __init__(self, kind: str) -> None:
        self.kind = kind


DATAFLOW, PLAIN, SEQUENCE = Block("dataflow"), Block("BindingBlock"), Block("SeqExpr")
R.values |= {block.kind: partial(lambda it: it, block) for block in (DATAFLOW, PLAIN, SEQUENCE)}


def annotation(reader: Reader, part: tree.Expr) -> Type:
    value = evaluate(reader, part)
    ty: Type = value if isinstance(value, Type) else guarded(reader, part, as_type, value)
    return ty


def _value(reader: Reader, body: Body, part: tree.Expr, ty: Type | None) -> Any:
    body.value, body.annotation = part, ty
    return evaluate(reader, part)


def _assign(reader: Reader, part: tree.Assign) -> None:
    value = _value(reader, body_of(reader), part.value, None)
    if len(part.targets) > 1:
        raise reader.error(part.targets[1], "a Relax binding has one name")
    unpack(reader, part.targets[0], value, lambda r, name, item: _bind(r, name, item, None, part))


def _annotated(reader: Reader, part: tree.AnnAssign) -> None:
    name, ty = part.target, annotation(reader, part.annotation)
    if not isinstance(name, tree.Name) or "." in name.id:
        raise reader.error(name, "only a name can have an annotation")
    if part.value is None:
        return _declare(reader, name, variable("", ty))
    _bind(reader, name, _value(reader, body_of(reader), part.value, ty), ty, part)


def _augmented(reader: Reader, part: tree.AugAssign) -> None:
    value = tree.Binary(part.op, part.target, part.value, part.start, part.end)
    _assign(reader, tree.Assign([part.target], value, part.start, part.end))


def _expression(reader: Reader, part: tree.ExprStmt) -> None:
    """A call that stands alone gives nothing. If its operator says otherwise, `check` tells."""
    value = _value(reader, body_of(reader), part.value, VOID)
    if isinstance(value, Expr | Cast):
        ty = VOID if isinstance(value, Expr) else None
        _emit(reader, "_", value, ty, reader.span(part), reader.span(part))
    elif value is not None and not isinstance(value, str):
        raise reader.error(part, f"{describe(value)} has no effect here")


def _bind(reader: Reader, name: tree.Name, value: Any, ty: Type | None, whole: tree.Stmt) -> None:
    if type(value) is not Call:
        if isinstance(value, Variable) and not value.name:
            return _declare(reader, name, value)
        value = _as_bound(value, ty)
        if not isinstance(value, Expr | Cast):
            return name_value(reader, name, value.value if isinstance(value, MetaVar) else value)
    var = _emit(reader, name.id, value, ty, reader.span(name), reader.span(whole))
    reader.define(name.id, var, name)


def _as_bound(value: Any, ty: Type | None) -> Any:
    """The expression that a value is in a binding. A list, a string or a type stays as it is."""
    if type(value) is tuple:
        return as_value(value)
    if isinstance(value, int | float):
        from irdsl.ir.tensor import const

        return fold.const(value, ty.dtype) if isinstance(ty, PrimType) else const(value)
    if ty and isinstance(value, MetadataRef):
        return value.replace(ty=ty)
    if ty and isinstance(value, prim.Call) and isinstance(value.op, Op) and not scalar_dtype(ty):
        # TVM prints any operator outside `relax.` with a `T.`, even one on tensors.
        return Call(value.op, value.args, value.attrs, ty=ty, span=value.span)
    return value


def _emit(
    reader: Reader, name: str, value: Expr | Cast, ty: Type | None, name_span: Span, span: Span
) -> Variable:
    body = body_of(reader)
    if body.outputs is not None:
        raise IRError("a binding cannot follow R.output in its block")
    if isinstance(value, Cast):
        return body.builder.match_cast(value.value, value.ty, ty or value.ty, name, name_span, span)
    return body.builder.assign(value, name, ty, name_span, span)


def _declare(reader: Reader, name: tree.Name, new: Variable) -> None:
    """`n = T.int64()`, or a free variable's `x: R.Tensor`. The signature may have made it."""
    old = reader.scope.values.get(name.id)
    if isinstance(old, prim.Var) and isinstance(new, prim.Var):
        if old.dtype != new.dtype:
            note = (("it is defined here", old.span),) if old.span else ()
            message = f"'{name.id}' is already a variable of dtype {old.dtype}"
            raise ParseError(message, reader.span(name), note)
        evaluate(reader, name)  # an editor counts it as a use
    elif not (isinstance(old, Variable) and old.span and old.span.start == name.start):
        reader.define(name.id, new, name)


def _return(reader: Reader, part: tree.Return) -> None:
    body = body_of(reader)
    if body.branch_depth:
        raise reader.error(part, "a branch cannot return; bind one name in both, and return that")
    if body.result is not None:
        raise reader.error(part, "a Relax function returns once, at its end")
    value = () if part.value is None else _value(reader, body, part.value, None)
    if isinstance(value, Cast):
        raise reader.error(part, "bind the result of R.match_cast to a name, and return that")
    body.result = body.builder.normal(as_value(value))


def _with(reader: Reader, part: tree.With) -> None:
    (header, target), *others = part.items
    block, body = attempt(reader, header), body_of(reader)
    if block is not BROKEN and (target or others or not isinstance(block, Block)):
        raise reader.error(header, "in Relax, `with` opens R.dataflow() and nothing else")
    if block is SEQUENCE:
        name, sequence, ty = _branch(reader, body, part.body, part, "")
        return _bind(reader, name, sequence, ty, part)
    if body.builder.in_dataflow:
        raise reader.error(header, "a dataflow block cannot hold another block")
    body.builder.start_block(dataflow=block is not PLAIN)
    try:
        if block is PLAIN:
            run(reader, part.body)
        else:
            _dataflow(reader, body, part.body)
    finally:
        body.outputs = None
        body.builder.start_block(dataflow=False, keep_empty=not body.builder.normalize)


def _dataflow(reader: Reader, body: Body, statements: list[tree.Stmt]) -> None:
    failures, returned = reader.failures, body.result is not None
    reader.scope.enter()
    try:
        run(reader, statements)
    finally:
        names = reader.scope.leave()
    outputs = list(body.outputs or ())
    if reader.failures > failures and body.outputs is None:  # its R.output may be what failed
        listed = _listed_outputs(statements[-1])
        outputs = [it.var for it in body.builder.bindings if not listed or it.var.name in listed]
    result = None if returned else body.result
    if result:  # a `return` inside the block makes outputs of what it uses
        outputs += [node for node in walk(result) if isinstance(node, DataflowVar)]
    exported = body.builder.export(outputs)
    if result:
        body.result = rewrite(result, exported.get)
    body.ended |= names
    for old in outputs:
        if names.get(old.name) is old and old in exported:
            _carry(reader, old.name, exported[old], names)


def _listed_outputs(last: tree.Stmt) -> set[str]:
    """The names in a closing `R.output(...)`, going by the syntax alone."""
    call = last.value if isinstance(last, tree.ExprStmt) else None
    if isinstance(call, tree.Call) and getattr(call.func, "id", "").endswith(".output"):
        return {part.id for part in call.args if isinstance(part, tree.Name)}
    return set()


def _carry(reader: Reader, name: str, value: Variable, names: dict[str, Any]) -> None:
    """Keep a name in sight after its level has closed, with the definition that editors see."""
    reader.scope.define(name, value)
    if reader.recording and f"{name}@" in names:
        reader.scope.define(f"{name}@", names[f"{name}@"])


@R.contextual("output")
def _output(reader: Reader, *variables: Any) -> None:
    body = body_of(reader)
    if not body.builder.in_dataflow or body.outputs is not None:
        raise IRError("R.output stands once, at the end of a dataflow block")
    bound = [binding.var for binding in body.builder.bindings]
    known, outputs = set(bound), []
    # TVM gives a binding of nothing no name, and then declares the output as a free variable.
    nameless = [var for var in bound if var.name == "_"]
    for given in variables:
        if not isinstance(given, Variable):
            raise IRError(f"R.output takes variables, not {describe(given)}")
        if given not in known and not (is_void(given) and nameless):
            raise IRError(f"'{given.name}' is not bound in this block, so it is not an output")
        outputs.append(given if given in known else nameless.pop())
    body.outputs = outputs


def _if(reader: Reader, part: tree.If) -> None:
    body, condition = body_of(reader), attempt(reader, part.test)
    if not part.orelse:
        if isinstance(condition, Expr):
            raise reader.error(part.test, "a Relax `if` needs an `else`")
        if condition is BROKEN:
            raise Abandoned
        return run(reader, part.body if truth(reader, condition, part.test) else [])
    if body.builder.in_dataflow and body.builder.normalize:
        raise reader.error(part.test, "a dataflow block cannot hold an `if`")
    name, then, ty = _branch(reader, body, part.body, part, "_then")
    other_name, otherwise, _ = _branch(reader, body, part.orelse, part, "_else")
    if name.id != other_name.id:
        message = f"both branches must end by binding one name, but this is not '{name.id}'"
        note = ("the first branch ends here", reader.span(name))
        raise ParseError(message, reader.span(other_name), (note,))
    if condition is BROKEN:
        raise Abandoned
    condition = guarded(reader, part.test, as_scalar, condition)
    value = If(condition, then, otherwise, join(then.ty, otherwise.ty), span=reader.span(part))
    _bind(reader, name, value, ty, part)


def _branch(
    reader: Reader, body: Body, statements: list[tree.Stmt], whole: tree.Stmt, suffix: str
) -> tuple[tree.Name, SeqExpr, Type | None]:
    """The name that a branch binds last, its statements with that as their result, and the type
    that the name must have, if any."""
    builder, failures = body.builder, reader.failures
    with builder.nested():
        builder.in_dataflow = False
        reader.scope.enter()
        body.branch_depth += 1
        try:
            run(reader, statements)
        finally:
            body.branch_depth -= 1
            body.ended |= reader.scope.leave()
        if reader.failures > failures:
            raise Abandoned
        last = builder.last_binding()
        if last is None or last.var.in_dataflow:
            raise reader.error(statements[-1], "a branch must end by binding its result to a name")
        var, result = last.var, last.value
        plain = is_leaf(result) and var.ty is result.ty
        if not isinstance(last, MatchCast) and (plain or not builder.normalize):
            builder.replace_last(None)
        elif isinstance(result, Function):  # it may call itself by this name
            result = var
        else:
            builder.replace_last(last.replace(var=(result := var.replace(name=var.name + suffix))))
        span = var.span or reader.span(whole)
        name = tree.Name(var.name, span.start, span.end)
        sequence = builder.sequence(result, Span(span.source, statements[0].start, span.end))
    return name, sequence, None if builder.normalize else var.ty


STATEMENTS = COMMON | {
    tree.Assign: _assign,
    tree.AnnAssign: _annotated,
    tree.AugAssign: _augmented,
    tree.ExprStmt: _expression,
    tree.Return: _return,
    tree.With: _with,
    tree.If: _if,
}
