"""`T.attr`, thread launches and hints: the statements that annotate a body."""

from __future__ import annotations

from irdsl.dialects import TIR
from irdsl.dialects.tir.arith.casts import Operand
from irdsl.dialects.tir.nodes.prim import IterVar
from irdsl.dialects.tir.nodes.stmt import AttrStmt, Stmt
from irdsl.ir.attrs import Attrs, freeze
from irdsl.ir.expr import IntImm, PrimExpr, Range, Var, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.types import prim_type
from irdsl.reader.bodies import Header
from irdsl.reader.context import Reader

from .builder import builder_of, header


def _annotating(node: object, pairs: list[tuple[str, PrimExpr]], value: object = None) -> Header:
    def wrap(body: Stmt) -> Stmt:
        for key, item in reversed(pairs):
            body = AttrStmt(node, key, item, body, span=body.span)
        return body

    if not all(isinstance(key, str) for key, _ in pairs):
        raise IRError("an attribute's key is a string")
    return header(wrap, value)


@TIR.function("attr")
def _attr(node_or_dict: object, attr_key: str | None = None, value: object = None) -> Header:
    if isinstance(node_or_dict, dict) and attr_key is None:
        return _annotating(0, [(key, as_prim(item)) for key, item in node_or_dict.items()])
    if attr_key is None or value is None:
        raise IRError("T.attr takes a dict, or a node, a key and a value")
    return _annotating(freeze(node_or_dict), [(attr_key, as_prim(value))])


@TIR.function("hint")
def _hint(message: str = "", **attrs: object) -> Header:
    node = Attrs.convert({"message": message, **attrs} if message else attrs)
    return _annotating(node, [("tirx_hint", as_prim(1))])


@TIR.function("device_entry")
def _device_entry() -> Header:
    return _annotating(0, [("tirx.device_entry", as_prim(True))])


@TIR.contextual("env_thread")
def _env_thread(reader: Reader, thread_tag: str, dtype: str = "int32") -> Var:
    var = Var("", prim_type(dtype))
    builder_of(reader).threads[var] = IterVar(None, var, "ThreadIndex", thread_tag)
    return var


@TIR.contextual("launch_thread")
def _launch_thread(reader: Reader, thread: str | None, extent: Operand) -> Header:
    """A thread's first launch gives it its domain."""
    builder, size = builder_of(reader), as_prim(extent)
    threads = builder.threads
    var = _env_thread(reader, thread, size.dtype) if isinstance(thread, str) else thread
    if isinstance(var, Var) and var not in builder.loops and var not in builder.params:
        threads.setdefault(var, IterVar(None, var, "ThreadIndex", ""))  # the dump lost its tag
    if var not in threads:
        raise IRError("T.launch_thread takes a thread's tag, or a variable from T.env_thread")
    if threads[var].dom is None:
        threads[var] = threads[var].replace(dom=Range(IntImm(size.dtype, 0), size))
    key = "virtual_thread" if threads[var].thread_tag == "vthread" else "thread_extent"
    return _annotating(threads[var], [(key, size)], var)
