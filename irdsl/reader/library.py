"""The names that dialects put under their prefixes, and the paths that lead to them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from irdsl.ir.attrs import describe
from irdsl.ir.errors import suggestion
from irdsl.ir.expr import Expr, Op
from irdsl.ir.fields import IRError
from irdsl.ir.registry import ALIASES, DialectInfo, dialects, load_extensions
from irdsl.ir.types import HANDLE, VOID, Type, prim_type

from .context import BAD_VALUE, Reader
from .python import module_members
from .scope import Namespace
from .values import Contextual, Value

F = TypeVar("F", bound=Callable[..., object])

IMPORT = re.compile(r"(?m)^[# ]*(?:from ([\w.]+) )?import ([\w.]+) as (\w+)")
KNOWN_MODULES = ("tvm", "math", "numpy", "typing", "__future__")  # none is an outside dialect


class Library(DialectInfo):
    """A dialect's names. Several dialects may share a prefix.

    A dialect with too many names to list at start-up sets `find`, which looks one up, and
    `more`, which lists them. `namespaces` are the words, such as `axis`, that only lead to other
    names. `generic` builds the call of a name that no dialect knows.
    """

    namespaces: frozenset[str] = frozenset()
    find: Callable[[str], object] | None = None
    more: Callable[[], Iterable[str]] | None = None
    generic: Callable[[Reader, str, list[object], dict[str, object]], object] | None = None

    @cached_property
    def values(self) -> dict[str, object]:
        return {}

    @cached_property
    def overloads(self) -> dict[str, Callable[..., object]]:
        """Functions for the calls of an earlier dialect's names that do not fit those."""
        return {}

    def define(self, values: Mapping[str, object]) -> None:
        self.values.update(values)

    def function(self, *names: str) -> Callable[[F], F]:
        """Register a function of the call's arguments."""
        return lambda function: self._add(names, function, function)

    def contextual(self, *names: str) -> Callable[[F], F]:
        """Register a function that takes the reader before the call's arguments."""
        return lambda function: self._add(names, function, Contextual(function))

    def _add(self, names: Iterable[str], function: F, value: object) -> F:
        self.define(dict.fromkeys(names, value))
        return function

    def lookup(self, name: str) -> object:
        """The value of a name, or None."""
        self.load("read")
        return self.values[name] if name in self.values else self.find and self.find(name)

    def names(self) -> list[str]:
        self.load("read")
        return sorted({*self.values, *(self.more() if self.more else ())})


IR = Library(
    "ir",
    prefix="I",
    imports=["tvm.script.ir", "tvm.ir"],
    aliases={
        **{"I": "I", "ir": "I", "tvm": "tvm", "typing.TypeVar": "I.TypeVar"},
        **dict.fromkeys(("tvm.script.parser", "tvm.script.ir_builder"), "tvm.script"),
        "tvm.script.ir_module": "I.ir_module",
    },
    decorators=["ir_module"],
)


def libraries(prefix: str) -> list[Library]:
    return [it for it in dialects() if it.prefix == prefix and isinstance(it, Library)]


def is_prefix(name: str) -> bool:
    """Whether a dialect has this prefix, which may take loading an installed one."""
    if libraries(name):
        return True
    if name not in KNOWN_MODULES:
        load_extensions(name)
    return bool(libraries(name))


def names_under(prefix: str) -> list[str]:
    borrowed = (it for it, path in ALIASES.items() if "." in path and it.startswith(f"{prefix}."))
    own = {name for library in libraries(prefix) for name in library.names()}
    return sorted(own | {it.partition(".")[2] for it in borrowed})


def predefined() -> dict[str, str]:
    """The names that a text has without importing them, with their paths."""
    return {name: path for it in dialects() for name, path in it.predefined.items()}


def imported_prefixes(text: str) -> dict[str, str]:
    """The prefix behind each name that a text's imports choose, those in comments included."""
    found = {}
    for module, name, alias in IMPORT.findall(text):
        value = at_path(f"{module}.{name}" if module else name)
        if isinstance(value, Namespace) and libraries(value.path):
            found[alias] = value.path
    return found


def unit_decorators(*apart_from: DialectInfo) -> str:
    """The decorators that make IR of a definition, for a message."""
    known = (it for it in dialects() if it not in apart_from)
    *others, last = sorted(f"@{it.prefix}.{name}" for it in known for name in it.decorators)
    return f"{', '.join(others)} or {last}" if others else last


def lookup_path(written: str) -> object:
    """The value at a dotted path, or else the Namespace there."""
    path = ALIASES.get(written, written)
    prefix, _, name = path.partition(".")
    if not (owners := libraries(prefix)):
        if written not in ALIASES and (is_prefix(prefix) or written in ALIASES):
            return lookup_path(written)  # an extension that has just been loaded knows it
        return (name and module_members().get(path)) or Namespace(path)
    for library in owners if name else ():
        if (found := library.lookup(name)) is not None:
            return found
        if name in library.namespaces:
            break
    return Namespace(path)


def at_path(path: str) -> object:
    """What an import of a path gives. Each step of it may be an alias."""
    first, *rest = [path] if path in ALIASES else path.split(".")
    value = lookup_path(first)
    for part in rest:
        if isinstance(value, Namespace):
            value = lookup_path(f"{value.path}.{part}")
    return value


def unexpected(wanted: str, value: object) -> str:
    """The message for a value that is out of place, which a misspelt name may explain."""
    path = value.path if isinstance(value, Namespace) else ""
    if isinstance(op := getattr(value, "op", None), Op):  # an unknown name reads as a generic call
        namespace, _, name = op.name.partition(".")
        path = f"{predefined().get(namespace, namespace)}.{name}"
    prefix, _, name = path.partition(".")
    if not (name and libraries(prefix) and isinstance(lookup_path(path), Namespace)):
        return f"expected {wanted}, got {describe(value)}"
    hint = suggestion(name, names_under(prefix)).replace("'", f"'{prefix}.", 1)
    return f"expected {wanted}, got the unknown name {path}{hint}"


def as_type(value: object) -> Type:
    """The type that an annotation's value names."""
    if isinstance(value, Type):
        return value
    if isinstance(value, Expr) and "op" not in value.positional:
        return value.ty
    if value is None:
        return VOID
    if isinstance(value, Value) and (ty := value.as_type()):
        return ty
    raise IRError(unexpected("a type", value) + _type_hint(value))


def _type_hint(value: object) -> str:
    if isinstance(value, tuple):
        return "; several types are joined by R.Tuple(...)"
    is_function = callable(value) or isinstance(value, Contextual)  # `int`, or a bare `T.Buffer`
    return "; write one such as T.int32, T.Buffer(...) or R.Tensor(...)" if is_function else ""


def type_or_dtype(value: object) -> Type:
    if isinstance(value, str):
        return HANDLE if value == "handle" else prim_type(value)
    return as_type(value)


def overloaded(reader: Reader, name: str, args: list[object], options: dict[str, object]) -> object:
    """A call by a later dialect of the same prefix, where the usual one refuses these arguments.

    It is None if no such dialect takes them.
    """
    head, _, word = name.partition(".")
    root = reader.scope.values.get(head)
    for library in libraries(root.path)[1:] if isinstance(root, Namespace) else ():
        library.load("read")
        if function := library.overloads.get(word):
            with suppress(*BAD_VALUE):
                if (made := function(*args, **options)) is not None:
                    return made
    return None
