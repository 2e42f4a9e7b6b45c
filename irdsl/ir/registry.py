"""The dialects that are known, and the tables that they fill. Both load on first need."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Rule = TypeVar("Rule")
_Function = TypeVar("_Function", bound=Callable[..., object])

BUILT_IN = "irdsl.dialects"
ENTRY_POINT_GROUP = "irdsl.extensions"


class DialectInfo:
    """What is known of a dialect before any of its code is loaded.

    `imports` are the Python paths that lead to its prefix, and `aliases` map other paths to paths
    under it. An alias with no dot is a name that every text has without an import.
    `header` holds the import lines above a print. The modules of its `package` are
    named after stages (`nodes`, `read`, `print`, `check`, `run`, `build`, `match`), and each is
    imported when that stage first needs the dialect. Such a dialect lists its unit `decorators`
    beforehand.
    """

    def __init__(
        self,
        name: str,
        *,
        prefix: str,
        imports: Iterable[str] = (),
        aliases: Mapping[str, str] | None = None,
        header: Iterable[str] | None = None,
        decorators: Iterable[str] = (),
        package: str | None = None,
    ) -> None:
        if not prefix.isidentifier():
            raise ValueError(f"a dialect's prefix is a name, not {prefix!r}")
        imports, aliases = list(imports), aliases or {}
        self.name = name
        self.prefix = prefix
        self.predefined = {name: path for name, path in aliases.items() if "." not in name}
        self.header = [_import(it, prefix) for it in imports[:1]] if header is None else [*header]
        self.decorators = set(decorators)
        self.package = package
        self.codes: dict[str, str] = {}  # what each of its findings means
        self._loaded: set[str] = set()
        _REGISTERED[name] = self
        ALIASES.update(dict.fromkeys(imports, prefix))
        ALIASES.update({name: path for name, path in aliases.items() if "." in name})

    def load(self, stage: str) -> None:
        if self.package and stage not in self._loaded:
            module = f"{self.package}.{stage}"
            try:
                import_module(module)
            except ModuleNotFoundError as error:
                if error.name != module:
                    raise
            self._loaded.add(stage)

    @property
    def is_built_in(self) -> bool:
        return (self.package or "").startswith(BUILT_IN)

    def owns(self, cls: type) -> bool:
        """Whether its package declares the class, or one of its bases."""
        return any(f"{it.__module__}.".startswith(f"{self.package}.") for it in cls.__mro__)

    def __repr__(self) -> str:
        return f"<dialect {self.name} as {self.prefix}>"


_REGISTERED: dict[str, DialectInfo] = {}
ALIASES: dict[str, str] = {}  # the imports and dotted aliases of all dialects


def _import(path: str, prefix: str) -> str:
    module, _, name = path.rpartition(".")
    return f"from {module} import {name} as {prefix}" if module else f"import {name} as {prefix}"


def dialects() -> list[DialectInfo]:
    """Those declared so far, the built-in ones first."""
    _declare_built_in()
    return list(_REGISTERED.values())


@cache
def _declare_built_in() -> None:
    import_module(BUILT_IN)


def load_extensions(name: str | None = None) -> None:
    """Import the installed extension with this name or top-level module, or else all of them.

    Finding them is slow, so call this only for an unknown name.
    """
    entries = _entry_points()
    for entry in [
        it for it in entries if name in (it.name, it.module.partition(".")[0])
    ] or entries:
        _load(entry)


@cache
def _entry_points() -> list[EntryPoint]:
    from importlib.metadata import entry_points

    return list(entry_points(group=ENTRY_POINT_GROUP))


@cache
def _load(entry: EntryPoint) -> None:
    try:
        entry.load()
    except Exception as error:  # one broken package must not stop every parse
        import warnings

        warnings.warn(f"cannot load the irdsl extension {entry.name}: {error}", stacklevel=2)


class Table(dict[type, Rule], Generic[Rule]):
    """A rule for each class, which the dialects' modules of one stage register.

    `table[cls]` is the rule for that class, or else for its nearest abstract base, or else
    `default`. A concrete base's rule would ignore the fields that a subclass adds.
    """

    def __init__(self, stage: str, default: Rule) -> None:
        self.stage = stage
        self.default = default
        self.rules: dict[type, Rule] = {}

    def add(self, rules: Mapping[type, Rule]) -> None:
        self.rules.update(rules)
        self.clear()  # the dict itself is only a cache

    def register(self, *classes: type) -> Callable[[_Function], _Function]:
        def add(rule: _Function) -> _Function:
            self.add(dict.fromkeys(classes, rule))  # type: ignore[arg-type]
            return rule

        return add

    def __missing__(self, cls: type) -> Rule:
        bases = [it for it in cls.__mro__ if it is cls or not vars(it).get("type_key")]
        known = dialects()
        owners = [it for it in known if it.owns(cls)]
        for dialect in owners or known:
            if not owners and any(it in self.rules for it in bases):
                break
            dialect.load(self.stage)
        rule = self[cls] = next((self.rules[it] for it in bases if it in self.rules), self.default)
        return rule


class Overlay(Table[Rule]):
    """Rules that take the place of some in another table."""

    def __init__(self, base: Table[Rule]) -> None:
        super().__init__(base.stage, base.default)
        self.base = base

    def __missing__(self, cls: type) -> Rule:
        return self.setdefault(cls, self.rules[cls]) if cls in self.rules else self.base[cls]
