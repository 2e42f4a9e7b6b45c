"""Conversion from and to the objects of an installed TVM, by way of their scripts."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial, wraps
from importlib.util import find_spec
from typing import Any, ParamSpec, Protocol, TypeGuard, TypeVar, cast

from irdsl.ir.attrs import describe
from irdsl.ir.expr import BaseFunc, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import IRModule
from irdsl.ir.node import AnyNode, Node

P = ParamSpec("P")
R = TypeVar("R")

NO_TVM = "this needs TVM; install it with `pip install apache-tvm`"
# The bases, in any version, of TVM's classes for what is less than a function.
PIECES = {"BaseExpr", "Buffer", "Expr", "Range", "Stmt", "StructInfo", "Type"}


class TvmObject(Protocol):
    """A piece of TVM's IR."""

    def script(self, *, show_meta: bool) -> str: ...


def is_tvm_object(value: object) -> TypeGuard[TvmObject]:
    """Whether a value prints itself as TVM's IR does. This does not import TVM."""
    return not isinstance(value, Node | type) and callable(getattr(value, "script", None))


def installed_version() -> str | None:
    """The supported version that the installed TVM is, or is nearest to. None if there is none."""
    if not (sys.modules.get("tvm") or find_spec("tvm")):
        return None
    import tvm  # type: ignore[import-not-found, unused-ignore]

    from irdsl.versions import NEWEST, version_named

    try:
        return version_named(".".join(str(tvm.__version__).split(".")[:2])).name
    except IRError:  # a later release, or a build from a checkout without tags
        return NEWEST.name


def from_tvm(obj: TvmObject | Node) -> AnyNode:
    """The nodes of a piece of TVM's IR, with its constants. A node is returned as it is."""
    if not (isinstance(obj, Node) or is_tvm_object(obj)):
        raise TypeError(f"expected a piece of TVM's IR, got {describe(obj)}")
    return cast(AnyNode, _converted(obj, {}))


def _converted(value: object, variables: dict[str, Variable]) -> object:
    """`variables` are the free ones of the objects converted so far, by their names."""
    if not is_tvm_object(value):
        return value
    from irdsl.api import parse

    classes = {it.__name__ for it in type(value).__mro__ if it.__module__.startswith("tvm.")}
    if classes & PIECES and "BaseFunc" not in classes:
        from .fragments import read_fragment

        text = value.script(show_meta=True, verbose_expr=True)  # type: ignore[call-arg]
        return read_fragment(text, "Stmt" in classes, variables)
    return parse(value.script(show_meta=True), "<tvm>", installed_version() if classes else None)


def to_tvm(unit: IRModule | BaseFunc) -> Any:
    """A module or a function as an object of the installed TVM, with its constants.

    TVM's reader evaluates Python, so a name that could lead out of its dialects raises an IRError.
    """
    if not isinstance(unit, IRModule | BaseFunc):
        raise TypeError(f"expected a module or a function, got {describe(unit)}")
    if (version := installed_version()) is None:
        raise ModuleNotFoundError(NO_TVM, name="tvm")
    from .export import read_with_tvm

    return read_with_tvm(unit, version)


def accepting_tvm(function: Callable[P, R]) -> Callable[P, R]:
    """The public form of a function, which also takes TVM's objects in the place of nodes."""

    @wraps(function)
    def public(*args: P.args, **options: P.kwargs) -> R:
        __tracebackhide__ = True
        call: Callable[..., R] = function
        converted = partial(_converted, variables={})
        return call(*map(converted, args), **{key: converted(it) for key, it in options.items()})

    public.__module__ = "irdsl"  # where pickle looks it up
    return public
