"""References into a metadata table that a dump left out."""

from __future__ import annotations

from irdsl.ir.expr import MetadataRef
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import ANY, STRING, OmittedType, Type

from .context import Reader
from .values import Value

OLD_KINDS = {
    "relax.expr.Constant": "ir.GenericConst",
    **dict.fromkeys(("tir.StringImm", "tirx.StringImm"), "ir.StringImm"),
}


class Omitted(Value):
    """`metadata` in a dump without its table, or with `kind` one of its lists."""

    kind_name = "metadata table"

    def __init__(self, kind: str | None = None) -> None:
        self.kind = kind

    def subscript(self, reader: Reader, key: object) -> Omitted | Node:
        if self.kind is None and isinstance(key, str):
            return Omitted(OLD_KINDS.get(key, key))
        if self.kind is None or not isinstance(key, int) or not 0 <= key < 2**31:
            raise IRError('an entry of the metadata is written metadata["kind"][number]')
        if self.kind.endswith("Type"):
            return OmittedType(self.kind, key)
        return MetadataRef(self.kind, key, omitted_type(self.kind))


OMITTED = Omitted()


def omitted_type(kind: str) -> Type:
    """What its kind alone says about an entry."""
    if kind.endswith(("Const", "Constant")):
        return TensorType()
    return STRING if "String" in kind else ANY
