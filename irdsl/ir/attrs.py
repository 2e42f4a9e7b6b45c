"""The values that attributes hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from .fields import SCALARS, IRError


class Attrs(dict[Any, Any]):
    """A mapping that cannot change. `attrs | {...}` gives a changed copy."""

    __slots__ = ()

    if TYPE_CHECKING:  # what a field of this class takes; see `Converted`

        def __set__(self, node: object, value: Mapping[Any, object] | None) -> None: ...

    @classmethod
    def convert(cls, value: object) -> Attrs:
        if value is None:
            return EMPTY
        if not isinstance(value, (dict, Mapping)):  # a dict skips the slow abstract check
            raise IRError(f"expected a dict, got {describe(value)}")
        return cls({freeze(key): freeze(item) for key, item in value.items()})

    def without(self, *keys: str) -> Attrs:
        return Attrs({key: item for key, item in self.items() if key not in keys})

    def ordered(self) -> list[tuple[Any, Any]]:
        """The items in an order that does not depend on how they were inserted."""
        return sorted(self.items(), key=_order) if len(self) > 1 else list(self.items())

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("attributes are immutable; use node.replace(attrs=attrs | {...})")

    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse
    __ior__ = _refuse

    def __reduce__(self) -> tuple[type[Attrs], tuple[dict[object, object]]]:
        return Attrs, (dict(self),)


EMPTY = Attrs()
_FROZEN = (*SCALARS, Attrs)


def _order(item: tuple[object, object]) -> tuple[str, str]:
    key = item[0]
    return ("", key) if isinstance(key, str) else (type(key).__name__, repr(key))


def freeze(value: object) -> Any:
    """A value as a node may hold it: lists become tuples, and dicts Attrs."""
    if value is None or isinstance(value, _FROZEN) or hasattr(type(value), "type_key"):
        return value
    if isinstance(value, (list, tuple, range)):
        return tuple([freeze(item) for item in value])
    if isinstance(value, Mapping):
        return Attrs.convert(value)
    advice = "; irdsl.from_tvm converts it" * type(value).__module__.startswith("tvm.")
    raise IRError(f"a node cannot hold {describe(value)}{advice}")


class Described:
    """A value that says what messages call it. By default that is the name of its class."""

    __slots__ = ()
    kind_name: ClassVar[str] = ""

    def _described(self) -> str:
        return _one(self.kind_name or type(self).__name__)


def describe(value: object) -> str:
    """What kind of thing a value is, for a message."""
    if value is None:
        return "None"
    return value._described() if isinstance(value, Described) else _one(type(value).__name__)


def _one(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiouAEIOU' else 'a'} {noun}"
