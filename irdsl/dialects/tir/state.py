"""What the parts of the printer tell one another while one function is printed."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from irdsl.dialects.relax.print.scope import Scope
    from irdsl.dialects.tir.nodes.stmt import AttrStmt, For
    from irdsl.ir.expr import Var
    from irdsl.ir.node import Node
    from irdsl.syntax import tree


class Notes:
    def __init__(self, *, has_layouts: bool = False, scope: Scope | None = None) -> None:
        self.has_layouts = has_layouts  # a buffer that names no layout gets the default one
        self.scope = scope  # of a Relax function
        self.advisory = False  # in an annotation from which the reader takes only a check
        self.numbers: dict[Node, tree.Expr] = {}
        self.loops: dict[Node, For] = {}  # by their variables
        self.scalars: dict[Node, tree.Name] = {}  # buffers whose name stands for their element
        self.pointers: dict[Node, Var] = {}  # buffers that an older version knows as a pointer
        self.threads: dict[Node, str] = {}  # the tag of each launched variable
        self.first_launches: dict[Node, AttrStmt] = {}
