"""What the rules for printing TIR share."""

from __future__ import annotations

from irdsl.dialects.tir.nodes.stmt import AttrStmt, For
from irdsl.ir.expr import Var
from irdsl.ir.node import Node
from irdsl.syntax import tree


class State:
    """What is kept while one function is printed."""

    def __init__(self) -> None:
        self.has_layouts = False  # a buffer that names no layout gets the default one
        self.loops: dict[Node, For] = {}  # by their variables
        self.scalars: dict[Node, tree.Name] = {}  # buffers whose name stands for their element
        self.pointers: dict[Node, Var] = {}  # buffers that an older version knows as a pointer
        self.threads: dict[Node, str] = {}  # the tag of each launched variable
        self.first_launches: dict[Node, AttrStmt] = {}


class TirStyle:
    """How the newest TVM writes TIR. An older version overrides this."""

    explicit_symbols = False  # no `private=`: a function is public if it has a global_symbol
    only_s_tir = False  # no `s_tir=`, and an attribute that ends a body never opens a block
    sliced_loads = False  # A[0:4] for A[T.Ramp(0, 1, 4)]
    declared_symbols = False  # `n = T.int64()` in the body, and no TypeVar
    bit_functions = False  # T.shift_left(a, b) for a << b

    def attribute_call(self, stmt: AttrStmt) -> tree.Expr | None:
        """The call that opens an attribute, if the version has its own."""
        return None
