"""Infers types again after an edit, and rolls the edit back if an operator refuses them."""

from __future__ import annotations

from collections.abc import Iterable
from heapq import heappop, heappush

from irdsl.dialects.relax.nodes import Call, Function, If
from irdsl.dialects.relax.normal import is_untyped_field
from irdsl.dialects.relax.operators.algebra import Fit, defined_by, erase, fit, join
from irdsl.dialects.relax.operators.calls import infer
from irdsl.dialects.relax.operators.kernels import check_kernel_call
from irdsl.dialects.relax.operators.shapes import alike
from irdsl.ir.display import show
from irdsl.ir.expr import Expr, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import FuncType
from irdsl.ir.types import Type

from .links import Links, readers_of
from .model import Operation, Region, arity
from .rebuild import Operands


def current_type(links: Links, op: Operation) -> Type:
    """The type that an operation has with its present operands. IRError if they do not fit."""
    if isinstance(op.value, Function) and op.regions:
        params = tuple([it.var.ty for it in op.regions[0].parameters])
        return FuncType(params, result_type(op.regions[0], params), op.value.is_pure)
    if op.regions:
        types = [erase(it.result.var.ty, _Symbols(links, op)) for it in op.regions]
        return join(*types) if isinstance(op.value, If) else types[0]
    value, old = Operands(links).value(op), op.var.ty
    if op.name == "match_cast":
        given = (isinstance(value, Call) and inferred_type(links, op, value)) or value.ty
        if fit(given, old) == Fit.NEVER:
            raise IRError(f"{show(given)} can never match {show(old)}")
    elif isinstance(value, Call):
        inferred = inferred_type(links, op, value)
        if inferred is not None and fit(inferred, old) != Fit.ALWAYS:
            return inferred
    elif op.name != "parameter" and not is_untyped_field(value):
        return value.ty
    return old


def inferred_type(links: Links, op: Operation, call: Call) -> Type | None:
    """The type of a call, or None if its operator also refused it before any edit."""
    try:
        return _checked_type(links, op, call)
    except IRError:
        written = op.binding.value if op.binding else None
        try:
            if isinstance(written, Call):
                _checked_type(links, op, written)
        except IRError:
            return None
        raise


def _checked_type(links: Links, op: Operation, call: Call) -> Type:
    values = links.values
    if op.name.startswith("call_tir") and call.args and isinstance(call.args[0].ty, FuncType):
        check_kernel_call(call, call.args[0].ty)
    return infer(call, lambda var: values[var].value if var in values else None)


def result_type(region: Region, params: Iterable[Type]) -> Type:
    """A function's `ret_ty`: its body's, unless it declares more than the body can show."""
    body, declared_type = region.result.var.ty, region.declared_type
    holds = declared_type is not None and fit(declared_type, body) in (Fit.TOO_VAGUE, Fit.UNPROVEN)
    return erase(declared_type if declared_type and holds else body, set(defined_by(params)))


class _Symbols:
    """The symbolic variables that the type of an `if` may keep: those of its own function."""

    def __init__(self, links: Links, op: Operation) -> None:
        self.links, self.op = links, op
        self.function = enclosing_function(op)

    def __contains__(self, var: object) -> bool:
        links = self.links
        if not isinstance(var, Variable):
            return False
        definer = links.definer(var, self.op) if var in links.symbols else None
        if definer and enclosing_function(definer) is self.function:
            return True
        return var in defined_by(it.var.ty for it in self.function.regions[0].parameters)


def enclosing_function(op: Operation) -> Operation:
    return next(it for it in op.ancestors() if it is not op and it.name == "function")


class TypeUpdate:
    """A transaction over types and values: an exception in its `with` block rolls it back."""

    def __init__(self, links: Links) -> None:
        self.links = links
        self.before: dict[Operation, tuple[Variable, Expr]] = {}

    def __enter__(self) -> TypeUpdate:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        for op, (var, value) in self.before.items():
            if kind:
                self._put(op, var, value)
            self.links.refresh(op)

    def set(self, op: Operation, ty: Type, value: Expr | None = None) -> None:
        if op.name != "return" and arity(ty) != arity(op.var.ty):
            raise IRError(f"{op.label} would become {show(ty)}, which has other outputs")
        value = value or op.value
        if ty is op.var.ty and value is op.value:
            return
        self.before.setdefault(op, (op.var, op.value))
        if isinstance(value, Function) and isinstance(ty, FuncType):
            value = value.replace(ret_ty=ty.ret)
        self._put(op, op.var.replace(ty=ty), value)

    def _put(self, op: Operation, var: Variable, value: Expr) -> None:
        op.var, op.value = var, value
        self.links.values[var] = op

    def update(self, op: Operation) -> bool:
        """Give an operation its current type, and tell whether that changed it."""
        try:
            ty = current_type(self.links, op)
        except IRError as error:
            raise IRError(f"that would break the type of {op.label}: {error}") from None
        if changed := not alike(ty, op.var.ty):
            self.set(op, ty)
        return changed

    def propagate(self, ops: Iterable[Operation]) -> None:
        """Update operations and, transitively, their users, in topological order."""
        pending: list[tuple[tuple[float, ...], int, Operation]] = []
        seen: set[Operation] = set()
        while True:
            for op in ops:
                if op not in seen:
                    seen.add(op)
                    heappush(pending, (op.order(), len(seen), op))
            if not pending:
                return
            op = heappop(pending)[2]
            ops = type_users(op) if self.update(op) else ()


def type_users(op: Operation) -> list[Operation]:
    """The operations whose types depend on this one's."""
    found = list(readers_of(op))
    owner = op.region.owner
    return [*found, owner] if owner and op.name in ("parameter", "return") else found
