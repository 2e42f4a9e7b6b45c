"""What makes TIR ill-formed, or suspect."""

from __future__ import annotations

import re
from collections.abc import Sequence

from irdsl.dialects import TIR
from irdsl.ir.display import show
from irdsl.ir.errors import counted
from irdsl.ir.expr import Cast, GlobalVar, IntImm, Op, PrimExpr, StringImm, Variable
from irdsl.ir.module import IRModule
from irdsl.ir.scope import Visit
from irdsl.ir.span import Span
from irdsl.ir.traverse import bottom_up
from irdsl.verify.checker import CHECKERS, Checker

from . import lints  # noqa: F401
from .arith.refold import operands
from .arith.simplify import prove_different
from .intrinsics import table
from .lints.accesses import declared_at
from .nodes import prim, stmt
from .nodes.buffer import Buffer, BufferLoad, BufferRegion, MatchBufferRegion

TIR.codes |= {
    "unbound-loop-variable": "A block uses a loop's variable without binding it to an axis.",
    "missing-s-tir": "A function has blocks, but no `s_tir=True`.",
    "axis-dtype": "A block's axis is bound to something other than a signed integer.",
    "buffer-rank": "A buffer is given another number of indices than it has dimensions.",
    "stride-count": "A buffer has another number of strides than dimensions.",
    "buffer-mismatch": "A matched buffer does not fit the region that it views.",
    "float-index": "A buffer is indexed by a float.",
    "shadowing-assignment": "An assignment makes a new variable, and leaves the old unchanged.",
    "bad-operands": "An intrinsic or a cast cannot take these operands.",
    "argument-count": "A PrimFunc is called with the wrong number of arguments.",
}

_SUBSCRIPT = re.compile(r"\w+\[[^\[\]\n]*\]")


class TirChecker(Checker):
    def __init__(self, module: IRModule | None = None, complete: bool = True) -> None:
        super().__init__(module, complete)
        self.allows_blocks = True
        self.in_inferred_regions = False
        # The enclosing blocks that have axes, and how many of them enclose each loop.
        self.blocks: list[stmt.SBlock] = []
        self.loop_depth: dict[Variable, int] = {}
        self.named: dict[str, Variable] = {}

    def define(self, var: Variable, again: bool = False) -> None:
        super().define(var, again)
        self.named[var.name] = var

    def use(self, var: Variable) -> None:
        if var not in self.live:
            super().use(var)
        elif self.blocks and self.loop_depth.get(var, len(self.blocks)) < len(self.blocks):
            del self.loop_depth[var]
            self.error(
                "unbound-loop-variable",
                f"the loop variable '{var.name}' is used inside the block "
                f"'{self.blocks[-1].name_hint}'; bind it to one of the block's axes with T.axis",
                self.name(var.name),
                [("the loop is here", var.span)],
            )

    def escape(self, var: Variable) -> str:
        if isinstance(var, Buffer) and self.in_inferred_regions:
            return (
                f"the block reads or writes '{var.name}', which does not exist outside it; "
                "make it a T.let or a T.sblock_alloc_buffer, or give T.reads and T.writes"
            )
        return super().escape(var)

    def undefined(self, var: Variable) -> str:
        if isinstance(var, Buffer):
            return f"the buffer '{var.name}' is not a parameter, and is not allocated or declared"
        return f"'{var.name}' has no value: no parameter, buffer shape, loop or let defines it"

    def function(self, function: stmt.PrimFunc) -> Visit:
        self.allows_blocks = bool(function.attrs.get("s_tir"))
        self.targets(function.attrs)
        self.distinct(function.params)
        buffers = [param for param in function.params if isinstance(param, Buffer)]
        with self.scoped("function"):
            for param in function.params:
                self.define(param)
            for buffer in buffers:
                self.define_symbols(buffer)
            for buffer in buffers:
                yield from self.layout(buffer)
            yield function.body

    def define_symbols(self, buffer: Buffer) -> None:
        """The argument gives values to the variables in the shape, and to strides and offset."""
        symbolic = (size for size in buffer.shape if type(size) is not IntImm)
        inside = (part for size in symbolic for part in bottom_up(size, operands))
        for part in (*inside, *buffer.ty.strides, buffer.ty.elem_offset):
            if isinstance(part, Variable):
                self.define(part, again=True)

    def layout(self, buffer: Buffer) -> Visit:
        ty = buffer.ty
        if ty.strides and len(ty.strides) != len(ty.shape):
            rank, strides = counted(len(ty.shape), "dimension"), counted(len(ty.strides), "stride")
            self.warn("stride-count", f"'{buffer.name}' has {rank}, but {strides}", buffer.span)
        offset = [ty.elem_offset] if ty.elem_offset else []
        return *ty.shape, *ty.strides, *offset, *ty.allocated_addr

    def allocation(self, node: stmt.AllocBuffer | stmt.DeclBuffer) -> Visit:
        if isinstance(node, stmt.DeclBuffer):
            yield node.data
        yield from self.layout(node.buffer)
        self.check_assignment(node.buffer)
        self.define(node.buffer)

    def check_assignment(self, local: Buffer) -> None:
        """`i = i + 1` looks like a store, but only a mutable local can be stored to."""
        old = self.named.get(local.name) if local.is_cell and local.span else None
        if old and old in self.live and not (isinstance(old, Buffer) and old.is_cell):
            message = f"'{old.name}' cannot be changed, so this makes a new variable of that name"
            notes = [(f"'{old.name}' is defined here", old.span)]
            self.warn("shadowing-assignment", message, local.span, notes)

    def bind(self, node: stmt.Bind) -> Visit:
        yield node.value
        self.define(node.var)

    def loop(self, loop: stmt.For) -> Visit:
        yield from (part for part in (loop.min, loop.extent, loop.step) if part)
        with self.scoped("loop"):
            self.define(loop.loop_var)
            self.loop_depth[loop.loop_var] = len(self.blocks)
            yield loop.body

    def attribute(self, node: stmt.AttrStmt) -> Visit:
        yield node.value
        self.targets(node.node)
        launches = node.attr_key in ("thread_extent", "virtual_thread")
        with self.scoped("thread launch" if launches else "`with` statement"):
            if launches and isinstance(node.node, prim.IterVar):
                self.define(node.node.var, again=True)
            elif isinstance(node.node, PrimExpr):
                yield node.node
            yield node.body

    def realize(self, node: stmt.SBlockRealize) -> Visit:
        for axis, value in zip(node.block.iter_vars, node.iter_values, strict=True):
            if not value.dtype.startswith("int"):
                message = f"an axis takes a signed integer, not {value.dtype}"
                self.error("axis-dtype", message, axis.var.span)
        return *node.iter_values, node.predicate, node.block

    def block(self, block: stmt.SBlock) -> Visit:
        if not self.allows_blocks:
            self.allows_blocks = True
            self.error(
                "missing-s-tir", "a function with blocks needs `s_tir=True` in its decorator"
            )
        with self.scoped("block"):
            for axis in block.iter_vars:
                yield from filter(None, [axis.dom])
                self.define(axis.var)
            for buffer in block.alloc_buffers:
                yield from self.layout(buffer)
                self.define(buffer)
            depth = len(self.blocks)
            self.blocks += [block] if block.iter_vars else []
            # Inferred regions have no place in the text, so the body gets the blame first.
            regions = (*block.reads, *block.writes)
            inferred = [it for it in regions if block.span and not it.span]
            yield from (it for it in regions if it.span or not block.span)
            yield from block.match_buffers
            for part in filter(None, (block.init, block.body)):
                with self.scoped("T.init" if part is block.init else "block"):
                    yield part
            self.in_inferred_regions = True
            yield from inferred
            self.in_inferred_regions = False
            del self.blocks[depth:]

    def match(self, match: MatchBufferRegion) -> Visit:
        yield match.source
        self.define_symbols(match.buffer)
        yield from self.layout(match.buffer)
        self.define(match.buffer)
        if fault := _mismatch(match.buffer, match.source):
            span = match.span or match.buffer.span
            self.error("buffer-mismatch", fault, span, declared_at(match.source.buffer))

    def cast(self, node: Cast) -> Visit:
        if isinstance(node.value, StringImm):
            self.error(
                "bad-operands",
                "a string cannot be cast; T.Cast takes the dtype first, and then the value",
            )
        return (node.value,)

    def load(self, node: BufferLoad) -> Visit:
        self.access(node.buffer, node.indices)
        return node.buffer, *node.indices

    def store(self, node: stmt.BufferStore) -> Visit:
        self.access(node.buffer, node.indices)
        return node.buffer, *node.indices, node.value

    def region(self, node: BufferRegion) -> Visit:
        if len(node.region) != len(node.buffer.shape):
            self.wrong_rank(node.buffer, len(node.region))
        return node.buffer, *node.region

    def access(self, buffer: Buffer, indices: Sequence[PrimExpr]) -> None:
        if len(indices) != len(buffer.shape):
            self.wrong_rank(buffer, len(indices))
            return
        for axis, (index, size) in enumerate(zip(indices, buffer.shape, strict=True)):
            if type(index) is IntImm and (
                index.value < 0 or (type(size) is IntImm and index.value >= size.value)
            ):
                where = f"axis {axis} of '{buffer.name}', whose size is {show(size)}"
                message = f"index {index.value} is out of bounds for {where}"
                self.warn("out-of-bounds", message, self.subscript(buffer), declared_at(buffer))
            elif "float" in index.dtype:
                message = f"'{buffer.name}' is indexed by a {index.dtype}"
                self.warn("float-index", message, self.subscript(buffer))

    def wrong_rank(self, buffer: Buffer, count: int) -> None:
        rank, given = counted(len(buffer.shape), "dimension"), counted(count, "index", "indices")
        message = f"'{buffer.name}' has {rank}, but is given {given}"
        self.error("buffer-rank", message, self.subscript(buffer), declared_at(buffer))

    def subscript(self, buffer: Buffer) -> Span | None:
        """From the buffer's name to its closing bracket, if that is plain to see."""
        name = self.name(buffer.name)
        found = name and _SUBSCRIPT.match(name.source.text, name.start)
        return name._replace(end=found.end()) if name and found else name

    def call(self, call: prim.Call) -> Visit:
        if isinstance(call.op, Op) and not table.is_known(call.op.name):
            self.unknown_operator("T", call.op.name.removeprefix("tirx."))
        elif isinstance(call.op, Op) and (fault := table.fault(call)):
            self.error("bad-operands", f"T.{call.op.name.removeprefix('tirx.')}: {fault}")
        elif isinstance(call.op, GlobalVar) and self.module and call.op.name in self.module:
            callee = self.module[call.op.name]
            if isinstance(callee, stmt.PrimFunc) and len(callee.params) != len(call.args):
                takes = counted(len(callee.params), "argument")
                message = f"'{call.op.name}' takes {takes}, but is given {len(call.args)}"
                self.warn("argument-count", message, notes=self.definition(call.op.name))
        return call.op, *call.args

    visits = {  # noqa: RUF012
        stmt.PrimFunc: function,
        stmt.AllocBuffer: allocation,
        stmt.DeclBuffer: allocation,
        stmt.Bind: bind,
        stmt.For: loop,
        stmt.While: lambda self, node: self.fields(node, "loop"),
        stmt.IfThenElse: lambda self, node: self.fields(node, "branch"),
        stmt.AttrStmt: attribute,
        stmt.SBlockRealize: realize,
        stmt.SBlock: block,
        stmt.BufferStore: store,
        stmt.SeqStmt: lambda self, node: node.seq,
        Cast: cast,
        prim.Let: lambda self, node: self.fields(node, "let"),
        prim.Reduce: lambda self, node: self.fields(node, "reduction"),
        prim.Call: call,
        BufferLoad: load,
        BufferRegion: region,
        MatchBufferRegion: match,
    }


CHECKERS.add(dict.fromkeys((stmt.PrimFunc, stmt.Stmt, PrimExpr), TirChecker))


def _mismatch(view: Buffer, source: BufferRegion) -> str | None:
    """Why a buffer cannot stand for a region of another."""
    ours, theirs = view.ty, source.buffer.ty
    both = f"'{view.name}' cannot match '{source.buffer.name}'"
    if ours.dtype != theirs.dtype:
        return f"{both}: their dtypes are {ours.dtype} and {theirs.dtype}"
    if ours.storage_scope != theirs.storage_scope:
        return f"{both}: their scopes are '{ours.storage_scope}' and '{theirs.storage_scope}'"
    if ours.data_alignment and theirs.data_alignment % ours.data_alignment:
        return f"{both}: it needs alignment {ours.data_alignment}, not {theirs.data_alignment}"
    extents = tuple(part.extent for part in source.region)
    skipped = len(extents) - len(ours.shape)
    wanted = [IntImm("int32", 1)] * skipped + list(ours.shape)
    if skipped < 0 or any(map(prove_different, wanted, extents)):
        return f"{both}: its shape is {show(ours.shape)}, but the region's is {show(extents)}"
    return None
