"""The nodes of the tile dialect: layouts, thread scopes, and primitives over whole regions."""

from __future__ import annotations

from typing import Any

from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.stmt import Stmt
from irdsl.ir.attrs import EMPTY, Attrs
from irdsl.ir.expr import Op, PrimExpr, Var, as_callee
from irdsl.ir.fields import IRError, binds, field
from irdsl.ir.node import Node, node

EXEC_SCOPES = ("cluster", "cta", "warpgroup", "warp", "thread")

# The function that defines each kind of id: the scope that is divided, and into what.
SCOPE_IDS = {
    "cluster_id": ("kernel", "cluster"),
    "cta_id": ("kernel", "cta"),
    "cta_id_in_cluster": ("cluster", "cta"),
    "cta_id_in_pair": ("cluster", "cta_pair"),
    "warpgroup_id": ("cta", "warpgroup"),
    "warp_id": ("cta", "warp"),
    "warp_id_in_wg": ("warpgroup", "warp"),
    "lane_id": ("warp", "thread"),
    "thread_id": ("cta", "thread"),
    "thread_id_in_wg": ("warpgroup", "thread"),
}


@node("tirx.ScopeIdDef")
class ScopeIdDef(Stmt):
    """Defines the position of a thread or a group in a wider scope. `kind` is in SCOPE_IDS.

    With no extents there is one id, whose extent follows from the other definitions.
    """

    ids: tuple[Var, ...] = binds()
    kind: str
    extents: tuple[PrimExpr, ...] | None = None
    preferred_extents: tuple[PrimExpr, ...] | None = None

    def _settle(self) -> None:
        if self.kind not in SCOPE_IDS:
            raise IRError(f"unknown kind of scope id {self.kind!r}")
        if not self.ids or len(self.ids) != (1 if self.extents is None else len(self.extents)):
            raise IRError("a scope has one id for each of its extents")
        if len(self.ids) > 1 and SCOPE_IDS[self.kind][1] in ("warp", "warpgroup", "cta_pair"):
            raise IRError(f"{self.kind} has one dimension")
        if {it.dtype for it in self.ids} not in ({"int32"}, {"uint32"}):
            raise IRError("scope ids are int32 or uint32")
        if self.preferred_extents is not None and (
            self.kind != "cta_id_in_cluster" or self.extents is None
        ):
            raise IRError("only the extents of cta_id_in_cluster can have preferred ones")


@node("tirx.LambdaExpr")
class LambdaExpr(Node):
    """A predicate over the indices of a region."""

    vars: tuple[Var, ...] = binds()
    pred: PrimExpr


@node("tirx.TilePrimitiveCall")
class TilePrimitiveCall(Stmt):
    """An operation on regions, such as a copy, that the threads of `scope` do together.

    `dispatch` names the implementation to use, and `workspace` the buffers that it may use.
    """

    op: Op = field(convert=as_callee)
    args: Any
    scope: str = "thread"
    workspace: Attrs = EMPTY
    config: Attrs = EMPTY
    dispatch: str | None = None

    def _settle(self) -> None:
        if self.scope not in EXEC_SCOPES:
            raise IRError(f"a scope is one of {', '.join(EXEC_SCOPES)}")
        if not (isinstance(self.op, Op) and isinstance(self.args, tuple)):
            raise IRError("a tile primitive has an operator and a list of arguments")
        if not all(isinstance(it, Buffer) for it in self.workspace.values()):
            raise IRError("a workspace maps names to buffers")
