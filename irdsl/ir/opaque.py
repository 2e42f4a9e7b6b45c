"""Values that irdsl keeps without understanding them."""

from __future__ import annotations

from .expr import Expr
from .fields import ignored
from .node import node
from .types import ANY, Type


@node("ir.Opaque")
class Opaque(Expr):
    """An entry of a metadata table whose kind has no node here, such as a fork's layout.

    `graph` holds the part of the table that it needs, as JSON, so that it can be written again.
    Two are equal when the `digest` of that part is, which does not depend on its position.
    """

    kind: str
    digest: str
    graph: str = ignored(default="")
    ty: Type = ANY
