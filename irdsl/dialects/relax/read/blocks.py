"""Dataflow blocks with their outputs, and branches."""

from __future__ import annotations

from functools import partial

from irdsl.dialects import RELAX
from irdsl.dialects.relax.nodes import DataflowVar, Function, If, MatchCast, SeqExpr
from irdsl.dialects.relax.normal import is_leaf, is_void
from irdsl.dialects.relax.operators.algebra import join
from irdsl.dialects.relax.operators.values import as_scalar
from irdsl.ir.attrs import describe
from irdsl.ir.errors import ParseError
from irdsl.ir.expr import Expr, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.span import Span
from irdsl.ir.traverse import rewrite, walk
from irdsl.ir.types import Type
from irdsl.reader.context import Abandoned, Handler, Reader
from irdsl.reader.evaluate import guarded, truth
from irdsl.reader.scope import BROKEN
from irdsl.reader.statements import attempt, run
from irdsl.reader.values import Value
from irdsl.syntax import tree

from .frame import Body, body_of
from .statements import bind


class Block(Value):
    """What `with` can open."""

    kind_name = "block"

    def __init__(self, kind: str) -> None:
        self.kind = kind


DATAFLOW, PLAIN, SEQUENCE = Block("dataflow"), Block("BindingBlock"), Block("SeqExpr")
RELAX.define({block.kind: partial(lambda it: it, block) for block in (DATAFLOW, PLAIN, SEQUENCE)})


def _with(reader: Reader, part: tree.With) -> None:
    (header, target), *others = part.items
    block, body = attempt(reader, header), body_of(reader)
    if block is not BROKEN and (target or others or not isinstance(block, Block)):
        raise reader.error(header, "in Relax, `with` opens R.dataflow() and nothing else")
    if block is SEQUENCE:
        name, sequence, ty = _branch(reader, body, part.body, part, "")
        return bind(reader, name, sequence, ty, part)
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
        listed = listed if listed <= names.keys() else set()  # which was meant is not known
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


def _carry(reader: Reader, name: str, value: Variable, names: dict[str, object]) -> None:
    """Keep a name in sight after its level has closed, with the definition that editors see."""
    reader.scope.define(name, value)
    if reader.recording and f"{name}@" in names:
        reader.scope.define(f"{name}@", names[f"{name}@"])


@RELAX.contextual("output")
def _output(reader: Reader, *variables: object) -> None:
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
    bind(reader, name, value, ty, part)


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


BLOCKS: dict[type, Handler] = {tree.With: _with, tree.If: _if}
