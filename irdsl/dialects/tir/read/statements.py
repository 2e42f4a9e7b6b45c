"""The statements of a PrimFunc's body."""

from __future__ import annotations

from irdsl.dialects import TIR
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferRegion
from irdsl.dialects.tir.nodes.prim import Call
from irdsl.dialects.tir.nodes.stmt import AssertStmt, Evaluate, IfThenElse, Return, Stmt, While
from irdsl.ir.attrs import describe
from irdsl.ir.expr import Expr, IntImm, Op, PrimExpr, StringImm, Variable, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.types import prim_type
from irdsl.reader.bodies import Header, read_with
from irdsl.reader.context import Handler, Reader, Signature
from irdsl.reader.evaluate import Evaluated, evaluate, guarded, truth
from irdsl.reader.functions import decorated
from irdsl.reader.scope import BROKEN
from irdsl.reader.statements import COMMON, attempt, read_augmented, run
from irdsl.syntax import tree

from .assignments import read_annotated, read_assign
from .builder import builder_of, header, joined
from .loops import read_for
from .unknown import unknown_header


def _expression(reader: Reader, part: tree.ExprStmt) -> None:
    value = evaluate(reader, part.value)
    if value is None or isinstance(value, (str, Variable)) or value is ...:
        return
    builder = builder_of(reader)
    if isinstance(value, Header):
        reader.at = part
        builder.open(reader, value, None)
    elif isinstance(value, Stmt):
        builder.emit(reader, value, part)
    elif isinstance(value, (Expr, int)):
        builder.emit(reader, _evaluate(value), part)
    else:
        raise IRError(f"{describe(value)} is not a statement")


@TIR.function("evaluate")
def _evaluate(value: object) -> Stmt:
    if isinstance(value, Return):  # T.ret was once an expression
        return value
    if isinstance(value, Expr) and not isinstance(value, (BufferRegion, Buffer)):
        return Evaluate(value)
    return Evaluate(as_prim(value))


def scoped(reader: Reader, statements: list[tree.Stmt]) -> Stmt:
    return joined(builder_of(reader).nested(reader, statements))


def _with(reader: Reader, part: tree.With) -> None:
    builder = builder_of(reader)
    block = builder.block
    try:
        (call, target), *others = part.items
        value = evaluate(reader, call)
        known = Evaluated(guarded(reader, call, unknown_header, reader, value, "with") or value)
        known.start, known.end = call.start, call.end
        whole = tree.With([(known, target), *others], part.body, part.start, part.end)
        read_with(reader, whole, "a scope such as T.sblock(...)")
    finally:
        builder.block = block


def _if(reader: Reader, part: tree.If) -> None:
    test = attempt(reader, part.test)
    if test is not BROKEN and not isinstance(test, Expr):  # decided now, so it opens no scope
        return run(reader, part.body if truth(reader, test, part.test) else part.orelse)
    then_case = scoped(reader, part.body)
    else_case = scoped(reader, part.orelse) if part.orelse else None
    builder_of(reader).emit(reader, IfThenElse(_condition(test), then_case, else_case), part)


def _while(reader: Reader, part: tree.While) -> None:
    condition = _condition(attempt(reader, part.test))
    builder_of(reader).emit(reader, While(condition, scoped(reader, part.body)), part)


def _condition(value: object) -> PrimExpr:
    return IntImm("bool", 1) if value is BROKEN else as_prim(value)


def _assert(reader: Reader, part: tree.Assert) -> None:
    condition, kind = evaluate(reader, part.test), "RuntimeError"
    message = evaluate(reader, part.message) if part.message else []
    if isinstance(message, tuple):
        if len(message) != 2:
            raise IRError("an assertion's message is a string, or a kind and a list of strings")
        kind, message = message
    builder_of(reader).emit(reader, _assertion(condition, message, kind), part)


def _assertion(condition: object, message: object, error_kind: str | StringImm) -> AssertStmt:
    parts = tuple(message) if isinstance(message, (list, tuple)) else (message,)
    return AssertStmt(
        as_prim(condition),
        error_kind.value if isinstance(error_kind, StringImm) else error_kind,
        parts,
    )


@TIR.function("Assert")
def _assert_scope(condition: object, message: object, error_kind: str = "RuntimeError") -> Header:
    assertion = _assertion(condition, message, error_kind)
    return header(lambda body: joined([assertion, body]))


def _return(reader: Reader, part: tree.Return) -> None:
    if part.value is None:
        raise IRError("a PrimFunc's `return` needs a value")
    builder_of(reader).emit(reader, Return(evaluate(reader, part.value)), part)


def _word(reader: Reader, part: tree.Word) -> None:
    if part.word != "pass":
        jump = Call(prim_type("void"), Op(f"tirx.{part.word}_loop"))
        builder_of(reader).emit(reader, Evaluate(jump), part)


def _definition(reader: Reader, part: tree.FunctionDef) -> None:
    value = decorated(reader, part) if part.decorators else None
    if value is None or isinstance(value, Signature):
        raise reader.error(part.name, "only a @T.inline function can be defined in a PrimFunc")
    reader.define(part.name.id, value, part.name)


STATEMENTS: dict[type, Handler] = {
    **COMMON,
    tree.ExprStmt: _expression,
    tree.Assign: read_assign,
    tree.AnnAssign: read_annotated,
    tree.AugAssign: read_augmented,
    tree.For: read_for,
    tree.With: _with,
    tree.If: _if,
    tree.While: _while,
    tree.Assert: _assert,
    tree.Return: _return,
    tree.Word: _word,
    tree.FunctionDef: _definition,
}


@TIR.contextual("call_kernel")
def _call_kernel(reader: Reader, *args: object, **options: object) -> None:
    raise reader.needs_python("compile an outside kernel")


TIR.define(dict.fromkeys(("Return", "ret"), lambda value, dtype=None: Return(value)))
