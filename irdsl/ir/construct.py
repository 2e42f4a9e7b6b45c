"""Constructors, generated from the field declarations on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import NoneType
from typing import TYPE_CHECKING, Any, cast

from .attrs import describe, freeze
from .fields import REQUIRED, Field, IRError

if TYPE_CHECKING:
    from inspect import Signature


class ClassSignature:
    """A node class's `__signature__`, which `help` and editors show. It is made on request."""

    def __get__(self, node: object, cls: type) -> Signature | None:
        from inspect import Parameter, Signature

        def parameter(field: Field) -> Parameter:
            kind = Parameter.KEYWORD_ONLY if field.kw_only else Parameter.POSITIONAL_OR_KEYWORD
            default = Parameter.empty if field.default is REQUIRED else field.default
            return Parameter(field.name, kind, default=default, annotation=_Text(type_text(field)))

        given = [it for it in vars(cls).get("declared", ()) if it.role != "derived"]
        return Signature([parameter(it) for it in sorted(given, key=lambda it: it.kw_only)])


class _Text(str):
    __repr__ = str.__str__  # so that a signature shows it without quotes


def type_text(field: Field) -> str:
    """The type that a field holds, without the modules of its classes."""
    import re

    hint = field.hint() or field.annotation
    text = hint.__name__ if isinstance(hint, type) else str(hint)
    return re.sub(r"\b(\w+\.)+(?=\w)", "", text)


def define(name: str, lines: Iterable[str], names: dict[str, object]) -> Callable[..., Any]:
    """The function that `lines` define. They come from class declarations, never from input."""
    exec("\n".join(lines), names)
    return cast(Callable[..., Any], names[name])


def constructor(cls: type) -> Callable[..., object]:
    """A `__new__` that fills a mutable twin of the class, and then freezes it.

    Plain stores and one change of class cost a third of what `object.__setattr__` would.
    """
    mutable = {
        "__slots__": (),
        "__setattr__": object.__setattr__,
        "__delattr__": object.__delattr__,
    }
    names: dict[str, object] = {
        "_new": object.__new__,
        "_twin": type(cls.__name__, (cls,), mutable),
    }
    given = [field for field in vars(cls)["declared"] if field.role != "derived"]
    head = ["_cls", *(_parameter(f, names) for f in given if not f.kw_only), "*"]
    head += [_parameter(f, names) for f in given if f.kw_only]
    lines = [f"def {cls.__name__}({', '.join(head)}):", " _self = _new(_twin)"]
    lines += [f" _self.{field.name} = {_converted(cls, field, names)}" for field in given]
    if hasattr(cls, "_settle"):
        lines.append(" _self._settle()")
    return define(cls.__name__, [*lines, " _self.__class__ = _cls", " return _self"], names)


def _parameter(field: Field, names: dict[str, object]) -> str:
    if field.default is REQUIRED:
        return field.name
    names[f"_default_{field.name}"] = field.default
    return f"{field.name}=_default_{field.name}"


def _converted(cls: type, field: Field, names: dict[str, object]) -> str:
    """An expression that lets a value of the declared class through, and converts any other."""
    name = field.name
    if name == "span":
        return name
    item, many, optional = field.form
    convert = f"_convert_{name}({name})"
    if field.converter or item is None:
        names[f"_convert_{name}"] = field.converter or freeze
        return convert
    names[f"_convert_{name}"] = _converter(f"{cls.__name__}.{name}", item, many)
    absent = (NoneType,) if optional or field.role == "inferred" else ()
    if many and not absent:
        return convert
    names[f"_class_{name}"] = absent if many else (item, *absent) if absent else item
    return f"{name} if isinstance({name}, _class_{name}) else {convert}"


def _converter(place: str, item: type, many: bool) -> Callable[[object], object]:
    convert = getattr(item, "convert", None)

    def one(value: object) -> object:
        if isinstance(value, item):
            return value
        if item is float and isinstance(value, int):
            return float(value)
        if convert:
            return convert(value)
        raise IRError(f"{place} takes {item.__name__}, not {describe(value)}")

    def each(values: object) -> object:
        if type(values) is tuple:
            for value in values:
                if not isinstance(value, item):
                    break
            else:
                return values
        elif not isinstance(values, Iterable) or isinstance(values, (str, bytes, dict)):
            raise IRError(f"{place} takes a list, not {describe(values)}")
        return tuple([one(value) for value in values])

    return each if many else one
