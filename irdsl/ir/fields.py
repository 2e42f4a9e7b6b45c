"""What a node class says about each of its fields."""

import builtins
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from types import NoneType, SimpleNamespace, UnionType
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    NamedTuple,
    TypeAlias,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

REQUIRED = object()
SCALARS = (str, int, float, bool, bytes)

Role = Literal["compared", "binds", "pattern", "ignored", "inferred", "derived"]


Held = TypeVar("Held")
Given = TypeVar("Given")

if TYPE_CHECKING:

    class Converted(Generic[Held, Given]):
        """The annotation of a field that holds one type, and whose argument may have another.

        Type checkers take the argument's type from a descriptor's `__set__`.
        """

        def __get__(self, node: object, owner: object = None) -> Held: ...
        def __set__(self, node: object, value: Given) -> None: ...

else:

    class Converted:
        def __class_getitem__(cls, types):
            return types[0]


Many: TypeAlias = Converted[tuple[Held, ...], Iterable[Held]]


class IRError(TypeError, ValueError):
    """A node cannot be built from the given parts."""


class OutOfRange(IRError, OverflowError):
    """A number does not fit its dtype."""


class Form(NamedTuple):
    """A field's annotation, taken apart. `item` is None when it is not one plain class."""

    item: type | None
    many: bool = False
    optional: bool = False


class Field:
    name: str
    annotation: object
    module: str

    def __init__(
        self,
        role: Role = "compared",
        default: object = REQUIRED,
        converter: Callable[..., object] | None = None,
        kw_only: bool = False,
        outer: bool = False,
    ) -> None:
        self.role = role
        self.default = default
        self.converter = converter
        self.kw_only = kw_only
        self.outer = outer
        self.compared = role in ("compared", "binds", "pattern")

    @cached_property
    def form(self) -> Form:
        return _form_of(self.hint())

    def hint(self) -> object:
        """The evaluated annotation, or None."""
        if isinstance(self.annotation, type):
            return self.annotation
        names = vars(sys.modules[self.module]) if self.module in sys.modules else {}
        if isinstance(self.annotation, str) and self.annotation.isidentifier():
            return names.get(self.annotation) or vars(builtins).get(self.annotation)
        try:
            return get_type_hints(SimpleNamespace(__annotations__={"": self.annotation}), names)[""]
        except NameError:  # a class that is local to a function
            return None


def _form_of(hint: object) -> Form:
    options = get_args(hint) if get_origin(hint) in (UnionType, Union) else (hint,)
    hint, *others = (option for option in options if option is not NoneType)
    many = get_origin(hint) is tuple and get_args(hint)[1:] == (...,)
    item = get_args(hint)[0] if many else hint
    if others or not isinstance(item, type) or item in (object, Any, list, dict, tuple):
        return Form(None)
    return Form(item, many, NoneType in options)


def field(*, default: object = REQUIRED, convert: Callable[..., object] | None = None) -> Any:
    """A compared field whose value first goes through `convert`."""
    return Field("compared", default, convert)


def binds(*, default: object = REQUIRED, pattern: bool = False, outer: bool = False) -> Any:
    """A field that defines variables. A pattern also defines those in their types.

    They are in scope in the node's body. With `outer`, and in a statement that has no body, they
    are in scope after the node instead.
    """
    return Field("pattern" if pattern else "binds", default, outer=outer)


def ignored(*, default: object = REQUIRED, kw_only: bool = False) -> Any:
    """A field that equality and the hash leave out."""
    return Field("ignored", default, kw_only=kw_only)


def inferred(*, default: object = None) -> Any:
    """An ignored field that `_settle` fills unless it is given. `replace` works it out anew."""
    return Field("inferred", default)


def derived(*, init: Literal[False] = False) -> Any:
    """A field that only `_settle` sets."""
    return Field("derived")
