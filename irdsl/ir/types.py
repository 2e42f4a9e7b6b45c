"""The types that Relax and TIR share."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from .dtype import as_dtype
from .fields import field
from .node import Node, node


@node()
class Type(Node):
    @classmethod
    def convert(cls, value: Any) -> Node:
        """A dtype stands for its scalar type, and "handle" for an untyped pointer."""
        if isinstance(value, str) and issubclass(PrimType, cls):
            return HANDLE if value == "handle" else prim_type(value)
        return super().convert(value)


@node("ir.PrimType")
class PrimType(Type):
    dtype: str = field(convert=as_dtype)


@node("ir.PointerType")
class PointerType(Type):
    element_type: Type
    storage_scope: str = field(default="global", convert=lambda scope: str(scope or "global"))


@node("ir.StringType")
class StringType(Type):
    pass


@node("ir.TupleType")
class TupleType(Type):
    fields: tuple[Type, ...] = ()


@node("relax.AnyType")
class AnyType(Type):
    """The type of a value about which nothing is known."""


@node("ir.OmittedType")
class OmittedType(Type):
    """`metadata[kind][index]` in the place of a type, in a dump whose table was left out."""

    kind: str
    index: int


@lru_cache(maxsize=1024)
def prim_type(dtype: str) -> PrimType:
    return PrimType(dtype)


ANY = AnyType()
HANDLE = PointerType(prim_type("void"))
STRING = StringType()
VOID = TupleType()


def is_void_type(ty: Type) -> bool:
    return isinstance(ty, TupleType) and not ty.fields


def scalar_dtype(ty: Type) -> str | None:
    """The dtype that a value of this type has as an operand, if it can be one."""
    if isinstance(ty, PrimType):
        return ty.dtype
    return "handle" if isinstance(ty, PointerType | StringType) else None
