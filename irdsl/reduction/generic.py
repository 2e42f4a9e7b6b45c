"""The passes that work on any dialect, since they follow from the declarations of fields."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from irdsl.ir.attrs import Attrs
from irdsl.ir.dtype import data_type
from irdsl.ir.expr import BaseFunc, Expr, FloatImm, GlobalVar, IntImm, Op, Range, Var, Variable
from irdsl.ir.fields import REQUIRED, Field, IRError
from irdsl.ir.module import IRModule, Target
from irdsl.ir.node import Node
from irdsl.ir.scope import free_variables
from irdsl.ir.tensor_types import ShapeExpr
from irdsl.ir.traverse import bottom_up, children, rewrite
from irdsl.ir.types import PrimType, Type
from irdsl.transform.functions import uncalled
from irdsl.transform.simplification import simplify
from irdsl.transform.substitution import substitute

Unit = IRModule | BaseFunc
N = TypeVar("N", bound=Node)

# A pass calls this at each place where it could make an edit, and makes the edit if it says so.
Choose = Callable[[], bool]


class Pass(NamedTuple):
    name: str
    apply: Callable[[Unit, Choose], Unit]


def node_pass(name: str, cls: type[N], edit: Callable[[N, Choose], Node | None]) -> Pass:
    """A pass that offers each node of a class to `edit`, from the bottom up."""

    def apply(unit: Unit, choose: Choose) -> Unit:
        return rewrite(unit, lambda node: edit(node, choose) if isinstance(node, cls) else None)

    return Pass(name, apply)


def field_passes(
    unit: Unit,
    name: str,
    edit: Callable[[Field, Node, Choose], Node | None],
    suits: Callable[[Field], bool] = lambda field: True,
) -> Iterator[Pass]:
    """A pass for each field of each class in a unit. Edits of one kind tend to succeed together."""
    for cls in dict.fromkeys(type(it) for it in bottom_up(unit) if not isinstance(it, Target)):
        for field in filter(suits, cls.compared):
            yield node_pass(name, cls, partial(edit, field))


def drop_functions(module: IRModule, choose: Choose) -> IRModule | None:
    """Only those that no other function refers to, so that the module stays well formed."""
    dropped = [name for name in uncalled(module) if choose()]
    return module.replace(functions=module.functions.without(*dropped)) if dropped else None


def drop_items(field: Field, node: Node, choose: Choose) -> Node | None:
    """Drop nodes from a tuple, or keys from a map."""
    value = getattr(node, field.name)
    if isinstance(value, Attrs) and field.name != "functions":
        dropped = [key for key in value if key not in NEEDED_ATTRS and choose()]
        return node.replace(**{field.name: value.without(*dropped)}) if dropped else None
    if isinstance(value, tuple):
        kept = tuple([it for it in value if not (isinstance(it, Node) and choose())])
        return node.replace(**{field.name: kept}) if len(kept) < len(value) else None
    return None


NEEDED_ATTRS = ("global_symbol", "s_tir")


def reset_to_default(field: Field, node: Node, choose: Choose) -> Node | None:
    """A vaguer type makes a case no easier to read, so shapes and dtypes stay."""
    is_kept = field.name in ("ty", "shape", "dtype", "ndim") or field.form.item is Attrs
    if is_kept or field.default is REQUIRED or getattr(node, field.name) == field.default:
        return None
    return node.replace(**{field.name: field.default}) if choose() else None


def hoist_children(
    opaque: tuple[type, ...], field: Field, node: Node, choose: Choose
) -> Node | None:
    """Put in a child's place a part of that child, such as a loop's body or an operand.

    Nodes of the `opaque` classes are left whole.
    """
    kind = field.form.item
    if kind is None or field.role != "compared":
        return None

    def hoisted(child: Node) -> list[Node]:
        for part in () if isinstance(child, (Variable, Type, *opaque)) else child.compared:
            found = getattr(child, part.name) if part.role == "compared" else ()
            items = found if isinstance(found, tuple) else (found,)
            fitting = [it for it in items if isinstance(it, Node) and _fits(it, child, kind)]
            is_body = field.form.many and not isinstance(child, Expr)
            for option in [fitting] if is_body else ([it] for it in fitting):
                if option and choose():
                    return option
        return [child]

    return _map_children(field, node, hoisted)


def _fits(new: Node, old: Node, kind: type) -> bool:
    if isinstance(new, Expr) and isinstance(old, Expr):
        is_alike = type(new.ty) is type(old.ty) and new.dtype == old.dtype
        return is_alike and isinstance(new, kind) and not isinstance(new, Op | GlobalVar)
    return isinstance(new, kind)


def make_constants(field: Field, node: Node, choose: Choose) -> Node | None:
    """Replace operands with constants. Sizes are left to the passes that keep them consistent."""
    kind = field.form.item
    is_operand = field.role == "compared" and kind is not None and issubclass(kind, Expr)
    if not is_operand or isinstance(node, Type | ShapeExpr | Range):
        return None

    def constant(child: Node) -> list[Node]:
        is_simple = not isinstance(child, Variable) and not children(child)
        found = None if is_simple else _constant_for(child, field)
        return [found if found and choose() else child]

    return _map_children(field, node, constant)


def _constant_for(old: Node, field: Field) -> Node | None:
    """Zero is a valid index, but as an extent or a factor it would hide most faults."""
    kind = field.form.item
    with suppress(IRError):
        if isinstance(old, Expr) and isinstance(old.ty, PrimType):
            dtype = old.ty.dtype
            if data_type(dtype).is_float:
                return FloatImm(dtype, 1.0)
            return IntImm(dtype, dtype == "bool" or field.name == "extent")
        if kind and issubclass(kind, Node) and kind.__module__ != Expr.__module__:
            return kind.convert(1)
    return None


def _map_children(field: Field, node: Node, edit: Callable[[Node], list[Node]]) -> Node | None:
    old = getattr(node, field.name)
    if isinstance(old, tuple) and field.form.many:
        items = [new for it in old for new in (edit(it) if isinstance(it, Node) else [it])]
        return None if items == list(old) else node.replace(**{field.name: tuple(items)})
    if isinstance(old, Node) and (new := edit(old)[0]) is not old:
        return node.replace(**{field.name: new})
    return None


def parameters_field(function: BaseFunc) -> str | None:
    binders = (it for it in function.compared if it.role != "compared" and it.form.many)
    return next((it.name for it in binders), None)


def functions_in(unit: Unit) -> dict[str, BaseFunc]:
    return dict(unit.functions) if isinstance(unit, IRModule) else {"": unit}


def with_functions(unit: Unit, functions: dict[str, BaseFunc]) -> Unit:
    return unit.replace(functions=functions) if isinstance(unit, IRModule) else functions[""]


def simplify_function(function: BaseFunc, choose: Choose) -> BaseFunc | None:
    return simplify(function) if choose() else None


def fix_symbols(value: int, unit: Unit, choose: Choose) -> Unit:
    """Give a value to symbolic sizes. One name is one size, in whichever function it stands."""
    sizes = (node for node in bottom_up(unit) if isinstance(node, Type | Range))
    symbols = {it for size in sizes for it in free_variables(size) if isinstance(it, Var)}
    names = {name for name in sorted({it.name for it in symbols}) if choose()}
    fixed: dict[Variable, int] = {it: value for it in symbols if it.name in names}
    functions = functions_in(unit)
    for name, function in functions.items() if fixed else ():
        if field := parameters_field(function):
            params = [it for it in getattr(function, field) if it not in fixed]
            functions[name] = substitute(function.replace(**{field: params}), fixed)
    return with_functions(unit, functions)


def shrink_sizes(shrunk: Callable[[int, int], int], unit: Unit, choose: Choose) -> Unit:
    """Change all equal integers together, which keeps shapes, extents and strides consistent.

    `shrunk(value, size)` is what becomes of any integer when `size` is chosen.
    """
    values = sorted({it.value for it in bottom_up(unit) if isinstance(it, IntImm) and it.value > 1})
    chosen = [size for size in values if choose()]
    smaller = {it: min((shrunk(it, size) for size in chosen), default=it) for it in values}

    def shrink(node: Node) -> Node | None:
        if isinstance(node, IntImm) and smaller.get(node.value, node.value) < node.value:
            return IntImm(node.dtype, smaller[node.value])
        return None

    return rewrite(unit, shrink)


# A reshape or a tiled loop stays valid only if a size's multiples shrink with it.
SIZE_RULES: tuple[Callable[[int, int], int], ...] = (
    lambda value, size: 1 if value == size else value,
    lambda value, size: 2 if value == size else value,
    lambda value, size: value // size if value % size == 0 else value,
    lambda value, size: value // size * 2 if value % size == 0 else value,
    lambda value, size: value // 2 if value % size == 0 and size % 2 == 0 else value,
    lambda value, size: (value + 1) // 2 if value == size else value,
    lambda value, size: value - 1 if value == size else value,
)
