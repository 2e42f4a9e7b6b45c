"""Values that are a set of names: a class of constants, an imported file, or a given object."""

from __future__ import annotations

from collections.abc import Mapping

from irdsl.ir.errors import suggestion
from irdsl.ir.fields import IRError

from .context import Reader
from .values import ATTRIBUTES, Contextual, Value


class Members(Value):
    kind_name = "namespace"

    def __init__(self, name: str, members: Mapping[str, object]) -> None:
        self.name, self.members = name, members

    def member(self, reader: Reader, name: str) -> object:
        if name not in self.members:
            raise IRError(f"{self.name} defines no '{name}'{suggestion(name, self.members)}")
        return self.members[name]


class PartlyKnown(Members, Contextual):
    """A Python object, which may have other attributes than these."""

    kind_name = "Python object"

    def __init__(self, name: str, members: Mapping[str, object]) -> None:
        Members.__init__(self, name, members)
        Contextual.__init__(self, self._call)

    def _call(self, reader: Reader, /, *args: object, **options: object) -> object:
        raise reader.needs_python(f"call {self.name}")

    def member(self, reader: Reader, name: str) -> object:
        if name not in self.members:
            raise reader.needs_python(f"give '{self.name}.{name}'")
        return self.members[name]


def given_values(values: Mapping[str, object], within: str = "") -> dict[str, object]:
    """A caller's values by name. Those for `config.size` and its like make an object `config`."""
    given: dict[str, object] = {}
    objects: dict[str, dict[str, object]] = {}
    for path, value in values.items():
        if not (isinstance(path, str) and all(map(str.isidentifier, path.split(".")))):
            raise IRError(f"the keys of `values` are names, and {path!r} is not one")
        name, _, rest = path.partition(".")
        (objects.setdefault(name, {}) if rest else given)[rest or name] = value
    for name, members in objects.items():
        given[name] = PartlyKnown(within + name, given_values(members, f"{within}{name}."))
    return given


# An enumeration's member reads as its value.
ATTRIBUTES[int, "value"] = ATTRIBUTES[str, "value"] = lambda member: member
