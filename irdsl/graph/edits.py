"""Changes to a graph. Each either keeps the function well-formed or changes nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from keyword import iskeyword

from irdsl.dialects.relax.nodes import Call
from irdsl.dialects.relax.operators.algebra import Fit, defined_by, fit
from irdsl.dialects.relax.operators.shapes import alike, show
from irdsl.dialects.relax.read.builder import variable
from irdsl.ir.attrs import describe
from irdsl.ir.dtype import as_dtype
from irdsl.ir.expr import IntImm, PrimExpr, Var, Variable
from irdsl.ir.fields import IRError
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.traverse import substitute
from irdsl.ir.types import TupleType, Type, prim_type

from .inference import CURRENT, Retyping, current_type, followers, inferred_type
from .links import Links, attach, repoint
from .model import Operation, Output, Use
from .quantization import Quantization, requantized


class Editor:
    def __init__(self, links: Links, function: Operation) -> None:
        self.links, self.function = links, function

    def replace(
        self, old: Output, new: Output, except_in: Collection[Operation], promote: bool
    ) -> None:
        if not isinstance(new, Output):
            raise IRError(f"a value is replaced with an Output, not with {describe(new)}")
        old.node.region.graph.editor_of(new.node)
        if new is old:
            return
        uses = [use for use in old.readers if use.operation not in except_in]
        for use in uses:
            check_scope(new.node, use.operation, promote)
        if fit(old.type, new.type) != Fit.ALWAYS:
            types = f"{show(new.type)}, but '{old.label}' is {show(old.type)}"
            raise IRError(f"that would break a type: '{new.label}' is {types}")
        if old.node.dependents or not alike(old.type, new.type):
            self._try_out(uses, old, new)
        for use in uses:
            repoint(use, old, new)
            self.expose(new.node, use.operation)

    def _try_out(self, uses: list[Use], old: Output, new: Output) -> None:
        """A more precise type may show that an operator further down cannot work."""
        try:
            for use in uses:
                use.value = new
            with Retyping(self.links) as change:
                change.spread([use.operation for use in uses])
        finally:
            for use in uses:
                use.value = old
        for op in change.before:
            self.expose_shapes(op)

    def expose(self, op: Operation, user: Operation | None = None) -> None:
        """Make a dataflow variable an output of its block, unless `user` can see it anyway."""
        if op.var.in_dataflow and not (user and user.block is op.block):
            self.links.define(op, variable(op.var.name, op.var.ty, op.var.span))

    def expose_shapes(self, op: Operation) -> None:
        """A dataflow variable cannot be the shape in a type."""
        for var in self.links.mentions(op.var.ty):
            if var in self.links.values:
                self.expose(self.links.values[var])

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
        symbolic = self.links.mentions(old) != self.links.mentions(ty) or (
            set(defined_by([old])) != set(defined_by([ty]))
        )
        undefined = self._relink_symbols() if symbolic else set()
        try:
            with Retyping(self.links) as change:
                change.set(op, ty, value)
                if not alike(given := current_type(op), ty):
                    raise IRError(f"{op.label} is {show(given)}, so it cannot be {show(ty)}")
                change.spread(followers(op))
                for var in self._relink_symbols() - undefined if symbolic else ():
                    raise IRError(f"that would leave '{var.name}' undefined where it is used")
        finally:
            if symbolic:
                self._relink_symbols()

    def _relink_symbols(self) -> set[Variable]:
        """Find anew where symbolic variables are defined. Gives those that are not in scope."""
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
        call = requantized(op, wanted)
        now = {part: CURRENT.expression(uses[0].value) for part, uses in op.operands.items()}
        inferred_type(op, substitute(call, now))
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
