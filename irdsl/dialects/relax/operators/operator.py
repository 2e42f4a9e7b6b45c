"""An operator: from Python arguments to a typed call, and from a call back to arguments."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from irdsl.dialects.relax.nodes import Call, DTensorType
from irdsl.ir.attrs import EMPTY, Attrs, freeze
from irdsl.ir.errors import counted, suggestion
from irdsl.ir.expr import Expr, Op, Variable
from irdsl.ir.fields import REQUIRED, IRError
from irdsl.ir.module import DeviceMesh, VDevice
from irdsl.ir.span import Span
from irdsl.ir.tensor_types import TensorType
from irdsl.ir.types import ANY, Type

from .algebra import bounded
from .meaning import Control, Meaning
from .parameters import VALUE, Parameter
from .sharding import ShardRule, distributed_result
from .values import as_types

PREFIX = "relax."
UNLIMITED = 2**31
# What NumPy, PyTorch and other versions of TVM call one and the same argument.
SYNONYMS = [
    group.split()
    for group in (
        "axis axes dim dims perm",
        "keepdims keepdim keep_dims",
        "out_ty ty_args out_sinfo sinfo_args type_args",
        "strides stride step",
        "pool_size kernel_size",
        "epsilon eps",
        "shape newshape size",
        "x data input a",
        "weight kernel filter gamma",
        "bias beta",
        "dtype out_dtype",
        "layout data_layout",
        "repeats reps",
        "alpha negative_slope",
        "rate p",
    )
]
Rule = Callable[..., Type]
Definitions = Callable[[Variable], Expr | None]


class Mismatch(IRError):
    """A type rule refused a call. `call` is that call, with an unknown type."""

    call: Call


class Context:
    """Looks up what a call refers to. The reader's subclass knows the enclosing module."""

    def definition(self, variable: Variable) -> Expr | None:
        """The value that a variable was bound to, if that is known."""
        return None

    def vdevice(self, name: str) -> VDevice:
        raise IRError(f"the device {name!r} is known only inside a module; pass a VDevice")

    def device_mesh(self, name: str) -> DeviceMesh:
        raise IRError(f"the mesh {name!r} is known only inside a module; pass a DeviceMesh")


NO_CONTEXT = Context()


class Parts:
    """A call whose arguments are bound. An operator's `finish` may change any part."""

    __slots__ = ("op", "args", "attrs", "ty_args", "context", "ty", "annotation")

    def __init__(self, op: Expr, context: Context) -> None:
        self.op = op
        self.args: list[Expr] = []
        self.attrs: dict[str, Any] = {}
        self.ty_args: tuple[Type, ...] = ()
        self.context = context
        self.ty: Type | None = None
        self.annotation: Type | None = None  # the type that the text gives the call

    def become(self, call: Call) -> None:
        """For a function that only abbreviates calls of other operators."""
        self.op, self.args, self.attrs, self.ty = call.op, list(call.args), call.attrs, call.ty


class Spelling(NamedTuple):
    """`R.name(*args, **kwargs)`. A list prints in square brackets, and a tuple in round ones."""

    name: str
    args: list[Any]
    kwargs: dict[str, Any]


class Operator:
    """A row of the table. `parameters` are in the order of the script function's signature.

    The rule gets the operands by position, and the attributes and `ty_args` by name. The `meaning`
    computes the result, and without one the operator cannot be run. The `summary` is one line.
    `order` names the parameters that come first in the call, where that differs from the
    signature. An `open` operator takes any further keyword as an attribute.
    """

    def __init__(
        self,
        name: str,
        summary: str,
        rule: Rule,
        meaning: Meaning | Control | None,
        /,
        *,
        pure: bool = True,
        open: bool = False,
        order: Sequence[str] = (),
        finish: Callable[[Parts], None] | None = None,
        respell: Callable[[Call, Spelling], Spelling] | None = None,
        shards: ShardRule | None = None,
        **parameters: Parameter,
    ) -> None:
        self.script_name = name
        self.name = PREFIX + name
        self.summary = summary
        self.rule = rule
        self.meaning = meaning
        self.parameters = parameters
        self.pure = pure
        self.open = open
        self.order = order
        self.finish = finish
        self.respell = respell
        self.shards = shards

    @cached_property
    def plan(self) -> "_Plan":
        return _Plan(self)

    def __repr__(self) -> str:
        """The signature, as it is called in a script."""
        shown = (
            f"*{name}"
            if p.role == "operands"
            else name + ("" if p.default is REQUIRED else f"={p.default!r}")
            for name, p in self.parameters.items()
        )
        return f"R.{self.script_name}({', '.join(shown)})"

    def make(
        self,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        context: Context = NO_CONTEXT,
        ty: Type | None = None,
        span: Span | None = None,
    ) -> Call:
        """A typed call, from a script's arguments. Given `ty`, the rule does not run."""
        parts = self._bind(args, kwargs, context)
        if self.finish:
            parts.annotation = ty
            try:
                self.finish(parts)
            except IRError as error:
                raise IRError(f"R.{self.script_name}: {error}") from None
        operands = tuple(parts.args)
        attrs = Attrs(parts.attrs) if parts.attrs else EMPTY
        if (ty := ty or parts.ty) is None:
            try:
                ty = self.result(operands, attrs, parts.ty_args, context.definition)
            except Mismatch as error:
                error.call = Call(parts.op, operands, attrs, parts.ty_args, ANY, span=span)
                raise
        return Call(parts.op, operands, attrs, parts.ty_args, ty, span=span)

    def _bind(
        self, args: Sequence[object], kwargs: Mapping[str, object], context: Context
    ) -> Parts:
        plan, count = self.plan, len(args)
        if count > plan.most_positional:
            most = counted(plan.most_positional, "argument")
            raise IRError(f"{self} takes at most {most}, not {count}")
        parts = Parts(plan.op, context)
        if kwargs and not plan.keywords.issuperset(kwargs):
            self._bind_others(kwargs, parts)
        for position, name, parameter, default in plan.steps:
            role = parameter.role
            if role == "operands":
                value: Any = args[position:]
            elif position >= count:
                value = kwargs.get(name, REQUIRED)
            elif name in kwargs:
                raise IRError(f"{self} got two values for '{name}'")
            else:
                value = args[position]
            if value is REQUIRED or (value is None and parameter.default is None):
                if default is REQUIRED:
                    raise IRError(f"{self} needs a value for '{name}'")
                value = default if parameter.like is None else self._bound(parameter.like, parts)
            else:
                try:
                    convert = parameter.convert
                    value = [*map(convert, value)] if role == "operands" else convert(value)
                except IRError as error:
                    raise IRError(f"R.{self.script_name}, argument '{name}': {error}") from None
            if role == "attribute" or role == "option":
                parts.attrs[name] = value
            elif role == "operands":
                parts.args += value
            elif value is None:
                continue
            elif role == "operand":
                parts.args.append(value)
            else:
                parts.ty_args = value
        return parts

    def _bound(self, name: str, parts: Parts) -> object:
        return (
            parts.attrs[name] if name in parts.attrs else parts.args[self.plan.operands.index(name)]
        )

    def _bind_others(self, kwargs: Mapping[str, object], parts: Parts) -> None:
        """Any call may have `ty_args`, which TVM's passes use to place its result."""
        for name, value in kwargs.items():
            if name in self.plan.keywords:
                continue
            if name == "ty_args":
                parts.ty_args = as_types(value)
            elif self.open:
                parts.attrs[name] = freeze(value)
            else:
                synonyms = (it for group in SYNONYMS if name in group for it in group)
                meant = next((it for it in synonyms if it in self.parameters), name)
                hint = suggestion(meant, self.parameters)
                raise IRError(f"R.{self.script_name} has no argument '{name}'{hint}")

    def result(
        self, args: Sequence[Expr], attrs: Attrs, ty_args: tuple[Type, ...], definition: Definitions
    ) -> Type:
        """The type of a call with these parts."""
        if traced := self.plan.traced:
            args = [_origin(arg, definition) if i in traced else arg for i, arg in enumerate(args)]
        try:
            for arg in args:
                if isinstance(arg.ty, DTensorType) and not self.plan.takes_any_value:
                    plain = partial(self.apply_rule, attrs=attrs, ty_args=ty_args)
                    return distributed_result(self.script_name, plain, self.shards, args, attrs)
            ty = self.apply_rule(args, attrs, ty_args)
            is_new = not (ty_args or (args and ty is args[0].ty))
            return bounded(ty) if is_new else ty
        except IRError as error:
            raise Mismatch(f"R.{self.script_name}: {error}") from None

    def apply_rule(self, args: Sequence[Expr], attrs: Attrs, ty_args: tuple[Type, ...]) -> Type:
        plan = self.plan
        seen: list[object] = list(args)
        for position, (name, view) in enumerate(plan.views[: len(args)]):
            try:
                seen[position] = view(args[position])
            except IRError as error:
                raise IRError(f"operand '{name}': {error}") from None
        if plan.has_types:
            return self.rule(*seen, ty_args=ty_args, **attrs)
        ty = self.rule(*seen, **attrs)
        if ty_args and isinstance(ty, TensorType) and isinstance(ty_args[0], TensorType):
            return ty.replace(vdevice=ty_args[0].vdevice)
        return ty

    def spell(self, call: Call) -> Spelling:
        names = [name for name in self.plan.attributes if name in call.attrs]
        kwargs = {name: _listed(call.attrs[name]) for name in (*names, *call.attrs)}
        if call.ty_args:
            kwargs["ty_args"] = call.ty_args
        spelling = Spelling(self.script_name, list(call.args), kwargs)
        return self.respell(call, spelling) if self.respell else spelling


class _Plan:
    """Tables derived from an operator's parameters, built at its first use."""

    def __init__(self, operator: Operator) -> None:
        parameters = operator.parameters
        names = list(parameters)
        rest = next((i for i, n in enumerate(names) if parameters[n].role == "operands"), None)
        self.op = Op(operator.name)
        self.most_positional = len(names) if rest is None else UNLIMITED
        self.keywords = frozenset(n for n in names if parameters[n].role != "operands")
        self.steps = []
        for name in dict.fromkeys([*operator.order, *names]):
            parameter, position = parameters[name], names.index(name)
            default = parameter.default
            if default is not None and default is not REQUIRED:
                default = parameter.convert(default)
            keyword_only = rest is not None and position > rest
            self.steps.append((UNLIMITED if keyword_only else position, name, parameter, default))
        self.views = [(name, p.view) for _, name, p, _ in self.steps if p.role == "operand"]
        self.operands = [name for name, _ in self.views]
        self.traced = [i for i, name in enumerate(self.operands) if parameters[name].traced]
        self.attributes = {name: p for _, name, p, _ in self.steps if p.role == "attribute"}
        absent = sum(
            parameters[n].default is None and not parameters[n].like for n in self.operands
        )
        most = len(self.operands) if rest is None else UNLIMITED
        self.counts = range(len(self.operands) - absent, most + 1)
        self.takes_any_value = not operator.shards and all(v is VALUE.view for _, v in self.views)
        self.has_types = any(p.role == "types" for p in parameters.values())


def abbreviation(*_: object, **__: object) -> Type:
    """The rule of a function whose `finish` makes it calls of other operators."""
    raise IRError("it stands for other operators, and is not one itself")


def _origin(value: Expr, definition: Definitions) -> Expr:
    while isinstance(value, Variable) and (bound := definition(value)):
        value = bound
    return value


def _listed(value: object) -> object:
    return [_listed(item) for item in value] if isinstance(value, tuple) else value
