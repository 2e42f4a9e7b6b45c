"""Statements of TVM's forks. Each keeps the call that wrote it, whose meaning is not known."""

from __future__ import annotations

from irdsl.ir.expr import Variable
from irdsl.ir.fields import binds
from irdsl.ir.node import node

from .buffer import Buffer
from .prim import Call
from .stmt import Stmt


@node("tirx.UnknownScope")
class UnknownScope(Stmt):
    """`with call as variables:`, or with `is_loop`, `for variables in call:`."""

    call: Call
    variables: tuple[Variable, ...] = binds()
    body: Stmt
    is_loop: bool = False


@node("tirx.UnknownBuffer")
class UnknownBuffer(Stmt):
    """`buffer = call`, where the call gives a shape and a dtype."""

    call: Call
    buffer: Buffer = binds()
