"""The top level of a text: imports, constants, macros and the units of IR."""

from __future__ import annotations

from collections.abc import Mapping

from irdsl.ir.expr import BaseFunc
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.registry import dialects
from irdsl.syntax import tree
from irdsl.syntax.walk import called_name, decorators_of, targets_of

from . import module  # noqa: F401 (it defines the names under `I.`)
from .context import Abandoned, Frame, Handler, Reader, Signature, Unit
from .evaluate import closure, evaluate, name_value, truth, unpack
from .functions import decorated, define
from .library import imported_prefixes, is_prefix, predefined
from .members import PartlyKnown
from .scope import BROKEN, Namespace
from .statements import COMMON, read_augmented, run
from .values import MetaVar


class TopLevel(Frame):
    place = "outside a function"

    def __init__(self, statements: Mapping[type, Handler]) -> None:
        super().__init__(statements)
        self.units: list[Unit] = []


class _Returned(BaseException):
    """Carries a plain function's result out of its statements."""


def read_file(reader: Reader, file: tree.File) -> list[Unit]:
    for name, path in _prefixes(file).items():
        reader.scope.define(name, Namespace(path))
    reader.frame = top = TopLevel(STATEMENTS)
    run(reader, file.body)
    return top.units


def _prefixes(file: tree.File) -> dict[str, str]:
    """The predefined ones, and any other that the header comments or the decorators reveal."""
    found = {}
    definitions = [*file.body, *(p for s in file.body if type(s) is tree.ClassDef for p in s.body)]
    known = {name: it.prefix for it in reversed(dialects()) for name in it.decorators}
    for definition in definitions:
        for part in decorators_of(definition):
            prefix, _, last = called_name(part).partition(".")
            if last in known and not is_prefix(prefix):
                found[prefix] = known[last]
    comments = "\n".join(comment.text for comment in file.comments[:50])
    return found | predefined() | imported_prefixes(comments)


def _definition(reader: Reader, part: tree.FunctionDef | tree.ClassDef) -> None:
    if part.decorators:
        value = decorated(reader, part)
    elif isinstance(part, tree.FunctionDef):
        value = closure(reader, part, lambda reader: _run_plain(reader, part.body))
    else:
        value = _class_of_constants(reader, part)
    if isinstance(value, Signature) and isinstance(part, tree.FunctionDef):
        value = define(reader, part, value)
    if isinstance(value, IRModule | BaseFunc) and isinstance(reader.frame, TopLevel):
        reader.frame.units.append(Unit(part.name.id, value))
    reader.define(part.name.id, value, part.name)


def _class_of_constants(reader: Reader, part: tree.ClassDef) -> PartlyKnown:
    """An enumeration, or a class that only groups constants."""
    if not (any(map(is_constant, part.body)) and all(map(_is_plain_member, part.body))):
        raise reader.error(part.name, "a class needs @I.ir_module")
    reader.scope.enter()
    try:
        run(reader, [it for it in part.body if is_constant(it)])
    finally:
        members = reader.scope.leave()
    if any(isinstance(it, BaseFunc) for it in members.values()):
        raise reader.error(part.name, "a class needs @I.ir_module")
    if BROKEN in members.values():
        raise Abandoned
    return PartlyKnown(part.name.id, members)


def is_constant(statement: tree.Stmt) -> bool:
    return isinstance(statement, tree.Assign | tree.AnnAssign) and statement.value is not None


def _is_plain_member(statement: tree.Stmt) -> bool:
    return isinstance(statement, tree.Assign | tree.AnnAssign | tree.ExprStmt | tree.Word)


def _run_plain(reader: Reader, body: list[tree.Stmt]) -> object:
    """The body of an undecorated `def` computes a value, and builds no statements."""
    outer, reader.frame = reader.frame, TopLevel(STATEMENTS | {tree.Return: _return})
    try:
        run(reader, body)
    except _Returned as returned:
        return returned.args[0]
    finally:
        reader.frame = outer
    return None


def _return(reader: Reader, part: tree.Return) -> None:
    raise _Returned(part.value and evaluate(reader, part.value))


def _bind(reader: Reader, target: tree.Name, value: object) -> None:
    if not reader.call_depth:  # a function's own variables are not the text's constants
        value = reader.given.get(target.id, value)
    name_value(reader, target, value.value if isinstance(value, MetaVar) else value)


def _assign(reader: Reader, part: tree.Assign) -> None:
    names = list(targets_of(part)) if reader.given and not reader.call_depth else []
    if names and all(name.id in reader.given for name in names):
        for name in names:
            _bind(reader, name, None)
        return
    value = evaluate(reader, part.value)
    for target in part.targets:
        unpack(reader, target, value, _bind)


def _annotated(reader: Reader, part: tree.AnnAssign) -> None:
    if part.value:
        _assign(reader, tree.Assign([part.target], part.value, part.start, part.end))


def _expression(reader: Reader, part: tree.ExprStmt) -> None:
    value = evaluate(reader, part.value)
    if value is not None and not isinstance(value, str):
        raise IRError("this has no effect outside a function")


def _if(reader: Reader, part: tree.If) -> None:
    run(reader, part.body if truth(reader, evaluate(reader, part.test), part.test) else part.orelse)


def _assert(reader: Reader, part: tree.Assert) -> None:
    if not truth(reader, evaluate(reader, part.test), part.test):
        raise reader.error(part.test, "this assertion fails")


STATEMENTS: dict[type, Handler] = {
    **COMMON,
    tree.FunctionDef: _definition,
    tree.ClassDef: _definition,
    tree.Assign: _assign,
    tree.AnnAssign: _annotated,
    tree.AugAssign: read_augmented,
    tree.ExprStmt: _expression,
    tree.If: _if,
    tree.Assert: _assert,
}
