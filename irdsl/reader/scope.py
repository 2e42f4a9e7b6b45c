"""What the names in a text stand for."""

from typing import Any, NamedTuple, Self

from irdsl.ir.attrs import Described
from irdsl.ir.span import Span


class Pending:
    """Stands in a scope for a name that has no value yet."""


MISSING = Pending()
BROKEN = Pending()  # its definition had an error, so its uses are not reported again
RUN_TIME = Pending()  # only running the Python around the unit could give its value
TYPE_VARIABLE = Pending()  # becomes a new symbolic variable in each function that uses it


class Namespace(Described):
    """A prefix such as `T` or `R.nn`, or a name under it that no table holds."""

    __slots__ = ("path",)

    def __init__(self, path: str) -> None:
        self.path = path

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Namespace) and other.path == self.path

    def __hash__(self) -> int:
        return hash(self.path)

    def _described(self) -> str:
        return f"the unknown name {self.path}"


class Definition(NamedTuple):
    name: str
    span: Span
    value: object


class Use(NamedTuple):
    """A name in the text. A built-in one has no definition."""

    span: Span
    value: object
    definition: Definition | None


class Scope:
    """One dict of the names in sight, and for each open level the values that it hid."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.levels: list[dict[str, object]] = [{}]
        self.ended: dict[str, object] = {}  # the last value of each name whose level has closed
        self._paths: list[str] = []

    def enter(self) -> Self:
        """Open a level. `with scope.enter():` also closes it."""
        self.levels.append({})
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.leave()

    def leave(self) -> dict[str, object]:
        """Close a level, and return what it defined."""
        hidden = self.levels.pop()
        defined = {name: self.values[name] for name in hidden}
        self.values.update(hidden)
        self.ended.update(defined)
        if self._paths and Namespace in map(type, defined.values()):
            self._forget_paths()
        return defined

    def define(self, name: str, value: object, level: int = -1) -> None:
        old = self.values.get(name, MISSING)
        self.levels[level].setdefault(name, old)
        self.values[name] = value
        if type(old) is Namespace:
            self._forget_paths()

    def remember(self, path: str, value: object) -> None:
        """Keep the meaning of a path such as `T.axis.spatial`, until a prefix is rebound."""
        self.values[path] = value
        self._paths.append(path)

    def _forget_paths(self) -> None:
        for path in self._paths:
            self.values.pop(path, None)
        self._paths.clear()

    def names(self) -> list[str]:
        """The names in sight, the latest first."""
        latest = dict.fromkeys(n for level in reversed(self.levels) for n in reversed(level))
        return [n for n in latest if self.values.get(n) is not MISSING and n.isidentifier()]
