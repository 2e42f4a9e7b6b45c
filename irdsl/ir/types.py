"""The types that Relax and TIR share."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from .dtype import as_dtype
from .fields import Converted, field
from .node import Node, node


@node()
class Type(Node):
    """The type of a value."""

    @classmethod
    def convert(cls, value: object) -> Node:
        """A dtype stands for its scalar type, and "handle" for an untyped pointer."""
        if isinstance(value, str) and issubclass(PrimType, cls):
            return HANDLE if value == "handle" else prim_type(value)
        return super().convert(value)


TypeOrDtype: TypeAlias = Converted[Type, Type | str]
Types: TypeAlias = Converted[tuple[Type, ...], Iterable[Type | str]]


@node("ir.PrimType")
class PrimType(Type):
    """The type of a scalar or a vector."""

    dtype: str = field(convert=as_dtype)


@node("ir.PointerType")
class PointerType(Type):
    """The type of a handle."""

    element_type: TypeOrDtype
    storage_scope: str = field(default="global", convert=lambda scope: str(scope or "global"))


@node("ir.StringType")
class StringType(Type):
    """The type of a string."""


@node("ir.TupleType")
class TupleType(Type):
    """The type of a tuple. With no fields, it is that of a call that gives nothing."""

    fields: Types = field(default=())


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
