"""The table of operators. A family is imported when one of its names is first needed."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, ParamSpec

from irdsl.dialects.relax.nodes import Call
from irdsl.ir.errors import suggestion
from irdsl.ir.fields import IRError
from irdsl.ir.registry import load_extensions
from irdsl.ir.types import ANY, TupleType, Type

from .operator import PREFIX, Operator
from .parameters import TYPES, VALUES

# The most used come first.
FAMILIES = (
    *("elementwise", "calling", "linear_algebra", "reshaping", "joining", "neural"),
    *("convolution", "reduction", "creation", "indexing", "memory", "quantization", "image"),
    *("vision", "training", "distributed"),
)

OPERATORS: dict[str, Operator] = {}
# Parameters that several rows share. A narrower type would clash with the options of `row`.
Shared = dict[str, Any]
P = ParamSpec("P")


def _entering(make: Callable[P, Operator]) -> Callable[P, None]:
    def enter(*args: P.args, **kwargs: P.kwargs) -> None:
        operator = make(*args, **kwargs)
        OPERATORS[operator.script_name] = operator

    return enter


# Declares an operator. It takes the arguments of `Operator`.
row = _entering(Operator)


def built_in(name: str) -> Operator | None:
    """As `lookup`, without loading extensions."""
    for family in FAMILIES:
        if name in OPERATORS:
            break
        import_module(f"{__package__}.families.{family}")
    return OPERATORS.get(name)


def lookup(name: str) -> Operator | None:
    """The operator that `R.name` stands for, such as `nn.conv2d`."""
    found = OPERATORS.get(name) or built_in(name)
    if found is None:
        load_extensions()
    return found or OPERATORS.get(name)


def lookup_op(name: str) -> Operator | None:
    """The operator that an Op names, such as `relax.nn.conv2d`."""
    return lookup(name[len(PREFIX) :]) if name.startswith(PREFIX) else None


def script_names() -> list[str]:
    """All that may follow `R.` as an operator, apart from extensions that are not loaded yet."""
    built_in("")
    return sorted(OPERATORS)


def generic(name: str) -> Operator:
    """Stands in for an unknown `R.name`, so that its calls print and compare."""
    return Operator(name, "", from_ty_args, None, open=True, args=VALUES, ty_args=TYPES(()))


def from_ty_args(*_: object, ty_args: tuple[Type, ...], **__: object) -> Type:
    if len(ty_args) > 1:
        return TupleType(ty_args)
    return ty_args[0] if ty_args else ANY


def build(name: str, /, *args: object, **kwargs: object) -> Call:
    """A typed call of `R.name`, from the arguments that a script would pass."""
    operator = lookup(name.removeprefix(PREFIX))
    if operator is None:
        raise IRError(f"there is no operator {name!r}{suggestion(name, script_names())}")
    return operator.make(args, kwargs)
