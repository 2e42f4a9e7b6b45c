"""TIR's statements. A definition, such as `Bind`, holds for the rest of its sequence."""

from collections.abc import Iterable
from typing import Any

from irdsl.ir.attrs import EMPTY, Attrs
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import (
    BaseFunc,
    Expr,
    IntImm,
    Operand,
    Operands,
    OptionalScalar,
    PrimExpr,
    Scalars,
    Statement,
    Var,
    Variable,
)
from irdsl.ir.fields import IRError, Many, binds, field, ignored
from irdsl.ir.node import node
from irdsl.ir.tensor_types import FuncType, ShapeExpr, TensorType
from irdsl.ir.types import ANY, VOID, PointerType, PrimType, Type, TypeOrDtype, is_void_type

from .buffer import Buffer, BufferRegion, MatchBufferRegion, access_dtype
from .prim import Call, IterVar, require_boolean

LOOP_KINDS = ("serial", "parallel", "vectorized", "unroll", "thread_binding")


@node()
class Stmt(Statement):
    """A statement of TIR."""


@node("tirx.SeqStmt")
class SeqStmt(Stmt):
    """Two or more statements. `sequence` takes any number."""

    seq: Many[Stmt]

    def _settle(self) -> None:
        if SeqStmt in map(type, self.seq):
            self.seq = tuple(inner for outer in self.seq for inner in statements(outer))
        if len(self.seq) < 2:
            raise IRError("a SeqStmt holds at least two statements")


@node("tirx.Evaluate")
class Evaluate(Stmt):
    """An expression as a statement. `T.evaluate(0)` does nothing."""

    value: Operand

    def _settle(self) -> None:
        if isinstance(self.value, Buffer):
            raise IRError("a buffer cannot be evaluated; its pointer is `.data`")


@node("tirx.Bind")
class Bind(Stmt):
    """`var: T.let = value`, which holds for the rest of its sequence."""

    var: Var = binds()
    value: Operand

    def _settle(self) -> None:
        if isinstance(self.value, PrimExpr) and self.var.dtype != self.value.dtype:
            raise IRError(f"cannot bind a {self.value.dtype} to a {self.var.dtype} variable")


@node("tirx.BufferStore")
class BufferStore(Stmt):
    """`buffer[indices] = value`."""

    buffer: Buffer
    value: PrimExpr
    indices: Scalars

    def _settle(self) -> None:
        if (dtype := access_dtype(self.buffer, self.indices)) != self.value.dtype:
            raise IRError(f"cannot store a {self.value.dtype} where a {dtype} is expected")


@node("tirx.AllocBuffer")
class AllocBuffer(Stmt):
    """Allocates a buffer. `spelling` is the name that an old TVM used, such as `allocate`."""

    buffer: Buffer = binds(pattern=True)
    annotations: Attrs = EMPTY
    spelling: str = ignored(default="")


@node("tirx.DeclBuffer")
class DeclBuffer(Stmt):
    """A view of memory that exists already."""

    buffer: Buffer = binds(pattern=True)
    data: Expr
    spelling: str = ignored(default="")


@node("tirx.AttrStmt")
class AttrStmt(Stmt):
    """An annotation of its body. A thread launch is one whose `node` is the thread's IterVar."""

    node: Any
    attr_key: str
    value: PrimExpr
    body: Stmt


@node("tirx.AssertStmt")
class AssertStmt(Stmt):
    """`assert condition, (error_kind, message_parts)`."""

    condition: PrimExpr
    error_kind: str = "RuntimeError"
    message_parts: Operands = field(default=())

    def _settle(self) -> None:
        require_boolean(self.condition, "an asserted condition")


@node("tirx.IfThenElse")
class IfThenElse(Stmt):
    """An `if` statement."""

    condition: PrimExpr
    then_case: Stmt
    else_case: Stmt | None = None


@node("tirx.For")
class For(Stmt):
    """A loop, whose `kind` is "serial", "parallel", "vectorized", "unroll" or "thread_binding".

    In the last kind, `thread_binding` is the thread's tag, such as "threadIdx.x".
    """

    loop_var: Var = binds()
    min: PrimExpr
    extent: PrimExpr
    kind: str
    body: Stmt
    thread_binding: str | None = None
    annotations: Attrs = EMPTY
    step: OptionalScalar = field(default=None)

    def _settle(self) -> None:
        dtype = self.loop_var.dtype
        if dtype != "int64" and not (data_type(dtype).is_integer and data_type(dtype).is_scalar):
            raise IRError(f"a loop counts in integers, not in {dtype}")
        if self.kind not in LOOP_KINDS:
            raise IRError(f"a loop's kind is one of {', '.join(LOOP_KINDS)}")
        if (self.kind == "thread_binding") != (self.thread_binding is not None):
            raise IRError("a loop has a thread exactly when its kind is thread_binding")
        if not dtype == self.min.dtype == self.extent.dtype or self.step:
            self.min, self.extent = _bound(self.min, dtype), _bound(self.extent, dtype)
            self.step = self.step and _bound(self.step, dtype)


@node("tirx.While")
class While(Stmt):
    """A `while` loop."""

    condition: PrimExpr
    body: Stmt


@node("tirx.Return")
class Return(Stmt):
    """`return value`."""

    value: Operand


@node("s_tir.SBlock")
class SBlock(Stmt):
    """A block, with its axes and the regions that it reads and writes."""

    iter_vars: Many[IterVar]
    reads: Many[BufferRegion]
    writes: Many[BufferRegion]
    name_hint: str = ignored()
    body: Stmt
    init: Stmt | None = None
    alloc_buffers: Many[Buffer] = binds(default=(), pattern=True)
    match_buffers: Many[MatchBufferRegion] = binds(default=())
    annotations: Attrs = EMPTY


@node("s_tir.SBlockRealize")
class SBlockRealize(Stmt):
    """A block with a value for each axis, as `with T.sblock(...)` gives it."""

    iter_values: Scalars
    predicate: PrimExpr
    block: SBlock

    def _settle(self) -> None:
        require_boolean(self.predicate, "a block's predicate")
        if len(self.iter_values) != len(self.block.iter_vars):
            raise IRError("a block needs one value for each of its axes")


# The attribute that each option of `@T.prim_func` stands for.
OPTION_ATTRS = {"s_tir": "s_tir", "persistent": "tirx.persistent_kernel"}


@node("tirx.PrimFunc")
class PrimFunc(BaseFunc):
    """A function of TIR.

    A public one has the attribute `global_symbol`, and one with blocks has `s_tir`.
    `handle_names` are the parameters' names where T.match_buffer gave the buffers others.
    """

    params: Many[Variable] = binds(pattern=True)
    body: Stmt
    ret_type: TypeOrDtype = field(default=VOID)
    attrs: Attrs = EMPTY
    handle_names: Many[str] = ignored(default=())

    @property
    def ty(self) -> FuncType:
        return signature_type(self.params, self.ret_type)


def signature_type(params: Iterable[Variable], ret_type: Type) -> FuncType:
    """How Relax sees a PrimFunc: buffers are tensors, and a pointer may be anything."""
    result = ret_type if isinstance(ret_type, PrimType) or is_void_type(ret_type) else ANY
    return FuncType(tuple(_seen_from_relax(param) for param in params), result, purity=False)


def _seen_from_relax(param: Variable) -> Type:
    if isinstance(param, Buffer):
        return TensorType(ShapeExpr(param.shape), param.dtype)
    return ANY if isinstance(param.ty, PointerType) else param.ty


def statements(stmt: Stmt) -> tuple[Stmt, ...]:
    """The statements of a body, be they one or several."""
    return stmt.seq if isinstance(stmt, SeqStmt) else (stmt,)


def sequence(stmts: Iterable[Stmt]) -> Stmt:
    """One statement that runs all the given ones. With none, it does nothing."""
    flat = [inner for outer in stmts for inner in statements(outer)]
    if len(flat) > 1:
        return SeqStmt(tuple(flat))
    return flat[0] if flat else Evaluate(IntImm("int32", 0))


def _bound(value: PrimExpr, dtype: str) -> PrimExpr:
    if value.dtype == dtype:
        return value
    if isinstance(value, IntImm):
        return IntImm(dtype, value.value)
    raise IRError(f"a loop over {dtype} has a bound of {value.dtype}")


# The statements of TVM's forks. Each keeps the call that wrote it, whose meaning is not known.


@node("tirx.UnknownScope")
class UnknownScope(Stmt):
    """`with call as variables:`, or with `is_loop`, `for variables in call:`."""

    call: Call
    variables: tuple[Variable, ...] = binds()
    body: Stmt
    is_loop: bool = False


@node("tirx.UnknownBuffer")
class UnknownBuffer(Stmt):
    """`buffer = call`, where the call gives a shape and a dtype."""

    call: Call
    buffer: Buffer = binds()
