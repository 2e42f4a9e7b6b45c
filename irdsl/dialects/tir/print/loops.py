"""Loops."""

from __future__ import annotations

from irdsl.dialects.tir.nodes.stmt import For, Stmt
from irdsl.ir.expr import IntImm, Range
from irdsl.printer import STATEMENTS, Printer, one_or_tuple
from irdsl.syntax import tree

from .buffers import variables_in
from .ranges import exact_range, range_end
from .state import State
from .statements import emit_body


@STATEMENTS.register(For)
def _loop(p: Printer, loop: For) -> None:
    nest = _grid(loop)
    header = _header(p, loop) if len(nest) < 2 else None
    if header is None:
        header = p.call("T.grid", *p.exprs(tuple([each.extent for each in nest])))
    else:
        nest = [loop]
    p.open()
    names = [p.define(each.loop_var) for each in nest]
    p.state[State].loops.update((each.loop_var, each) for each in nest)
    emit_body(p, nest[-1].body)
    p.emit(tree.For(one_or_tuple(names), header, p.close()))


def _grid(loop: Stmt) -> list[For]:
    """The plain loops from zero that nest directly, none depending on another."""
    nest: list[For] = []
    while type(loop) is For and _is_plain(loop):
        if nest and not {each.loop_var for each in nest}.isdisjoint(variables_in(loop.extent)):
            break
        nest.append(loop)
        loop = loop.body
    return nest


def counts_from_zero(loop: For) -> bool:
    return type(loop.min) is IntImm and loop.min.value == 0 and loop.step is None


def _is_plain(loop: For) -> bool:
    return loop.kind == "serial" and not loop.annotations and counts_from_zero(loop)


def _header(p: Printer, loop: For) -> tree.Expr | None:
    """None for a loop whose extent only `T.grid` would leave as it is."""
    domain, from_zero = Range(loop.min, loop.extent), counts_from_zero(loop)
    stop = loop.extent if type(loop.extent) is IntImm and from_zero else range_end(domain)
    if stop is None and _is_plain(loop):
        return None
    args: list[object] = [stop] if from_zero else [loop.min, stop]
    if stop is None:
        args = [exact_range(p, domain)]
    elif loop.kind == "serial" and not loop.annotations:
        return p.call("range", *args, *([loop.step] if loop.step else []))
    options: dict[str, object] = {"thread": loop.thread_binding} if loop.thread_binding else {}
    options |= _annotations(loop) | ({"step": loop.step} if loop.step else {})
    return p.call(f"T.{loop.kind}", *args, **options)


def _annotations(loop: For) -> dict[str, object]:
    notes = loop.annotations
    if loop.kind == "serial" and len(notes) == 1:
        if notes.get("disable_unroll") is True:
            return {"unroll": False}
        if isinstance(notes.get("pragma_unroll"), int) and notes["pragma_unroll"] > 0:
            return {"unroll": notes["pragma_unroll"]}
    return {"annotations": notes} if notes else {}
