"""Blocks."""

from __future__ import annotations

from itertools import groupby

from irdsl.dialects.tir.arith.simplify import same
from irdsl.dialects.tir.nodes.prim import IterVar
from irdsl.dialects.tir.nodes.stmt import SBlock, SBlockRealize
from irdsl.ir.expr import PrimExpr
from irdsl.ir.fields import IRError
from irdsl.printer import STATEMENTS, Printer
from irdsl.syntax import tree

from .buffers import declaration, define_buffer
from .expressions import is_constant
from .ranges import exact_range, range_end, starts_at_zero
from .state import State
from .statements import block_of, emit_body

AXIS_NAMES = {"DataPar": "spatial", "CommReduce": "reduce", "Ordered": "scan", "Opaque": "opaque"}
REMAP_LETTERS = {"DataPar": "S", "CommReduce": "R"}


@STATEMENTS.register(SBlockRealize)
def _realized(p: Printer, realize: SBlockRealize) -> None:
    block = realize.block
    p.open()
    axes = zip(block.iter_vars, realize.iter_values, strict=True)
    for remapped, group in groupby(axes, lambda pair: _follows_loop(p, *pair)):
        pairs = list(group)
        if remapped and len(pairs) > 1:
            _remap(p, pairs)
        else:
            for axis, value in pairs:
                _axis(p, axis, value)
    if not is_constant(realize.predicate, 1, "bool"):
        p.emit(tree.ExprStmt(p.call("T.where", realize.predicate)))
    _contents(p, block)
    p.emit(tree.With([(p.call("T.sblock", block.name_hint), None)], p.close()))


@STATEMENTS.register(SBlock)
def _unrealized(p: Printer, block: SBlock) -> None:
    p.open()
    for axis in block.iter_vars:
        _axis(p, axis)
    _contents(p, block)
    p.emit(tree.With([(p.call("T.sblock", block.name_hint, no_realize=True), None)], p.close()))


def _follows_loop(p: Printer, axis: IterVar, value: PrimExpr) -> bool:
    loop, domain = p.state[State].loops.get(value), axis.dom
    if loop is None or domain is None or axis.iter_type not in REMAP_LETTERS:
        return False
    if domain.min is loop.min and domain.extent is loop.extent:
        return True
    return same(domain.min, loop.min) and same(domain.extent, loop.extent)


def _remap(p: Printer, pairs: list[tuple[IterVar, PrimExpr]]) -> None:
    kinds = "".join([REMAP_LETTERS[axis.iter_type] for axis, _ in pairs])
    loops = tree.List([p.expr(value) for _, value in pairs])
    names = tree.Tuple([p.define(axis.var) for axis, _ in pairs])
    p.emit(tree.Assign([names], p.call("T.axis.remap", kinds, loops)))


def _axis(p: Printer, axis: IterVar, *value: PrimExpr) -> None:
    domain = axis.dom
    if domain is None or axis.iter_type not in AXIS_NAMES:
        raise IRError(f"a block's axis cannot be {axis.iter_type}, or lack a domain")
    if starts_at_zero(domain):
        shown = p.expr(domain.extent)
    elif stop := range_end(domain):
        shown = tree.Tuple(p.exprs((domain.min, stop)))
    else:
        shown = exact_range(p, domain)
    dtype = {} if axis.var.dtype in ("int32", "int64") else {"dtype": axis.var.dtype}
    made = p.call(f"T.axis.{AXIS_NAMES[axis.iter_type]}", shown, *value, **dtype)
    p.emit(tree.Assign([p.define(axis.var)], made))


def _contents(p: Printer, block: SBlock) -> None:
    p.emit(tree.ExprStmt(tree.Call(p.paths["T.reads"], p.exprs(block.reads), [])))
    p.emit(tree.ExprStmt(tree.Call(p.paths["T.writes"], p.exprs(block.writes), [])))
    if block.annotations:
        p.emit(tree.ExprStmt(p.call("T.sblock_attr", block.annotations)))
    allocate(p, block)
    for match in block.match_buffers:
        source, dtype = p.expr(match.source), match.buffer.ty.symbol_dtype
        define_buffer(p, match.buffer, "T.match_buffer", source, stride_dtype=dtype)
    if block.init:
        p.emit(tree.With([(p.call("T.init"), None)], block_of(p, block.init)))
    emit_body(p, block.body)


def allocate(p: Printer, block: SBlock) -> None:
    for buffer in block.alloc_buffers:
        if buffer not in p.undefined:
            pointer = p.state[State].pointers.get(buffer)
            define_buffer(p, buffer, "T.sblock_alloc_buffer", data=pointer)
            continue
        name = p.expr(buffer)  # an annotation above has named it, so it is declared there
        assert isinstance(name, tree.Name)
        args, options = declaration(p, buffer, name, buffer.data)
        p.emit(tree.Assign([name], p.call("T.sblock_alloc_buffer", *args, **options)))
