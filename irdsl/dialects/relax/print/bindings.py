"""Bindings, their blocks, and branches."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import (
    Binding,
    BindingBlock,
    Call,
    DataflowBlock,
    Function,
    If,
    MatchCast,
    SeqExpr,
    Var,
    VarBinding,
)
from irdsl.dialects.relax.operators.shapes import alike
from irdsl.ir.expr import Expr, IntImm, MetadataRef, Op, Variable
from irdsl.ir.types import PrimType, Type, is_void_type
from irdsl.printer import EXPRESSIONS, FUNCTIONS, STATEMENTS, Printer
from irdsl.syntax import tree

from .calls import call_doc, inferred
from .scope import close, define, scope_of
from .types import annotation
from .values import bare, operand

# The variable that both branches bind: its name, its annotation and its type.
Result = tuple[tree.Name, tree.Expr, Type]

FLAT_DEPTH = 40  # from here on an `if` in an `else` is an `elif`, as Python stops at 100 blocks

# Their `out_ty` says it all, so TVM gives them no annotation.
SELF_DESCRIBING = ("relax.call_tir", "relax.call_dps_packed")


def emit_blocks(p: Printer, blocks: tuple[BindingBlock, ...]) -> None:
    after_plain = False
    for block in blocks:
        plain = not isinstance(block, DataflowBlock)
        if plain and block.bindings and not after_plain:
            _bindings(p, block)
        else:
            _with_block(p, block)
        after_plain = plain


@STATEMENTS.register(BindingBlock)
def _bindings(p: Printer, block: BindingBlock) -> None:
    is_dataflow = isinstance(block, DataflowBlock)
    for binding in block.bindings:
        _binding(p, binding, is_output=is_dataflow and not binding.var.in_dataflow)


@STATEMENTS.register(DataflowBlock)
def _with_block(p: Printer, block: BindingBlock) -> None:
    """The names stay taken after the block, as in TVM."""
    outer, is_dataflow = p.levels[-1], isinstance(block, DataflowBlock)
    p.open()
    _bindings(p, block)
    if is_dataflow:
        outputs = [binding.var for binding in block.bindings if not binding.var.in_dataflow]
        p.emit(tree.ExprStmt(p.call("R.output", *outputs)))
    level = p.levels.pop()
    outer.names += level.names
    outer.variables += level.variables
    header = p.call("R.dataflow" if is_dataflow else "R.BindingBlock")
    p.emit(tree.With([(header, None)], level.statements))


@STATEMENTS.register(VarBinding, MatchCast)
def _binding(p: Printer, binding: Binding, is_output: bool = False) -> None:
    var, value = binding.var, binding.value
    if isinstance(binding, MatchCast):
        ty = annotation(p, var.ty)
        doc: tree.Expr = p.call("R.match_cast", operand(p, value), binding.ty)
        return p.emit(tree.AnnAssign(define(p, var), ty, doc))
    if isinstance(value, (If, SeqExpr, Function)):
        return p.nested(_compound, var, value)
    scope, doc = scope_of(p), _right_side(p, value, var.ty)
    if (
        is_void_type(var.ty)
        and is_void_type(value.ty)
        and not (is_output or (scope and var in scope.used))
    ):
        return p.emit(tree.ExprStmt(doc))
    if isinstance(value, Call) and _describes_itself(value, var.ty):
        return p.emit(tree.Assign([define(p, var)], doc))
    advisory = not (isinstance(value, Call | MetadataRef) or (scope and scope.exact))
    ty = annotation(p, var.ty, advisory)
    p.emit(tree.AnnAssign(define(p, var), ty, doc))


def _right_side(p: Printer, value: Expr, ty: Type) -> tree.Expr:
    """A call, an omitted constant and a bare number take their type from the annotation."""
    if isinstance(value, (Call, MetadataRef, IntImm)) and not alike(value.ty, ty):
        if isinstance(value, IntImm):
            return p.expr(value)
        return p.call("R.with_type", _right_side(p, value, value.ty), value.ty)
    if isinstance(value, Call):
        return call_doc(p, value)
    if isinstance(value, MetadataRef):
        return p.metadata.reference(value)
    return bare(value) if isinstance(value, IntImm) and isinstance(ty, PrimType) else p.expr(value)


def _describes_itself(call: Call, ty: Type) -> bool:
    named = isinstance(call.op, Op) and call.op.name in SELF_DESCRIBING
    return named and alike(ty, call.ty) and alike(ty, inferred(call))


def _compound(p: Printer, var: Variable, value: If | SeqExpr | Function) -> None:
    if isinstance(value, Function):
        definition = FUNCTIONS[Function](p, value, define(p, var).id)
        p.emit(definition)
        return p.emit(tree.Blank())
    scope = scope_of(p)
    ty = annotation(p, var.ty, advisory=not (scope and scope.exact))
    result = define(p, var), ty, var.ty
    if isinstance(value, If):
        return _if(p, value, result)
    p.emit(tree.With([(p.call("R.SeqExpr"), None)], _branch(p, value, result)))


def _branch(p: Printer, branch: SeqExpr, result: Result | None) -> list[tree.Stmt]:
    p.open()
    emit_blocks(p, branch.blocks)
    if result:
        name, written, ty = result
        p.emit(tree.AnnAssign(name, written, _right_side(p, branch.body, ty)))
    else:
        p.emit(tree.ExprStmt(operand(p, branch.body)))
    return close(p)


@EXPRESSIONS.register(If, SeqExpr, Function)
def _inlined(p: Printer, value: If | SeqExpr | Function) -> tree.Expr:
    """Python has no expression for these, so each is bound first and then taken back."""
    temporary = Var("nested", value.ty)
    _compound(p, temporary, value)
    return p.call("R.inline", temporary)


@STATEMENTS.register(SeqExpr)
def _lone_sequence(p: Printer, sequence: SeqExpr) -> None:
    emit_blocks(p, sequence.blocks)
    p.emit(tree.ExprStmt(operand(p, sequence.body)))


@STATEMENTS.register(If)
def _if(p: Printer, node: If, result: Result | None = None) -> None:
    condition = operand(p, node.cond)
    then = _branch(p, node.true_branch, result)
    if result and len(p.levels) > FLAT_DEPTH and (inner := _only_if(node.false_branch, result[2])):
        p.open()
        p.nested(_if, inner, result)
        return p.emit(tree.If(condition, then, close(p)))
    p.emit(tree.If(condition, then, _branch(p, node.false_branch, result)))


def _only_if(branch: SeqExpr, ty: Type) -> If | None:
    """The `if` that is all of a branch, and so can be written as an `elif`."""
    match branch.blocks:
        case [BindingBlock(bindings=[VarBinding(var=var, value=If() as inner)])]:
            return inner if var is branch.body and alike(var.ty, ty) else None
    return None
