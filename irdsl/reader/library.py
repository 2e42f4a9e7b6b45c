"""The tables of built-in names: `T.`, `R.`, `I.` and the few of Python's own."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from irdsl.ir.attrs import describe
from irdsl.ir.errors import suggestion
from irdsl.ir.expr import Expr, Op
from irdsl.ir.fields import IRError
from irdsl.ir.types import HANDLE, VOID, Type, prim_type

from .scope import MISSING, Namespace

if TYPE_CHECKING:
    from .context import Reader

F = TypeVar("F", bound=Callable[..., Any])


class Contextual:
    """A function that takes the reader before its arguments. `reader.at` is then the call."""

    kind_name = "function"

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function


class Library:
    """The names under one prefix.

    `find` and `more` add names that are too many to list at start-up, and `generic` builds the
    call of a name that nobody knows.
    """

    def __init__(
        self,
        find: Callable[[str], object] = lambda name: None,
        more: Callable[[], Iterable[str]] = tuple,
        generic: Callable[[Reader, str, list[Any], dict[str, Any]], object] | None = None,
    ) -> None:
        self.values: dict[str, object] = {}
        self.find, self.more, self.generic = find, more, generic

    def function(self, *names: str) -> Callable[[F], F]:
        """Register a function of the call's arguments alone."""
        return lambda function: self._add(names, function, function)

    def contextual(self, *names: str) -> Callable[[F], F]:
        """Register a function that also takes the reader."""
        return lambda function: self._add(names, function, Contextual(function))

    def _add(self, names: Iterable[str], function: F, value: object) -> F:
        self.values.update(dict.fromkeys(names, value))
        return function

    def lookup(self, name: str) -> object:
        found = self.values[name] if name in self.values else self.find(name)
        return MISSING if found is None else found

    def names(self) -> list[str]:
        return sorted({*self.values, *self.more()})


def library(prefix: str) -> Library | None:
    """A dialect is loaded when a text first names it."""
    if prefix == "T":
        from irdsl.dialects.tir.read import T

        return T
    if prefix == "R":
        from irdsl.dialects.relax.read import R

        return R
    if prefix == "I":
        from .module import MODULE_NAMES

        return MODULE_NAMES
    return None


# Python paths that lead to a dialect, or to a place inside one.
PATHS = {
    **dict.fromkeys(("tvm.script.tir", "tvm.script.tirx", "tvm.script.s_tir"), "T"),
    **dict.fromkeys(("tvm.tir", "tvm.tirx", "tvm.tirx.script", "tvm.tirx.layout", "T.op"), "T"),
    **dict.fromkeys(("T.script", "T.layout", "T.expr", "T.tirx"), "T"),
    **dict.fromkeys(("tvm.script.relax", "tvm.relax", "R.op", "R.script"), "R"),
    **dict.fromkeys(("tvm.script.ir", "tvm.ir"), "I"),
    **dict.fromkeys(("tvm.script.parser", "tvm.script.ir_builder"), "tvm.script"),
    "tvm.script.ir_module": "I.ir_module",
    **{f"tvm.{device}": f"R.{device}" for device in ("device", "cpu", "cuda")},
    "tvm.target.Target": "T.target",
    "tvm.runtime.const": "T.const",
    "typing.TypeVar": "I.TypeVar",
}
# What TVM's own reader predefines.
PREFIXES = {
    **{"T": "T", "tir": "T", "tirx": "T", "Tx": "T.tile", "Axis": "T.Axis"},
    **{"R": "R", "relax": "R", "I": "I", "ir": "I", "tvm": "tvm"},
}


def lookup_path(path: str) -> object:
    """The value at a dotted path, or else the Namespace there."""
    from .python import MODULE_MEMBERS

    path = PATHS.get(path, path)
    prefix, _, name = path.partition(".")
    names = library(prefix) if name else None
    found = names.lookup(name) if names else MODULE_MEMBERS.get(path, MISSING)
    return Namespace(path) if found is MISSING else found


def unexpected(wanted: str, value: object) -> str:
    """The message for a value that is out of place, which a misspelt name may explain."""
    path = value.path if isinstance(value, Namespace) else ""
    if isinstance(op := getattr(value, "op", None), Op):  # an unknown name reads as a generic call
        path = op.name.replace("tirx.", "T.", 1).replace("relax.", "R.", 1)
    prefix, _, name = path.partition(".")
    names = library(prefix) if name else None
    if names is None or names.lookup(name) is not MISSING:
        return f"expected {wanted}, got {describe(value)}"
    hint = suggestion(name, names.names()).replace("'", f"'{prefix}.", 1)
    return f"expected {wanted}, got the unknown name {path}{hint}"


# What `value.name` gives, by the value's class. A method is a function that returns a function.
ATTRIBUTES: dict[tuple[type, str], Callable[[Any], object]] = {}


class MetaVar:
    """`T.meta_var(value)`: a name bound to it stands for the value, and makes no IR."""

    def __init__(self, value: object) -> None:
        self.value = value


def as_type(value: Any) -> Type:
    """The type that an annotation's value names. Classes join in with an `as_type` method."""
    if isinstance(value, Type):
        return value
    if isinstance(value, Expr) and not hasattr(value, "op"):
        return value.ty
    if value is None:
        return VOID
    if not hasattr(value, "as_type"):
        raise IRError(unexpected("a type", value) + _type_hint(value))
    ty: Type = value.as_type()
    return ty


def _type_hint(value: object) -> str:
    if isinstance(value, tuple):
        return "; several types are joined by R.Tuple(...)"
    is_function = callable(value) or isinstance(value, Contextual)  # `int`, or a bare `T.Buffer`
    return "; write one such as T.int32, T.Buffer(...) or R.Tensor(...)" if is_function else ""


def type_or_dtype(value: Any) -> Type:
    if isinstance(value, str):
        return HANDLE if value == "handle" else prim_type(value)
    return as_type(value)
