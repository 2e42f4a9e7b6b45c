"""Changes to a graph. Each either keeps the function well-formed or changes nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import chain
from keyword import iskeyword
from math import isfinite

from irdsl.dialects.relax.constants import const, tensor_of
from irdsl.dialects.relax.nodes import Call, Constant, Function
from irdsl.dialects.relax.normal import NOTHING, is_leaf, is_normal
from irdsl.dialects.relax.operators import calls
from irdsl.dialects.relax.operators.algebra import Fit, defined_by, fit
from irdsl.dialects.relax.operators.shapes import alike
from irdsl.dialects.relax.read.builder import variable
from irdsl.ir.attrs import describe
from irdsl.ir.display import show
from irdsl.ir.dtype import as_dtype
from irdsl.ir.expr import Expr, IntImm, PrimExpr, Tuple, Var, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.node import Node
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.traverse import substitute, walk
from irdsl.ir.types import TupleType, Type, prim_type

from .inference import TypeUpdate, current_type, enclosing_function, inferred_type, type_users
from .links import Links, attach, readers_of, repoint
from .model import Operation, Output, Quantization, Use, arity, operator_name, quantization_of
from .rebuild import Operands, new_variable

FORCE_PURE = "relax.force_pure"


class Editor:
    def __init__(self, links: Links, function: Operation) -> None:
        self.links, self.function = links, function
        self.current = Operands(links)

    def check_member(self, op: Operation) -> None:
        if not isinstance(op, Operation):
            raise IRError(f"expected an Operation, got {describe(op)}")
        if op.region.graph is not self.function.region.graph:
            raise IRError(f"{op.label} belongs to another graph")
        if op.is_removed:
            raise IRError(f"{op.label} has been removed")

    def as_argument(self, given: object) -> object:
        """An Output as an expression. An Operation stands for its whole result."""
        if isinstance(given, list | tuple):
            return type(given)([self.as_argument(item) for item in given])
        if not isinstance(given, Output | Operation):
            return given
        self.check_member(given.node if isinstance(given, Output) else given)
        return self.current.expression(given) if isinstance(given, Output) else given.var

    def add(self, call: Call, name: str | None, before: Operation | None) -> Operation:
        """Without `before`, a pure call goes right after its last operand."""
        links, top, pure = self.links, self.function.regions[0], calls.is_pure(call)
        probe = Operation("call", new_variable("", call.ty, False), call, top)
        operands, mentioned = links.scan(probe)
        variables = [it if isinstance(it, Variable) else it.tuple_value for it in operands]
        sources = [links.values[var] for var in variables]
        for var in mentioned:
            if definer := links.definer(var, before or top.result):
                sources.append(definer)
            elif not any(var in walk(it) for it in call.attrs.values() if isinstance(it, Node)):
                raise IRError(f"'{var.name}' is not defined in this function")
        last = max(sources, key=Operation.order, default=top.entry)
        if before is None and not pure:
            before = last.region.result
        if before:
            after = before.previous
        else:
            after = last.region.entry if last.name == "parameter" else last
        neighbour = before or (after.next if after is after.region.entry else after)
        probe.region, probe.block = after.region, neighbour.block
        probe.position = after.next.position
        for source in sources:
            if source.is_removed:
                raise IRError(f"{source.label} has been removed")
            check_scope(source, probe)
        if not pure:
            _check_effect(probe, operator_name(call))
        return self._bind(call, name, after.next, neighbour)

    def _bind(
        self, value: Expr, name: str | None, before: Operation, neighbour: Operation
    ) -> Operation:
        """Nested calls and fields get bindings of their own first."""

        def leaf(part: Expr) -> Expr:
            if isinstance(part, Tuple):
                return Tuple(tuple([leaf(field) for field in part.fields]))
            if arity(part.ty) == 0:
                return NOTHING
            return part if is_leaf(part) else self._bind(part, None, before, neighbour).var

        if isinstance(value, Call) and not is_normal(value):
            value = value.replace(args=tuple([leaf(arg) for arg in value.args]))
            if self.links.mentions(value.ty):
                value = value.replace(ty=calls.infer(value))
        op = self.insert(value, name, before.previous, neighbour)
        self.links.connect(op)
        for use in op.slots:
            self.promote(use.value.node, op)
        self.promote_shapes(op)
        return op

    def insert(
        self, value: Expr, name: str | None, after: Operation, neighbour: Operation
    ) -> Operation:
        """A new operation with no slots yet, in the block of `neighbour`."""
        kind = operator_name(value)
        var = new_variable(name or kind.rpartition(".")[2], value.ty, neighbour.block is not None)
        op = Operation(kind, var, value, after.region)
        op.block, op.is_new = neighbour.block, True
        after.region.link(op, after)
        self.links.define(op, var)
        return op

    def remove(self, op: Operation) -> None:
        links = self.links
        for member in (*op.nested(), op):
            links.disconnect(member)
            links.names.get(member.var.name, {}).pop(member, None)
            member.is_removed = True
            for var in links.mentions(member.var.ty) if member.name == "match_cast" else ():
                if member in links.symbols.get(var, ()):
                    links.symbols[var].remove(member)
        op.region.unlink(op)

    def has_effect(self, op: Operation) -> bool:
        """Whether an operation matters even if nothing uses it."""
        if op.name == "function":
            return False
        members = (it for it in op.nested() if enclosing_function(it) is enclosing_function(op))
        return any(map(self._has_own_effect, (op, *members)))

    def _has_own_effect(self, op: Operation) -> bool:
        if op.name == "match_cast" and fit(op.var.ty, self.current.value(op).ty) != Fit.ALWAYS:
            return True
        if not isinstance(call := op.value, Call):
            return False
        return not calls.is_pure(call) or not op.results  # a void call is there for its effect

    def replace(
        self, old: Output, new: Output, except_in: Collection[Operation], promote: bool
    ) -> None:
        if not isinstance(new, Output):
            raise IRError(f"a value is replaced with an Output, not with {describe(new)}")
        self.check_member(new.node)
        if new is old:
            return
        uses = [use for use in old.readers if use.operation not in except_in]
        for use in uses:
            check_scope(new.node, use.operation, promote)
        if fit(old.type, new.type) != Fit.ALWAYS:
            types = f"{show(new.type)}, but '{old.label}' is {show(old.type)}"
            raise IRError(f"that would break a type: '{new.label}' is {types}")
        if old.node.dependents or not alike(old.type, new.type):
            self._check_user_types(uses, old, new)
        for use in uses:
            self.redirect(use, new)

    def redirect(self, use: Use, new: Output) -> None:
        """Make a slot read another value, which is promoted if it has to be."""
        repoint(use, new)
        self.promote(new.node, use.operation)

    def _check_user_types(self, uses: list[Use], old: Output, new: Output) -> None:
        """A more precise type may show that an operator further down cannot work."""
        try:
            for use in uses:
                use.value = new
            with TypeUpdate(self.links) as change:
                change.propagate([use.operation for use in uses])
        finally:
            for use in uses:
                use.value = old
        for op in change.before:
            self.promote_shapes(op)

    def promote(self, op: Operation, user: Operation | None = None) -> None:
        """Make a dataflow variable an output of its block, unless `user` can see it anyway."""
        if op.var.in_dataflow and not (user and user.block is op.block):
            self.links.define(op, variable(op.var.name, op.var.ty, op.var.span))

    def promote_shapes(self, op: Operation) -> None:
        """Promote the variables in an operation's type, where no dataflow variable may stand."""
        for var in self.links.mentions(op.var.ty):
            if var in self.links.values:
                self.promote(self.links.values[var])

    def rename(self, op: Operation, name: str) -> None:
        self.links.define(op, op.var.replace(name=checked_name(name)))

    def set_shape(self, output: Output, shape: Iterable[int | str | PrimExpr] | None) -> None:
        ty = _tensor_type(output)
        if shape is None:
            return self.set_type(output, ty.replace(shape=None))
        if isinstance(shape, str | bytes) or not isinstance(shape, Iterable):
            raise IRError(f"a shape is a list of dimensions, not {describe(shape)}")
        named = {var.name: var for var in self.links.symbols}
        dims = [
            named.setdefault(it, Var(checked_name(it), prim_type("int64")))
            if isinstance(it, str)
            else it
            for it in shape
        ]
        new = ty.replace(shape=dims, ndim=-1)
        if any(isinstance(it, IntImm) and it.value < 0 for it in new.dims or ()):
            raise IRError("a dimension cannot be negative")
        self.set_type(output, new)

    def set_element_type(self, output: Output, dtype: str | None) -> None:
        element = None if dtype is None else as_dtype(dtype)
        self.set_type(output, _tensor_type(output).replace(dtype=element))

    def set_type(self, output: Output, ty: Type) -> None:
        if not isinstance(ty, Type):
            raise IRError(f"expected a type, got {describe(ty)}")
        op, value, old = output.node, output.node.value, output.node.var.ty
        if isinstance(old, TupleType):
            ty = TupleType((*old.fields[: output.index], ty, *old.fields[output.index + 1 :]))
        if isinstance(value, Call) and len(value.ty_args) == 1 and alike(value.ty_args[0], old):
            value = value.replace(ty_args=(ty,))
        defines_others = set(defined_by([old])) != set(defined_by([ty]))
        symbolic = defines_others or self.links.mentions(old) != self.links.mentions(ty)
        undefined = self._relink_symbols() if symbolic else set()
        try:
            with TypeUpdate(self.links) as change:
                change.set(op, ty, value)
                if not alike(given := current_type(self.links, op), ty):
                    raise IRError(f"{op.label} is {show(given)}, so it cannot be {show(ty)}")
                change.propagate(type_users(op))
                for var in self._relink_symbols() - undefined if symbolic else ():
                    raise IRError(f"that would leave '{var.name}' undefined where it is used")
        finally:
            if symbolic:
                self._relink_symbols()

    def _relink_symbols(self) -> set[Variable]:
        """Find the definers of symbolic variables again, and return those left undefined."""
        links, undefined = self.links, set()
        links.symbols = {}
        ops = list(self.function.nested())
        for op in ops:
            if op.name == "parameter" and op is op.region.parameters[0]:
                links.define_signature(op.region)
            elif op.name == "match_cast":
                links.define_symbols(op, [op.var.ty])
        for op in ops:
            links.refresh(op)
            for var in links.scan(op)[1]:
                definer = links.definer(var, op)
                if definer is None or not (definer is op or definer.precedes(op)):
                    undefined.add(var)
        return undefined

    def set_quantization(self, output: Output, wanted: Quantization | None) -> None:
        op = output.node
        if wanted is None:
            if output.quantization:
                raise IRError(f"{op.label} comes from R.quantize, so it has a quantization")
            return
        call = _requantized(op, wanted)
        now = {part: self.current.expression(uses[0].value) for part, uses in op.operands.items()}
        inferred_type(self.links, op, substitute(call, now))
        held = [(part, op.operands[part][0].value) for part in call.args if part in op.operands]
        self.links.disconnect(op)
        op.value = call
        for part, value in held:
            attach(op, part, [value])
        self.links.refresh(op)


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.isidentifier() or iskeyword(name):
        raise IRError(f"a name is an identifier, not {name!r}")
    return name


def _check_effect(place: Operation, name: str) -> None:
    function = enclosing_function(place).value
    if place.block is not None:
        raise IRError(f"R.{name} is impure, so it cannot stand in a dataflow block")
    if isinstance(function, Function) and function.is_pure and not function.attrs.get(FORCE_PURE):
        raise IRError(f"R.{name} is impure, so it cannot stand in a pure function")


def user_of(op: Operation) -> Operation | None:
    """Something outside an operation that reads it, or needs it for a type or a shape."""
    return next((it for it in chain(readers_of(op), op.dependents) if not op.holds(it)), None)


def _requantized(op: Operation, wanted: Quantization) -> Call:
    """The call with other parameters. One that is not a number must stay as it is."""
    call, old = op.value, quantization_of(op)
    if old is None or not isinstance(call, Call):
        raise IRError(f"{op.label} does not come from R.quantize, so it has no quantization")
    if not isinstance(wanted, Quantization) or type(wanted.axis) is not int:
        raise IRError("a quantization is a Quantization(scale, zero_point, axis)")
    args = list(call.args)
    for position, role in enumerate(("scale", "zero_point"), 1):
        if (given := getattr(wanted, role)) is not getattr(old, role):
            args[position] = _constant(role, given, args[position].dtype)
    return call.replace(args=tuple(args), attrs=call.attrs | {"axis": wanted.axis})


def _constant(role: str, given: object, dtype: str | None) -> Constant:
    numbers = list(given) if isinstance(given, list | tuple) else [given]
    if not numbers or not all(isinstance(it, int | float) and isfinite(it) for it in numbers):
        raise IRError(f"the {role} is a finite number, or a list with one for each channel")
    made = const(given, dtype or ("float32" if role == "scale" else "int32"))
    stored = tensor_of(made).values()
    if role == "scale" and not all(it > 0 and isfinite(it) for it in stored):
        raise IRError(f"the scale must be positive, and fit in {made.dtype}")
    if role == "zero_point" and stored != numbers:
        raise IRError(f"the zero_point does not fit in {made.dtype}")
    return made


def _tensor_type(output: Output) -> TensorType:
    if not isinstance(ty := output.type, TensorType):
        raise IRError(f"'{output.label}' is {show(ty)}, not a tensor")
    return ty


def check_scope(op: Operation, user: Operation, promote: bool = False) -> None:
    if not op.precedes(user):
        if _depends_on(op, user):
            cause = "would use itself" if op is user else f"depends on {user.label}"
            raise IRError(f"that would make a cycle: {op.label} {cause}")
        raise IRError(f"{op.label} is not in scope at {user.label}")
    if op.var.in_dataflow and user.block is not op.block and not (promote or op.is_new):
        raise IRError(
            f"{op.label} is not in scope at {user.label}, since it ends with its dataflow block; "
            "promote=True makes it an output of the block"
        )


def _depends_on(op: Operation, other: Operation) -> bool:
    targets, start = set(other.ancestors()), other.order()
    stack, seen = [op], {op}
    while stack:
        if (op := stack.pop()) in targets:
            return True
        sources = {value.node for value in op.inputs} - seen
        seen |= sources
        stack += [source for source in sources if source.order() >= start]
    return False
