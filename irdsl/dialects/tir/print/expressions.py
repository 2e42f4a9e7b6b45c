"""TIR's expressions and types."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from math import isfinite

from irdsl.dialects.tir import intrinsics
from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.arith.simplify import MAX_NODES, is_larger, same
from irdsl.dialects.tir.nodes import prim
from irdsl.dialects.tir.nodes.buffer import (
    BUFFER_DATA,
    DEFAULT_ALIGNMENT,
    Buffer,
    BufferLoad,
    RowMajor,
)
from irdsl.dialects.tir.nodes.prim import BinaryOp, Call, CommReducer, IndexMap, IterVar
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.ir.dtype import data_type
from irdsl.ir.equality import structural_equal
from irdsl.ir.expr import (
    Cast,
    FloatImm,
    GlobalVar,
    IntImm,
    Op,
    PrimExpr,
    StringImm,
    Tuple,
    TupleGetItem,
    Var,
    Variable,
)
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.types import VOID, PointerType, PrimType, TupleType
from irdsl.printer import EXPRESSIONS, Printer, one_or_tuple, written_once
from irdsl.reader.library import libraries, lookup_path
from irdsl.reader.scope import Namespace
from irdsl.syntax import tree

from .state import State, TirStyle

# How each is written when that reads back as the node. Else it is `T.Add(a, b)` and so on.
SPELLINGS: dict[type, str] = {
    **{prim.Add: "+", prim.Sub: "-", prim.Mul: "*", prim.Div: "/"},
    **{prim.FloorDiv: "//", prim.FloorMod: "%", prim.LShift: "<<", prim.RShift: ">>"},
    **{prim.BitwiseAnd: "&", prim.BitwiseOr: "|", prim.BitwiseXor: "^"},
    **{prim.EQ: "==", prim.NE: "!=", prim.LT: "<", prim.LE: "<=", prim.GT: ">", prim.GE: ">="},
    **{prim.And: "and", prim.Or: "or"},
    **{prim.Min: "T.min", prim.Max: "T.max", prim.Mod: "T.truncmod"},
}
ARITHMETIC = {cls for cls, sign in SPELLINGS.items() if sign not in ("<<", ">>", "&", "|", "^")}
CONSTANTS = (IntImm, FloatImm)


class _Numbers(dict[Node, tree.Expr]):
    """The constants printed so far. A reading shares one node among all uses of a constant."""


@EXPRESSIONS.register(IntImm, FloatImm)
def _number(p: Printer, number: IntImm | FloatImm) -> tree.Expr:
    numbers = p.style[_Numbers]
    doc = numbers.get(number)
    if doc is None:
        value, dtype = number.value, number.dtype
        shown = bool(value) if dtype == "bool" else value if isfinite(value) else str(value)
        doc = tree.Constant(value) if dtype == "int32" else written_once(typed(p, dtype, shown))
        numbers[number] = doc
    return doc


def typed(p: Printer, dtype: str, *args: object) -> tree.Expr:
    """`T.int64(...)`. A custom dtype is no name, and goes into a string."""
    if dtype.isidentifier():
        return p.call(f"T.{dtype}", *args)
    return p.call("T.const", *args, dtype) if args else p.call("T.var", dtype)


def creation(p: Printer, var: Var) -> tree.Expr:
    """The call that makes a new variable like this one."""
    if type(var.ty) is PrimType:
        return typed(p, var.dtype)
    if not isinstance(var.ty, PointerType | PrimType):
        return p.call("T.var", var.ty)
    doc = p.expr(var.ty)
    return doc if isinstance(doc, tree.Call) else tree.Call(doc, [], [])


@EXPRESSIONS.register(Var)
def _undefined(p: Printer, var: Var) -> tree.Expr:
    def declare(name: tree.Name) -> tree.Stmt:
        if tag := p.state[State].threads.get(var):
            dtype = {} if var.dtype == "int32" else {"dtype": var.dtype}
            return tree.Assign([name], p.call("T.env_thread", tag, **dtype))
        return tree.Assign([name], creation(p, var))

    return p.use_undefined(var, declare)


@EXPRESSIONS.register(*SPELLINGS)
def binary(
    p: Printer, node: BinaryOp, operand: Callable[[Node], tree.Expr] | None = None
) -> tree.Expr:
    """`operand` prints the operands that adapt to each other, where a dialect has its own way."""
    chain = [node]
    inner = ARITHMETIC if p.style[TirStyle].bit_functions else SPELLINGS
    while type(node.a) in inner:  # a loop, since sums of thousands of terms occur
        node = node.a  # type: ignore[assignment]
        chain.append(node)
    doc: tree.Expr | None = None
    for node in reversed(chain):
        sugared = _reads_back(node)
        spelling = SPELLINGS[type(node)] if sugared else f"T.{type(node).__name__}"
        show = operand if operand and sugared else p.expr
        left, right = doc or show(node.a), show(node.b)
        if spelling[0] == "T":
            doc = tree.Call(p.paths[spelling], [left, right], [])
        elif isinstance(node, prim.Comparison):
            doc = tree.Compare([spelling], [left, right])
        else:
            doc = tree.Binary(spelling, left, right)
    assert doc is not None
    return doc


def _reads_back(node: BinaryOp) -> bool:
    """Whether the operator would build this node: it folds constants, and refuses some dtypes."""
    a, b, cls = node.a, node.b, type(node)
    if cls in (prim.Min, prim.Max) and type(a) is type(b) and type(a) not in CONSTANTS:
        return not _is_one_name(a, b)
    plain = cls not in (prim.Div, prim.LShift, prim.RShift) and node.dtype in ("int32", "int64")
    if plain and type(a) not in CONSTANTS and (type(b) is not IntImm or b.value > 1):
        return True
    kind = data_type(a.dtype)
    if (cls is prim.Div and kind.is_integer) or (cls in (prim.And, prim.Or) and not kind.is_scalar):
        return False
    try:
        built = fold.BUILDERS[cls](a, b)
    except IRError:
        return False
    return isinstance(built, BinaryOp) and type(built) is cls and built.a is a and built.b is b


def _is_one_name(a: PrimExpr, b: PrimExpr) -> bool:
    """A name reads as the same node each time, and the minimum of a node and itself folds."""
    if isinstance(a, BufferLoad) and isinstance(b, BufferLoad):
        return a.buffer is b.buffer and a.buffer.is_cell
    return a is b and isinstance(a, Variable)


@EXPRESSIONS.register(prim.Not, prim.BitwiseNot)
def _unary(p: Printer, node: prim.Not | prim.BitwiseNot) -> tree.Expr:
    if isinstance(node, prim.Not):
        return tree.Unary("not", p.expr(node.a))
    if type(node.a) is IntImm:
        return p.call("T.BitwiseNot", node.a)
    return tree.Unary("~", p.expr(node.a))


@EXPRESSIONS.register(Cast, prim.Ramp, prim.Broadcast, prim.Shuffle)
def _constructor(p: Printer, node: PrimExpr) -> tree.Expr:
    return p.call(f"T.{type(node).__name__}", *[getattr(node, name) for name in node.positional])


@EXPRESSIONS.register(prim.Select)
def _select(p: Printer, node: prim.Select) -> tree.Expr:
    """TVM writes an integer's `T.abs` with the operand three times, which nesting multiplies."""
    if _is_absolute(node) and is_larger(node.true_value, MAX_NODES):
        return p.call("T.abs", node.true_value)
    return _constructor(p, node)


def _is_absolute(node: prim.Select) -> bool:
    """Whether `T.abs` built it. The three operands of one that a text writes out are not shared."""
    x, test, negated = node.true_value, node.condition, node.false_value
    if not (isinstance(test, prim.GE) and isinstance(negated, prim.Sub)):
        return False
    if not (test.a is x is negated.b and data_type(x.dtype).kind == "int"):
        return False
    return all(same(it, fold.const(0, x.dtype)) for it in (test.b, negated.a))


@EXPRESSIONS.register(Call)
def _call(p: Printer, call: Call) -> tree.Expr:
    if not isinstance(call.op, Op):
        return _function_call(p, call)
    if call.op.name == BUFFER_DATA.name:
        return member(p.expr(call.args[0]), "data")
    name, args, options = intrinsics.spell(call, lambda it: _is_free(it) or _is_overload(it, call))
    if name == "address_of" and (scalar := _scalar_parameter(p, args[0])):
        return p.call("T.address_of", scalar)
    values = {key: _argument(p, value) for key, value in options.items()}
    return p.call(f"T.{name}", *[_argument(p, arg) for arg in args], **values)


def _is_free(name: str) -> bool:
    """Whether the reader would take `T.name` for an unknown operator."""
    paths = accumulate(name.split("."), "{}.{}".format, initial="T")
    return not name.startswith("Axis.") and all(lookup_path(it) == Namespace(it) for it in paths)


def _is_overload(name: str, call: Call) -> bool:
    """Whether a later dialect takes this call, though TIR has the name."""
    for library in libraries("T")[1:]:
        library.load("read")
        if (function := library.overloads.get(name)) and function(*call.args) is not None:
            return True
    return False


def _scalar_parameter(p: Printer, place: object) -> tree.Expr | None:
    """TVM writes the only element of a buffer as the buffer's name."""
    if isinstance(place, BufferLoad) and is_first(place.indices) and is_scalar(place.buffer):
        return p.docs.get(place.buffer)
    return None


def _argument(p: Printer, value: object) -> object:
    if isinstance(value, (tuple, list)):
        items = [p.value(_argument(p, item)) for item in value]
        return tree.Tuple(items) if isinstance(value, tuple) else tree.List(items)
    if not isinstance(value, PointerType):
        return value
    return member(creation(p, Var("", value)), "ty")


def _function_call(p: Printer, call: Call) -> tree.Expr:
    callee = p.module and isinstance(call.op, GlobalVar) and p.module.functions.get(call.op.name)
    result = callee.ret_type if isinstance(callee, PrimFunc) else VOID
    if structural_equal(call.ty, result) and not call.attrs and isinstance(call.op, GlobalVar):
        return tree.Call(p.expr(call.op), p.exprs(call.args), [])
    attrs = {"attrs": call.attrs} if call.attrs else {}
    return p.call("T.Call", call.op, call.args, **attrs, ret_ty=_argument(p, call.ty))


def member(owner: tree.Expr, name: str) -> tree.Expr:
    if isinstance(owner, tree.Name):
        return tree.Name(f"{owner.id}.{name}")
    return tree.Attribute(owner, name)


@EXPRESSIONS.register(CommReducer)
def _reducer(p: Printer, reducer: CommReducer) -> tree.Expr:
    variables = reducer.lhs + reducer.rhs
    combiner = p.function_of(variables, lambda: one_or_tuple(p.exprs(reducer.result)))
    return p.call("T.comm_reducer", combiner, reducer.identity_element)


@EXPRESSIONS.register(IndexMap)
def _index_map(p: Printer, mapping: IndexMap) -> tree.Expr:
    def spelled(one: IndexMap) -> tree.Expr:
        return p.function_of(one.initial_indices, lambda: tree.Tuple(p.exprs(one.final_indices)))

    forward, options = spelled(mapping), dict[str, object]()
    if mapping.inverse_index_map:
        options["inverse_index_map"] = spelled(mapping.inverse_index_map)
    if mapping.initial_indices and mapping.initial_indices[0].dtype != "int64":
        options["index_dtype"] = mapping.initial_indices[0].dtype
    return p.call("T.index_map", forward, **options)


@EXPRESSIONS.register(prim.Let)
def _let(p: Printer, let: prim.Let) -> tree.Expr:
    where = tree.Dict([(p.expr(let.var), p.expr(let.value))])
    return p.call("T.Let", let.body, where=where)


@EXPRESSIONS.register(prim.Reduce)
def _reduce(p: Printer, node: prim.Reduce) -> tree.Expr:
    fields = ("source", "init", "axis", "condition", "value_index")
    return p.call("T.reduce", node.combiner, **{name: getattr(node, name) for name in fields})


@EXPRESSIONS.register(PrimType)
def _scalar_type(p: Printer, ty: PrimType) -> tree.Expr:
    named = ty.dtype.isidentifier() and ty.dtype != "handle"
    return p.paths[f"T.{ty.dtype}"] if named else p.call("I.PrimType", ty.dtype)


@EXPRESSIONS.register(PointerType)
def _pointer_type(p: Printer, ty: PointerType) -> tree.Expr:
    element, scope = ty.element_type, ty.storage_scope
    if not isinstance(element, PrimType):
        tensor_map = element.type_key == "tirx.TensorMapType"
        return p.call("T.TensorMap") if tensor_map else p.call("T.handle", element, scope)
    if element.dtype != "void":
        return p.call("T.handle", element.dtype, scope)
    return p.paths["T.handle"] if scope == "global" else p.call("T.handle", storage_scope=scope)


EXPRESSIONS.add(
    {
        StringImm: lambda p, text: tree.Constant(text.value),
        IterVar: lambda p, it: p.call("T.iter_var", it.var, it.dom, it.iter_type, it.thread_tag),
        TupleType: lambda p, ty: p.call("T.Tuple", *ty.fields),
        Tuple: lambda p, node: tree.Tuple(p.exprs(node.fields)),
        TupleGetItem: lambda p, it: tree.Subscript(p.expr(it.tuple_value), tree.Constant(it.index)),
    }
)


def is_constant(value: Node | None, number: int, dtype: str) -> bool:
    return type(value) is IntImm and value.value == number and value.dtype == dtype


def is_first(indices: tuple[PrimExpr, ...]) -> bool:
    return len(indices) == 1 and is_constant(indices[0], 0, "int32")


def is_scalar(buffer: Buffer) -> bool:
    """Whether it is what `x: T.int32` makes, but for its scope and offset."""
    ty = buffer.ty
    if not isinstance(ty.layout, RowMajor) or ty.strides or ty.allocated_addr:
        return False
    plain = ty.data_alignment == DEFAULT_ALIGNMENT and ty.offset_factor == 1
    return plain and len(ty.shape) == 1 and is_constant(ty.shape[0], 1, "int32")
