"""The overlay of names, and what TIR and Relax shared: size variables and boxed attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial

from irdsl.dialects.tir.read.dtypes import Scalar
from irdsl.ir.expr import IntImm, PrimExpr, Var
from irdsl.ir.types import prim_type
from irdsl.reader.context import Handler, Reader
from irdsl.reader.evaluate import call
from irdsl.reader.values import Contextual
from irdsl.syntax import tree
from irdsl.versions import Feature, Version
from irdsl.versions.differences import SIZE_VARIABLES, new_key
from irdsl.versions.overlay import F, Overlay

# A rule takes the version and what a name means without the rule, and gives what it meant.
MEANINGS: Overlay[str, Callable[[Version, object], object]] = Overlay()

Newest = Callable[..., object]  # a function that takes the reader, and then a call's arguments


def calling(value: object) -> Newest:
    return lambda reader, /, *args, **options: call(reader, value, list(args), options)


def wraps(feature: Feature, paths: str) -> Callable[[F], F]:
    """Register a function of the newest function, the reader, and a call's arguments."""

    def add(wrapper: F) -> F:
        @MEANINGS.add(feature, *paths.split())
        def meaning(version: Version, newest: object) -> Contextual:
            wrapped = copy(newest) if isinstance(newest, Contextual) else Contextual(wrapper)
            wrapped.function = partial(wrapper, calling(newest))
            return wrapped

        return wrapper

    return add


@wraps(Version.tir_namespace, "T.func_attr T.sblock_attr T.target R.func_attr I.module_attrs")
@wraps(
    Version.tir_namespace, "I.vdevice T.serial T.parallel T.vectorized T.unroll T.thread_binding"
)
def _attributes(newest: Newest, reader: Reader, /, *args: object, **options: object) -> object:
    def changed(value: object) -> object:
        return _unboxed(value) if isinstance(value, dict) else value

    return newest(reader, *map(changed, args), **{k: changed(it) for k, it in options.items()})


def _unboxed(value: object) -> object:
    """A flag in an attribute was once a node, and the prefix of a key was `tir`."""
    if isinstance(value, dict):
        return {new_key(key): _unboxed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_unboxed(item) for item in value]
    return bool(value.value) if isinstance(value, IntImm) and value.dtype == "bool" else value


class SizeScalar(Scalar):
    """A dtype that takes `is_size_var=`. The assignment around it records that."""

    def __call__(self, expr: object = None, *, is_size_var: bool = False) -> PrimExpr:
        return super().__call__(expr)


@wraps(Version.size_variables, "T.SizeVar")
def _size_variable(_: Newest, reader: Reader, name: str, dtype: str) -> Var:
    return Var(name, prim_type(dtype))


def with_size_variables(
    statements: Mapping[type, Handler], attrs: dict[str, object]
) -> dict[type, Handler]:
    """A function's statements, which also list the size variables in its attributes."""

    def assign(reader: Reader, part: tree.Assign | tree.AnnAssign) -> None:
        statements[type(part)](reader, part)
        if isinstance(part, tree.Assign):
            sides = part.targets[0], part.value
        else:
            sides = part.target, part.annotation
        targets, makers = (it.items if isinstance(it, tree.Tuple) else [it] for it in sides)
        for target, maker in zip(targets, makers, strict=False):
            if isinstance(target, tree.Name):
                record_size_variable(attrs, reader.scope.values.get(target.id), maker)

    return {**statements, tree.Assign: assign, tree.AnnAssign: assign}


def record_size_variable(attrs: dict[str, object], variable: object, maker: object) -> None:
    """`maker` is the expression that made or typed the variable."""
    match maker:
        case tree.Call(
            keywords=[tree.Keyword(name="is_size_var", value=tree.Constant(value=flag))]
        ):
            is_size = bool(flag)
        case tree.Call(func=tree.Name(id=callee)):
            is_size = callee.endswith(".SizeVar")
        case _:
            return
    if is_size and isinstance(variable, Var):
        known = attrs.get(SIZE_VARIABLES)
        attrs[SIZE_VARIABLES] = (*(known if type(known) is tuple else ()), variable)
