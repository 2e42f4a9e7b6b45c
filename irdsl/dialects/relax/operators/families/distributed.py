"""Communication between workers, and the placement of distributed tensors."""

from __future__ import annotations

import re
from functools import partial

from irdsl.dialects.relax.nodes import DTensorType
from irdsl.dialects.tir.arith import fold
from irdsl.ir.display import show
from irdsl.ir.expr import Expr
from irdsl.ir.fields import IRError
from irdsl.ir.module import DeviceMesh
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type

from ..meaning import ALIAS
from ..operator import Parts
from ..parameters import BOOL, COUNT, INT, TENSOR, VALUE, attribute, choice, one_of
from ..shapes import axis_of, known_dims, replaced, require_multiple, shaped
from ..sharding import replicated, same_axes
from ..table import row
from ..values import as_text
from .elementwise import unchanged


def _gathered(x: TensorType, num_workers: int, in_group: bool) -> Type:
    if (dims := known_dims(x)) is None:
        return x
    return shaped(x, replaced(dims, 0, fold.mul(dims[axis_of(0, x.ndim)], num_workers)))


def _scattered(x: TensorType, num_workers: int, axis: int) -> Type:
    if (dims := known_dims(x)) is None:
        raise IRError("the shape must be known")
    require_multiple(dims[axis_of(axis, x.ndim)], num_workers, f"the extent of axis {axis}")
    return shaped(x, replaced(dims, axis, fold.div(dims[axis], num_workers)))


def _redistributed(value: Expr, device_mesh: DeviceMesh, placement: str) -> Type:
    if not isinstance(value.ty, DTensorType):
        raise IRError(f"expected a distributed tensor, got {show(value.ty)}")
    return DTensorType(value.ty.tensor_ty, device_mesh, tuple(placement.split(", ")))


def as_placement(value: object) -> str:
    parts = re.findall(r"R|S\[\d{1,9}\]|[^, ]", as_text(value).replace(" ", ""))
    if not all(part == "R" or len(part) > 1 for part in parts):
        raise IRError('a placement is like "S[0], R"')
    return ", ".join(parts)


def _finish_placement(parts: Parts) -> None:
    if isinstance(name := parts.attrs["device_mesh"], str):
        parts.attrs["device_mesh"] = parts.context.device_mesh(name)


_placed = partial(
    row,
    value=VALUE,
    device_mesh=one_of('a mesh such as "mesh[0]"', str, DeviceMesh),
    placement=attribute(as_placement),
    finish=_finish_placement,
)

# A run has one worker. It holds a distributed tensor whole, and has no others to communicate with.
row(
    "ccl.allreduce",
    "Combines the tensors of all workers, and gives each the result.",
    unchanged,
    None,
    shards=replicated,
    x=TENSOR,
    op_type=choice("sum", "prod", "min", "max", "avg"),
    in_group=BOOL(True),
)
row(
    "ccl.allgather",
    "Joins the tensors of all workers along the first axis.",
    _gathered,
    None,
    x=TENSOR,
    num_workers=INT,
    in_group=BOOL(True),
)
row(
    "ccl.broadcast_from_worker0",
    "Gives each worker the first worker's tensor.",
    unchanged,
    None,
    shards=same_axes,
    x=TENSOR,
)
row(
    "ccl.scatter_from_worker0",
    "Gives each worker an equal part of the first worker's tensor.",
    _scattered,
    None,
    x=TENSOR,
    num_workers=COUNT,
    axis=INT(0),
)
row(
    "dist.redistribute_replica_to_shard",
    "Keeps this worker's part of a replicated tensor.",
    _scattered,
    None,
    input=TENSOR,
    num_workers=COUNT,
    axis=INT,
)
_placed("dist.annotate_sharding", "Asks for a placement on a mesh.", lambda x, **_: x.ty, ALIAS)
_placed("dist.redistribute", "Gives a distributed tensor another placement.", _redistributed, ALIAS)
