"""Constructors, generated from the field declarations on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from types import CodeType, FunctionType, NoneType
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

        return Signature([parameter(it) for it in _parameters(cls)])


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
    given = _parameters(cls)
    values = tuple([_converted(cls, field, n, names) for n, field in enumerate(given)])
    positional = [field for field in given if not field.kw_only]
    code = _template(values, len(positional), hasattr(cls, "_settle"))
    own = {f"f{n}": field.name for n, field in enumerate(given)}
    code = code.replace(
        co_qualname=cls.__name__,
        co_varnames=tuple([own.get(it, it) for it in code.co_varnames]),
        co_names=tuple([own.get(it, it) for it in code.co_names]),
    )
    defaults = tuple([it.default for it in positional if it.default is not REQUIRED])
    build = FunctionType(code, names, cls.__name__, defaults)
    optional = (it for it in given if it.kw_only and it.default is not REQUIRED)
    build.__kwdefaults__ = {it.name: it.default for it in optional}
    return build


def _parameters(cls: type) -> list[Field]:
    given = [it for it in vars(cls).get("declared", ()) if it.role != "derived"]
    return sorted(given, key=lambda it: it.kw_only)


@cache
def _template(values: tuple[str, ...], positional: int, settles: bool) -> CodeType:
    """A constructor's code, with the fields named `f0`, `f1` and so on.

    Classes with fields of the same kinds share it, since compiling takes much of a cold start.
    """
    fields = [f"f{n}" for n in range(len(values))]
    head = ", ".join(["_cls", *fields[:positional], "*", *fields[positional:]])
    lines = [f"def build({head}):", " _self = _new(_twin)"]
    lines += [f" _self.{name} = {value}" for name, value in zip(fields, values, strict=True)]
    lines += [" _self._settle()"] * settles
    return define("build", [*lines, " _self.__class__ = _cls", " return _self"], {}).__code__


def _converted(cls: type, field: Field, n: int, names: dict[str, object]) -> str:
    """An expression that lets a value of the declared class through, and converts any other."""
    if field.name == "span":
        return f"f{n}"
    item, many, optional = field.form
    convert = f"_convert_{n}(f{n})"
    if field.converter or item is None:
        names[f"_convert_{n}"] = field.converter or freeze
        return convert
    names[f"_convert_{n}"] = _converter(f"{cls.__name__}.{field.name}", item, many)
    absent = (NoneType,) if optional or field.role == "inferred" else ()
    if many and not absent:
        return convert
    names[f"_class_{n}"] = absent if many else (item, *absent) if absent else item
    return f"f{n} if isinstance(f{n}, _class_{n}) else {convert}"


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
