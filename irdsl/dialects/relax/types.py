"""The types that only Relax has. Those of tensors, shapes and functions are shared."""

from __future__ import annotations

from irdsl.ir.expr import PrimExpr
from irdsl.ir.fields import Many
from irdsl.ir.module import DeviceMesh
from irdsl.ir.node import node
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import PrimType, Type


@node("legacy.PrimValueType")
class PrimValueType(PrimType):
    """`R.Prim(value=n)`: up to TVM 0.25, a scalar's type could name its value."""

    value: PrimExpr


@node("relax.DTensorType")
class DTensorType(Type):
    """The type of a distributed tensor. `placement` has "R" or "S[axis]" for each mesh axis."""

    tensor_ty: TensorType
    device_mesh: DeviceMesh
    placement: Many[str]


def undistributed(ty: Type) -> Type:
    """The type of the whole tensor, for a distributed one. Any other type stays as it is."""
    return ty.tensor_ty if isinstance(ty, DTensorType) else ty
