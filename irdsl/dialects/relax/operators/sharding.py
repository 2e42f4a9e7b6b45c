"""Operators on distributed tensors: the plain rule gives the tensor, and shards follow its axes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from irdsl.dialects.relax.nodes import Var
from irdsl.dialects.relax.types import DTensorType
from irdsl.dialects.tir.arith import fold
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import Expr, PrimExpr
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import Type

from .families.elementwise import floating, unchanged
from .families.reduction import reduced
from .families.reshaping import permutation
from .operator import Operator
from .parameters import VALUE
from .shapes import ONE, Dims, alike, axes_of, holds, same

# Axis `[1]` of operand `[0]` becomes axis `[2]` of the result.
Flow = Iterator[tuple[int, int, int]]


def distributed_result(
    operator: Operator, args: Sequence[Expr], attrs: Attrs, ty_args: tuple[Type, ...]
) -> Type:
    name = operator.script_name
    if (
        all(view is VALUE.view for _, view in operator.plan.views)
        and "x1" not in operator.parameters
    ):
        return operator.apply_rule(args, attrs, ty_args)
    if any(isinstance(arg.ty, TensorType) for arg in args):
        raise IRError("it cannot mix distributed tensors with plain ones")
    spread = [arg.ty for arg in args if isinstance(arg.ty, DTensorType)]
    mesh = spread[0].device_mesh
    if not all(alike(mesh, ty.device_mesh) for ty in spread):
        raise IRError("the operands are on different device meshes")
    plain = [Var("x", a.ty.tensor_ty) if isinstance(a.ty, DTensorType) else a for a in args]
    result = operator.apply_rule(plain, attrs, ty_args)
    placement = ["R"] * len(mesh.shape)
    if name == "dist.redistribute_replica_to_shard":
        if spread[0].placement != ("R",):
            raise IRError("the tensor must be replicated, on a mesh of one axis")
        return spread[0].replace(placement=(f"S[{attrs['axis']}]",))
    if not isinstance(result, TensorType):
        raise IRError("it does not take distributed tensors")
    inputs = [ty.tensor_ty for ty in spread]
    for operand, axis, out in sorted(_flow(operator, inputs, result, attrs), key=lambda f: f[2]):
        for mesh_axis, spec in enumerate(spread[operand].placement[: len(placement)]):
            if spec == f"S[{axis}]":
                placement[mesh_axis] = f"S[{out}]"
    return DTensorType(result, mesh, tuple(placement))


def _flow(operator: Operator, inputs: Sequence[TensorType], out: TensorType, attrs: Any) -> Flow:
    name, x = operator.script_name, inputs[0]
    if name == "ccl.allreduce":
        return iter(())
    if operator.rule in (unchanged, floating) or name in ("isfinite", "isinf", "isnan"):
        return ((0, axis, axis) for axis in range(x.ndim))
    shapes = [ty.dims for ty in (*inputs, out) if ty.dims is not None]
    if len(shapes) <= len(inputs):
        raise IRError("the shapes of distributed tensors must be known")
    if name == "permute_dims":
        return ((0, axis, i) for i, axis in enumerate(permutation(attrs["axes"], x.ndim)))
    if name == "reshape":
        return _regrouped(shapes[0], shapes[-1])
    if name == "matmul":
        return _multiplied(*shapes)
    if name == "nn.softmax":
        return _kept(x.ndim, [attrs["axis"]], keepdims=True)
    if operator.rule is reduced:
        return _kept(x.ndim, attrs["axis"] or (), attrs["keepdims"])
    if list(operator.parameters) == ["x1", "x2"]:
        return _aligned(shapes[:-1], shapes[-1])
    raise IRError("it does not take distributed tensors")


def _aligned(shapes: Sequence[Dims], out: Dims) -> Flow:
    """An axis that is broadcast does not pass its shards on."""
    for operand, dims in enumerate(shapes):
        shift = len(out) - len(dims)
        yield from ((operand, i, i + shift) for i, d in enumerate(dims) if same(d, out[i + shift]))


def _multiplied(a: Dims, b: Dims, out: Dims) -> Flow:
    batch = max(len(a), len(b), 2) - 2
    shared = min(len(a), len(b)) - 2  # TVM follows only the batch axes that both have
    yield from (f for f in _aligned([a[:-2], b[:-2]], out[:batch]) if f[2] >= batch - shared)
    if len(a) > 1:
        yield 0, len(a) - 2, batch
    if len(b) > 1:
        yield 1, len(b) - 1, len(out) - 1


def _kept(ndim: int, axes: Sequence[int], keepdims: bool) -> Flow:
    gone = axes_of(axes, ndim)
    kept = [axis for axis in range(ndim) if axis not in gone]
    return (
        (0, axis, axis if keepdims else i)
        for i, axis in enumerate(kept if gone or keepdims else ())
    )


def _regrouped(old: Dims, new: Dims) -> Flow:
    """Two axes match where the same number of elements follows from each on. Not the first."""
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
