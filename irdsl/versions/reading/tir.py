"""What older versions meant by the names under `T.`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from irdsl.dialects.tir import intrinsics
from irdsl.dialects.tir.intrinsics import pointers
from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import Call, is_call
from irdsl.dialects.tir.nodes.stmt import AllocBuffer, BufferStore, PrimFunc, SeqStmt, sequence
from irdsl.dialects.tir.read.builder import Builder, builder_of
from irdsl.dialects.tir.read.function import read_signature
from irdsl.dialects.tir.read.statements import STATEMENTS
from irdsl.ir.expr import BaseFunc, IntImm, Var
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.traverse import rewrite
from irdsl.reader.context import Reader, Signature
from irdsl.reader.evaluate import call
from irdsl.reader.functions import Decorator
from irdsl.reader.values import Contextual
from irdsl.syntax import tree
from irdsl.versions import Version

from . import definitions
from .definitions import LETS, NestingBuilder

SHARED_DATA = "this buffer cannot share another's data; declare it with T.decl_buffer"


def older_form(version: Version, path: str, newest: Any) -> object:
    """What a name stands for in a version, given what it stands for in the newest."""
    for habit, paths, form in FORMS:
        if path in paths.split() and getattr(version, habit):
            newest = form(version, newest)
    return newest


def _with_arguments(change: Callable[..., Any]) -> Callable[[Version, Any], object]:
    """A form that passes the newest function other arguments. `change` gets the version first."""

    def form(version: Version, newest: Any) -> Contextual:
        def function(reader: Reader, /, *args: Any, **options: Any) -> object:
            return call(reader, newest, *change(version, list(args), options))

        return Contextual(function)

    return form


def _instead(function: Callable[..., object]) -> Callable[[Version, Any], object]:
    return lambda version, newest: Contextual(function)


def _prim_func(version: Version, newest: Decorator) -> Decorator:
    options = newest.options | ({"s_tir": True} if version.only_s_tir else {})
    return Decorator(partial(_signature, version), **options)


def _signature(
    version: Version, reader: Reader, part: tree.Stmt, options: dict[str, Any]
) -> Signature:
    s_tir, statements = bool(options["s_tir"]), LETS if version.only_s_tir else STATEMENTS
    builder = NestingBuilder(s_tir) if version.nested_definitions else Builder(statements, s_tir)
    builder.methods = {"vload": _masked_load, "vstore": _masked_store}
    signature = read_signature(reader, part, options, builder)

    def define() -> BaseFunc:
        function = signature.define()
        if builder.declared_ahead and version.nested_definitions:
            function = rewrite(function, partial(_without_stand_ins, builder.declared_ahead))
        if version.explicit_symbols and "global_symbol" not in builder.attrs:
            assert isinstance(function, PrimFunc)
            return function.replace(attrs=function.attrs.without("global_symbol"))
        return function

    return signature._replace(define=define)


def _without_stand_ins(allocated: set[Buffer], node: Node) -> Node | None:
    """A `T.Buffer` was read as an allocation, before its block turned out to make the real one."""
    if not isinstance(node, SeqStmt):
        return None
    kept = [it for it in node.seq if not (isinstance(it, AllocBuffer) and it.buffer in allocated)]
    if len(kept) == len(node.seq):
        return None
    return SeqStmt(tuple(kept), span=node.span) if len(kept) > 1 else sequence(kept)


def _masked_load(buffer: Buffer, begin: Any, dtype: Any = None, predicate: Any = None) -> Node:
    load = pointers.vload(buffer, begin, dtype)
    if predicate is None:
        return load
    return _intrinsic("masked_load", load.dtype, buffer, *load.indices, predicate)


def _masked_store(buffer: Buffer, begin: Any, value: Any, predicate: Any = None) -> Node:
    store: BufferStore = pointers.vstore(buffer, begin, value)
    if predicate is None:
        return store
    return _intrinsic("masked_store", buffer, store.value, *store.indices, predicate)


def _intrinsic(name: str, *args: object) -> Node:
    function = intrinsics.lookup(name)
    assert function is not None
    return function(*args)


def _attributes(version: Version, args: list[Any], options: dict[str, Any]) -> object:
    """Those of a function, a block or a target, or the annotations of a loop."""

    def changed(value: Any) -> Any:
        return _plain(value) if isinstance(value, dict) else value

    return [changed(arg) for arg in args], {name: changed(it) for name, it in options.items()}


def _plain(value: Any) -> Any:
    """A flag in an attribute was once a node, and the prefix of a key `tir`."""
    if isinstance(value, dict):
        return {_key(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, IntImm) and value.dtype == "bool":
        return bool(value.value)
    return value


def _key(key: object) -> object:
    return f"tirx.{key[4:]}" if isinstance(key, str) and key.startswith("tir.") else key


def _reduction(version: Version, args: list[Any], options: dict[str, Any]) -> object:
    match args:
        case [node, "reduce_scope", Call(args=[IntImm(dtype="uint64", value=0)]) as value]:
            if is_call(value, "tirx.reinterpret") and value.dtype == "handle":
                return [node, "reduce_scope", 0], options
    return args, options


def _uncounted(version: Version, args: list[Any], options: dict[str, Any]) -> object:
    start = 1 if "dtype" in options else 2
    match args[start:]:
        case [IntImm(dtype="uint32", value=count), *rest] if count == len(rest):
            return args[:start] + rest, options
    return args, options


def _intrinsic_name(version: Version, args: list[Any], options: dict[str, Any]) -> object:
    return [*args[:1], *map(_key, args[1:2]), *args[2:]], options


def _own_data(version: Version, args: list[Any], options: dict[str, Any]) -> object:
    if options.get("data") is not None:
        raise IRError(SHARED_DATA)
    return args, options


def _block_buffer(version: Version, newest: Contextual) -> Contextual:
    """Its `data` can only be its own pointer, which the dump had to declare ahead."""

    def allocate(reader: Reader, /, *args: object, **options: object) -> object:
        builder, data = builder_of(reader), options.get("data")
        buffer = newest.function(reader, *args, **options)
        assert isinstance(buffer, Buffer)
        if isinstance(data, Var) and data not in builder.params and data not in builder.matched:
            builder.matched[data] = buffer
        elif buffer.name:
            builder.declared_ahead.add(buffer)
        elif data is not None:
            raise IRError(SHARED_DATA)
        return buffer

    return Contextual(allocate)


def _buffer(version: Version, newest: Any) -> object:
    return type(newest)(partial(definitions.free_buffer, version))


ATTRIBUTE_HOLDERS = "T.func_attr T.sblock_attr T.target R.func_attr I.module_attrs I.vdevice"
LOOPS = "T.serial T.parallel T.vectorized T.unroll T.thread_binding"
# In a version with the habit, these names have the form.
FORMS: tuple[tuple[str, str, Callable[[Version, Any], object]], ...] = (
    ("predicates", "T.prim_func", _prim_func),
    ("pointer_reductions", "T.attr", _with_arguments(_reduction)),
    ("pointer_variables", "T.Buffer T.buffer T.buffer_decl", _buffer),
    ("pointer_variables", "T.match_buffer", _with_arguments(_own_data)),
    ("pointer_variables", "T.sblock_alloc_buffer", _block_buffer),
    ("tir_namespace", f"{ATTRIBUTE_HOLDERS} {LOOPS}", _with_arguments(_attributes)),
    ("tir_namespace", "T.call_llvm_intrin T.call_llvm_pure_intrin", _with_arguments(_uncounted)),
    ("tir_namespace", "T.call_intrin", _with_arguments(_intrinsic_name)),
    ("nested_definitions", "T.LetStmt", _instead(definitions.let)),
    ("nested_definitions", "T.allocate", _instead(definitions.allocate)),
    ("nested_definitions", "T.allocate_const", _instead(definitions.allocate_const)),
    ("nested_definitions", "T.decl_buffer", _instead(definitions.declare)),
    ("nested_definitions", "T.realize", _instead(definitions.realize)),
)
