"""Passing scalars to kernels through `tir_vars`, after the outputs."""

from __future__ import annotations

from itertools import takewhile

from irdsl.dialects.relax.nodes import Call, Function
from irdsl.dialects.tir.nodes.stmt import PrimFunc
from irdsl.ir.expr import Expr, GlobalVar, Op, PrimExpr, Tuple
from irdsl.ir.module import IRModule
from irdsl.ir.node import Node, node
from irdsl.ir.tensor_types import ShapeExpr
from irdsl.ir.traverse import bottom_up, rewrite


@node("legacy.TirVars")
class TirVars(Expr):
    """It ends the arguments of a kernel's call."""

    shape: ShapeExpr


def reordered(kernel: PrimFunc, order: list[int]) -> PrimFunc:
    names = kernel.handle_names
    params, handles = [kernel.params[n] for n in order], [names[n] for n in order if n < len(names)]
    return kernel.replace(params=params, handle_names=handles)


def with_late_scalars(module: IRModule) -> IRModule:
    """A kernel that is used in any other way keeps its parameters, and its calls their scalars."""
    if not any(isinstance(f, PrimFunc) and _has_scalar(f) for f in module.functions.values()):
        return module
    splits: dict[str, set[tuple[int, int]]] = {}
    for part in bottom_up(module):
        if split := _split(part):
            splits.setdefault(split[0], set()).add(split[1])
        else:
            for name in _functions_named(part):
                splits.setdefault(name, set()).add((0, 0))
    kernels: dict[str, Node] = {}
    for name, ((inputs, count), *others) in splits.items():
        kernel = module.functions.get(name)
        if count and not others and isinstance(kernel, PrimFunc):
            order = list(range(len(kernel.params)))
            scalars = order[inputs : inputs + count]
            kernels[name] = reordered(kernel, [n for n in order if n not in scalars] + scalars)

    def moved(part: Node) -> Node | None:
        if not (isinstance(part, Call) and (split := _split(part)) and split[0] in kernels):
            return None
        kernel, given = part.args
        fields, inputs = getattr(given, "fields", ()), split[1][0]
        late = TirVars(ShapeExpr(fields[inputs:]))
        return part.replace(args=(kernel, Tuple((*fields[:inputs], late))))

    callers = {n: rewrite(f, moved) for n, f in module.functions.items() if isinstance(f, Function)}
    return module.replace(functions=module.functions | callers | kernels)


def _has_scalar(kernel: PrimFunc) -> bool:
    return any(map(_is_size, kernel.params))


def _is_size(value: Expr) -> bool:
    return isinstance(value, PrimExpr) and value.dtype == "int64"


def _split(call: Node) -> tuple[str, tuple[int, int]] | None:
    """The kernel of a `call_tir`, and how many of its arguments are, and precede, final sizes."""
    match call:
        case Call(op=Op(name=op), args=[GlobalVar(name=name), Tuple(fields=fields)]):
            if "call_tir" in op:
                count = len(list(takewhile(_is_size, reversed(fields))))
                return name, (len(fields) - count, count)
    return None


def _functions_named(part: Node) -> list[str]:
    held = (getattr(part, "op", None), getattr(part, "value", None), *getattr(part, "args", ()))
    return [it.name for it in held if isinstance(it, GlobalVar)]
