"""The values, other than nodes and Python's own, that exist while a text is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from irdsl.ir.attrs import Described, describe
from irdsl.ir.fields import IRError
from irdsl.ir.registry import Table
from irdsl.ir.types import Type

from .context import Reader

# What `value.name` gives, by the value's class. A method is a function that returns a function.
ATTRIBUTES: dict[tuple[type, str], Callable[..., object]] = {}
# What `node[index]` gives in any function. The current frame decides for other classes.
SUBSCRIPTS: Table[Callable[..., object] | None] = Table("read", None)


class Value(Described):
    """A compile-time object. A subclass overrides the operations that a text may apply to it."""

    def member(self, reader: Reader, name: str) -> object:
        raise IRError(f"{describe(self)} has no attribute '{name}'")

    def subscript(self, reader: Reader, index: object) -> object:
        raise IRError(f"{describe(self)} cannot be indexed")

    def operate(self, op: str, left: object, right: object) -> object:
        """The result of a binary operator of which it is an operand, or NotImplemented."""
        return NotImplemented

    def as_type(self) -> Type | None:
        """The type that it names in an annotation."""
        return None


class Contextual(Value):
    """A function that takes the reader before its arguments. `reader.at` is then the call."""

    kind_name = "function"

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function


class Builtin(Value):
    """A function with further functions as its members, such as `T.Range.from_min_extent`."""

    kind_name = "function"

    def __init__(self, name: str, function: Callable[..., object], **members: object) -> None:
        self.name, self.__wrapped__, self.members = name, function, members

    def __call__(self, *args: object, **options: object) -> object:
        return self.__wrapped__(*args, **options)

    def member(self, reader: Reader, name: str) -> object:
        if name not in self.members:
            raise IRError(f"{self.name} has no attribute '{name}'")
        return self.members[name]


class LiteralType(Value):
    """A type that makes a constant when called on a literal, as in `T.int64(4)`.

    Half of all calls in a dump are such, so the reader looks them up in `constants`.
    """

    constants: Mapping[object, object]


class MetaVar:
    """`T.meta_var(value)`: a name bound to it stands for the value, and makes no IR."""

    def __init__(self, value: object) -> None:
        self.value = value
