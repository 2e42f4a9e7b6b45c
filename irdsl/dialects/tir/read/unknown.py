"""Names that no dialect knows, where a scope, a loop or a buffer is expected.

One that is close to a name of that kind is a typo, and an error. Any other is taken for a fork's.
"""

from __future__ import annotations

from collections.abc import Sequence

from irdsl.dialects.tir import intrinsics
from irdsl.dialects.tir.intrinsics.table import is_known
from irdsl.dialects.tir.nodes.buffer import Buffer
from irdsl.dialects.tir.nodes.prim import Call, Verbatim
from irdsl.dialects.tir.nodes.stmt import LOOP_KINDS, UnknownBuffer, UnknownScope
from irdsl.ir.expr import Op, PrimExpr, StringImm, Var, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.types import prim_type
from irdsl.reader.bodies import Header, Variables
from irdsl.reader.context import Reader

from .blocks import AXIS_KINDS
from .buffers import new_buffer
from .builder import builder_of, joined

LOOPS = ("grid", *LOOP_KINDS)
SCOPES = ("sblock", "init", "attr", "launch_thread", "Assert")
BUFFERS = ("alloc_buffer", "sblock_alloc_buffer", "decl_buffer", "match_buffer", "Buffer")
REMOVED_SCOPES = ("LetStmt", "allocate", "allocate_const", "realize")
SIMILARITY = 0.75  # as of `gird` and `grid`


def unknown_call(reader: Reader, name: str, args: list[object], options: dict[str, object]) -> Call:
    if name.startswith("axis."):
        _refuse_typo(name, [f"axis.{it}" for it in (*AXIS_KINDS, "remap")], similarity=0)
    return intrinsics.generic_call(name, args, options)


def unknown_name(call: Call) -> str | None:
    if not isinstance(call.op, Op) or is_known(call.op.name):
        return None
    return call.op.name.removeprefix("tirx.")


def _refuse_typo(name: str, known: Sequence[str], similarity: float = SIMILARITY) -> None:
    from difflib import get_close_matches

    for meant in get_close_matches(name[:80], known, n=1, cutoff=similarity):
        raise IRError(f"unknown name T.{name}; did you mean 'T.{meant}'?")


def unknown_header(reader: Reader, call: object, keyword: str) -> Header | None:
    """That of a `with` or a `for` whose call is unknown."""
    name = unknown_name(call) if isinstance(call, Call) else None
    if not (name and isinstance(call, Call)) or name in REMOVED_SCOPES:
        return None
    _refuse_typo(name, LOOPS if keyword == "for" else SCOPES)
    variables: list[Variable] = []

    def make(count: int) -> list[Variable]:
        buffer = _buffer_of(reader, call) if count == 1 and keyword == "with" else None
        variables.extend(
            [buffer] if buffer else (Var("", prim_type("int32")) for _ in range(count))
        )
        return variables

    return Header(
        lambda body: UnknownScope(call, tuple(variables), joined(body), keyword == "for"),
        Variables(make),
        keyword=keyword,
    )


def unknown_buffer(reader: Reader, call: object) -> Buffer | None:
    """Define the buffer that an assigned call makes, if the call is unknown and looks so."""
    if not (isinstance(call, Call) and (buffer := _buffer_of(reader, call))):
        return None
    builder_of(reader).emit(reader, UnknownBuffer(call, buffer), reader.at)
    return buffer


def _buffer_of(reader: Reader, call: Call) -> Buffer | None:
    """It takes a shape first, and then a dtype unless its name says that it allocates."""
    if not (call.args and isinstance(call.args[0], Verbatim) and (name := unknown_name(call))):
        return None
    shape = call.args[0].value
    if not (isinstance(shape, tuple) and all(isinstance(it, int | PrimExpr) for it in shape)):
        return None
    _refuse_typo(name, BUFFERS, similarity=0.85)
    texts = [call.attrs.get("dtype"), *(it.value for it in call.args if isinstance(it, StringImm))]
    has_dtype = call.dtype in texts
    if name in REMOVED_SCOPES or not (has_dtype or "alloc" in name):
        return None
    buffer = new_buffer(reader, shape, call.dtype if has_dtype else "float32")
    builder_of(reader).visible.add(buffer)
    return buffer
