"""Statements of TVM's forks."""

from __future__ import annotations

from irdsl.dialects import TIR
from irdsl.dialects.tir.nodes.unknown import UnknownBuffer, UnknownScope
from irdsl.printer import Printer, one_or_tuple
from irdsl.syntax import tree

from .statements import emit_body


@TIR.prints(UnknownScope)
def _scope(p: Printer, scope: UnknownScope) -> None:
    header = p.expr(scope.call)
    p.open()
    target = one_or_tuple([p.define(it) for it in scope.variables])
    emit_body(p, scope.body)
    if scope.is_loop:
        p.emit(tree.For(target, header, p.close()))
    else:
        p.emit(tree.With([(header, target if scope.variables else None)], p.close()))


@TIR.prints(UnknownBuffer)
def _buffer(p: Printer, definition: UnknownBuffer) -> None:
    call = p.expr(definition.call)
    p.emit(tree.Assign([p.define(definition.buffer, "buffer")], call))
