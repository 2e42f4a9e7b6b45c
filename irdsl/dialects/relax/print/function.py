"""A Relax function: its decorator, its signature and what it declares."""

from __future__ import annotations

from irdsl.dialects.relax.nodes import Function
from irdsl.dialects.relax.operators.shapes import alike
from irdsl.printer import FUNCTIONS, Printer
from irdsl.syntax import tree

from .bindings import emit_blocks
from .normal_form import NormalFormCheck
from .scope import IN_RELAX, RelaxStyle, Scope, State, close, scope_of
from .types import annotation
from .values import operand

DEFAULTS = {"pure": True, "private": False, "normalize": True}  # of the decorator


@FUNCTIONS.register(Function)
def _function(p: Printer, function: Function, name: str) -> tree.Stmt:
    outer, form = scope_of(p), NormalFormCheck(function, p.module)
    with p.function(IN_RELAX):
        p.open()
        scope = p.state[State].scope = Scope(p, outer, not form.is_normal, form.used_void)
        parameters, returns = _signature(p, scope, function)
        if not outer:
            p.type_variables |= dict.fromkeys(sorted(scope.type_variables))
        implied = not outer and function.attrs.get("global_symbol") == name
        if attrs := function.attrs.without("global_symbol") if implied else function.attrs:
            statement = tree.ExprStmt(p.call("R.func_attr", attrs))
            scope.prelude.append(statement)
        emit_blocks(p, function.body.blocks)
        p.emit(tree.Return(operand(p, function.body.body)))
        body = scope.prelude + close(p)
    if outer:
        outer.reserved.update(scope.reserved, scope.declared)
        for symbol in sorted(scope.type_variables):
            p.emit(tree.Assign([tree.Name(symbol)], p.call("TypeVar", symbol)))
    private = not outer and "global_symbol" not in function.attrs
    settings = {"pure": function.is_pure, "private": private, "normalize": not scope.exact}
    options = {name: it for name, it in settings.items() if it != DEFAULTS[name]}
    decorator = p.call("R.function", **options) if options else p.paths["R.function"]
    return tree.FunctionDef([decorator], tree.Name(name), [], parameters, returns, body)


def _signature(
    p: Printer, scope: Scope, function: Function
) -> tuple[list[tree.Parameter], tree.Expr]:
    scope.parameters, parameters = set(function.params), []
    if p.style[RelaxStyle].result_first:
        p.expr(function.ret_ty)
    for param in function.params:
        ty = annotation(p, param.ty)
        name = p.docs[param] if param in scope.introduced else p.define(param)
        assert isinstance(name, tree.Name)
        parameters.append(tree.Parameter(name.id, ty, None))
    advisory = not scope.exact and alike(function.ret_ty, function.body.body.ty)
    returns = annotation(p, function.ret_ty, advisory)
    scope.parameters = None
    scope.types.clear()
    return parameters, returns
