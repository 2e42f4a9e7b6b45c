"""Values and built-in words, put into a line or two for hovers, hints and completion."""

from __future__ import annotations

import inspect
from functools import partial
from operator import attrgetter

from irdsl.dialects.relax.read.calls import OperatorName
from irdsl.dialects.tir.intrinsics.intrinsic import Function
from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.ir.attrs import describe
from irdsl.ir.errors import shorten
from irdsl.ir.expr import BaseFunc, Expr, Variable
from irdsl.ir.fields import REQUIRED, IRError
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import FuncType
from irdsl.reader.functions import Decorator
from irdsl.reader.scope import TYPE_VARIABLE, Pending
from irdsl.reader.values import Contextual
from irdsl.toolkit.calls import CallSyntax
from irdsl.tools.vocabulary import kind_of, meaning_of

LONGEST = 400
MOST_PARAMETERS = 12


def _text(node: Node) -> str:
    try:
        return shorten(node.script(), LONGEST)
    except IRError:
        return describe(node)


def type_text(value: object) -> str | None:
    if isinstance(value, Buffer):
        shape = ", ".join(map(_text, value.shape)) + "," * (len(value.shape) == 1)
        scope = f', scope="{value.ty.storage_scope}"' * (value.ty.storage_scope != "global")
        return f'T.Buffer(({shape}), "{value.dtype}"{scope})'
    is_untyped = isinstance(value, Variable) and "ty" not in value.positional
    return _text(value.ty) if isinstance(value, Expr) and not is_untyped else None


def _annotated(name: str, value: object) -> str:
    return f"{name}: {ty}" if (ty := type_text(value)) else name


def value_text(name: str, value: object) -> str | None:
    if isinstance(value, BaseFunc) and "params" in value.positional:
        return _signature(name, value, attrgetter("params")(value))
    if isinstance(value, Expr):
        return _annotated(name, value)
    if isinstance(value, Node):
        return f"{name} = {_text(value)}"
    if isinstance(value, int | float | str) or _is_plain_sequence(value):
        return f"{name} = {shorten(repr(value), LONGEST)}"
    if value is TYPE_VARIABLE:
        return f"{name}  # a symbolic dimension"
    return None if value is None or isinstance(value, Pending) else f"{name}  # {describe(value)}"


def _is_plain_sequence(value: object) -> bool:
    return isinstance(value, tuple | list) and all(
        isinstance(it, int | float | str) for it in value
    )


def _signature(name: str, function: BaseFunc, params: tuple[Variable, ...]) -> str:
    lines = [f"    {_annotated(it.name, it)},\n" for it in params[:MOST_PARAMETERS]]
    if len(params) > MOST_PARAMETERS:
        lines.append(f"    # and {len(params) - MOST_PARAMETERS} more\n")
    ty = function.ty
    is_kernel = isinstance(function, PrimFunc)
    result = f" -> {_text(ty.ret)}" if isinstance(ty, FuncType) and not is_kernel else ""
    return f"def {name}(\n{''.join(lines)}){result}" if lines else f"def {name}(){result}"


def parameters_of(dialect: str, word: str) -> str | None:
    """What stands between the brackets in the signature of a built-in word."""
    meaning = meaning_of(dialect, word)
    if isinstance(meaning, OperatorName):
        return repr(meaning.operator).partition("(")[2][:-1]
    if isinstance(meaning, Function):
        return meaning.params
    if isinstance(meaning, Decorator):
        options = meaning.options.items()
        return ", ".join(f"{name}={'...' if it is REQUIRED else repr(it)}" for name, it in options)
    function = partial(meaning.function, None) if isinstance(meaning, Contextual) else meaning
    if not callable(function):
        return None
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    return ", ".join(str(_bare(parameter)) for parameter in parameters)


def summary_of(dialect: str, word: str) -> str:
    """One line on what an operator does. A dialect's node gives that of its docstring."""
    meaning = meaning_of(dialect, word)
    if isinstance(meaning, OperatorName):
        return meaning.operator.summary
    if isinstance(meaning, Contextual) and isinstance(meaning.function, CallSyntax):
        return (meaning.function.cls.__doc__ or "").partition("\n")[0]
    return meaning.summary if isinstance(meaning, Function) else ""


def _bare(parameter: inspect.Parameter) -> inspect.Parameter:
    """Annotations and unusual defaults speak of irdsl's insides, not of the script."""
    default = parameter.default
    is_plain = default is parameter.empty or isinstance(default, int | float | str | tuple | None)
    return parameter.replace(annotation=parameter.empty, default=default if is_plain else None)


def word_text(prefix: str, dialect: str, word: str) -> str | None:
    if not kind_of(dialect, word):
        return None
    parameters = parameters_of(dialect, word)
    return f"{prefix}.{word}" + ("" if parameters is None else f"({parameters})")
