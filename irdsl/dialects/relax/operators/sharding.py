"""Operators on distributed tensors: the plain rule gives the tensor, and shards follow its axes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from irdsl.dialects.relax.nodes import DTensorType, Var
from irdsl.dialects.tir.arith import fold
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import Expr, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type

from .shapes import ONE, Dims, alike, axes_of, holds, permutation, same

# Each item is (operand, axis of that operand, axis of the result that it becomes).
AxisMap = Iterator[tuple[int, int, int]]
# A row's `shards`. It gets the types of the operands and then of the result, and the attributes.
ShardRule = Callable[[Sequence[TensorType], Attrs], AxisMap]


def distributed_result(
    name: str,
    plain_rule: Callable[[Sequence[Expr]], Type],
    shards: ShardRule | None,
    args: Sequence[Expr],
    attrs: Attrs,
) -> Type:
    if any(isinstance(arg.ty, TensorType) for arg in args):
        raise IRError("it cannot mix distributed tensors with plain ones")
    spread = [arg.ty for arg in args if isinstance(arg.ty, DTensorType)]
    mesh = spread[0].device_mesh
    if not all(alike(mesh, ty.device_mesh) for ty in spread):
        raise IRError("the operands are on different device meshes")
    result = plain_rule(
        [Var("x", a.ty.tensor_ty) if isinstance(a.ty, DTensorType) else a for a in args]
    )
    if name == "dist.redistribute_replica_to_shard":
        if spread[0].placement != ("R",):
            raise IRError("the tensor must be replicated, on a mesh of one axis")
        return spread[0].replace(placement=(f"S[{attrs['axis']}]",))
    if shards is None or not isinstance(result, TensorType):
        raise IRError("it does not take distributed tensors")
    placement = ["R"] * len(mesh.shape)
    types = [*(ty.tensor_ty for ty in spread), result]
    for operand, axis, out in sorted(shards(types, attrs), key=lambda item: item[2]):
        for mesh_axis, spec in enumerate(spread[operand].placement[: len(placement)]):
            if spec == f"S[{axis}]":
                placement[mesh_axis] = f"S[{out}]"
    return DTensorType(result, mesh, tuple(placement))


def replicated(types: Sequence[TensorType], attrs: Attrs) -> AxisMap:
    return iter(())


def same_axes(types: Sequence[TensorType], attrs: Attrs) -> AxisMap:
    return ((0, axis, axis) for axis in range(types[0].ndim))


def permuted_axes(types: Sequence[TensorType], attrs: Attrs) -> AxisMap:
    order = permutation(attrs["axes"], len(_shapes(types)[0]))
    return ((0, axis, i) for i, axis in enumerate(order))


def broadcast_axes(types: Sequence[TensorType], attrs: Attrs) -> AxisMap:
    *operands, out = _shapes(types)
    return _aligned(operands, out)


def matmul_axes(types: Sequence[TensorType], attrs: Attrs) -> AxisMap:
    a, b, out = _shapes(types)
    batch = max(len(a), len(b), 2) - 2
    shared = min(len(a), len(b)) - 2  # TVM follows only the batch axes that both have
    yield from (f for f in _aligned([a[:-2], b[:-2]], out[:batch]) if f[2] >= batch - shared)
    if len(a) > 1:
        yield 0, len(a) - 2, batch
    if len(b) > 1:
        yield 1, len(b) - 1, len(out) - 1


def unreduced_axes(types: Sequence[TensorType], attrs: Attrs) -> AxisMap:
    """Softmax, which has one axis and no `keepdims`, counts as a reduction that keeps it."""
    ndim, axis, keepdims = len(_shapes(types)[0]), attrs["axis"], attrs.get("keepdims", True)
    gone = axes_of([axis] if isinstance(axis, int) else axis or (), ndim)
    kept = [axis for axis in range(ndim) if axis not in gone] if gone or keepdims else []
    return ((0, axis, axis if keepdims else i) for i, axis in enumerate(kept))


def reshaped_axes(types: Sequence[TensorType], attrs: Attrs) -> AxisMap:
    """Two axes match where the same number of elements follows from each on. Not the first."""
    old, *_, new = _shapes(types)
    i, j = len(old), len(new)
    before: PrimExpr = ONE
    after: PrimExpr = ONE
    while i and j:
        smaller, larger = holds(fold.lt(before, after)), holds(fold.gt(before, after))
        if not (smaller or larger) and i < len(old):
            yield 0, i, j
        if not larger:
            i -= 1
            before = fold.mul(before, old[i])
        if not smaller:
            j -= 1
            after = fold.mul(after, new[j])


def _shapes(types: Sequence[TensorType]) -> list[Dims]:
    shapes: list[Dims] = [ty.dims for ty in types if ty.dims is not None]
    if len(shapes) < len(types):
        raise IRError("the shapes of distributed tensors must be known")
    return shapes


def _aligned(shapes: Sequence[Dims], out: Dims) -> AxisMap:
    """An axis that is broadcast does not pass its shards on."""
    for operand, dims in enumerate(shapes):
        shift = len(out) - len(dims)
        yield from ((operand, i, i + shift) for i, d in enumerate(dims) if same(d, out[i + shift]))
