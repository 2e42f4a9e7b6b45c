"""Reading a piece of a PrimFunc."""

from __future__ import annotations

from irdsl.dialects import TIR
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.scope import free_variables
from irdsl.reader.context import Frame
from irdsl.syntax import tree
from irdsl.toolkit import Dialect
from irdsl.toolkit.fragments import FRAGMENTS, Fragment

from .nodes.buffer import Buffer
from .read.builder import Builder, builder_of, joined
from .read.statements import STATEMENTS


class TirFragment(Fragment):
    def new_frame(self, dialect: Dialect) -> Frame:
        return Builder(STATEMENTS, s_tir=True)

    def statements(self, parts: list[tree.Stmt]) -> list[Node]:
        builder = builder_of(self.reader)
        used = (var for node in self.given for var in free_variables(node))
        builder.visible = {it for it in used if isinstance(it, Buffer)}
        builder.s_tir = not any(it.ty.layout for it in builder.visible)  # only tiles have layouts
        made = super().statements(parts)
        if builder.attrs or builder.root.allocated:
            raise IRError("a function's attributes and its root block's buffers need a function")
        return made

    def joined(self, statements: list[Node]) -> Node:
        return joined(statements)


FRAGMENTS[TIR] = TirFragment
