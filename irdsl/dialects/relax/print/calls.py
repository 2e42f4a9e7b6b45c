"""Calls of operators and of functions."""

from __future__ import annotations

import builtins

from irdsl.dialects.relax.nodes import Call, ExternFunc
from irdsl.dialects.relax.operators.calls import check_parts, infer, spell
from irdsl.dialects.relax.operators.operator import PREFIX, Mismatch, Spelling
from irdsl.dialects.relax.operators.shapes import alike
from irdsl.dialects.relax.operators.table import generic, lookup, lookup_op
from irdsl.ir.expr import Expr, GlobalVar, IntImm, Op, Tuple, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.module import DeviceMesh, VDevice
from irdsl.ir.tensor_types import FuncType
from irdsl.ir.types import ANY, AnyType, Type, scalar_dtype
from irdsl.printer import EXPRESSIONS, Printer, identifier
from irdsl.syntax import tree

from .scope import RelaxStyle, scope_of
from .types import device_name, mesh_name
from .values import is_plain, operand

# What a script has without importing it.
PREDEFINED = ("Tx", "ir", "relax", "tir", "tirx")


def inferred(call: Call) -> Type:
    """The type that the reader gives a call with no annotation."""
    try:
        return infer(call)
    except Mismatch:
        return ANY


@EXPRESSIONS.register(Call)
def _nested(p: Printer, call: Call) -> tree.Expr:
    """A call that is not the whole right side of a binding."""
    if scope_of(p) is None:
        return call_doc(p, call)
    doc = call_doc(p, call, outermost=False)
    # A GlobalVar is read with the type that the module gives it, which may not be the one it has.
    follows = not isinstance(call.op, GlobalVar) and alike(
        call.ty, inferred(p.style[RelaxStyle].as_read(call))
    )
    return doc if follows else p.call("R.with_type", doc, call.ty)


def call_doc(p: Printer, call: Call, outermost: bool = True) -> tree.Expr:
    op = call.op
    if isinstance(op, Op | ExternFunc) and _has_spelling(call):
        spelling = p.style[RelaxStyle].respelled(call, spell(call))
        kernel = _kernel(call, spelling.name)
        if outermost and isinstance(kernel, GlobalVar):
            spelling.args[0] = _bare_function(p, kernel)
        return _spelled(p, spelling)
    if call.attrs or not (callee := _callee(p, call, outermost)):
        return _by_parts(p, call)
    types = [tree.Keyword("ty_args", _argument(p, call.ty_args))] if call.ty_args else []
    return tree.Call(callee, [operand(p, arg) for arg in call.args], types)


def _has_spelling(call: Call) -> bool:
    """Whether `R.name(...)` reads back as this call. One built by hand may lack its defaults."""
    for function in (call.op, *call.args[:1]):
        if type(function) is ExternFunc and not is_plain(function):
            return False
    if not isinstance(call.op, Op):
        keyed = not call.attrs or "attrs_type_key" in call.attrs
        return keyed and all(map(_is_name, call.attrs))
    if (operator := lookup_op(call.op.name)) is None:
        names = (*call.op.name.split("."), *call.attrs)
        return call.op.name.startswith(PREFIX) and all(map(_is_name, names))
    try:
        check_parts(operator, call.args, call.attrs)
    except Mismatch:
        return False
    if call.ty is ANY and not _is_rebuilt(call):  # a type rule has vouched for any other
        return False
    # A tensor in the place of a kernel would read as the kernel of that name.
    kernel = _kernel(call, operator.name)
    return kernel is None or isinstance(kernel.ty, FuncType | AnyType)


def _is_rebuilt(call: Call) -> bool:
    """Whether the script function takes the call's spelling, and makes the same parts of it."""
    try:
        name, args, options = spell(call)
        made = (lookup(name) or generic(name)).make([*map(_as_read, args)], options, ty=ANY)
    except IRError:
        return False
    return alike((made.op, made.args, made.attrs), (call.op, call.args, call.attrs))


def _as_read(argument: object) -> object:
    """A tuple and an int64 are printed as Python's own."""
    if isinstance(argument, IntImm) and argument.dtype == "int64":
        return argument.value
    return argument.fields if isinstance(argument, Tuple) and argument.fields else argument


def _kernel(call: Call, name: str) -> Expr | None:
    """The operand that the reader takes for a kernel, given the operator's name."""
    return call.args[0] if call.args and "call_tir" in name else None


def _is_name(word: object) -> bool:
    return isinstance(word, str) and word != "" and identifier(word) == word


def _callee(p: Printer, call: Call, outermost: bool) -> tree.Expr | None:
    op = call.op
    if isinstance(op, Op):
        from irdsl.dialects.tir.intrinsics import is_known

        # TVM prints an operator that is not Relax's own with `T.`, even on tensors.
        name = op.name.removeprefix("tirx.")
        foreign = name != op.name and all(map(_is_name, name.split("."))) and not is_known(op.name)
        fits = outermost and not call.ty_args and not scalar_dtype(call.ty)
        return p.paths[f"T.{name}"] if foreign and fits else None
    if isinstance(op, GlobalVar):
        return _bare_function(p, op) if outermost and not hasattr(builtins, op.name) else p.expr(op)
    return (
        p.expr(op) if isinstance(op, Variable) and isinstance(op.ty, FuncType | AnyType) else None
    )


def _bare_function(p: Printer, function: GlobalVar) -> tree.Expr:
    """A function from outside goes by its bare name, where nothing else can have that name."""
    name, scope = function.name, scope_of(p)
    taken = name in p.names.taken or name in p.type_variables or name in PREDEFINED
    if name in p.function_names or taken or not _is_name(name) or (scope and name in scope.spent):
        return p.expr(function)
    if scope:
        scope.reserved.add(name)
    return tree.Name(name)


def _by_parts(p: Printer, call: Call) -> tree.Expr:
    op = call.op.name if isinstance(call.op, Op) else call.op
    parts = {"attrs": call.attrs, "ty_args": call.ty_args}
    args = [operand(p, arg) for arg in call.args]
    return p.call("R.Call", op, args, **{name: part for name, part in parts.items() if part})


def _spelled(p: Printer, spelling: Spelling) -> tree.Expr:
    name, args, options = spelling
    docs = [operand(p, arg) if isinstance(arg, Expr) else _argument(p, arg) for arg in args]
    keywords = []
    for key, value in options.items():
        if isinstance(value, VDevice) and name != "call_packed":
            value = device_name(p, value)
        keywords.append(tree.Keyword(key, _argument(p, value)))
    return tree.Call(p.paths[f"R.{name}"], docs, keywords)


def _argument(p: Printer, value: object) -> tree.Expr:
    if isinstance(value, Spelling):
        return _spelled(p, value)
    if isinstance(value, (tuple, list)):
        items = [_argument(p, item) for item in value]
        return tree.Tuple(items) if isinstance(value, tuple) else tree.List(items)
    return p.value(mesh_name(p, value) if isinstance(value, DeviceMesh) else value)
