"""What older versions meant by the names under `T.`."""

from __future__ import annotations

from functools import partial

from irdsl.dialects.tir.arith.casts import Operand
from irdsl.dialects.tir.intrinsics import pointers
from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import Call, is_call
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.dialects.tir.read.builder import Builder
from irdsl.dialects.tir.read.function import read_signature
from irdsl.dialects.tir.read.statements import STATEMENTS
from irdsl.ir.expr import BaseFunc, IntImm, Op
from irdsl.ir.traverse import rewrite
from irdsl.reader.context import Reader, Signature
from irdsl.reader.functions import Decorator
from irdsl.reader.library import lookup_path
from irdsl.syntax import tree
from irdsl.versions import Version
from irdsl.versions.differences import new_key

from .definitions import LETS, NestingBuilder, without_placeholders
from .names import MEANINGS, Newest, calling, record_size_variable, with_size_variables, wraps


@MEANINGS.add(Version.predicates, "T.prim_func")
def _prim_func(version: Version, newest: Decorator) -> Decorator:
    options = newest.options | ({"s_tir": True} if version.only_s_tir else {})
    return Decorator(partial(_signature, version), **options)


def _signature(
    version: Version, reader: Reader, part: tree.FunctionDef, options: dict[str, object]
) -> Signature:
    s_tir, statements = bool(options["s_tir"]), LETS if version.only_s_tir else STATEMENTS
    builder = NestingBuilder(s_tir) if version.nested_definitions else Builder(statements, s_tir)
    builder.statements = with_size_variables(builder.statements, builder.attrs)
    builder.methods = {"vload": partial(_load, reader), "vstore": partial(_store, reader)}
    signature = read_signature(reader, part, options, builder)
    for variable, parameter in zip(builder.params, part.parameters, strict=False):
        record_size_variable(builder.attrs, variable, parameter.annotation)

    def define() -> BaseFunc:
        function = signature.define()
        assert isinstance(function, PrimFunc)
        if builder.declared_ahead and version.nested_definitions:
            function = rewrite(function, partial(without_placeholders, builder.declared_ahead))
        if version.explicit_symbols and "global_symbol" not in builder.attrs:
            return function.replace(attrs=function.attrs.without("global_symbol"))
        return function

    return signature._replace(define=define)


def _load(
    reader: Reader, buffer: Buffer, begin: object, dtype: object = None, predicate: object = None
) -> object:
    load, masked = pointers.vload(buffer, begin, dtype), calling(lookup_path("T.masked_load"))
    return (
        load if predicate is None else masked(reader, load.dtype, buffer, *load.indices, predicate)
    )


def _store(
    reader: Reader, buffer: Buffer, begin: object, value: Operand, predicate: object = None
) -> object:
    store, masked = pointers.vstore(buffer, begin, value), calling(lookup_path("T.masked_store"))
    if predicate is None:
        return store
    return masked(reader, buffer, store.value, *store.indices, predicate)


@wraps(Version.pointer_reductions, "T.attr")
def _attribute(newest: Newest, reader: Reader, /, *args: object, **options: object) -> object:
    match args:
        case [node, "reduce_scope", Call(args=[IntImm(dtype="uint64", value=0)]) as value]:
            if is_call(value, "tirx.reinterpret") and value.dtype == "handle":
                args = node, "reduce_scope", 0
    return newest(reader, *args, **options)


@wraps(Version.tir_namespace, "T.call_llvm_intrin T.call_llvm_pure_intrin")
def _uncounted(newest: Newest, reader: Reader, /, *args: object, **options: object) -> object:
    start = 1 if "dtype" in options else 2
    match args[start:]:
        case [IntImm(dtype="uint32", value=count), *rest] if count == len(rest):
            args = (*args[:start], *rest)
    return newest(reader, *args, **options)


@wraps(Version.tir_namespace, "T.call_intrin")
def _intrinsic(newest: Newest, reader: Reader, /, *args: object, **options: object) -> object:
    return newest(reader, *args[:1], *map(new_key, args[1:2]), *args[2:], **options)


@wraps(Version.pointer_variables, "T.Call")
def _call(newest: Newest, reader: Reader, /, *args: object, **options: object) -> object:
    """The dtype came first."""
    match args:
        case [dtype, Op(name=op) | str(op), list() | tuple() as operands, *attrs]:
            return newest(reader, new_key(op), operands, *attrs, ret_ty=dtype, **options)
    return newest(reader, *args, **options)
