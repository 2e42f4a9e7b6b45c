"""Constructors, generated from the field declarations on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .attrs import describe, freeze
from .fields import REQUIRED, Field, IRError


def define(name: str, lines: Iterable[str], names: dict[str, Any]) -> Callable[..., Any]:
    """The function that `lines` define. They come from class declarations, never from input."""
    exec("\n".join(lines), names)
    function: Callable[..., Any] = names[name]
    return function


def constructor(cls: Any) -> Callable[..., Any]:
    """A `__new__` that fills a mutable twin of the class, and then freezes it.

    Plain stores and one change of class cost a third of what `object.__setattr__` would.
    """
    mutable = {
        "__slots__": (),
        "__setattr__": object.__setattr__,
        "__delattr__": object.__delattr__,
    }
    names = {"_new": object.__new__, "_twin": type(cls.__name__, (cls,), mutable)}
    given = [field for field in cls.declared if field.role != "derived"]
    head = ["_cls", *(_parameter(f, names) for f in given if not f.kw_only), "*"]
    head += [_parameter(f, names) for f in given if f.kw_only]
    lines = [f"def {cls.__name__}({', '.join(head)}):", " _self = _new(_twin)"]
    for field in given:
        lines += [*_conversion(cls, field, names), f" _self.{field.name} = {field.name}"]
    if hasattr(cls, "_settle"):
        lines.append(" _self._settle()")
    return define(cls.__name__, [*lines, " _self.__class__ = _cls", " return _self"], names)


def _parameter(field: Field, names: dict[str, Any]) -> str:
    if field.default is REQUIRED:
        return field.name
    names[f"_default_{field.name}"] = field.default
    return f"{field.name}=_default_{field.name}"


def _conversion(cls: type, field: Field, names: dict[str, Any]) -> list[str]:
    """Lines that let a value of the declared class through, and convert any other."""
    name = field.name
    if name == "span":
        return []
    item, many, optional = field.form
    if field.converter or item is None:
        names[f"_convert_{name}"] = field.converter or freeze
        return [f" {name} = _convert_{name}({name})"]
    names[f"_class_{name}"] = item
    names[f"_convert_{name}"] = _converter(f"{cls.__name__}.{name}", item, many)
    convert = f"{name} = _convert_{name}({name})"
    present = f"{name} is not None" if optional or field.role == "inferred" else "True"
    if not many:
        return [f" if {present} and not isinstance({name}, _class_{name}): {convert}"]
    return [
        f" if {name}.__class__ is list: {name} = tuple({name})",
        f" if {name}.__class__ is tuple:",
        f"  for _item in {name}:",
        f"   if not isinstance(_item, _class_{name}): {convert}; break",
        f" elif {present}: {convert}",
    ]


def _converter(place: str, item: Any, many: bool) -> Callable[[Any], object]:
    def one(value: object) -> object:
        if isinstance(value, item):
            return value
        if item is float and isinstance(value, int):
            return float(value)
        if hasattr(item, "convert"):
            return item.convert(value)
        raise IRError(f"{place} takes {item.__name__}, not {describe(value)}")

    def each(values: object) -> object:
        if not isinstance(values, Iterable) or isinstance(values, str | bytes | dict):
            raise IRError(f"{place} takes a list, not {describe(values)}")
        return tuple([one(value) for value in values])

    return each if many else one
