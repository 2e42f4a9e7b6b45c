"""Expressions and types."""

from __future__ import annotations

from irdsl.dialects.relax.print import IN_RELAX
from irdsl.dialects.relax.print.values import operand
from irdsl.dialects.tir import intrinsics
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.buffer import BUFFER_DATA, Buffer
from irdsl.dialects.tir.nodes.stmt import Evaluate
from irdsl.dialects.tir.print.buffers import declaration
from irdsl.dialects.tir.print.expressions import member
from irdsl.dialects.tir.print.state import State
from irdsl.ir.expr import FloatImm, IntImm, Op
from irdsl.ir.node import Node
from irdsl.ir.types import PointerType, PrimType
from irdsl.printer import STATEMENTS
from irdsl.syntax import tree
from irdsl.versions import Version
from irdsl.versions.conversion.nodes import SizeType
from irdsl.versions.conversion.scalars import PrimValue
from irdsl.versions.differences import old_key

from .context import OLDER_EXPRESSIONS, OLDER_STATEMENTS, TargetPrinter
from .operators import without_usual_operands

BIT_FUNCTIONS: dict[type, str] = {
    prim.LShift: "T.shift_left",
    prim.RShift: "T.shift_right",
    prim.BitwiseNot: "T.bitwise_not",
    prim.BitwiseAnd: "T.bitwise_and",
    prim.BitwiseOr: "T.bitwise_or",
    prim.BitwiseXor: "T.bitwise_xor",
}
# These began with the call's dtype, which is that of the pointer at this position.
TYPED_BY_POINTER = {"ptx_legacy.ldmatrix": 3, "ptx_legacy.mma": 10}


@OLDER_EXPRESSIONS.add(Version.bit_functions, *BIT_FUNCTIONS)
def _bit_operation(p: TargetPrinter, node: Node) -> tree.Expr:
    return p.call(BIT_FUNCTIONS[type(node)], *[getattr(node, name) for name in node.positional])


@OLDER_STATEMENTS.add(Version.bit_functions, Evaluate)
def _evaluate(p: TargetPrinter, stmt: Evaluate) -> None:
    if type(stmt.value) in BIT_FUNCTIONS:
        p.emit(tree.ExprStmt(p.expr(stmt.value)))
    else:
        STATEMENTS[Evaluate](p, stmt)


@OLDER_EXPRESSIONS.add(Version.size_variables, SizeType)
def _size_type(p: TargetPrinter, ty: SizeType) -> tree.Expr:
    return p.call(f"T.{ty.dtype}", is_size_var=True)


@OLDER_EXPRESSIONS.add(Version.wrapped_scalars, PrimType)
def _scalar_type(p: TargetPrinter, ty: PrimType) -> tree.Expr | None:
    if p.table is IN_RELAX:
        return p.call("R.Prim", ty.dtype)
    return p.call("T.var", ty.dtype) if p.lacks_name(ty.dtype) else None


@OLDER_EXPRESSIONS.add(Version.few_dtype_names, FloatImm, IntImm)
def _constant(p: TargetPrinter, number: FloatImm | IntImm) -> tree.Expr | None:
    constructor = f"T.{type(number).__name__}"
    return p.call(constructor, number.dtype, number.value) if p.lacks_name(number.dtype) else None


@OLDER_EXPRESSIONS.add(Version.wrapped_scalars, PrimValue)
def _scalar(p: TargetPrinter, scalar: PrimValue) -> tree.Expr:
    value = scalar.value
    return p.call("R.prim_value", p.expr(value) if value.dtype == "bool" else operand(p, value))


@OLDER_EXPRESSIONS.add(Version.nested_definitions, Buffer)
def _buffer(p: TargetPrinter, buffer: Buffer) -> tree.Expr | None:
    """What T.allocate gave is a pointer. A buffer over it is written where one is needed."""
    if (pointer := p.state[State].pointers.get(buffer)) is None:
        return None

    def declare(name: tree.Name) -> tree.Stmt:
        args, options = declaration(p, buffer, name, pointer)
        return tree.Assign([name], p.call("T.Buffer", *args, **options))

    return p.use_undefined(buffer, declare)


@OLDER_EXPRESSIONS.add(Version.predicates, prim.Call)
def _intrinsic(p: TargetPrinter, call: prim.Call) -> tree.Expr | None:
    if not isinstance(call.op, Op):
        return None
    if call.op.name == BUFFER_DATA.name:
        pointer = p.state[State].pointers.get(call.args[0])
        return p.expr(pointer) if pointer else None
    name, given, options = intrinsics.spell(call)
    if name in ("masked_load", "masked_store"):
        return _predicated(p, name, call)
    args = _arguments(p, name, call, given)
    changed = len(args) != len(given) or any(a is not b for a, b in zip(args, given, strict=True))
    if name == "Call" and p.version.pointer_variables:
        raise p.refuse(f"a call of {call.op.name} with attributes")
    return p.call(f"T.{name}", *args, **options) if changed else None


def _arguments(p: TargetPrinter, name: str, call: prim.Call, given: list[object]) -> list[object]:
    version, args = p.version, without_usual_operands(p, f"T.{name}", given)
    if version.pointer_variables:
        args = ["handle" if isinstance(arg, PointerType) else arg for arg in args]
    if name == "call_intrin" and isinstance(call.op, Op):
        op = old_key(call.op.name) if version.tir_namespace else call.op.name
        args = [args[0], op, *args[2:]]
    if version.counts_llvm_operands and name.startswith("call_llvm"):
        counted = args[2:] and isinstance(args[2], IntImm) and args[2].dtype == "uint32"
        args = args if counted else [*args[:2], IntImm("uint32", len(args) - 2), *args[2:]]
    if version.only_s_tir and name in TYPED_BY_POINTER and not isinstance(args[0], str):
        pointer = call.args[TYPED_BY_POINTER[name]].ty
        element = getattr(getattr(pointer, "element_type", None), "dtype", "void")
        args = [element if call.dtype == "void" else call.dtype, *args]
    return args


def _predicated(p: TargetPrinter, name: str, call: prim.Call) -> tree.Expr:
    p.paths[f"T.{name}"]  # refused where there were no predicates
    if len(call.args) < 2 or not isinstance(call.args[0], Buffer):
        raise p.refuse(f"T.{name} of what is not a buffer")
    buffer, *parts, mask = call.args
    value, indices = ([], parts) if name == "masked_load" else (parts[:1], parts[1:])
    method = member(p.expr(buffer), "vstore" if value else "vload")
    args = [p.value(indices), *map(p.expr, value)]
    return tree.Call(method, args, [tree.Keyword("predicate", p.expr(mask))])
