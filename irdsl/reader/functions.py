"""What all kinds of `def` share: the decorator, and a scope that outlasts the signature."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from irdsl.ir.attrs import Attrs, describe
from irdsl.ir.errors import suggestion
from irdsl.ir.expr import BaseFunc
from irdsl.ir.fields import IRError
from irdsl.ir.node import stamp
from irdsl.syntax import tree
from irdsl.syntax.walk import called_name

from .context import Frame, NeedsRuntime, Reader, Signature
from .evaluate import evaluate
from .library import libraries
from .scope import TYPE_VARIABLE, Namespace
from .values import Value


class Decorator(Value):
    """A decorator such as `@T.prim_func`, with the options that it was called with.

    `read(reader, definition, options)` gives a Signature, or for a macro the value of its name.
    """

    kind_name = "decorator"
    target: ClassVar[type[tree.Stmt]] = tree.FunctionDef

    def __init__(self, read: Callable[..., object], **options: object) -> None:
        self.read, self.options = read, options

    def __call__(self, **options: object) -> Decorator:
        for name in options.keys() - self.options.keys():
            raise IRError(f"unknown option '{name}'{suggestion(name, self.options)}")
        return type(self)(self.read, **(self.options | options))


class ClassDecorator(Decorator):
    target = tree.ClassDef


def decorated(reader: Reader, definition: tree.FunctionDef | tree.ClassDef) -> object:
    """What the innermost decorator makes of a definition."""
    part = definition.decorators[-1]
    decorator = evaluate(reader, part)
    if isinstance(decorator, Decorator):
        if not isinstance(definition, decorator.target):
            what = "class" if decorator.target is tree.ClassDef else "function"
            raise IRError(f"{called_name(part) or 'this'} decorates a {what}")
        errors = [] if reader.errors is None else reader.errors
        before, made = len(errors), decorator.read(reader, definition, decorator.options)
        lacks_values = any(isinstance(it, NeedsRuntime) for it in errors[before:])
        return made._replace(is_whole=not lacks_values) if isinstance(made, Signature) else made
    if not isinstance(decorator, Namespace):
        raise reader.error(part, f"{describe(decorator)} is not a decorator")
    prefix, _, name = decorator.path.partition(".")
    if found := libraries(prefix):
        known = [n for it in found for n, v in it.values.items() if isinstance(v, Decorator)]
        raise reader.error(part, f"unknown decorator {decorator.path}{suggestion(name, known)}")
    raise NeedsRuntime(f"only running Python can apply {decorator.path}", reader.span(part))


def define(reader: Reader, definition: tree.FunctionDef, signature: Signature) -> BaseFunc:
    """Read a function's body. One with errors in it is noted as incomplete."""
    failures = reader.failures
    function = signature.define()
    stamp(function, reader.span(definition))
    if reader.failures > failures or not signature.is_whole:
        reader.incomplete.add(function)
    return function


def add_attrs(known: dict[str, object], attrs: object) -> None:
    """Take in what one `func_attr` gives."""
    given = Attrs.convert(attrs)
    for key in given:
        if key in known or not isinstance(key, str):
            raise IRError(f"the attribute {key!r} is given twice, or its key is not a string")
    known.update(given)


class FunctionScope:
    """A function's names and frame. It is entered for the signature, and again for the body."""

    def __init__(self, reader: Reader, definition: tree.FunctionDef, frame: Frame) -> None:
        self.reader, self.definition, self.frame = reader, definition, frame
        self.names: dict[str, object] = {p.name: TYPE_VARIABLE for p in definition.type_parameters}

    @contextmanager
    def entered(self) -> Iterator[None]:
        reader, scope = self.reader, self.reader.scope
        outer = reader.frame, reader.function, reader.function_level
        is_outermost = reader.function is None
        reader.frame, reader.function = self.frame, self.definition
        reader.function_level = level = len(scope.levels)
        if is_outermost:
            scope.ended.clear()  # another function's names are not this one's
            reader.earlier_failures = reader.failures
        scope.enter()
        for name, value in self.names.items():
            scope.define(name, value)
        try:
            yield
        finally:
            while len(scope.levels) > level:  # an error may leave levels open
                self.names = scope.leave()
            reader.frame, reader.function, reader.function_level = outer
            if is_outermost:
                scope.ended.clear()
